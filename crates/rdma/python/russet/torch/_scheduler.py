"""Runs the calls of all groups on one set of cables, one at a time and in the order given."""

from __future__ import annotations

import concurrent.futures
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from .._group import Group, Message

Tensors = list[torch.Tensor]


class Work(dist.Work):
    """A call in progress. `start` is called before anyone waits for it."""

    def __init__(self, outputs: Tensors, start: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self._outputs = outputs
        self._start = start
        self._done: concurrent.futures.Future[None] = concurrent.futures.Future()

    def perform(self, call: Callable[[], None]) -> None:
        try:
            with torch.inference_mode():
                call()
        except Exception as error:
            self._done.set_exception(error)
        else:
            self._done.set_result(None)

    def wait(self, timeout: timedelta | None = None) -> bool:
        self._start()
        self._done.result(timeout.total_seconds() if timeout else None)
        return True

    def is_completed(self) -> bool:
        self._start()
        return self._done.done()

    def is_success(self) -> bool:
        return self._done.done() and self._done.exception() is None

    def result(self) -> Tensors:
        self._done.result()
        return self._outputs

    def get_future(self) -> torch.futures.Future[Any]:
        self._start()
        ended: torch.futures.Future[None] = torch.futures.Future()
        self._done.add_done_callback(lambda _: ended.set_result(None))
        # Only an error raised in a callback reaches C++ code, such as DDP's, as an error.
        return ended.then(lambda _: self.result())


class _Batch:
    """Sends and receives that wait to go together, so that two ranks may both send first."""

    def __init__(self, group: Group, start: Callable[[], None]) -> None:
        self.group = group
        self.sends: list[Message] = []
        self.receives: list[Message] = []
        self.work = Work([], start)


class Scheduler:
    def __init__(self) -> None:
        self._thread = concurrent.futures.ThreadPoolExecutor(1, thread_name_prefix="russet")
        self._last: concurrent.futures.Future[None] | None = None
        self._batch: _Batch | None = None

    def submit(self, call: Callable[[], None], outputs: Tensors, options: object) -> Work:
        self._flush()
        work = Work(outputs)
        # A caller that will wait anyway saves two thread switches by doing the work itself.
        if not getattr(options, "asyncOp", True) and (self._last is None or self._last.done()):
            work.perform(call)
        else:
            self._last = self._thread.submit(work.perform, call)
        return work

    def post(self, group: Group, sends: list[Message], receives: list[Message]) -> Work:
        """The messages leave at the next wait or collective."""
        if self._batch is None or self._batch.group is not group:
            self._flush()
            self._batch = _Batch(group, self._flush)
        self._batch.sends += sends
        self._batch.receives += receives
        return self._batch.work

    def drain(self) -> None:
        self._flush()
        if self._last is not None:
            self._last.result()

    def _flush(self) -> None:
        batch, self._batch = self._batch, None
        if batch is not None:
            self._last = self._thread.submit(
                batch.work.perform, lambda: exchange(batch.group, batch.sends, batch.receives)
            )


def dense(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor itself if it can travel as it is, and otherwise a copy that can."""
    return tensor.cpu().resolve_conj().resolve_neg().contiguous()


def write_back(tensor: torch.Tensor, staged: torch.Tensor) -> None:
    if staged is not tensor:
        tensor.copy_(staged.view(tensor.shape))


def exchange(group: Group, sends: list[Message], receives: list[Message]) -> None:
    """As `Group.exchange`, for any tensors, and with messages to oneself."""

    def remote(messages: list[Message]) -> list[Message]:
        return [it for it in messages if it.peer != group.rank]

    def staged(messages: list[Message]) -> list[Message]:
        return [it._replace(array=dense(it.array)) for it in remote(messages)]

    own = ([it.array for it in side if it.peer == group.rank] for side in (receives, sends))
    for target, source in zip(*own, strict=True):
        target.copy_(source.reshape(target.shape))
    arriving = staged(receives)
    group.exchange(staged(sends), arriving)
    for wanted, arrived in zip(remote(receives), arriving, strict=True):
        write_back(wanted.array, arrived.array)
