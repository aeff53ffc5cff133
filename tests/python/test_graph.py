import gc
import shutil
import weakref
import xml.etree.ElementTree as xml

import numpy as np
import pytest
import weft
from weft import nn, optim


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_a_step_by_hand():
    graph = weft.Graph()
    w = graph.param("w", (2, 1), 0.5)
    loss = weft.square(graph.constant([[1, 2]]) @ w - 3)
    assert w.grad is None
    graph.backward()
    assert float(loss) == 2.25 and w.grad.tolist() == [[-3], [-6]]
    w.value -= 0.5 * w.grad
    assert graph.parameters["w"].value.tolist() == [[2], [3.5]]
    assert (w.name, w.dtype, w.graph, repr(w)) == (
        "w",
        np.float32,
        graph,
        "<weft.Expr param (2, 1) float32>",
    )


def test_an_array_is_shared_only_where_that_is_safe():
    graph = weft.Graph()
    array = np.arange(6, dtype=np.float32)
    view = array.view()
    view.flags.writeable = False
    copies = [graph.constant(array), graph.constant(view)]
    shared = [graph.constant(array, copy=False), graph.constant(OnlyDlpack(array), copy=False)]
    array[0] = 9
    assert [x.value[0] for x in copies + shared] == [0, 0, 9, 9]
    array.flags.writeable = False
    assert np.shares_memory(graph.constant(array).value, array)
    assert not np.shares_memory(graph.constant(array, copy=True).value, array)
    assert weft.exp(graph.constant(array)).value[1] == pytest.approx(np.e) and array[1] == 1
    with pytest.raises(weft.Error, match="contiguous array of float32"):
        graph.constant(array[::2], copy=False)


def test_a_borrowed_array_lives_as_long_as_it_is_needed():
    graph = weft.Graph()
    array = np.ones(1000, np.float32)
    alive = weakref.ref(array)
    total = graph.constant(array, copy=False).sum()
    del array
    assert alive() is not None and total.item() == 1000
    graph.clear()
    assert alive() is None


def test_values_go_out_without_a_copy():
    graph = weft.Graph()
    w = graph.param("w", 3, [1, 2, 3])
    y = w * 2
    assert np.shares_memory(np.from_dlpack(y), y.value) and np.shares_memory(np.asarray(y), y.value)
    assert not np.shares_memory(np.array(y), y.value)
    assert not y.value.flags.writeable
    np.from_dlpack(w)[0] = 7
    assert w.value[0] == 7
    assert not weft.Graph(inference=True).param("w", 3).value.flags.writeable


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "int64", "uint32", "bfloat16"])
def test_types_go_in_and_out(dtype):
    x = weft.Graph().constant(np.arange(6).reshape(2, 3).T, dtype)
    assert x.dtype == dtype and x.value.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert x.graph.constant(np.zeros((0, 2)), dtype).value.shape == (0, 2)


def test_an_array_outlives_its_node_and_its_graph():
    graph = weft.Graph()
    w = graph.param("w", 5000, 1)
    y = w * 2
    graph.backward(weft.square(y))
    kept = [w.value, y.value, y.grad]
    del y
    for step in range(3):
        graph.clear()
        graph.backward(weft.exp(graph.param(f"other{step}", 5000, 0.5) * w))
    del graph, w
    gc.collect()
    assert [set(array) for array in kept] == [{1}, {2}, {4}]


def test_mistakes_are_errors():
    graph = weft.Graph()
    old = graph.ones(3)
    graph.clear()
    x = graph.ones((2, 3))
    for mistake, message in {
        lambda: old + 1: "before the last clear",
        lambda: old.value: "before the last clear",
        lambda: x @ x: "matmul",
        lambda: x + weft.Graph().ones(1): "graph",
        lambda: x.sum(2): "axis",
        lambda: bool(x): "one element",
        lambda: graph.indices([0.5]): "whole numbers",
        lambda: graph.indices([2**32]): "32 bits",
        lambda: graph.constant([[1], [1, 2]]): "no array",
        lambda: graph.constant(["a"]): "real numbers",
        lambda: graph.param("p", 3, [1, 2]): "cannot fill",
        lambda: setattr(x + 1, "value", 1): "only a constant or a float parameter",
        lambda: graph.load("missing.npz"): "missing.npz",
        lambda: graph.backward(x): "nothing that is trainable",
        lambda: weft.Graph().check_gradients(lambda: x): "build its root anew",
        lambda: weft.Graph(gpu=99): "GPU 99",
    }.items():
        with pytest.raises(weft.Error, match=message):
            mistake()
    assert [row.sum().item() for row in x] == [3, 3]


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_a_graph_draws_itself_and_names_stay_text():
    graph = weft.Graph()
    assert graph._repr_svg_() is None
    weft.tanh(graph.param("<b>&", 2))
    text = "".join(xml.fromstring(graph._repr_svg_()).itertext())
    assert "<b>&" in text and "tanh" in text


