"""NUTS in coordinates in which the posterior is close to a standard normal."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from arviz_stats.sampling_diagnostics import ess, rhat
from numpyro.infer.hmc import hmc
from numpyro.infer.hmc_util import dual_averaging
from numpyro.infer.util import ParamInfo, log_density

from ..model.rules import Array
from .flow import learn_flow
from .laplace import Point
from .likelihood import Data, Layout, ecology_model
from .posterior import Sample
from .transport import Transport, first_transport

CHAINS = 4
MAX_R_HAT, MIN_ESS = 1.01, 400
_WARMUP, _FIRST_STEP = 70, 0.3
_ACCEPTANCE = 0.9
_CAUTION = 0.55  # a round that diverges caps the next one's step at this share of its own
_MOST_ATTEMPTS = 8
_MOST_GRADIENTS = 1_200  # for each draw asked of a chain; no attempt starts past this
_MOST_WORK = 2.5e6  # the same, in steps of one band: a large table gets fewer gradients


class Draws(NamedTuple):
    """Each of `stats` has shape (chains, draws)."""

    posterior: Sample
    stats: dict[str, np.ndarray]
    diagnostics: dict[str, Any]


def sample(
    point: Point,
    data: Data,
    layout: Layout,
    *,
    draws: int,
    seed: int,
    advance: Callable[..., None],
) -> Draws:
    """Sample until the chains have converged, each attempt learning from the last."""
    # Inert axes are drawn from the prior afterwards, so NUTS is spared their walls.
    inert, walls = np.flatnonzero(point.inert), data.prior.wall_slope
    data = data._replace(
        prior=data.prior._replace(wall_slope=walls * ~walls[:, inert].any(axis=1, keepdims=True))
    )
    transport = first_transport(point, data)
    rng, runs, lessons = np.random.default_rng(seed), [], []
    attempt, gradients, longest_step = 0, 0, np.float64(np.inf)
    work = data.courses.clock.size * len(data.bands.key) * (1 + len(layout.columns) / 2)
    budget = draws * min(_MOST_GRADIENTS, _MOST_WORK / work)
    starts = 0.5 * rng.standard_normal((CHAINS, len(transport.centre)))
    while True:
        attempt += 1
        advance(0, "Sampling" if attempt == 1 else f"Sampling further (round {attempt})")
        run = partial(
            _run_chain,
            data=data,
            transport=transport,
            longest_step=longest_step,
            layout=layout,
            draws=draws,
        )
        with ThreadPoolExecutor(min(CHAINS, os.cpu_count() or 1)) as pool:
            chains = list(pool.map(run, starts, rng.integers(2**31, size=CHAINS)))
        u, stats = jax.tree.map(lambda *leaves: np.stack(leaves), *chains)
        gradients += int(stats["n_steps"].sum())
        z, log_volume = transport(u)
        stats["log_likelihood"] = (
            stats.pop("lp")
            + (z**2).sum(axis=-1) / 2
            + data.prior.penalty(z[..., : walls.shape[1]])
            - log_volume
        )
        if len(inert):
            z[..., inert] = point.prior.draw(rng, CHAINS * draws)[:, inert].reshape(
                CHAINS, draws, -1
            )
        runs.append((z, stats))
        z, stats = jax.tree.map(lambda *leaves: np.concatenate(leaves, axis=1), *runs)
        posterior = Sample(point, z, seed)
        diagnostics = diagnose(posterior.watched(), stats)
        if diagnostics["converged"] or attempt == _MOST_ATTEMPTS or gradients > budget:
            return Draws(
                posterior, stats, diagnostics | {"attempts": attempt, "gradients": gradients}
            )
        if diagnostics["divergences"]:
            longest_step = _CAUTION * np.median(stats["step_size"][:, -1])
        if diagnostics["divergences"] or diagnostics["r_hat"] > 1.04:
            runs.clear()  # those draws served as warm-up; sound ones that were only too few stay
        lessons = [*lessons[-1:], transport.flow(u)[0]]
        flow, learned = learn_flow(np.concatenate(lessons, axis=1))
        transport, starts = transport._replace(flow=flow), learned[:, -1]


def _run_chain(*args: Any, **kwargs: Any) -> Any:
    with jax.enable_x64(True):  # the setting is per thread
        return jax.device_get(_chain(*args, **kwargs))


def diagnose(values: np.ndarray, stats: dict[str, np.ndarray]) -> dict[str, Any]:
    """The worst figures over the last axis of `values`, and whether they pass."""
    moving, draws = values[..., np.ptp(values, axis=(0, 1)) > 0], values[..., 0].size
    with np.errstate(all="ignore"):
        r_hat = float(np.nanmax(np.asarray(rhat(moving)), initial=1.0))
        bulk = float(np.nanmin(np.asarray(ess(moving)), initial=draws))
        tail = float(
            np.nanmin(np.asarray(ess(moving, method="tail", prob=(0.05, 0.95))), initial=draws)
        )
    divergences = int(stats["diverging"].sum())
    stuck = (stats["acceptance_rate"].mean(axis=1) < 0.05).any()
    converged = r_hat <= MAX_R_HAT and min(bulk, tail) >= MIN_ESS and not divergences and not stuck
    return {
        "converged": bool(converged),
        "r_hat": min(r_hat, 99.0),
        "ess_bulk": bulk,
        "ess_tail": tail,
        "divergences": divergences,
    }


# Higher levels take half as long again to compile, and run no faster.
@partial(
    jax.jit,
    static_argnames=("layout", "draws"),
    compiler_options={"xla_backend_optimization_level": 1},
)
def _chain(
    start: Array,
    seed: Array,
    data: Data,
    transport: Transport,
    longest_step: Array,
    *,
    layout: Layout,
    draws: int,
) -> tuple[Array, dict[str, Array]]:
    def potential(u: Array) -> Array:
        z, log_volume = transport(u)
        return -log_density(ecology_model, (data, layout), {}, {"z": z})[0] - log_volume

    initialize, transition = hmc(potential, algo="NUTS")
    # An infinite first energy would diverge and a true one would compile the gradient twice.
    # A huge one makes the first step of warm-up accept and bring the true values with it.
    state = initialize(
        ParamInfo(start, jnp.asarray(1e10), jnp.zeros_like(start)),
        num_warmup=0,
        step_size=_FIRST_STEP,
        adapt_step_size=False,
        adapt_mass_matrix=False,
        max_tree_depth=8,
        rng_key=jax.random.key(seed),
    )

    # NumPyro's own schedule would restart the tuning just before so short a warm-up ends.
    start_tuning, tune = dual_averaging(gamma=0.1)

    def step(carried: Any, index: Array) -> Any:
        state, tuning = carried
        state = transition(state)
        tuned = tune(_ACCEPTANCE - state.accept_prob, tuning)
        tuning = jax.tree.map(partial(jnp.where, index < _WARMUP), tuned, tuning)
        step_size = jnp.exp(jnp.where(index < _WARMUP - 1, tuning[0], tuning[1]))
        step_size = jnp.minimum(step_size, longest_step)
        state = state._replace(adapt_state=state.adapt_state._replace(step_size=step_size))
        stats = {
            "diverging": state.diverging,
            "n_steps": state.num_steps,
            "acceptance_rate": state.accept_prob,
            "energy": state.energy,
            "lp": -state.potential_energy,
            "step_size": state.adapt_state.step_size,
        }
        return (state, tuning), (state.z, stats)

    kept = jax.lax.scan(
        step, (state, start_tuning(np.log(_FIRST_STEP))), jnp.arange(_WARMUP + draws)
    )[1]
    return jax.tree.map(lambda values: values[_WARMUP:], kept)
