"""Arena buffers, their views, and the memory behind the arguments of collectives."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native

if TYPE_CHECKING:
    import torch

Span: TypeAlias = tuple[int, int, str]
"""An address, a length in bytes and the name of an element type."""

Array: TypeAlias = Any
"""A contiguous PyTorch tensor on the CPU, or anything that has the buffer protocol."""


class Buffer(_native.Memory):
    """Zeroed bytes that are network memory and GPU memory at once. Views keep them alive."""

    def __len__(self) -> int:
        return self.nbytes

    def numpy(self, dtype: DTypeLike = "uint8") -> NDArray[Any]:
        """A flat NumPy view."""
        return np.frombuffer(memoryview(self), dtype)

    def torch(self, dtype: torch.dtype | None = None) -> torch.Tensor:
        """A flat PyTorch view, of bytes by default."""
        import torch

        if self.nbytes == 0:
            return torch.empty(0, dtype=dtype or torch.uint8)
        return torch.frombuffer(self, dtype=dtype or torch.uint8)

    def mlx(self, dtype: DTypeLike = "uint8") -> Any:
        """A flat MLX view. MLX shares memory only on a Mac; elsewhere this raises."""
        import mlx.core

        return mlx.core.from_dlpack(self.numpy(dtype), copy=False)


def zeros(shape: int | Sequence[int], dtype: DTypeLike = "float32") -> NDArray[Any]:
    """A NumPy array in the arena."""
    extents = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if any(extent < 0 for extent in extents):
        raise ValueError(f"the shape {extents} has a negative extent")
    return Buffer(math.prod(extents) * np.dtype(dtype).itemsize).numpy(dtype).reshape(extents)


def span(array: Array, *, writable: bool) -> Span:
    """Where the elements of `array` lie. Nothing is ever copied to make it fit."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        if not (array.is_cpu and array.is_contiguous()):
            raise ValueError("a tensor must be contiguous and on the CPU")
        return array.data_ptr(), array.nbytes, str(array.dtype).removeprefix("torch.")
    view = array if isinstance(array, np.ndarray) else np.asarray(memoryview(array))
    if not (view.flags.c_contiguous and view.dtype.isnative) or view.dtype.hasobject:
        raise ValueError("an array must hold contiguous numbers in this machine's byte order")
    if writable and not view.flags.writeable:
        raise ValueError("the array is read-only")
    return view.ctypes.data, view.nbytes, view.dtype.name


class Registration:
    """Lets an existing array be sent and received in place, until it is closed.

    Each takes one of a Mac's 100 regions, so many small arrays belong in the arena.
    Do not resize the array, and do not close this while a call is using the array.
    """

    def __init__(self, array: Array) -> None:
        address, nbytes, _ = span(array, writable=True)
        self._native: _native.Registration | None = _native.Registration(array, address, nbytes)

    def close(self) -> None:
        self._native = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