def test_initializers_follow_the_seed():
    def draw(seed):
        return weft.Graph(seed=seed).fill((100, 100), weft.inits.normal(3, 0.5)).value

    assert (draw(1) == draw(1)).all() and (draw(1) != draw(2)).any()
    assert (draw(1).mean(), draw(1).std()) == pytest.approx((3, 0.5), abs=0.02)


LAYERS = {
    "linear": (nn.Linear("l", 5, bias=False), (2, 3, 5), {"l.weight": (5, 4)}),
    "conv1d": (nn.Conv1d("c", 6, 2, stride=2, groups=3), (2, 6, 2), {"c.weight": (6, 1, 2)}),
    "conv2d": (
        lambda x: nn.Conv2d("c", 5, (1, 3), padding=(0, 1))(x[None]),
        (1, 5, 3, 4),
        {"c.weight": (5, 2, 1, 3)},
    ),
    "conv_transpose1d": (
        nn.ConvTranspose1d("c", 5, 3, stride=2, output_padding=1, bias=False),
        (2, 5, 10),
        {"c.weight": (3, 5, 3)},
    ),
    "conv_transpose2d": (
        lambda x: nn.ConvTranspose2d("c", 5, (1, 2), stride=(1, 2))(x[None]),
        (1, 5, 3, 8),
        {"c.weight": (2, 5, 1, 2), "c.bias": (5,)},
    ),
    "resized": (
        nn.Sequential(nn.Upsample(scale_factor=2, mode="linear"), nn.GroupNorm("g", 3)),
        (2, 3, 8),
        {"g.weight": (3,)},
    ),
    "norms": (
        nn.Sequential(nn.LayerNorm("a"), weft.tanh, nn.RmsNorm("b")),
        (2, 3, 4),
        {"b.weight": (4,)},
    ),
    "batch": (nn.BatchNorm("n", channels_last=True), (2, 3, 4), {"n.running_var": (4,)}),
    "attention": (nn.Attention("a", 2, key_heads=1), (2, 3, 4), {"a.k_proj.weight": (2, 4)}),
    "lstm": (nn.Lstm("r", 5, bidirectional=True), (2, 3, 10), {"r.weight_ih_l0": (20, 4)}),
    "gru": (
        lambda x: nn.Gru("r", 5, 2).run(x, mask=[[1, 1, 0]] * 2)[1],
        (2, 2, 5),
        {"r.weight_ih_l1": (15, 5)},
    ),
    "embedding": (
        lambda x: x * nn.Embedding("e", 7, 4)(x.graph.indices([6, 0, 6])),
        (2, 3, 4),
        {"e.weight": (7, 4)},
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers_have_pytorchs_shapes_and_right_gradients(name):
    layer, shape, parameters = LAYERS[name]
    graph = weft.Graph(dtype="float64", seed=1)

    def build():
        return weft.sin(layer(graph.param("x", (2, 3, 4), weft.inits.normal())))

    assert build().shape == shape
    assert {name: graph.parameters[name].shape for name in parameters} == parameters
    graph.check_gradients(build)


def test_dropout_follows_the_graphs_mode():
    graph = weft.Graph(seed=1)
    x = graph.ones((100, 1))

    def attended(x):
        return weft.attention(x, x, x, dropout=0.5, window=1)

    for drop in (nn.Dropout(0.5), weft.dropout, attended):
        graph.training = True
        assert set(drop(x).value.flat) == {0, 2}
        graph.training = False
        assert set(drop(x).value.flat) == {1}
    assert set(weft.dropout(x, 0.5, training=True).value.flat) == {0, 2}
    assert set(weft.dropout(weft.Graph(inference=True).ones(100), 0.5).value) == {1}


def test_a_cache_decodes_what_the_whole_sequence_gives():
    graph = weft.Graph(inference=True, seed=1)
    layer, cache = nn.Attention("a", 2, causal=True, rotary_base=100), nn.KeyValueCache()
    x = graph.fill((2, 3, 4), weft.inits.normal())
    steps = [layer(x[:, t : t + 1], cache=cache).value for t in range(3)]
    np.testing.assert_allclose(np.concatenate(steps, 1), layer(x).value, atol=1e-6)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda g: optim.SGD(g, momentum=0.5), 1 - 0.3 - 0.45),
        (
            lambda g: optim.SGD(g, clip_norm=1, groups=[optim.ParameterGroup("w", rate_factor=2)]),
            0.6,
        ),
        (lambda g: optim.Adagrad(g), 0.9 - 0.1 / 2**0.5),
        (lambda g: optim.Adam(g, weight_decay=1), (0.9 - 0.1) * 0.9 - 0.1),
    ],
)
def test_two_steps_of_an_optimizer(make, expected):
    graph = weft.Graph()
    optimizer = make(graph)
    for _ in range(2):
        graph.clear()
        graph.backward(3 * graph.param("w", 1, 1))
        assert optimizer.update(0.1) == 3
    assert graph.parameters["w"].item() == pytest.approx(expected, abs=1e-5)


