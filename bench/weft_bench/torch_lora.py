"""PyTorch's side of LoRA. It checks its first step against weft's, then serves timings.

Usage: torch_lora RESULTS.npz THREADS MODEL_FOLDER
"""

import sys
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForCausalLM, logging

from .results import check, load
from .serve import serve


def main(results: str, threads: str, folder: str) -> None:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.set_num_threads(int(threads))
    torch.set_flush_denormal(True)
    first = {key: torch.from_numpy(values) for key, values in load(results).items()}
    model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    inject_adapter_in_model(
        LoraConfig(r=8, lora_alpha=8, target_modules=["q_proj", "v_proj"]), model
    )
    adapters = {
        name.replace(".default", ""): parameter
        for name, parameter in model.named_parameters()
        if parameter.requires_grad
    }
    for name, parameter in adapters.items():
        parameter.data.copy_(first[name])
    adam = torch.optim.Adam(adapters.values(), 1e-4, fused=True)
    ids = first["ids"]

    def differentiate() -> Tensor:
        adam.zero_grad()
        loss = functional.cross_entropy(
            model(ids[:, :-1], use_cache=False).logits.flatten(0, 1), ids[:, 1:].flatten()
        )
        loss.backward()
        return loss

    def step() -> None:
        differentiate()
        adam.step()

    check("the loss", differentiate().detach(), first["loss"])
    for name, parameter in adapters.items():
        check(f"the gradient of {name}", parameter.grad, first[f"gradient of {name}"])
    serve(step)


if __name__ == "__main__":
    main(*sys.argv[1:])
