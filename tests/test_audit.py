import json

import numpy as np
import pytest
from interlock import InputError, audit, simulate
from interlock.cli.app import app
from interlock.model.turning import half_life, turning_point
from interlock.tables.reference import wordfreq_ranking
from interlock.text.probes import read_probes
from interlock.text.ranking import load_ranking
from interlock.text.reading.tokens import Vocabulary
from typer.testing import CliRunner

SMALL = {"types": 5_000, "training_tokens": 100_000}
OPTIONS = {"settings": SMALL, "replicates": 3, "seed": 0}


def ranked(*ranks):
    return " ".join(wordfreq_ranking("en")[0][rank - 1] for rank in ranks)


def test_weights_follow_the_stated_rule():
    items = [
        {"question": ranked(1, 500, 1_581), "choices": [ranked(1_582), "zzqxj"], "answer": "qqqzz"},
        {"question": ranked(1, 1, 1, 7_000), "choices": {"text": [ranked(30_000)], "label": ["A"]}},
    ]
    weights = audit(items, **OPTIONS)["weights"]
    np.testing.assert_allclose(weights.sel(view="tokens"), [0.6, 0.2, 0.2])
    np.testing.assert_allclose(weights.sel(view="in_band"), [5 / 7, 1 / 7, 1 / 7])
    np.testing.assert_allclose(weights.sel(view="items"), [2 / 6, 2 / 6, 2 / 6])


def test_detection_and_reweighting_agree_with_the_simulator():
    result = audit([ranked(*[1] * 97, 7_000, 7_000, 30_000)], max_lag=1, **OPTIONS)
    own = result.sel(view="tokens", bound="median")

    def simulated(weights):
        settings = SMALL | {"probes.weights": [float(weight) for weight in weights]}
        run = simulate("full-loop", settings=settings, replicates=3, seed=0)
        detection = turning_point(run["benchmark"].T)
        return np.median(detection), np.median(detection - half_life(run["model_tail_mass"].T))

    assert simulated(own["weights"]) == (own["detection_generation"], own["lag"])
    assert own["lag"] > 1 >= simulated(own["reweighted"])[1]
    assert simulated(0.2 * own["weights"] + 0.8 * own["reweighted"])[1] > 1
    assert result["monotone"]
    assert not result["monotone_for_any_split"]


def test_refusals():
    with pytest.raises(InputError, match="It has: stem"):
        audit([{"stem": "a b"}], **OPTIONS)
    with pytest.raises(InputError, match="3 lines do not make items of 2"):
        audit(["a", "b", "c"], lines_per_item=2, **OPTIONS)
    with pytest.raises(InputError, match="no words"):
        audit(["1 + 1"], **OPTIONS)


@pytest.mark.parametrize(("generations", "detected"), [(40, True), (2, False)])
def test_the_command(tmp_path, generations, detected):
    (tmp_path / "items.txt").write_text(f"{ranked(1, 2, 3)}\n\n{ranked(4)}\n")
    changes = [
        f"--set={key}={value}" for key, value in (SMALL | {"generations": generations}).items()
    ]
    arguments = [str(tmp_path / "items.txt"), "--out", str(tmp_path), "--replicates=2", "--seed=0"]
    done = CliRunner().invoke(app, ["audit", *arguments, *changes])
    assert done.exit_code == 0, done.exception
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["weights"], summary["items"]) == ({"head": 1, "mid": 0, "tail": 0}, 2)
    assert (summary["detection_generation"] is not None) == detected


def probed(path, fields=None):
    vocabulary = Vocabulary()
    probes = read_probes(path, vocabulary, load_ranking("wordfreq", vocabulary), fields, 1, "utf-8")
    return probes.items, sorted(probes.token_ranks)


QUESTION, CHOICES, OTHER = ranked(1, 2), [ranked(7_000), ranked(30_000)], ranked(9_000)


@pytest.mark.parametrize(
    "doc",
    [
        {"question": QUESTION, "subject": OTHER, "choices": CHOICES, "answer": 1},
        {"question": " ".join([QUESTION, *CHOICES]), "answer": OTHER},
        {"id": OTHER, "question": QUESTION, "choices": {"text": CHOICES, "label": ["A", "B"]}},
        {"ctx": QUESTION, "endings": CHOICES, "query": QUESTION, "choices": CHOICES, "gold": 0},
        {"question": QUESTION, "mc1_targets": {"choices": CHOICES, "labels": [1, 0]}}
        | {"mc2_targets": {"choices": [*CHOICES, OTHER], "labels": [1, 0, 0]}},
        {"goal": QUESTION, "sol1": CHOICES[0], "sol2": CHOICES[1], "answers": {"text": [OTHER]}},
    ],
)
def test_a_harness_log_gives_each_question_and_its_options_once(tmp_path, doc):
    shown = {"gen_args_0": {"arg_0": f"{OTHER} {QUESTION}", "arg_1": " A"}}
    logged = {"doc": doc, "target": OTHER, "arguments": shown, "resps": [[OTHER]], "input": OTHER}
    rows = [logged | {"doc_id": at, "filter": kind} for kind in ("strict", "lax") for at in (0, 1)]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "log.json").write_text(json.dumps(rows, indent=2))
    for source in (tmp_path / "log.jsonl", tmp_path / "log.json", rows):
        assert probed(source) == (2, sorted(2 * [1, 2, 7_000, 30_000]))
    if "subject" in doc:
        assert probed(rows, ["subject"]) == probed(rows, ["doc.subject"]) == (2, [9_000, 9_000])


@pytest.mark.parametrize("options", ["saw,spoon,brush,ladle", "A,B,C,D", "input,output,text,file"])
def test_multiple_choice_without_a_header_is_refused(tmp_path, options):
    rows = f"Which one?,{options},A\nWhich bird wades?,wren,heron,finch,owl,B\n"
    (tmp_path / "a.csv").write_text(rows)
    with pytest.raises(InputError, match="add a first row"):
        probed(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text("question,A,B,C,D,answer\n" + rows)
    assert probed(tmp_path / "a.csv")[0] == 2


def test_half_an_emoji_is_ignored(tmp_path):
    row = {"question": QUESTION + "\ud83d", "choices": [CHOICES[0] + " \ud83d"]}
    (tmp_path / "a.jsonl").write_text(json.dumps(row))
    assert probed(tmp_path / "a.jsonl") == probed([row]) == (1, [1, 2, 7_000])
