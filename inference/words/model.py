"""The NumPyro model: given corpus n, a word's next count has the mean M·(f·H0 + (1 − f)·P).

P is the trainer's rule applied to corpus n. Words come in bursts, so counts are negative binomial.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.scipy.special import logsumexp
from numpyro import distributions, handlers
from numpyro.distributions.transforms import AffineTransform, biject_to, constraints

from ...model import rules
from ...model.rules import Array
from ...model.variety import leak_at, learned_variety
from ..distributions import SUPPORTS
from .cells import Cells
from .parameters import FACTORS, OF_LEAK, OF_VARIETY, PARAMETERS, TOP_K, TOP_P, TRUNCATION

_SUPPORTS = SUPPORTS | {"logit": constraints.unit_interval}
SCALES = {name: str(each.scale) for name, each in PARAMETERS.items()}
SCALES |= {"fresh_level": "log", "leak_part": "logit"}
_FREEDOM = 5.0  # one training in a few goes astray
_LEAST_RATE = 1e-7  # the expected count of a word that nothing would write
_LEAST_BURSTS = 1e-3  # which is Poisson, short of rounding error

type Values = Mapping[str, Array]


class Variety(NamedTuple):
    """By step: the variety that the trainer found in its data, their `human` share, the variety of
    the model's text, and how much of the next text that was. A `weight` of 0 is no reading."""

    trained: Array
    human: Array
    written: Array
    weight: Array


class Data(NamedTuple):
    """Attributes:
    centre, spread: Each site's prior, on its scale.
    free: Whether a site is fitted. If not, it has its value in `held`.
    supply, lag, level: By step: the known factors of f, the generations since the middle step,
        and which `fresh_level` it has. A step of supply 1 and lag NaN is a human corpus.
    middle: For each level, the known factors' mean.
    ends: The lags at which w_H is highest if it falls, and if it rises.
    inflation: By step, how many times more the counts stray from the model than it allows.
    """

    cells: Cells
    variety: Variety
    centre: Values
    spread: Values
    free: Values
    held: Values
    supply: Array
    lag: Array
    level: Array
    middle: Array
    ends: Array
    inflation: Array


def has_leak(data: Data, sites: Set[str]) -> bool:
    return any(name in sites or data.held[name] for name in ("leak", "leak_part"))


def with_sites(data: Data, sites: Set[str]) -> Data:
    """For the model that fits these. With no leak, what belongs to it goes too."""
    fitted = sites if has_leak(data, sites) else sites - {*OF_LEAK}
    return data._replace(free={name: np.bool_(name in fitted) for name in SCALES})


def to_natural(name: str, data: Data) -> Any:
    """The map from a standard normal to a site's prior."""
    scaled = AffineTransform(data.centre[name], data.spread[name])
    return distributions.transforms.ComposeTransform([scaled, biject_to(_SUPPORTS[SCALES[name]])])


@dataclass(frozen=True)
class WordModel:
    """`sites` are sampled, and `cut` says whether a model's output may be cut to top-p or top-k."""

    sites: tuple[str, ...]
    cut: bool

    def __call__(self, data: Data) -> None:
        drawn = {}
        for name in self.sites:
            normal = distributions.Normal(jnp.zeros_like(data.centre[name]))
            prior = distributions.TransformedDistribution(normal, to_natural(name, data))
            drawn[name] = numpyro.sample(name, prior)
        value = process(drawn, data)
        numpyro.factor("bounds", -past_bounds(value, data))
        with handlers.scale(scale=jnp.maximum(data.cells.alike, 1e-30) / data.inflation):
            following = NextCount(*self.rates(value, data), data.cells)
            numpyro.sample("next_count", following, obs=data.cells.following)
        trained, human, written, weight = data.variety
        expected = learned_variety(trained, human, *(value[name] for name in OF_VARIETY[:3]))
        noise = value["variety_noise"] / jnp.maximum(weight, 1e-3)
        with handlers.mask(mask=weight > 0):
            numpyro.sample(
                "variety", distributions.StudentT(_FREEDOM, expected, noise), obs=written
            )

    def rates(self, value: Values, data: Data) -> tuple[Array, Array]:
        """The next count's mean, and its variance ÷ mean less 1, by (part, step, cell)."""
        cells, size = data.cells, (data.cells.alike * data.cells.following).sum(1, keepdims=True)

        def total(by_word: Array) -> Array:
            return (cells.words * cells.chance * by_word).sum(axis=(0, 2))[:, None] + 1e-300

        trained = total(cells.count)
        weight = rules.count_weight(cells.count, value["temperature"], value["singleton_weight"])
        weight *= jnp.where(cells.count.round() == 2, value["doubleton_weight"], 1.0)
        weight *= rules.learned_share(cells.count, value["half_learned"] + 1e-12)
        learned = weight * (cells.count >= value[TRUNCATION])
        learned /= total(learned) + 1e-9

        diversity = total(cells.in_tail * cells.count) / trained / total(cells.in_tail * cells.base)
        pretrained = cells.base * jnp.exp(-value["leak_steepening"] * cells.log_rank)
        pretrained *= rules.mixture(cells.in_tail, rules.fading(diversity, value["leak_fading"]), 1)
        leak = leak_at(data.variety.trained, value["leak"], value["leak_decline"])[:, None]
        written = rules.mixture(leak, pretrained / total(pretrained), learned)
        if self.cut:
            kept = _kept(written, cells.words * cells.chance, value[TOP_P], value[TOP_K])
            written, learned = (x * kept / total(written * kept) for x in (written, learned))

        share = jnp.where(jnp.isnan(data.lag), 1.0, jnp.minimum(fresh_share(value, data), 1))[
            :, None
        ]
        human, machine = size * share * cells.human, size * (1 - share) * written
        is_new = cells.human == cells.base  # a reused corpus has its bursts in it already
        of_human = rules.bursts(size * cells.human, value["burstiness"], value["burst_growth"])
        of_machine = rules.bursts(size * written, value["model_burstiness"], value["burst_growth"])
        of_machine *= jnp.exp(-value["burst_rise"] * data.variety.trained)[:, None]
        copied = size * (1 - share) * (1 - leak) * learned / jnp.maximum(cells.count, 1)
        excess = is_new * of_human * human + of_machine * machine + copied**2 * cells.variance
        mean = jnp.maximum(human + machine, _LEAST_RATE)
        return mean, jnp.maximum(excess / mean, 0) + _LEAST_BURSTS


