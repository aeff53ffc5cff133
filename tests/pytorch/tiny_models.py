"""What make_folders.py and make_families.py share."""

import io
from pathlib import Path

import sentencepiece
import torch


def write_pieces(
    path: Path, lines: list[str], size: int, **options: object
) -> sentencepiece.SentencePieceProcessor:
    """BPE with T5's special ids, unless the options of SentencePiece's trainer say otherwise."""
    model = io.BytesIO()
    defaults = {"model_type": "bpe", "pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, vocab_size=size,
        normalization_rule_name="identity", minloglevel=2, **defaults | options,
    )  # fmt: skip
    path.write_bytes(model.getvalue())
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def randomized(model: torch.nn.Module, stored_type: torch.dtype) -> torch.nn.Module:
    """Leaves the positions alone, as some models compute them."""
    for name, parameter in model.named_parameters():
        if "embed_positions" not in name:
            is_scale = "norm.weight" in name
            parameter.data.normal_(float(is_scale), 0.1 if is_scale or "bias" in name[-4:] else 0.5)
    return model.to(stored_type).eval()
