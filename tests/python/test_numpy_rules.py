"""NumPy itself says what each of these must give."""

import numpy as np
import pytest
import weft


def random_subscript(random, shape):
    def one(extent):
        def end():
            return random.choice([None, int(random.integers(-extent - 1, extent + 2))])

        return [
            lambda: int(random.integers(-extent, extent)),
            lambda: slice(end(), end(), random.choice([None, 1, 2, -1, -2])),
            lambda: slice(None),
            lambda: random.integers(-extent, extent, 2).tolist(),
            lambda: random.integers(-extent, extent, (3, 1)),
            lambda: random.random(extent) < 0.6,
        ][random.integers(6)]()

    key = [one(extent) for extent in shape[: random.integers(1, len(shape) + 1)]]
    for extra in (None, Ellipsis):
        if random.random() < 0.3:
            key.insert(random.integers(len(key) + 1), extra)
    return tuple(key)


def test_subscripts_and_their_gradients():
    random = np.random.default_rng(1)
    array = np.arange(60.0).reshape(3, 4, 5)
    graph = weft.Graph(dtype="float64")
    x = graph.param("x", array.shape, array)
    compared = 0
    for _ in range(1500):
        key = random_subscript(random, array.shape)
        graph.clear()
        try:
            want = array[key]
        except IndexError:
            with pytest.raises(IndexError) as raised:
                x[key]
            assert isinstance(raised.value, weft.Error)
            continue
        picked = x[key]
        assert picked.shape == want.shape and (picked.value == want).all(), key
        graph.backward(picked.sum())
        uses = np.bincount(want.astype(int).ravel(), minlength=array.size)
        assert (x.grad.ravel() == uses).all(), key
        as_nodes = [graph.constant(k) if isinstance(k, np.ndarray) else k for k in key]
        np.testing.assert_array_equal(x[tuple(as_nodes)].value, want, strict=True)
        compared += 1
    assert compared > 500


def test_a_comparison_is_a_mask_in_a_subscript():
    array = np.array([[1.0, -2, 3], [-4, 5, -6]])
    x = weft.Graph().constant(array)
    assert x[x > 0].value.tolist() == array[array > 0].tolist()
    assert x[:, x[0] > 0].value.tolist() == array[:, array[0] > 0].tolist()


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "uint32", "int64"])
@pytest.mark.parametrize("number", [1.5, -0.5, 2.0, 300, -1, 1e30, float("nan")])
def test_integers_are_compared_exactly(dtype, number):
    array = np.array([0, 1, 2, 127], dtype)
    x = weft.Graph().constant(array, dtype)
    for name in ["lt", "le", "eq", "ne", "ge", "gt"]:
        want = getattr(array.astype(float), f"__{name}__")(number).tolist()
        assert getattr(weft, name)(x, number).value.tolist() == want, name
        assert getattr(weft, name)(x, np.full(4, number)).value.tolist() == want, name


def test_large_integers_are_not_rounded():
    graph = weft.Graph()
    for values in ([2**24 + 1, 3], [-(2**53) - 1], np.array([2**64 - 1], np.uint64)):
        assert graph.constant(values).value.tolist() == list(values)
    assert graph.constant([1, 2]).dtype == np.float32
    assert (graph.constant([2**24 + 1, 2**24]) == 2**24 + 1).value.tolist() == [1, 0]
    with pytest.raises(weft.Error, match="int8"):
        graph.constant([300], "int8")


def test_argmin_finds_the_nan_that_min_gives():
    array = np.array([[3, np.nan, 1], [2, 1, 3], [np.nan, 0, np.nan]], np.float32)
    x = weft.Graph().constant(array)
    for axis in (0, 1):
        assert weft.argmin(x, axis).value.tolist() == array.argmin(axis).tolist()
        np.testing.assert_array_equal(x.min(axis).value, array.min(axis))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays_load_in_any_order_and_byte_order(tmp_path, save):
    plain = np.arange(24).reshape(2, 3, 4)
    arrays = {
        "fortran": np.asfortranarray(plain, "f4"),
        "transposed": plain[0].astype("f8").T,
        "big": plain.astype(">f4"),
        "both": np.asfortranarray(plain, ">i2"),
        "boolean": np.asfortranarray(plain % 3 == 0),
    }
    save(tmp_path / "a.npz", **arrays)
    graph = weft.Graph()
    graph.load(tmp_path / "a.npz")
    for name, array in arrays.items():
        np.testing.assert_array_equal(graph.parameters[name].value, array, name)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def centred(x):
    return x - x.mean(-1, keepdims=True)


IN_FLOAT64 = {
    "numbers": (lambda x: (0.1 - x * 0.3) / 0.7 + x**0.1, lambda x: (0.1 - x * 0.3) / 0.7 + x**0.1),
    "mean": (lambda x: x.mean(1), lambda x: x.mean(1)),
    "var": (lambda x: x.var(1), lambda x: x.var(1)),
    "std": (lambda x: x.std(1), lambda x: x.std(1)),
    "sqrt": (lambda x: weft.sqrt(x, 0.1), lambda x: np.sqrt(x + 0.1)),
    "leakyrelu": (lambda x: weft.leakyrelu(-x), lambda x: -0.01 * x),
    "prelu": (lambda x: weft.prelu(-x, 0.3), lambda x: -0.3 * x),
    "gelu": (weft.gelu, lambda x: x / (1 + np.exp(-1.702 * x))),
    "gelu_tanh": (
        weft.gelu_tanh,
        lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
    ),
    "dot": (lambda x: weft.dot(x, x, False, True, 0.1), lambda x: 0.1 * x @ x.T),
    "pad": (lambda x: weft.pad(x, 0, 1, 0, 0.1), lambda x: np.vstack([[0.1] * 3, x])),
    "layer_norm": (
        lambda x: weft.layer_norm(x, eps=0.1),
        lambda x: centred(x) / np.sqrt((centred(x) ** 2).mean(-1, keepdims=True) + 0.1),
    ),
    "rms_norm": (
        lambda x: weft.rms_norm(x, eps=0.1),
        lambda x: x / np.sqrt((x**2).mean(-1, keepdims=True) + 0.1),
    ),
    "cross_entropy": (
        lambda x: weft.cross_entropy(x, [0, 0], 0.1),
        lambda x: -np.log(softmax(x)) @ (np.array([0.9, 0, 0]) + 0.1 / 3),
    ),
    "attention": (
        lambda x: weft.attention(x[None], x[None], x[None])[0],
        lambda x: softmax(x @ x.T / np.sqrt(3)) @ x,
    ),
    "avg_pool2d": (
        lambda x: weft.avg_pool2d(x[None, None], (1, 3))[0, 0],
        lambda x: x.mean(1, keepdims=True),
    ),
}


