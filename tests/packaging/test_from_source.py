"""Builds from a git URL. They are not optimized, which would take three times as long."""

import os
import sys
import venv
from pathlib import Path

import pytest

OUTSIDE = Path(__file__).with_name("outside")
ALONE = "env -u PYTHONPATH"


@pytest.fixture(scope="module")
def repository(sh, root, tmp_path_factory):
    """Holds only the files that Docker is sent, so the builds below show that those suffice."""
    folder = tmp_path_factory.mktemp("repository")
    sh(f"cp -r --parents $(sed -n 's/^!//p' .dockerignore) .gitignore '{folder}'", root)
    sh("git init -qb main; git add .; git -c user.name=test -c user.email= commit -qm All", folder)
    return folder


def pip_wheel(source):
    return f"{ALONE} '{sys.executable}' -m pip wheel --no-build-isolation --no-deps '{source}'"


def test_pip_installs_a_package_that_works(sh, repository, tmp_path):
    options = "-C cmake.build-type=None -C cmake.define.WEFT_UNITY_FILES=40"
    options += " -C cmake.define.WEFT_CUDA=OFF -C cmake.define.WEFT_MPI=OFF"
    sh(f"CXX=clang++-19 {pip_wheel(f'git+file://{repository}')} {options}", tmp_path)
    [wheel] = tmp_path.glob("weft_nmt-*-cp310-abi3-linux_*.whl")
    venv.create(tmp_path / "venv")
    sh(f"{ALONE} '{sys.executable}' -m pip --python venv install -q '{wheel}'", tmp_path)
    [package] = tmp_path.glob("venv/lib/*/site-packages/weft")
    for file in ["_native.abi3.so", "_native/graph.pyi", "py.typed"]:
        assert (package / file).exists()
    smoke = Path(__file__).with_name("smoke.py")
    assert "serves" in sh(f"{ALONE} venv/bin/python '{smoke}'", tmp_path)


def test_a_source_install_names_what_it_lacks(sh, repository, tmp_path):
    hidden = "-C cmake.define.CMAKE_DISABLE_FIND_PACKAGE_spdlog=ON"
    errors = sh(
        f"{pip_wheel(repository)} {hidden}", tmp_path, {"PKG_CONFIG_LIBDIR": os.devnull}, status=1
    )
    assert all(
        word in errors for word in ["apt-get install", "libspdlog-dev", "libsentencepiece-dev"]
    )


def test_a_project_takes_it_in_as_a_subdirectory(sh, repository, tmp_path):
    options = "-DCMAKE_BUILD_TYPE=None -DWEFT_TOOLKIT=OFF -DWEFT_CUDA=OFF -DWEFT_MPI=OFF"
    options += " -DWEFT_UNITY_FILES=40"
    sh(
        f"cmake -S '{OUTSIDE}' -G Ninja -DWEFT_URL='file://{repository}' {options} && ninja",
        tmp_path,
    )
    assert "loss = 2.25" in sh("./outside", tmp_path)
