import json

import numpy as np
import pytest
import xarray as xr
from interlock import InputError, reproduce
from interlock.experiments.reproduce import claims as paper_claims
from interlock.experiments.reproduce import runs as paper_runs
from interlock.experiments.runner import Runner


@pytest.fixture(scope="module")
def scenarios():
    return paper_claims.with_timings(paper_runs.scenario_runs(Runner(workers=1), 7, 9))


def test_the_headline_numbers_are_the_papers(scenarios):
    median = scenarios.median("replicate")
    lives = median.half_life.sel(scenario=["recursion", "ratchet", "remapping", "full-loop"])
    np.testing.assert_allclose(lives, [15, 11, 9, 7], atol=1)
    assert (np.diff(lives) < 0).all()
    loop, retained = median.sel(scenario="full-loop"), median.sel(scenario="retention")
    np.testing.assert_allclose(loop.detection, [7, 15, 17], atol=1)
    assert abs(loop.quality_peak - 11) <= 1
    assert retained.tail_mass[-1] / retained.tail_mass[0] == pytest.approx(0.34, abs=0.03)
    assert retained.recall_mid[-1] == pytest.approx(0.87, abs=0.03)
    assert np.isinf(median.detection.sel(scenario="recursion", probes="head-only"))


def test_a_tie_counts_against_the_paper(scenarios):
    tied = scenarios.assign(half_life=scenarios.detection.sel(probes="90/9/1", drop=True))
    shares = paper_claims.falsifier(tied).sel(reading="half-life")
    assert shares["level"].sel(probes="90/9/1") == 1
    assert shares["first"].values.tolist() == [1, 0, 0]


@pytest.mark.slow
def test_the_command_writes_everything_and_its_verdicts_follow_its_numbers(tmp_path):
    result = reproduce(out=tmp_path, seed=1, scale=0.025, workers=1)
    findings = json.loads((tmp_path / "findings.json").read_text(encoding="utf-8"))
    assert {row["finding"] for row in findings["published"]} == {"F1", "F2", "F3", "F4", "F5"}
    assert {row["matches"] for row in findings["published"]} == {True, False}
    for row in findings["published"]:
        if row["paper"] is not None:
            assert row["matches"] == (abs(row["median"] - row["paper"]) <= row["tolerance"])
    assert all(abs(row["ratio"] - 1) < 0.1 for row in findings["formula"] if row["in_range"])
    assert all(row["low"] <= row["value"] <= row["high"] for row in findings["conventions"])
    fixed = result["keys"].dataset.sel(key="fixed", generation=5)
    assert ((fixed.excess > 0) == fixed.signs.str.startswith("+")).all()
    assert len(list((tmp_path / "figures").glob("figure?-*.p[dn][fg]"))) == 8
    assert "not independent confirmation" in (tmp_path / "report.html").read_text(encoding="utf-8")
    xr.testing.assert_equal(xr.load_datatree(tmp_path / "reproduction.nc"), result)


def test_an_absurd_scale_is_refused():
    with pytest.raises(InputError, match="scale must be"):
        reproduce(scale=1e6)
