"""Writes families/: a tiny model of each family, with what Transformers computes for it.

Each folder gets flags.txt with weft's flags, scores.txt with the log-probabilities of targets.txt,
and greedy.txt. In generation/, that file is plain.txt, and NAME.txt is the greedy output with
NAME.json as the generation config.
Needs torch, transformers, sentencepiece and protobuf.

Usage: make_families.py [FAMILY...]
"""

import itertools
import json
import random
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from tiny_models import randomized, write_pieces
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M_100
from transformers.models.mbart50.tokenization_mbart50 import FAIRSEQ_LANGUAGE_CODES as MBART_50

Json = dict[str, Any]

FAMILIES = Path(__file__).with_name("families")
SOURCES = [
    "The red fox sleeps.",
    "A dog runs to the river",
    "Zoë sings in the café.",
    "One small bird sings near the old watermill, and the red fox runs to the river.",
]
TARGETS = [
    "Der rote Fuchs schläft.",
    "Ein Hund läuft zum Fluss",
    "Zoë singt im großen Café.",
    "Ein kleiner Vogel singt bei der alten Mühle, und der rote Fuchs läuft zum Fluss.",
]
TASKS = {"de": "translate English to German: ", "fr": "translate English to French: "}
LINES = [*SOURCES, *TARGETS, *TASKS.values()]
# A unigram model learns only the pieces that it meets among different neighbours.
TEXT = LINES + [word + end for line in LINES for word in line.split() for end in ("", "s", "e")]
LANGUAGES = "--source-lang en --target-lang de"
LENGTH_FACTOR = 3
# A closer choice could go the other way by rounding.
LEAST_MARGIN = 2e-3
MOST_SEEDS = 2000
MOST_UPDATES = 300
# A surer model would not yield to a penalty.
LEAST_LOSS = 0.25
# Two outputs differ by one token, so that a minimum length that is off by one shows.
TAUGHT_LENGTHS = [20, 4, 5, 7]
# SentencePiece's own defaults, which fairseq's models and MADLAD keep.
PLAIN_IDS = {"unk_id": 0, "bos_id": 1, "eos_id": 2, "pad_id": -1}
BART_SHAPE = {
    "d_model": 8, "encoder_layers": 1, "decoder_layers": 2, "encoder_attention_heads": 2,
    "decoder_attention_heads": 2, "encoder_ffn_dim": 12, "decoder_ffn_dim": 10,
    "max_position_embeddings": 200,
}  # fmt: skip
# Transformers cannot cache a T5 decoder that is deeper than its encoder.
T5_SHAPE = {
    "d_model": 8, "d_kv": 6, "num_heads": 3, "d_ff": 12, "num_layers": 3, "num_decoder_layers": 2,
    "relative_attention_num_buckets": 8, "relative_attention_max_distance": 20,
    "decoder_start_token_id": 0,
}  # fmt: skip


class Unsuitable(Exception):
    """These random weights would make a weak or an unsteady test."""


def require(condition: object) -> None:
    if not condition:
        raise Unsuitable


@dataclass
class Family:
    """A folder that has its tokenizer, and how to make and run its model."""

    config: transformers.PreTrainedConfig
    flags: str = ""
    # The source's and the target's, as the tokenizer names them.
    languages: tuple[str, str] | None = None
    starts_from_language: bool = False
    prefix: str = ""
    # A wrong language or prefix, which must give other outputs.
    wrong: str = ""
    generation: Json = field(default_factory=dict)
    has_own_head: bool = False
    # For families where too few random models give varied outputs.
    is_taught: bool = False
    stored_type: torch.dtype = torch.float32


@dataclass(frozen=True)
class Output:
    # Without the decoder's start token.
    ids: list[int]
    text: str
    # By how much the closest choice won, and by how much </s> lost where it came closest.
    margin: float
    gap_to_end: float


