"""The simulated worlds that `validate` fits, case by case."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...inference.knowns import check_knowns
from ...inference.observation.problem import make_problem
from ...inference.prior import Prior, Structure, make_prior
from ...inference.quantities import natural
from ...model import rules
from ...model.lifetime import pruning_probability
from ...model.measures import WORD_COUNTS
from ...model.mechanisms import MECHANISMS
from ...model.scenario.settings import Scenario
from ...tables.table import read_table

type World = dict[str, Any]  # changes to the default scenario

_USUAL = ("tail_mass", "mediation", "synthetic_share")
_AUDITED = (*_USUAL, "admission")
_TRACK_B = ("tail_mass", "coverage", "entropy", "simpson", "mediation", "synthetic_share")
_NO_DRIFT = {"drift": 0.0}
_MISSED = 10  # generations before a late table starts
# The settings that every fit estimates. The base stays the paper's.
_FITTED = {name for each in MECHANISMS.values() if not each.optional for name in each.parameters}
_DRAWN = sorted(_FITTED & Scenario.model_fields.keys() - {"zipf_exponent"})
_BREAKS: tuple[World, ...] = (
    {"trainer.top_p": 0.99},
    {"trainer.truncation": 3},
    {"trainer.human_text": "reuse"},
    {"trainer.carry_over": 0.3},
    {"leak": 0.02},
    {"key_tilt": 0.1},
    {"writers.curatorial_exit": 0.03},
    {"trainers.small.training_tokens": 300_000, "trainers.large.market_share": 2.0},
)


@cache
def _default_prior() -> Prior:
    ends = [0, Scenario().generations]
    table = read_table(
        pd.DataFrame({"generation": ends, "tail_mass": 0.01, "synthetic_share": 0.5})
    )
    return make_prior(make_problem(table, check_knowns(table, {}, {})), Structure("ratchet"))


def drifting(rng: np.random.Generator) -> World:
    """A draw from the fit's default prior, under the paper's base and synthetic share."""
    prior = _default_prior()
    drawn = prior.coordinates(prior.draw(rng, 1))[0, 0]
    value = {name: float(x) for name, x in natural(drawn).items()}
    world: World = {name: value[name] for name in _DRAWN}
    world["mediation_min"] = min(value["mediation_min"], value["mediation_max"])
    world["admission_decay"] = max(value["admission_decay"], 0.0)
    spread = {"distribution": "lognormal", "sigma": value["alpha_spread"]}
    return world | ({"writers.alpha": spread} if value["alpha_spread"] else {})


def from_prior(rng: np.random.Generator) -> World:
    return drifting(rng) | _NO_DRIFT


def heterogeneous(rng: np.random.Generator) -> World:
    world = from_prior(rng)
    return world | {
        "novelty": min(world["novelty"], 0.9),
        "writers.alpha": {"distribution": "lognormal", "sigma": rng.uniform(0.3, 0.8)},
        "writers.output": {"distribution": "lognormal", "sigma": 1.5},
        "writers.novelty": {"distribution": "beta", "concentration": 4.0},
    }


def broken(rng: np.random.Generator) -> World:
    world, fault = from_prior(rng), _BREAKS[rng.integers(len(_BREAKS))]
    if "trainer.truncation" in fault:
        del world["singleton_weight"]
    return world | fault


def no_loop(rng: np.random.Generator) -> World:
    drift = rng.uniform(-0.07, 0.02)
    return {"synthetic_share": 0.0, "mediation": 0.0, "admission": 1.0, "drift": drift}


def adoption(rng: np.random.Generator) -> World:
    """Mediation rises with time, whatever diversity does."""
    drawn = from_prior(rng)
    world = {key: drawn[key] for key in drawn if "alpha" not in key and "mediation" not in key}
    ranges = {"start": (0, 0.3), "end": (0.5, 0.95), "rate": (0.1, 0.5), "midpoint": (3, 30)}
    return world | {"mediation": {key: rng.uniform(*ends) for key, ends in ranges.items()}}


def across_threshold(rng: np.random.Generator) -> World:
    """A margin of 2 or of 1/2. Above the threshold, m leaves its bound only while D climbs back."""
    world = from_prior(rng) | {"temperature": rng.uniform(0.95, 0.99), "admission_decay": 0.0}
    margin, synthetic = rng.choice([0.5, 2.0]), rng.uniform(0.1, 0.6)
    tokens = Scenario().training_tokens
    p = pruning_probability(world["temperature"], world["singleton_weight"], tokens)
    alpha_star = rules.threshold(p, world["admission"], world["novelty"])
    alpha = float(margin * alpha_star / (1 - synthetic))
    world |= {"synthetic_share": synthetic, "alpha": alpha, "mediation_max": 1.0}
    if margin > 1:
        world |= {"start": "collapsed", "start_fresh": rng.uniform(0.005, 0.03)}
    return world


def capped(rng: np.random.Generator) -> World:
    """Caps on m and s, or none, such that some ecologies climb back whatever their margin."""
    world = from_prior(rng) | {"admission_decay": 0.0, "alpha": rng.uniform(0.8, 3)}
    world["mediation_max"] = rng.choice([1.0, rng.uniform(0.3, 0.9), rng.uniform(0.3, 0.9)])
    world["mediation_min"] = min(world["mediation_min"], 0.2)
    return world | ({"synthetic_share.cap": rng.uniform(0.2, 0.7)} if rng.random() < 0.7 else {})


def mechanisms(rng: np.random.Generator) -> World:
    """Each of six mechanisms is on or off by the toss of a coin."""
    switches: list[tuple[World, World]] = [
        ({}, {"synthetic_share": 0.0}),
        ({"alpha": rng.uniform(0.7, 1.5)}, {"mediation": rng.uniform(0.1, 0.5)}),
        ({"admission_decay": rng.uniform(0.02, 0.06)}, {}),
        ({"key_tilt": rng.uniform(0.03, 0.1)}, {}),
        ({"temperature": rng.uniform(0.96, 0.99)}, {"temperature": 1.0}),
        ({"singleton_weight": rng.uniform(0, 0.5)}, {"singleton_weight": 1.0}),
    ]
    world: World = {"admission": rng.uniform(0.5, 1), "novelty": rng.uniform(0.5, 1)}
    for choices in switches:
        world |= choices[rng.integers(2)]
    return world


def short(rng: np.random.Generator) -> World:
    """Twelve generations, on either side of tipping over."""
    world = {"alpha": rng.uniform(1, 4), "synthetic_share": rng.uniform(0.2, 0.8)}
    trainer = {key: from_prior(rng)[key] for key in ("temperature", "singleton_weight")}
    return world | trainer | {"mediation_max": 1.0, "generations": 12}


def steady(rng: np.random.Generator) -> World:
    """Four corpora, with s and m held."""
    drawn = from_prior(rng)
    world = {key: drawn[key] for key in drawn if "alpha" not in key and "mediation" not in key}
    shares = {"synthetic_share": rng.uniform(0.1, 0.9), "mediation": rng.uniform(0, 0.6)}
    return world | shares | {"generations": 3}


def late(rng: np.random.Generator) -> World:
    return from_prior(rng) | {"generations": 40 + _MISSED}


def as_years_from_later_on(rows: pd.DataFrame, _: np.random.Generator) -> pd.DataFrame:
    kept = rows.loc[rows["generation"] >= _MISSED]
    return kept.assign(year=kept["generation"] + 2000).drop(columns="generation")


def with_curved_drift(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The tail falls to 5–50% along a power of time, a logistic curve or a random walk."""
    time, end = rows["generation"].to_numpy() / rows["generation"].max(), rng.uniform(0.05, 0.5)
    power, walk = time ** rng.uniform(0.7, 2.5), rng.normal(0, 0.04, len(time)).cumsum()
    courses = (
        end**power,
        1 - (1 - end) * power,
        rules.logistic(time, 1.0, end, rng.uniform(6, 16), rng.uniform(0.3, 0.7)),
        end**time * np.exp(walk - walk[0]),
    )
    course = courses[rng.integers(len(courses))]
    return rows.assign(**{name: rows[name] * course for name in ("tail_mass", "tail_mass_se")})


