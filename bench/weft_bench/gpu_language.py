"""Generating on a GPU, against Transformers, with a model of SmolLM2's shape."""

import json
import os
import random
import sys
from importlib.metadata import version
from pathlib import Path

from .harness import Process, Row, Settings
from .language_models import write_random_model
from .rounds import alternate, with_memory

TINY_LLAMA = Path(__file__).parents[2] / "tests/pytorch/language/llama"
SHAPE_OF_SMOLLM2 = {
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "head_dim": 64,
    "vocab_size": 49_152,
    "attention_bias": False,
    "mlp_bias": False,
}
PROMPT_TOKENS = 64
NEW_TOKENS = 128
# Of the logits. A random token would lie about 2 below the best.
MOST_SHORTFALL = 0.03


def _model(settings: Settings, is_tiny: bool) -> tuple[Path, str]:
    """The published model, if $SMOLLM2 names its folder. Speed does not depend on the weights."""
    if is_tiny:
        return TINY_LLAMA, "a tiny Llama"
    if "SMOLLM2" in os.environ:
        return Path(os.environ["SMOLLM2"]), "SmolLM2"
    folder = settings.folder("gpu/smollm2")
    write_random_model(TINY_LLAMA, SHAPE_OF_SMOLLM2, folder)
    return folder, "SmolLM2's shape"


def measure(settings: Settings, gpu: int, is_tiny: bool) -> list[Row]:
    folder, name = _model(settings, is_tiny)
    lengths = "--max-new-tokens", NEW_TOKENS, "--min-new-tokens", NEW_TOKENS
    flags = "--devices", gpu, "--precision", "bfloat16", "--quiet"
    weft = Process([settings.program("bench_generate"), "-m", folder, *flags, *lengths])
    program = sys.executable, "-m", "weft_bench.torch_generate"
    peer = Process([*program, folder, settings.torch_device, NEW_TOKENS])
    # Each side has the same prompts, and no two of those share a beginning.
    draws = {weft: random.Random(1), peer: random.Random(1)}
    last: dict[str, list[int]] = {}

    def turn(side: Process) -> float:
        prompt = draws[side].choices(range(10, 300), k=PROMPT_TOKENS)
        call = json.dumps(["generate", {"prompt": prompt}])
        record = side.ask(" ".join(map(str, prompt)) if side is weft else call)
        if len(record["answer"]) != NEW_TOKENS:
            raise SystemExit(f"generate: a side gave {len(record['answer'])} tokens")
        if side is weft:
            last.update(prompt=prompt, answer=record["answer"])
        return NEW_TOKENS / float(record["seconds"])

    peer_name = f"Transformers {version('transformers')}"
    turns = {"weft": lambda: turn(weft), peer_name: lambda: turn(peer)}
    alternate(turns, 1)
    sides = alternate(turns, settings.rounds)
    shortfall = peer.ask(json.dumps(["judge", last]))["shortfall"]
    print(f"generate: weft's tokens lie {shortfall:.1e} below the best of Transformers in float32")
    if not shortfall <= MOST_SHORTFALL:
        raise SystemExit("generate: weft and Transformers do not compute the same thing")
    ours, theirs = with_memory(sides, {"weft": weft, peer_name: peer})
    return [Row(f"generate bfloat16, {name}", "tokens/s", ours, theirs)]
