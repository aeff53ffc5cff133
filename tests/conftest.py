import functools
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from served import Server

ROOT = Path(__file__).parent.parent
TINY = """
dim-emb: 32
transformer-heads: 2
transformer-dim-ffn: 64
tied-embeddings-all: true
dim-vocabs: [120, 120]
learn-rate: 0.01
mini-batch: 32
after: 300u
beam-size: 3
seed: 1
cpu-threads: 1
quiet: true
"""


def run(command, cwd=None, env=None, status=0):
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", command],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout if status == 0 else done.stderr


@pytest.fixture(scope="session")
def sh():
    """Runs a command, and returns its output or, if it is meant to fail, its errors."""
    return run


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return Path(os.environ["WEFT_BUILD_DIR"])


@pytest.fixture(scope="session")
def toy(tmp_path_factory, build):
    """A folder with number words in train, valid and test .en and .de, memory.tmx and model.npz."""
    folder = tmp_path_factory.mktemp("toy")
    pairs = run(f"awk -v count=2040 -f '{ROOT}/examples/demo/numbers.awk'").splitlines()
    for name, lines in {"test": pairs[:20], "valid": pairs[20:40], "train": pairs[40:]}.items():
        for side, language in enumerate(["en", "de"]):
            text = "".join(line.split("\t")[side] + "\n" for line in lines)
            (folder / f"{name}.{language}").write_text(text)
    unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>\n'
    units = "".join(unit.format(*line.split("\t")) for line in pairs[40:100])
    (folder / "memory.tmx").write_text(f"<tmx><body>\n{units}</body></tmx>\n")
    files = "train-sets: [train.en, train.de]\nvocabs: [vocab.spm, vocab.spm]"
    (folder / "train.yml").write_text(files + TINY)
    run(f"'{build}/bin/weft' train -c train.yml", folder)
    return folder


@pytest.fixture
def serve(build, toy):
    """Starts `weft serve` in the toy's folder. Each server has to end cleanly with the test."""
    with ExitStack() as servers:
        yield lambda *flags, cwd=toy: servers.enter_context(Server(build, flags, cwd))


@pytest.fixture(scope="session")
def download():
    """Fetches a model's weights from Hugging Face and returns its name, or else skips the test."""
    from huggingface_hub import hf_hub_download

    @functools.cache
    def fetch(name):
        try:
            hf_hub_download(name, "model.safetensors")
        except Exception as error:
            pytest.skip(f"{name} could not be downloaded: {error}")
        return name

    return fetch


@pytest.fixture(scope="session")
def t5_name(download):
    return download("google-t5/t5-small")


@pytest.fixture(scope="session")
def t5(t5_name):
    from huggingface_hub import snapshot_download

    return snapshot_download(t5_name, allow_patterns=["*.json", "*.model", "model.safetensors"])
