"""Forecasts against the agents' own futures, and what a forecast refuses to claim."""

import json

import interlock
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from interlock import InputError
from interlock.cli.app import app
from interlock.experiments.forecast import forecast as forecasting
from interlock.experiments.forecast.changes import changed, held
from interlock.inference.forecast import basis, discrepancy, solving
from interlock.model.traits import level, total
from interlock.report.forecast.terminal import forecast_summary, terminal_summary
from interlock.tables.writing.storage import RECORD
from typer.testing import CliRunner

LAST = AHEAD = 24
WORLD = {"alpha": 1.3, "singleton_weight": 0.5, "admission": 0.8, "mediation_max": 0.4}
KNOWN = {"drift": 0, "admission_decay": 0, "alpha_spread": 0, "leak": 0, "temperature": 0.98}
OF_WORDS = {"types": 10_000, "training_tokens": 100_000, "singleton_weight": 0.6}
OF_WORDS |= {"synthetic_share": 1, "mediation": 0, "admission": 1}
MEASURES = ["tail_mass", "mediation", "vocabulary"]


@pytest.fixture(scope="module")
def world():
    scenario = interlock.load_scenario("ratchet", WORLD | {"generations": LAST})
    return interlock.Ecology(scenario, seed=1).run()


@pytest.fixture(scope="module")
def fit(world):
    noise = {"tail_mass": 0.01, "mediation": 0.005}
    return interlock.fit(interlock.observe(world.to_dataset(), noise=noise), settings=KNOWN, seed=1)


def future(world, settings):
    held = {"synthetic_share": world.row["synthetic_share"], "generations": LAST + AHEAD}
    run = world.branch(held | settings).run().to_dataset()
    return run[MEASURES].isel(replicate=0, drop=True).to_pandas().loc[LAST + 1 :]


def scores_of(result, truth, measure):
    """How many standard deviations of the forecast lie between it and the truth."""
    one = result.sel(measure=measure)
    return (truth[measure].to_numpy() - one["median"]) / ((one["high"] - one["low"]) / 3.29)


def altered(fit, summary):
    copy, fields = fit.copy(), json.loads(fit.attrs[RECORD])
    fields["summary"] |= summary
    copy.attrs = {RECORD: json.dumps(fields)}
    return copy


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"synthetic_share": 0.2},
        {"mediation_max": 0.3},
        {"singleton_weight": 1.0},
        {"temperature": 0.95},
        {"training_tokens": 3_000_000},
        {"leak": 0.1},
        {"trainer.data": "accumulate"},
        {"trainer.data": "accumulate-subsample"},
        {"trainer.human_text": "reuse"},
        {"trainer.top_p": 0.99},
        {"curator.granularity": "coarse", "curator.synthetic_cap": 0.3},
    ],
)
def test_forecast_follows_the_branched_agents(fit, world, change):
    result = interlock.forecast(fit, generations=AHEAD, settings=change)
    truth, tail = future(world, change), result.sel(measure="tail_mass")
    assert list(result["generation"]) == list(truth.index)
    for measure in MEASURES:
        assert abs(scores_of(result, truth, measure)).max() < 3.5
    assert ((tail["high"] / tail["low"]) < 1.35).all()
    assert forecast_summary(result)["verdict"] == "supported"


@pytest.mark.slow
def test_new_run_has_the_spread_of_the_agents_replicates(fit):
    """With every setting that matters given, chance is most of the doubt that is left."""
    design = {"synthetic_share": 0.9, "mediation": 0.0, "admission": 1.0, "singleton_weight": 0.0}
    result = interlock.forecast(
        fit, generations=AHEAD, start=0, settings=design | {"novelty": 0.2}
    ).sel(measure="tail_mass")
    runs = interlock.simulate(
        "recursion", settings=design | {"novelty": 0.2, "generations": AHEAD}, replicates=60, seed=2
    )["tail_mass"]
    np.testing.assert_allclose(result["median"], runs.median("replicate"), rtol=0.03)
    spread = (result["high"] - result["low"]) / 3.29 / runs.std("replicate")
    assert 0.85 < spread[5:].mean() < 1.2


