"""Training a Transformer: weft against PyTorch, on the same parameters and batches, and Marian."""

import hashlib
import json
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .corpus import training_files
from .harness import Process, Row, Run, Settings, Side, run, torch_name

Config = dict[str, Any]

# Under the names of weft's options; the peers read them too.
CONFIG: Config = {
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
TWO_RANKS = [
    *("mpirun", "-n", "2", "--allow-run-as-root", "--bind-to", "none"),
    *("--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
]
WARM_UP = 5
# Without dropout the two differ only by rounding.
AGREEMENT: Config = {"transformer-dropout": 0, "after-batches": 4}
TOLERANCE = 1e-4
MODES = ("eager", "compiled")
# Another size, so that weft is not tuned to one.
NARROW: Config = {
    "dim-emb": 160,
    "transformer-dim-ffn": 480,
    "transformer-heads": 5,
    "dec-depth": 2,
    "mini-batch-words": 700,
}


@dataclass(frozen=True)
class Job:
    """A configuration, with the files that all sides share."""

    settings: Settings
    config: Config

    @staticmethod
    def prepare(settings: Settings, changes: Config) -> "Job":
        corpus = training_files(settings)
        folder = settings.folder("train")
        digest = hashlib.sha256(b"".join(file.read_bytes() for file in corpus)).hexdigest()
        vocabulary = folder / f"vocab-{digest[:12]}.spm"
        files = {
            "train-sets": [str(file) for file in corpus],
            "vocabs": [str(vocabulary)] * 2,
            "model": str(folder / "start.npz"),
            "cpu-threads": settings.threads,
        }
        job = Job(settings, CONFIG | files | changes)
        # A first run makes the vocabulary and saves the parameters that all sides start from.
        (folder / "start.npz").unlink(missing_ok=True)
        job.start_weft("--after-batches", 1).finish()
        return job

    def write(self, name: str, contents: object) -> Path:
        file = self.settings.folder("train") / name
        draft = file.with_suffix(".new")  # a run that has just started may be reading the file
        draft.write_text(json.dumps(contents, ensure_ascii=False))
        draft.replace(file)
        return file

    def start_weft(self, *flags: object, launcher: Sequence[str] = ()) -> Process:
        program = self.settings.program("bench_train")
        config = self.write("config.json", self.config)
        return Process([*launcher, program, "-c", config, "--no-reload", "--quiet", *flags])

    def run_torch(self, mode: str, weft: Run) -> Run:
        config = self.write("config.json", self.config)
        batches = self.write("batches.json", [[u["source"], u["target"]] for u in weft.records])
        program = sys.executable, "-m", "weft_bench.torch_train"
        return run([*program, mode, config, batches, self.settings.torch_device])

    def run_marian(self) -> Side:
        """Marian makes batches of its own by the same rules, and only its log has its times."""
        folder = self.settings.folder("train")
        log = folder / "marian.log"
        log.unlink(missing_ok=True)
        own = {"type": "transformer", "model": str(folder / "marian.npz"), "log": str(log)}
        config = self.write("marian.yml", self.config | own | {"disp-freq": WARM_UP})
        flags = ["--sync-sgd", "--shuffle-in-ram", "--no-reload", "--overwrite", "--quiet"]
        result = run([Path(sys.executable).with_name("pymarian"), "train", "-c", config, *flags])
        spans = re.findall(r"Time ([0-9.]+)s : ([0-9.]+) words/s", log.read_text())[1:]
        words = sum(float(seconds) * float(rate) for seconds, rate in spans)
        speed = words / sum(float(seconds) for seconds, _ in spans)
        return Side(f"Marian {version('pymarian')}", speed, result.peak_megabytes)

    def gigaflops(self, weft: Run) -> float:
        """Six operations per weight and token, which leaves attention's own products out."""
        c = self.config
        square, ffn = c["dim-emb"] ** 2, 2 * c["dim-emb"] * c["transformer-dim-ffn"]
        weights = {
            "source": c["enc-depth"] * (4 * square + ffn) + c["dec-depth"] * 2 * square,
            "target": c["dec-depth"] * (6 * square + ffn) + c["dim-vocabs"][1] * c["dim-emb"],
        }
        work: int = sum(count * _words(weft, side) for side, count in weights.items())
        return 6e-9 * work / _seconds(weft)


def _words(weft: Run, side: str) -> int:
    return sum(len(sentence) for update in weft.records[WARM_UP:] for sentence in update[side])


def _seconds(side: Run) -> float:
    return sum(float(update["seconds"]) for update in side.records[WARM_UP:])


def _side(name: str, timed: Run, weft: Run | None = None) -> Side:
    speed = _words(weft or timed, "target") / _seconds(timed)
    print(f"train: {name}: {speed:,.0f} words/s", flush=True)
    return Side(name, speed, timed.peak_megabytes)


def _fastest(sides: list[Side]) -> Side:
    return max(sides, key=lambda side: side.figure)


def check_agreement(job: Job, modes: Sequence[str] = MODES, tolerance: float = TOLERANCE) -> None:
    weft = job.start_weft().finish()
    for mode in modes:
        updates = zip(weft.records, job.run_torch(mode, weft).records, strict=True)
        errors = [abs(ours["cost"] / theirs["cost"] - 1) for ours, theirs in updates]
        print(f"train: without dropout, {mode} PyTorch's costs differ by at most {max(errors):.1e}")
        if not all(error <= tolerance for error in errors):
            raise SystemExit("train: weft and PyTorch do not compute the same thing")


def compare(
    name: str, job: Job, modes: Sequence[str] = MODES, with_marian: bool = False
) -> list[Row]:
    runs, torch, marian = [], [], []
    for _ in range(job.settings.rounds):
        weft = job.start_weft().finish()
        runs.append((_side("weft", weft), job.gigaflops(weft)))
        for mode in modes:
            torch.append(_side(torch_name(mode), job.run_torch(mode, weft), weft))
        if with_marian:
            marian.append(job.run_marian())
    best, gigaflops = max(runs, key=lambda pair: pair[0].figure)
    return [Row(name, "words/s", best, _fastest(p), gigaflops) for p in (torch, marian) if p]


def measure(settings: Settings) -> list[Row]:
    check_agreement(Job.prepare(settings, AGREEMENT))
    rows = compare("train", Job.prepare(settings, {}), with_marian=True)
    return rows + compare("train, narrow", Job.prepare(settings, NARROW))


def measure_variants(settings: Settings) -> list[Row]:
    """weft against itself: on one thread or two ranks, beside a second run, and in bfloat16."""
    job = Job.prepare(settings, {})
    other = settings.folder("train") / "other.npz"
    plain, single, ranks, shared, rounded = [], [], [], [], []
    for _ in range(settings.rounds):
        plain.append(_side("weft alone, float32", job.start_weft().finish()))
        single.append(_side("weft on one thread", job.start_weft("--cpu-threads", 1).finish()))
        pair = job.start_weft("--cpu-threads", 1, launcher=TWO_RANKS).finish()
        ranks.append(_side("two ranks of one thread", pair))
        with ThreadPoolExecutor() as readers:
            both = [job.start_weft(), job.start_weft("--model", other)]
            runs = list(readers.map(Process.finish, both))
        shared.append(_side("the slower of two", max(runs, key=_seconds)))
        rounded.append(_side("bfloat16", job.start_weft("--gemm-type", "bfloat16").finish()))
    return [
        Row("train, all threads", "words/s", _fastest(plain), _fastest(single)),
        Row("train, two ranks", "words/s", _fastest(ranks), _fastest(single)),
        Row("train, two runs at once", "words/s", _fastest(shared), _fastest(plain)),
        Row("train, bfloat16 products", "words/s", _fastest(rounded), _fastest(plain)),
    ]
