"""What the record of a mechanism holds.

A prior is normal on the parameter's scale and is given as a 90% range. The scales are those
on which f = (1 − s)(1 − m)·w_H·g₀ is a sum, so a combination that the data cannot split is a
straight line: easy to sample and exact to name. Physical bounds are soft walls just outside
the range, so that a true value on a bound, such as g₀ = 1, lies inside its interval.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..rules import Array, namespace

type Scale = Literal["linear", "log", "remainder"]  # x, log x, log(1 − x)
type Mediation = Literal["ratchet", "rising", "steady"]

DECISIVE = 3.0  # a log Bayes factor: odds of 20 to 1
POSITIVE, ANY = (0.0, np.inf), (-np.inf, np.inf)
_TINY = 1e-12


class Context(NamedTuple):
    """What a fit knows before it starts, which decides what it fits.

    Attributes:
        known: The declared values, and `priors` the names that have the user's own prior.
        mediation: The form that m takes, or None where it is fixed.
        real_lineage: Whether real words were counted, in a lineage whose s is known.
        covered: Whether the table measures the corpus's coverage.
        levels: Whether any measure of the text is given as it is, and not relative to its start.
        keyed: Whether the table could show a keyed tilt.
    """

    known: Mapping[str, float]
    priors: Collection[str]
    mediation: Mediation | None
    synthetic_known: bool
    measured_base: bool
    real_lineage: bool
    covered: bool
    levels: bool
    keyed: bool

    @property
    def has_writers(self) -> bool:
        return self.mediation is not None

    @property
    def toy(self) -> bool:
        """Whether the base is declared to be Zipf's, as in a simulated table."""
        return "zipf_exponent" in self.known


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
        free: Whether a model that has its mechanism leaves it to be fitted.
    """

    meaning: str
    scale: Scale
    prior: tuple[float, float]
    bounds: tuple[float, float] = (0.0, 1.0)
    softness: float = 0.0
    pooling: float = 0.5
    absent: float = 0.0
    peaks: tuple[Peak, ...] = ()
    free: Callable[[Context], bool] = lambda context: True

    def encode(self, value: Array) -> Array:
        """From the natural value to the prior's scale."""
        xp = namespace(value)
        value = xp.asarray(value, float)
        if self.scale == "linear":
            return value
        return xp.log(xp.maximum(value if self.scale == "log" else 1 - value, _TINY))

    def decode(self, coordinate: Array) -> Array:
        """From the prior's scale to the natural value."""
        if self.scale == "linear":
            return coordinate
        grown = namespace(coordinate).exp(coordinate)
        return grown if self.scale == "log" else 1 - grown

    def favour(self, coordinate: Array) -> Array:
        """What the peaks add to the log of the default prior."""
        xp, total = namespace(coordinate), 0 * coordinate
        for value, width, height in self.peaks:
            near = xp.exp(-(((coordinate - self.encode(value)) / width) ** 2) / 2)
            total += xp.log1p((height - 1) * near)
        return total


@dataclass(frozen=True)
class Mechanism:
    """Attributes:
    about: A sentence for readers.
    size: The setting that measures it, if the fit gives it a verdict. At `off` it is absent,
        and within `negligible` of that it counts as absent.
    led_by: The parameter that moves it most, where `size` is not one.
    passes_for: What it cannot be told from, when nothing in the table decides it.
    one_way: Whether only sizes above `off` are the mechanism.
    component: Its number in the paper. Reports list those first.
    optional: Whether it is left out, unless the user gives it a value or a prior, `kept` is true,
        or `tried` is true and its log Bayes factor is over `evidence`.
    of_real_models: Whether real models so often have it that a real lineage's fit keeps it unless
        the odds are three to one against. Left out, it would be ruled out of every answer.
    starts: Values from which the search for its mode begins.
    of_ratchet: Whether it acts only through the ratchet.
    requires, removes: Other mechanisms' parameters that it frees, or holds at their absent values.
    """

    label: str
    about: str
    parameters: Mapping[str, Parameter]
    size: str = ""
    off: float = 0.0
    negligible: float = np.nan
    led_by: str = ""
    passes_for: tuple[str, ...] = ()
    one_way: bool = False
    component: float = np.inf
    optional: bool = False
    kept: Callable[[Context], bool] = lambda context: False
    tried: Callable[[Context], bool] = lambda context: False
    evidence: float = DECISIVE
    starts: tuple[Mapping[str, float], ...] = ({},)
    of_real_models: bool = False
    of_ratchet: bool = False
    requires: tuple[str, ...] = ()
    removes: tuple[str, ...] = ()
