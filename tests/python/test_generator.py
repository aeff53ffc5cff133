import itertools
import json
import pickle
import sys

import numpy as np
import pytest
import weft


@pytest.fixture(scope="module")
def folder(root):
    return root / "tests/pytorch/language/qwen3"


@pytest.fixture(scope="module")
def generator(folder):
    return weft.Generator(folder, gemm_type="float32", cpu_threads=2)


@pytest.fixture(scope="module")
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def test_texts_and_ids_give_what_transformers_does(generator, expected):
    cases = expected["cases"]
    for prompts in ([c["text"] for c in cases], [np.array(c["ids"]) for c in cases]):
        results = generator.generate(prompts, max_new_tokens=12)
        assert [(r.prompt_ids, r.ids) for r in results] == [(c["ids"], c["greedy"]) for c in cases]
        for score, case in zip(generator.score(prompts), cases, strict=True):
            assert score.token_scores == pytest.approx(case["scores"], abs=2e-4)
            assert score.log_probability == pytest.approx(sum(score.token_scores))
            assert len(score.source_tokens + score.tokens) == len(case["ids"])


def test_messages_go_through_the_template(generator, expected):
    assert (
        generator.generate([expected["messages"]], max_new_tokens=1)[0].prompt_ids
        == expected["chat"]
    )
    as_text = generator.generate(["Hi"], chat=True, max_new_tokens=3)
    assert as_text == generator.generate([[{"role": "user", "content": "Hi"}]], max_new_tokens=3)


def test_a_stream_a_pickle_and_the_program_agree(sh, folder, generator):
    options = {"max_new_tokens": 20, "min_new_tokens": 20, "top_k": 5, "seed": 4}
    whole = generator.generate(["A dog"], **options)[0]
    assert len(whole.ids) == 20
    assert whole.is_cut
    assert "".join(generator.stream("A dog", **options)) == whole.text
    assert pickle.loads(pickle.dumps(generator)).generate(["A dog"], **options) == [whole]
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    printed = sh(
        f"'{sys.executable}' -m weft generate -m '{folder}' -p 'A dog' {flags} | od -An -v -tx1"
    )
    assert bytes.fromhex(printed).decode() == whole.text + "\n"


def test_misuse_is_named(generator):
    with pytest.raises(TypeError, match="not one string"):
        generator.generate("A dog")
    for mistake in (3, [[1.5]], [["a"]], [[{"role": "user", "content": "a"}, 3]]):
        with pytest.raises(weft.Error, match=r"list of prompts|only ids"):
            generator.generate(mistake)
    with pytest.raises(TypeError, match="not int"):
        generator.generate([5, 6])
    with pytest.raises(TypeError, match="'role' and 'content'"):
        generator.generate([[{"content": "Hi"}]])
    with pytest.raises(weft.Error, match="the id -1"):
        generator.score([[3, -1]])
    with pytest.raises(weft.Error, match=r"3000 tokens.*2048"):
        generator.stream([7] * 3000)
    with pytest.raises(weft.Error, match="no option 'max_tokens'"):
        generator.generate(["A"], max_tokens=3)


def test_a_translator_streams_an_endless_input(toy):
    translator = weft.Translator(toy / "model.npz")
    lines = (toy / "test.en").read_text().splitlines()
    expected = translator.translate(lines, beam_size=2, alignment=True)
    stream = translator.stream(itertools.cycle(lines), beam_size=2, alignment=True)
    del translator
    assert list(itertools.islice(stream, 3 * len(lines))) == 3 * expected


def test_smollm2_gives_the_text_of_transformers():
    try:
        generator = weft.Generator("HuggingFaceTB/SmolLM2-135M-Instruct")
    except weft.Error as error:
        if "Hugging Face did not give it" not in str(error):
            raise
        pytest.skip(f"SmolLM2 could not be downloaded: {error}")
    answer = generator.generate(["The capital of France is"], chat=True)[0]
    assert (answer.text, answer.is_cut) == ("The capital of France is Paris.", False)
    code = generator.generate(["def fibonacci(n):\n    "], max_new_tokens=24)[0].text
    assert code.startswith(" fibonacci(n) = fibonacci(n-1) + fibonacci(n-2)\n")
