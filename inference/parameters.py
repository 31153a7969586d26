"""The mechanisms' parameters as one vector of coordinates, each on its prior's scale."""

from collections.abc import Mapping

import numpy as np

from ..model import rules
from ..model.mechanisms import MECHANISMS
from ..model.rules import Array

Z_90 = 1.6448536269514722  # half the width of a 90% range, in standard deviations

PARAMETERS = {name: one for each in MECHANISMS.values() for name, one in each.parameters.items()}
NAMES = tuple(PARAMETERS)
INDEX = {name: position for position, name in enumerate(NAMES)}
HEAD_TILTS = tuple(MECHANISMS["keyed_tilt"].parameters)[1:]
KEYED_RANKS = len(HEAD_TILTS)
KEYED = "keyed tilt"
STEPS = ("admission_step", "novelty_step")


def decode(coordinates: Array) -> dict[str, Array]:
    """Natural values by name, from an array whose last axis follows `NAMES`."""
    return {name: PARAMETERS[name].decode(coordinates[..., INDEX[name]]) for name in NAMES}


def with_values(coordinates: np.ndarray, values: Mapping[str, Array]) -> np.ndarray:
    """A copy in which these parameters have these natural values."""
    changed = coordinates.copy()
    for name, value in values.items():
        changed[..., INDEX[name]] = PARAMETERS[name].encode(value)
    return changed


def floor_factors(
    value: Mapping[str, Array], generation: Array, span: Array
) -> tuple[Array, Array]:
    """w_H and g₀ at this generation, of a series whose last is `span`."""
    admission = rules.remapped_admission(generation, value["admission"], value["admission_decay"])
    first, second = (
        rules.step_factor(
            generation / span, value[name], value[f"{name}_steepness"], value[f"{name}_midpoint"]
        )
        for name in STEPS
    )
    return admission * first, value["novelty"] * second
