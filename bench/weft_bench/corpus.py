"""The text that workloads train on."""

import itertools
import random
import string
from pathlib import Path

from .harness import Settings

PAIRS = 29_000
WORDS = 20_000


def _generate(files: list[Path]) -> None:
    """Made-up words with Zipf's frequencies, in sentences about as long as image captions."""
    rng = random.Random(1)
    lengths = [max(3, round(rng.lognormvariate(2.3, 0.35))) for _ in range(PAIRS)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, WORDS + 1)))
    for file in files:
        words = [
            "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 6))) for _ in range(WORDS)
        ]
        lines = (
            " ".join(rng.choices(words, cum_weights=weights, k=length + rng.randint(-1, 1)))
            for length in lengths
        )
        file.write_text("\n".join(lines) + "\n")


def training_files(settings: Settings) -> list[Path]:
    names = ("train.en", "train.de")
    if settings.corpus and all((settings.corpus / name).is_file() for name in names):
        return [settings.corpus / name for name in names]
    print(f"No train.en and train.de in {settings.corpus or 'a corpus folder'}: generating text")
    files = [settings.folder("generated") / name for name in names]
    _generate(files)
    return files