class Oracle:
    """Transformers' answers for the folder."""

    def __init__(self, folder: Path, family: Family) -> None:
        family.config.save_pretrained(folder)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        allowed = set(self.tokenizer.get_vocab().values())
        allowed -= {self.tokenizer.unk_token_id, self.tokenizer.pad_token_id}
        self.banned = torch.tensor([i not in allowed for i in range(family.config.vocab_size)])
        self.encode_as(family)

    def encode_as(self, family: Family) -> None:
        self.family = family
        self.language = None
        if family.languages:
            self.tokenizer.src_lang, self.tokenizer.tgt_lang = family.languages
            labels = self.tokenizer(text_target="").input_ids
            (self.language,) = set(labels) - {self.tokenizer.eos_token_id}
        self.sources = [self.tokenizer(family.prefix + line).input_ids for line in SOURCES]
        assert all(self.tokenizer.unk_token_id not in ids for ids in self.sources)

    def draw(self, seed: int) -> None:
        torch.manual_seed(seed)
        model = transformers.AutoModelForSeq2SeqLM.from_config(self.family.config)
        if self.family.has_own_head:
            model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
        randomized(model, torch.float32)
        for name, parameter in model.named_parameters():
            if "embed_positions" in name and self.family.config.model_type != "marian":
                parameter.data.normal_(0, 1)
            # A random decoder repeats one token unless its last input outweighs what is constant.
            if "decoder" in name and name.endswith(("out_proj.weight", ".o.weight")):
                parameter.data *= 0.4
            if "decoder" in name and name.endswith(("fc2.weight", "wo.weight")):
                parameter.data = 3 * (parameter.data - parameter.data.mean(1, keepdim=True))
        # Outputs should end now and then, and the many languages should not crowd out the text.
        rows = model.lm_head.weight.data
        rows[[i for i in self.tokenizer.all_special_ids if i < len(rows)]] *= 0.6
        rows[self.tokenizer.eos_token_id] *= 2
        if hasattr(model, "final_logits_bias"):
            model.final_logits_bias.normal_(0, 0.2)
        if self.family.config.model_type == "bart":
            # Most single bytes are no text.
            for i in range(self.family.config.vocab_size):
                if not is_text(self.tokenizer.decode([i])):
                    model.final_logits_bias[0, i] -= 4
        model.generation_config.update(**self.family.generation)
        self.model = model
        if self.family.is_taught:
            self.teach(random.Random(seed))
        model.to(self.family.stored_type).float()

    def teach(self, rng: random.Random) -> None:
        """Fits the model to made-up outputs. The first runs on, and the others end."""
        end = self.tokenizer.eos_token_id
        tokens = set(self.tokenizer(text_target=" ".join(TARGETS)).input_ids) - {end}
        prefixes = {self.family.prefix, self.family.wrong}
        sources = [prefix + line for prefix in sorted(prefixes) for line in SOURCES]
        inputs = self.tokenizer(sources, padding=True, return_tensors="pt")
        outputs = []
        for length in TAUGHT_LENGTHS * len(prefixes):
            cycle = itertools.cycle(rng.sample(sorted(tokens), 5))
            ids = list(itertools.islice(cycle, length))
            outputs.append(torch.tensor(ids if length == TAUGHT_LENGTHS[0] else [*ids, end]))
        labels = torch.nn.utils.rnn.pad_sequence(outputs, batch_first=True, padding_value=-100)
        optimizer = torch.optim.Adam(self.model.parameters(), 0.02)
        for _ in range(MOST_UPDATES):
            optimizer.zero_grad()
            loss = self.model(**inputs, labels=labels).loss
            if loss < LEAST_LOSS:
                break
            loss.backward()
            optimizer.step()
            if self.family.config.model_type == "marian":
                # As in converted models: Marian's decoder starts from zeros.
                self.model.lm_head.weight.data[self.tokenizer.pad_token_id] = 0

    def save(self, folder: Path) -> None:
        """Later answers come from the files, so that they hold for what was saved."""
        self.model.to(self.family.stored_type).save_pretrained(folder)
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)

    def greedy(self, **changes: object) -> Iterator[Output]:
        for source in self.sources:
            settings = self.model.generation_config.to_diff_dict() | changes | {"num_beams": 1}
            limit = LENGTH_FACTOR * len(source)
            if self.family.starts_from_language:
                settings["decoder_start_token_id"] = self.language
            elif self.language:
                settings["forced_bos_token_id"] = self.language
                limit += 1
            if not settings.keys() & {"max_length", "max_new_tokens"}:
                assert "forced_eos_token_id" not in settings
                settings["max_new_tokens"] = limit
            result = self.model.generate(
                torch.tensor([source]),
                transformers.GenerationConfig(
                    **settings, output_scores=True, return_dict_in_generate=True
                ),
                logits_processor=[lambda _, scores: scores.masked_fill(self.banned, -torch.inf)],
            )
            scores = torch.cat(result.scores)
            best, second = scores.topk(2).values.T
            # A forced token leaves no second choice.
            gaps = (best - scores[:, self.tokenizer.eos_token_id]).where(
                second.isfinite(), torch.inf
            )
            ids = result.sequences[0, 1:].tolist()
            text = self.tokenizer.decode(
                ids, skip_special_tokens=True, clean_up_tokenization_spaces=False
            ).strip()
            yield Output(ids, text, float((best - second).min()), float(gaps.min()))

    def texts(self, **changes: object) -> list[str]:
        return [output.text for output in self.greedy(**changes)]

    def steady(self, **changes: object) -> Iterator[Output]:
        for output in self.greedy(**changes):
            require(output.margin > LEAST_MARGIN and output.text and is_text(output.text))
            # Whether to print a tag is not what these test.
            require("<2" not in output.text)
            yield output

    def favour_the_end(self) -> None:
        """Raises the bias of </s> until only one output runs on, so that a minimum matters."""
        gap = max(output.gap_to_end for output in self.greedy())
        self.model.final_logits_bias[0, self.tokenizer.eos_token_id] += gap - 0.05

    def varied(self) -> list[Output]:
        """The greedy outputs, if each is its own and both ways of ending occur."""
        outputs: list[Output] = []
        for output in self.steady():
            require(len(set(output.ids) - set(self.tokenizer.all_special_ids)) >= 4)
            require(all(output.ids[:8] != other.ids[:8] for other in outputs))
            outputs.append(output)
        limit = self.family.generation.get("max_length", 0) - 1
        ends = {o.ids[-1] == self.tokenizer.eos_token_id and len(o.ids) != limit for o in outputs}
        require(len(ends) == 2)
        return outputs

    def heeds_languages(self) -> bool:
        """Whether a wrong language on either side, or a wrong prefix, changes most outputs."""
        family, right = self.family, self.texts()
        mistakes = [replace(family, prefix=family.wrong)] if family.prefix else []
        if family.languages:
            source, target = family.languages
            pairs = (family.wrong, target), (source, family.wrong)
            mistakes += [replace(family, languages=pair) for pair in pairs]
        changed = []
        for mistake in mistakes:
            self.encode_as(mistake)
            changed.append(sum(a != b for a, b in zip(right, self.texts(), strict=True)))
        self.encode_as(family)
        return all(count > len(right) / 2 for count in changed)

    def is_sharp(self, setting: str, value: int) -> bool:
        """Whether a mistake by one in either direction would show."""
        less, exact, more = (self.texts(**{setting: value + step}) for step in (-1, 0, 1))
        return less != exact != more

    @torch.no_grad()
    def scores(self) -> Iterator[str]:
        start = self.model.generation_config.decoder_start_token_id
        if self.family.starts_from_language:
            start = self.language
        for source, target in zip(self.sources, TARGETS, strict=True):
            labels = self.tokenizer(text_target=target).input_ids
            assert self.tokenizer.unk_token_id not in labels
            inputs = torch.tensor([[start, *labels[:-1]]])
            logits = self.model(torch.tensor([source]), decoder_input_ids=inputs).logits[0]
            steps = zip(logits.log_softmax(-1).tolist(), labels, strict=True)
            yield f"{sum(step[label] for step, label in steps if label != self.language):.5f}"


