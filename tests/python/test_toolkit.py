import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import weft

WEFT = f"'{sys.executable}' -m weft"


@pytest.fixture(scope="module")
def lines(toy):
    return (toy / "test.en").read_text().splitlines()


@pytest.fixture(scope="module")
def translator(toy):
    return weft.Translator(toy / "model.npz", beam_size=3)


def texts(translations):
    return [translation.text for translation in translations]


def test_it_translates_and_scores_as_the_program_does(sh, toy, translator, lines):
    for options, flags in [
        ({}, "-b 3"),
        ({"beam_size": 1, "source_prefix": "-one"}, "-b 1 --source-prefix=-one"),
    ]:
        printed = sh(f"{WEFT} translate -m model.npz {flags} < test.en", toy)
        assert texts(translator.translate(lines, **options)) == printed.splitlines()
    printed = sh(f"{WEFT} score --model=model.npz -t test.en test.de", toy)
    scores = translator.score(lines, (toy / "test.de").read_text().splitlines())
    assert [s.log_probability for s in scores] == pytest.approx(
        [float(s) for s in printed.split()], abs=1e-5
    )


def test_results_have_scores_and_alignments(translator, lines):
    [best] = translator.translate(lines[:1], alignment=True)
    [beam] = translator.translate_n_best(lines[:1], alignment=True)
    assert len(beam) == 3 and beam[0] == best == pickle.loads(pickle.dumps(best))
    assert "".join(best.tokens[:-1]).replace("▁", " ").strip() == best.text
    assert "".join(best.source_tokens[:-1]).replace("▁", " ").strip() == lines[0]
    assert sum(best.token_scores) == pytest.approx(best.log_probability, abs=1e-4)
    assert np.shape(best.alignment) == (len(best.tokens), len(best.source_tokens))
    np.testing.assert_allclose(np.sum(best.alignment, 1), 1, atol=1e-5)
    [score] = translator.score(lines[:1], [best.text], alignment=True)
    assert np.shape(score.alignment) == (len(score.tokens), len(best.source_tokens))
    assert translator.translate(lines[:1])[0].alignment == []
    assert translator.translate(iter(lines[:1]), prefixes=["elf"])[0].text.startswith("elf")
    assert translator.translate([]) == translator.score([], []) == []


def test_an_ensembles_scores_are_weighted_sums(toy, translator):
    ensemble = weft.Translator([toy / "model.npz"] * 2, weights=[0.5, 2])
    [one], [both] = (each.score(["one"], ["eins"]) for each in (translator, ensemble))
    assert both.log_probability == pytest.approx(2.5 * one.log_probability, rel=1e-5)


def test_threads_get_the_results_of_one(translator, lines):
    def work(number):
        part = lines[number % 7 :]
        return translator.translate(part, beam_size=1 + number % 2), translator.score(part, part)

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(work, range(40))) == [work(number) for number in range(40)]


def test_mistakes_are_errors(toy, translator, tmp_path):
    for mistake, message in {
        lambda: weft.Translator(tmp_path / "none"): "none",
        lambda: weft.Translator(toy / "model.npz", beam=2): "no option 'beam'",
        lambda: translator.translate(["a"], beam_size=0): "beam_size",
        lambda: translator.translate(["a"], gemm_type="int8"): "cannot change once",
        lambda: translator.translate(["\ud800"]): "not UTF-8",
        lambda: translator.score(["a"], ["\ud800"]): "not UTF-8",
        lambda: translator.score(["a"], []): "0 targets against 1",
        lambda: weft.train(
            config=toy / "train.yml", model=tmp_path / "m.npz", train_sets=["no.en", "no.de"]
        ): "no.en",
    }.items():
        with pytest.raises(weft.Error, match=message):
            mistake()
    for wrong in ["one string", [None], [b"bytes"]]:
        with pytest.raises(TypeError):
            translator.translate(wrong)


