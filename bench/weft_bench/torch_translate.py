"""PyTorch's side of translating on a GPU. It serves as bench_translate does.

Usage: python -m weft_bench.torch_translate JSON

The search is Marian's, on batches sorted by length. It stays on the device, keeps the keys and
values of earlier words, and has a single copy of a source's for the whole beam.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .lines import serve_lines
from .torch_train import Side, Transformer, add_and_norm, expand

END, UNKNOWN = 0, 1


class Decoder(Transformer):
    def __init__(self, job: dict[str, Any]) -> None:
        config = job["config"] | {"transformer-dropout": 0}
        super().__init__(config, torch.device(job["device"]), compiled=False)
        self.beam: int = job["beam"]
        kind = getattr(torch, job["precision"])
        self.p = {name: parameter.detach().to(kind) for name, parameter in self.p.items()}
        self.sinusoids = self.sinusoids.to(kind)

    def join(self, prefix: str, y: Tensor, x: Tensor) -> Tensor:
        return add_and_norm(y, None, x, self.p[f"{prefix}_ln_scale"], self.p[f"{prefix}_ln_bias"])

    def step(self, x: Tensor, own: Tensor, context: list[list[Tensor]], source: Side) -> Tensor:
        """`own` is by layer, key or value, hypothesis, head and position. This fills its last."""
        rows, heads = len(x), self.config["transformer-heads"]
        for layer, (cache, (keys, values)) in enumerate(zip(own, context, strict=True), 1):
            name = f"decoder_l{layer}_self"
            qkv = self.dense(name, "qkv", x).view(rows, 3, heads, 1, -1)
            cache[:, :, :, -1:] = qkv[:, 1:].transpose(0, 1)
            y = functional.scaled_dot_product_attention(qkv[:, 0], cache[0], cache[1])
            x = self.join(f"{name}_Wo", self.dense(name, "o", y.reshape(rows, -1)), x)

            name = f"decoder_l{layer}_context"
            q = self.dense(name, "q", x).view(source.count, self.beam, heads, -1).transpose(1, 2)
            y = functional.scaled_dot_product_attention(q, keys, values, source.mask)
            y = self.dense(name, "o", y.transpose(1, 2).reshape(rows, -1))
            x = self.join(f"{name}_Wo", y, x)

            name = f"decoder_l{layer}_ffn"
            y = self.dense(name, "2", expand(x, self.p[f"{name}_W1"], self.p[f"{name}_b1"]))
            x = self.join(f"{name}_ffn", y, x)
        logits = functional.linear(x, self.p["Wemb"], self.p["decoder_ff_logit_out_b"])
        scores = functional.log_softmax(logits, -1, dtype=torch.float32)
        scores[:, UNKNOWN] = -math.inf
        return scores

    def search(self, sentences: list[list[int]]) -> list[list[int]]:
        """An output ends at its source's length, and the best score per word wins."""
        source, beam, device = Side(sentences, self.device), self.beam, self.device
        count, heads = source.count, self.config["transformer-heads"]
        memory = self.encode(source)
        context = [
            self.heads(self.dense(f"decoder_l{layer + 1}_context", "kv", memory), source)
            for layer in range(self.config["dec-depth"])
        ]
        shape = len(context), 2, count * beam, heads, source.longest, self.width // heads
        own, spare = memory.new_empty(shape), memory.new_empty(shape)

        limits = torch.tensor([[len(sentence)] for sentence in sentences], device=device)
        places = torch.arange(beam, device=device)
        first_rows = beam * torch.arange(count, device=device)[:, None]
        widths = torch.full((count, 1), beam, device=device)
        sums = torch.where(places == 0, 0.0, -math.inf).expand(count, beam)
        history = torch.full((count * beam, source.longest), END, device=device)
        best, best_score = history[:count].clone(), torch.full((count, 1), -math.inf, device=device)
        x = self.sinusoids[0].expand(count * beam, -1)
        for length in range(1, source.longest + 1):
            scores = self.step(x, own[..., :length, :], context, source)
            top, columns = scores.topk(beam)
            sums, picks = (sums.reshape(-1, 1) + top).view(count, -1).topk(beam)
            words = columns.view(count, -1).gather(1, picks)
            parents = (first_rows + picks // beam).flatten()
            history = history[parents]
            history[:, length - 1] = words.flatten()

            kept = places < widths
            ends = kept & ((words == END) | (limits == length))
            score, place = torch.where(ends, sums / length, -math.inf).max(1, keepdim=True)
            best = torch.where(score > best_score, history[(first_rows + place).flatten()], best)
            best_score = torch.maximum(score, best_score)
            widths = widths - ends.sum(1, keepdim=True)
            if not widths.any():
                break
            sums = torch.where(kept & ~ends, sums, -math.inf)
            torch.index_select(own[..., :length, :], 2, parents, out=spare[..., :length, :])
            own, spare = spare, own
            embedded = functional.embedding(words.flatten(), self.p["Wemb"])
            x = torch.add(self.sinusoids[length], embedded, alpha=math.sqrt(self.width))
        return [[word for word in words if word != END] for words in best.tolist()]


def main() -> None:
    job = json.loads(sys.argv[1])
    decoder = Decoder(job)
    tokens = Path(job["config"]["vocabs"][0]).read_text().splitlines()
    ids = {token: number for number, token in enumerate(tokens)}

    def translate(lines: list[str]) -> list[str]:
        sources = [[ids.get(token, UNKNOWN) for token in line.split()] + [END] for line in lines]
        order = sorted(range(len(lines)), key=lambda i: -len(sources[i]))
        texts = [""] * len(lines)
        for first in range(0, len(order), job["batch"]):
            batch = order[first : first + job["batch"]]
            for i, words in zip(batch, decoder.search([sources[i] for i in batch]), strict=True):
                texts[i] = " ".join(tokens[word] for word in words)
        return texts

    with torch.inference_mode():
        serve_lines(translate, job["input"], job["output"])


if __name__ == "__main__":
    main()
