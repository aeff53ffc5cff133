"""Passes run without the GIL, while other threads use and drop what belongs to the same graph."""

import gc
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import weft


@pytest.fixture
def no_switches():
    """Another thread then runs only when this one lets go of the GIL."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(100)
    yield
    sys.setswitchinterval(before)


@pytest.mark.parametrize("name", ["forward", "value", "backward", "run", "update"])
def test_other_threads_run_during_a_pass(no_switches, name):
    graph = weft.Graph(threads=1)
    w = graph.param("w", (300, 300))
    plan = graph.capture(lambda: (w @ w).sum().backward())
    plan.run()
    adam = weft.optim.Adam(graph)
    work = {
        "forward": lambda: [w @ w, graph.forward()],
        "value": lambda: (w @ w).value,
        "backward": lambda: (w @ w).backward(),
        "run": plan.run,
        "update": lambda: adam.update(1e-3),
    }[name]
    work()  # which imports what it needs
    go, ran = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and ran.set())
    thread.start()
    go.set()
    deadline = time.monotonic() + 20
    while not ran.is_set() and time.monotonic() < deadline:
        graph.clear()
        work()
    assert ran.is_set()
    thread.join()


def test_threads_share_a_graph_and_drop_each_others_nodes():
    graph = weft.Graph(threads=1)
    graph.training = False
    w = graph.param("w", (64, 64), np.eye(64))
    litter = queue.SimpleQueue()

    def work(number):
        for step in range(100):
            x = graph.constant(np.full((64, 64), number + step, "f4"), copy=False)
            cache = weft.nn.KeyValueCache()
            weft.nn.Attention("a")(x[None, :2], cache=cache)
            y = weft.numpy_operator(np.negative)(x @ w)
            assert y.value[0, 0] == -(number + step)
            litter.put([y, y.value, w.value, cache, weft.AttentionLayout(graph, [1])])

    with ThreadPoolExecutor(4) as pool:
        dropping = pool.submit(lambda: sum(litter.get(timeout=60) is not None for _ in range(300)))
        list(pool.map(work, range(3)))
        assert dropping.result() == 300


def test_what_is_dropped_during_a_pass_waits_for_its_end():
    graph = weft.Graph()
    held = [graph.ones(3) * 2, graph.capture(lambda: graph.ones(3) * 3), weft.optim.SGD(graph)]

    @weft.numpy_operator
    def drop_all(x):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(lambda: (held.clear(), gc.collect())).result()
        return x

    y = drop_all(held[0]) + held[0]
    assert y.tolist() == [4, 4, 4] and not held


def test_graphs_train_side_by_side_as_they_do_alone():
    def train(seed):
        graph = weft.Graph(seed=seed, threads=1)
        adam = weft.optim.Adam(graph)
        for _ in range(50):
            graph.clear()
            y = weft.nn.Linear("l", 32)(graph.fill((32, 32), weft.inits.normal()))
            weft.square(y).mean().backward()
            adam.update(0.01)
        return graph.parameters["l.weight"].value

    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_equal(list(pool.map(train, range(3))), [train(seed) for seed in range(3)])


def test_two_threads_that_wait_for_each_other_get_an_error():
    graphs = [weft.Graph(), weft.Graph()]
    both_inside = threading.Barrier(2)

    def capture(own, other):
        try:
            return own.capture(lambda: (both_inside.wait(), other.ones(1)))
        except weft.Error as error:
            return str(error)

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(capture, graphs, graphs[::-1]))
    assert sum("wait for the other" in str(result) for result in results) == 1
