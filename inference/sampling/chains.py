"""Sampling until the chains converge: NUTS explores, and jumps carry on wherever they can."""

import operator
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import jax
import numpy as np
from arviz_stats.sampling_diagnostics import ess, rhat

from ...tables.results.fit import Diagnostics
from ..likelihood import Data, Layout, gather, log_posteriors
from ..observation.prediction import batches
from ..posterior import Draws, Sample
from ..quantities import at_rest
from ..selection.laplace import Mode
from .flow import LOOSE, learn_flow
from .jumps import MOST_DIMENSIONS, Round, jump_rounds
from .nuts import WARMUP, nuts_chain
from .transport import Transport, first_transport
from .walkers import WALKERS, walker_rounds

CHAINS = 4
MAX_R_HAT, MIN_ESS = 1.01, 400
_UNSOUND_R_HAT = 1.04
_CAUTION = 0.55  # a round that diverges caps the next one's step at this share of its own
_MOST_ROUNDS = 8
# No round starts past these, for each draw asked of a chain.
_MOST_GRADIENTS = 1_200
_MOST_WORK = 2.5e6  # in steps of one band, so that a large table gets fewer
_JUMPS_A_GRADIENT = 4  # at the same cost, or less
_BATCH = WALKERS // 2


@dataclass
class Sampler:
    """Rounds of draws of u, with `transport` as it stood for the latest."""

    point: Mode
    data: Data
    layout: Layout
    transport: Transport
    draws: int
    rng: np.random.Generator
    gradients: int = 0
    evaluations: int = 0

    def jumps(self) -> Iterator[Round]:
        size, total = len(self.point.z), len(self.transport.centre)
        axes = np.eye(total)[np.r_[:size, self.data.prior.loading.shape[-1] : total]]  # no padding
        if len(axes) > MOST_DIMENSIONS or not self.point.structure.loop:
            return

        def log_density(points: np.ndarray) -> np.ndarray:
            z, log_volume = self.transport(points @ axes)
            self.evaluations += len(z)
            score = partial(log_posteriors, data=self.data, layout=self.layout)
            scores = _side_by_side(score, [z[rows] for rows in batches(len(z), _BATCH)])
            return np.concatenate(scores)[: len(z)] + log_volume

        def explore() -> np.ndarray:
            return self._chains(self._starts(), np.inf, exploring=True)[0][:, WARMUP // 4 :]

        def rehearse() -> None:
            """Compile what comes next, on a core that would idle while NUTS compiles."""
            log_density(np.zeros((1, len(axes))))
            at_rest(self.point.coordinates[:1], self.point.courses[0], self.data.bands)

        explored, _ = _side_by_side(operator.call, [explore, rehearse])
        seeds, shape = explored.reshape(-1, total) @ axes.T, (CHAINS, self.draws)
        for points, stats in chain(
            jump_rounds(log_density, seeds, shape, self.rng),
            walker_rounds(log_density, seeds, shape, self.rng, _JUMPS_A_GRADIENT * self._budget),
        ):
            yield points @ axes, stats | {"diverging": np.zeros(shape, bool)}

    def nuts(self) -> Iterator[Round]:
        """Each round learns a straighter transport from the last two."""
        starts, longest_step, lessons = self._starts(), np.inf, []
        for _ in range(_MOST_ROUNDS):
            chains = self._chains(starts, longest_step, exploring=False)
            u, stats = jax.tree.map(lambda values: values[:, WARMUP:], chains)
            yield u, stats
            if self.gradients > self._budget:
                return
            if stats["diverging"].any():
                longest_step = _CAUTION * np.median(stats["step_size"][:, -1])
            lessons = [*lessons[-1:], self.transport.flow(u)[0]]
            flow, learned = learn_flow(np.concatenate(lessons, axis=1))
            self.transport, starts = self.transport._replace(flow=flow), learned[:, -1]

    @property
    def _budget(self) -> float:
        """In gradients."""
        steps = self.data.courses.clock.size * len(self.data.bands.key)
        work = steps * (1 + len(self.layout.columns) / 2)
        return self.draws * min(_MOST_GRADIENTS, _MOST_WORK / work)

    def _starts(self) -> np.ndarray:
        return 0.5 * self.rng.standard_normal((CHAINS, len(self.transport.centre)))

    def _chains(self, starts: np.ndarray, longest_step: float, *, exploring: bool) -> Round:
        run = partial(
            nuts_chain,
            data=self.data,
            transport=self.transport,
            longest_step=np.float64(longest_step),
            exploring=np.bool_(exploring),
            layout=self.layout,
            draws=self.draws,
        )
        chains = _side_by_side(run, starts, self.rng.integers(2**31, size=CHAINS))
        end = WARMUP if exploring else None
        u, stats = jax.tree.map(lambda *leaves: np.stack(leaves)[:, :end], *chains)
        self.gradients += int(stats["n_steps"].sum())
        return u, stats


def sample(point: Mode, *, draws: int, seed: int, advance: Callable[..., None]) -> Draws:
    """Draws that have converged, or else the last that were tried."""
    data, layout = gather(point, LOOSE)
    # Inert axes are drawn from the prior afterwards, so the sampler is spared their walls.
    inert, prior, rng = np.flatnonzero(point.inert), data.prior, np.random.default_rng(seed)
    prior = prior._replace(
        wall_slope=prior.wall_slope * ~prior.wall_slope[:, inert].any(axis=1, keepdims=True),
        peaked=prior.peaked * ~prior.loading[..., inert].any(axis=(0, 2)),
    )
    data = data._replace(prior=prior)
    sampler = Sampler(point, data, layout, first_transport(point, data), draws, rng)
    attempt, found = 0, []
    advance(0, "Sampling")
    for name, rounds in (("Metropolis", sampler.jumps()), ("NUTS", sampler.nuts())):
        runs = []
        for u, stats in rounds:
            attempt += 1
            z, log_volume = sampler.transport(u)
            stats["log_likelihood"] = stats.pop("lp") - prior.log_density(z) - log_volume
            if len(inert):
                unseen = point.prior.draw(rng, CHAINS * draws)[:, inert]
                z[..., inert] = unseen.reshape(CHAINS, draws, -1)
            runs.append((z, stats))
            z, stats = jax.tree.map(lambda *leaves: np.concatenate(leaves, axis=1), *runs)
            posterior = Sample(point, z, seed)
            # The quantities take runs of the dynamics, so they wait until z has passed.
            diagnostics = diagnose(z[..., : len(point.z)], stats)
            if diagnostics.converged:
                diagnostics = diagnose(posterior.watched(), stats)
            effort = {"gradients": sampler.gradients, "evaluations": sampler.evaluations}
            diagnostics = replace(diagnostics, **effort, sampler=name, attempts=attempt)
            found = [Draws(posterior, data, stats, diagnostics)]
            if diagnostics.converged:
                return found[0]
            # Unsound draws served as warm-up. Sound ones that were only too few stay.
            stuck = name == "Metropolis" and diagnostics.ess_tail < z[..., 0].size / 5
            if stuck or diagnostics.divergences or diagnostics.r_hat > _UNSOUND_R_HAT:
                runs.clear()
            advance(0, f"Sampling further (round {attempt + 1})")
    return found[0]


def _side_by_side(work: Callable[..., Any], *arguments: Any) -> list[Any]:
    def run(*one: Any) -> Any:
        with jax.enable_x64(True):  # the setting is per thread
            return jax.device_get(work(*one))

    with ThreadPoolExecutor(min(CHAINS, os.cpu_count() or 1)) as pool:
        return list(pool.map(run, *arguments))


def diagnose(values: np.ndarray, stats: dict[str, np.ndarray]) -> Diagnostics:
    """The worst figures over the last axis of `values`, and whether they pass."""
    moving, draws = values[..., np.ptp(values, axis=(0, 1)) > 0], values[..., 0].size
    with np.errstate(all="ignore"):
        r_hat = float(np.nanmax(np.asarray(rhat(moving)), initial=1.0))
        bulk = float(np.nanmin(np.asarray(ess(moving)), initial=draws))
        tails = ess(moving, method="tail", prob=(0.05, 0.95))
        tail = float(np.nanmin(np.asarray(tails), initial=draws))
    divergences = int(stats["diverging"].sum())
    stuck = (stats["acceptance_rate"].mean(axis=1) < 0.02).any()
    converged = r_hat <= MAX_R_HAT and min(bulk, tail) >= MIN_ESS and not divergences and not stuck
    return Diagnostics(
        converged=bool(converged),
        r_hat=min(r_hat, 99.0),
        ess_bulk=bulk,
        ess_tail=tail,
        divergences=divergences,
    )
