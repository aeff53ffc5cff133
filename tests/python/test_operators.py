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
    return np.take_along_axis(x, LABELS[..., None], -1)[..., 0]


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
a @ M; M.T @ a[0].T; a.mT @ b; a @ V; V @ a[0].T; a[0, 0] @ V; a @ m.transpose(b, (0, 2, 1))
a[1]; a[-1, 1:]; a[..., ::2]; a[:, ::-1]; a[:, None, 0]; a[0, 1, 2]; a[:, [2, 0]]; a[..., LABELS]
a.reshape((4, -1)); m.reshape(a, 24); m.concatenate([a, b], 1); m.stack([a, b], -1)
m.split(a, 2, 2)[1] * m.split(b, 2, 2)[0]; m.cumsum(a, 1)
m.where(a > b, a, 0); m.where(B > 0.7, 1, b)
m.exp(a); m.log(a); m.expm1(a); m.log1p(a); m.sin(a); m.cos(a); m.tan(a); m.square(a); m.tanh(a)
m.sqrt(a); m.abs(a); m.maximum(a, b); m.minimum(0.7, a); m.logaddexp(a, b); m.pow(a, b)
m.add(a, b); m.subtract(a, b); m.multiply(a, b); m.divide(a, b)
a.sum(); m.sum(a, 1); a.mean((0, 2)); m.mean(a, -1, keepdims=True); m.var(a, (2, 0)); m.std(a)
m.max(a, (0, 1), keepdims=True); m.min(a, 0); m.prod(a, 2); m.std(a, 1, ddof=1); m.cumprod(a, 1)
m.negative(a); m.sign(a - b); m.floor(9 * a); m.ceil(9 * a); m.trunc(-9 * a); m.rint(9 * a)
m.log2(a); m.log10(a); m.asin(a / 2); m.acos(a / 2); m.atan(a); m.sinh(a); m.cosh(a); m.hypot(a, b)
m.atan2(a - 0.7, b - 0.7); m.floor_divide(9 * a, b); m.remainder(-9 * a, b); m.fmod(-9 * a, b)
m.isnan(a); m.isinf(a); m.isfinite(a); m.nan_to_num(a); m.invert(a > b); m.matmul(a, M)
m.bitwise_and(a > b, a > 0.7); m.bitwise_or(a > b, a > 0.7); m.bitwise_xor(a > b, a > 0.7)
m.left_shift(m.argmax(a, 1), 2); m.right_shift(m.argmin(a), 1); m.sort(a, 1); m.argsort(a)
m.swapaxes(a, 0, 2); m.broadcast_to(a[0, :, :1], (2, 3, 5)); m.tril(a); m.triu(a, 1); m.diagonal(a)
m.clip(a, 0.5, 0.9); m.clip(a, b, None); m.round(a, 1); m.reciprocal(a); m.median(a, 2); m.diff(a)
m.ravel(a); m.squeeze(a[:1]); m.expand_dims(a, 1); m.moveaxis(a, 0, 2); m.flip(a, 1); m.roll(a, 5)
m.repeat(a, 2, 1); m.tile(a, 2); m.array_split(a, 2, 1)[0]; m.unstack(a, axis=1)[2]; m.diag(a[0, 0])
m.vstack([a, b]); m.hstack([a, b]); m.pad(a, 1, "reflect"); m.take(a, [-1, 2], 2); m.trace(a)
m.take_along_axis(a, m.argsort(b), 2); m.outer(a[0], b[1]); m.tensordot(a, b, ([0, 1], [0, 1]))
m.dot(a, b.mT); m.einsum("bij,bkj->ik", a, b); m.nonzero(a > b)[1]; m.isclose(a, b, 0.3)
m.any(a > 1, 1); m.all(a > 0.3, 1); m.count_nonzero(a > b); m.amax(a, 1); m.amin(a, 1)
m.logical_and(a > b, a); m.logical_or(a > b, 0); m.logical_xor(a > b, a); m.logical_not(a > b)
m.zeros_like(a) + m.ones_like(b) + m.full_like(a, 0.5)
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
    "m.clip_gradient(b, 99) + m.rsqrt(a)": "b + a**-0.5",
    "m.elu(a - b, 2) + m.logsigmoid(a)": (
        "np.where(a > b, a - b, 2 * np.expm1(a - b)) + np.log(sigmoid(a))"
    ),
    "m.masked_fill(a, a > b, 7)": "np.where(a > b, 7, a)",
    "m.norm(a, axis=1) + m.norm(b, 3, 1)": "np.linalg.norm(a, axis=1) + np.linalg.norm(b, 3, 1)",
    "m.permute(m.unflatten(a, 2, (2, -1)), 3, 0, 1, 2)": (
        "a.reshape(2, 3, 2, 2).transpose(3, 0, 1, 2)"
    ),
    "m.chunk(a, 2, 1)[1] * m.split_with_sizes(b, [1, 2], 1)[1]": "a[:, 2:] * b[:, 1:]",
    "m.one_hot(a.graph.indices(LABELS), 4) * a": "np.eye(4)[LABELS] * a",
    "m.scatter_add(a, -1, LABELS[..., None], b[..., :1])": "a + np.eye(4)[LABELS] * b[..., :1]",
    "m.group_norm(a.mT, 2, eps=0)": "normed(a.mT.reshape(2, 2, 6), -1).reshape(2, 4, 3)",
    "m.interpolate(a, scale_factor=2)": "np.repeat(a, 2, 2)",
    "m.interpolate(a, 7, mode='linear', align_corners=True)": (
        "np.apply_along_axis(lambda row: np.interp(np.arange(7) / 2, range(4), row), 2, a)"
    ),
    "m.conv_transpose1d(a, b.swapaxes(0, 1)[..., :2], stride=2)": (
        "np.einsum('ncp,oct->nopt', a, b[..., :2]).reshape(2, 2, 8)"
    ),
    "m.conv_transpose2d(a[None], b[:, None, :1, :2], stride=(1, 2))": (
        "np.einsum('cyx,ct->yxt', a, b[:, 0, :2]).reshape(1, 1, 3, 8)"
    ),
    "m.flatten(a) + m.flatten(m.flatten_2d(m.checkpoint(b)))": "(a + b).ravel()",
    "m.lt(a, b) + 2 * m.le(a, a) + 4 * m.eq(a, b) + 8 * m.ne(a, b)": "(a < b) + 10",
    "2 * m.gt(a, b) + m.ge(a, b)": "3 * (a > b)",
    "m.logsumexp(a, 1)": "np.log(np.exp(a).sum(1))",
    "m.logcumsumexp(a, 1)": "np.log(np.exp(a).cumsum(1))",
    "m.dot(a, b[0], transpose_b=True, scale=2)": "2 * a @ b[0].T",
    "m.bdot(a, b, transpose_a=True)": "a.swapaxes(1, 2) @ b",
    "m.affine(a, b[0].T, b[1, :1, :3])": "a @ b[0].T + b[1, 0, :3]",
    "m.swap_axes(a, 0, 2)": "a.T",
    "m.pad(a, 1, 1, 2, 7)": "np.pad(a, [(0, 0), (1, 2), (0, 0)], constant_values=7)",
    "m.shift(a, (1, 0, 0))": "np.stack([0 * a[0], a[0]])",
    "m.gather(a, -1, LABELS[..., None])": "picked(a)[..., None]",
    "m.scatter(a, -1, LABELS[..., None], b[..., :1])": "scattered(a, b)",
    "m.index_select(a, 2, [3, 3])": "a[..., [3, 3]]",
    "m.topk(a, 2)[0] + m.sort(b, descending=True)[..., :2]": (
        "-(np.sort(-a) + np.sort(-b))[..., :2]"
    ),
    "m.cast(m.topk(a, 1)[1], a.dtype)": "a.argmax(2, keepdims=True)",
    "m.softmax(a, 1) + m.logsoftmax(b)": "softmax(a, 1) + np.log(softmax(b))",
    "m.softmax(a, mask=[1, 1, 0, 1])": "softmax(a - [0, 0, 999, 0])",
    "m.sparsemax(a / 9)": "(a - a.mean(-1, keepdims=True)) / 9 + 0.25",
    "m.cross_entropy(a, LABELS, ignored_label=2)": ("-np.log(picked(softmax(a))) * (LABELS != 2)"),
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
    expected = evaluate(CASES[case], np, A, B)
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


