"""Trains a small network with DistributedDataParallel.

    RUSSET_RDMA_LINK=simulated-apple torchrun --nproc-per-node 2 train.py

Only the import of `russet.torch` and the name of the back end are particular to Russet.
"""

import argparse

import torch
import torch.distributed as dist
from torch import nn

import russet.torch  # noqa: F401


def train(steps: int, group: dist.ProcessGroup | None = None) -> tuple[nn.Module, float]:
    """Gives the network and its last loss. Every rank starts differently and sees other data."""
    torch.manual_seed(dist.get_rank())
    network = nn.Sequential(
        nn.Linear(8, 256), nn.Tanh(), nn.Linear(256, 256), nn.Tanh(), nn.Linear(256, 1)
    )
    model = nn.parallel.DistributedDataParallel(network, process_group=group)
    optimiser = torch.optim.Adam(model.parameters(), lr=3e-3)
    for _ in range(steps):
        inputs = torch.randn(64, 8)
        loss = nn.functional.mse_loss(model(inputs), inputs.sin().sum(1, keepdim=True))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return network, loss.item()


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a small network on all ranks.")
    parser.add_argument("--backend", default="russet")
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()
    dist.init_process_group(options.backend)
    network, loss = train(max(options.steps, 1))
    weights = nn.utils.parameters_to_vector(network.parameters())
    print(f"rank {dist.get_rank()}: loss {loss:.4f}, norm of the weights {weights.norm():.6f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
