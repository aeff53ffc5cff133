"""Models by their name on Hugging Face."""

import os
import re
from pathlib import Path

from ._native.graph import Error
from ._options import Scalar

NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
FILE_SUFFIXES = (".npz", ".bin", ".zip", ".gz", ".safetensors", ".yml", ".json")
TEXTS = ["*config.json", "*vocab.json", "*.spm", "spiece.model", "*.yml"]
# A repository often has its weights in several forms. The first that it has is fetched.
WEIGHTS = [["model*.safetensors*"], ["pytorch_model*.bin*"], ["*.npz"], ["*.bin", "*.bin.gz"]]


def _is_name(model: str) -> bool:
    return (
        bool(NAME.fullmatch(model))
        and not model.endswith(FILE_SUFFIXES)
        and not os.path.lexists(model)
    )


def located(model: Scalar) -> Scalar:
    """A name's folder in Hugging Face's cache. Anything else, and any Path, is a local file."""
    if not isinstance(model, str) or not _is_name(model):
        return model
    from huggingface_hub import snapshot_download  # it takes a while

    for weights in WEIGHTS:
        try:
            folder = Path(
                snapshot_download(model, allow_patterns=TEXTS + weights, ignore_patterns="*/*")
            )
        except Exception as error:  # its kind depends on the network and the client's release
            reason = " ".join(str(error).split())
            raise Error(
                f"{model} is no file here, and Hugging Face did not give it: {reason}"
            ) from error
        if any(file for pattern in weights for file in folder.glob(pattern)):
            return folder
    raise Error(f"{model} on Hugging Face has no weights in a form that weft reads")
