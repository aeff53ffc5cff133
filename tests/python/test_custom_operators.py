"""Operators of one's own, against finite differences and the built-in ones."""

import gc
import weakref

import numpy as np
import pytest
import weft


@weft.custom_gradient
def scaled_sine(x, w, power=1):
    y = weft.sin(x) * w**power
    return y, lambda dy: (
        dy * weft.cos(x) * w**power,
        (dy * weft.sin(x)).sum() * power * w ** (power - 1),
    )


@weft.numpy_operator
def numpy_scaled_sine(x, w, power=1):
    y = np.sin(x) * w**power
    return y, lambda dy: (
        dy * np.cos(x) * w**power,
        (dy * np.sin(x)).sum() * power * w ** (power - 1),
    )


def model(graph, operator):
    x, w = graph.param("x", (2, 3), weft.inits.normal()), graph.param("w", (), 0.7)
    return weft.tanh(operator(operator(x * x, w, 2), w) + x).sum()


@pytest.mark.parametrize("operator", [scaled_sine, numpy_scaled_sine])
@pytest.mark.parametrize("checkpointing", [False, True])
def test_gradients_are_slopes(operator, checkpointing):
    graph = weft.Graph(dtype="float64", seed=1)
    graph.checkpointing = checkpointing
    graph.check_gradients(lambda: model(graph, operator))


@pytest.mark.parametrize("operator", [scaled_sine, numpy_scaled_sine])
@pytest.mark.parametrize("captures", [False, True])
def test_training_is_as_with_built_in_operators(operator, captures):
    def train(operator):
        graph = weft.Graph(seed=1)
        sgd = weft.optim.SGD(graph)
        plan = graph.capture(lambda: model(graph, operator).backward()) if captures else None
        for _ in range(5):
            graph.clear()
            plan.run() if plan else model(graph, operator).backward()
            sgd.update(0.1)
        return graph.parameters["x"].value

    built_in = train(lambda x, w, power=1: weft.sin(x) * w**power)
    np.testing.assert_allclose(train(operator), built_in, rtol=1e-5)


def test_the_rule_replaces_the_true_gradient():
    rounded = weft.custom_gradient(lambda x: (weft.round(x), lambda dy: dy))
    reversed_ = weft.custom_gradient(lambda x: (x, lambda dy: -dy))
    shared = weft.custom_gradient(lambda a, b, c: (a + b, lambda dy: (g := dy * c, g, None)))
    for inference in (True, False):
        graph = weft.Graph(inference=inference)
        x, y = graph.param("x", 2, [0.4, 1.6]), graph.param("y", 2, 1)
        total = 2 * rounded(x) + 5 * reversed_(x) + shared(x, y, 10 * y) + y * y
        assert total.tolist() == pytest.approx([4.4, 15.6])
    total.backward()
    assert (x.grad.tolist(), y.grad.tolist()) == ([7, 7], [12, 12])


def test_only_a_rule_of_expressions_has_a_second_derivative():
    graph = weft.Graph(dtype="float64")
    x, w = graph.param("x", 2, [1, 2]), graph.constant(3.0)
    [slope] = weft.grad(scaled_sine(x, w), [x])
    np.testing.assert_allclose(weft.grad(slope, [x])[0].value, -3 * np.sin([1, 2]))
    np.testing.assert_allclose(weft.jvp(scaled_sine(x, w), [x], [[1, 1]]).value, slope.value)
    [slope] = weft.grad(numpy_scaled_sine(x, w), [x])
    np.testing.assert_allclose(slope.value, 3 * np.cos([1, 2]))
    with pytest.raises(weft.Error, match="numpy_scaled_sine .* no second derivative"):
        weft.grad(slope, [x])


def test_a_numpy_operator_has_any_shape_and_type():
    @weft.numpy_operator(shape=lambda values, ids: ids[:1], dtype=bool)
    def among(values, ids):
        assert ids.dtype == np.int64
        return np.isin(ids, values)

    graph = weft.Graph()
    assert among(graph.constant([-1, 5]), graph.indices([5, 2, -1])).tolist() == [True, False, True]
    determinant = weft.numpy_operator(np.linalg.det, shape=())
    assert determinant(graph.constant([[2, 1], [1, 3]])).item() == pytest.approx(5)


def in_backward(work):
    return weft.custom_gradient(lambda x: (x * 2, lambda dy: work(x, dy)))


MISTAKES = {
    r"shape \(\), not \(2,\)": in_backward(lambda x, dy: dy.sum()),
    "2 gradients for 1": in_backward(lambda x, dy: (dy, dy)),
    "may only build expressions": in_backward(lambda x, dy: dy * x.value),
    "cannot read values, differentiate": in_backward(lambda x, dy: weft.grad(x * x, [x])),
    "or create parameters": in_backward(lambda x, dy: x.graph.param("new", 2)),
    "another graph": in_backward(lambda x, dy: weft.Graph().ones(2)),
    '"other".* make it an input': weft.custom_gradient(
        lambda x: (x * x.graph.param("other", 1), lambda dy: dy)
    ),
    "one Expr and its backward": weft.custom_gradient(lambda x: x),
    r"gave shape \(\), not \(2,\)": weft.numpy_operator(np.sum),
    "no backward function": weft.numpy_operator(np.sin),
    "in the middle of a pass": lambda x: weft.numpy_operator(lambda _: x.value)(x),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_an_error_and_the_graph_goes_on(message):
    graph = weft.Graph()
    x = graph.param("x", 2, 1)
    with pytest.raises(weft.Error, match=message):
        MISTAKES[message](x).backward()
    graph.clear()
    (x * 3).backward()
    assert x.grad.tolist() == [3, 3]


def test_an_exception_comes_through_the_pass():
    x = weft.Graph().param("x", 2)
    for operator in (weft.numpy_operator(lambda _: len(1)), in_backward(lambda x, dy: len(1))):
        x.graph.clear()
        with pytest.raises(TypeError, match="has no len") as raised:
            x.graph.backward(operator(x))
        assert not isinstance(raised.value, weft.Error)


@pytest.mark.parametrize("operator", [scaled_sine, numpy_scaled_sine])
def test_a_graph_that_its_own_rules_refer_to_is_collected(operator):
    graph = weft.Graph()
    model(graph, operator).backward()
    graph = weakref.ref(graph)
    gc.collect()
    assert graph() is None