def test_derivatives_in_both_directions():
    graph = weft.Graph(dtype="float64")
    x, scale = graph.param("x", V.shape, V), graph.param("scale", (), 2)
    y = weft.sin(x @ M) * scale
    slopes = 2 * np.cos(V @ M)[:, None] * M.T
    of_x, of_scale = weft.jacobian(y, [x, scale])
    np.testing.assert_allclose(of_x.value, slopes, strict=True)
    np.testing.assert_allclose(of_scale.value, np.sin(V @ M), strict=True)
    np.testing.assert_allclose(weft.jvp(y, [x], [V]).value, slopes @ V, strict=True)
    np.testing.assert_allclose(weft.vjp(y, [x], M[0])[0].value, M[0] @ slopes, strict=True)
    np.testing.assert_allclose(weft.grad(y, x)[0].value, slopes.sum(0), strict=True)
    assert weft.jacobian(y.sum(), [scale])[0].shape == weft.grad(y, [scale])[0].shape == ()


def test_every_function_has_a_case_and_a_docstring():
    names = [name for name in dir(weft._native.operators) if not name.startswith("_")]
    names += weft._shapes.__all__ + weft._mathematics.__all__
    untested = [name for name in names if f"m.{name}(" not in "".join(CASES)]
    assert untested == ["grad", "jacobian", "jvp", "stop_gradient", "vjp"]
    assert all(getattr(weft, name).__doc__.strip().endswith(".") for name in names)
