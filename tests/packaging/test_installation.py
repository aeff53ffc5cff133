"""What `cmake --install` and `make package` leave."""

import re
from pathlib import Path

import pytest

OUTSIDE = Path(__file__).with_name("outside")


@pytest.fixture(scope="module")
def prefix(sh, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    sh(f"cmake --install '{build}' --prefix first && mv first 'moved here'", folder)
    return folder / "moved here"


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_cmake_and_pkg_config_find_it(sh, root, prefix, tmp_path, compiler):
    sh(
        f"CXX={compiler} cmake -S '{OUTSIDE}' -G Ninja -DCMAKE_PREFIX_PATH='{prefix}' && ninja",
        tmp_path,
    )
    flags = sh("pkg-config --cflags --libs weft", env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"})
    sh(f"{compiler} '{root}/examples/first_graph.cpp' -o plain {flags}", tmp_path)
    assert sh("./outside && ./plain", tmp_path).count("loss = 2.25") == 2


def test_the_cuda_module_moves_along(sh, prefix, toy):
    if not (prefix / "lib/libweft_cuda.so").exists():
        pytest.skip("the CUDA back end was not built")
    errors = sh(f"'{prefix}/bin/weft' translate -m model.npz --devices 99", toy, status=1)
    assert "cannot use GPU 99" in errors and "cannot be loaded" not in errors


def test_the_shell_completes_commands_flags_and_choices(sh, prefix):
    def completions(line):
        script = prefix / "share/bash-completion/completions/weft"
        ask = f"COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _weft || true"
        return sh(f"source '{script}'; {ask}; echo ${{COMPREPLY[@]}}").split()

    assert completions("weft tra") == ["train", "translate"]
    assert completions("weft decode --beam") == ["--beam-size"]
    assert sorted(completions("weft train --optimizer ada")) == ["adagrad", "adam"]
    assert completions("weft translate -m mo") == []


def test_the_man_page_has_every_flag(sh, prefix):
    page = sh(f"groff -man -ww -Tascii -P-cbou '{prefix}/share/man/man1/weft.1' 2>&1")
    assert "warning" not in page.split("NAME")[0]
    for command in ["train", "translate", "score", "vocab", "convert", "inspect"]:
        flags = re.findall(r"--[a-z-]+", sh(f"'{prefix}/bin/weft' {command} --help"))
        assert f"weft {command}" in page and all(flag in page for flag in flags)


def test_the_deb_names_its_libraries(sh, build, tmp_path, do_a_job):
    sh(f"cpack --config '{build}/CPackConfig.cmake'", tmp_path)
    depends = sh("dpkg --field weft_*.deb Depends", tmp_path)
    assert "libsentencepiece" in depends and "libzip" in depends and "-dev" not in depends
    sh("dpkg --extract weft_*.deb .", tmp_path)
    do_a_job(tmp_path / "usr/bin/weft")