def test_training_resumes_bit_for_bit_and_its_model_loads(tmp_path):
    x = np.linspace(-3, 3, 64)[:, None]
    net = nn.Sequential(nn.Linear("a", 32), weft.tanh, nn.Dropout(0.01), nn.Linear("b", 1))
    schedule = optim.Schedule(0.05, warmup=10, anneal_until=300)

    def train(until, checkpoint=None):
        graph = weft.Graph(seed=1)
        adam = optim.Adam(graph)
        assert not checkpoint or adam.resume(checkpoint) == "notes"
        while adam.steps < until:
            graph.clear()
            graph.backward(weft.squared_error(net(graph.constant(x)), np.sin(x)).mean())
            adam.update(schedule(adam.steps))
        adam.save(tmp_path / "checkpoint.npz", "notes")
        graph.save(tmp_path / "model.safetensors")
        return graph.parameters["a.weight"].value

    whole = train(300)
    train(100)
    assert (train(300, tmp_path / "checkpoint.npz") == whole).all()
    graph = weft.Graph(inference=True)
    graph.load(tmp_path / "model.safetensors")
    assert weft.squared_error(net(graph.constant(x)), np.sin(x)).mean().item() < 0.01


@pytest.mark.parametrize("is_parameter", [False, True])
def test_each_detached_expr_has_a_gradient_of_its_own(is_parameter):
    graph = weft.Graph()
    x = graph.param("x", (2,), [1, 2]) if is_parameter else graph.constant([1.0, 2.0])
    a, b = x.detach().requires_grad_(), x.detach().requires_grad_()
    (2 * a + 3 * b).sum().backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([2, 2], [3, 3])
    x.trainable = True
    (a * x * x).sum().backward()
    assert (a.grad.tolist(), x.grad.tolist()) == ([1, 4], [2, 8])


def test_a_node_built_while_its_input_was_frozen_is_not_reused():
    w = weft.Graph().param("w", (2,), [1, 2])
    w.trainable = False
    frozen = w * 2
    w.trainable = True
    (w * 2 + w + frozen).sum().backward()
    assert w.grad.tolist() == [3, 3]


@pytest.mark.parametrize("norm", [weft.layer_norm, weft.rms_norm])
@pytest.mark.parametrize("shape", [(3,), [3], (2, 3)])
def test_pytorchs_shape_is_not_taken_for_a_norms_scale(norm, shape):
    with pytest.raises(weft.Error, match="takes no shape"):
        norm(weft.Graph().ones((2, 3)), shape)


def test_a_learning_rate_that_is_not_finite_changes_no_weight():
    graph = weft.Graph()
    w = graph.param("w", (2,), [1, 2])
    w.sum().backward()
    with pytest.raises(weft.Error, match="learning rate is nan"):
        weft.optim.Adam(graph).update(float("nan"))
    assert w.tolist() == [1, 2]
