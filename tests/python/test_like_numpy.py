"""The same text runs on arrays and on Exprs, with random shapes and element types.

Where NumPy has a result, weft must give its values, shape and kind of type, and where NumPy raises,
weft must raise an Error. Integers are checked with Python's own, which never wrap around.
"""

import operator
import pickle
import pydoc
import re

import numpy as np
import pytest
import weft

SHAPES = [(), (1,), (3,), (0,), (2, 3), (3, 1), (3, 3), (2, 0), (2, 1, 3), (2, 2, 3)]
TYPES = ["float32", "bool", "int32", "int64", "uint16", "indices"]
TEXTS = """
a + b; a - b; a * b; a / (b + 9.5); a // 2; a % 3; 7 % (a + 9); (a * 1.0 - 9) % 4; a // (b + 9)
a % (b - 9.5); a ** 2; a + 1; 2.5 * a; True * a; a + B; B * a; a * np.int64(2); a == B; a < b
a >= 1; a != 0.5; 2 ** (a > 0); a & b; a | b; a ^ b; ~(a > 0); a & 1; True | a; a << 1; a >> 1
abs(a); +(a + 0); divmod(a, 2)[1]; a @ b; a @ B.T; m.dot(a, b); a.dot(b.T); m.outer(a, b)
m.tensordot(a, b, 1); m.maximum(a, b); m.minimum(a, 1); m.where(a, b, 1); m.where(a > 0, a, b)
m.where(B, 0.5, a); m.where(a > 0, 1, 0); m.clip(a, 0, 2); a.clip(0); a.clip(max=1); m.clip(a, b, 2)
m.clip(a, 2, 1); m.clip(a, 0.5, 1.5); m.floor(a * 1); m.round(a * 15, -1); m.round(a / 8, 2)
m.sign(a * 1); m.square(a * 1); m.isnan(a); m.logical_and(a, b); m.logical_not(a); m.isclose(a, b)
np.maximum(a, b); np.negative(a * 1.0); a.sum(); a.sum(k); a.sum(k, keepdims=True); a.sum((0, -1))
a.sum(()); a.sum(dtype="float32"); a.mean(); a.mean(k); a.prod(k); a.max(); a.min(k); a.var(k)
a.std(ddof=1); a.any(k); a.all(); np.sum(a); np.mean(a, axis=k); np.max(a, keepdims=True); np.var(a)
np.argmax(a); np.cumsum(a); a.argmax(); a.argmax(k); a.argmin(k, keepdims=True)
a.argmin(keepdims=True); m.count_nonzero(a); m.sort(a, k); m.sort(a, None)
m.argsort(a, k, kind="stable"); m.median(a * 1, k); m.diff(a * 1.0); a.cumsum(); a.cumsum(k)
a.cumprod(k); a.trace(); a.diagonal(); a.diagonal(1, -1, 0); m.diag(a, k); a.reshape(-1)
a.reshape(3, -1); a.reshape(()); a.reshape([1, -1, 1]); a.ravel(); a.flatten(); a.T; a.transpose()
a.transpose(2, 0, 1); a.transpose((1, 0)); a.mT; a.swapaxes(0, k); a.copy(); a.squeeze()
a.squeeze(k); m.expand_dims(a, k); m.expand_dims(a, (0, -1)); m.moveaxis(a, 0, k); m.flip(a)
m.flip(a, k); m.roll(a, k); m.roll(a, 2, k); m.broadcast_to(a, b.shape); m.tril(a, k); a.repeat(2)
a.repeat(2, k); a.repeat([2, 0, 1], k); a.repeat(0, k); m.tile(a, 2); m.tile(a, (2, 0, 1))
m.concatenate([a, b]); m.concatenate([a, B], k); m.concatenate([a, b], None); m.stack([a, a], k)
m.vstack([a, b]); m.hstack([a, b]); m.split(a, [1, 2], k)[1]; m.split(a, 3, k)[2]
m.array_split(a, 2, k)[1]; m.pad(a[None], 1); m.pad(a[None], (0, 2), constant_values=1)
m.pad(a[None], 2, "wrap"); a.take([-1, 0]); a.take([[0]], k)
m.take_along_axis(a, m.argsort(b, k), k); a[b > 0]; a[B > 0]; a[..., None]; a[()]; a[k]; a[k:]
a[..., 5:]; a[::-1]; a[[]]; a[[0], [k]]; a[True]; a[b.argmax()]; a[..., b.argmin(-1)]
a[None].nonzero()[-1]; a.astype(bool); a.astype(float) + 1; a.astype("int64"); m.zeros_like(a)
m.full_like(a, 1); m.einsum("...i,...i", a * 1.0, b); m.einsum("i,i", a * 1.0, b)
m.einsum("->", a * 1.0); m.einsum("ij->", a * 1.0); m.exp(a * 1)
"""
CASES = [case.strip() for case in TEXTS.strip().replace("\n", ";").split(";")]


