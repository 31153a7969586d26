"""The distribution of one type's count, and its Markov step c → Poisson(a + r·g(c)).

Counts below `EXACT` keep their own probabilities, since truncation acts there. The rest is a
shifted gamma with the right mean and variance, so one scheme runs from extinct types to the
head. Everything is elementwise over bands, which lets XLA make the whole loop one kernel.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from ...model.rules import MOST_RARE_COUNT, Array

EXACT = 4  # one past the highest count that a trainer may truncate


class Counts(NamedTuple):
    """For each band: P(c = 0), …, P(c = EXACT − 1), and the mean and variance of c."""

    low: tuple[Array, ...]
    mean: Array
    variance: Array


class Atoms(NamedTuple):
    """The same distribution on a few counts: the exact ones, then two nodes for the rest."""

    counts: tuple[Array, ...]
    chances: tuple[Array, ...]

    def expect(self, values: Sequence[Array]) -> Array:
        return sum(chance * value for chance, value in zip(self.chances, values, strict=True))


def drawn(*sources: tuple[Array, Array]) -> Counts:
    """The sum of counts from sources (mean, d), each with variance mean·(1 + d).

    d = 0 is Poisson, d > 0 negative binomial (bursts) and d < 0 binomial (a finite pool). The
    chances follow from the power series of the log of the generating function.
    """
    terms = [
        sum(mean * (d**power / (1 + d) ** (power + 1)) for mean, d in sources)
        for power in range(EXACT - 1)
    ]
    chances: list[Array] = [jnp.exp(-sum(mean * _log1p_ratio(d) for mean, d in sources))]
    for k in range(1, EXACT):
        chances.append(sum(terms[j] * chances[k - 1 - j] for j in range(k)) / k)
    total = sum(mean for mean, _ in sources)
    return Counts(tuple(chances), total, total + sum(mean * d for mean, d in sources))


def rare(counts: Counts, taken: Array, rare_count: Array) -> tuple[Array, Counts]:
    """The chance that a type is seen 1 to `rare_count` times in the share `taken` of a corpus
    with these negative binomial counts, and the distribution of its count if it is."""
    mean = counts.mean
    d = counts.variance / mean - 1
    # Thinning keeps the family, and given k seen the unseen are of it too.
    seen = [jnp.exp(-taken * mean * _log1p_ratio(taken * d))]
    for k in range(MOST_RARE_COUNT):
        seen.append(seen[-1] * taken * jnp.maximum(mean + k * d, 0) / ((k + 1) * (1 + taken * d)))
    k = np.arange(1, MOST_RARE_COUNT + 1)[:, None]
    weights = jnp.stack(seen[1:]) * (k <= rare_count) + 1e-100 * (k == 1)
    chance, left = weights.sum(axis=0), (1 - taken) / (1 + taken * d)
    unseen = drawn((left * jnp.maximum(mean + k * d, 0), left * d))
    weights /= chance
    low = [
        sum(weights[j - 1] * unseen.low[count - j][j - 1] for j in range(1, count + 1)) + 0 * mean
        for count in range(EXACT)
    ]
    centre = (weights * (k + unseen.mean)).sum(axis=0)
    spread = (weights * (unseen.variance + (k + unseen.mean - centre) ** 2)).sum(axis=0)
    return chance, Counts(tuple(low), centre, spread)


def _log1p_ratio(value: Array) -> Array:
    near_zero = jnp.abs(value) < 1e-6
    safe = jnp.where(near_zero, 1.0, value)
    return jnp.where(near_zero, 1 - value / 2, jnp.log1p(safe) / safe)


def to_atoms(counts: Counts) -> Atoms:
    """Two Gauss–Laguerre nodes match the first two moments of the counts past the exact ones."""
    low, mean, variance = counts
    rest = jnp.maximum(1 - sum(low), 0) + 1e-10
    excess = mean - EXACT + sum(chance * (EXACT - k) for k, chance in enumerate(low))
    excess = jnp.maximum(excess, 0) / rest + 1e-4
    spread = variance - sum(chance * (k - mean) ** 2 for k, chance in enumerate(low))
    spread = jnp.maximum(spread / rest - (EXACT + excess - mean) ** 2, 0) + 1e-4
    scale = spread / excess
    centre, gap = EXACT + excess + scale, jnp.sqrt(scale * (excess + scale))
    lower = rest * (1 + scale / gap) / 2
    return Atoms(
        (*map(float, range(EXACT)), centre - gap, centre + gap), (*low, lower, rest - lower)
    )


def advance(
    atoms: Atoms,
    weights: Sequence[Array],
    least: Array,
    arrivals: Counts,
    gain: Array,
    tokens: Array,
) -> Counts:
    """The next counts, arrivals + Poisson(gain·weight).

    `weights` are the trainer's g at the atoms, and `least` is g(EXACT).
    """
    lower, upper = atoms.chances[EXACT:]
    rest = lower + upper
    excess = (lower * weights[EXACT] + upper * weights[EXACT + 1]) / rest - least
    scale = gain * lower * upper * ((weights[EXACT + 1] - weights[EXACT]) / rest) ** 2 / excess
    # A gamma rate gives negative binomial counts.
    many = [rest * jnp.exp(-gain * excess / scale * jnp.log1p(scale))]
    for k in range(1, EXACT):
        many.append(many[-1] * (gain * excess + (k - 1) * scale) / ((1 + scale) * k))
    offspring = list(_convolve(many, _poisson_chances(gain * least)))
    offspring[0] += atoms.chances[0]
    for chance, weight in zip(atoms.chances[1:EXACT], weights[1:EXACT], strict=True):
        for k, born in enumerate(_poisson_chances(gain * weight)):
            offspring[k] += chance * born

    weight = atoms.expect(weights)
    mean = arrivals.mean + gain * weight
    # A type that fills the corpus has no room to vary, however hard sharpening pushes it.
    room = jnp.maximum(1 - mean / tokens, 0)
    variance = mean + room * gain**2 * atoms.expect([(one - weight) ** 2 for one in weights])
    variance += arrivals.variance - arrivals.mean
    return Counts(_convolve(offspring, arrivals.low), mean, variance)


def _poisson_chances(rate: Array) -> tuple[Array, ...]:
    chances = [jnp.exp(-rate)]
    for k in range(1, EXACT):
        chances.append(chances[-1] * rate / k)
    return tuple(chances)


def _convolve(first: Sequence[Array], second: Sequence[Array]) -> tuple[Array, ...]:
    return tuple(sum(first[i] * second[k - i] for i in range(k + 1)) for k in range(EXACT))
