"""A fitted world as a scenario, so that the agents can live it."""

import numpy as np
from scipy.optimize import least_squares

from ...inference.design.experiment import Experiment
from ...model import rules
from ...model.columns import column
from ...model.scenario.settings import Scenario
from ...model.traits import Logistic
from ..fitted import table_scenario

_CURVE = ("start", "end", "rate", "midpoint")


def fitted_scenario(experiment: Experiment) -> Scenario:
    """The mode's, with one writer, any key, and s and a scheduled m as curves that can go on."""
    index, measured = experiment.index, experiment.source.base
    base = None if measured is None else column(measured)
    scenario = table_scenario(experiment.world, index, experiment.coordinates[index], base)
    scheduled = ["synthetic_share", *["mediation"] * (scenario.alpha is None)]
    curves = {name: _curve(experiment.expected[name]) for name in scheduled}
    return scenario.changed(curves | dict.fromkeys(("writers", "curator", "head_tilts")))


def _curve(path: np.ndarray) -> Logistic:
    path, times = path.clip(0, 1), np.arange(len(path))
    found = least_squares(
        lambda curve: rules.logistic(times, *curve) - path,
        [path[0], path[-1], 5 / len(path), len(path) / 2],
        bounds=([0, 0, 0, -np.inf], [1, 1, 10, np.inf]),
    )
    return Logistic(**dict(zip(_CURVE, found.x.tolist(), strict=True)))
