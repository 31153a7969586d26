"""Sampling until ArviZ says that the chains have converged."""

from collections.abc import Callable
from copy import replace
from math import ceil
from typing import NamedTuple, Protocol

import jax
import numpy as np
from arviz_stats.sampling_diagnostics import ess, rhat

from ...tables.results.fit import Diagnostics
from .target import Sites, Target
from .tempering import WALKERS, Crowd

CHAINS, DRAWS = 4, 500
MAX_R_HAT, MIN_ESS = 1.01, 400  # as Vehtari et al. (2021) advise
_THINNING = 4  # steps for each draw kept, at first: most posteriors need no more
_LEAST_MIXING = 5  # independent draws from each walker, or a ridge's thin arm keeps a chance weight


class Derived(Protocol):
    def watched(self) -> np.ndarray:
        """All that must converge besides the sites, of shape (chains, draws, any)."""
        ...


class Chains[T](NamedTuple):
    """Each array has (chains, draws) first. `log_priors` is by site, like `values`."""

    values: Sites
    log_priors: Sites
    stats: dict[str, np.ndarray]
    diagnostics: Diagnostics
    derived: T


def sample[T: Derived](
    target: Target,
    prior: Sites | None,
    guesses: Sites,
    rng: np.random.Generator,
    *,
    draws: int,
    budget: float,
    derive: Callable[[Sites], T],
    advance: Callable[..., None],
) -> Chains[T]:
    """Draws that have converged, or else the last that were tried.

    A chain is several walkers' paths end to end. Walkers that stay put, or in a mode each, so
    count as one draw each, which is too few to pass.

    Args:
        prior: A multiple of 128 draws from the prior, and `guesses` as many rough ones from the
            posterior. Those are only proposed, so poor guesses do no harm. With no `prior` the
            walkers start among them, which suits only a posterior known to have one mode.
        budget: No round starts past this many evaluations.
        derive: Makes the caller's result of the sites' values.
    """
    crowd = Crowd(target, target.points(prior or guesses), rng, power=float(not prior))
    for power in crowd.cool(target.points(guesses)):
        advance(0, f"Sampling (likelihood to the power {power:.2g})")
    path, attempt = crowd.walk(_THINNING * ceil(CHAINS * draws / WALKERS)), 1
    while True:
        walkers, steps, size = path.points.shape
        kept = np.arange(1, CHAINS * draws + 1) * walkers * steps // (CHAINS * draws) - 1
        points = path.points.reshape(-1, size)[kept]
        score = jax.tree.map(lambda x: x.reshape(CHAINS, -1, *x.shape[1:]), target.scores(points))
        stats = {
            "lp": sum(score.log_priors.values()) + score.log_likelihood,
            "acceptance_rate": path.accepted.mean(axis=1)[kept // steps].reshape(CHAINS, -1),
            "n_steps": np.full((CHAINS, draws), walkers * steps // len(kept)),
        }
        diagnostics, derived = diagnose(points.reshape(CHAINS, -1, size)), derive(score.values)
        mixed = diagnostics.ess_bulk >= _LEAST_MIXING * walkers
        diagnostics = replace(diagnostics, converged=diagnostics.converged and mixed)
        if diagnostics.converged:  # the rest may take runs of the dynamics, so it waits
            diagnostics = diagnose(np.dstack([points.reshape(CHAINS, -1, size), derived.watched()]))
        if diagnostics.converged or target.evaluations > budget:
            diagnostics = replace(diagnostics, evaluations=target.evaluations, attempts=attempt)
            return Chains(score.values, score.log_priors, stats, diagnostics, derived)
        attempt, draws = attempt + 1, max(draws, DRAWS)
        advance(0, f"Sampling further (round {attempt})")
        # The first half of the earlier steps served as warm-up, under a worse mixture.
        path = path.last(steps // 2).then(crowd.walk(max(steps, ceil(CHAINS * draws / WALKERS))))


def diagnose(values: np.ndarray) -> Diagnostics:
    """The worst figures over the last axis of `values`, and whether they pass."""
    moving, draws = values[..., np.ptp(values, axis=(0, 1)) > 0], values[..., 0].size
    with np.errstate(all="ignore"):
        r_hat = float(np.nanmax(np.asarray(rhat(moving)), initial=1.0))
        bulk = float(np.nanmin(np.asarray(ess(moving)), initial=draws))
        tails = ess(moving, method="tail", prob=(0.05, 0.95))
        tail = float(np.nanmin(np.asarray(tails), initial=draws))
    converged = r_hat <= MAX_R_HAT and min(bulk, tail) >= MIN_ESS
    return Diagnostics(
        converged=converged,
        r_hat=min(r_hat, 99.0),
        ess_bulk=bulk,
        ess_tail=tail,
        divergences=None,
        sampler="tempered Metropolis",
    )
