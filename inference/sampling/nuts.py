"""NumPyro's NUTS on the model in the transport's coordinates, compiled once for each shape."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.hmc import hmc
from numpyro.infer.hmc_util import dual_averaging
from numpyro.infer.util import ParamInfo

from ...model.rules import Array
from ..likelihood import Data, Layout, log_posterior
from ..observation.trajectories import COMPILER
from .transport import Transport

WARMUP, _FIRST_STEP = 70, 0.3
_ACCEPTANCE = 0.9
_DEPTHS: Any = (4, 8)  # of a tree, when exploring and when sampling


@partial(jax.jit, static_argnames=("layout", "draws"), compiler_options=COMPILER)
def nuts_chain(
    start: Array,
    seed: Array,
    data: Data,
    transport: Transport,
    longest_step: Array,
    exploring: Array,
    *,
    layout: Layout,
    draws: int,
) -> tuple[Array, dict[str, Array]]:
    """WARMUP + draws states. If only `exploring`, it takes short paths and rests after warm-up."""

    def potential(u: Array) -> Array:
        z, log_volume = transport(u)
        return -log_posterior(z, data, layout) - log_volume

    initialize, transition = hmc(potential, algo="NUTS")
    # An infinite first energy would diverge and a true one would compile the gradient twice.
    # A huge one makes the first step of warm-up accept and bring the true values with it.
    state = initialize(
        ParamInfo(start, jnp.asarray(1e10), jnp.zeros_like(start)),
        num_warmup=WARMUP,
        step_size=_FIRST_STEP,
        adapt_step_size=False,
        adapt_mass_matrix=False,
        max_tree_depth=_DEPTHS,
        rng_key=jax.random.key(seed),
    )
    state = state._replace(i=jnp.where(exploring, state.i, WARMUP))  # which picks the depth

    # NumPyro's own schedule would restart the tuning just before so short a warm-up ends.
    start_tuning, tune = dual_averaging(gamma=0.1)

    def step(carried: Any, index: Array) -> Any:
        state, tuning = carried
        state = jax.lax.cond(exploring & (index >= WARMUP), lambda same: same, transition, state)
        tuned = tune(_ACCEPTANCE - state.accept_prob, tuning)
        tuning = jax.tree.map(partial(jnp.where, index < WARMUP), tuned, tuning)
        step_size = jnp.exp(jnp.where(index < WARMUP - 1, tuning[0], tuning[1]))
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

    return jax.lax.scan(
        step, (state, start_tuning(np.log(_FIRST_STEP))), jnp.arange(WARMUP + draws)
    )[1]
