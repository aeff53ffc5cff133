"""Training a Transformer: weft against PyTorch, on the same parameters and batches, and Marian."""

import hashlib
import json
import re
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

from . import limits
from .corpus import training_files
from .harness import WITH_TCMALLOC, Process, Record, Row, Run, Settings, Side, peer_name, run
from .rounds import Servers, alternate, keep_only, with_memory
from .steps import peer_module

Config = dict[str, Any]
# Gives words a second and megabytes.
WholeRun = Callable[[], tuple[float, float]]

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
    "seed": 1111,
}
TWO_RANKS = [
    *("mpirun", "-n", "2", "--allow-run-as-root", "--bind-to", "none"),
    *("--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
]
# Numbers of updates: those that are not timed, those of a round, and those of a round that has to
# start anew.
WARM_UP = 5
ROUND = 5
WHOLE_RUN = WARM_UP + 2 * ROUND
# Without dropout the two differ only by rounding.
AGREEMENT: Config = {"transformer-dropout": 0}
COMPARED_UPDATES = 4
TOLERANCE = 1e-4
# Of the cost of a word.
BFLOAT16_TOLERANCE = 0.02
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
        job.start_weft(1).finish()
        return job

    def write(self, name: str, contents: object) -> Path:
        file = self.settings.folder("train") / name
        draft = file.with_suffix(".new")  # a run that has just started may be reading the file
        draft.write_text(json.dumps(contents, ensure_ascii=False))
        draft.replace(file)
        return file

    def start_weft(self, updates: int, *flags: object, launcher: Sequence[str] = ()) -> Process:
        """It makes an update for each request, and the rest when it is told to finish."""
        program = self.settings.program("bench_train")
        config = self.write("config.json", self.config | {"after-batches": updates})
        return Process([*launcher, program, "-c", config, "--no-reload", "--quiet", *flags])

    @property
    def second_model(self) -> tuple[object, ...]:
        """The flags of a run beside another, since a run locks its model's file."""
        return "--model", self.settings.folder("train") / "other.npz"

    def start_torch(self, mode: str) -> Process:
        config = self.write("torch.json", self.config)
        return Process([*peer_module("torch_train"), mode, config, self.settings.torch_device])

    def run_marian(self, updates: int) -> tuple[float, float]:
        """Its words a second and megabytes. It makes its own batches, by the same rules."""
        folder = self.settings.folder("train")
        log = folder / "marian.log"
        log.unlink(missing_ok=True)
        own = {"type": "transformer", "model": str(folder / "marian.npz"), "log": str(log)}
        counts = {"after-batches": updates, "disp-freq": WARM_UP}
        config = self.write("marian.yml", self.config | own | counts)
        flags = ["--sync-sgd", "--shuffle-in-ram", "--no-reload", "--overwrite", "--quiet"]
        program = "env", *WITH_TCMALLOC, Path(sys.executable).with_name("pymarian")
        result = run([*program, "train", "-c", config, *flags])
        spans = re.findall(r"Time ([0-9.]+)s : ([0-9.]+) words/s", log.read_text())[1:]
        words = sum(float(seconds) * float(rate) for seconds, rate in spans)
        return words / sum(float(seconds) for seconds, _ in spans), result.peak_megabytes

    def gigaflops(self, updates: list[Record]) -> float:
        """Six operations per weight and token, which leaves attention's own products out."""
        c = self.config
        square, ffn = c["dim-emb"] ** 2, 2 * c["dim-emb"] * c["transformer-dim-ffn"]
        weights = {
            "source": c["enc-depth"] * (4 * square + ffn) + c["dec-depth"] * 2 * square,
            "target": c["dec-depth"] * (6 * square + ffn) + c["dim-vocabs"][1] * c["dim-emb"],
        }
        work: int = sum(count * _words(updates, side) for side, count in weights.items())
        return 6e-9 * work / _total(updates, "seconds")


def _words(updates: list[Record], side: str = "target") -> int:
    return sum(len(sentence) for update in updates for sentence in update[side])


def _total(updates: list[Record], key: str) -> float:
    return sum(float(update[key]) for update in updates)


def _speed(updates: list[Record]) -> float:
    return _words(updates) / _total(updates, "seconds")


def _repeat(torch: Process, updates: list[Record]) -> list[Record]:
    """weft's updates, with the times and the costs that PyTorch has for their batches."""
    return [u | torch.ask(json.dumps([u["source"], u["target"]])) for u in updates]


class Training:
    """A run of weft that has warmed up, and goes on a round at a time."""

    def __init__(self, job: Job, updates: int, *flags: object) -> None:
        self.updates = updates
        self.process = job.start_weft(WARM_UP + updates * job.settings.rounds, *flags)
        self.warm_up = [self.process.ask("") for _ in range(WARM_UP)]
        self.rounds: list[list[Record]] = []

    def turn(self) -> float:
        self.rounds.append([self.process.ask("") for _ in range(self.updates)])
        return _speed(self.rounds[-1])


def check_agreement(job: Job, modes: Sequence[str] = MODES, tolerance: float = TOLERANCE) -> None:
    weft = job.start_weft(COMPARED_UPDATES).finish().records
    for mode in modes:
        torch = job.start_torch(mode)
        updates = zip(weft, _repeat(torch, weft), strict=True)
        torch.finish()
        errors = [abs(ours["cost"] / theirs["cost"] - 1) for ours, theirs in updates]
        print(f"train: without dropout, {mode} PyTorch's costs differ by at most {max(errors):.1e}")
        if not all(error <= tolerance for error in errors):
            raise SystemExit("train: weft and PyTorch do not compute the same thing")


def _fastest_torch(job: Job, modes: Sequence[str], warm_up: list[Record]) -> Servers:
    """The warm-up is also the trial. Its fastest update counts, since some compile."""
    servers = {peer_name("torch", mode): job.start_torch(mode) for mode in modes}
    speeds = {
        name: max(_speed([update]) for update in _repeat(server, warm_up))
        for name, server in servers.items()
    }
    print("trial: " + "; ".join(f"{name}: {speed:,.0f} words/s" for name, speed in speeds.items()))
    return keep_only(max(speeds, key=speeds.__getitem__), servers)


def compare(name: str, job: Job, modes: Sequence[str] = MODES, updates: int = ROUND) -> Row:
    """In each round, PyTorch gets the batches that weft has just had."""
    weft = Training(job, updates)
    ((peer, torch),) = _fastest_torch(job, modes, weft.warm_up).items()
    turns = {"weft": weft.turn, peer: lambda: _speed(_repeat(torch, weft.rounds[-1]))}
    if "devices" not in job.config:
        turns |= limits.turn("peak", job.settings)
    sides = alternate(turns, job.settings.rounds)
    ours, theirs, *peak = with_memory(sides, {"weft": weft.process, peer: torch})
    remark = limits.share(median(map(job.gigaflops, weft.rounds)), *peak) if peak else ""
    return Row(name, "words/s", ours, theirs, remark)


def measure(settings: Settings) -> list[Row]:
    job = Job.prepare(settings, {})
    check_agreement(replace(job, config=job.config | AGREEMENT))
    return [compare("train", job), compare("train, narrow", Job.prepare(settings, NARROW))]


def measure_bfloat16(settings: Settings) -> list[Row]:
    """Against weft's own float32, from the same parameters, on the same batches."""
    if "avx512_bf16" not in Path("/proc/cpuinfo").read_text().split():
        print("train-bfloat16: skipped, as this CPU lacks avx512_bf16")
        return []
    job = Job.prepare(settings, {})
    # Longer rounds, as these are fast and the costs need time to part.
    runs = {
        "weft": Training(job, 2 * ROUND, "--gemm-type", "bfloat16"),
        "weft in float32": Training(job, 2 * ROUND, *job.second_model),
    }
    sides = alternate({name: own.turn for name, own in runs.items()}, settings.rounds)
    half, full = with_memory(sides, {name: own.process for name, own in runs.items()})
    cost, wanted = (
        Side(name, [_total(own.rounds[-1], "cost") / _words(own.rounds[-1])])
        for name, own in runs.items()
    )
    if not abs(cost.figure - wanted.figure) <= BFLOAT16_TOLERANCE:
        raise SystemExit(f"train-bfloat16: a word costs {cost.figure:.3f}, not {wanted.figure:.3f}")
    last = WARM_UP + 2 * ROUND * settings.rounds
    remark = f"of a word, in updates {last - 2 * ROUND + 1} to {last}"
    return [
        Row("train bfloat16", "words/s", half, full),
        Row("train bfloat16", "cost", cost, wanted, remark),
    ]


def _alternate_runs(settings: Settings, runs: dict[str, WholeRun]) -> list[Side]:
    """For sides that cannot wait between updates: each round is a run from the start."""
    megabytes: dict[str, float] = {}

    def turn(name: str) -> float:
        speed, megabytes[name] = runs[name]()
        return speed

    sides = alternate({name: partial(turn, name) for name in runs}, settings.rounds)
    return [replace(side, megabytes=megabytes[side.name]) for side in sides]


def _outcome(weft: Run) -> tuple[float, float]:
    return _speed(weft.records[WARM_UP:]), weft.peak_megabytes


def _whole_run(job: Job, *flags: object, launcher: Sequence[str] = ()) -> WholeRun:
    return lambda: _outcome(job.start_weft(WHOLE_RUN, *flags, launcher=launcher).finish())


def measure_marian(settings: Settings) -> list[Row]:
    job = Job.prepare(settings, {})
    runs: dict[str, WholeRun] = {
        "weft": _whole_run(job),
        f"Marian {version('pymarian')}": partial(job.run_marian, WHOLE_RUN),
    }
    weft, marian = _alternate_runs(settings, runs)
    return [Row("train", "words/s", weft, marian)]


def measure_variants(settings: Settings) -> list[Row]:
    """weft against itself: on one thread or two ranks, and beside a second run."""
    job = Job.prepare(settings, {})

    def slower_of_two() -> tuple[float, float]:
        with ThreadPoolExecutor() as readers:
            both = [job.start_weft(WHOLE_RUN), job.start_weft(WHOLE_RUN, *job.second_model)]
            return min(map(_outcome, readers.map(Process.finish, both)))

    runs = {
        "weft alone": _whole_run(job),
        "weft on one thread": _whole_run(job, "--cpu-threads", 1),
        "two ranks of one thread": _whole_run(job, "--cpu-threads", 1, launcher=TWO_RANKS),
        "the slower of two": slower_of_two,
    }
    plain, single, ranks, shared = _alternate_runs(settings, runs)
    return [
        Row("train, all threads", "words/s", plain, single),
        Row("train, two ranks", "words/s", ranks, single),
        Row("train, two runs at once", "words/s", shared, plain),
    ]
