"""Importing this registers the `torch.distributed` back end "russet".

>>> import russet.torch
>>> torch.distributed.init_process_group("russet")
"""

from __future__ import annotations

import math
import os
import secrets
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist

from .._group import Group, init
from .._memory import Buffer
from ._process_group import ProcessGroup
from ._scheduler import Scheduler

__all__ = ["ProcessGroup", "zeros"]

_COORDINATOR_VARIABLES = ("RUSSET_RDMA_COORDINATOR", "JACCL_COORDINATOR", "MLX_JACCL_COORDINATOR")


def zeros(shape: int | Sequence[int], dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """A tensor in the arena, which travels without being copied."""
    extents = (shape,) if isinstance(shape, int) else tuple(shape)
    return Buffer(math.prod(extents) * dtype.itemsize).torch(dtype).view(extents)


def _master_host(store: Any) -> str:
    """The address that the launcher gave rank 0, which is the only one it listens on."""
    while hasattr(store, "underlying_store"):
        store = store.underlying_store
    host = os.environ.get("MASTER_ADDR") or str(getattr(store, "host", "localhost"))
    return f"[{host}]" if ":" in host else host


def _join(options: Any) -> Group:
    """Rank 0 takes a free port, and leaves it in PyTorch's store with a fresh token."""
    store, rank, size = options.store, options.group_rank, options.group_size
    timeout = None if "RUSSET_RDMA_TIMEOUT" in os.environ else options.timeout.total_seconds()
    if any(name in os.environ for name in _COORDINATOR_VARIABLES):
        return init(rank=rank, size=size, timeout=timeout)
    # The store outlives a restart of the ranks, so each attempt needs a key of its own.
    key = f"rendezvous-{(store.add('arrivals', 1) - 1) // size}"
    host = _master_host(store)
    port, token = ("0", secrets.token_hex(16)) if rank == 0 else store.get(key).decode().split()
    return init(
        rank=rank,
        size=size,
        coordinator=f"{host}:{port}",
        token=os.environ.get("RUSSET_RDMA_TOKEN", "") + token,
        timeout=timeout,
        listening=lambda port: store.set(key, f"{port} {token}"),
    )


def _create(options: Any, _: object) -> ProcessGroup:
    """A new group shares the cables of the default one, since a Mac has few queue pairs."""
    world = dist.group.WORLD
    if isinstance(world, ProcessGroup):
        ranks = options.global_ranks_in_group or range(world.size())
        return ProcessGroup(world.group.subgroup(ranks), world.scheduler)
    return ProcessGroup(_join(options), Scheduler())


dist.Backend.register_backend(
    "russet",
    _create,
    extended_api=True,
    devices=["cpu", "mps"] if torch.backends.mps.is_available() else ["cpu"],
)
