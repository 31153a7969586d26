"""The learned likelihood, on simulators whose posteriors are known exactly."""

import numpy as np
import pandas as pd
import pytest
from interlock import InputError
from interlock.inference.emulated.checks import check_fit
from interlock.inference.emulated.free import check_free
from interlock.inference.emulated.learning import AGREED, Lessons, converge
from interlock.inference.emulated.readings import Readings
from interlock.inference.emulated.regression import Regression
from interlock.inference.emulated.ridges import ridges
from interlock.inference.fit import numerics
from interlock.tables.writing.kept import Kept
from numpyro import distributions
from scipy import stats

TIMES, ERROR, WALK = np.arange(20), 0.05, 0.02
RANGES = {"a": (0.3, 1.0), "b": (0.3, 1.0), "rate": (0.0, 0.4), "idle": (0.0, 1.0)}
FREE = check_free(RANGES, lambda key: False)
COVARIANCE = ERROR**2 * np.eye(20) + WALK**2 * (np.minimum.outer(TIMES, TIMES) + 1)


def mean(values):
    a, b, rate, _ = values.T[..., None]
    return 5 + 2 * np.exp(-rate * TIMES) + 3 * a * b * TIMES / 20


def fitted(seed, bump=0.0):
    rng = np.random.default_rng(seed)

    def simulate(values):
        return {"entropy": mean(values) + rng.normal(0, WALK, (len(values), 20)).cumsum(axis=1)}

    seen = simulate(np.array([[0.7, 0.6, 0.2, 0.5]]))["entropy"][0] + rng.normal(0, ERROR, 20)
    seen += bump * (abs(TIMES - 12) < 3)
    rows = pd.DataFrame({"generation": TIMES, "entropy": seen, "entropy_se": ERROR})
    with numerics():
        lessons = Lessons(FREE, Readings.of(rows, ["entropy"]), simulate, rng)
        return seen, converge(lessons, 500, lambda *_: None)


def test_the_posterior_is_that_of_the_exact_likelihood():
    """Medians within 0.4 exact standard deviations, and spreads 0.85 to 1.3 times as large."""
    seen, posterior = fitted(1)
    prior = np.random.default_rng(0).uniform(*FREE.bounds.T, (400_000, 4))
    logs = stats.multivariate_normal(seen, COVARIANCE).logpdf(mean(prior))
    exact = prior[logs - logs.max() > np.log(np.random.default_rng(1).random(len(logs)))]
    draws = posterior.chains.derived.flat
    ours, true = (np.column_stack([x, x[:, 0] * x[:, 1]]) for x in (draws, exact))
    assert np.abs((np.median(ours, 0) - np.median(true, 0)) / true.std(0)).max() < 0.4
    ratios = ours.std(0) / true.std(0)
    assert ratios.min() > 0.85 and ratios.max() < 1.3
    assert posterior.chains.diagnostics.converged and posterior.inflation <= AGREED
    assert [x.words for x in ridges(FREE, FREE.priors.coordinates(draws), RANGES)] == ["a × b"]
    assert not check_fit(posterior.lessons, np.random.default_rng(0)).faults


def test_a_table_that_no_run_resembles_fails_the_check():
    assert check_fit(fitted(2, bump=0.5)[1].lessons, np.random.default_rng(0)).faults


def test_an_emulator_that_is_too_sure_is_caught_by_fresh_runs():
    lessons = fitted(3)[1].lessons
    lessons.courses["entropy"][-192:] += np.random.default_rng(0).normal(0, 0.02, (192, 1)) * TIMES
    assert lessons.inflation() > AGREED


