"""Writes published.npz: what PyTorch computes. It needs torch, timm and transformers."""

import numpy as np
import published_inputs as inputs
import timm
import torch
from transformers import AutoModel, AutoModelForCausalLM


def resnet():
    model = timm.create_model("hf_hub:" + inputs.NAMES["resnet"], pretrained=True).double()
    images, labels = (torch.from_numpy(array) for array in inputs.images())
    images = images.permute(0, 3, 1, 2).double()
    results = {"logits": model.eval()(images).detach().numpy()}
    torch.nn.functional.cross_entropy(model.train()(images), labels).backward()
    for name, parameter in model.named_parameters():
        results[f"gradient:{name}"] = inputs.sketch(parameter.grad.numpy())
    return results


@torch.no_grad()
def minilm():
    model = AutoModel.from_pretrained(inputs.NAMES["minilm"])
    means = [model(torch.tensor([ids])).last_hidden_state.mean(1) for ids in inputs.sentences()]
    return torch.nn.functional.normalize(torch.cat(means)).numpy()


def gpt2():
    model = AutoModelForCausalLM.from_pretrained(inputs.NAMES["gpt2"])
    prompt = torch.tensor([inputs.prompt()])
    tokens = model.generate(
        prompt, max_new_tokens=inputs.NEW_TOKENS, do_sample=False, eos_token_id=None
    )
    return tokens[0, prompt.shape[1] :].numpy()


arrays = {name: array.astype("f4") for name, array in resnet().items()}
np.savez(inputs.EXPECTED, **arrays, embeddings=minilm(), tokens=gpt2())
