"""Captured steps, against the same steps built anew."""

import gc
import weakref

import numpy as np
import pytest
import weft


def train(captures, row_counts):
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
    if captures == "fixed":
        plan = graph.capture(lambda: step(x, labels))
    elif captures == "bounded":
        plan = graph.capture(step, x, labels)
    losses = []
    for rows in row_counts:
        batch, classes = rng.normal(size=(rows, 5)), rng.integers(3, size=rows)
        if captures == "fixed":
            x.value, labels.value = batch, classes
            losses.append(plan.run().value)
        elif captures == "bounded":
            losses.append(plan.run(batch, classes).value)
        else:
            graph.clear()
            losses.append(step(graph.constant(batch), graph.indices(classes)).value)
        adam.update(0.01)
    return np.array(losses), {name: p.value for name, p in graph.parameters.items()}


@pytest.mark.parametrize(("kind", "rows"), [("fixed", [16] * 5), ("bounded", [7, 16, 2, 7, 16])])
def test_a_plan_trains_to_the_same_bits(kind, rows):
    np.testing.assert_equal(train(kind, rows), train(None, rows))


def test_a_plan_takes_labels_masks_and_scalars():
    graph = weft.Graph()

    def step(logits, labels, counts, scale):
        right = (logits.argmax(-1) == labels) & counts
        return logits[np.arange(len(labels)), labels] * scale, right.sum(), labels % 2

    bounds = graph.zeros((4, 3)), graph.indices([0] * 4), graph.ones(4, bool), graph.ones(())
    plan = graph.capture(step, *bounds)
    random = np.random.default_rng(0)
    for rows in (4, 2, 4):
        arrays = [random.normal(size=(rows, 3)), random.integers(-3, 3, rows)]
        arrays += [random.random(rows) < 0.8, 0.5]
        for got, want in zip(plan.run(*arrays), step(*arrays), strict=True):
            assert got.shape == want.shape
            np.testing.assert_allclose(got.value, want, rtol=1e-6)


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


def test_a_plan_that_its_own_step_holds_is_collected():
    class Model:
        def __init__(self):
            graph = weft.Graph()
            self.plan = graph.capture(self.step, graph.zeros(3))

        def step(self, x):
            return x * 2, self

    model = Model()
    assert model.plan.run([1, 2])[0].value.tolist() == [2, 4]
    model = weakref.ref(model)
    gc.collect()
    assert model() is None


def test_inputs_beyond_their_bounds_are_refused():
    graph = weft.Graph()
    plan = graph.capture(lambda x: x.mean(), graph.zeros((3, 2)))
    with pytest.raises(weft.Error, match=r"\[4, 2\] is not within the bound \[3, 2\]"):
        plan.run(np.ones((4, 2)))
    with pytest.raises(weft.Error, match="has 1 inputs, but got 0"):
        plan.run()
    with pytest.raises(weft.Error, match="must be a constant"):
        graph.capture(lambda x: x, np.ones(3))
    assert plan.run([[1, 2]]).item() == 1.5


def test_packed_sequences_change_their_number_and_lengths():
    graph = weft.Graph()
    layout = weft.AttentionLayout.bounded(graph, sequences=3, queries=9)
    plan = graph.capture(
        lambda x: weft.packed_attention(x, x, x, layout, heads=2, causal=True), graph.zeros((9, 4))
    )
    rng = np.random.default_rng(0)
    for lengths in ([2, 3], [4, 1, 4], [5]):
        sequences = [graph.constant(rng.normal(size=(length, 4))) for length in lengths]
        alone = [weft.attention(x, x, x, heads=2, causal=True).value for x in sequences]
        layout.set(np.array(lengths))
        packed = plan.run(np.concatenate([x.value for x in sequences]))
        np.testing.assert_equal(packed.value, np.concatenate(alone))
    with pytest.raises(weft.Error, match="-1 is no length"):
        layout.set([-1])
