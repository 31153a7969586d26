"""The public model under NumPyro's own tools, and a fit under ArviZ's."""

from pathlib import Path

import arviz as az
import interlock
import jax
import matplotlib.pyplot as plt
import numpy as np
import numpyro
import pandas as pd
import pytest
from interlock.inference.parameters import decode
from interlock.inference.pointwise import held_out
from interlock.inference.results import stored_coordinates
from numpyro import distributions, handlers
from numpyro.infer import MCMC, NUTS, SVI, Predictive, Trace_ELBO
from numpyro.infer.autoguide import AutoNormal
from scipy import special, stats

NO_DRIFT = {"drift": 0}
WORLD = {"admission": 0.7, "novelty": 0.6, "singleton_weight": 0.3}
USUAL = ("tail_mass", "mediation", "synthetic_share")
LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:arviz_stats")


def table(world=WORLD, seed=2, columns=USUAL):
    run = interlock.simulate("ratchet", settings=world, seed=seed)
    return interlock.observe(run, columns=columns)


@pytest.fixture(autouse=True)
def precision_as_it_was():
    yield
    numpyro.enable_x64(False)


@pytest.fixture(scope="module")
def fit():
    return interlock.fit(table(), settings=NO_DRIFT, seed=1)


def test_a_cell_given_the_others_has_the_density_that_quadrature_gives():
    rng, times = np.random.default_rng(0), np.arange(30)
    covariance = 0.8 ** np.abs(times[:, None] - times) + 0.2 * np.eye(30) + 1
    whitener, scales = np.linalg.inv(np.linalg.cholesky(covariance)), rng.uniform(0.7, 1.4, 30)
    errors = rng.standard_t(15, 30) + 7 * (times == 12)
    moves = np.linspace(-25, 25, 5001)
    moved = errors[:, None] + moves[:, None, None] * whitener / scales[:, None]
    heights = stats.t.logpdf(moved, 15).sum(axis=1)
    exact = heights[2500] - special.logsumexp(heights, axis=0, b=0.01)
    found = held_out(whitener, errors[None], scales[None], rng).log_density[0]
    assert found == pytest.approx(exact, abs=0.01)


def test_a_cell_drawn_given_the_others_falls_below_it_at_a_uniform_rate():
    rng, times = np.random.default_rng(0), np.arange(200)
    whitener = np.linalg.inv(np.linalg.cholesky(0.9 ** np.abs(times[:, None] - times)))
    errors = np.tile(rng.standard_t(15, 200), (500, 1))
    below = (held_out(whitener, errors, np.ones_like(errors), rng).change < 0).mean(axis=0)
    assert stats.kstest(below, "uniform").pvalue > 0.01


def test_arviz_takes_a_stored_fit_as_it_comes_and_agrees_with_the_summary(studied):
    summary, loo = interlock.summary(studied), az.loo(studied, pointwise=True)
    assert loo.n_data_points == studied["observed_data"].sizes["cell"] > 80
    assert (loo.pareto_k > 0.7).sum() <= 1 and 2 < loo.p < 12  # m_min rests on one cell
    sensitivity = az.psense_summary(studied, round_to=9)["prior"]
    assert summary["quantities"]["alpha_star"]["prior_sensitivity"] == pytest.approx(
        sensitivity["alpha_star"], abs=1e-6
    )
    chances = az.loo_pit(studied, var_names="table")["table"].to_series().filter(like="tail_mass")
    outside = (abs(chances - 0.5) > 0.45).sum()
    assert summary["checks"]["columns"]["tail_mass"]["loo_pit_p"] == pytest.approx(
        stats.binom.sf(outside - 1, len(chances), 0.1)
    )
    foreseen = studied["prior_predictive"]["tail_mass"].sel(generation=20)
    assert (
        foreseen.min() < studied["observed_data"]["tail_mass"].sel(generation=20) < foreseen.max()
    )


@pytest.mark.slow
def test_arviz_draws_a_stored_fit(studied):
    renamed = studied.copy()  # plot_psense_dist keeps the name alpha for itself
    renamed["posterior"] = studied["posterior"].dataset.rename(alpha="α")
    for plot, fit in (
        (az.plot_ppc_dist, studied),
        (az.plot_pair, studied),
        (az.plot_psense_dist, renamed),
    ):
        names = None if plot is az.plot_ppc_dist else ["alpha_star", "w_H", "g0"]
        assert len(plot(fit, var_names=names).viz["figure"].item().axes) >= 3
        plt.close("all")


@pytest.mark.slow
def test_compare_prefers_the_true_declaration(fit, tmp_path):
    wrong = interlock.fit(
        table(), settings=NO_DRIFT | {"alpha": 1.3, "alpha_spread": 0}, seed=1, out=tmp_path
    )
    assert "prior_sensitivity" not in interlock.summary(tmp_path)["quantities"]["alpha"]
    ranked = az.compare({"wrong": wrong, "right": fit})
    assert ranked.index[0] == "right" and abs(ranked.loc["wrong", "elpd_diff"]) > 4


