"""PyTorch's side of the graph workloads, with its own fused operators where it has them.

Usage: python -m weft_bench.torch_graphs RESULTS.npz THREADS eager|compiled MODEL SIZE...

It checks one step against what weft saved, and then serves timings.
"""

import sys
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .serve import check, serve

Leaves = dict[str, Tensor]
Model = Callable[[], Tensor]


def chain(p: Leaves, sizes: list[int]) -> Model:
    def model() -> Tensor:
        x = p["x"]
        for _ in range(sizes[0]):
            x = torch.tanh(torch.addcmul(p["b"], x, p["w"]))
        return x

    return model


def mlp(p: Leaves, sizes: list[int]) -> Model:
    labels = torch.arange(sizes[0]) % sizes[3]

    def model() -> Tensor:
        x = torch.addmm(p["b1"], p["x"], p["W1"]).relu_()
        x = torch.addmm(p["b2"], x, p["W2"]).relu_()
        return functional.cross_entropy(torch.addmm(p["b3"], x, p["W3"]), labels, reduction="none")

    return model


def lstm(p: Leaves, sizes: list[int]) -> Model:
    def model() -> Tensor:
        h, c = p["h"], p["c"]
        for x in p["x"].split(sizes[1]):
            i, f, g, o = torch.addmm(torch.addmm(p["b"], x, p["W"]), h, p["U"]).chunk(4, dim=1)
            c = torch.addcmul(f.sigmoid() * c, i.sigmoid(), g.tanh())
            h = o.sigmoid() * c.tanh()
        return h

    return model


def pointwise(p: Leaves, sizes: list[int]) -> Model:
    def model() -> Tensor:
        x = p["x"]
        x = torch.addcmul(x, functional.silu(torch.addcmul(p["b"], x, p["a"])), x.sigmoid())
        y = functional.layer_norm(x, [sizes[1]], p["gamma"].flatten(), p["beta"].flatten(), 1e-9)
        return y.softmax(-1) * y.tanh()

    return model


def attention(p: Leaves, _sizes: list[int]) -> Model:
    def model() -> Tensor:
        y = functional.scaled_dot_product_attention(p["q"], p["k"], p["v"])
        return y * y

    return model


MODELS = {model.__name__: model for model in (chain, mlp, lstm, pointwise, attention)}


def main() -> None:
    file, threads, mode, name, *sizes = sys.argv[1:]
    torch.set_num_threads(int(threads))
    torch.set_flush_denormal(True)
    with np.load(file) as stored:
        leaves = {key: torch.from_numpy(stored[key]) for key in stored}
    result = leaves.pop("result")
    gradients = {key: leaves.pop(f"d{key}") for key in list(leaves) if f"d{key}" in leaves}
    for key in gradients:
        leaves[key].requires_grad_()
    model = MODELS[name](leaves, [int(size) for size in sizes])
    if mode == "compiled":
        model = torch.compile(model)

    def step() -> Tensor:
        for key in gradients:
            leaves[key].grad = None
        last = model()
        torch.autograd.backward(last.sum())
        return last

    check("the result", step(), result)
    for key, gradient in gradients.items():
        check(f"the gradient of {key}", leaves[key].grad, gradient)

    serve(step)


if __name__ == "__main__":
    main()
