"""Captured steps, against the same steps built anew."""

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
