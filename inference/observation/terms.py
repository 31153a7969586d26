"""The observation side, Y = M(X): what one type adds to each column, given its count."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from ...model import rules
from ...model.measures import MEASURES, Moment, Weights
from ...model.rules import Array
from ..process.bands import Bands
from ..process.counts import EXACT
from ..process.dynamics import TypeStates

_UNSAMPLED = 50  # a distribution read whole is taken as a sample of this many corpora
_LOST_COUNT = 0.5  # a type that is absent scores as half a count, and not as impossible
_TINY = 1e-30
_RECALLS = ("benchmark", *(f"recall_{band}" for band in rules.PROBE_BANDS))


def contribution(column: str, scene: TypeStates, bands: Bands) -> Array:
    """One type's term in `column`, which is the sum over types. Perplexity is given as its log."""
    # Probes and the bands that stand for types never share a column, so half the work is spared.
    measure, probes = MEASURES[column], len(bands.blur)
    real = len(bands.key) - probes
    if column in _RECALLS:
        return jnp.pad(_recall(column, *_part(scene, bands, real, None)), ((0, 0), (real, 0)))
    head_probes, (scene, bands) = bands.probes[0].sum(), _part(scene, bands, 0, real)
    if measure.moment:
        tail = bands.in_tail
        weights = Weights(tail, tail / (bands.types * tail).sum(), scene.were_rare)
        term = measure.term(_moments(measure.source, scene), weights)
    else:
        term = _SCORES[column](scene, bands, head_probes)
    return jnp.pad(term, ((0, 0), (0, probes)))


def _part(
    scene: TypeStates, bands: Bands, first: int, stop: int | None
) -> tuple[TypeStates, Bands]:
    """The same for some of the bands."""
    by_band = (scene[:5], bands[:-1])
    seen, kept = jax.tree.map(lambda values: values[..., first:stop], by_band)
    return TypeStates._make(seen + scene[5:]), Bands._make((*kept, bands.blur))


def _moments(source: str, scene: TypeStates) -> dict[Moment, Callable[[], Array]]:
    """Each as expected in the sample measured."""
    signed, share = scene.shares[source], jnp.maximum(scene.shares[source], _TINY)
    whole = scene.tokens * (1 if source == "corpus" else _UNSAMPLED)
    size = jnp.where(scene.sample > 0, scene.sample, whole)
    if source == "corpus":
        # It is sampled without replacement, which leaves no noise when all of it is taken.
        untaken = jnp.maximum(1 - size / whole, _TINY)
        missed = scene.count * jnp.log(untaken)
    else:
        # A singleton weight just below 0 gives a share below 0. Clipping it would leave a kink.
        untaken, missed = 1.0 * (scene.sample > 0), jnp.minimum(-size * signed, 2)

    def entropy() -> Array:
        # For a Poisson count k of mean μ, E[k log k] = μ·log(μ + lift) to within 0.2%.
        mean = size * share
        lift = 0.5 + 0.5 / (1 + 0.614 * mean + 0.22 * mean**2)
        return -share * rules.mixture(untaken, jnp.log(share + lift / size), jnp.log(share))

    return {
        "mass": lambda: signed,
        "presence": lambda: 1 - jnp.exp(missed),
        "entropy": entropy,
        "concentration": lambda: share * (share + untaken / size),
    }


def _log_likelihood(scene: TypeStates) -> Array:
    """Real scores floor a lost type in their own way, so the fit leaves their scale free."""
    floor = _LOST_COUNT / scene.tokens
    return scene.base * rules.floored_log(scene.shares["model"] + floor, floor / 2)


def _quality(scene: TypeStates, bands: Bands, head_probes: Array) -> Array:
    in_head = bands.log_rank < jnp.log(head_probes)
    return in_head * _log_likelihood(scene) / (in_head * bands.types * scene.base).sum()


_SCORES = {"quality": _quality, "perplexity": lambda scene, *_: -_log_likelihood(scene)}


def _recall(column: str, scene: TypeStates, bands: Bands) -> Array:
    """The recall rule, softened by the spread of ranks and counts that a band stands for."""
    share = jnp.maximum(scene.shares["model"], _TINY)
    headroom = jnp.log(share / (rules.RECALL_SHARE * scene.base))
    inexact = jnp.arange(len(scene.count))[:, None] >= EXACT
    wobble = inexact * 0.35 * jnp.log(scene.count[EXACT + 1] / scene.count[EXACT])
    width = 0.55 * jnp.sqrt(bands.blur**2 + wobble**2 + 1e-4)
    each_probe = (bands.probes > 0) / bands.probes.sum(axis=1, keepdims=True)
    if column == "benchmark":
        weight = (scene.probe_weights[:, None] * each_probe).sum(axis=0)
    else:
        weight = each_probe[list(rules.PROBE_BANDS).index(column.removeprefix("recall_"))]
    return weight * jax.nn.sigmoid(headroom / width)
