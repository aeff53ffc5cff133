"""Writes folders/: tiny random models as Transformers saves them, with what it computes for them.

Needs torch, transformers and sentencepiece.
"""

import json
import shutil
from pathlib import Path

import torch
import transformers
from tiny_models import randomized, write_pieces

FOLDERS = Path(__file__).with_name("folders")
SOURCES = ["the red fox sleeps", "a dog", "one small bird sings near the old mill " * 3 + "today"]
TARGETS = ["der rote fuchs ruht", "ein hund", "ein kleiner vogel singt bei der alten quelle " * 2]
NEW_TOKENS = 4


def write_answers(folder, model, source_ids, target_ids, to_text, banned):
    model = model.float()
    scores, translations = [], []
    for source, target in zip(SOURCES, TARGETS, strict=True):
        ids, labels = torch.tensor([source_ids(source)]), torch.tensor([target_ids(target)])
        scores.append(
            f"{-model(ids, labels=labels, use_cache=False).loss.item() * labels.numel():.5f}\n"
        )
        output = model.generate(
            ids, num_beams=1, max_new_tokens=NEW_TOKENS * ids.numel(), suppress_tokens=banned
        )
        translations.append(to_text(output[0].tolist()[1:]) + "\n")
    (folder / "scores.txt").write_text("".join(scores))
    (folder / "greedy.txt").write_text("".join(translations))


def marian(folder, separate, stored_type, zipped):
    pieces = [write_pieces(folder / "source.spm", SOURCES, 40)]
    pieces.append(write_pieces(folder / "target.spm", TARGETS, 48))
    lists = [sorted({p.id_to_piece(i) for i in range(3, len(p))}) for p in pieces]
    if not separate:
        lists = [sorted({*lists[0], *lists[1]})] * 2
    tokens = [["</s>", "<unk>", *own, "<pad>"] for own in lists]
    for name, own in zip(["vocab.json", "target_vocab.json"][: 1 + separate], tokens, strict=False):
        (folder / name).write_text(json.dumps({token: i for i, token in enumerate(own)}))
    config = transformers.MarianConfig(
        vocab_size=len(tokens[0]), decoder_vocab_size=len(tokens[1]), d_model=8, encoder_layers=1,
        decoder_layers=2, encoder_attention_heads=2, decoder_attention_heads=2, encoder_ffn_dim=12,
        decoder_ffn_dim=10, max_position_embeddings=400, scale_embedding=not separate,
        activation_function="gelu" if separate else "swish", eos_token_id=0,
        share_encoder_decoder_embeddings=not separate, pad_token_id=len(tokens[0]) - 1,
        decoder_start_token_id=len(tokens[1]) - 1, forced_eos_token_id=None,
    )  # fmt: skip
    model = randomized(transformers.MarianMTModel(config), stored_type)
    model.final_logits_bias.normal_(0, 0.1)
    config.save_pretrained(folder)
    state = model.state_dict()
    if not separate:
        state = {name: value for name, value in state.items() if "embed_positions" not in name}
    torch.save(state, folder / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)

    def ids_of(side):
        return lambda text: [*map(tokens[side].index, pieces[side].encode(text, out_type=str)), 0]

    def to_text(ids):
        return "".join(tokens[1][i] for i in ids if i != 0).replace("▁", " ").strip()

    write_answers(folder, model, ids_of(0), ids_of(1), to_text, [1, len(tokens[1]) - 1])


def t5(folder, gated, stored_type):
    pieces = write_pieces(folder / "spiece.model", SOURCES + TARGETS, 56)
    config = transformers.T5Config(
        vocab_size=64, d_model=8, d_kv=6, num_heads=3, d_ff=12, num_layers=3, num_decoder_layers=2,
        relative_attention_num_buckets=8, relative_attention_max_distance=20,
        feed_forward_proj="gated-gelu" if gated else "relu", tie_word_embeddings=not gated,
        decoder_start_token_id=5 if gated else 0,
    )  # fmt: skip
    model = transformers.T5ForConditionalGeneration(config)
    if gated:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    randomized(model, stored_type).save_pretrained(folder, max_shard_size="8KB" if gated else "1GB")

    def ids_of(text):
        return [*pieces.encode(text), 1]

    write_answers(folder, model, ids_of, ids_of, pieces.decode, [0, 2, *range(len(pieces), 64)])


def main():
    shutil.rmtree(FOLDERS, ignore_errors=True)
    torch.manual_seed(1)
    makers = {
        "marian-zipped": lambda folder: marian(folder, False, torch.float32, True),
        "marian-separate-half": lambda folder: marian(folder, True, torch.float16, False),
        "t5-tied": lambda folder: t5(folder, False, torch.float32),
        "t5-gated-sharded": lambda folder: t5(folder, True, torch.bfloat16),
    }
    for name, make in makers.items():
        (FOLDERS / name).mkdir(parents=True)
        make(FOLDERS / name)
    for name, lines in [("sources.txt", SOURCES), ("targets.txt", TARGETS)]:
        (FOLDERS / name).write_text("".join(line.strip() + "\n" for line in lines))


main()
