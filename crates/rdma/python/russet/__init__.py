"""Collectives over RDMA that copy nothing and never hang.

>>> group = russet.init()
>>> gradients = russet.zeros(1024, "float32")
>>> group.all_reduce(gradients)

`import russet.torch` adds the `torch.distributed` back end "russet".
"""

from ._group import Group, Message, Traffic, init
from ._memory import Buffer, Registration, zeros
from ._native import Error, __version__

__all__ = [
    "Buffer",
    "Error",
    "Group",
    "Message",
    "Registration",
    "Traffic",
    "__version__",
    "init",
    "zeros",
]
