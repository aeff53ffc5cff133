"""Models by their name on Hugging Face."""

import difflib
import json
import os
import re
from pathlib import Path
from typing import Any

from ._native.graph import Error
from ._options import Scalar, Value

# Of the models without an owner in their name, weft opens only the first T5s.
NAME = re.compile(
    r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*|t5-(small|base|large|3b|11b))"
    r"(@(?P<revision>\w[\w./-]*))?",
    re.ASCII,
)
FILE_SUFFIXES = (
    ".npz", ".bin", ".zip", ".tar", ".tgz", ".gz", ".zst", ".safetensors", ".yml", ".json"
)  # fmt: skip
TEXTS = [
    "*config.json", "*vocab.json", "tokenizer.json", "special_tokens_map.json", "added_tokens.json",
    "merges.txt", "*.spm", "spiece.model", "sentencepiece.bpe.model", "*.yml",
    "chat_template.jinja", "chat_template.json", "weft_settings.json",
]  # fmt: skip
# A repository often has its weights in several forms. The first that it has is fetched.
WEIGHTS = [
    ["model*.safetensors*"], ["pytorch_model*.bin*"], ["adapter_model.safetensors"],
    ["adapter_model.bin"], ["*.npz"], ["*.bin", "*.bin.gz"],
]  # fmt: skip


def _folder_like(owner: str) -> str | None:
    """A folder here whose name is that, or that with a slip of the hand."""
    if os.path.lexists(owner):
        return owner
    try:
        folders = {entry.name.lower(): entry.name for entry in os.scandir() if entry.is_dir()}
    except OSError:
        return None
    close = difflib.get_close_matches(owner.lower(), folders, n=1, cutoff=0.75)
    return folders[close[0]] if close else None


def fetched(model: Scalar) -> Scalar:
    """A name's folder in Hugging Face's cache. Anything else, and any Path, is a local file."""
    if not isinstance(model, str) or os.path.lexists(model) or model.endswith(FILE_SUFFIXES):
        return model
    name = NAME.fullmatch(model)
    if not name:
        return model
    # A path may be confidential, so in doubt it stays on this machine.
    folder = _folder_like(name["owner"]) if name["owner"] and not name["revision"] else None
    if folder:
        raise Error(
            f"cannot read {model}: there is no such file or folder. It looks like a path in the"
            f" folder {folder}; if it is a name on Hugging Face, write {model}@main"
        )
    from huggingface_hub import snapshot_download  # it takes a while
    from huggingface_hub.utils.tqdm import tqdm

    class LateBar(tqdm):
        """Shows itself only if there is something to wait for."""

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"delay": 1})  # type: ignore[no-untyped-call, unused-ignore]

    for weights in WEIGHTS:
        try:
            snapshot = Path(
                snapshot_download(
                    name["repository"],
                    revision=name["revision"],
                    allow_patterns=TEXTS + weights,
                    ignore_patterns="*/*",
                    tqdm_class=LateBar,
                )
            )
        except Exception as error:  # its kind depends on the network and the client's release
            reason = " ".join(str(error).split())
            raise Error(
                f"{model} is no file here, and Hugging Face did not give it: {reason}"
            ) from error
        if any(file for pattern in weights for file in snapshot.glob(pattern)):
            return snapshot
    raise Error(f"{model} on Hugging Face has no weights in a form that weft reads")


def _base_to_fetch(adapter: Path) -> str | None:
    """What an adapter's folder names as its base, unless the library will find that here."""
    try:
        config = json.loads((adapter / "adapter_config.json").read_bytes())
        base, revision = config["base_model_name_or_path"], config.get("revision")
        beside = adapter.resolve().parent / Path(base).name
        is_here = os.path.lexists(base) or (beside.exists() and beside != adapter.resolve())
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None  # it is no adapter, or the library says what is wrong with it
    if is_here or (adapter / "config.json").exists():
        return None
    return f"{base}@{revision}" if revision else str(base)


def located(model: Scalar) -> Scalar:
    """As `fetched`. For an adapter, its base is then in the cache too, where the library looks."""
    own = fetched(model)
    if isinstance(own, str | os.PathLike) and (base := _base_to_fetch(Path(own))):
        try:
            fetched(base)
        except Error as error:
            raise Error(
                f"{model} is an adapter, and its base is missing: {error}. Name the base as the"
                " model, and give the adapter as the option 'adapter'"
            ) from error
    return own


def with_adapter_fetched(options: dict[str, Value]) -> dict[str, Value]:
    adapter = options.get("adapter")
    return options | {"adapter": fetched(adapter)} if isinstance(adapter, str) else options