@pytest.mark.slow
def test_cap_acts_only_where_it_binds(fit, world):
    def shares(**options):
        result = interlock.forecast(fit, generations=AHEAD, **options)
        return result["median"].sel(measure="synthetic_share").to_numpy()

    fitted = world.to_dataset()["synthetic_share"].to_numpy()[0]
    capped = shares(start=0, settings={"synthetic_share": {"cap": 0.45}})
    np.testing.assert_allclose(capped, np.minimum(fitted, 0.45), atol=1e-6)
    np.testing.assert_allclose(shares(settings={"synthetic_share.cap": 0.99}), fitted[-1], 1e-6)


def test_rates_act_from_where_things_stand():
    values = {"admission": 0.9, "admission_decay": 0.05, "drift": 0.02, "generations": 3}
    marked = {"key_tilt": 0.02, "head_tilts": [0.03, -0.01]}
    before = held(interlock.load_scenario("recursion", values | marked), 7)

    def schedules(settings):
        after = changed(before, settings, 4, 0.0)
        governing = [before] * 4 + [after] * 4
        admission = [level(x.admission, n) for n, x in enumerate(governing)]
        return admission, [total(x.drift, n + 1) for n, x in enumerate(governing)], after

    past = 0.9 * 0.95 ** np.arange(1, 5)
    np.testing.assert_allclose(schedules({})[0], [*past, *[past[-1]] * 4])
    np.testing.assert_allclose(schedules({})[1], [0.02, 0.04, 0.06] + [0.08] * 5)
    np.testing.assert_allclose(schedules({"admission": 1})[0], [*past, 1, 1, 1, 1])
    admission, growth, after = schedules({"admission_decay": 0.5, "drift": -0.01, "key_tilt": 0.1})
    np.testing.assert_allclose(admission, [*past, *past[-1] * 0.5 ** np.arange(1, 5)])
    np.testing.assert_allclose(growth, [0.02, 0.04, 0.06, 0.08, 0.07, 0.06, 0.05, 0.04])
    assert after.head_tilts == (0.1, -0.1)


@pytest.mark.slow
def test_solution_keeps_the_share_asked_for_in_the_agents(fit, world):
    result = interlock.forecast(fit, generations=AHEAD, solve="synthetic_share", keep=0.6)
    solution = forecast_summary(result)["solution"]
    assert (solution["measure"], solution["direction"]) == ("tail_mass", "at most")
    assert solution["low"] < solution["median"] < solution["high"] < solution["low"] + 0.1
    kept = future(world, {"synthetic_share": solution["median"]})["tail_mass"].iloc[-1]
    assert kept / world.to_dataset()["tail_mass"][0, 0] == pytest.approx(0.6, abs=0.03)


@pytest.mark.slow
def test_solution_keeps_the_types_as_well_as_the_mass(fit):
    """A neutral trainer keeps the tail's mass at any synthetic share, while its types die."""
    neutral = {"temperature": 1.0, "singleton_weight": 1.0, "mediation": 0.0}
    neutral |= {"admission": 1.0, "novelty": 1.0}

    def solved(**options):
        question = {"solve": "synthetic_share", "keep": 0.7} | options
        result = interlock.forecast(fit, generations=AHEAD, start=0, settings=neutral, **question)
        return forecast_summary(result)["solution"], terminal_summary(result)

    def kept(share):
        settings = neutral | {"synthetic_share": share, "generations": AHEAD}
        runs = interlock.simulate("recursion", settings=settings, replicates=4, seed=2)
        ends = (runs[name].mean("replicate").to_numpy() for name in ("tail_mass", "coverage"))
        return [values[-1] / values[0] for values in ends]

    mass, types = kept(1.0)
    assert mass > 0.9 and types < 0.3
    assert "Every value of synthetic_share keeps" in solved(measure="tail_mass")[1]
    solution, words = solved()
    assert solution["measures"] == ["tail_mass", "richness"]
    assert "The limit is set by richness" in words
    mass, types = kept(solution["median"])
    assert mass > 0.9 and types == pytest.approx(0.7, abs=0.02)


