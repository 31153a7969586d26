"""The mechanisms' parameters as one vector of coordinates, each on its prior's scale."""

from collections.abc import Mapping

import numpy as np

from ..model.mechanisms import MECHANISMS
from ..model.rules import Array

Z_90 = 1.6448536269514722  # half the width of a 90% range, in standard deviations

PARAMETERS = {name: one for each in MECHANISMS.values() for name, one in each.parameters.items()}
NAMES = tuple(PARAMETERS)
INDEX = {name: position for position, name in enumerate(NAMES)}
HEAD_TILTS = tuple(MECHANISMS["keyed_tilt"].parameters)[1:]
KEYED_RANKS = len(HEAD_TILTS)


def decode(coordinates: Array) -> dict[str, Array]:
    """Natural values by name, from an array whose last axis follows `NAMES`."""
    return {name: PARAMETERS[name].decode(coordinates[..., INDEX[name]]) for name in NAMES}


def with_values(coordinates: np.ndarray, values: Mapping[str, Array]) -> np.ndarray:
    """A copy in which these parameters have these natural values."""
    changed = coordinates.copy()
    for name, value in values.items():
        changed[..., INDEX[name]] = PARAMETERS[name].encode(value)
    return changed
