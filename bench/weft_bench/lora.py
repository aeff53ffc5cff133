"""Low-rank adapters on a frozen language model: the time and the memory of a training step."""

import sys
from pathlib import Path

from .graphs import alternate, start
from .harness import Row, Settings, torch_name
from .published import download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# sequences, tokens
BATCH = (4, 64)


def measure(settings: Settings) -> list[Row]:
    folder = download(MODEL)
    if not folder:
        return []
    path = f"PYTHONPATH={settings.build / 'site'}:{Path(__file__).parents[1]}"
    ours: list[object] = ["env", path, sys.executable, "-m", "weft_bench.weft_lora"]
    theirs: list[object] = [sys.executable, "-m", "weft_bench.torch_lora"]
    sides = {"weft": start(settings, ours, folder, *BATCH)}
    sides[f"{torch_name('eager')} with PEFT"] = start(settings, theirs, folder)
    weft, peer = alternate(settings, sides)
    return [Row(f"lora {BATCH[0]}x{BATCH[1]}", "ms", weft, peer)]
