"""The published models in their ONNX form, on ONNX Runtime or OpenVINO.

Usage: python -m weft_bench.onnx_published RESULTS.npz THREADS MODE ENGINE WORKLOAD MODEL.onnx

MODE is like "2 x 1 threads, batches of 8": workers, the threads of each, and the size of a batch.
It checks one step against weft's, then serves timings.
"""

# The peers are too large to install for a lint run.

import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

import numpy as np

from .results import Array, Arrays, check, load
from .serve import serve

# Gives the first output for a batch.
Worker = Callable[[Arrays], Array]
# The batches, what makes a result of each one's output, and the rows that those results are for.
Work = tuple[list[Arrays], Callable[[Arrays, Array], Array], Array]


def _has_one_shape(batches: list[Arrays]) -> bool:
    """An engine plans better for a shape that it knows."""
    return len({values.shape for batch in batches for values in batch.values()}) == 1


def onnxruntime(model: str, batches: list[Arrays], workers: int, threads: int) -> list[Worker]:
    # Its telemetry starts with the library, and so has to be off before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime import InferenceSession, SessionOptions

    options = SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    if _has_one_shape(batches):
        options.add_free_dimension_override_by_name("batch", len(next(iter(batches[0].values()))))
    session = InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return [lambda batch: session.run(None, batch)[0]] * workers


def openvino(model: str, batches: list[Arrays], workers: int, threads: int) -> list[Worker]:
    # The package imports its converter if it can, and that reports the import to its makers. The
    # runtime has no telemetry, and reads ONNX without the converter.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    from openvino import Core

    assert "openvino_telemetry" not in sys.modules
    core = Core()
    network = core.read_model(model)
    if _has_one_shape(batches):
        network.reshape({name: list(values.shape) for name, values in batches[0].items()})
    properties = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": workers * threads,
        "NUM_STREAMS": str(workers),
        # Otherwise two threads of one core count as one.
        "ENABLE_HYPER_THREADING": True,
    }
    compiled = core.compile_model(network, "CPU", properties)

    def infer(request: Array, batch: Arrays) -> Array:
        return request.infer(batch, share_inputs=True, share_outputs=True)[0]

    return [partial(infer, compiled.create_infer_request()) for _ in range(workers)]


def minilm(inputs: Arrays, size: int) -> Work:
    """In batches sorted by length. The longest go first, so that the workers end together."""
    lengths = inputs["lengths"].ravel().astype(np.int64)
    sentences = np.split(inputs["ids"].ravel().astype(np.int64), lengths.cumsum()[:-1])
    order = np.argsort(-lengths)

    def padded(part: Array) -> Arrays:
        ids = np.stack([np.pad(sentences[i], (0, lengths[part[0]] - lengths[i])) for i in part])
        return {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}

    def pooled(batch: Arrays, states: Array) -> Array:
        sums = np.einsum("stw,st->sw", states, batch["attention_mask"].astype(np.float32))
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    return [padded(order[i : i + size]) for i in range(0, len(order), size)], pooled, order


def resnet(inputs: Arrays, size: int) -> Work:
    images = np.ascontiguousarray(inputs["images"].transpose(0, 3, 1, 2))
    batches = [{"images": images[i : i + size]} for i in range(0, len(images), size)]
    return batches, lambda _, logits: logits.copy(), np.arange(len(images))


ENGINES = {engine.__name__: engine for engine in (onnxruntime, openvino)}
WORKLOADS = {workload.__name__: workload for workload in (minilm, resnet)}


def main() -> None:
    file, _, mode, engine, name, model = sys.argv[1:]
    workers, threads, size = map(int, re.findall(r"\d+", mode))
    inputs = load(file)
    batches, finish, rows = WORKLOADS[name](inputs, size)
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in ENGINES[engine](model, batches, workers, threads):
        idle.put(worker)

    def compute(batch: Arrays) -> Array:
        worker = idle.get()
        result = finish(batch, worker(batch))
        idle.put(worker)
        return result

    with ThreadPoolExecutor(workers) as pool:

        def step() -> Array:
            return np.concatenate(list((pool.map if workers > 1 else map)(compute, batches)))

        check("the result", step(), inputs["result"][rows])
        serve(step)


if __name__ == "__main__":
    main()
