"""The text that workloads train on."""

import itertools
import random
import string
from pathlib import Path

from .harness import Settings

NAMES = ("train.en", "train.de")


def generate(folder: Path, pairs: int, distinct: int, median_length: int) -> list[Path]:
    """Made-up words with Zipf's frequencies."""
    rng = random.Random(1)
    lengths = [max(3, round(median_length * rng.lognormvariate(0, 0.35))) for _ in range(pairs)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, distinct + 1)))
    files = [folder / name for name in NAMES]
    for file in files:
        words = [
            "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 6)))
            for _ in range(distinct)
        ]
        lines = (
            " ".join(rng.choices(words, cum_weights=weights, k=length + rng.randint(-1, 1)))
            for length in lengths
        )
        file.write_text("\n".join(lines) + "\n")
    return files


def training_files(settings: Settings) -> list[Path]:
    if settings.corpus and all((settings.corpus / name).is_file() for name in NAMES):
        return [settings.corpus / name for name in NAMES]
    print(f"No train.en and train.de in {settings.corpus or 'a corpus folder'}: generating text")
    # About the size of Multi30k.
    return generate(settings.folder("generated"), pairs=29_000, distinct=20_000, median_length=10)
