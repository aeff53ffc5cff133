"""Parameters that are frozen, written, left idle or looked at through arrays."""

import sys

import numpy as np
import pytest
import weft
from weft import nn, optim


def test_a_gan_step_reaches_the_generator():
    graph = weft.Graph(dtype="float64")
    g, d = graph.param("g", 1, 2), graph.param("d", 1, 3)
    fake = g * g
    graph.backward(d * weft.stop_gradient(fake))
    assert (g.grad[0], d.grad[0]) == (0, 4)
    d.value -= 0.25 * d.grad
    graph.backward(d * fake)
    assert (g.grad[0], d.grad[0]) == (8, 4)


def test_a_write_between_the_passes_is_an_error_by_any_way():
    def by_assignment(x, _):
        x.value = [10.0]

    def by_an_old_array(_, array):
        array[0] = 10

    def by_an_optimizer(x, _):
        optim.SGD(x.graph).update(1)

    for write in (by_assignment, by_an_old_array, by_an_optimizer):
        graph = weft.Graph()
        x = graph.param("x", 1, 3)
        array = x.value
        graph.backward(2 * x)
        loss = x * x
        assert loss.item() == 9
        write(x, array)
        with pytest.raises(weft.Error, match='"x".* has been written to'):
            graph.backward(loss)
        graph.clear()
        graph.backward(x * x)
        assert x.grad[0] == 2 * x.item()


def test_an_inference_graph_follows_a_write():
    graph = weft.Graph(inference=True, gemm_type="int8")
    for value in (1, 2, -3):
        graph.clear()
        w = graph.param("w", (4, 4))
        w.value = np.full((4, 4), value)
        x = graph.ones((1, 4))
        assert (x @ w + x @ (w * 2)).value[0, 0] == pytest.approx(12 * value)


def test_arrays_follow_their_parameter_when_more_are_made():
    graph = weft.Graph()
    w = graph.param("w", 3, 1)
    graph.backward(w.sum())
    value, gradient = w.value, w.grad
    total = sum(graph.param(f"{i}", 5000, 1).sum() for i in range(20))
    graph.backward(total + 2 * w.sum())
    optim.SGD(graph).update(0.25)
    assert value.tolist() == [0.5] * 3 and gradient.tolist() == [2] * 3
    value[0] = 7
    assert (w * 1).value[0] == 7


LAYERS = {
    "linear": nn.Linear("l", 4),
    "norms": nn.Sequential(nn.LayerNorm("a"), nn.RmsNorm("b"), nn.BatchNorm("c")),
    "conv": nn.Conv1d("c", 2, 2),
    "attention": nn.Attention("a", 2),
    "recurrent": nn.Sequential(nn.Lstm("l", 3), nn.Gru("g", 3)),
    "embedding": lambda x: x * nn.Embedding("e", 5, 4)(x.graph.indices([0, 1, 4])),
}


@pytest.mark.parametrize("name", LAYERS)
def test_no_layer_thaws_a_frozen_parameter(name):
    graph = weft.Graph(seed=1)

    def loss():
        graph.clear()
        return weft.sin(LAYERS[name](graph.param("x", (2, 3, 4), weft.inits.normal()))).sum()

    loss().item()
    frozen = {n: p for n, p in graph.parameters.items() if n != "x" and p.trainable}
    before = {n: p.value.copy() for n, p in graph.parameters.items()}
    for parameter in frozen.values():
        parameter.trainable = False
    graph.backward(loss())
    optim.Adam(graph, weight_decay=0.1).update(0.1)
    assert frozen and all((p.value == before[n]).all() for n, p in frozen.items())
    assert not any(p.trainable for p in frozen.values())
    assert (graph.parameters["x"].value != before["x"]).all()


