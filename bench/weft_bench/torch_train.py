"""PyTorch's side of the train workload.

Usage: python -m weft_bench.torch_train eager|compiled CONFIG DEVICE

For each batch on the input it makes an update, and prints its time and its cost.

It gets what makes weft fast wherever PyTorch has it: only attention sees padding, queries, keys
and values come from one product, dropout masks are shared by the batch, and Adam is fused.
Compiled, the parts between the attentions are each compiled once, for any number of rows.
"""

import json
import math
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


class Side:
    """The sources or the targets of a batch, as rows of real tokens."""

    def __init__(self, sentences: list[list[int]], device: torch.device) -> None:
        lengths = torch.tensor([len(sentence) for sentence in sentences])
        self.words = torch.tensor([word for words in sentences for word in words], device=device)
        self.count = len(sentences)
        self.longest = int(lengths.max())
        real = torch.arange(self.longest) < lengths[:, None]
        self.slots = real.flatten().nonzero().squeeze(1).to(device)
        self.positions = self.slots % self.longest
        self.mask = None if real.all() else real[:, None, None, :].to(device)

    def padded(self, rows: Tensor) -> Tensor:
        if self.mask is not None:
            blank = rows.new_zeros(self.count * self.longest, rows.shape[1])
            rows = blank.index_copy_(0, self.slots, rows)
        return rows.view(self.count, self.longest, -1)

    def unpadded(self, block: Tensor) -> Tensor:
        rows = block.reshape(self.count * self.longest, -1)
        return rows if self.mask is None else rows.index_select(0, self.slots)


