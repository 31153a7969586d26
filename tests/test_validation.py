import json

import interlock
import numpy as np
import pandas as pd
import pytest
from interlock.experiments.validate.scoring import SCORED, Detection, Scored, Trial, score
from interlock.experiments.validate.trials import make_world
from interlock.experiments.validate.worlds import CASES
from interlock.report.validate import rank_figure


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_every_case_makes_worlds_that_differ_and_repeat(name):
    first, again, other = (make_world(name, number, 1, {}, None)[3] for number in (0, 0, 2))
    pd.testing.assert_frame_equal(first, again)
    assert not first.equals(other)


@pytest.mark.slow
def test_validate_sets_each_interval_beside_the_truth(tmp_path):
    result = interlock.validate(out=tmp_path, worlds=2, seed=1, workers=1)
    truths = [float(make_world("standard", n, 1, {}, None)[2]["alpha_star"][-1]) for n in range(2)]
    assert result["alpha_star_true"].to_numpy() == pytest.approx(truths)
    inside = (result["alpha_star_low"] <= truths) & (result["alpha_star_high"] >= truths)
    assert (inside == (abs(result["alpha_star_rank"] - 0.5) < 0.45)).all()
    scores = json.loads((tmp_path / "summary.json").read_text())["cases"]["standard"]
    assert scores["quantities"]["alpha_star"]["covered"] == inside.sum()
    assert "confusion matrix" in (tmp_path / "report.html").read_text()


def test_scores_count_misses_wrong_answers_and_small_p_apart():
    def trial(converged, fit, outlook, true, on, status):
        quantities = dict.fromkeys(SCORED, Scored(0.5, 0.4, 0.6, "identified", true, 0.5))
        said = converged, fit, "seen", outlook, "trapped"
        mechanisms = {"ratchet": Detection(on, status)}
        return Trial("case", 0, 0.8, *said, "holds", "trapped", quantities, mechanisms)

    trials = [
        trial(True, "ok", "collapses", 0.5, True, "present"),
        trial(True, "poor", "undecided", 0.9, False, "present"),
        trial(False, "ok", "holds", 0.01, False, "absent"),
    ]
    scores = score("", trials).model_dump()
    assert (scores["converged"], scores["poor"], scores["false_alarms"]) == (2, 1, 1)
    assert scores["outlook"] == {"right": 1, "wrong": 1, "declined": 1}
    assert [
        scores["quantities"]["p"][key] for key in ("worlds", "covered", "median_ratio")
    ] == pytest.approx([2, 1, 1.5])
    assert scores["small_p"]["p"]["worlds"] == 1
    assert scores["mechanisms"]["ratchet"]["off"] == {"absent": 1, "present": 1}


def test_the_rank_plot_shows_ranks_that_crowd_one_end():
    ranks = np.random.default_rng(0).uniform(0, 0.5, 100)
    rows = pd.DataFrame({f"{name}_rank": ranks for name in SCORED}).rename_axis("world").to_xarray()
    curves = [line.get_ydata() for line in rank_figure(rows).axes[0].lines]
    assert max(np.max(curve) for curve in curves) == pytest.approx(0.5, abs=0.05)


def test_an_unknown_case_is_refused():
    with pytest.raises(interlock.InputError, match="Did you mean 'standard'"):
        interlock.validate(cases=["standrad"])
