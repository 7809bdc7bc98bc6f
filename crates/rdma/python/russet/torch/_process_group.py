"""PyTorch's collectives in terms of ours. Names and argument orders are PyTorch's."""

# PyTorch declares these methods with overloads that only its C++ binding has.
# mypy: disable-error-code="override, assignment"

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

from .._group import Group, Message, Reduction
from ._scheduler import Scheduler, Tensors, Work, dense, exchange, write_back

_REDUCTIONS: dict[str, Reduction] = {
    "SUM": "sum",
    "AVG": "sum",
    "PRODUCT": "product",
    "MIN": "min",
    "MAX": "max",
}


class _Reducer:
    """The reduction that `options` asks for."""

    def __init__(self, options: Any, size: int) -> None:
        operation = getattr(options, "reduceOp", options) or dist.ReduceOp.SUM
        name = getattr(operation, "op", operation).name
        if name not in _REDUCTIONS:
            raise ValueError(f"the russet back end has no {name} reduction")
        self._reduction = _REDUCTIONS[name]
        self._divisor = size if name == "AVG" else None

    def run(self, call: Callable[..., None], output: torch.Tensor, *inputs: torch.Tensor) -> None:
        staged = dense(output)
        arguments, reduction = [staged, *inputs], self._reduction
        if output.dtype == torch.bool:
            arguments = [it.view(torch.uint8) for it in arguments]
            reduction = "max" if reduction in ("sum", "max") else "min"
        elif output.is_complex() and reduction == "sum":
            arguments = [torch.view_as_real(it) for it in arguments]
        call(*arguments, reduction)
        if self._divisor is not None:
            is_exact = staged.is_floating_point() or staged.is_complex()
            staged.div_(self._divisor, rounding_mode=None if is_exact else "trunc")
        write_back(output, staged)


def _listed(tensors: Tensors | torch.Tensor) -> Tensors:
    return [tensors] if isinstance(tensors, torch.Tensor) else tensors


def _one_each(tensors: Tensors) -> list[Message]:
    return [Message(tensor, rank) for rank, tensor in enumerate(tensors)]


class ProcessGroup(dist.ProcessGroup):
    """`group` is the `russet.Group` underneath."""

    def __init__(self, group: Group, scheduler: Scheduler) -> None:
        super().__init__(group.rank, group.size)  # type: ignore[call-arg, arg-type]
        self.group = group
        self.scheduler = scheduler
        self._name = self._description = ""

    def getBackendName(self) -> str:
        return "russet"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def shutdown(self) -> None:
        self.scheduler.drain()
        self.group.close()

    def barrier(self, opts: Any = None) -> Work:
        return self.scheduler.submit(self.group.barrier, [], opts)

    def send(self, tensors: Tensors, peer: int, tag: int = 0) -> Work:
        return self.scheduler.post(self.group, [Message(it, peer, tag) for it in tensors], [])

    def recv(self, tensors: Tensors, peer: int, tag: int = 0) -> Work:
        return self.scheduler.post(self.group, [], [Message(it, peer, tag) for it in tensors])

    def recv_anysource(self, tensors: Tensors, tag: int) -> Work:
        raise ValueError("the russet back end must be told which rank to receive from")

    def broadcast(self, tensors: Tensors, opts: Any) -> Work:
        root = opts.rootRank

        def call() -> None:
            for tensor in tensors:
                staged = dense(tensor)
                self.group.broadcast(staged, root)
                write_back(tensor, staged)

        return self.scheduler.submit(call, tensors, opts)

    def allreduce(self, tensors: Tensors | torch.Tensor, opts: Any = None) -> Work:
        reducer = _Reducer(opts, self.group.size)

        def call() -> None:
            for tensor in _listed(tensors):
                reducer.run(self.group.all_reduce, tensor)

        return self.scheduler.submit(call, _listed(tensors), opts)

    def reduce(self, tensors: Tensors, opts: Any) -> Work:
        is_root = opts.rootRank == self.group.rank
        return self.allreduce(tensors if is_root else [it.detach().clone() for it in tensors], opts)

    def allgather(self, outputs: list[Tensors], inputs: Tensors, opts: Any = None) -> Work:
        def call() -> None:
            for parts, own in zip(outputs, inputs, strict=True):
                whole = torch.empty((self.group.size, own.numel()), dtype=own.dtype, device="cpu")
                self.group.all_gather(whole, dense(own))
                for part, row in zip(parts, whole, strict=True):
                    write_back(part, row)

        return self.scheduler.submit(call, [part for parts in outputs for part in parts], opts)

    def all_gather_single(self, output: torch.Tensor, own: torch.Tensor, opts: Any = None) -> Work:
        return self.all_gather_single_coalesced([output], [own], opts)

    def all_gather_single_coalesced(self, outputs: Tensors, own: Tensors, opts: Any = None) -> Work:
        def call() -> None:
            for output, part in zip(outputs, own, strict=True):
                staged = dense(output)
                self.group.all_gather(staged, dense(part))
                write_back(output, staged)

        return self.scheduler.submit(call, outputs, opts)

    def reduce_scatter(self, outputs: Tensors, inputs: list[Tensors], opts: Any = None) -> Work:
        stacked = [torch.stack(parts) for parts in inputs]
        return self.reduce_scatter_single_coalesced(outputs, stacked, opts)

    def reduce_scatter_single(
        self, output: torch.Tensor, parts: torch.Tensor, opts: Any = None
    ) -> Work:
        return self.reduce_scatter_single_coalesced([output], [parts], opts)

    def reduce_scatter_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Any = None
    ) -> Work:
        reducer = _Reducer(opts, self.group.size)

        def call() -> None:
            for output, parts in zip(outputs, inputs, strict=True):
                in_place = output.untyped_storage().data_ptr() == parts.untyped_storage().data_ptr()
                reducer.run(
                    self.group.reduce_scatter, output, dense(parts.clone() if in_place else parts)
                )

        return self.scheduler.submit(call, outputs, opts)

    def gather(self, outputs: list[Tensors], inputs: Tensors, opts: Any) -> Work:
        receives = _one_each(outputs[0] if outputs else [])
        return self._exchange([Message(inputs[0], opts.rootRank)], receives, opts)

    def scatter(self, outputs: Tensors, inputs: list[Tensors], opts: Any) -> Work:
        sends = _one_each(inputs[0] if inputs else [])
        return self._exchange(sends, [Message(outputs[0], opts.rootRank)], opts)

    def alltoall(self, outputs: Tensors, inputs: Tensors, opts: Any = None) -> Work:
        return self._exchange(_one_each(inputs), _one_each(outputs), opts)

    def all_to_all_single(
        self,
        output: torch.Tensor,
        source: torch.Tensor,
        output_sizes: list[int],
        source_sizes: list[int],
        opts: Any = None,
    ) -> Work:
        def split(tensor: torch.Tensor, sizes: list[int]) -> Tensors:
            return list(tensor.split(sizes or [len(tensor) // self.group.size] * self.group.size))

        return self.alltoall(split(output, output_sizes), split(source, source_sizes), opts)

    def _exchange(self, sends: list[Message], receives: list[Message], opts: Any) -> Work:
        outputs = [message.array for message in receives]
        return self.scheduler.submit(lambda: exchange(self.group, sends, receives), outputs, opts)

    allreduce_coalesced = allreduce
    # The names that earlier versions of PyTorch call.
    _allgather_base = all_gather_single
    _reduce_scatter_base = reduce_scatter_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single