@pytest.mark.slow
def test_solution_for_the_vocabulary_keeps_it_in_the_agents(fit, world):
    question = {"solve": "synthetic_share", "keep": 0.8, "measure": "vocabulary"}
    result = interlock.forecast(fit, generations=AHEAD, **question)
    share = forecast_summary(result)["solution"]["median"]
    kept = future(world, {"synthetic_share": share})["vocabulary"].iloc[-1]
    assert kept / world.to_dataset()["vocabulary"][0, 0] == pytest.approx(0.8, abs=0.02)
    assert f"{1 - share:.0%} for human text" in terminal_summary(result)


@pytest.mark.slow
def test_target_out_of_reach_is_said_to_be(fit):
    result = interlock.forecast(fit, generations=AHEAD, solve="singleton_weight", keep=0.95)
    assert forecast_summary(result)["solution"]["reachable"] == 0
    assert "No value of singleton_weight keeps 95%" in terminal_summary(result)


@pytest.mark.slow
def test_change_that_rests_on_an_unidentified_quantity_names_it(fit):
    """Only w_H·g₀ is known, so nobody can say what admitting everything would gain."""
    summary = forecast_summary(
        interlock.forecast(fit, generations=AHEAD, settings={"admission": 1})
    )
    assert summary["verdict"] == "conditional"
    assert "novelty" in summary["reasons"][0]


@pytest.mark.parametrize(
    "fault",
    [{"fit": "poor", "checks": {"faults": ["x"]}}, {"converged": False}, {"loop": "no sign"}],
)
def test_unsound_fit_rules_nothing_out(studied, fault, monkeypatch):
    monkeypatch.setattr(solving, "SOLVED_RUNS", 3)
    for module in (forecasting, basis, discrepancy):  # no interval is drawn from them
        monkeypatch.setattr(module, "RUNS", 16)
    result = interlock.forecast(
        altered(studied, fault),
        generations=AHEAD,
        solve="synthetic_share",
        keep=0.6,
        against=pd.DataFrame({"generation": range(41, 51), "tail_mass": 0.01}),
    )
    summary, tail = forecast_summary(result), result.sel(measure="tail_mass")
    assert summary["verdict"] == "unreliable"
    assert (tail["low"] == 0).all() and (tail["high"] == 1).all()
    assert summary["solution"]["low"] is summary["scores"]["tail_mass"]["coverage"] is None
    assert "90%" not in terminal_summary(result)


@pytest.mark.slow
def test_scores_count_errors_and_the_cells_own_noise(fit):
    median = interlock.forecast(fit, generations=AHEAD, start=0)["median"].to_pandas()["tail_mass"]
    table = median.where(median.index < 20, median * 2).reset_index()

    def scored(rows):
        result = interlock.forecast(fit, generations=AHEAD, start=0, against=rows)
        return forecast_summary(result)["scores"]["tail_mass"]

    score = scored(table)
    assert score["coverage"] == 20 / 25
    assert score["largest_error"] == pytest.approx(median[20])
    assert score["largest_relative_error"] == pytest.approx(median[20] / median[0])
    assert scored(table.assign(tail_mass_se=median.to_numpy()))["coverage"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"synthetic_shar": 0.5}}, "Did you mean 'synthetic_share'"),
        ({"settings": {"synthetic_share": 45}}, "cannot be 45"),
        ({"settings": {"synthetic_share.cap": 45}}, "from 0 to 1"),
        ({"settings": {"drift": float("nan")}}, "must be a finite number"),
        ({"settings": {"trainer.data": "pile"}}, "accumulate-subsample"),
        ({"settings": {"types": 100}}, "start a new run"),
        ({"settings": {"generations": 100}}, "--generations"),
        ({"solve": "burstiness", "keep": 0.5}, "no range to search"),
        ({"solve": "trainer.top", "keep": 0.5}, "Did you mean 'trainer.top_p'"),
        ({"settings": {"mediation": 0.2, "alpha": 2}}, "no ratchet"),
        ({"generations": 501}, "from 1 to 500"),
        ({"start": 41}, "0 to 40"),
        ({"condition": "other"}, "unknown condition"),
        ({"solve": "novelty"}, "go together"),
        ({"solve": "novelty", "keep": 80}, "such as 0.8"),
        ({"where": {"condition": "a"}}, "--against"),
        ({"out": "forecast.png"}, ".csv or .nc"),
        ({"against": pd.DataFrame({"generation": [0, 1], "tail_mass": 0.1})}, "--from 0"),
        ({"against": pd.DataFrame({"year": range(1950, 2000), "tail_mass": 0.1})}, "differently"),
        ({"against": pd.DataFrame({"generation": [45], "entropy": 5})}, "none of the"),
    ],
)
def test_bad_input_is_named(studied, options, message):
    with pytest.raises(InputError, match=message):
        interlock.forecast(studied, **{"generations": AHEAD} | options)


