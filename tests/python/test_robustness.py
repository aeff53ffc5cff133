"""What could end or hang the interpreter runs in one of its own."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ENDLESS = """
import weft
translator = weft.Translator("model.npz", word_penalty=-99, max_length_factor=100, beam_size=50)
lines = ["one two three " * 300] * 999
"""


@pytest.fixture
def python(toy):
    def start(code):
        command = [sys.executable, "-c", code]
        return subprocess.Popen(command, cwd=toy, stdout=subprocess.PIPE, text=True)

    return start


def output_of(process):
    try:
        output = process.communicate(timeout=60)[0]
    finally:
        process.kill()
    assert process.returncode == 0
    return output.strip()


@pytest.mark.parametrize("seed", range(4))
def test_random_calls_never_crash(sh, tmp_path, seed):
    script = Path(__file__).with_name("misuse.py")
    assert int(sh(f"'{sys.executable}' '{script}' {seed} 20000", tmp_path)) > 4000


def test_threads_and_finalizers_may_meet_in_one_graph(python):
    code = """
import contextlib, sys, threading, numpy as np, weft
sys.setswitchinterval(1e-6)
graph = weft.Graph()
class Meddler(bytearray):
    def __del__(self):
        graph.clear()
def work():
    for _ in range(300):
        with contextlib.suppress(weft.Error):
            x = graph.constant(np.frombuffer(Meddler(4000), "f4"), copy=False)
            graph.backward(weft.tanh(x + graph.param("w", 1000)).sum())
            graph.clear()
threads = [threading.Thread(target=work) for _ in range(4)]
[t.start() for t in threads], [t.join() for t in threads]
print(graph.parameters["w"].shape)
"""
    assert output_of(python(code)) == "(1000,)"


def test_other_libraries_have_static_thread_local_space_left(sh, build, tmp_path):
    """An import fails once the libraries that need such space have taken about 1,600 bytes."""
    segments = sh(f"readelf -lW '{build}/lib/libweft.so'", tmp_path)
    [sizes] = [line.split() for line in segments.splitlines() if line.split()[:1] == ["TLS"]]
    assert int(sizes[5], 16) < 1400


def test_a_long_chain_is_freed(python):
    code = (
        "import weft\nx = weft.Graph().ones(1)\nfor _ in range(200000): x = x + 1\nprint(x.item())"
    )
    assert output_of(python(code)) == "200001.0"


def test_a_forked_child_goes_on_with_its_parents_objects(python):
    code = """
import os, time, weft
graph = weft.Graph(threads=3)
def work():
    time.sleep(0.02)
    return (graph.ones((300, 300)) @ graph.ones((300, 300))).max().item()
work(), time.sleep(0.02)
if os.fork() == 0:
    print(sum(work() for _ in range(5)))
else:
    raise SystemExit(os.wait()[1])
"""
    assert output_of(python(code)) == "1500.0"


BUSY = """
import os, signal, threading, time, weft
graph = weft.Graph(threads=1)
inside = threading.Event()
stall = weft.numpy_operator(lambda x: (inside.set(), time.sleep(999)))
threading.Thread(target=lambda: stall(graph.ones(1)).value, daemon=True).start()
inside.wait()
"""


def test_waiting_for_a_graph_obeys_ctrl_c(python):
    code = f"""{BUSY}
threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    graph.ones(1)
except KeyboardInterrupt:
    print("interrupted")
"""
    assert output_of(python(code)) == "interrupted"


def test_a_child_does_not_wait_for_a_thread_that_the_fork_left_behind(python):
    code = f"""{BUSY}
if os.fork() != 0:
    raise SystemExit(os.wait()[1])
try:
    graph.ones(1)
except weft.Error as error:
    print("forked" in str(error), weft.Graph().ones(2).sum())
"""
    assert output_of(python(code)) == "True 2.0"


def test_the_exit_stops_threads_that_train(python):
    code = """
import threading, time, weft
graph = weft.Graph(threads=1)
def train():
    while True:
        weft.tanh(graph.param("w", (200, 200)) @ graph.ones(200)).backward()
for _ in range(2):
    threading.Thread(target=train, daemon=True).start()
time.sleep(0.2)
print(graph.parameters["w"].shape)
"""
    assert output_of(python(code)) == "(200, 200)"


@pytest.mark.parametrize("call", ["translate(lines)", "score(lines * 99, lines * 99)"])
def test_ctrl_c_is_obeyed_and_the_translator_survives(python, call):
    process = python(f"""{ENDLESS}
try:
    print(flush=True)
    translator.{call}
except KeyboardInterrupt:
    print(translator.translate(["one"], word_penalty=0)[0].source_tokens[-1])
""")
    process.stdout.readline()
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    assert output_of(process) == "</s>"


def test_other_threads_run_meanwhile_and_the_exit_does_not_wait(python):
    code = f"""{ENDLESS}
import threading, time
thread = threading.Thread(target=translator.translate, args=[lines], daemon=True)
thread.start()
time.sleep(0.3)
print(thread.is_alive())
"""
    assert output_of(python(code)) == "True"


def test_ctrl_c_saves_the_training(python, tmp_path):
    log = tmp_path / "log"
    process = python(f"""
import weft
try:
    weft.train(config="train.yml", model="{tmp_path}/m.npz", after="0e", disp_freq=5, log="{log}")
except KeyboardInterrupt:
    print(len(weft.Translator("{tmp_path}/m.npz").translate(["one"])))
""")
    while process.poll() is None and not (log.exists() and "Cost" in log.read_text()):
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert output_of(process) == "1"
