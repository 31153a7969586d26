"""The free settings and their priors.

Each prior is held as a table of quantiles against a standard normal score. So any distribution,
a discrete one too, is sampled through one model that is compiled once.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import jax
import numpy as np
from numpyro.distributions import Distribution
from scipy.special import ndtr

from ...model.errors import InputError
from ...model.rules import Array, namespace

MOST_FREE = 16  # past this, a few thousand runs no longer fill the space
SCORES = np.linspace(-4, 4, 257)  # a prior is cut off past 3 parts in 100,000
_SIZES = 100  # whole numbers that span this ratio are sizes, and not places in time
_SAMPLED = 2**18  # draws that stand for a distribution with no inverse: 3% noise in its density

type Ranges = Mapping[str, Sequence[float] | Distribution]


class Priors(NamedTuple):
    """Arrays with a row for each setting.

    Attributes:
        logged: Whether it is emulated on a log scale, on which products are sums.
        centre, spread: The prior's mean and standard deviation on that scale.
    """

    quantiles: Array
    whole: Array
    logged: Array
    centre: Array
    spread: Array

    def values(self, scores: Array) -> Array:
        """The settings at these normal scores, which are on the last axis."""
        xp = namespace(scores, self.quantiles)
        rows = [xp.interp(scores[..., at], SCORES, row) for at, row in enumerate(self.quantiles)]
        return xp.where(self.whole, xp.round(xp.stack(rows, -1)), xp.stack(rows, -1))

    def coordinates(self, values: Array) -> Array:
        """On the emulator's scale, in the prior's standard deviations."""
        xp = namespace(values, self.quantiles)
        scaled = xp.where(self.logged, xp.log(xp.where(self.logged, values, 1)), values)
        return (scaled - self.centre) / self.spread


@dataclass(frozen=True)
class Free:
    """`bounds` has each setting's least and greatest value, and `families` names any shapes."""

    keys: tuple[str, ...]
    priors: Priors
    bounds: np.ndarray
    families: dict[str, str]

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {key: (low, high) for key, (low, high) in zip(self.keys, self.bounds, strict=True)}

    def named(self, values: np.ndarray) -> dict[str, float]:
        """One vector of values, as changes to a scenario."""
        triples = zip(self.keys, values.tolist(), self.priors.whole, strict=True)
        return {key: round(value) if whole else value for key, value, whole in triples}


def check_free(ranges: Ranges, is_whole: Callable[[str], bool]) -> Free:
    if not 1 <= len(ranges) <= MOST_FREE:
        raise InputError(f"give from 1 to {MOST_FREE} free settings, not {len(ranges)}")
    whole = np.array([is_whole(key) for key in ranges])
    tables = [_quantiles(key, ranges[key], x) for key, x in zip(ranges, whole, strict=True)]
    quantiles, bounds = (np.array(part) for part in zip(*tables, strict=True))
    logged = (bounds[:, 0] > 0) & (~whole | (bounds[:, 1] >= _SIZES * bounds[:, 0]))
    plain = Priors(quantiles, whole, logged, 0.0, 1.0)
    draws = plain.coordinates(plain.values(np.tile(SCORES[:, None], len(ranges))))
    weights = np.exp(-(SCORES**2) / 2)
    centre = np.average(draws, axis=0, weights=weights)
    spread = np.average((draws - centre) ** 2, axis=0, weights=weights) ** 0.5
    families = {k: type(x).__name__ for k, x in ranges.items() if isinstance(x, Distribution)}
    return Free(tuple(ranges), plain._replace(centre=centre, spread=spread), bounds, families)


def _quantiles(key: str, prior: Any, whole: bool) -> tuple[np.ndarray, Sequence[float]]:
    if isinstance(prior, Distribution):
        table = _of_distribution(key, prior)
        ends = table[[0, -1]].round() if whole else table[[0, -1]]
        if not (np.isfinite(table).all() and ends[0] < ends[1]):
            raise InputError(f"the prior of {key} must spread over more than one finite value")
        return table, ends.tolist()
    numbers = np.shape(prior) == (2,) and all(isinstance(end, Real) for end in prior)
    if not (numbers and -np.inf < prior[0] < prior[1] < np.inf):
        raise InputError(f"the range of {key} must be LOW..HIGH, the lower first, not {prior!r}")
    if whole and any(end % 1 for end in prior):
        raise InputError(f"{key} is a whole number, so the ends of its range must be too")
    low, high = prior[0] - whole / 2, prior[1] + whole / 2  # the ends are as likely as the rest
    return low + (high - low) * ndtr(SCORES), [float(end) for end in prior]


def _of_distribution(key: str, prior: Distribution) -> np.ndarray:
    if prior.shape():
        raise InputError(f"the prior of {key} must be the distribution of one number")
    with suppress(NotImplementedError, ImportError):
        return np.asarray(prior.icdf(ndtr(SCORES)), float)
    try:
        draws = np.asarray(prior.sample(jax.random.key(0), (_SAMPLED,)), float)
    except NotImplementedError:
        raise InputError(f"the prior of {key} must be one that can be drawn from") from None
    return np.quantile(draws, ndtr(SCORES))
