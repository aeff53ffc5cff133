"""Uses the installed package as a user would. It needs nothing else, so it runs in a bare root."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from http.client import HTTPConnection
from importlib.metadata import version
from pathlib import Path

import weft

WEFT = Path(sys.executable).with_name("weft")
MODEL = ["-c", "model.npz.decoder.yml", "-b", "1"]


def check_python():
    assert weft.__version__ == version("weft-nmt")
    graph = weft.Graph()
    assert (graph.ones(3) * 2).sum().item() == 6
    # A C++ exception has to cross from the library to the extension.
    try:
        graph.ones(3) + graph.ones(2)
    except weft.Error:
        return
    raise AssertionError("shapes that differ were added")


def check_program(folder):
    def run(*arguments):
        done = subprocess.run([WEFT, *arguments], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert run("translate", *MODEL, "-i", "test.en") == (folder / "model.out").read_text()
    scores = run("score", "-m", "model.npz", "-t", "test.en", "test.de").split()
    expected = (folder / "model.scores").read_text().split()
    assert all(abs(float(a) - float(b)) < 1e-3 for a, b in zip(scores, expected, strict=True))
    # Each format is read by a library of its own.
    line = (folder / "test.en").read_text().splitlines()[0]
    translation = (folder / "model.out").read_text().splitlines()[0]
    for name, pattern in {"a.html": "<p>{}</p>", "a.xml": "<a>{}</a>", "a.md": "# {}"}.items():
        (folder / name).write_text(pattern.format(line))
        assert run("translate", *MODEL, "-i", name) == pattern.format(translation)
    files = ["-t", "text.en", "text.de", "-v", "new.spm", "new.spm", "-m", "new.npz"]
    sizes = ["--dim-vocabs", "30", "30", "--dim-emb", "16", "--transformer-dim-ffn", "16"]
    run("train", *files, *sizes, "--mini-batch", "8", "--after", "2u")
    assert (folder / "new.npz").exists()


def check_server(folder):
    command = [WEFT, "serve", *MODEL, "-m", "en-de=model.npz", "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            ready = next(line for line in server.stderr if "listening" in line)
            port = int(re.search(r"port (\d+)", ready)[1])

            def post(path, **fields):
                with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as link:
                    link.request(
                        "POST", path, json.dumps(fields), {"Content-Type": "application/json"}
                    )
                    return json.load(link.getresponse())

            answer = post(
                "/translate", q=(folder / "test.en").read_text(), source="en", target="de"
            )
            assert answer["translatedText"] == (folder / "model.out").read_text()
            english = "The weather is wonderful today, and the children are playing in the garden."
            assert post("/detect", q=english)[0]["language"] == "en"
        finally:
            server.terminate()
    assert server.returncode == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(Path(__file__).parents[1] / "released/0.1", Path(scratch, "model"))
        check_python()
        check_program(copy)
        check_server(copy)
    print(
        f"weft {weft.__version__} translates, trains and serves on Python {sys.version.split()[0]}"
    )
