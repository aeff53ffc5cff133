"""JAX's side of the graph workloads: the whole step is compiled.

Usage: python -m weft_bench.jax_graphs RESULTS.npz THREADS jit|scan|unrolled MODEL SIZE...

It checks one step against what weft saved, and then serves timings.
"""

# The peers are too large to install for a lint run.

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
from jax import Array, nn
from jax import numpy as jnp

from .results import check, load_graph
from .serve import serve

Leaves = dict[str, Array]
# Takes a body, its first state and an input for each turn, and gives the last state.
Loop = Callable[[Callable[[Any, Array], Any], Any, Array], Any]


def scan(body: Callable[[Any, Array], Any], state: Any, inputs: Array) -> Any:
    return jax.lax.scan(lambda state, x: (body(state, x), None), state, inputs)[0]


def unrolled(body: Callable[[Any, Array], Any], state: Any, inputs: Array) -> Any:
    for x in inputs:
        state = body(state, x)
    return state


def chain(p: Leaves, sizes: list[int], loop: Loop) -> Any:
    return loop(lambda x, _: jnp.tanh(x * p["w"] + p["b"]), p["x"], jnp.arange(sizes[0]))


def mlp(p: Leaves, sizes: list[int], _loop: Loop) -> Array:
    x = nn.relu(p["x"] @ p["W1"] + p["b1"])
    x = nn.relu(x @ p["W2"] + p["b2"])
    labels = jnp.arange(sizes[0])[:, None] % sizes[3]
    return -jnp.take_along_axis(nn.log_softmax(x @ p["W3"] + p["b3"]), labels, axis=1)


def lstm(p: Leaves, sizes: list[int], loop: Loop) -> Any:
    def cell(state: tuple[Array, Array], x: Array) -> tuple[Array, Array]:
        h, c = state
        i, f, g, o = jnp.split(x @ p["W"] + p["b"] + h @ p["U"], 4, axis=1)
        c = nn.sigmoid(f) * c + nn.sigmoid(i) * jnp.tanh(g)
        return nn.sigmoid(o) * jnp.tanh(c), c

    return loop(cell, (p["h"], p["c"]), p["x"].reshape(sizes))[0]


def pointwise(p: Leaves, _sizes: list[int], _loop: Loop) -> Array:
    x = p["x"] + nn.silu(p["x"] * p["a"] + p["b"]) * nn.sigmoid(p["x"])
    y = nn.standardize(x, epsilon=1e-9) * p["gamma"] + p["beta"]
    return nn.softmax(y) * jnp.tanh(y)


def attention(p: Leaves, sizes: list[int], _loop: Loop) -> Array:
    y = nn.softmax(p["q"] @ p["k"].mT * sizes[3] ** -0.5) @ p["v"]
    return y * y


def vae(p: Leaves, sizes: list[int], _loop: Loop) -> Array:
    """With the channels last, as XLA's kernels have them."""
    batch, groups = sizes[0], sizes[4]
    layouts = ("NHWC", "OIHW", "NHWC")

    def convolved(name: str, x: Array, stride: int) -> Array:
        y = jax.lax.conv_general_dilated(
            x, p[f"W{name}"], (stride, stride), ((1, 1), (1, 1)), dimension_numbers=layouts
        )
        return y + p[f"b{name}"]

    def doubled(name: str, x: Array) -> Array:
        if groups:
            return convolved(name, x.repeat(2, 1).repeat(2, 2), 1)
        y = jax.lax.conv_transpose(
            x, p[f"W{name}"], (2, 2), "SAME", dimension_numbers=layouts, transpose_kernel=True
        )
        return y + p[f"b{name}"]

    def activated(name: str, x: Array) -> Array:
        if not groups:
            return nn.relu(x)
        y = nn.standardize(x.reshape(batch, -1, groups, x.shape[3] // groups), (1, 3), epsilon=1e-5)
        return nn.silu(y.reshape(x.shape) * p[f"gamma{name}"] + p[f"beta{name}"])

    def dense(name: str, x: Array) -> Array:
        return x @ p[f"W{name}"] + p[f"b{name}"]

    images = p["x"].transpose(0, 2, 3, 1)
    x = activated("2", convolved("2", activated("1", convolved("1", images, 2)), 2))
    x = x.transpose(0, 3, 1, 2)
    smallest, x = x.shape, x.reshape(batch, -1)
    mean, log_variance = dense("Mean", x), dense("Variance", x)
    x = nn.relu(dense("3", mean + jnp.exp(0.5 * log_variance) * p["noise"]))
    x = doubled("5", activated("4", doubled("4", x.reshape(smallest).transpose(0, 2, 3, 1))))
    error = jnp.square(x - images) if groups else nn.softplus(x) - x * images
    return error.sum() + 0.5 * (mean * mean + jnp.exp(log_variance) - log_variance - 1).sum()


MODELS = {model.__name__: model for model in (chain, mlp, lstm, pointwise, attention, vae)}


def main() -> None:
    file, threads, mode, name, *sizes = sys.argv[1:]
    # XLA sizes its pools by this when it is first used.
    os.environ["PJRT_NPROC"] = threads
    jax.config.update("jax_platforms", "cpu")
    # Handing a step to another thread only delays a caller that waits for it.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    leaves, result, gradients = load_graph(file)
    fixed = jax.device_put(leaves)
    trained = {key: fixed.pop(key) for key in gradients}

    def model(trained: Leaves, fixed: Leaves) -> Any:
        loop = scan if mode == "scan" else unrolled
        return MODELS[name](trained | fixed, [int(size) for size in sizes], loop)

    differentiate = jax.jit(jax.value_and_grad(lambda *both: model(*both).sum()))
    step = partial(differentiate, trained, fixed)
    check("the result", jax.jit(model)(trained, fixed), result)
    for key, gradient in step()[1].items():
        check(f"the gradient of {key}", gradient, gradients[key])
    del leaves, result, gradients

    # All results of a call become ready together, and to wait for one is cheaper.
    serve(lambda: step()[0].block_until_ready())


if __name__ == "__main__":
    main()
