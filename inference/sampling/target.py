"""Any NumPyro model as a density over one unconstrained vector, scored in batches."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from math import prod
from threading import Lock
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers
from numpyro.distributions import biject_to
from numpyro.infer.util import compute_log_probs

from ...model.rules import Array
from ..observation.prediction import batches
from ..observation.trajectories import BATCH_RUNS, COMPILER
from .tempering import FAILED, WALKERS

_THREADS = 4 if (os.process_cpu_count() or 1) >= 4 else 2
_TRACING = Lock()  # NumPyro keeps one stack of handlers for all threads
_POOL = ThreadPoolExecutor(_THREADS)

type Sites = dict[str, Array]


class Score(NamedTuple):
    """Of one point or many. `log_prior` is of the unconstrained vector, with its Jacobian."""

    log_prior: Array
    log_likelihood: Array
    values: Sites
    log_priors: Sites


@dataclass
class Target:
    """`model(data)`, compiled once for each model, which is hashable, and shape of data."""

    model: Callable[[Any], None]
    data: Any
    evaluations: int = 0

    def __post_init__(self) -> None:
        self.data = jax.device_put(self.data)

    def __call__(self, points: np.ndarray) -> list[np.ndarray]:
        """The log prior and log likelihood. Where the model fails, they are never accepted."""
        self.evaluations += len(points)
        both = self._in_batches(lambda *given: _scores(*given)[:2], points)
        return [np.nan_to_num(part, nan=FAILED, neginf=FAILED) for part in both]

    def scores(self, points: np.ndarray) -> Score:
        return self._in_batches(_scores, points)

    def points(self, values: Sites) -> np.ndarray:
        """Where the sites have these values. One outside its support is put at the origin."""
        return np.nan_to_num(self._in_batches(_points, values), posinf=0, neginf=0)

    def _in_batches(self, work: Callable[..., Any], rows: Any) -> Any:
        def run(batch: np.ndarray) -> Any:
            with jax.enable_x64(True):  # the setting is per thread
                part = jax.tree.map(lambda leaf: leaf[batch], rows)
                return jax.tree.map(np.asarray, work(part, self.data, self.model))

        count = len(jax.tree.leaves(rows)[0])
        done = _POOL.map(run, batches(count, WALKERS // _THREADS))
        return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *done)


def _is_latent(site: Mapping[str, Any]) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


def score(point: Array, data: Any, model: Callable[[Any], None]) -> Score:
    values, volumes = {}, []

    def take(site: dict[str, Any]) -> Array:
        if _is_latent(site):
            onto, used = biject_to(site["fn"].support), sum(map(jnp.size, values.values()))
            free = point[used : used + prod(site["fn"].shape())].reshape(site["fn"].shape())
            values[site["name"]] = onto(free)
            volumes.append(jnp.sum(onto.log_abs_det_jacobian(free, values[site["name"]])))
        return values.get(site["name"])

    with _TRACING:
        terms = compute_log_probs(handlers.substitute(model, substitute_fn=take), (data,), {}, {})[
            0
        ]
    priors = {name: terms.pop(name) for name in values}
    return Score(sum(priors.values()) + sum(volumes), sum(terms.values()), values, priors)


@partial(jax.jit, static_argnames="model", compiler_options=COMPILER)
def _scores(points: Array, data: Any, model: Callable[[Any], None]) -> Score:
    return jax.lax.map(lambda point: score(point, data, model), points, batch_size=BATCH_RUNS)


@partial(jax.jit, static_argnames="model", compiler_options=COMPILER)
def _points(values: Sites, data: Any, model: Callable[[Any], None]) -> Array:
    def one(given: Sites) -> Array:
        with _TRACING:
            sites = handlers.trace(handlers.substitute(model, given)).get_trace(data).values()
        free = (biject_to(s["fn"].support).inv(s["value"]) for s in sites if _is_latent(s))
        return jnp.concatenate([*map(jnp.ravel, free)])

    return jax.lax.map(one, values)
