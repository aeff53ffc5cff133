"""The language models in Hugging Face's form, and their quantized files for both sides."""

import json
import shutil
import subprocess
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from .harness import Settings
from .published import download

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT_FILES = ("generation_config.json", "tokenizer.json", "tokenizer_config.json")
# What Llama-3.2-1B changes in SmolLM2's config.
SHAPE_OF_1B = {
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128_256,
    "rope_theta": 500_000,
}


def write_random_model(like: Path, shape: Mapping[str, object], folder: Path) -> None:
    """A Llama with the config and the tokenizer of `like`, but of that shape."""
    # Imported late, as it takes seconds and most runs find the model made.
    import torch
    from safetensors.torch import save_file

    config = json.loads((like / "config.json").read_text()) | shape
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    for name in TEXT_FILES:
        shutil.copyfile(like / name, folder / name)
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    words = tokenizer["model"]["vocab"]
    words |= {f"unused{word}": word for word in range(len(words), config["vocab_size"])}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))

    width, inner = config["hidden_size"], config["intermediate_size"]
    keys = width // config["num_attention_heads"] * config["num_key_value_heads"]
    of_layer = {
        "input_layernorm": (width,),
        "self_attn.q_proj": (width, width),
        "self_attn.k_proj": (keys, width),
        "self_attn.v_proj": (keys, width),
        "self_attn.o_proj": (width, width),
        "post_attention_layernorm": (width,),
        "mlp.gate_proj": (inner, width),
        "mlp.up_proj": (inner, width),
        "mlp.down_proj": (width, inner),
    }
    shapes = {"embed_tokens": (config["vocab_size"], width), "norm": (width,)} | {
        f"layers.{layer}.{name}": size
        for layer in range(config["num_hidden_layers"])
        for name, size in of_layer.items()
    }
    torch.manual_seed(1)
    tensors = {
        f"model.{name}.weight": (
            0.02 * torch.randn(size) if len(size) == 2 else torch.ones(size)
        ).bfloat16()
        for name, size in shapes.items()
    }
    save_file(tensors, folder / "unfinished", {"format": "pt"})
    (folder / "unfinished").rename(folder / "model.safetensors")


def original(name: str, settings: Settings) -> Path | None:
    """`smollm2`, or `1b`, which has random weights and SmolLM2's tokenizer."""
    smollm2 = download(SMOLLM2, *TEXT_FILES)
    if not smollm2 or name == "smollm2":
        return smollm2
    folder = settings.folder(f"language/{name}")
    if not (folder / "model.safetensors").exists():
        write_random_model(smollm2, SHAPE_OF_1B, folder)
    return folder


def for_weft(name: str, folder: Path, precision: str, settings: Settings) -> Path:
    """It is made again after weft has been built again."""
    model = settings.folder(f"language/{name}-{precision}") / "model.bin"
    built = max(file.stat().st_mtime for file in (settings.build / "lib").glob("libweft.*"))
    if not model.exists() or model.stat().st_mtime < built:
        flags = "-f", folder, "-t", model, "-g", precision
        subprocess.run([settings.program("weft"), "convert", *flags], check=True)
    return model


def for_peer(name: str, folder: Path, form: str, settings: Settings) -> Path:
    model = settings.folder(f"language/llama-{version('llama-cpp-python')}") / f"{name}-{form}.gguf"
    if not model.exists():
        subprocess.run(
            [sys.executable, "-m", "weft_bench.llama_files", folder, form, model], check=True
        )
    return model
