"""Training a Transformer: weft against PyTorch, from the same parameters on the same batches."""

import hashlib
import json
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from .corpus import training_files
from .harness import Row, Run, Settings, run

# Under the names of weft's options; the peer reads them too.
CONFIG: dict[str, object] = {
    "dim-vocabs": [8000, 8000],
    "dim-emb": 256,
    "transformer-dim-ffn": 1024,
    "transformer-heads": 4,
    "enc-depth": 3,
    "dec-depth": 3,
    "tied-embeddings-all": True,
    "transformer-ffn-activation": "relu",
    "transformer-dropout": 0.1,
    "label-smoothing": 0.1,
    "max-length": 100,
    "mini-batch-words": 2000,
    "mini-batch": 1000,
    "maxi-batch": 100,
    "optimizer-params": [0.9, 0.98, 1e-9],
    "learn-rate": 0.0003,
    "clip-norm": 0,
    "after-batches": 25,
    "seed": 1111,
}
WARM_UP = 5
# Without dropout the two differ only by rounding.
AGREEMENT = {"transformer-dropout": 0, "after-batches": 4}
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Round:
    weft: Run
    peer: Run

    def words_a_second(self, side: Run) -> float:
        batches = (update["target"] for update in self.weft.records[WARM_UP:])
        words = sum(len(sentence) for batch in batches for sentence in batch)
        return words / sum(float(update["seconds"]) for update in side.records[WARM_UP:])


def _round(settings: Settings, corpus: list[Path], changes: dict[str, object]) -> Round:
    folder = settings.folder("train")
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in corpus)).hexdigest()
    vocabulary = str(folder / f"vocab-{digest[:12]}.spm")
    files = {
        "train-sets": [str(file) for file in corpus],
        "vocabs": [vocabulary, vocabulary],
        "model": str(folder / "start.npz"),
        "cpu-threads": settings.threads,
    }
    config = folder / "config.json"
    config.write_text(json.dumps(CONFIG | files | changes, ensure_ascii=False))
    command = [settings.program("bench_train"), "-c", config, "--no-reload", "--quiet"]
    if not Path(vocabulary).exists():  # learning it must not count as training's memory
        run([*command, "--after-batches", 1])

    weft = run(command)
    batches = folder / "batches.json"
    batches.write_text(json.dumps([[u["source"], u["target"]] for u in weft.records]))
    return Round(weft, run([sys.executable, "-m", "weft_bench.torch_train", config, batches]))


def _check_agreement(settings: Settings, corpus: list[Path]) -> None:
    both = _round(settings, corpus, dict(AGREEMENT))
    updates = zip(both.weft.records, both.peer.records, strict=True)
    errors = [abs(ours["cost"] / theirs["cost"] - 1) for ours, theirs in updates]
    print(f"train: without dropout, {len(errors)} costs differ by at most {max(errors):.1e}")
    if not all(error <= TOLERANCE for error in errors):
        raise SystemExit("train: weft and PyTorch do not compute the same thing")


def measure(settings: Settings) -> list[Row]:
    corpus = training_files(settings)
    _check_agreement(settings, corpus)
    rounds = []
    speeds = []
    for number in range(1, settings.rounds + 1):
        both = _round(settings, corpus, {})
        ours, theirs = both.words_a_second(both.weft), both.words_a_second(both.peer)
        print(f"train: round {number}: weft {ours:,.0f} words/s, PyTorch {theirs:,.0f}", flush=True)
        rounds.append(both)
        speeds.append((ours, theirs))

    peer = f"PyTorch {version('torch')}"
    weft_memory = min(both.weft.peak_megabytes for both in rounds)
    peer_memory = min(both.peer.peak_megabytes for both in rounds)
    return [
        Row("train", "words/s", max(s[0] for s in speeds), peer, max(s[1] for s in speeds)),
        Row("train", "peak MB", weft_memory, peer, peer_memory),
    ]
