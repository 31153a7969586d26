"""Draws of the sites, and of the settings and quantities that follow from them."""

from copy import replace
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import softmax

from ...model import rules
from ...model.lifetime import pruning_probability
from ...tables.results.fit import Diagnostics
from ..sampling.chains import CHAINS, diagnose
from ..sampling.jumps import jump_rounds
from .modes import Mode, log_densities, values_at
from .parameters import FACTORS, OF_VARIETY, PARAMETERS, TOP_K, TOP_P, TRUNCATION
from .problem import Problem

_BATCH = 256
_PRIOR_DRAWS, _CANDIDATES = 400, 20  # the latter for each draw that is chosen by its weight

type Draws = dict[str, np.ndarray]  # by name, each over draws


class Sampled(NamedTuple):
    """`z` and each of `stats` run over (chains, draws)."""

    z: np.ndarray
    stats: dict[str, np.ndarray]
    diagnostics: Diagnostics


def sample(mode: Mode, draws: int, rng: np.random.Generator) -> Sampled:
    data = jax.device_put(mode.data)

    def density(points: np.ndarray) -> np.ndarray:
        z = mode.embedded(np.resize(points, (-(-len(points) // _BATCH), _BATCH, points.shape[1])))
        return np.concatenate([sum(log_densities(each, data, mode.is_cut)) for each in z])[
            : len(points)
        ]

    seeds = rng.standard_normal((2000, len(mode.axes)))
    for points, stats in jump_rounds(density, seeds, (CHAINS, draws), rng):
        stats["diverging"] = np.zeros((CHAINS, draws), bool)
        diagnostics = replace(diagnose(points, stats), sampler="Metropolis")
        if diagnostics.converged:
            break
    return Sampled(mode.embedded(points), stats, diagnostics)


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
    for name in ("model_burstiness",) if mode.is_neural else (*OF_VARIETY, "burst_rise"):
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
    if arm.data != "replace":  # a word outlives its corpus, so the formula does not apply
        p = p * np.nan
    return {
        "outside_share": rules.mixture(fresh, 1.0, draws["leak"]),
        "fresh_share": fresh,
        "alpha_star": rules.threshold(p, np.maximum(admission, 1e-12), np.maximum(novelty, 1e-12)),
        "p": p,
        "w_H": admission,
        "g0": novelty,
        "floor": admission * novelty,
    }
