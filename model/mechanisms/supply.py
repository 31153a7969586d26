"""The mechanisms that decide how much fresh text reaches a corpus."""

from collections.abc import Callable
from functools import partial
from math import inf, nan
from typing import Annotated

from pydantic import Field

from ..traits import Amount, Logistic, Number, Rates, Schedule, Settings, Share, Shares
from .record import ANY, POSITIVE, Context, Mechanism, Parameter, Peak

_of_writers = partial(Parameter, pooling=0.7, free=lambda c: c.mediation == "ratchet")
_WHOLE = (Peak(1.0, 0.05, 4),)
# The two factors of the floor w_H·g₀ enter the dynamics alike, so they have one prior.
_of_floor = partial(
    Parameter, scale="log", prior=(0.3, 2.5), softness=0.025, absent=1.0, peaks=_WHOLE
)


def _rise(
    name: str, what: str, level: Callable[[Context], bool], rises: Callable[[Context], bool]
) -> dict[str, Parameter]:
    of_rise = partial(Parameter, free=rises)
    return {
        f"{name}_start": Parameter(
            f"{what} before its rise", "remainder", (-0.3, 0.75), softness=0.02, free=level
        ),
        f"{name}_rise": of_rise(
            "share of the rest that the rise takes", "remainder", (-0.3, 0.95), softness=0.05
        ),
        f"{name}_midpoint": of_rise(
            "when it is half done, in observed spans", "linear", (0.0, 1.1), ANY, absent=0.5
        ),
        f"{name}_steepness": of_rise(
            "its logistic rate, per observed span", "log", (2.0, 20.0), POSITIVE, absent=6.0
        ),
    }


class SupplySettings(Settings):
    """The scenario's settings of these mechanisms."""

    alpha: Amount | None = None
    """α. Setting it turns the ratchet on, in place of `mediation`."""
    mediation_min: Share = 0.14
    """The ratchet's lowest m."""
    mediation_max: Share = 0.88
    """The ratchet's highest m."""
    mediation: Schedule | None = 0.14
    """m, in the same forms as s. Setting it turns the ratchet off."""
    synthetic_share: Schedule = Logistic(start=0.06, end=0.9, rate=0.125, midpoint=9.7)
    """s, as a number, a curve in time, or a list by generation whose last value is held."""
    admission: Shares = 0.97
    """w_H, the share of human text admitted at par, before any decay."""
    admission_decay: Annotated[Number, Field(ge=-1, le=1)] = 0.0
    """Field Remapping: the share of w_H lost each generation. Below 0 it grows, up to 1."""
    novelty: Share = 1.0
    """g₀, the share of unmediated text that is fresh."""
    drift: Rates = 0.0
    """The growth rate, per generation, of the tail's weight in fresh text."""


MECHANISMS = {
    "admission": Mechanism(
        "Admission",
        "Curators admit only some human text at par.",
        {"admission": _of_floor("w_H before any decay")},
    ),
    "remapping": Mechanism(
        "Remapping",
        "Less human text is admitted each generation.",
        {
            "admission_decay": Parameter(
                "share of w_H lost a generation",
                "remainder",
                (-0.025, 0.055),
                (-inf, 1.0),
                peaks=(Peak(0.0, 0.002, 10),),
            )
        },
        size="admission_decay",
        negligible=0.01,
        one_way=True,
    ),
    "novelty": Mechanism(
        "Novelty", "Only some unmediated text is fresh.", {"novelty": _of_floor("g₀", pooling=0.7)}
    ),
    "drift": Mechanism(
        "Background drift",
        "Fresh text gains or loses rare words for reasons of its own.",
        {
            "drift": Parameter(
                "growth a generation of the fresh text's tail",
                "linear",
                (-0.033, 0.033),
                ANY,
                pooling=0.7,
            )
        },
        size="drift",
        negligible=0.005,
    ),
    "ratchet": Mechanism(
        "II. The ratchet",
        "As diversity falls, people write more through models.",
        {
            "alpha": _of_writers("α, the writers' mean", "log", (0.3, 4.0), POSITIVE, absent=1.0),
            "alpha_spread": _of_writers(
                "standard deviation of log α among writers", "linear", (-0.35, 0.55), POSITIVE, 0.04
            ),
            "mediation_min": _of_writers(
                "the ratchet's m_min", "remainder", (-0.1, 0.4), softness=0.01
            ),
            "mediation_max": _of_writers(
                "the ratchet's m_max", "remainder", (0.5, 0.995), softness=0.05, absent=1.0
            ),
        },
        size="alpha",
        off=nan,
        passes_for=("adoption that follows time",),
        component=2,
    ),
    "no_ceiling": Mechanism(
        "No ceiling",
        "Mediation can reach 1, which no prior on log(1 − m_max) does.",
        {},
        optional=True,
        tried=lambda c: c.has_writers and "mediation_max" not in {*c.known, *c.priors},
        starts=({}, {"drift": 0.0, "admission_decay": 0.0}),
        of_ratchet=True,
        removes=("mediation_max",),
    ),
    "slow_writers": Mechanism(
        "Slow writers",
        "Writers move only part of the way to the mediation that diversity calls for.",
        {
            "influence": _of_writers(
                "weight of the last generation's m in this one's",
                "linear",
                (0.0, 0.8),
                softness=0.02,
            )
        },
        optional=True,
        tried=lambda c: c.has_writers,
        evidence=1.0,  # left out it biases α, while put in it only widens it
        starts=({"influence": 0.3},),
        of_ratchet=True,
    ),
    "adoption": Mechanism(
        "Adoption",
        "With no ratchet, mediation is steady or rises with time.",
        _rise(
            "mediation",
            "m without a ratchet,",
            lambda c: c.mediation in ("rising", "steady"),
            lambda c: c.mediation == "rising",
        ),
    ),
    "opacity": Mechanism(
        "I. Opacity",
        "Text that models wrote enters the corpus unrecognized.",
        _rise("synthetic", "s, where it is not measured,", *2 * [lambda c: not c.synthetic_known]),
        size="synthetic_share",
        negligible=0.03,
        led_by="synthetic_rise",
        component=1,
    ),
}
