"""Values against NumPy, and gradients against finite differences."""

import math

import numpy as np
import pytest
import weft

rng = np.random.default_rng(1)
A, B = rng.uniform(0.2, 1.2, (2, 2, 3, 4))
M, V = rng.normal(size=(4, 5)), rng.normal(size=4)
LABELS = np.array([[0, 3, 1], [2, 2, 0]])
erf = np.vectorize(math.erf)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def picked(x):
    return np.take_along_axis(x, LABELS[..., None], -1)


def normed(x, axes):
    return (x - x.mean(axes, keepdims=True)) / x.std(axes, keepdims=True)


def windows(x, size):
    return np.lib.stride_tricks.sliding_window_view(x, size, tuple(range(-len(size), 0)))


def scattered(a, b):
    a = a.copy()
    np.put_along_axis(a, LABELS[..., None], b[..., :1], -1)
    return a


def rotated(x):
    turned = (x[..., :2] + 1j * x[..., 2:]) * np.exp(1j * np.outer(range(3), [1, 0.01]))
    return np.concatenate([turned.real, turned.imag], -1)


# Each means the same for an array, with NumPy as `m`, and for an Expr, with weft.
ALIKE = """
a + b; a - 2; 2 - a; a * b[0]; 3 / a; a / b; a ** 2; a ** b; 2 ** a; -a; abs(a - 0.7)
a + B; B * a; np.float32(2) * a; a - [1, 2, 3, 4]; a < b; a <= 0.7; 0.7 < a; a == a; a != b; a >= b
a @ M; M.T @ a[0].T; a @ V; V @ a[0].T; a[0, 0] @ V; a @ m.transpose(b, (0, 2, 1))
a[1]; a[-1, 1:]; a[..., ::2]; a[:, ::-1]; a[:, None, 0]; a[0, 1, 2]; a[:, [2, 0]]; a[..., LABELS]
a.reshape((4, -1)); m.reshape(a, 24); m.concatenate([a, b], 1); m.stack([a, b], -1)
m.split(a, 2, 2)[1] * m.split(b, 2, 2)[0]; m.cumsum(a, 1)
m.where(a > b, a, 0); m.where(B > 0.7, 1, b)
m.exp(a); m.log(a); m.expm1(a); m.log1p(a); m.sin(a); m.cos(a); m.tan(a); m.square(a); m.tanh(a)
m.sqrt(a); m.abs(a); m.maximum(a, b); m.minimum(0.7, a); m.logaddexp(a, b); m.pow(a, b)
m.add(a, b); m.subtract(a, b); m.multiply(a, b); m.divide(a, b)
a.sum(); m.sum(a, 1); a.mean((0, 2)); m.mean(a, -1, keepdims=True); m.var(a, (2, 0)); m.std(a)
m.max(a, (0, 1), keepdims=True); m.min(a, 0); m.prod(a, 2)
"""
DIFFERENT = {
    "m.erf(a)": "erf(a)",
    "m.sigmoid(a)": "sigmoid(a)",
    "m.relu(a - b)": "np.maximum(a - b, 0)",
    "m.leakyrelu(-a) + m.prelu(-b, 0.5)": "-0.01 * a - 0.5 * b",
    "m.swish(a) + m.gelu(b)": "a * sigmoid(a) + b * sigmoid(1.702 * b)",
    "m.gelu_erf(a)": "a * (1 + erf(a / 2**0.5)) / 2",
    "m.gelu_tanh(a)": "a * (1 + np.tanh((2 / np.pi) ** 0.5 * (a + 0.044715 * a**3))) / 2",
    "m.softplus(a)": "np.log1p(np.exp(a))",
    "m.clip(a, 0.75) + m.clip_gradient(b, 99)": "np.minimum(a, 0.75) + b",
    "m.flatten(a) + m.flatten(m.flatten_2d(m.checkpoint(b)))": "(a + b).ravel()",
    "m.lt(a, b) + 2 * m.le(a, a) + 4 * m.eq(a, b) + 8 * m.ne(a, b)": "(a < b) + 10",
    "m.gt(a, b) + m.ge(a, b)": "2 * (a > b)",
    "m.logsumexp(a, 1)": "np.log(np.exp(a).sum(1))",
    "m.logcumsumexp(a, 1)": "np.log(np.exp(a).cumsum(1))",
    "m.dot(a, b[0], transpose_b=True, scale=2)": "2 * a @ b[0].T",
    "m.bdot(a, b, transpose_a=True)": "a.swapaxes(1, 2) @ b",
    "m.affine(a, b[0].T, b[1, :1, :3])": "a @ b[0].T + b[1, 0, :3]",
    "m.swap_axes(a, 0, 2)": "a.T",
    "m.pad(a, 1, 1, 2, 7)": "np.pad(a, [(0, 0), (1, 2), (0, 0)], constant_values=7)",
    "m.repeat(a, 2, 1)": "np.tile(a, (1, 2, 1))",
    "m.shift(a, (1, 0, 0))": "np.stack([0 * a[0], a[0]])",
    "m.gather(a, -1, LABELS[..., None])": "picked(a)",
    "m.scatter(a, -1, LABELS[..., None], b[..., :1])": "scattered(a, b)",
    "m.index_select(a, 2, [3, 3])": "a[..., [3, 3]]",
    "m.topk(a, 2)[0] + m.sort(b, descending=False)[0][..., :2]": (
        "(-np.sort(-a) + np.sort(b))[..., :2]"
    ),
    "m.cast(m.argmax(a), a.dtype) - m.cast(m.argmin(b), a.dtype)": (
        "(a.argmax(2) - b.argmin(2))[..., None]"
    ),
    "m.softmax(a, 1) + m.logsoftmax(b)": "softmax(a, 1) + np.log(softmax(b))",
    "m.softmax(a, mask=[1, 1, 0, 1])": "softmax(a - [0, 0, 999, 0])",
    "m.sparsemax(a / 9)": "(a - a.mean(-1, keepdims=True)) / 9 + 0.25",
    "m.cross_entropy(a, LABELS, ignored_label=2)": (
        "-np.log(picked(softmax(a))) * (LABELS != 2)[..., None]"
    ),
    "m.unlikelihood(a, LABELS)": "-np.log(1 - picked(softmax(a)))",
    "m.squared_error(a, B) + m.binary_cross_entropy(b, 1)": "(a - B) ** 2 - np.log(sigmoid(b))",
    "m.layer_norm(a, b[0, 0], b[1, 0])": "normed(a, -1) * b[0, 0] + b[1, 0]",
    "m.rms_norm(a)": "a / np.sqrt((a * a).mean(-1, keepdims=True))",
    "m.batch_norm(a, eps=0, channels_last=True)": "normed(a, (0, 1))",
    "m.highway(a, b, a) + m.dropout(a, 0)": "sigmoid(a) * (a - b) + b + a",
    "m.attention(a, b, b, causal=True)": (
        "softmax(a @ b.swapaxes(1, 2) / 2 - 999 * np.tri(3, k=-1).T) @ b"
    ),
    "m.attention(a, b, b, window=2)": (
        "softmax(a @ b.swapaxes(1, 2) / 2 - 999 * (np.tri(3, k=-2) + np.tri(3, k=-2).T)) @ b"
    ),
    "m.packed_attention(a[0], b[0], b[0], m.AttentionLayout(a.graph, [1, 2]))": (
        "softmax(a[0] @ b[0].T / 2 - 999 * np.array([[0, 1, 1], [1, 0, 0], [1, 0, 0]])) @ b[0]"
    ),
    "m.rotary_embedding(a)": "rotated(a)",
    "m.conv1d(a, b[..., :2], stride=2)": (
        "np.einsum('ncpt,oct->nop', windows(a, [2])[:, :, ::2], b[..., :2])"
    ),
    "m.conv2d(a[None], b[None, :, :2], padding=(0, 0))": (
        "np.einsum('cyxij,cij->yx', windows(a, [2, 4]), b[:, :2])[None, None]"
    ),
    "m.max_pool2d(a[None], (3, 2))": "a.reshape(1, 2, 1, 3, 2, 2).max((3, 5))",
    "m.avg_pool2d(a[None], 2, stride=1)": "windows(a, [2, 2]).mean((3, 4))[None]",
}
CASES = {
    case.strip(): case.strip() for case in ALIKE.strip().replace("\n", ";").split(";")
} | DIFFERENT


