"""Every parameter of the fit, with its default prior.

A prior is normal on the parameter's scale and is given as a 90% range. The scales are those
on which f = (1 − s)(1 − m)·w_H·g₀ is a sum, so a combination that the data cannot split is a
straight line: easy to sample and exact to name. Physical bounds are soft walls just outside
the range, so that a true value on a bound, such as g₀ = 1, lies inside its interval.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..model.rules import Array, namespace

type Scale = Literal["linear", "log", "remainder"]  # x, log x, log(1 − x)

Z_90 = 1.6448536269514722  # half the width of a 90% range, in standard deviations
_TINY = 1e-12


class Peak(NamedTuple):
    """Near `value`, within about `width` on its scale, the prior is `height` times as high."""

    value: float
    width: float
    height: float


@dataclass(frozen=True)
class Parameter:
    """One unknown.

    Attributes:
        prior: The 90% range, before the bounds apply.
        bounds: The physical range. Draws past it are reported as on it.
        softness: How far, on its scale, a wall at a bound gives. 0: no wall is needed.
        pooling: The prior correlation between two conditions of one table.
        absent: Its value in a model that leaves its mechanism out.
        peaks: At values that are chosen outright, as by turning a mechanism off.
    """

    meaning: str
    scale: Scale
    prior: tuple[float, float]
    bounds: tuple[float, float] = (0.0, 1.0)
    softness: float = 0.0
    pooling: float = 0.5
    absent: float = 0.0
    peaks: tuple[Peak, ...] = ()

    def encode(self, value: Array) -> Array:
        """From the natural value to the prior's scale."""
        if self.scale == "linear":
            return np.asarray(value, float)
        return np.log(np.maximum(value if self.scale == "log" else 1 - np.asarray(value), _TINY))

    def decode(self, coordinate: Array) -> Array:
        """From the prior's scale to the natural value."""
        if self.scale == "linear":
            return coordinate
        grown = namespace(coordinate).exp(coordinate)
        return grown if self.scale == "log" else 1 - grown


_POSITIVE, _ANY = (0.0, np.inf), (-np.inf, np.inf)
_WHOLE = (Peak(1.0, 0.05, 4),)
KEYED_RANKS = 6  # the commonest types, whose own keys decide concentration
HEAD_TILTS = tuple(f"head_tilt_{rank}" for rank in range(1, KEYED_RANKS + 1))


def _rise(name: str, what: str) -> dict[str, Parameter]:
    return {
        f"{name}_start": Parameter(
            f"{what} before its rise", "remainder", (-0.3, 0.75), softness=0.02
        ),
        f"{name}_rise": Parameter(
            "share of the rest that the rise takes", "remainder", (-0.3, 0.95), softness=0.05
        ),
        f"{name}_midpoint": Parameter(
            "when it is half done, in observed spans", "linear", (0.0, 1.1), _ANY, absent=0.5
        ),
        f"{name}_steepness": Parameter(
            "its logistic rate, per observed span", "log", (2.0, 20.0), _POSITIVE, absent=6.0
        ),
    }