@pytest.mark.parametrize("name", IN_FLOAT64)
def test_float64_is_exact_to_float64(name):
    ours, numpys = IN_FLOAT64[name]
    array = np.array([[0.3, 1.1, 0.7], [1.9, 0.2, 1.3]])
    graph = weft.Graph(dtype="float64")
    x = graph.param("x", array.shape, array)
    y = ours(x)
    np.testing.assert_allclose(y.value, numpys(array), rtol=1e-13)
    graph.backward(weft.sin(y).sum())
    # A step along the imaginary axis gives the derivative to the last bits.
    steps = np.eye(array.size).reshape(-1, *array.shape) * 1e-30j
    if name not in ("var", "std"):  # NumPy takes the modulus in those
        want = [np.sin(numpys(array + step)).sum().imag * 1e30 for step in steps]
        np.testing.assert_allclose(x.grad.ravel(), want, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.concatenate([x, 2 * x], axis=1),
        lambda x: np.stack([x, np.ones((2, 3))], axis=-1),
        lambda x: np.where(x > 0, x, 3 * x),
        lambda x: np.dot(x, np.arange(3.0)),
        lambda x: np.einsum("ij,kj->ik", x, x),
        lambda x: np.clip(x, -1, 1),
        lambda x: np.linalg.norm(x, axis=0),
    ],
)
def test_numpys_own_functions_keep_the_gradient(function):
    graph = weft.Graph(dtype="float64")
    values = np.arange(6.0).reshape(2, 3) - 2.4
    np.testing.assert_allclose(function(graph.constant(values)).value, function(values))
    graph.check_gradients(lambda: function(graph.param("x", (2, 3), values)).sum())


def test_a_function_that_weft_lacks_reads_the_values():
    values = np.eye(2)
    x = weft.Graph().constant(values)
    assert np.allclose(x, values) and np.array_equal(values, x) and np.shape(x) == (2, 2)
    np.testing.assert_array_equal(np.block([[x, x]]), np.block([[values, values]]))
    assert isinstance(np.zeros_like(x), np.ndarray)


@pytest.mark.parametrize(
    "function",
    [
        lambda w: np.average(w * w),
        lambda w: np.average([1.0, 2.0], weights=w),
        lambda w: np.block([[w, w]]),
        lambda w: np.linalg.slogdet(weft.diag(w))[1],
        lambda w: w * [w[1], w[0]],
        lambda w: w @ [[w[0], 0], [0, w[1]]],
        lambda w: weft.stack([w, [w[1], 1.0]]),
        lambda w: w.graph.constant((w[0], w[1])),
    ],
)
def test_a_gradient_is_never_lost_in_silence(function):
    w = weft.Graph().param("w", (2,), [1, 2])
    with pytest.raises(weft.Error, match="would lose"):
        function(w)
    want = np.asarray(function(w.detach()))
    served = weft.Graph(inference=True).param("w", (2,), [1, 2])
    np.testing.assert_array_equal(np.asarray(function(served)), want)


def test_numpy_may_inspect_a_parameter():
    w = weft.Graph().param("w", (2,), [1, 2])
    assert np.allclose(w, [1, 2]) and np.searchsorted(w, 1.5) == 1
    assert np.zeros_like(w).tolist() == [0, 0]


def test_each_copy_has_a_gradient_of_its_own():
    w = weft.Graph().param("w", (2,), [1, 2])
    a, b = w.copy(), w.copy()
    gradients = weft.grad(2 * a + 3 * b, [a, b, w])
    assert [each.tolist() for each in gradients] == [[2, 2], [3, 3], [5, 5]]


@pytest.mark.parametrize("equation", ["i,...", "i,...->i...", "...i,...->...", "...i,->...i"])
@pytest.mark.parametrize("rows", [(), (1,), (2,)])
def test_the_ellipsis_of_a_scalar_stands_for_no_axis(equation, rows):
    array = np.ones((*rows, 3) if equation.startswith("...") else 3, np.float32)
    got = weft.einsum(equation, weft.Graph().constant(array), 2.0)
    np.testing.assert_array_equal(got.value, np.einsum(equation, array, np.float32(2)), strict=True)


def test_an_integer_mask_of_zeros_drops_every_key():
    x = weft.Graph().ones((2, 4))
    assert not weft.attention(x, x, x, mask=np.zeros((2, 2), int)).value.any()


def test_what_is_no_array_or_no_layer_is_an_error():
    class TrainableTensor:
        def __array__(self, dtype=None, copy=None):
            raise RuntimeError("detach it first")

    with pytest.raises(weft.Error, match="detach it first"):
        weft.Graph().constant(TrainableTensor())
    with pytest.raises(weft.Error, match="not list"):
        weft.nn.Sequential([weft.relu])