def test_leave_one_out_errors_are_those_of_refits():
    rng = np.random.default_rng(1)
    points, weights = rng.normal(size=(60, 2)), rng.uniform(0.2, 1, 60)
    outputs = (np.sin(points[:, 0]) + rng.normal(0, 0.1, 60))[:, None]
    regression = Regression(points, weights, np.arange(20), np.eye(2) / 3)
    emulator, errors = regression.fit(outputs)
    # With the penalty that it chose, ridge regression on its features, less one run.
    penalty = regression.weights.max() / emulator.doubt[-1, 0] - regression.spectrum[-1]
    design = np.column_stack([np.ones(60), regression.features])
    for left in range(5):
        kept = design.T * np.where(np.arange(60) == left, 0, regression.weights)
        ridge = np.diag([0, *[penalty] * (design.shape[1] - 1)])
        predicted = design[left] @ np.linalg.solve(kept @ design + ridge, kept @ outputs)
        assert errors[left] == pytest.approx(outputs[left] - predicted, abs=1e-4)


@pytest.mark.parametrize(
    ("prior", "whole", "exact"),
    [
        ((2, 5), True, stats.randint(2, 6)),
        ((-1.0, 3.0), False, stats.uniform(-1, 4)),
        (distributions.LogNormal(0.0, 0.5), False, stats.lognorm(0.5)),
        (distributions.Beta(2.0, 5.0), False, stats.beta(2, 5)),
        (distributions.Poisson(6.0), True, stats.poisson(6)),
    ],
)
def test_a_prior_keeps_its_distribution(prior, whole, exact):
    priors = check_free({"x": prior}, lambda key: whole).priors
    values = priors.values(stats.norm.ppf((np.arange(20_000)[:, None] + 0.5) / 20_000))
    for point in exact.ppf([0.05, 0.3, 0.6, 0.95]):
        assert (values <= point).mean() == pytest.approx(exact.cdf(point), abs=0.01)


@pytest.mark.parametrize(
    "prior", [(1, 1), (2, 1), (0, np.inf), (0, "one"), (1,), distributions.Normal(np.zeros(2))]
)
def test_a_bad_prior_is_refused(prior):
    with pytest.raises(InputError, match="of x must"):
        check_free({"x": prior}, lambda key: False)


def test_a_share_at_its_bound_is_read_as_clipped_readings_are():
    rows = pd.DataFrame({"generation": [0, 1], "mediation": 0.5, "mediation_se": 0.02})
    read = Readings.of(rows, ["mediation"]).read({"mediation": np.array([[0.0, 0.99]])})
    noisy = np.random.default_rng(0).normal([0, 0.99], 0.02, (200_000, 2)).clip(0, 1)
    np.testing.assert_allclose(read[0], noisy.mean(axis=0), atol=2e-4)


def test_the_cells_of_a_ratio_share_the_error_of_its_start():
    """Pure noise, as a ratio to its first reading, must come out as independent units."""
    noise = np.random.default_rng(0).normal(0, 0.03, (20_000, 8))
    rows = pd.DataFrame({"generation": range(8), "vocabulary": [1] + [0.5] * 7})
    rows["vocabulary_se"] = 0.03 * rows["vocabulary"]
    readings = Readings.of(rows, ["vocabulary"], ["vocabulary"])
    ratios = rows["vocabulary"].to_numpy() * np.exp(noise - noise[:, :1])
    gaps = readings.gaps({"vocabulary": ratios})[:, 1:]
    np.testing.assert_allclose(np.cov(gaps.T), np.eye(7), atol=0.04)


def test_kept_pieces_survive_with_their_seed_unless_damaged(tmp_path):
    (tmp_path / "runs").mkdir()
    (mine := tmp_path / "runs" / "notes.txt").write_text("mine")
    first = Kept(tmp_path, "job", None)
    first.put("a", b"one")
    first.put("b", b"two")
    again = Kept(tmp_path, "job", None)
    assert (again.seed, again.get("a")) == (first.seed, b"one")
    assert Kept(tmp_path, "another job", 1).get("a") is None
    again.tidy(keep=True)
    assert (first.get("a"), first.get("b")) == (b"one", None)
    for path in tmp_path.glob("runs/*/*"):
        path.write_bytes(path.read_bytes()[:-1])
    assert again.get("a") is None
    again.tidy(keep=False)
    assert [*mine.parent.iterdir()] == [mine]
