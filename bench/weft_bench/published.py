"""Published models, downloaded by name."""

from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download

from .harness import Row, Settings, run, shown_peers
from .steps import module, peer_module, race_steps, start, start_peer


@dataclass(frozen=True)
class Workload:
    model: str
    # Sentences, new tokens or images.
    size: int
    modes: tuple[str, ...] = ("eager", "compiled")
    # The batch sizes to try, for a workload that ONNX Runtime and OpenVINO take part in.
    onnx_batches: tuple[int, ...] = ()


WORKLOADS = {
    "minilm": Workload(
        "sentence-transformers/all-MiniLM-L6-v2",
        256,
        # Compiling takes PyTorch a minute, and leaves it far behind the other two peers.
        ("eager, batches of 16",),
        onnx_batches=(8, 16),
    ),
    "gpt2": Workload("distilbert/distilgpt2", 50),
    "resnet": Workload("timm/resnet18.a1_in1k", 16, onnx_batches=(1, 16)),
    "resnet-train": Workload("timm/resnet18.a1_in1k", 16),
}


def download(model: str, *more_files: str) -> Path | None:
    try:
        files = ["config.json", "model.safetensors", *more_files]
        return Path(snapshot_download(model, allow_patterns=files))
    except Exception as error:  # its kind depends on the network and the client's release
        print(f"Skipped, as {model} could not be downloaded: {error}")
        return None


def _onnx_form(name: str, folder: Path, settings: Settings) -> Path | None:
    if name == "minilm":
        converted = download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
        return converted and converted / "onnx/model.onnx"
    file = settings.folder(name) / "model.onnx"
    run([*module("torch_resnet"), folder, file])
    return file


def _onnx_modes(workload: Workload, threads: int) -> list[str]:
    """All threads on one batch, or each on its own."""
    modes = {
        f"{workers} x {threads // workers} threads, batches of {min(batch, share)}"
        for workers, share in ((1, workload.size), (threads, max(1, workload.size // threads)))
        for batch in workload.onnx_batches
    }
    return sorted(modes)


def measure(name: str, settings: Settings) -> list[Row]:
    workload = WORKLOADS[name]
    folder = download(workload.model)
    if not folder:
        return []
    job = name, folder, workload.size
    servers = {"weft": start(settings, [settings.program("bench_published")], *job)}
    servers |= start_peer(settings, "torch", peer_module("torch_published"), workload.modes, *job)
    if workload.onnx_batches and (model := _onnx_form(name, folder, settings)):
        modes = _onnx_modes(workload, settings.threads)
        # Both plan their own memory, and OpenVINO aborts under TCMalloc.
        program = module("onnx_published")
        for engine in ("onnxruntime", "openvino"):
            servers |= start_peer(settings, engine, program, modes, engine, name, model)
    weft, *peers = race_steps(settings, servers)
    title = f"{name} {workload.size}"
    return [Row(title, "ms", weft, peer) for peer in shown_peers(peers, always=("OpenVINO",))]