PARAMETERS: dict[str, Parameter] = {
    "admission": Parameter(
        "w_H before any decay", "log", (0.3, 2.5), softness=0.025, absent=1.0, peaks=_WHOLE
    ),
    "admission_decay": Parameter(
        "share of w_H lost a generation",
        "remainder",
        (-0.025, 0.055),
        (-np.inf, 1.0),
        peaks=(Peak(0.0, 0.002, 10),),
    ),
    "novelty": Parameter(
        "g₀", "log", (0.3, 2.5), softness=0.025, pooling=0.7, absent=1.0, peaks=_WHOLE
    ),
    "drift": Parameter(
        "growth a generation of the fresh text's tail", "linear", (-0.033, 0.033), _ANY, pooling=0.7
    ),
    "alpha": Parameter(
        "α, the writers' mean", "log", (0.3, 4.0), _POSITIVE, pooling=0.7, absent=1.0
    ),
    "alpha_spread": Parameter(
        "standard deviation of log α among writers",
        "linear",
        (-0.35, 0.55),
        _POSITIVE,
        0.04,
        pooling=0.7,
    ),
    "mediation_min": Parameter(
        "the ratchet's m_min", "remainder", (-0.1, 0.4), softness=0.01, pooling=0.7
    ),
    "mediation_max": Parameter(
        "the ratchet's m_max", "remainder", (0.5, 0.995), softness=0.05, pooling=0.7, absent=1.0
    ),
    "influence": Parameter(
        "weight of the last generation's m in this one's",
        "linear",
        (0.0, 0.8),
        softness=0.02,
        pooling=0.7,
    ),
    **_rise("mediation", "m without a ratchet,"),
    **_rise("synthetic", "s, where it is not measured,"),
    "temperature": Parameter(
        "T, the trainer's sharpening", "linear", (0.945, 1.01), (0.5, 1.0), 0.003, 0.9, absent=1.0
    ),
    "singleton_weight": Parameter(
        "weight on types seen once (0: lost)",
        "linear",
        (-0.5, 1.3),
        softness=0.05,
        pooling=0.9,
        absent=1.0,
        peaks=(Peak(0.0, 0.05, 7), Peak(1.0, 0.05, 5)),
    ),
    "doubleton_weight": Parameter(
        "the same for types seen twice",
        "linear",
        (-0.6, 1.0),
        softness=0.05,
        pooling=0.9,
        absent=1.0,
    ),
    "key_tilt": Parameter("δ, the keyed tilt", "log", (0.01, 0.3), _POSITIVE, pooling=0.9),
    **{
        name: Parameter(
            "δ·k for one of the commonest types", "linear", (-0.15, 0.15), _ANY, pooling=0.9
        )
        for name in HEAD_TILTS
    },
    "leak": Parameter(
        "share of the model that is its pretrained base",
        "log",
        (0.003, 0.7),
        softness=0.03,
        pooling=0.9,
    ),
    "leak_steepening": Parameter(
        "the pretrained base's extra Zipf exponent", "linear", (-0.1, 0.3), _ANY, pooling=0.9
    ),
    "leak_fading": Parameter(
        "the power of D that scales its tail", "linear", (-0.3, 1.3), softness=0.03, pooling=0.9
    ),
    "leak_mismatch": Parameter(
        "M ÷ its Dirichlet concentration around H0", "log", (0.2, 6.0), _POSITIVE, pooling=0.9
    ),
    "pool_depletion": Parameter(
        "fresh text drawn with replacement (0) or without (1)",
        "linear",
        (-0.3, 1.3),
        softness=0.03,
        pooling=1.0,
    ),
    "burstiness": Parameter(
        "variance ÷ mean of a word's count in fresh text, less 1",
        "log",
        (0.05, 4.0),
        _POSITIVE,
        pooling=1.0,
    ),
    "zipf_exponent": Parameter(
        "of H0; with a measured base, the extra exponent",
        "linear",
        (0.85, 1.35),
        _POSITIVE,
        pooling=1.0,
    ),
    "tail_steepening": Parameter(
        "H0's extra exponent past tail_rank", "linear", (-0.3, 0.8), _ANY, pooling=1.0
    ),
    "initial_diversity": Parameter(
        "D of generation 0", "log", (0.01, 1.0), softness=0.03, absent=1.0
    ),
    "initial_steepening": Parameter(
        "its extra exponent before the tail", "log", (0.02, 0.5), _POSITIVE, absent=50.0
    ),
    "initial_clumping": Parameter(
        "its counts' variance ÷ mean, less 1", "log", (0.3, 10.0), _POSITIVE
    ),
    "admission_bias": Parameter("log error of the audit", "linear", (-0.2, 0.2), _ANY, pooling=1.0),
    "novelty_bias": Parameter("log error of the survey", "linear", (-0.2, 0.2), _ANY, pooling=1.0),
}
NAMES = tuple(PARAMETERS)
INDEX = {name: position for position, name in enumerate(NAMES)}


def decode(coordinates: Array) -> dict[str, Array]:
    """Natural values by name, from an array whose last axis follows `NAMES`."""
    return {name: PARAMETERS[name].decode(coordinates[..., INDEX[name]]) for name in NAMES}


def with_values(coordinates: np.ndarray, values: Mapping[str, Array]) -> np.ndarray:
    """A copy in which these parameters have these natural values."""
    changed = coordinates.copy()
    for name, value in values.items():
        changed[..., INDEX[name]] = PARAMETERS[name].encode(value)
    return changed
