"""Draws of the sites, and of the settings and quantities that follow from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
import numpyro
from numpyro import distributions, handlers
from scipy.special import softmax

from ...model import rules
from ...model.lifetime import pruning_probability
from ...model.rules import Array
from ...model.variety import leak_at
from ...tables.results.fit import Diagnostics
from ..sampling import chains
from ..sampling.target import Target
from .model import Data
from .modes import Mode, log_posterior, values_at
from .parameters import FACTORS, OF_VARIETY, PARAMETERS, SIGNS_OF_NEURAL, TOP_K, TOP_P, TRUNCATION
from .problem import Problem

_GUESSES = 1024
_BUDGET = 200  # evaluations for each draw asked of a chain: five times what most fits take
_PRIOR_DRAWS, _CANDIDATES = 400, 20  # the latter for each draw that is chosen by its weight

type Draws = dict[str, np.ndarray]  # by name, each over draws


class Sampled(NamedTuple):
    """`z` and each of `stats` run over (chains, draws)."""

    z: np.ndarray
    stats: dict[str, np.ndarray]
    diagnostics: Diagnostics


@dataclass(frozen=True)
class _Standardized:
    """The model in the coordinates in which Laplace's approximation is a standard normal."""

    cut: bool

    def __call__(self, given: tuple[Data, Array, Array]) -> None:
        data, centre, root = given
        flat = distributions.ImproperUniform(distributions.constraints.real, (), root.shape[:1])
        z = centre + numpyro.sample("standard", flat) @ root
        with handlers.block():
            density = log_posterior(z, data, self.cut)
        numpyro.factor("posterior", density)


class _Points(NamedTuple):
    standard: np.ndarray

    def watched(self) -> np.ndarray:
        return self.standard[..., :0]  # the quantities are smooth in the sites


def sample(
    mode: Mode, draws: int, rng: np.random.Generator, advance: Callable[..., None]
) -> Sampled:
    size = len(mode.axes)
    root = mode.embedded(np.eye(size)) - mode.z
    target = Target(_Standardized(mode.is_cut), (mode.data, mode.z, root))
    found = chains.sample(
        target,
        None,
        {"standard": rng.standard_normal((_GUESSES, size))},
        rng,
        draws=draws,
        budget=_BUDGET * draws,
        derive=lambda sites: _Points(sites["standard"]),
        advance=advance,
    )
    return Sampled(mode.embedded(found.derived.standard), found.stats, found.diagnostics)


def prior_draws(mode: Mode, rng: np.random.Generator) -> np.ndarray:
    z = rng.standard_normal((_PRIOR_DRAWS * _CANDIDATES, len(mode.z)))
    weights = softmax(-np.nan_to_num(values_at(z, mode.data)["past_bounds"], nan=np.inf))
    return rng.choice(z, _PRIOR_DRAWS, p=weights)


def by_condition(
    problem: Problem, mode: Mode, z: np.ndarray, rng: np.random.Generator
) -> list[Draws]:
    """For each condition, the agents' settings and the quantities that need no run."""
    value = jax.device_get(values_at(z.reshape(-1, z.shape[-1]), mode.data))
    shared = {name: np.clip(value[name], *each.bounds) for name, each in PARAMETERS.items()}
    for name in ("model_burstiness",) if mode.is_neural else (*OF_VARIETY, *SIGNS_OF_NEURAL):
        del shared[name]
    kept = {
        key: value[key].astype(int) for key in (TOP_K, TRUNCATION) if key in problem.knowns.values
    }
    found = []
    for index, name in enumerate(problem.corpora.conditions):
        level = value["fresh_level"][:, index if value["fresh_level"].shape[1] > 1 else 0]
        own = shared | kept | _factors(problem, level, shared["admission_decay"], rng)
        found.append(own | _quantities(problem, mode, name, own))
    return found


def _factors(
    problem: Problem, level: np.ndarray, decay: np.ndarray, rng: np.random.Generator
) -> Draws:
    """The unknown factors of f, given their product. Only their priors say how it splits."""
    if not (names := problem.knowns.unknown_factors):
        return {}
    since = np.where(decay < 0, problem.data.ends[1], problem.data.ends[0])  # when w_H is highest
    total = np.minimum(np.log(level) + since * np.log1p(-decay), 0)
    logs = total[:, None, None] * rng.dirichlet(np.ones(len(names)), (len(total), _CANDIDATES))
    means, spreads = np.transpose([problem.prior(name) for name in names])
    odds = rng.gumbel(size=logs.shape[:2]) - (((logs - means) / spreads) ** 2).sum(axis=-1) / 2
    chosen = logs[np.arange(len(total)), odds.argmax(axis=1)].T
    factors = {name: FACTORS[name].decode(log) for name, log in zip(names, chosen, strict=True)}
    if "admission" in factors:
        factors["admission"] /= (1 - decay) ** (since - problem.data.ends[0])
    return factors


def factors_at(problem: Problem, condition: str, generation: int, draws: Draws) -> list[np.ndarray]:
    """s, m, w_H and g₀."""
    now = {name: problem.knowns.factor(name, condition, generation) for name in FACTORS}
    ones = np.ones_like(draws["leak"])
    now = {name: draws[name] if known is None else known * ones for name, known in now.items()}
    admission = rules.remapped_admission(generation, now["admission"], draws["admission_decay"])
    return [now["synthetic_share"], now["mediation"], np.minimum(admission, 1), now["novelty"]]


def _quantities(problem: Problem, mode: Mode, condition: str, draws: Draws) -> Draws:
    """At the condition's last generation."""
    runs = [run for run in problem.corpora.runs if run.condition == condition]
    last, arm = max(run.generations[-1] for run in runs), problem.knowns.arms[condition]
    *_, admission, novelty = factors = factors_at(problem, condition, int(last), draws)
    fresh, tokens = rules.fresh_share(*factors), arm.training_tokens or runs[0].tokens[0]
    is_lost = (draws[TOP_P] < 1) | (draws.get(TRUNCATION, 1) > 1) | mode.is_cut
    p = pruning_probability(draws["temperature"], draws["singleton_weight"] * ~is_lost, tokens)
    if arm.data != "replace" or draws["half_learned"].any():  # the formula does not apply
        p = p * np.nan
    trained = mode.data.variety.trained[
        problem.condition == problem.corpora.conditions.index(condition)
    ]
    leak = leak_at(trained[-1], draws["leak"], draws.get("leak_decline", 0.0))
    return {
        "outside_share": rules.mixture(fresh, 1.0, leak),
        "fresh_share": fresh,
        "alpha_star": rules.threshold(p, np.maximum(admission, 1e-12), np.maximum(novelty, 1e-12)),
        "p": p,
        "w_H": admission,
        "g0": novelty,
        "floor": admission * novelty,
    }