def evaluate(text, module, a, b):
    return eval(text, globals() | {"m": module, "a": a, "b": b})


@pytest.mark.parametrize("case", CASES)
def test_values_are_numpys(case):
    graph = weft.Graph()
    got = evaluate(case, weft, graph.constant(A), graph.constant(B))
    expected = np.atleast_1d(evaluate(CASES[case], np, A, B))
    assert got.shape == expected.shape
    np.testing.assert_allclose(got.value, expected, rtol=2e-5, atol=2e-6)


@pytest.mark.parametrize("case", CASES)
def test_gradients_are_slopes(case):
    graph = weft.Graph(dtype=np.float64)

    def build():
        a, b = graph.param("a", A.shape, A), graph.param("b", B.shape, B)
        return weft.sin(evaluate(case, weft, a, b)).sum() + (a * b).sum()

    graph.check_gradients(build)


def test_a_gradient_is_an_expression():
    x = weft.Graph().param("x", 2, [1, 2])
    [slope] = weft.grad(x**3 + weft.stop_gradient(x), [x])
    x.graph.backward(slope.sum())
    assert slope.value.tolist() == [3, 12]
    assert x.grad.tolist() == [6, 12]


def test_every_function_has_a_case_and_a_docstring():
    names = [name for name in dir(weft._native.operators) if not name.startswith("_")]
    untested = [name for name in names if f".{name}(" not in "".join(CASES)]
    assert untested == ["grad", "stop_gradient"]
    assert all(getattr(weft, name).__doc__.strip().endswith(".") for name in names)
