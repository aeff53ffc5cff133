"""Runs an example on its published weights, and compares it with published.npz.
For t5 it runs weft itself, against the golden files.

Usage: check_published.py BIN_DIR resnet|minilm|gpt2|t5
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import published_inputs as inputs
from huggingface_hub import hf_hub_download

SKIPPED = 77


def require(what, gap, limit):
    print(f"{what}: {gap:.1e}, against a limit of {limit:.0e}")
    if not gap <= limit:
        sys.exit(1)


def as_lines(sentences):
    return "".join(" ".join(map(str, ids)) + "\n" for ids in sentences)


def resnet(run, folder, expected):
    images, labels = inputs.images()
    np.savez(folder / "in.npz", images=images, labels=labels)
    run(folder / "in.npz", folder / "out.npz")
    got = dict(np.load(folder / "out.npz"))
    require("largest gap in the logits", np.abs(got.pop("logits") - expected["logits"]).max(), 1e-3)
    wanted = {name[9:]: expected[name] for name in expected if name.startswith("gradient:")}
    assert got.keys() == wanted.keys()
    norm = np.linalg.norm
    gaps = [norm(inputs.sketch(got[name]) - want) / norm(want) for name, want in wanted.items()]
    # Rounding flips a few ReLUs, and each flip moves all the gradients before it.
    require("largest relative gap in a gradient", np.max(gaps), 1e-2)


def minilm(run, folder, expected):
    run(folder / "out.npy", text=as_lines(inputs.sentences()))
    gaps = np.abs(np.load(folder / "out.npy") - expected["embeddings"])
    require("largest gap in the embeddings", gaps.max(), 1e-4)


def gpt2(run, _folder, expected):
    tokens = run(str(inputs.NEW_TOKENS), text=as_lines([inputs.prompt()])).split()
    np.testing.assert_array_equal([int(token) for token in tokens], expected["tokens"])
    print(f"the same {len(tokens)} tokens")


def download(name, *files):
    try:
        return [Path(hf_hub_download(name, file)).parent for file in files][0]
    except Exception as error:  # its kind depends on the network and the client's release
        print(f"Skipped: {name} could not be downloaded: {error}")
        sys.exit(SKIPPED)


def t5(weft):
    shared = Path(os.environ["WEFT_SHARED_DIR"])
    if not (shared / "t5").is_dir():
        print(f"Skipped: the outputs of Transformers are not in {shared}")
        sys.exit(SKIPPED)
    model = download("google-t5/t5-small", "model.safetensors", "config.json", "spiece.model")

    def run(command, flags):
        flags = flags.format(
            *(f'<(head -100 "$2"/data/multi30k/test2016.{s})' for s in ["en", "de"])
        )
        line = f'"$0" {command} -m "$1" --source-prefix "translate English to German:" {flags}'
        arguments = ["bash", "-c", line + " --quiet", weft, model, shared]
        return subprocess.check_output(arguments, text=True).splitlines()

    expected = (shared / "t5/greedy.txt").read_text().splitlines()
    pairs = zip(run("translate", "--format raw -b 1 -i {}"), expected, strict=True)
    require("lines that differ", sum(got != want for got, want in pairs), 2)
    scores = np.array(run("score", "-t {} {}"), dtype=float)
    require(
        "largest gap in a score", np.abs(scores - np.loadtxt(shared / "t5/scores.txt")).max(), 2e-3
    )


def main():
    programs, name = sys.argv[1:]
    if name == "t5":
        return t5(Path(programs, "weft"))
    model = download(inputs.NAMES[name], "model.safetensors")

    def run(*arguments, text=""):
        command = [Path(programs, f"example_{name}"), model, *arguments]
        return subprocess.check_output(command, input=text, text=True)

    check = {"resnet": resnet, "minilm": minilm, "gpt2": gpt2}[name]
    with tempfile.TemporaryDirectory() as folder:
        check(run, Path(folder), np.load(inputs.EXPECTED))


main()
