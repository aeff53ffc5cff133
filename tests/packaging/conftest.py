import shutil

import pytest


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
