"""Whole runs of the dynamics: the expected course, its fluctuations, and where it comes to rest."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ...model import rules
from ...model.measures import ALL_TRACK_B, MEASURES, TRACK_A
from ...model.rules import Array
from ..process.bands import Bands
from ..process.counts import Counts
from ..process.dynamics import ALWAYS, SHOCKS, Generation, Inputs, State, World
from .terms import contribution

# One run has too few bands to keep a processor's vector units busy, so several go together.
BATCH_RUNS = 16
# Higher levels of optimization take half as long again to compile, and run no faster.
COMPILER = {"xla_cpu_prefer_vector_width": 512, "xla_backend_optimization_level": 1}


def _population(bands: Bands) -> Array:
    return bands.types + bands.probes.sum(axis=0)


def _run(
    coordinates: Array,
    course: Inputs,
    bands: Bands,
    columns: tuple[str, ...],
    shocks: Array,
    read: Any,
    times: Array = None,
) -> Any:
    """`ALWAYS` at every generation, and what `read` gives at these `times`."""

    # Recomputing a step for its gradient costs no time, and compiles a quarter faster.
    @partial(jax.checkpoint, prevent_cse=False)
    def step(state: State, inputs: Any) -> tuple[State, Any]:
        following, generation = world.step(state, *inputs)
        return following, (generation.always, state)

    def reread(state: State, inputs: Any) -> Any:
        return read(world, state.counts, world.step(state, *inputs)[1])

    world = World(coordinates, course, bands)
    inputs = world.schedule(), shocks
    start = world.start(any(MEASURES[name].follows_rare_words for name in columns))
    always, states = jax.lax.scan(step, start, inputs)[1]
    # Reading after the loop lets XLA keep the loop as one small kernel.
    return always, jax.vmap(reread)(*_pick((states, inputs), times))


def _pick(series: Any, times: Array) -> Any:
    if times is None:
        return series
    return jax.tree.map(lambda one: one if len(times) == len(one) else one[times], series)


def trajectory(
    coordinates: Array,
    shocks: Array,
    course: Inputs,
    bands: Bands,
    columns: tuple[str, ...],
    times: Array = None,
) -> dict[str, Array]:
    """The expected `ALWAYS` and `columns` at these `times`, which start at 0, or at every one.

    `shocks` has shape (generations, SHOCKS): small additions, to measure the loop's response.
    """

    def totals(_: World, __: Counts, generation: Generation) -> dict[str, Array]:
        scene = generation.scene
        expected = _population(bands) * scene.chance
        return {name: (expected * contribution(name, scene, bands)).sum() for name in columns}

    values, read = _run(coordinates, course, bands, columns, shocks, totals, times)
    offered = rules.machine_share(values["synthetic_share"], values["mediation"])
    in_corpus = jnp.concatenate([jnp.zeros(1), offered[:-1]])  # row n mixes corpus n + 1
    values["machine_share"] = jnp.where(course.human_text, values["mediation"], in_corpus)
    values = _pick(values, times) | read
    if "perplexity" in values:
        values["perplexity"] = jnp.exp(values["perplexity"])
    for measure in map(MEASURES.__getitem__, columns):
        if measure.follows_rare_words and measure.source == "corpus":  # its first sample chose them
            values[measure.name] = values[measure.name].at[0].set(1.0)
    for name in values.keys() & {*ALL_TRACK_B, *TRACK_A}:
        values[name] /= jnp.where(course.relative[[*MEASURES].index(name)], values[name][0], 1.0)
    return values


@partial(jax.jit, static_argnames="columns", compiler_options=COMPILER)
def fluctuations(
    coordinates: Array, course: Inputs, bands: Bands, columns: tuple[str, ...]
) -> tuple[dict[str, Array], Array]:
    """How sums over types stray by chance, before the loop answers.

    Returns, for the first two `SHOCKS`, `tail_mass`, `richness` and `columns`, loadings of shape
    (generations, atoms, bands) whose products sum to covariances within a generation; and each
    band's correlation between one generation's count and the next.
    """

    def read(world: World, counts: Counts, generation: Generation) -> Any:
        scene = generation.scene
        weights = jnp.stack(jnp.broadcast_arrays(*generation.weights))
        terms = {name: contribution(name, scene, bands) for name in ("tail_mass", *columns)}
        terms["trainer_total"] = (bands.types > 0) * world.tilt * weights / scene.tokens
        terms["diversity"] = terms["tail_mass"] / world.base_tail
        terms["richness"] = bands.in_tail * (scene.count > 0) / world.fresh_tail_types
        root = jnp.sqrt(_population(bands) * jnp.maximum(scene.chance, 0))
        loadings = {
            name: root * (term - (scene.chance * term).sum(axis=0)) for name, term in terms.items()
        }
        inherited = (scene.chance * (scene.count - counts.mean) * weights).sum(axis=0)
        return loadings, generation.gain * inherited, jnp.maximum(counts.variance, 1e-30)

    still = jnp.zeros((len(course.clock), len(SHOCKS)))
    loadings, carried, variance = _run(coordinates, course, bands, columns, still, read)[1]
    return loadings, jnp.clip(carried[:-1] / jnp.sqrt(variance[:-1] * variance[1:]), 1e-3, 1)


@partial(jax.jit, compiler_options=COMPILER)
def settle(coordinates: Array, course: Inputs, bands: Bands, held_from_start: Array) -> Array:
    """Where D and richness come to rest under the last row's settings.

    Those follow the fitted past, or with `held_from_start` apply from generation 0.
    """

    def final(row: Array) -> Array:
        world = World(row, course, bands)
        schedule, last = world.schedule(), course.span.astype(int)
        past = jnp.where(held_from_start, 0, last)

        def step(state: Any) -> Any:
            index, present, before, _, change = state
            when = jnp.where(index < past, index, last)
            now = {name: values[when] for name, values in schedule.items()}
            now["influence"] *= index > 0
            following, generation = world.step(present, now, jnp.zeros(len(SHOCKS)))
            after = jnp.stack([generation.always[name] for name in ("diversity", "richness")])
            # The memory keeps a turning point from passing as rest.
            change = jnp.maximum(0.7 * change, (jnp.abs(after - before) / (after + 1e-7)).max())
            return index + 1, following, after, generation.renewal, change

        def moving(state: Any) -> Array:
            index, *_, change = state
            ahead = index - past
            return (ahead <= 5) | (change > 3e-4) & (ahead < rules.SETTLING_GENERATIONS)

        _, _, rest, renewal, _ = jax.lax.while_loop(
            moving, step, (0, world.start(), jnp.ones(2), 1.0, 1.0)
        )
        # With nothing new coming in every type dies at last, even if the expected mass lasts.
        return rest * (renewal > 1e-9)

    return jax.vmap(final)(coordinates)


@partial(jax.jit, static_argnames="columns", compiler_options=COMPILER)
def trajectories(
    coordinates: Array, shocks: Array, course: Inputs, bands: Bands, columns: tuple[str, ...]
) -> Array:
    """Shape (rows, generations, ALWAYS + columns), for rows of coordinates and shocks."""

    def one(row: tuple[Array, Array]) -> Array:
        values = trajectory(*row, course, bands, columns)
        return jnp.stack([values[name] for name in (*ALWAYS, *columns)], axis=-1)

    return jax.vmap(one)((coordinates, shocks))
