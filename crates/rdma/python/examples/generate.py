"""Tensor-parallel inference of a GPT-2 model: each rank holds a share of every layer.

    RUSSET_RDMA_LINK=simulated-apple torchrun --nproc-per-node 2 generate.py "The cable was"

A rank has some of the attention heads and some of the hidden units, so a layer takes two
all-reduces. Needs `huggingface_hub`, `safetensors` and `tokenizers`.
"""

import argparse
import json
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn import functional

import russet.torch


class Model:
    """The share of `rank` among `size`. With a size of 1 it is the whole model."""

    def __init__(self, weights: dict[str, torch.Tensor], heads: int, rank: int, size: int) -> None:
        if heads % size != 0:
            raise ValueError(f"{heads} heads do not divide among {size} ranks")
        self.size, self.heads = size, heads // size
        self.weights = {}
        for full_name, weight in weights.items():
            name = full_name.removeprefix("transformer.")
            if ".c_attn." in name:  # Queries, keys and values lie side by side.
                weight = weight.unflatten(-1, (3, size, -1))[..., rank, :].flatten(-2)
            elif ".c_fc." in name:
                weight = weight.chunk(size, -1)[rank]
            elif name.endswith(".c_proj.weight"):
                weight = weight.chunk(size, 0)[rank]
            self.weights[name] = weight.contiguous()
        self.layers = sum(name.endswith(".ln_1.weight") for name in self.weights)

    def normalise(self, name: str, x: torch.Tensor) -> torch.Tensor:
        scale, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return functional.layer_norm(x, scale.shape, scale, bias)

    def widen(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def narrow(self, name: str, x: torch.Tensor) -> torch.Tensor:
        """The product is written straight into the arena, and summed from there."""
        weight = self.weights[f"{name}.weight"]
        total = torch.matmul(x, weight, out=russet.torch.zeros((len(x), weight.shape[1])))
        if self.size > 1:
            dist.all_reduce(total)
        return total + self.weights[f"{name}.bias"]

    def next_token(self, tokens: list[int]) -> int:
        x = self.weights["wte.weight"][tokens] + self.weights["wpe.weight"][: len(tokens)]
        for layer in (f"h.{index}" for index in range(self.layers)):
            packed = self.widen(f"{layer}.attn.c_attn", self.normalise(f"{layer}.ln_1", x))
            query, key, value = packed.unflatten(1, (3, self.heads, -1)).permute(1, 2, 0, 3)
            heard = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
            x = x + self.narrow(f"{layer}.attn.c_proj", heard.transpose(0, 1).flatten(1))
            hidden = self.widen(f"{layer}.mlp.c_fc", self.normalise(f"{layer}.ln_2", x))
            x = x + self.narrow(f"{layer}.mlp.c_proj", functional.gelu(hidden, approximate="tanh"))
        return int((self.weights["wte.weight"] @ self.normalise("ln_f", x[-1])).argmax())

    def generate(self, prompt: list[int], count: int) -> list[int]:
        """Every rank has the same bits, so all pick the same token without being told."""
        tokens = list(prompt)
        for _ in range(count):
            tokens.append(self.next_token(tokens))
        return tokens


def main() -> None:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description="Continues a text on all ranks.")
    parser.add_argument("prompt")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a folder, or a hub name")
    parser.add_argument("--tokens", type=int, default=20)
    parser.add_argument("--check", action="store_true", help="compare with one rank's tokens")
    options = parser.parse_args()

    def file(name: str) -> str:
        local = Path(options.model, name)
        return str(local if local.exists() else hf_hub_download(options.model, name))

    weights, tokenizer = (
        load_file(file("model.safetensors")),
        Tokenizer.from_file(file("tokenizer.json")),
    )
    config = json.loads(Path(file("config.json")).read_text())
    prompt = tokenizer.encode(options.prompt).ids
    if not 0 < len(prompt) <= config["n_positions"] - options.tokens:
        parser.error(
            f"the prompt must not be empty, and all must fit {config['n_positions']} tokens"
        )

    dist.init_process_group("russet")
    rank, size = dist.get_rank(), dist.get_world_size()
    tokens = Model(weights, config["n_head"], rank, size).generate(prompt, options.tokens)
    dist.destroy_process_group()
    if rank == 0:
        print(tokenizer.decode(tokens))
    if rank == 0 and options.check:
        if Model(weights, config["n_head"], 0, 1).generate(prompt, options.tokens) != tokens:
            raise SystemExit("one rank alone gives other tokens")
        print(f"{size} ranks gave the same {options.tokens} tokens as one.")


if __name__ == "__main__":
    main()