def is_text(text: str) -> bool:
    return text.isprintable() and "\N{REPLACEMENT CHARACTER}" not in text


def write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("".join(line + "\n" for line in lines), "utf-8")


def write_json(path: Path, value: Json) -> None:
    write_lines(path, [json.dumps(value, indent=2, ensure_ascii=False)])


def read_json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def learn_pieces(path: Path, kind: str, size: int, **options: object) -> list[str]:
    pieces = write_pieces(
        path, TEXT, size, model_type=kind, character_coverage=1, hard_vocab_limit=False,
        num_threads=1, **options,
    )  # fmt: skip
    return [pieces.id_to_piece(i) for i in range(len(pieces))]


def convert_pieces(pieces: Path, tokenizer: Any, keep: bool = False) -> int:
    """Saves the tokenizer that was read from the pieces, and returns its size."""
    tokenizer.save_pretrained(pieces.parent)
    if not keep:
        pieces.unlink()
    return len(tokenizer)


def nllb(folder: Path) -> Family:
    pieces = folder / "sentencepiece.bpe.model"
    learn_pieces(pieces, "bpe", 130, **PLAIN_IDS)
    # A few of the 202 languages, of which some come in two scripts.
    codes = "ace_Arab ace_Latn arb_Arab deu_Latn eng_Latn fra_Latn ron_Latn zho_Hans zho_Hant"
    tokenizer = transformers.NllbTokenizer.from_pretrained(
        folder, extra_special_tokens=codes.split()
    )
    config = transformers.M2M100Config(
        vocab_size=convert_pieces(pieces, tokenizer) + 2,
        tokenizer_class="NllbTokenizer",
        **BART_SHAPE,
    )
    return Family(config, LANGUAGES, ("eng_Latn", "deu_Latn"), wrong="fra_Latn")


