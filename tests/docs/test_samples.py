"""Runs the manual's samples, in a folder with small files of the names that they use."""

import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
# A page's key is its path without the suffix, so `-k guides/serve` picks that page's tests.
PAGES = {
    str(page.relative_to(ROOT).with_suffix("")): page
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
BLOCKS = {key: BLOCK.findall(page.read_text()) for key, page in PAGES.items()}
# In a transcript, a command follows "$ " and goes on after each line that ends in a backslash.
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*\n)", re.M)

TINY = "--after 2u --dim-emb 32 --transformer-dim-ffn 32 --max-length-factor 1"
SMALLER = {
    "8000 8000": "120 120",
    "--after 10e": TINY,
    # The random weights that stand in for t5-small would teach a student nothing.
    "--teacher tuned.npz": "--teacher model.npz",
    "-m t5-small tuned.npz": "--max-length-factor 1 -m t5-small model.npz",
    "-m student.npz\n": "-m student.npz --after 2u --dim-emb 64 --transformer-dim-ffn 64\n",
    "-t memory.tmx": "--after 2u --max-length-factor 1 -t memory.tmx",
}
PUBLISHED_MODELS = ["google-t5/t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"]
LANGUAGE_MODELS = {
    "SmolLM2-135M-Instruct": "llama",
    "Qwen3-4B": "qwen3",
    "translategemma-4b-it": "gemma3-multimodal",
}
# CI itself runs the make targets, and tests/packaging installs the packages.
STAND_INS = {
    "make": f"exec '{shutil.which('make')}' --dry-run -C '{ROOT}' \"$@\"",
    "docker": f"test -f '{ROOT}/Dockerfile'",
    "pip": f"test -f '{ROOT}/pyproject.toml'",
    "weft": f"""[ "$1" = serve ] || exec '{sys.executable}' -m weft "$@"
        # A server runs until it is ready, and only ever listens on the loopback address.
        '{sys.executable}' -m weft "$@" --host 127.0.0.1 --port 0 2> server.log &
        until grep -q listening server.log || ! kill -0 $!; do sleep 0.1; done
        kill $!; cat server.log >&2; wait $!""",
    "mpirun": f"exec '{shutil.which('mpirun')}' --allow-run-as-root --oversubscribe "
    '--mca btl self,vader --mca oob_tcp_if_include lo "$@"',
}


def rounded(text):
    return re.sub(r"\d+\.\d+", lambda number: str(round(float(number[0]))), text)


def samples(language):
    return [
        pytest.param(text, id=f"{page}-{number}")
        for page, blocks in BLOCKS.items()
        for number, (kind, text) in enumerate(blocks)
        if kind == language
    ]


@pytest.fixture
def run(sh, toy, build, serve, tmp_path, request):
    shutil.copytree(toy, tmp_path, dirs_exist_ok=True)
    for name in ["text", "text.en"]:
        shutil.copy(toy / "test.en", tmp_path / name)
    folders = ROOT / "tests/pytorch/folders"
    shutil.copytree(folders / "t5-tied", tmp_path / "t5-small")
    shutil.copytree(ROOT / "tests/pytorch/families/nllb", tmp_path / "nllb-200")
    for name, tiny in LANGUAGE_MODELS.items():
        shutil.copytree(ROOT / "tests/pytorch/language" / tiny, tmp_path / name)
    with zipfile.ZipFile(tmp_path / "opus-2020-02-26.zip", "w") as archive:
        for name in ["model.npz", "vocab.spm"]:
            archive.write(toy / name, name)
    np.save(tmp_path / "images.npy", np.zeros((70, 4), np.float32))
    np.save(tmp_path / "labels.npy", np.zeros(70, np.int64))
    (tmp_path / "build").symlink_to(build)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "bin").mkdir()
    for name, script in STAND_INS.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    environment = {
        "PATH": f"{tmp_path}/bin:{build}/bin:{os.environ['PATH']}",
        "WEFT_GPU_MODULE": build / "lib/libemulated_gpu.so",
    }

    def run_sample(command, text=""):
        for name in PUBLISHED_MODELS:
            if name in command + text:
                request.getfixturevalue("download")(name)
        if "localhost:5000" in command:
            server = serve("-m", request.getfixturevalue("t5"), "-g", "int8")
            command = command.replace("localhost:5000", f"--noproxy '*' {server.url}")
        return sh(command.replace("~/", f"'{tmp_path}'/"), tmp_path, environment)

    return run_sample


