"""Reads the CUDA module's machine code for what it tells of its speed without a GPU."""

import os
import re
import subprocess
from importlib.metadata import files

import pytest

# The table by which sine and cosine reduce a huge angle. Only the interpreter's functions have it.
ANGLE_TABLE_BYTES = 32
ON_TENSOR_CORES = ["attendOnCores", "QueriesOnCores", "KeysOnCores", "multiplyWeights"]


def program(package, name):
    return next(file.locate() for file in files(package) if file.name == name)


@pytest.fixture(scope="module")
def dump(build):
    module = build / "lib/libweft_cuda.so"
    if not module.exists():
        pytest.skip("nvcc was not found, so there is no CUDA module")
    path = str(program("nvidia-cuda-nvdisasm", "nvdisasm").parent)

    def run(*flags):
        command = [program("nvidia-cuda-cuobjdump", "cuobjdump"), *flags, module]
        return subprocess.check_output(command, text=True, env=os.environ | {"NVDISASM_PATH": path})

    return run


@pytest.fixture(scope="module")
def kernels(dump):
    """The instructions of each of weft's kernels for an H100, by its mangled name."""
    parts = re.split(r"Function : (\S+)", dump("-sass", "-arch", "sm_90"))[1:]
    return {
        name: code for name, code in zip(parts[::2], parts[1::2], strict=True) if "weft" in name
    }


def named(kernels, part):
    found = [code for name, code in kernels.items() if part in name]
    assert found, part
    return found


def test_every_generation_has_machine_code(dump):
    assert {"75", "80", "90"} <= set(re.findall(r"sm_(\d+)", dump("-lelf")))


@pytest.mark.parametrize("part", ON_TENSOR_CORES)
def test_tensor_cores_multiply_and_sum_in_float32(kernels, part):
    for code in named(kernels, part):
        assert re.search(r"HMMA\.\d+\.F32", code) and "LDSM" in code


@pytest.mark.parametrize("part", ON_TENSOR_CORES)
def test_tiles_are_copied_asynchronously(kernels, part):
    assert all(re.search(r"LDGSTS\S*\.128", code) for code in named(kernels, part))


@pytest.mark.parametrize("part", ["interpret", "attendOneQuery", "CrossEntropy"])
def test_loads_take_16_bytes(kernels, part):
    assert all(re.search(r"LDG?\.E\.128", code) for code in named(kernels, part))


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90"])
def test_no_kernel_spills(dump, kernels, architecture):
    usage = dump("-res-usage", "-arch", architecture)
    stacks = dict(re.findall(r"Function (\S+):\s+REG:\d+ STACK:(\d+)", usage))
    for name in kernels:
        has_angles = re.search("interpret|multiplyWeights", name)
        assert int(stacks[name]) <= (ANGLE_TABLE_BYTES if has_angles else 0), name