def m2m_100(folder: Path) -> Family:
    pieces = folder / "sentencepiece.bpe.model"
    # The ids are not in the order of SentencePiece's.
    own = sorted(learn_pieces(pieces, "bpe", 130, **PLAIN_IDS)[3:])
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *own]
    write_json(folder / "vocab.json", {token: i for i, token in enumerate(tokens)})
    tokenizer = transformers.M2M100Tokenizer(
        str(folder / "vocab.json"),
        str(pieces),
        additional_special_tokens=[f"__{code}__" for code in M2M_100["m2m100"]],
    )
    tokenizer.save_pretrained(folder)
    size = len(tokens) + len(tokenizer.lang_code_to_id) + tokenizer.num_madeup_words
    config = transformers.M2M100Config(vocab_size=size, **BART_SHAPE)
    generation = {"max_length": 20, "num_beams": 5}
    return Family(config, LANGUAGES, ("en", "de"), wrong="fr", generation=generation)


def mbart_config(size: int, **settings: object) -> transformers.MBartConfig:
    return transformers.MBartConfig(
        vocab_size=size, scale_embedding=True, forced_eos_token_id=None, **BART_SHAPE, **settings
    )


def mbart(folder: Path) -> Family:
    pieces = folder / "sentencepiece.bpe.model"
    learn_pieces(pieces, "unigram", 100, **PLAIN_IDS)
    size = convert_pieces(pieces, transformers.MBartTokenizer.from_pretrained(folder), keep=True)
    return Family(
        mbart_config(size), LANGUAGES, ("en_XX", "de_DE"), starts_from_language=True, wrong="fr_XX"
    )


def mbart_50(folder: Path, only_pieces: bool) -> Family:
    pieces = folder / "sentencepiece.bpe.model"
    learn_pieces(pieces, "unigram", 100, **PLAIN_IDS)
    tokenizer = transformers.MBart50Tokenizer.from_pretrained(folder)
    config = mbart_config(
        len(tokenizer),
        activation_function="relu",
        decoder_start_token_id=2,
        tokenizer_class="MBart50Tokenizer",
    )
    family = Family(config, LANGUAGES, ("en_XX", "de_DE"), wrong="fr_XX")
    if only_pieces:
        # As in the published folders, no file gives the ids of the languages.
        special = {role: str(token) for role, token in tokenizer.special_tokens_map.items()}
        write_json(folder / "tokenizer_config.json", special | {"language_codes": "ML50"})
        write_json(
            folder / "special_tokens_map.json", special | {"additional_special_tokens": MBART_50}
        )
        family.stored_type = torch.float16
    else:
        convert_pieces(pieces, tokenizer)
        family.generation = {"max_length": 20, "forced_eos_token_id": 2, "num_beams": 5}
    return family


