"""weft's side of LoRA on a Llama. It saves its first step for the peer, then serves timings.

Usage: weft_lora RESULTS.npz THREADS MODEL_FOLDER SEQUENCES TOKENS
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import weft
from weft import nn, optim

from .serve import serve

RANK = 8


def adapted(name: str, outputs: int, x: weft.Expr) -> weft.Expr:
    low = nn.Linear(f"{name}.lora_A", RANK, bias=False)(x)
    change = nn.Linear(f"{name}.lora_B", outputs, bias=False)(low)
    return nn.Linear(name, outputs, bias=False)(x) + change


def layer(name: str, config: dict[str, Any], x: weft.Expr) -> weft.Expr:
    def dense(part: str, outputs: int, y: weft.Expr) -> weft.Expr:
        return nn.Linear(f"{name}.{part}", outputs, bias=False)(y)

    width, inner, base = config["hidden_size"], config["intermediate_size"], config["rope_theta"]
    heads, key_heads = config["num_attention_heads"], config["num_key_value_heads"]
    key_width = width // heads * key_heads

    y = nn.RmsNorm(f"{name}.input_layernorm", config["rms_norm_eps"])(x)
    q = weft.rotary_embedding(adapted(f"{name}.self_attn.q_proj", width, y), heads=heads, base=base)
    k = weft.rotary_embedding(dense("self_attn.k_proj", key_width, y), heads=key_heads, base=base)
    v = adapted(f"{name}.self_attn.v_proj", key_width, y)
    y = weft.attention(q, k, v, heads=heads, key_heads=key_heads, causal=True)
    x = x + dense("self_attn.o_proj", width, y)

    y = nn.RmsNorm(f"{name}.post_attention_layernorm", config["rms_norm_eps"])(x)
    y = weft.swish(dense("mlp.gate_proj", inner, y)) * dense("mlp.up_proj", inner, y)
    return x + dense("mlp.down_proj", width, y)


def main(results: str, threads: str, folder: str, sequences: str, tokens: str) -> None:
    config = json.loads(Path(folder, "config.json").read_text())
    words = config["vocab_size"]
    ids = np.random.default_rng(1).integers(words, size=(int(sequences), int(tokens) + 1))
    graph = weft.Graph(seed=1, threads=int(threads))
    graph.load(Path(folder, "model.safetensors"), strict=False)
    for parameter in graph.parameters.values():
        parameter.trainable = False
    adam = optim.Adam(graph)

    def differentiate() -> weft.Expr:
        graph.clear()
        x = nn.Embedding("model.embed_tokens", words, config["hidden_size"])(
            graph.indices(ids[:, :-1])
        )
        for number in range(config["num_hidden_layers"]):
            x = layer(f"model.layers.{number}", config, x)
        x = nn.RmsNorm("model.norm", config["rms_norm_eps"])(x)
        loss = weft.cross_entropy(
            nn.Linear("model.embed_tokens", words, bias=False)(x), ids[:, 1:]
        ).mean()
        graph.backward(loss)
        return loss

    def step() -> None:
        differentiate()
        adam.update(1e-4)

    first: dict[str, Any] = {"ids": ids, "loss": differentiate().value}
    for name, parameter in graph.parameters.items():
        if parameter.trainable:
            first |= {name: parameter.value, f"gradient of {name}": parameter.grad}
    np.savez(results, **first)
    serve(step)


if __name__ == "__main__":
    main(*sys.argv[1:])
