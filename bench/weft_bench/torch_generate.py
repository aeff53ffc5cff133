"""Transformers' side of generating on a GPU.

Usage: python -m weft_bench.torch_generate MODEL_FOLDER DEVICE NEW_TOKENS
"""

import sys
import time
from typing import Any

import torch
from transformers import AutoModelForCausalLM, logging

from .harness import Record
from .serve import serve_calls


class Side:
    def __init__(self, folder: str, device: str, tokens: str) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16)
        self.model = model.to(device)
        self.device = device
        self.tokens = int(tokens)

    def generate(self, prompt: list[int]) -> Record:
        start = time.perf_counter()
        ids = torch.tensor([prompt], device=self.device)
        lengths = {"max_new_tokens": self.tokens, "min_new_tokens": self.tokens}
        answer = self.model.generate(ids, do_sample=False, **lengths)[0, len(prompt) :].tolist()
        return {"seconds": time.perf_counter() - start, "answer": answer}

    def judge(self, prompt: list[int], answer: list[int]) -> Record:
        """How far the answer's tokens lie below the best in float32. The model stays in that."""
        ids = torch.tensor([prompt + answer], device=self.device)
        with torch.no_grad():
            logits = self.model.float()(ids).logits[0, len(prompt) - 1 : -1]
        logits[:, self.model.generation_config.eos_token_id] = -torch.inf
        chosen = logits.gather(1, ids[0, len(prompt) :, None])[:, 0]
        return {"shortfall": (logits.amax(1) - chosen).mean().item()}


if __name__ == "__main__":
    serve_calls(Side(*sys.argv[1:]))