def random_operand(random, graph):
    shape, dtype = SHAPES[random.integers(len(SHAPES))], random.choice(TYPES)
    numbers = random.integers(0 if dtype in ("bool", "uint16") else -3, 4, shape)
    if dtype == "indices":
        return numbers, graph.indices(numbers)
    array = np.asarray(numbers / 2 if dtype == "float32" else numbers).astype(dtype)
    return array, graph.constant(array)


def is_numpys_quirk(error):
    """It wraps around, gives a scalar the axes 0 and -1, and lets an empty mask fit any axis."""
    quirks = r"does not fit uint16|shape \(\) has no axis (0|-1)|(0|-1) .* dimension 0|mask of .*0"
    return re.search(quirks, str(error))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("case", CASES)
def test_a_result_is_numpys(case):
    random = np.random.default_rng(CASES.index(case))
    code = compile(case, "case", "eval")
    graph = weft.Graph(threads=1)
    compared = attempts = 0
    while compared < 3 or attempts < 60:
        attempts += 1
        assert attempts < 2000
        graph.clear()
        (a, x), (b, y) = random_operand(random, graph), random_operand(random, graph)
        names = {"np": np, "B": b, "k": int(random.integers(-2, 3))}
        context = f"a = {a!r}, b = {b!r}, k = {names['k']}"
        try:
            want = np.asarray(eval(code, names | {"m": np, "a": a, "b": b}))
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            want = error
        try:
            result = eval(code, names | {"m": weft, "a": x, "b": y})
            got = result.value
        except weft.Error as error:
            assert isinstance(want, Exception) or is_numpys_quirk(error), context
            continue
        assert not isinstance(want, Exception), f"{want}: {context}"
        assert (result.shape, result.dtype) == (got.shape, got.dtype), context
        assert (got.shape, got.dtype.kind) == (want.shape, want.dtype.kind), context
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6, err_msg=context)
        compared += 1


INTEGERS = ["int8", "uint8", "int32", "uint32", "int64", "uint64"]
EXACT = ["add", "sub", "mul", "floordiv", "mod", "and_", "or_", "xor", "lt", "eq", "ge"]