@pytest.mark.slow
def test_command_writes_the_table_and_the_plot(fit, world, tmp_path):
    fit.to_netcdf(tmp_path / "posterior.nc", engine="h5netcdf")
    later = tmp_path / "later.csv"
    future(world, {"synthetic_share": 0.45}).rename(columns={"tail_mass": "Rare"}).to_csv(later)

    def run(out):
        words = f"--generations {AHEAD} --set synthetic_share.cap=0.45 --column tail_mass=Rare"
        paths = [str(tmp_path), "--against", str(later), "--out", str(tmp_path / out)]
        return CliRunner().invoke(app, ["forecast", *paths, *words.split()])

    assert "inside the 90% interval" in run("out.csv").output
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table) == ["generation", "measure", "median", "low", "high"]
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    run("out.nc")
    stored = xr.load_dataset(tmp_path / "out.nc", engine="h5netcdf")
    np.testing.assert_allclose(stored["high"].to_numpy().ravel(), table["high"])
    for source in ("later.csv", "posterior.nc"):
        assert "is an input" in str(run(source).exception)


@pytest.fixture(scope="module")
def words_fit(tmp_path_factory):
    """Three steps of the agents' all-synthetic words, fitted with the design declared."""
    counts = tmp_path_factory.mktemp("words") / "counts.csv"
    settings = [f"--set={key}={x}" for key, x in (OF_WORDS | {"generations": 3}).items()]
    command = ["simulate", "recursion", *settings, "--seed=1", "--counts", str(counts)]
    CliRunner().invoke(app, [*command, "--out", str(counts.with_name("run.csv"))])
    known = {key: OF_WORDS[key] for key in ("synthetic_share", "mediation", "admission")}
    out = counts.with_name("fit")
    interlock.fit(counts, settings=known | {"novelty": 1}, seed=1, out=out)
    return out


@pytest.mark.slow
@pytest.mark.parametrize(
    "arm",
    [
        {},
        {"synthetic_share": 0.7},
        {"synthetic_share": 0.7, "trainer.human_text": "reuse"},
        {"trainer.data": "accumulate"},
        {"trainer.data": "accumulate-subsample"},
    ],
)
def test_three_steps_of_words_forecast_arms_that_were_not_run(words_fit, arm):
    """The error is the largest in vocabulary, as a share of generation 0's."""
    settings = arm | {"generations": 12}
    truth = interlock.simulate("recursion", settings=OF_WORDS | settings, seed=1)["vocabulary"][0]
    result = interlock.forecast(words_fit, generations=12, start=0, settings=arm)
    one = result.sel(measure="vocabulary")
    assert abs(one["median"] - truth).max() < 0.02 * truth[0]
    assert ((one["low"] <= truth) & (truth <= one["high"])).mean() > 0.75
    assert forecast_summary(result)["verdict"] == "supported"
    again = interlock.simulate(words_fit / "fitted.toml", settings=settings, seed=2)
    assert abs(again["vocabulary"][0] - truth).max() < 0.03 * truth[0]
