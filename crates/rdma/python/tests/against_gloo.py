"""Run by torchrun on two ranks: the back end must give what Gloo gives."""

from collections.abc import Callable
from typing import Any

import pytest
import torch
import torch.distributed as dist
from generate import Model
from train import train

import russet.torch


def collectives(group: Any) -> list[Any]:
    """Calls everything, on strided tensors too, and gives all the results."""
    rank, results = dist.get_rank(), []
    torch.manual_seed(rank)

    def record(tensor: torch.Tensor, call: Callable[[torch.Tensor], object]) -> None:
        call(tensor)
        results.append(tensor)

    for dtype in (torch.float32, torch.bfloat16, torch.int64, torch.bool):
        for op in (dist.ReduceOp.SUM, dist.ReduceOp.MIN, dist.ReduceOp.MAX, dist.ReduceOp.PRODUCT):
            results.append(torch.randint(2 if dtype == torch.bool else 9, (300, 7)).to(dtype).T)
            dist.all_reduce(results[-1], op, group=group)
    own = torch.randn(6)
    record(torch.randn(5, dtype=torch.complex64), lambda it: dist.all_reduce(it, group=group))
    record(torch.randn(1 << 19), lambda it: dist.all_reduce(it, group=group, async_op=True).wait())
    record(torch.randn(0), lambda it: dist.broadcast(it, 1, group=group))
    record(torch.randn(()), lambda it: dist.broadcast(it, 1, group=group))
    record(torch.zeros(2, 6), lambda it: dist.all_gather(list(it), own, group=group))
    record(torch.zeros(12), lambda it: dist.all_gather_single(it, own, group=group))
    record(torch.zeros(3), lambda it: dist.reduce_scatter_single(it, own, group=group))
    record(torch.zeros(6), lambda it: dist.all_to_all_single(it, own, group=group))
    record(torch.zeros(2, 6), lambda it: dist.gather(own, None if rank else list(it), 0, group))
    record(torch.zeros(3), lambda it: dist.scatter(it, None if rank else [*own.chunk(2)], 0, group))
    reduced, received = own.clone(), torch.zeros(6)
    dist.reduce(reduced, 0, group=group)
    for work in [dist.isend(own, 1 - rank, group), dist.irecv(received, 1 - rank, group)]:
        assert work is not None and work.wait()
    objects = [None, None]
    dist.all_gather_object(objects, {"length": 10**rank}, group=group)
    dist.barrier(group)
    return [*results, received, own if rank else reduced, torch.tensor([len(str(objects))])]


def tiny_language_model() -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    shapes = {
        "wte.weight": (100, 32),
        "wpe.weight": (32, 32),
        "ln_f.weight": (32,),
        "ln_f.bias": (32,),
    }
    parts = {
        "ln_1": (32,),
        "ln_2": (32,),
        "attn.c_attn": (32, 96),
        "attn.c_proj": (32, 32),
        "mlp.c_fc": (32, 128),
        "mlp.c_proj": (128, 32),
    }
    weights = {name: torch.randn(shape) for name, shape in shapes.items()}
    for name, shape in parts.items():
        weights |= {
            f"h.0.{name}.weight": torch.randn(shape),
            f"h.0.{name}.bias": torch.randn(shape[-1]),
        }
    return weights


def main() -> None:
    dist.init_process_group("russet")
    rank, gloo = dist.get_rank(), dist.new_group(backend="gloo")
    assert isinstance(dist.group.WORLD, russet.torch.ProcessGroup)
    subgroups = [dist.new_group([0, 1]) for _ in range(100)]
    for group in (None, subgroups[-1]):
        torch.testing.assert_close(collectives(group), collectives(gloo), rtol=0, atol=0)

    (ours, loss), (theirs, _) = train(30), train(30, gloo)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)
    assert loss < train(1)[1] / 2

    weights = tiny_language_model()
    tokens = Model(weights, 4, rank, 2).generate([1, 2, 3], 12)
    assert tokens == Model(weights, 4, 0, 1).generate([1, 2, 3], 12) and len(set(tokens)) > 4

    with pytest.raises(russet.Error, match="disagrees"):
        dist.all_reduce(torch.zeros(3 + rank))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