def bart(folder: Path) -> Family:
    learner = tokenizers.ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    learner.train_from_iterator(TEXT, 340, special_tokens=special, show_progress=False)
    learnt = json.loads(learner.to_str())["model"]
    tokenizer = transformers.BartTokenizer(learnt["vocab"], [*map(tuple, learnt["merges"])])
    tokenizer.save_pretrained(folder)
    generation = {
        "forced_bos_token_id": 0, "forced_eos_token_id": 2, "min_length": 9, "max_length": 20,
        "no_repeat_ngram_size": 3, "num_beams": 4, "length_penalty": 2.0, "early_stopping": True,
    }  # fmt: skip
    # As in bart-large-cnn, the last token, <mask>, has no embedding.
    config = transformers.BartConfig(vocab_size=len(tokenizer) - 1, **BART_SHAPE)
    return Family(config, generation=generation)


def mt5(folder: Path) -> Family:
    pieces = folder / "spiece.model"
    learn_pieces(pieces, "unigram", 100)
    size = convert_pieces(pieces, transformers.T5Tokenizer.from_pretrained(folder, extra_ids=0))
    config = transformers.MT5Config(vocab_size=size + 5, **T5_SHAPE)
    return Family(config, has_own_head=True, is_taught=True)


def t5_tasks(folder: Path) -> Family:
    pieces = folder / "spiece.model"
    learn_pieces(pieces, "unigram", 100)
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder, extra_ids=4)
    tokenizer.add_tokens(["watermill"])
    search = {"early_stopping": True, "max_length": 300, "num_beams": 4}
    tasks = {f"translation_en_to_{code}": search | {"prefix": TASKS[code]} for code in TASKS}
    config = transformers.T5Config(
        vocab_size=convert_pieces(pieces, tokenizer) + 3, task_specific_params=tasks, **T5_SHAPE
    )
    return Family(config, LANGUAGES, prefix=TASKS["de"], wrong=TASKS["fr"], is_taught=True)


def madlad(folder: Path) -> Family:
    pieces = folder / "spiece.model"
    tags = ["<2>", "<2de>", "<2en>", "<2fr>", "<2zh>", "<2zh_Hant>"]
    learn_pieces(pieces, "unigram", 106, user_defined_symbols=tags, **PLAIN_IDS)
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder, extra_ids=0, pad_token="<s>")
    size = convert_pieces(pieces, tokenizer, keep=True)
    # Transformers writes T5's id of <unk>, whatever the vocabulary says.
    saved = read_json(folder / "tokenizer.json")
    saved["model"]["unk_id"] = PLAIN_IDS["unk_id"]
    write_json(folder / "tokenizer.json", saved)
    config = transformers.T5Config(
        vocab_size=size, feed_forward_proj="gated-gelu", tie_word_embeddings=False,
        pad_token_id=1, eos_token_id=2, **T5_SHAPE,
    )  # fmt: skip
    return Family(
        config,
        "--target-lang de",
        prefix="<2de> ",
        wrong="<2fr> ",
        has_own_head=True,
        is_taught=True,
    )


def marian(folder: Path) -> Family:
    files = [folder / name for name in ("source.spm", "target.spm", "vocab.json")]
    tokens = ["</s>", "<unk>", *learn_pieces(files[0], "bpe", 130)[3:], "<pad>"]
    shutil.copyfile(files[0], files[1])
    write_json(files[2], {token: i for i, token in enumerate(tokens)})
    transformers.MarianTokenizer(*map(str, files)).save_pretrained(folder)
    config = transformers.MarianConfig(
        vocab_size=len(tokens), eos_token_id=0, pad_token_id=len(tokens) - 1,
        decoder_start_token_id=len(tokens) - 1, forced_eos_token_id=None, **BART_SHAPE,
    )  # fmt: skip
    return Family(config, is_taught=True)


