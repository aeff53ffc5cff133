"""PyTorch's side of the published models. It checks one step against weft's, then serves timings.

Usage: python -m weft_bench.torch_published RESULTS.npz THREADS MODE WORKLOAD MODEL_FOLDER SIZE

MODE is eager or compiled, for minilm followed by the sentences in a batch.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch._inductor.config
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel, logging

from .results import check, load
from .serve import serve
from .torch_resnet import load_resnet

Step = Callable[[], Tensor]
Compiler = Callable[..., Any]


def minilm(inputs: dict[str, Tensor], folder: str, batch: int, compiler: Compiler) -> Step:
    """In batches sorted by length, as sentence-transformers does."""
    model = AutoModel.from_pretrained(folder, add_pooling_layer=False, attn_implementation="sdpa")
    lengths = inputs["lengths"].flatten()
    sentences = inputs["ids"].flatten().split(lengths.tolist())
    order = lengths.argsort()
    padded = [
        torch.nn.utils.rnn.pad_sequence([sentences[i] for i in part], batch_first=True)
        for part in order.split(batch)
    ]

    def embed(ids: Tensor) -> Tensor:
        mask = ids > 0
        states = model(ids, attention_mask=mask).last_hidden_state
        return functional.normalize((states * mask[..., None]).sum(1))

    run = compiler(embed, dynamic=True)
    return lambda: torch.cat([run(ids) for ids in padded])[order.argsort()]


def gpt2(inputs: dict[str, Tensor], folder: str, count: int, compiler: Compiler) -> Step:
    """A bare loop with a fixed cache, which spares it the overhead of Transformers' generate."""
    stored = load_file(f"{folder}/model.safetensors")
    p = {name.removeprefix("transformer."): value.clone() for name, value in stored.items()}
    prompt = inputs["prompt"].flatten()
    layers, width = sum(name.endswith("ln_1.bias") for name in p), p["wte.weight"].shape[1]
    capacity = len(prompt) + count
    caches = [torch.zeros(2, 1, width // 64, capacity, 64) for _ in range(layers)]

    def dense(name: str, x: Tensor) -> Tensor:
        return torch.addmm(p[f"{name}.bias"], x, p[f"{name}.weight"])

    def norm(name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(x, [width], p[f"{name}.weight"], p[f"{name}.bias"])

    def following(tokens: Tensor, positions: Tensor) -> Tensor:
        x = p["wte.weight"][tokens] + p["wpe.weight"][positions]
        visible = torch.arange(capacity) <= positions[:, None]
        for layer, cache in enumerate(caches):
            name = f"h.{layer}"
            qkv = dense(f"{name}.attn.c_attn", norm(f"{name}.ln_1", x))
            qkv = qkv.view(len(tokens), 3, 1, -1, 64).permute(1, 2, 3, 0, 4)
            cache.index_copy_(3, positions, qkv[1:])
            y = functional.scaled_dot_product_attention(qkv[0], cache[0], cache[1], visible)
            x = x + dense(f"{name}.attn.c_proj", y[0].transpose(0, 1).flatten(1))
            y = dense(f"{name}.mlp.c_fc", norm(f"{name}.ln_2", x))
            x = x + dense(f"{name}.mlp.c_proj", functional.gelu(y, approximate="tanh"))
        return functional.linear(norm("ln_f", x[-1:]), p["wte.weight"]).argmax(1)

    after_one = compiler(following)

    def step() -> Tensor:
        tokens = [following(prompt, torch.arange(len(prompt)))]
        for position in range(len(prompt), capacity - 1):
            tokens.append(after_one(tokens[-1], torch.tensor([position])))
        return torch.cat(tokens)

    return step


def resnet(inputs: dict[str, Tensor], folder: str, trains: bool, compiler: Compiler) -> Step:
    model = load_resnet(folder).train(trains)
    model.to(memory_format=torch.channels_last)
    images, labels = inputs["images"].permute(0, 3, 1, 2), inputs["labels"].flatten()
    sgd = torch.optim.SGD(model.parameters(), 1e-4, momentum=0.9, fused=True)
    run = compiler(model)

    def step() -> Tensor:
        logits: Tensor = run(images)
        if trains:
            sgd.zero_grad()
            functional.cross_entropy(logits, labels).backward()
            sgd.step()
        return logits

    return step


def main() -> None:
    file, threads, mode, name, folder, size = sys.argv[1:]
    trains = name == "resnet-train"
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.set_num_threads(int(threads))
    torch.set_flush_denormal(True)
    torch.set_grad_enabled(trains)
    inputs = {key: torch.from_numpy(values) for key, values in load(file).items()}
    inputs = {key: x if x.is_floating_point() else x.long() for key, x in inputs.items()}
    # Freezing folds the norms into the convolutions, and packs the weights once.
    torch._inductor.config.freezing = not trains
    compiler = partial(torch.compile, disable=mode.startswith("eager"))
    if name == "minilm":
        step = minilm(inputs, folder, int(mode.split()[-1]), compiler)
    elif name == "gpt2":
        step = gpt2(inputs, folder, int(size), compiler)
    else:
        step = resnet(inputs, folder, trains, compiler)

    step()
    if name != "gpt2":
        check("the result", step().detach(), inputs["result"])
    elif not step().equal(inputs["result"].flatten()):
        raise SystemExit("weft and PyTorch generate different tokens")
    serve(step)


if __name__ == "__main__":
    main()