def process(drawn: Values, data: Data) -> dict[str, Array]:
    """The process's own parameters, from the sites.

    Where fresh text and the leak bring the same words, the data fix only what they bring together.
    The sites are then that and the leak's part in it, so that no sampler need follow a thin ridge.
    """
    value = {**data.held}
    value |= {name: jnp.where(data.free[name], x, value[name]) for name, x in drawn.items()}
    outside = jnp.clip(data.middle * value["fresh_level"], 1e-12, 1 - 1e-6)
    leak = value["leak_part"] * outside.min()
    fresh = (outside - leak) / (1 - leak)
    decay = 1 - (1 - value["admission_decay"]) ** (outside / (outside - leak)).mean()
    level = fresh / outside * value["fresh_level"]
    split = {"leak": leak, "fresh_level": level, "admission_decay": decay}
    value |= {key: jnp.where(value["leak_part"] > 0, x, value[key]) for key, x in split.items()}
    return value


def fresh_share(value: Values, data: Data) -> Array:
    """f, by step."""
    decayed = (1 - value["admission_decay"]) ** jnp.nan_to_num(data.lag)
    return data.supply * value["fresh_level"][data.level] * decayed


def past_bounds(value: Values, data: Data) -> Array:
    """Soft walls, two softnesses past each bound, so that a truth on one is in its interval."""
    highest = jnp.log(value["fresh_level"])[:, None] + data.ends * jnp.log1p(
        -value["admission_decay"]
    )
    total = jax.nn.softplus(highest / FACTORS["admission"].softness - 2).sum()
    for name, each in PARAMETERS.items():
        if each.softness:
            past = jnp.maximum(each.bounds[0] - value[name], value[name] - each.bounds[1])
            past = value[name] - 1 if each.scale == "log" else past
            total += jax.nn.softplus(past / each.softness - 2)
    return total


def _kept(written: Array, words: Array, top_p: Array, top_k: Array) -> Array:
    """The share of each cell's words that are among the likeliest."""

    def of_step(written: Array, words: Array) -> Array:
        order = jnp.argsort(-written, axis=None, stable=True)
        room = []
        for amounts, limit in ((jnp.maximum(written, 0) * words, top_p), (words, top_k)):
            own = amounts.ravel()[order] + 1e-15
            room.append(1 - (own.cumsum() - limit) / own)
        shares = jnp.where(top_p < 1, jnp.minimum(*room), room[1]).clip(0, 1)
        return jnp.zeros(written.size).at[order].set(shares).reshape(written.shape)

    return jax.vmap(of_step, 1, 1)(written, words)


class NextCount(distributions.Distribution):
    """For each entry, a negative binomial for each part of its cell's count in training."""

    support: Any = constraints.nonnegative  # pyright: ignore[reportIncompatibleMethodOverride]

    def __init__(self, mean: Array, excess: Array, cells: Cells) -> None:
        self.mean_count, self.excess, self.cells = mean, excess, cells
        super().__init__(batch_shape=cells.following.shape)

    def log_prob(self, value: Array, intermediates: Any = None) -> Array:
        shape, spread = self.mean_count / self.excess, jnp.log1p(self.excess)
        level = jnp.log(self.cells.chance + 1e-300) - _log_gamma(shape) - shape * spread
        shape, level, odds = (
            jnp.take_along_axis(x, self.cells.cell[None], axis=2)
            for x in (shape, level, jnp.log(self.excess) - spread)
        )
        parts = level + _log_gamma(value + shape) + value * odds
        return (logsumexp(parts, axis=0) if len(parts) > 1 else parts[0]) - _log_gamma(value + 1)


def _log_gamma(x: Array) -> Array:
    """Stirling's series, four steps on: within a millionth, and several times as fast as XLA's."""
    y = x + 4
    series = (y - 0.5) * jnp.log(y) - y + jnp.log(2 * jnp.pi) / 2 + (1 - 1 / (30 * y**2)) / (12 * y)
    return series - jnp.log(x * (x + 1) * (x + 2) * (x + 3))