@pytest.mark.parametrize("name", EXACT)
def test_integers_are_exact_or_an_error(name):
    random = np.random.default_rng(1)
    graph = weft.Graph(threads=1)
    function = getattr(operator, name)
    for _ in range(300):
        graph.clear()
        types = random.choice(INTEGERS, 2)
        limits = [np.iinfo(each) for each in types]
        a, b = (
            int(random.integers(each.min, each.max, dtype=each.dtype, endpoint=True))
            >> int(random.choice([0, 0, 3, each.bits // 2]))
            for each in limits
        )
        result = function(graph.constant(a, types[0]), graph.constant(b or 1, types[1]))
        want = function(a, b or 1)
        if result.dtype == bool or np.iinfo(result.dtype).min <= want <= np.iinfo(result.dtype).max:
            assert result.item() == want, (a, b, types)
        else:
            with pytest.raises(weft.Error, match=f"does not fit {result.dtype}"):
                result.item()


def test_large_integers_never_pass_through_floats():
    graph = weft.Graph()
    array = np.array([2**53 + 1, 2**53 + 3, 2**53 + 2])
    x = graph.constant(array)
    texts = """a.sum(); a.cumsum(); a.max(); a.argmax(); m.sort(a); a - 1; a % 10; a @ [1, -1, 1];
        m.where(a % 2, a, 0); m.clip(a, 0, 2**53 + 2); m.concatenate([a, [1]]); a == 2**53 + 1; -a;
        m.round(a); m.maximum(a, a[::-1]); m.pad(a, 1); m.tril(a); m.diag(a); (a - 2**53) ** 39"""
    for text in texts.split(";"):
        got, want = (eval(text.strip(), {"m": m, "a": a}) for m, a in ((weft, x), (np, array)))
        assert got.tolist() == want.tolist(), text
    assert x.var().item() == pytest.approx(2 / 3)
    assert (graph.ones(2**24 + 3, "int8") > 0).sum().item() == 2**24 + 3
    with pytest.raises(weft.Error, match="astype: 9007199254740993 does not fit int32"):
        x.astype("int32").tolist()


def test_a_perfect_classifier_scores_one():
    graph = weft.Graph()
    labels = np.array([2, 0, 1])
    predicted = graph.constant(np.eye(3)[labels]).argmax(-1)
    for truth in (labels, labels.tolist(), graph.indices(labels), graph.constant(labels)):
        assert (predicted == truth).mean().item() == 1
    assert (graph.indices([3, -100]) != -100).sum().item() == 1


def test_a_scalar_behaves_as_a_number():
    graph = weft.Graph()
    w = graph.param("w", (), 1.5)
    loss = (w * graph.constant([1, 2])).sum()
    loss.backward()
    assert (loss.shape, loss.ndim, loss.size, w.grad.shape) == ((), 0, 1, ())
    assert f"{loss:.3f} {loss} {loss:6.1e}" == "4.500 4.5 4.5e+00"
    assert (float(loss), int(loss), round(loss, 1), bool(loss > 5)) == (4.5, 4, 4.5, False)
    w.value -= 0.5 * w.grad
    assert graph.parameters["w"].tolist() == 0
    assert "abc"[graph.constant([1, 5, 2]).argmax()] == "b"
    assert np.mean([loss, loss]) == 4.5


def test_pytorchs_spellings():
    array = np.arange(24, dtype="float32").reshape(2, 3, 4)
    x = weft.Graph().constant(array)
    for got, want in [
        (x.transpose(-2, -1), array.mT),
        (x.permute(2, 0, 1).contiguous().view(4, -1), array.transpose(2, 0, 1).reshape(4, -1)),
        (x.sum(dim=1, keepdim=True), array.sum(1, keepdims=True)),
        (weft.cat([x, x], dim=-1).flatten(1), np.concatenate([array, array], -1).reshape(2, -1)),
        (x[0].t().unsqueeze(0).expand(2, -1, -1), np.stack([array[0].T] * 2)),
        (x.split(3, dim=2)[1].detach().cpu(), array[..., 3:]),
        ((x > 5).float().clamp(max=0.5), (array > 5) * np.float32(0.5)),
        (x.long().unbind(1)[2], array[:, 2].astype("int64")),
    ]:
        np.testing.assert_array_equal(got.numpy(), want, strict=True)
    assert (x.size, x.size(), x.size(-1), x.numel(), x.dim()) == (24, (2, 3, 4), 4, 24, 3)
    assert (x.nbytes, len(x), 23 in x, 24 in x, x == None) == (96, 2, True, False, False)  # noqa: E711


def test_functions_have_help_and_pickle_by_name():
    assert "The hyperbolic tangent." in pydoc.render_doc(weft.tanh)
    assert "Drops the nodes" in pydoc.render_doc(weft.Graph)
    assert pickle.loads(pickle.dumps([weft.tanh, weft.clip])) == [weft.tanh, weft.clip]


def test_a_copy_keeps_its_value_and_passes_gradients():
    graph = weft.Graph()
    w = graph.param("w", 2, 1)
    copy = w.copy()
    (3 * copy).backward()
    w.value = 5
    assert (copy.tolist(), w.grad.tolist()) == ([1, 1], [3, 3])


MISTAKES = {
    "x[-3]": (IndexError, "index -3 is outside axis 0"),
    "x[0, [5]]": (IndexError, "index 5 is outside axis 1"),
    "x[x.graph.indices([-3])].value": (IndexError, "index -3 is outside axis 0"),
    "x[0.5]": (IndexError, "0.5"),
    "x['a']": (IndexError, "'a'"),
    "x[:1.5]": (TypeError, "1.5"),
    "x[::0]": (ValueError, "step"),
    "x[0, 0, 0]": (IndexError, r"3 subscripts .* \(2, 3\)"),
    "weft.gather(x, 1, [[-1]])": (IndexError, "gather: index -1 "),
    "weft.cross_entropy(x, [0, -1])": (IndexError, "cross_entropy: index -1 "),
    "weft.cross_entropy(x, x.graph.indices([0, -1])).value": (IndexError, "index -1 "),
    "weft.nn.Embedding('e', 2, 2)(x.graph.constant(np.array([-1]))).value": (IndexError, "x -1 "),
    "weft.one_hot(x.graph.indices([-1]), 3).value": (IndexError, "index -1 "),
    "x.sum(-3)": (np.exceptions.AxisError, r"sum: shape \(2, 3\) has no axis -3"),
    "weft.flip(x, 2)": (np.exceptions.AxisError, "flip: axis 2"),
    "x.reshape(4, -1)": (ValueError, r"\(4, -1\)"),
    "x.transpose(0, 1)": (ValueError, "swapaxes"),
    "x + x.T": (ValueError, "do not broadcast"),
    "x + 'a'": (TypeError, "not str"),
    "x.long() + 2**70": (ValueError, "1180591620717411303424"),
    "x * 1j": (TypeError, "not complex"),
    "x & x": (TypeError, "not float32"),
    "-(x > 0)": (TypeError, "~x"),
    "(x.long() // 0).value": (ValueError, "divided by 0"),
    "(x.long() ** -1).value": (ValueError, "no power -1"),
    "x.sum(axis=0.5)": (TypeError, "axis=0.5"),
    "x.max(dim=1)": (TypeError, "argmax"),
    "x.var(dim=1)": (TypeError, "ddof=1"),
    "x.sort()": (TypeError, "weft.sort"),
    "x.astype('text')": (TypeError, "'text'"),
    "weft.exp(np.ones(2))": (TypeError, r"exp cannot take \(<array"),
    "weft.tile(np.ones(2), 2)": (TypeError, "graph.constant"),
    "weft.repeat(x, -1)": (ValueError, "-1"),
    "weft.layer_norm(x, x)": (ValueError, "^layer_norm: "),
    "weft.max_pool2d(x, 2)": (ValueError, "^max_pool2d: "),
    "weft.Graph(threads=-1)": (TypeError, "threads=-1"),
    "weft.nn.Linear('a', 'b')": (TypeError, "Linear cannot take"),
    "weft.nn.Linear('a', 1)(1)": (TypeError, "Linear cannot take"),
    "weft.optim.Adam(x)": (TypeError, "Adam cannot take"),
    "setattr(x.graph, 'training', 'no')": (TypeError, "'no'"),
    "setattr(x.graph.constant(np.ones(1, int)), 'value', 0.5)": (ValueError, "0.5"),
    "setattr(x.long(), 'trainable', True)": (TypeError, "int64"),
    "operator.setitem(x, 0, 1)": (TypeError, "weft.where"),
    "operator.isub(x.graph.param('p', 1), 0.1)": (TypeError, "p.value -="),
    "np.cbrt(x)": (TypeError, "numpy.cbrt"),
    "len(x.sum())": (TypeError, "scalar"),
    "f'{x:.3f}'": (ValueError, r"\(2, 3\)"),
    "pickle.dumps(x)": (TypeError, "its value can"),
}


@pytest.mark.parametrize("text", MISTAKES)
def test_a_mistake_is_an_error_and_what_numpy_raises(text):
    kind, message = MISTAKES[text]
    names = {"weft": weft, "np": np, "operator": operator, "pickle": pickle}
    with pytest.raises(weft.Error, match=message) as raised:
        eval(text, names | {"x": weft.Graph().ones((2, 3))})
    assert isinstance(raised.value, kind)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
