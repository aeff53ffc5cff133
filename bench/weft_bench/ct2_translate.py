"""CTranslate2's side of the translation workloads. It serves as bench_translate does.

Usage: ct2_translate convert MODEL FOLDER
       ct2_translate serve JSON
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import ctranslate2
import sentencepiece

from .lines import serve_lines


def convert(model: Path, folder: Path) -> None:
    """From a Hugging Face T5 folder, or one with Marian's model.npz and vocab.spm."""
    if (model / "spiece.model").exists():
        ctranslate2.converters.TransformersConverter(str(model)).convert(str(folder), force=True)
        shutil.copyfile(model / "spiece.model", folder / "pieces.spm")
        return
    import numpy

    pieces = sentencepiece.SentencePieceProcessor(str(model / "vocab.spm"))
    tokens = (json.dumps(pieces.id_to_piece(i), ensure_ascii=False) for i in range(len(pieces)))
    vocabulary = folder.with_suffix(".yml")
    vocabulary.write_text("".join(f"{token}: {i}\n" for i, token in enumerate(tokens)))
    # The converter expects exactly one NUL after the YAML.
    items = dict(numpy.load(model / "model.npz"))
    yaml = items["special:model.yml"].tobytes().rstrip(b"\0") + b"\0"
    items["special:model.yml"] = numpy.frombuffer(yaml, numpy.int8)
    numpy.savez(folder.with_suffix(".npz"), **items)
    arguments = str(folder.with_suffix(".npz")), [str(vocabulary)] * 2
    ctranslate2.converters.MarianConverter(*arguments).convert(str(folder), force=True)
    shutil.copyfile(model / "vocab.spm", folder / "pieces.spm")


def serve(job: dict[str, Any]) -> None:
    pieces = sentencepiece.SentencePieceProcessor(f"{job['model']}/pieces.spm")
    translator = ctranslate2.Translator(
        job["model"],
        compute_type=job["precision"],
        inter_threads=job["workers"],
        intra_threads=job["threads"],
    )
    # The converter of Marian's models has the engine append </s> itself.
    end = ["</s>"] if job["prefix"] else []

    def translate(lines: list[str]) -> list[str]:
        sources = [pieces.encode(job["prefix"] + line, out_type=str) + end for line in lines]
        results = translator.translate_batch(
            sources,
            beam_size=job["beam"],
            length_penalty=job["normalize"],
            max_batch_size=job["batch"],
            max_decoding_length=3 * max(map(len, sources)),
            disable_unk=True,
        )
        return [pieces.decode(result.hypotheses[0]) for result in results]

    def one_by_one(lines: list[str]) -> list[str]:
        return [translate([line])[0] for line in lines]

    serve_lines(one_by_one if job["batch"] == 1 else translate, job["input"], job["output"])


if __name__ == "__main__":
    if sys.argv[1] == "convert":
        convert(Path(sys.argv[2]), Path(sys.argv[3]))
    else:
        serve(json.loads(sys.argv[2]))
