"""ResNet-18 in PyTorch. As a program, it exports the model for the peers that read ONNX.

Usage: python -m weft_bench.torch_resnet MODEL_FOLDER MODEL.onnx
"""

import sys
import warnings
from typing import Any

import timm
import torch
from safetensors.torch import load_file


def load_resnet(folder: str) -> Any:
    model = timm.create_model("resnet18")
    model.load_state_dict(load_file(f"{folder}/model.safetensors"))
    return model


def export(folder: str, file: str) -> None:
    # The newer exporter needs another package, and has nothing more to give for this model.
    warnings.simplefilter("ignore", DeprecationWarning)
    torch.onnx.export(
        load_resnet(folder).eval(),
        (torch.zeros(1, 3, 224, 224),),
        file,
        input_names=["images"],
        dynamic_axes={"images": {0: "batch"}},
        dynamo=False,
    )


if __name__ == "__main__":
    export(*sys.argv[1:])
