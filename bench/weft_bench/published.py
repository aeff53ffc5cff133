"""Published models, downloaded by name."""

import sys
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download

from .graphs import alternate, start
from .harness import Row, Settings, torch_name


@dataclass(frozen=True)
class Workload:
    model: str
    # Sentences, new tokens or images.
    size: int
    modes: tuple[str, ...] = ("eager", "compiled")


WORKLOADS = {
    "minilm": Workload(
        "sentence-transformers/all-MiniLM-L6-v2",
        256,
        ("eager, batches of 16", "eager, batches of 32", "compiled, batches of 16"),
    ),
    "gpt2": Workload("distilbert/distilgpt2", 50),
    "resnet": Workload("timm/resnet18.a1_in1k", 16),
    "resnet-train": Workload("timm/resnet18.a1_in1k", 16),
}


def download(model: str, *more_files: str) -> Path | None:
    try:
        files = ["config.json", "model.safetensors", *more_files]
        return Path(snapshot_download(model, allow_patterns=files))
    except Exception as error:  # its kind depends on the network and the client's release
        print(f"Skipped, as {model} could not be downloaded: {error}")
        return None


def measure(name: str, settings: Settings) -> list[Row]:
    workload = WORKLOADS[name]
    folder = download(workload.model)
    if not folder:
        return []
    sides = {
        "weft": start(settings, [settings.program("bench_published")], name, folder, workload.size)
    }
    peer: list[object] = [sys.executable, "-m", "weft_bench.torch_published"]
    for mode in workload.modes:
        sides[torch_name(mode)] = start(settings, peer, mode, name, folder, workload.size)
    weft, *peers = alternate(settings, sides)
    return [Row(f"{name} {workload.size}", "ms", weft, min(peers, key=lambda side: side.figure))]
