"""PyTorch's side of the graph workloads, with its own fused operators where it has them.

Usage: python -m weft_bench.torch_graphs RESULTS.npz THREADS MODE MODEL SIZE...

MODE is eager or compiled, for long-attention and vae followed by a layout.
It checks one step against what weft saved, and then serves timings.
"""

import sys
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from .results import check, load_graph
from .serve import serve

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


def long_attention(p: Leaves, _sizes: list[int]) -> Model:
    def model() -> Tensor:
        q, k, v = (p[key].transpose(1, 2) for key in "qkv")
        y = functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)
        return y * y

    return model


def vae(p: Leaves, sizes: list[int]) -> Model:
    groups = sizes[4]
    layout = torch.contiguous_format if p["W2"].is_contiguous() else torch.channels_last

    def convolved(name: str, x: Tensor, stride: int) -> Tensor:
        return functional.conv2d(x, p[f"W{name}"], p[f"b{name}"], stride, 1)

    def doubled(name: str, x: Tensor) -> Tensor:
        if groups:
            return convolved(name, functional.interpolate(x, scale_factor=2), 1)
        return functional.conv_transpose2d(x, p[f"W{name}"], p[f"b{name}"], 2, 1)

    def activated(name: str, x: Tensor) -> Tensor:
        if not groups:
            return x.relu_()
        return functional.silu(
            functional.group_norm(x, groups, p[f"gamma{name}"], p[f"beta{name}"])
        )

    def dense(name: str, x: Tensor) -> Tensor:
        return torch.addmm(p[f"b{name}"], x, p[f"W{name}"])

    def model() -> Tensor:
        x = activated("2", convolved("2", activated("1", convolved("1", p["x"], 2)), 2))
        smallest, x = x.shape, x.flatten(1)
        mean, log_variance = dense("Mean", x), dense("Variance", x)
        x = dense("3", torch.addcmul(mean, (0.5 * log_variance).exp(), p["noise"])).relu_()
        x = x.view(smallest).contiguous(memory_format=layout)
        x = doubled("5", activated("4", doubled("4", x)))
        error = functional.mse_loss if groups else functional.binary_cross_entropy_with_logits
        divergence = 0.5 * (mean.square() + log_variance.exp() - log_variance - 1).sum()
        return error(x, p["x"], reduction="sum") + divergence

    return model


MODELS = {
    model.__name__.replace("_", "-"): model
    for model in (chain, mlp, lstm, pointwise, attention, long_attention, vae)
}


def with_heads(x: Tensor, heads: int, heads_first: bool) -> Tensor:
    """Of shape batch x positions x heads x width, however it lies in memory."""
    x = x.unflatten(-1, (heads, -1))
    return x.transpose(1, 2).contiguous().transpose(1, 2) if heads_first else x


def main() -> None:
    file, threads, mode, name, *sizes = sys.argv[1:]
    torch.set_num_threads(int(threads))
    torch.set_flush_denormal(True)
    leaves, result, gradients = load_graph(file)
    leaves = {key: torch.from_numpy(values) for key, values in leaves.items()}
    if name == "long-attention":
        heads_first = mode.endswith("heads first")
        leaves = {key: with_heads(x, int(sizes[1]), heads_first) for key, x in leaves.items()}
    if mode.endswith("channels last"):
        images = {key: x for key, x in leaves.items() if x.dim() == 4}
        leaves |= {key: x.to(memory_format=torch.channels_last) for key, x in images.items()}
    for key in gradients:
        leaves[key].requires_grad_()
    model = MODELS[name](leaves, [int(size) for size in sizes])
    if mode.startswith("compiled"):
        model = torch.compile(model)

    def step() -> Tensor:
        for leaf in leaves.values():
            leaf.grad = None
        last = model()
        torch.autograd.backward(last.sum())
        return last

    check("the result", step().detach(), result)
    for key in gradients:
        check(f"the gradient of {key}", leaves[key].grad, gradients[key])
    del result, gradients  # they would count as the step's memory

    serve(step)


if __name__ == "__main__":
    main()