def add_and_norm(y: Tensor, mask: Tensor | None, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    total = x + y if mask is None else torch.addcmul(x, y, mask)
    return functional.layer_norm(total, scale.shape, scale, bias, 1e-6)


def expand(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return torch.addmm(bias, x, weight).relu_()


def output_cost(x: Tensor, table: Tensor, bias: Tensor, words: Tensor, smoothing: float) -> Tensor:
    logits = functional.linear(x, table, bias)
    return functional.cross_entropy(logits, words, reduction="sum", label_smoothing=smoothing)


class Transformer:
    """Post-norm, with ReLU and all embeddings tied, under Marian's parameter names."""

    def __init__(self, config: dict[str, Any], device: torch.device, compiled: bool) -> None:
        self.config = config
        self.device = device
        # cuDNN builds a plan for each new shape, and nearly every batch has one.
        torch.backends.cuda.enable_cudnn_sdp(False)
        self.add_and_norm = torch.compile(add_and_norm, dynamic=True, disable=not compiled)
        self.expand = torch.compile(expand, dynamic=True, disable=not compiled)
        self.output_cost = torch.compile(output_cost, dynamic=True, disable=not compiled)
        self.width: int = config["dim-emb"]
        with np.load(config["model"]) as stored:
            names = [name for name in stored if not name.startswith("special:")]
            self.p = {name: torch.from_numpy(stored[name]).squeeze(0).to(device) for name in names}
        for prefix in [name.removesuffix("_Wq") for name in names if name.endswith("_Wq")]:
            joined = "qkv" if prefix.endswith("self") else "kv"
            for kind in "Wb":
                parts = [self.p.pop(f"{prefix}_{kind}{part}") for part in joined]
                self.p[f"{prefix}_{kind}{joined}"] = torch.cat(parts, dim=-1)
        for parameter in self.p.values():
            parameter.requires_grad_()

        half = self.width // 2
        rates = 10000 ** (-torch.arange(half, dtype=torch.float64) / (half - 1))
        angles = torch.arange(config["max-length"])[:, None] * rates
        self.sinusoids = torch.cat([angles.sin(), angles.cos()], dim=1).float().to(device)

    def dense(self, prefix: str, name: str, x: Tensor) -> Tensor:
        return torch.addmm(self.p[f"{prefix}_b{name}"], x, self.p[f"{prefix}_W{name}"])

    def dropout_mask(self, side: Side) -> Tensor | None:
        if self.config["transformer-dropout"] == 0:
            return None
        ones = torch.ones(side.longest, self.width, device=self.device)
        mask = functional.dropout(ones, self.config["transformer-dropout"])
        return mask.index_select(0, side.positions)

    def finish(self, prefix: str, y: Tensor, x: Tensor, side: Side) -> Tensor:
        scale, bias = self.p[f"{prefix}_ln_scale"], self.p[f"{prefix}_ln_bias"]
        return self.add_and_norm(y, self.dropout_mask(side), x, scale, bias)

    def heads(self, rows: Tensor, side: Side) -> list[Tensor]:
        blocks = side.padded(rows).split(self.width, dim=-1)
        count = self.config["transformer-heads"]
        return [block.unflatten(-1, (count, -1)).transpose(1, 2) for block in blocks]

    def attend(
        self, prefix: str, x: Tensor, side: Side, qkv: list[Tensor], keys: Side | None
    ) -> Tensor:
        """Causal without `keys`, which also hides the padding."""
        mask = keys.mask if keys else None
        q, k, v = qkv
        y = functional.scaled_dot_product_attention(q, k, v, mask, is_causal=keys is None)
        y = self.dense(prefix, "o", side.unpadded(y.transpose(1, 2)))
        return self.finish(f"{prefix}_Wo", y, x, side)

    def feed_forward(self, prefix: str, x: Tensor, side: Side) -> Tensor:
        y = self.dense(prefix, "2", self.expand(x, self.p[f"{prefix}_W1"], self.p[f"{prefix}_b1"]))
        return self.finish(f"{prefix}_ffn", y, x, side)

    def embed(self, words: Tensor, side: Side, scale: Tensor | float) -> Tensor:
        x = functional.embedding(words, self.p["Wemb"]) * scale + self.sinusoids[side.positions]
        mask = self.dropout_mask(side)
        return x if mask is None else x * mask

    def encode(self, source: Side) -> Tensor:
        memory = self.embed(source.words, source, math.sqrt(self.width))
        for layer in range(1, self.config["enc-depth"] + 1):
            name = f"encoder_l{layer}"
            qkv = self.heads(self.dense(f"{name}_self", "qkv", memory), source)
            memory = self.attend(f"{name}_self", memory, source, qkv, source)
            memory = self.feed_forward(f"{name}_ffn", memory, source)
        return memory

    def cost(self, source: Side, target: Side) -> Tensor:
        memory = self.encode(source)
        scale = (target.positions > 0)[:, None] * math.sqrt(self.width)
        x = self.embed(target.words.roll(1), target, scale)
        for layer in range(1, self.config["dec-depth"] + 1):
            name = f"decoder_l{layer}"
            qkv = self.heads(self.dense(f"{name}_self", "qkv", x), target)
            x = self.attend(f"{name}_self", x, target, qkv, None)
            q = self.heads(self.dense(f"{name}_context", "q", x), target)
            kv = self.heads(self.dense(f"{name}_context", "kv", memory), source)
            x = self.attend(f"{name}_context", x, target, q + kv, source)
            x = self.feed_forward(f"{name}_ffn", x, target)

        table, bias = self.p["Wemb"], self.p["decoder_ff_logit_out_b"]
        return self.output_cost(x, table, bias, target.words, self.config["label-smoothing"])


def main() -> None:
    config = json.loads(Path(sys.argv[2]).read_text())
    device = torch.device(sys.argv[3])
    mixed = config.get("precision") == ["bfloat16"]
    torch.set_num_threads(config["cpu-threads"] or torch.get_num_threads())
    torch.set_flush_denormal(True)
    model = Transformer(config, device, compiled=sys.argv[1] == "compiled")
    beta1, beta2, epsilon = config["optimizer-params"]
    optimizer = torch.optim.Adam(
        model.p.values(), config["learn-rate"], (beta1, beta2), epsilon, fused=True
    )
    for line in sys.stdin:
        source, target = (Side(side, device) for side in json.loads(line))
        start = time.perf_counter()
        optimizer.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            cost = model.cost(source, target)
        torch.autograd.backward(cost)
        optimizer.step()
        value = cost.item()  # waits for the whole step, as weft does
        print(json.dumps({"seconds": time.perf_counter() - start, "cost": value}), flush=True)


if __name__ == "__main__":
    main()