def test_training_gives_the_programs_model_and_resumes(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(toy)
    model = weft.train(
        config="train.yml", model=tmp_path / "a model.npz", after="100u", overwrite=True
    )
    assert weft.train(model=model, after="300u") == model
    assert model.read_bytes() == (toy / "model.npz").read_bytes()


def test_a_name_that_is_nowhere_says_so(sh, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": tmp_path}
    errors = sh(f"{WEFT} translate -m no/model", tmp_path, offline, status=1)
    assert errors.startswith("Error: no/model is no file here") and errors.count("\n") == 1
    assert "Hugging Face" not in sh(f"{WEFT} translate -m typo.npz", tmp_path, offline, status=1)


def test_a_name_becomes_a_translation_and_threads_share_the_weights(sh, t5_name):
    def megabytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6

    task = "translate English to German:"
    printed = sh(
        f"echo 'The house is wonderful.' | {WEFT} translate -m {t5_name} --source-prefix '{task}'"
    )
    assert printed == "Das Haus ist wunderbar.\n"
    before = megabytes()
    translator = weft.Translator(t5_name, source_prefix=task, cpu_threads=1)
    loaded = megabytes()
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(translator.translate, [["The house is wonderful."]] * 4)
        assert {result[0].text for result in results} == {printed.strip()}
    translator.score(["A dog."], ["Ein Hund."])
    assert megabytes() - loaded < 0.5 * (loaded - before)


def test_the_stubs_type_a_users_program(sh, tmp_path):
    (tmp_path / "user.py").write_text(
        "import weft\n"
        "graph = weft.Graph(seed=1)\n"
        "y: weft.Expr = weft.nn.Linear('l', 2)(weft.tanh(2 * graph.constant([[1.0]]))).sum()\n"
        "norm: float = weft.optim.Adam(graph, clip_norm=1).update(0.1) + y.value[0]\n"
        "text: int = weft.Translator('m').translate(['a'])[0].text\n"
        "weft.relu('text')\n"
    )
    errors = sh(f"'{sys.executable}' -m mypy --strict user.py >&2", tmp_path, status=1)
    assert [line.split(":")[1] for line in errors.splitlines() if ": error:" in line] == ["5", "6"]


def test_a_pickled_translator_works_from_another_folder(toy, lines, tmp_path, monkeypatch):
    monkeypatch.chdir(toy)
    translator = weft.Translator("model.npz", beam_size=2, source_prefix="one")
    stored = pickle.dumps(translator)
    monkeypatch.chdir(tmp_path)
    assert pickle.loads(stored).translate(lines) == translator.translate(lines)


@pytest.mark.parametrize(("seed", "distinct"), [(0, 4), (5, 1)])
def test_forked_workers_draw_alike_only_with_a_seed(sh, toy, seed, distinct):
    program = f"""
import multiprocessing, weft
translator = weft.Translator("model.npz", beam_size=1, output_sampling=["full", 5], seed={seed})
translator.translate(["one two"] * 64)
def draw(_):
    graph = weft.Graph(seed={seed} or None)
    numbers = tuple(graph.fill(100000, weft.inits.normal()).value[:4].tolist())
    return numbers, tuple(t.text for t in translator.translate(["one two"] * 64))
with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
    print(*(len(set(each)) for each in zip(*pool.map(draw, range(4), 1))))
"""
    printed = sh(f"timeout 60 '{sys.executable}' -c '{program}'", toy)
    assert printed.split() == [str(distinct)] * 2


@pytest.mark.parametrize("name", ["TERM", "HUP"])
def test_training_saves_before_a_signal_ends_python(sh, toy, tmp_path, name):
    options = f'model="{tmp_path}/m.npz", log="{tmp_path}/log", after="0e", disp_freq=5'
    program = f'import weft; weft.train(config="train.yml", {options})'
    sh(
        f"'{sys.executable}' -c '{program}' & "
        f"until grep -qs Cost '{tmp_path}/log'; do sleep 0.02; done; kill -{name} $!; wait $!",
        toy,
        status=128 + signal.Signals["SIG" + name],
    )
    assert (tmp_path / "m.npz.optimizer.npz").exists()
