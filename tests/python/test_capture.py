"""Captured steps, against the same steps built anew."""

import gc
import weakref

import numpy as np
import pytest
import weft


def train(captures):
    graph = weft.Graph(seed=3)
    rng = np.random.default_rng(0)
    norm, first, last = weft.nn.BatchNorm("n"), weft.nn.Linear("a", 8), weft.nn.Linear("b", 3)
    adam = weft.optim.Adam(graph)

    def step(x, labels):
        hidden = weft.dropout(weft.relu(norm(first(x))), 0.2)
        loss = weft.cross_entropy(last(hidden), labels).mean()
        graph.backward(loss)
        return loss

    x, labels = graph.constant(np.zeros((16, 5))), graph.indices([0] * 16)
    plan = graph.capture(lambda: step(x, labels)) if captures else None
    losses = []
    for _ in range(5):
        batch, classes = rng.normal(size=(16, 5)), rng.integers(3, size=16)
        if captures:
            x.value, labels.value = batch, classes
            losses.append(plan.run().value)
        else:
            graph.clear()
            losses.append(step(graph.constant(batch), graph.indices(classes)).value)
        adam.update(0.01)
    return np.array(losses), {name: p.value for name, p in graph.parameters.items()}


def test_a_plan_trains_to_the_same_bits():
    np.testing.assert_equal(train(captures=True), train(captures=False))


def test_an_array_that_is_used_in_place_is_never_overwritten():
    array = np.ones(3, dtype=np.float32)
    array.flags.writeable = False
    x = weft.Graph().constant(array)
    with pytest.raises(weft.Error, match="copy=True"):
        x.value = 2
    assert array.tolist() == [1, 1, 1]


def test_a_step_that_cannot_be_replayed_leaves_the_graph_usable():
    graph = weft.Graph()
    w = graph.param("w", (2,), 1.0)
    with pytest.raises(weft.Error, match="nothing runs before"):
        graph.capture(lambda: float(w.sum()))
    with pytest.raises(ZeroDivisionError):
        graph.capture(lambda: (w * 2, 1 / 0))
    assert (w * 3).value.tolist() == [3, 3]


def test_arrays_that_were_read_outlast_the_next_run():
    graph = weft.Graph()
    x = graph.ones(2)
    x.trainable = True

    def step():
        y = x * x
        graph.backward(y)
        return y

    plan = graph.capture(step)
    seen = []
    for value in (2, 3):
        x.value = value
        y = plan.run()
        seen.append([y.value, y[:1].value, x.grad])
    assert [[array[0] for array in arrays] for arrays in seen] == [[4, 4, 4], [9, 9, 6]]


def test_a_plan_that_its_own_result_holds_is_collected():
    class Model:
        def __init__(self):
            self.plan = weft.Graph().capture(lambda: self)

    model = weakref.ref(Model())
    gc.collect()
    assert model() is None
