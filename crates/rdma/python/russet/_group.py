"""Groups and their collectives."""

from __future__ import annotations

import atexit
import ctypes
import os
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, Self, TypeAlias

from . import _native
from ._memory import Array, Span, span

Link: TypeAlias = Literal["verbs", "simulated-apple", "tcp"]
Reduction: TypeAlias = Literal["sum", "product", "min", "max"]


class Message(NamedTuple):
    """One send or receive. Messages between two ranks match in order, and tags must be equal."""

    array: Array
    peer: int
    tag: int = 0


class Traffic(NamedTuple):
    """Payload bytes so far. `staged_bytes` are those that a verbs link had to copy."""

    sent_bytes: int
    received_bytes: int
    staged_bytes: int


def init(
    *,
    rank: int | None = None,
    size: int | None = None,
    coordinator: str | None = None,
    link: Link | None = None,
    token: str | None = None,
    timeout: float | None = None,
    listening: Callable[[int], object] = lambda port: None,
) -> Group:
    """Joins a group. What is not given comes from our variables, JACCL's or `torchrun`'s.

    `coordinator` is rank 0's HOST:PORT. Rank 0 passes its port to `listening`, so it may ask
    for port 0. `timeout` is the longest wait without progress, in seconds.
    """
    given = {
        "RANK": rank,
        "SIZE": size,
        "COORDINATOR": coordinator,
        "LINK": link,
        "TOKEN": token,
        "TIMEOUT": timeout,
    }
    variables = {"RUSSET_RDMA_SIMULATOR": _native.__file__}
    variables |= {name: text for name, text in os.environ.items() if (name + text).isprintable()}
    variables |= {f"RUSSET_RDMA_{name}": str(it) for name, it in given.items() if it is not None}
    return Group(_native.Group(variables, listening))


def _carried(array: Array, *, writable: bool) -> Span:
    """For calls that only move data, where any type of fixed size can travel as its bytes."""
    address, nbytes, element = span(array, writable=writable)
    is_number = element.startswith(("int", "uint", "float", "bfloat")) and "_" not in element
    return address, nbytes, element if is_number else "uint8"


def _require_apart(outputs: Iterable[Span], inputs: Iterable[Span]) -> None:
    spans = [(it, True) for it in outputs] + [(it, False) for it in inputs]
    end_of_any = end_of_outputs = 0
    for (address, nbytes, _), is_output in sorted(it for it in spans if it[0][1] > 0):
        if address < (end_of_any if is_output else end_of_outputs):
            raise ValueError("an output overlaps another argument")
        end_of_any = max(end_of_any, address + nbytes)
        end_of_outputs = max(end_of_outputs, address + nbytes if is_output else 0)


class Group:
    """Ranks that call the same collectives in the same order. `russet.init` makes one.

    A call returns when its data is in place. A `russet.Error` is final for the whole job.
    """

    def __init__(self, native: _native.Group) -> None:
        self._handle: _native.Group | None = native
        self.rank = native.rank
        self.size = native.size
        _open_groups.add(self)

    @property
    def _native(self) -> _native.Group:
        if self._handle is None:
            raise ValueError("the group is closed")
        return self._handle

    @property
    def traffic(self) -> Traffic:
        return Traffic(*self._native.traffic())

    def subgroup(self, ranks: Sequence[int]) -> Group:
        """Some of these ranks, this one among them. It shares the cables, and costs nothing."""
        return Group(self._native.subgroup(ranks))

    def send(self, array: Array, peer: int) -> None:
        """May wait until the peer receives. Two ranks that send to each other use `exchange`."""
        self.exchange([Message(array, peer)], [])

    def receive(self, array: Array, peer: int) -> None:
        self.exchange([], [Message(array, peer)])

    def exchange(self, sends: Sequence[Message], receives: Sequence[Message]) -> None:
        """Carries out all these sends and receives at once."""
        outgoing = [(_carried(array, writable=False), peer, tag) for array, peer, tag in sends]
        incoming = [(_carried(array, writable=True), peer, tag) for array, peer, tag in receives]
        _require_apart((it[0] for it in incoming), (it[0] for it in outgoing))
        self._native.exchange(outgoing, incoming)

    def broadcast(self, array: Array, root: int = 0) -> None:
        self._native.broadcast(_carried(array, writable=True), root)

    def all_gather(self, output: Array, part: Array | None = None) -> None:
        """Fills `output` with an equal part from each rank. Without `part`, ours is in place."""
        address, nbytes, element = whole = _carried(output, writable=True)
        if part is not None:
            source, part_bytes, part_element = _carried(part, writable=False)
            if (part_bytes * self.size, part_element) != (nbytes, element):
                raise ValueError(f"the output must be {self.size} parts long, and of their type")
            ctypes.memmove(address + self.rank * part_bytes, source, part_bytes)
        self._native.all_gather(whole)

    def reduce_scatter(self, output: Array, parts: Array, reduction: Reduction = "sum") -> None:
        """`parts` holds a part as long as `output` for each rank, which gets its reduction."""
        source, target = span(parts, writable=False), span(output, writable=True)
        _require_apart([target], [source])
        self._native.reduce_scatter(source, target, reduction)

    def all_reduce(self, array: Array, reduction: Reduction = "sum") -> None:
        """Reduces in place. Every rank gets the same bits."""
        self._native.all_reduce(span(array, writable=True), reduction)

    def barrier(self) -> None:
        self._native.barrier()

    def close(self) -> None:
        """Leaves the job, once the groups that share these cables are closed too."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


_open_groups: weakref.WeakSet[Group] = weakref.WeakSet()


@atexit.register
def _leave_in_order() -> None:
    """A rank that ends without leaving looks dead to those that are still at work."""
    for group in list(_open_groups):
        group.close()
