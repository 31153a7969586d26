import json

import numpy as np
import pandas as pd
import pytest
from interlock import InputError, panel
from interlock.cli.app import app
from interlock.model.rules import zipf
from interlock.text import panel as panels
from interlock.text.overlap import self_bleu
from interlock.text.reading.generations import read_sample
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from scipy.spatial.distance import pdist
from typer.testing import CliRunner

WORDS = np.array([f"w{rank}" for rank in range(1_000)])
BASE = zipf(len(WORDS), 1.0)
OPTIONS = {"ranks": pd.DataFrame({"word": WORDS, "probability": BASE}), "tail_rank": 100, "seed": 0}


def sample(random, prompts=20, texts=6, length=25):
    return random.choice(len(WORDS), (prompts, texts, length), p=BASE)


def frame(ranks):
    rows = [(p, " ".join(WORDS[text])) for p, texts in enumerate(ranks) for text in texts]
    return pd.DataFrame(rows, columns=["prompt", "text"])


@pytest.mark.parametrize("seed", range(20))
def test_self_bleu_equals_nltk(seed):
    random = np.random.default_rng(seed)
    words = WORDS[: random.integers(2, 30)]
    texts = [list(random.choice(words, size)) for size in random.integers(0, 15, 2 + seed)]
    smoothing = SmoothingFunction().method1
    scores = [
        sentence_bleu(texts[:at] + texts[at + 1 :], text, smoothing_function=smoothing)
        for at, text in enumerate(texts)
    ]
    assert self_bleu(map(" ".join, texts)) == pytest.approx(np.mean(scores), abs=1e-12)


def test_the_measures_of_a_small_panel():
    vectors = np.random.default_rng(0).normal(size=(4, 3))
    texts = ["w1 w2 w1", "w1 w2 w500", "w3 w3", "w3 w3"]
    rows = pd.DataFrame({"prompt": [*"aabb"], "text": texts, "vector": list(vectors)})
    result = panel(rows, rows, **OPTIONS)
    expected = {
        "self_bleu": (self_bleu(texts[:2]) + self_bleu(texts[2:])) / 2,
        "distinct_1": (3 / 6 + 1 / 4) / 2,
        "distinct_2": (3 / 4 + 1 / 2) / 2,
        "simpson": (8 / 30 + 1) / 2,
        "tail_mass": 1 / 12,
        "dispersion": pdist(vectors, "cosine")[[0, -1]].mean(),
    }
    np.testing.assert_allclose(
        result["marked"].sel(measure=list(expected)), list(expected.values())
    )
    assert result["hook_1"] == result["hook_2"] == "undecided"


@pytest.mark.slow
def test_false_alarms_come_at_the_nominal_rate(monkeypatch):
    """100 pairs of like samples: binomial bounds around 5% of verdicts and 10% of intervals."""
    monkeypatch.setattr(panels, "RESAMPLES", 199)
    random = np.random.default_rng(1)
    pairs = ((frame(sample(random, 12)), frame(sample(random, 12))) for _ in range(100))
    results = [panel(*pair, **OPTIONS) for pair in pairs]
    assert sum(result["hook_1"] != "null" for result in results) <= 11
    assert sum(result["hook_2"] != "null" for result in results) <= 11
    missed = [(r["low"] > 0) | (r["high"] < 0) for r in results]
    assert 0.05 < np.mean([each.drop_sel(measure="length") for each in missed]) < 0.15


def test_an_even_loss_is_told_from_a_loss_in_the_tail():
    random = np.random.default_rng(2)
    unmarked, copies, trimmed = (sample(random, 40, 10) for _ in range(3))
    copies[:, :3] = copies[:, 3:6]
    even = panel(frame(copies), frame(unmarked), **OPTIONS)
    assert (even["hook_1"], even["hook_2"]) == ("narrower", "null")
    variety = even["marked"].sel(measure=["head_variety", "tail_variety"])
    np.testing.assert_allclose(variety, 0.7, atol=0.05)
    trimmed[trimmed > 400] = 100
    assert panel(frame(trimmed), frame(unmarked), **OPTIONS)["hook_2"] == "tail"


def test_more_texts_on_one_side_are_not_taken_for_a_difference():
    random = np.random.default_rng(3)
    result = panel(frame(sample(random, 21, 30)), frame(sample(random, 20, 5)), **OPTIONS)
    assert result["hook_1"] == "null"
    assert json.loads(result.attrs["interlock"])["texts"] == 100


def test_refusals():
    rows = frame(sample(np.random.default_rng(4)))
    with pytest.raises(InputError, match="no prompt has two"):
        panel(rows, rows.assign(prompt="other"), **OPTIONS)
    with pytest.raises(InputError, match="120 texts need 120 vectors"):
        panel(rows, rows, marked_vectors=np.ones((3, 2)), **OPTIONS)
    with pytest.raises(InputError, match="no prompt column"):
        panel(rows.rename(columns={"prompt": "topic"}), rows, **OPTIONS)


def test_the_command(tmp_path):
    ranks = sample(np.random.default_rng(5))
    frame(ranks).to_csv(tmp_path / "unmarked.csv", index=False)
    frame(ranks[:, [0] * 6]).to_json(tmp_path / "marked.jsonl", orient="records", lines=True)
    files = [str(tmp_path / name) for name in ("marked.jsonl", "unmarked.csv")]
    done = CliRunner().invoke(app, ["panel", *files, "--out", str(tmp_path / "out")])
    assert done.exit_code == 0, done.exception
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["hook_1"] == "narrower"
    assert summary["measures"]["self_bleu"]["marked"] == pytest.approx(1)


@pytest.mark.parametrize("numbers", [[0, 1], [0.0, 1.0], ["sample_1", "sample_2"]])
def test_a_generation_column_that_numbers_the_texts_is_not_the_text(numbers):
    rows = pd.DataFrame({"prompt": "p", "generation": numbers, "response": ["a heron", "a wren"]})
    assert list(read_sample(rows, None, {}, "utf-8")["text"]) == ["a heron", "a wren"]
    with pytest.raises(InputError, match="--column text=HEADER"):
        read_sample(rows.rename(columns={"response": "said"}), None, {}, "utf-8")
    written = rows.assign(generation=["an owl", "2 owls"])
    assert list(read_sample(written, None, {}, "utf-8")["text"]) == ["an owl", "2 owls"]


def test_half_an_emoji_is_ignored(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"prompt": "p\ud83d", "text": ["a\ud83d", "b"]}))
    assert [text[0] for text in read_sample(tmp_path / "a.jsonl", None, {}, "utf-8")["text"]] == [
        "a",
        "b",
    ]


@pytest.mark.parametrize("total", ["Total,,4", "Total,4,"])
def test_a_row_of_totals_is_no_prompt(tmp_path, total):
    (tmp_path / "a.csv").write_text(f"prompt,text,n\np,a heron,1\np,a wren,3\n{total}\n")
    result = panel(tmp_path / "a.csv", tmp_path / "a.csv", **OPTIONS)
    assert json.loads(result.attrs["interlock"])["texts"] == 2
