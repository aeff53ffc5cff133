"""An update of `weft train --lora-rank 8` on SmolLM2, against PEFT: its time and its memory."""

import json
import math
import random
import shutil
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .harness import Process, Record, Row, Settings, peer_name
from .language_models import original
from .rounds import alternate, with_memory
from .steps import peer_module

SEQUENCES = 4
RATE = 0.0005
# The first compiles or allocates, and the others are the trial among the peer's settings.
FIRST_UPDATES = 3
MODES = {
    "float32": ("eager", "compiled"),
    "bfloat16": ("eager", "eager, adapters in bfloat16", "compiled"),
}
# Of an update's cost, which follows from all updates before it.
TOLERANCES = {"float32": 1e-3, "bfloat16": 2e-2}


@dataclass
class Peer:
    """It repeats weft's updates in their order."""

    process: Process
    tolerance: float
    done: int = 0

    def milliseconds(self, updates: list[Record]) -> float:
        """Of those that it has not yet taken."""
        seconds = []
        for update in updates[self.done :]:
            own = self.process.ask(json.dumps(update))
            if not math.isclose(own["cost"], update["cost"], rel_tol=self.tolerance):
                raise SystemExit(f"PEFT's cost is {own['cost']}, and weft's {update['cost']}")
            seconds.append(own["seconds"])
        self.done = len(updates)
        return 1000 * float(statistics.median(seconds))


def _write_corpus(base: Path, folder: Path, pairs: int, words: int) -> list[Path]:
    """Each word is one token, so that all sequences have one length and the peer pads none."""
    tokens = json.loads((base / "tokenizer.json").read_text())["model"]["vocab"]
    known = [t for t in tokens if t.isascii() and t.isalpha() and f"Ġ{t}" in tokens]
    rng = random.Random(1)
    files = [folder / "train.en", folder / "train.de"]
    for file in files:
        file.write_text("".join(" ".join(rng.choices(known, k=words)) + "\n" for _ in range(pairs)))
    return files


def _measure(tokens: int, precision: str, settings: Settings) -> list[Row]:
    base = original("smollm2", settings)
    if not base:
        return []
    shutil.rmtree(settings.folder("lora"))
    folder = settings.folder("lora")
    in_round = max(1, 768 // tokens)
    count = FIRST_UPDATES + settings.rounds * in_round
    # Half of a sequence is the prompt, for which neither side computes logits.
    corpus = _write_corpus(base, folder, count * SEQUENCES, tokens // SEQUENCES // 2)
    weft = Process(
        [
            *(settings.program("bench_train"), "--pretrained-model", base, "--lora-rank", 8),
            *("-t", *corpus, "-m", folder / "adapter", "--chat", "false", "--prompt", "{text}"),
            *("--mini-batch", SEQUENCES, "-l", RATE, "--after", f"{count}u", "--seed", 1),
            *("-g", precision, "--cpu-threads", settings.threads, "--quiet", "--valid-share", 0),
        ]
    )
    updates: list[Record] = []

    def wefts_turn(steps: int) -> float:
        updates.extend(weft.ask("") for _ in range(steps))
        return 1000 * float(statistics.median(u["seconds"] for u in updates[-steps:]))

    wefts_turn(FIRST_UPDATES)
    if sum(map(len, updates[0]["source"] + updates[0]["target"])) - SEQUENCES != tokens:
        raise SystemExit(f"lora: a batch does not have {tokens} tokens")

    def start_peer(mode: str) -> tuple[float, str, Peer]:
        arguments = base, folder / "adapter", settings.threads, RATE, precision, mode
        peer = Peer(Process([*peer_module("torch_lora"), *arguments]), TOLERANCES[precision])
        peer.milliseconds(updates[:1])
        trial = min(peer.milliseconds(updates[: n + 1]) for n in range(1, FIRST_UPDATES))
        print(f"trial: {mode}: {trial:.4g} ms", flush=True)
        return trial, mode, peer

    (_, mode, peer), *others = sorted(map(start_peer, MODES[precision]))
    least = min(other.process.finish().peak_megabytes for *_, other in others)
    name = peer_name("torch", f"with PEFT, {mode}")
    turns = {"weft": partial(wefts_turn, in_round), name: partial(peer.milliseconds, updates)}
    own, other = with_memory(alternate(turns, settings.rounds), {"weft": weft, name: peer.process})
    remark = f"the peer's other settings take at least {least:,.0f} MB"
    return [Row(f"lora {SEQUENCES}x{tokens // SEQUENCES} {precision}", "ms", own, other, remark)]


WORKLOADS: dict[str, Callable[[Settings], list[Row]]] = {
    f"lora-{tokens}-{precision}": partial(_measure, tokens, precision)
    for tokens in (256, 2048)
    for precision in MODES
}