def test_every_block_is_of_a_kind_that_is_run():
    kinds = {kind for blocks in BLOCKS.values() for kind, _ in blocks}
    deployed = {"yaml", "ini", "nginx"}  # in tests/server
    assert kinds == {"sh", "console", "cpp", "python", "cmake", "text", *deployed}


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def leads_somewhere(link, page):
    file, _, anchor = link.partition("#")
    target = page.parent / (file or page.name)
    if not anchor or not target.exists():
        return target.exists()
    titles = re.findall(r"^#+ (.*)", prose_of(target), re.M)
    return anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    assert [link for link in links if not leads_somewhere(link, page)] == []


@pytest.mark.parametrize("text", samples("sh"))
def test_commands(run, text):
    for large, small in SMALLER.items():
        text = text.replace(large, small)
    if re.match(r"(mpirun.*)?weft train (?!--pretrained)", text):
        run("rm model.npz*; sed -i 's/^after:.*/after: 2u/' train.yml")
    run(text)


def test_training_config(run, tmp_path):
    (tmp_path / "train.yml").write_text(dict(BLOCKS["docs/guides/train"])["yaml"])
    run(f"rm model.npz* vocab.spm; weft train -c train.yml --dim-vocabs 120 120 {TINY}")
    assert (tmp_path / "model.npz.best-chrf.npz").exists()


@pytest.mark.parametrize("text", samples("console"))
def test_transcripts(run, text):
    printed = run("".join(COMMAND.findall(text)))
    assert rounded(printed) == rounded(COMMAND.sub("", text))


@pytest.mark.parametrize(
    "page", sorted({sample.id.rsplit("-", 1)[0] for sample in samples("python")})
)
def test_python(run, tmp_path, page):
    text = "".join(text for kind, text in BLOCKS[page] if kind == "python")
    (tmp_path / "sample.py").write_text(text)
    printed = run(f"'{sys.executable}' sample.py", text)
    assert all(shown in printed for shown in re.findall(r"print\(.*  # (.*)", text))


@pytest.mark.parametrize("text", samples("cmake"))
def test_cmake(run, tmp_path, text):
    head = f"project(mine CXX)\nadd_executable(my_program {ROOT}/examples/first_graph.cpp)\n"
    (tmp_path / "CMakeLists.txt").write_text(head + text)
    run("cmake --install build --prefix ~/weft && cmake -B mine -DCMAKE_PREFIX_PATH=~/weft")
    assert "loss" in run("cmake --build mine && mine/my_program")


FRAGMENTS = {
    page: texts
    for page, blocks in BLOCKS.items()
    if (texts := [text for kind, text in blocks if kind == "cpp" and "int main" not in text])
}


@pytest.fixture(scope="module")
def program(sh, build, tmp_path_factory):
    """Runs the page that it is given. Each sample sees what the earlier ones declare."""
    source = '#include "context.h"\nusing namespace weft;\nusing namespace weft::manual;\n'
    source += "int main(int, char** argv) {\n"
    for page, texts in FRAGMENTS.items():
        body = "".join("{\n" + re.sub(r"#include.*", "", text) for text in texts) + "}" * len(texts)
        source += f'if (std::string(argv[1]) == "{page}") {{\n'
        source += body + "manual::graph->forward();\nreturn 0;\n}\n"
    folder = tmp_path_factory.mktemp("program")
    (folder / "samples.cpp").write_text(source + "return 1;\n}\n")
    headers = f"-I'{ROOT}/include' -I'{ROOT}/tests/docs'"
    sh(
        f"g++ -std=c++20 {headers} samples.cpp -L'{build}/lib' -Wl,-rpath,'{build}/lib' -lweft",
        folder,
    )
    return folder / "a.out"


@pytest.mark.parametrize("page", FRAGMENTS)
def test_cpp(run, program, page):
    run("weft convert -f model.npz -t model.bin && cp t5-small/model.safetensors .")
    run(f"'{program}' {page}")


def test_whole_programs_are_examples_that_other_tests_run():
    programs = [sample.values[0] for sample in samples("cpp") if "int main" in sample.values[0]]
    examples = [file.read_text() for file in ROOT.glob("examples/*.cpp")]
    assert programs and all(program in examples for program in programs)
