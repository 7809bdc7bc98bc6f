"""The package without a launcher: views, arguments and errors. Ranks are threads."""

import gc
import os
import queue
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import russet


def on_two_ranks(body: Callable[[russet.Group], None]) -> None:
    ports: queue.Queue[int] = queue.Queue()

    def run(rank: int) -> None:
        address = f"127.0.0.1:{ports.get(timeout=60) if rank else 0}"
        with russet.init(
            rank=rank, size=2, coordinator=address, link="simulated-apple", listening=ports.put
        ) as group:
            body(group)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(run, range(2)))


def test_views_share_the_bytes_and_keep_them_alive() -> None:
    buffer = russet.Buffer(64)
    array, tensor = buffer.numpy("float32"), buffer.torch(torch.float32)
    array[3] = 5
    assert tensor[3] == 5
    if sys.platform == "linux":
        assert os.pread(buffer.memfd, 64, buffer.offset) == array.tobytes()
    del buffer, array
    gc.collect()
    russet.zeros(16).fill(1)
    assert tensor.sum() == 5


@pytest.mark.skipif(sys.platform != "darwin", reason="MLX adopts memory only through Metal")
def test_mlx_views_the_bytes() -> None:
    pytest.importorskip("mlx.core")
    buffer = russet.Buffer(16384)
    view = buffer.mlx("float32")
    buffer.numpy("float32")[3] = 5
    assert view.sum().item() == 5


def test_arena_and_registered_arrays_are_not_copied() -> None:
    def body(group: russet.Group) -> None:
        gathered = russet.zeros((2, 5000), "int64")
        group.all_gather(gathered, np.full(5000, group.rank + 1))
        assert gathered.sum(1).tolist() == [5000, 10000]
        flags = np.full(50000, group.rank == 1)
        with russet.Registration(flags):
            group.broadcast(flags, root=1)
        assert flags.all() and group.traffic.staged_bytes == 0
        part = torch.empty(2, dtype=torch.bfloat16)
        group.reduce_scatter(part, torch.arange(4, dtype=torch.bfloat16) + group.rank, "max")
        assert part.tolist() == [[1, 2], [3, 4]][group.rank]

    on_two_ranks(body)


def test_a_disagreement_names_the_other_rank() -> None:
    def body(group: russet.Group) -> None:
        with pytest.raises(russet.Error, match="11 float32") as caught:
            group.all_reduce(russet.zeros(10 + group.rank))
        assert caught.value.rank is not None

    on_two_ranks(body)


def test_bad_arguments_are_refused() -> None:
    group, array = russet.init(rank=0, size=1), np.zeros(4)
    cases: list[tuple[Callable[[], object], str]] = [
        (lambda: group.all_reduce(array[::2]), "contiguous"),
        (lambda: group.all_reduce(b"bytes"), "read-only"),
        (lambda: group.all_reduce(array.astype(bool)), "cannot carry bool"),
        (lambda: group.reduce_scatter(array, array), "overlaps"),
        (lambda: group.broadcast(array, root=1), "no rank 1"),
        (lambda: russet.Buffer(1 << 60), "larger than"),
    ]
    for call, words in cases:
        with pytest.raises((ValueError, TypeError), match=words):
            call()


@pytest.mark.parametrize("link", ["simulated-apple", "tcp"])
def test_the_back_end_under_torchrun(link: str) -> None:
    here = Path(__file__).parent
    path = os.pathsep.join([str(here.parent / "examples"), os.environ.get("PYTHONPATH", "")])
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    variables = {"RUSSET_RDMA_LINK": link, "PYTHONPATH": path, "GLOO_SOCKET_IFNAME": loopback}
    command = [*launcher, *local, str(here / "against_gloo.py")]
    subprocess.run(command, env=os.environ | variables, check=True, timeout=600)
