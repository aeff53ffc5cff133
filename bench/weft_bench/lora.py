"""Low-rank adapters on a frozen language model: the time and the memory of a training step."""

from pathlib import Path

from .harness import Row, Settings, peer_name
from .published import download
from .steps import module, race_steps, start

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# sequences, tokens
BATCH = (4, 64)


def measure(settings: Settings) -> list[Row]:
    folder = download(MODEL)
    if not folder:
        return []
    path = f"PYTHONPATH={settings.build / 'site'}:{Path(__file__).parents[1]}"
    servers = {
        "weft": start(settings, ["env", path, *module("weft_lora")], folder, *BATCH),
        peer_name("torch", "eager with PEFT"): start(settings, module("torch_lora"), folder),
    }
    weft, peer = race_steps(settings, servers)
    return [Row(f"lora {BATCH[0]}x{BATCH[1]}", "ms", weft, peer)]
