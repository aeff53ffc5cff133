"""CTranslate2's side of the translation workloads. It serves as bench_translate does.

Usage: ct2_translate convert MODEL FOLDER
       ct2_translate serve JSON
"""

import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ctranslate2
import sentencepiece

from .lines import serve_lines

Job = dict[str, Any]
Search = Callable[..., list[Any]]
Translate = Callable[[list[str]], list[str]]


def convert(model: Path, folder: Path) -> None:
    """From a Hugging Face T5 or BART folder, or one with Marian's model.npz and vocab.spm."""
    if not (model / "model.npz").exists():
        ctranslate2.converters.TransformersConverter(str(model)).convert(str(folder), force=True)
        if (model / "spiece.model").exists():
            shutil.copyfile(model / "spiece.model", folder / "pieces.spm")
        else:
            shutil.copyfile(model / "tokenizer.json", folder / "tokenizer.json")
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


def translate_sentences(job: Job, search: Search) -> Translate:
    pieces = sentencepiece.SentencePieceProcessor(f"{job['model']}/pieces.spm")
    # The converter of Marian's models has the engine append </s> itself.
    end = ["</s>"] if job["prefix"] else []

    def translate(lines: list[str]) -> list[str]:
        sources = [pieces.encode(job["prefix"] + line, out_type=str) + end for line in lines]
        results = search(sources, max_decoding_length=3 * max(map(len, sources)))
        return [pieces.decode(result.hypotheses[0]) for result in results]

    return translate


def summarize_articles(job: Job, search: Search) -> Translate:
    # Imported late, as it would count against the memory and the start of the other models.
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(f"{job['model']}/tokenizer.json")
    # The engine counts the forced <s>, and stops at the limit without a step for </s>.
    length = job["summary_length"] - 1

    def summarize(lines: list[str]) -> list[str]:
        results = search(
            [tokenizer.encode(line).tokens for line in lines],
            target_prefix=[["<s>"]] * len(lines),
            min_decoding_length=length,
            max_decoding_length=length,
        )
        outputs = [result.hypotheses[0] for result in results]
        assert all(len(tokens) == length for tokens in outputs)
        return [tokenizer.decode([*map(tokenizer.token_to_id, t)]).strip() for t in outputs]

    return summarize


def translator_of(job: Job) -> Translate:
    translator = ctranslate2.Translator(
        job["model"],
        compute_type=job["precision"],
        inter_threads=job["workers"],
        intra_threads=job["threads"],
    )
    search = partial(
        translator.translate_batch,
        beam_size=job["beam"],
        length_penalty=job["normalize"],
        no_repeat_ngram_size=job["no_repeat_ngram_size"],
        max_batch_size=job["batch"],
        disable_unk=True,
    )
    return (summarize_articles if job["summary_length"] else translate_sentences)(job, search)


def serve(job: Job) -> None:
    translate = translator_of(job)

    def one_by_one(lines: list[str]) -> list[str]:
        return [translate([line])[0] for line in lines]

    serve_lines(one_by_one if job["by_line"] else translate, job["input"], job["output"])


if __name__ == "__main__":
    if sys.argv[1] == "convert":
        convert(Path(sys.argv[2]), Path(sys.argv[3]))
    else:
        serve(json.loads(sys.argv[2]))
