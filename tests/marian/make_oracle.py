"""Writes oracle/: tiny models that Marian trains on generated text, with what it prints for them.

Needs pymarian, which is Marian's own code.
"""

import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ORACLE = Path(__file__).with_name("oracle")
TRAINING_PAIRS = 3000
TEST_PAIRS = 12
# Some words have two translations, so that a beam has real choices.
ADJECTIVES = {"red": "rot", "small": "klein winzig", "old": "alt", "quick": "schnell flink"}
NOUNS = {
    "fox": "fuchs", "dog": "hund", "bird": "vogel", "mill": "mühle", "river": "fluss strom",
    "child": "kind", "horse": "pferd ross", "tree": "baum",
}  # fmt: skip
VERBS = {"sees": "sieht", "hears": "hört", "finds": "findet entdeckt", "paints": "malt"}
TRANSFORMER = "--type transformer --transformer-heads 2 --transformer-dim-ffn 24 --enc-depth 1"
MODELS = {
    "transformer": f"{TRANSFORMER} --dec-depth 2",
    "ssru": f"{TRANSFORMER} --dec-depth 1 --transformer-decoder-autoreg rnn --dec-cell ssru "
    "--transformer-ffn-activation relu --tied-embeddings-all",
    "s2s": "--type s2s --dim-rnn 12 --tied-embeddings",
}
TRAINING = (
    "--dim-emb 16 --mini-batch 32 --maxi-batch 10 --learn-rate 0.01 --after 400u --seed 1 "
    "--label-smoothing 0.05 --cost-type ce-mean-words --overwrite"
)
# Marian's limit on an output's length depends on the batch.
ONE_BY_ONE = "--mini-batch 1 --maxi-batch 1 --maxi-batch-sort none"
# tests/toolkit/marian_oracle_test.cpp gives weft the same flags.
SEARCH = "-b 4 -n 0.6 --n-best --word-scores"


def pair(rng: random.Random) -> tuple[str, str]:
    """The target has no articles, its adjectives follow their nouns, and its verb comes last."""

    def word(lexicon: dict[str, str]) -> tuple[str, str]:
        source = rng.choice(list(lexicon))
        targets = lexicon[source].split()
        return source, rng.choices(targets, [3, 1][: len(targets)])[0]

    def phrase() -> tuple[str, str]:
        words = [word(ADJECTIVES) for _ in range(rng.choice([0, 0, 1, 2]))] + [word(NOUNS)]
        sources, targets = zip(*words, strict=True)
        return " ".join(["the", *sources]), " ".join(reversed(targets))

    def clause() -> tuple[str, str]:
        who, does, what = phrase(), word(VERBS), phrase()
        return f"{who[0]} {does[0]} {what[0]}", f"{who[1]} {what[1]} {does[1]}"

    sources, targets = zip(*(clause() for _ in range(rng.choice([1, 1, 2]))), strict=True)
    return " and ".join(sources), " und ".join(targets)


def write_pairs(pairs: list[tuple[str, str]], *files: Path) -> None:
    for file, lines in zip(files, zip(*pairs, strict=True), strict=True):
        file.write_text("".join(line + "\n" for line in lines), "utf-8")


def marian(folder: Path, arguments: str) -> bytes:
    """The names of files are relative, so that no path gets into a model."""
    flags = "-v vocab.yml vocab.yml --cpu-threads 1 --workspace 64 --quiet"
    command = [sys.executable, "-m", "pymarian", *f"{arguments} {flags}".split()]
    return subprocess.check_output(command, cwd=folder)


def main() -> None:
    shutil.rmtree(ORACLE, ignore_errors=True)
    ORACLE.mkdir()
    rng = random.Random(1)
    corpus = [pair(rng) for _ in range(TRAINING_PAIRS)]
    counts = Counter(word for both in corpus for line in both for word in line.split())
    words = ["</s>", "<unk>", *(word for word, _ in counts.most_common())]
    vocabulary = "".join(f'"{word}": {i}\n' for i, word in enumerate(words))
    (ORACLE / "vocab.yml").write_text(vocabulary, "utf-8")
    unknown_words = ("the badger sees the mill", "dachs mühle sieht")
    tests = [*(pair(rng) for _ in range(TEST_PAIRS - 1)), unknown_words]
    write_pairs(tests, ORACLE / "input.txt", ORACLE / "target.txt")

    for name, architecture in MODELS.items():
        model = f"{name}.npz"
        with tempfile.TemporaryDirectory() as scratch:
            write_pairs(corpus, Path(scratch, "train.src"), Path(scratch, "train.trg"))
            shutil.copy(ORACLE / "vocab.yml", scratch)
            training = f"train -m {model} -t train.src train.trg {architecture} {TRAINING}"
            marian(Path(scratch), training)
            shutil.copy(Path(scratch, model), ORACLE)
        commands = {
            "nbest": f"decode -i input.txt {SEARCH}",
            "scores": "score -t input.txt target.txt --word-scores",
        }
        for kind, command in commands.items():
            printed = marian(ORACLE, f"{command} -m {model} {ONE_BY_ONE}")
            (ORACLE / f"{name}.{kind}.txt").write_bytes(printed)


if __name__ == "__main__":
    main()