def own_config(oracle: Oracle) -> dict[str, Json]:
    """Requires that each limit in the folder's generation config shows in the outputs."""
    generation = oracle.family.generation
    if "min_length" in generation:
        oracle.favour_the_end()
    oracle.varied()
    require(oracle.heeds_languages())
    for setting in ("min_length", "no_repeat_ngram_size", "max_length"):
        require(setting not in generation or oracle.is_sharp(setting, generation[setting]))
    return {"greedy": {}}


def other_configs(oracle: Oracle) -> dict[str, Json]:
    """Settings that are chosen from the plain outputs, so that each changes them."""
    plain = oracle.varied()
    ids = max((output.ids for output in plain), key=len)
    pairs = [list(pair) for pair in itertools.pairwise(ids) if pair[0] != pair[1]]
    lengths = sorted(len(output.ids) for output in plain)[:-1]
    least = next((n for n in lengths if oracle.is_sharp("min_new_tokens", n)), 0)
    require(least)
    configs: dict[str, Json] = {
        "repetition_penalty": {"repetition_penalty": 1.5},
        "no_repeat_ngram_size": {"no_repeat_ngram_size": 2},
        "bad_words_ids": {"bad_words_ids": [pairs[0]]},
        "suppress_tokens": {"suppress_tokens": pairs[1]},
        "begin_suppress_tokens": {"begin_suppress_tokens": [ids[0]]},
        "min_new_tokens": {"min_new_tokens": least},
        "min_length": {"min_length": least + 1},
        "max_new_tokens": {"max_new_tokens": 6},
        "max_length": {"max_length": 6, "forced_eos_token_id": 0},
        "forced_bos_token_id": {"forced_bos_token_id": oracle.sources[0][0]},
    }
    texts = {name: [o.text for o in oracle.steady(**config)] for name, config in configs.items()}
    require([output.text for output in plain] not in texts.values())
    # Banning a token at every step must not do for banning it first, or after another.
    require(texts["begin_suppress_tokens"] != oracle.texts(suppress_tokens=[ids[0]]))
    require(texts["bad_words_ids"] != oracle.texts(suppress_tokens=pairs[0][1:]))
    return {"plain": {}} | configs


MAKERS: dict[str, Callable[[Path], Family]] = {
    "nllb": nllb,
    "m2m-100": m2m_100,
    "mbart": mbart,
    "mbart-50": partial(mbart_50, only_pieces=False),
    "mbart-50-pieces": partial(mbart_50, only_pieces=True),
    "bart": bart,
    "mt5": mt5,
    "t5-tasks": t5_tasks,
    "madlad": madlad,
    "generation": marian,
}


def make(name: str) -> None:
    folder = FAMILIES / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    family = MAKERS[name](folder)
    oracle = Oracle(folder, family)
    for seed in range(MOST_SEEDS):
        oracle.draw(seed)
        try:
            configs = other_configs(oracle) if name == "generation" else own_config(oracle)
        except Unsuitable:
            continue
        print(f"{name}: seed {seed}", flush=True)
        break
    else:
        sys.exit(f"{name}: no seed gives a suitable model")
    drawn = oracle.texts()
    oracle.save(folder)
    assert oracle.texts() == drawn
    write_lines(folder / "flags.txt", [family.flags])
    write_lines(folder / "scores.txt", list(oracle.scores()))
    plain = read_json(folder / "generation_config.json")
    # With this mark, Transformers may rebuild the settings from config.json.
    plain.pop("_from_model_config", None)
    for stem, changes in configs.items():
        write_lines(folder / f"{stem}.txt", oracle.texts(**changes))
        if changes:
            write_json(folder / f"{stem}.json", plain | changes)


def main() -> None:
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for name in sys.argv[1:] or MAKERS:
        make(name)
    write_lines(FAMILIES / "sources.txt", SOURCES)
    write_lines(FAMILIES / "targets.txt", TARGETS)


if __name__ == "__main__":
    main()