def falls_tenfold(run: xr.Dataset) -> bool:
    return bool(run["tail_mass"][-1] <= run["tail_mass"][0] / 10)


def leaves_its_bounds(run: xr.Dataset) -> bool:
    mediation = run["mediation"].to_numpy()
    inside = (mediation > mediation.min() + 0.03) & (mediation < mediation.max() - 0.03)
    return bool(inside.sum() >= 4)


class Case(NamedTuple):
    """Attributes:
    plans: The sets of columns measured. Worlds take them in turn.
    known: What the fit is told, and `told` the settings whose true values it is told too.
    keep: Which runs count, if not all. The others are drawn again.
    altered: What happens to the table between the agents and the fit.
    """

    about: str
    draw: Callable[[np.random.Generator], World]
    plans: tuple[tuple[str, ...], ...] = (_USUAL,)
    known: dict[str, float] = _NO_DRIFT
    keep: Callable[[xr.Dataset], bool] | None = falls_tenfold
    every: int = 1
    told: tuple[str, ...] = ()
    altered: Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame] = lambda rows, _: rows


CASES = {
    "standard": Case(
        "Worlds from the prior: tail mass, m and s, drift declared absent.", from_prior
    ),
    "words": Case(
        "The word counts of generations 0 to 3, with s, m and no leak declared.",
        steady,
        ((WORD_COUNTS,),),
        {"leak": 0.0},
        keep=None,
        told=("synthetic_share", "mediation"),
    ),
    "six-points": Case("The same, measured every eighth generation.", from_prior, every=8),
    "drift-audit": Case("Drift is free, and w_H is audited.", drifting, (_AUDITED,), {}),
    "drift-track-b": Case("Drift is free, with all of Track B.", drifting, (_TRACK_B,), {}),
    "no-share": Case("The synthetic share is not measured.", from_prior, (_USUAL[:2],)),
    "undeclared": Case(
        "Neither drift nor the base's exponent is declared.",
        from_prior,
        known={},
        altered=lambda rows, _: rows.drop(columns="zipf_exponent"),
    ),
    "short": Case("Twelve generations, near the tipping point.", short, keep=None),
    "late-start": Case(
        "A table of years that misses the first ten generations.",
        late,
        altered=as_years_from_later_on,
    ),
    "heterogeneous": Case("Writers differ widely in α, g₀ and output.", heterogeneous),
    "identical-writers": Case(
        "The same, fitted as if all had one α.",
        heterogeneous,
        known=_NO_DRIFT | {"alpha_spread": 0.0},
    ),
    "broken": Case("Each world breaks one of the fit's assumptions.", broken),
    "no-loop": Case(
        "Drift, and no model text at all.", no_loop, (_USUAL[:1], _USUAL), {}, keep=None
    ),
    "curved-drift": Case(
        "No model text, and a tail that drifts at no steady rate.",
        lambda rng: no_loop(rng) | _NO_DRIFT,
        (_USUAL[:1], _USUAL),
        {},
        keep=None,
        altered=with_curved_drift,
    ),
    "adoption": Case("Mediation rises with time, with no ratchet.", adoption, keep=None),
    "threshold": Case(
        "Margins of 2 and 1/2, m seen off its bounds, drift free.",
        across_threshold,
        (_AUDITED,),
        {},
        leaves_its_bounds,
    ),
    "recovery": Case(
        "Caps on m and s, m seen off its bounds, and coverage measured too.",
        capped,
        (("coverage", *_USUAL),),
        keep=leaves_its_bounds,
    ),
    "mechanisms": Case(
        "Six mechanisms on or off, drift free.",
        mechanisms,
        ((*_TRACK_B, "admission"),),
        {},
        keep=None,
    ),
}