@pytest.mark.slow
def test_loo_is_what_refits_without_the_cell_give(fit):
    """The cell's density under each refit's draws is the model's own, integrated over that cell."""
    rows, loo = table(), az.loo(fit, pointwise=True).elpd_i
    model = interlock.numpyro_model(rows, settings=NO_DRIFT)

    @jax.jit
    def heights(values, tables):
        site = handlers.trace(handlers.substitute(model, values)).get_trace()["table"]
        return site["fn"].log_prob(tables)

    for column, generation in (("tail_mass", 3), ("mediation", 9), ("tail_mass", 40)):
        cell, without = f"{column} {generation}", rows.copy()
        without.loc[generation, [column, f"{column}_se"]] = np.nan
        draws = decode(
            stored_coordinates(interlock.fit(without, settings=NO_DRIFT, seed=1))[::5, 0]
        )
        step = rows.loc[generation, f"{column}_se"] / 2
        moves = step * np.arange(-50, 51)[:, None] * (loo["cell"] == cell).to_numpy()
        tables = fit["observed_data"]["table"].to_numpy() + moves
        lines = jax.vmap(heights, (0, None))(
            {name: draws[name] for name in fit["log_prior"]}, tables
        )
        densities = lines[:, 50] - special.logsumexp(lines, axis=1, b=step)
        assert loo.sel(cell=cell) == pytest.approx(np.log(np.exp(densities).mean()), abs=0.1)


@pytest.mark.slow
def test_the_model_draws_from_the_prior_that_the_fit_reports(fit):
    """Two-sample Kolmogorov tests, against draws that Metropolis steps made in NumPy."""
    model = interlock.numpyro_model(table(), settings=NO_DRIFT)
    drawn = Predictive(handlers.uncondition(model), num_samples=1000)(jax.random.key(0))
    for name in ("alpha_star", "w_H", "alpha", "admission_decay", "floor"):
        assert stats.ks_2samp(drawn[name], fit["prior"][name][0]).pvalue > 0.002, name
    assert (
        stats.ks_2samp(drawn["table"][:, 20], fit["prior_predictive"]["table"][0, :, 20])[1] > 0.002
    )
    assert "temperature -> table" in numpyro.render_model(model).source


@pytest.mark.slow
def test_svi_and_conditioning_work_on_a_model_with_chosen_mechanisms():
    model = interlock.numpyro_model(table(), settings=NO_DRIFT, mechanisms=["ratchet", "leak"])
    held = handlers.condition(model, {"temperature": 0.98})
    guide = AutoNormal(held)
    run = SVI(held, guide, numpyro.optim.Adam(0.05), Trace_ELBO()).run(
        jax.random.key(0), 300, progress_bar=False
    )
    median = guide.median(run.params)
    assert "leak" in median and "temperature" not in median
    assert median["alpha"] == pytest.approx(1, rel=0.1)


@pytest.mark.slow
def test_nuts_on_the_public_model_draws_what_the_fit_draws(fit):
    """The share of NUTS's draws below five quantiles of the fit's. benchmarks/fit.py has more."""
    model = interlock.numpyro_model(table(), settings=NO_DRIFT)
    mcmc = MCMC(NUTS(model, dense_mass=True), num_warmup=300, num_samples=700, progress_bar=False)
    mcmc.run(jax.random.key(0))
    for name in ("alpha_star", "floor", "alpha", "admission_decay"):
        ends = np.quantile(fit["posterior"][name], LEVELS)
        below = (mcmc.get_samples()[name][:, None] < ends).mean(axis=0)
        assert below == pytest.approx(LEVELS, abs=0.1), name


@pytest.mark.slow
def test_a_prior_may_be_any_distribution(tmp_path):
    """Only the product is identified, so on that ridge a narrow prior for g₀ comes back whole."""
    priors = {"novelty": distributions.Uniform(0.55, 0.6), "alpha": distributions.Gamma(4, 4)}
    rows = pd.concat([table(seed=seed).assign(condition=f"c{seed}") for seed in (2, 3)])
    fit = interlock.fit(rows, settings=NO_DRIFT, priors=priors, seed=1, out=tmp_path)
    assert interlock.summary(fit)["converged"]
    for group in ("prior", "posterior"):
        draws = fit[group]["novelty"].to_numpy().ravel()
        assert stats.kstest(draws, stats.uniform(0.55, 0.05).cdf).statistic < 0.08
    assert "novelty Uniform" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"alpha": distributions.Poisson(2.0)}}, "one real number"),
        ({"priors": {"alpha": distributions.Normal(0, 1)}}, "must start above 0"),
        ({"mechanisms": ["lake"]}, "leak"),
    ],
)
def test_bad_choices_are_named(options, message):
    with pytest.raises(interlock.InputError, match=message):
        interlock.numpyro_model(table(), **options)


@pytest.mark.slow
def test_the_mode_that_a_search_misses_holds_the_posterior():
    """The search from the prior's centre ends at α* near 0.55, with singletons kept."""
    known = {"zipf_exponent": 1.1, "alpha_spread": 0, "mediation_max": 1, "drift": 0}
    fit = interlock.fit(Path(__file__).parent / "stored" / "two_modes.csv", settings=known, seed=1)
    found = interlock.summary(fit)["quantities"]["alpha_star"]
    assert found["low"] < 2.12 < found["high"] and found["verdict"] != "identified"
    assert (fit["posterior"]["singleton_weight"] < 0.5).mean() > 0.95
