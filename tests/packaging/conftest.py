import re
import shutil

import pytest

RUNTIMES = re.compile(r"lib(c|m|dl|pthread|rt|gcc_s|stdc\+\+)\.so")


@pytest.fixture
def assert_stands_alone(sh):
    """Checks that a binary takes only the C and C++ runtimes from outside a folder."""

    def check(binary, folder):
        needed = dict(re.findall(r"(\S+) => (.*)", sh(f"ldd '{binary}'")))
        assert any("sentencepiece" in name for name in needed)
        outside = [name for name, path in needed.items() if not path.startswith(str(folder))]
        assert all(RUNTIMES.match(name) for name in outside), outside

    return check


@pytest.fixture
def do_a_job(sh, toy, tmp_path_factory):
    """Has a weft program learn a vocabulary, train and translate, as the demo does."""

    def job(weft):
        folder = tmp_path_factory.mktemp("job")
        for file in toy.glob("train.*"):
            shutil.copy(file, folder)
        sh(f"env -i '{weft}' train -c train.yml --after 2u", folder)
        translated = sh(f"echo one | env -i '{weft}' translate -m model.npz", folder)
        assert len(translated.splitlines()) == 1
        assert sh(
            f"echo 'forty-two thousand' | env -i '{weft}' translate -m model.npz", toy
        ).strip()

    return job