@pytest.mark.parametrize(
    "make",
    [
        lambda graph: optim.Adam(graph, weight_decay=0.1),
        lambda graph: optim.SGD(graph, momentum=0.9, weight_decay=0.1),
        lambda graph: optim.Adagrad(graph, weight_decay=0.1),
    ],
)
def test_each_parameter_trains_as_if_it_were_alone(make, tmp_path):
    def train(steps, resumes_at=None):
        names = sorted(set("".join(steps)))
        graph = weft.Graph(dtype="float64")
        optimizer = make(graph)
        for number, used in enumerate(steps):
            if number == resumes_at:
                optimizer.save(tmp_path / "c.npz")
                graph = weft.Graph(dtype="float64")
                optimizer = make(graph)
                optimizer.resume(tmp_path / "c.npz")
            graph.clear()
            parameters = {name: graph.param(name, 2, [1, -2]) for name in names}
            graph.backward(sum((parameters[name] ** 3).sum() for name in used))
            optimizer.update(0.01)
        return {name: parameter.value.tolist() for name, parameter in graph.parameters.items()}

    steps = ["a", "a", "ab", "c", "c", "b", "abc"]
    alone = train("a" * 4) | train("b" * 3) | train("c" * 3)
    assert train(steps) == train(steps, resumes_at=4) == alone


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_an_adapter_trains_resumes_and_saves_on_a_narrow_base(dtype, tmp_path):
    base = weft.Graph(dtype=dtype, seed=1)
    nn.Linear("base", 8)(base.ones((1, 8)))
    base.forward()
    base.save(tmp_path / "base.safetensors")
    x = np.random.default_rng(1).normal(size=(16, 8))

    def train(until, checkpoint=None):
        graph = weft.Graph(seed=1)
        if not checkpoint:
            graph.load(tmp_path / "base.safetensors", strict=False)
            for parameter in graph.parameters.values():
                parameter.trainable = False
        adam = optim.Adam(graph)
        if checkpoint:
            adam.resume(checkpoint)
        while adam.steps < until:
            graph.clear()
            inputs = graph.constant(x)
            y = nn.Linear("base", 8)(inputs) + inputs @ graph.param("adapter", (8, 8), 0)
            graph.backward(loss := weft.squared_error(y, x).mean())
            adam.update(0.05)
        adam.save(tmp_path / "checkpoint.npz")
        graph.save(tmp_path / "tuned.safetensors")
        assert graph.parameters["base.weight"].dtype == dtype
        return loss.item(), (tmp_path / "tuned.safetensors").read_bytes()

    whole = train(100)
    train(30)
    assert train(100, tmp_path / "checkpoint.npz") == whole and whole[0] < train(1)[0] / 20
    tuned = weft.Graph()
    tuned.load(tmp_path / "tuned.safetensors")
    tuned.parameters["base.weight"].trainable = False
    assert tuned.parameters["base.weight"].dtype == dtype
    assert (tuned.parameters["base.weight"].value == base.parameters["base.weight"].value).all()


def test_a_parameter_that_thaws_later_starts_its_own_steps():
    graph = weft.Graph()
    adam = optim.Adam(graph)
    early, late = graph.param("early", 1, 1), graph.param("late", 1, 1, fixed=True)
    for step in range(5):
        graph.clear()
        late.trainable = step >= 3
        graph.backward(early + late)
        adam.update(0.1)
    assert (early.item(), late.item()) == pytest.approx((0.5, 0.8), abs=1e-5)


def test_a_frozen_model_takes_no_more_memory_than_its_file(sh, tmp_path):
    base = weft.Graph(dtype="bfloat16")
    for layer in range(32):
        base.param(f"w{layer}", (1024, 1024), 0.001)
    base.forward()
    base.save(tmp_path / "base.safetensors")
    program = """
import numpy, weft
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
before = peak()
graph = weft.Graph()
graph.load("base.safetensors", strict=False)
base = list(graph.parameters.values())
for w in base:
    w.trainable = False
adam = weft.optim.Adam(graph)
for step in range(3):
    graph.clear()
    x = graph.param("adapter", (4, 1024), 1)
    for w in base:
        x = x @ w
    graph.backward(x.sum())
    adam.update(0.1)
print(peak() - before)
"""
    used = int(sh(f"'{sys.executable}' -c '{program}'", tmp_path))
    assert used < 1.5 * (tmp_path / "base.safetensors").stat().st_size
