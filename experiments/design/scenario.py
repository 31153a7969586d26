"""A fitted world as a scenario, so that the agents can live it."""

from typing import Any

import numpy as np
from scipy.optimize import least_squares

from ...inference.design.experiment import Experiment
from ...inference.parameters import PARAMETERS, decode
from ...inference.quantities import natural
from ...model import rules
from ...model.mechanisms import MECHANISMS
from ...model.scenario.settings import Scenario
from ...model.traits import Logistic

# Each parameter that is also a setting, less those that only some worlds have.
_AS_FITTED = [
    name
    for name in PARAMETERS
    if name in Scenario.model_fields
    and name not in (*MECHANISMS["ratchet"].parameters, "zipf_exponent")
]
_CURVE = ("start", "end", "rate", "midpoint")


def fitted_scenario(experiment: Experiment) -> Scenario:
    """The mode's values within their bounds, with s and a scheduled m as logistic curves."""
    knowns, coordinates = experiment.world.problem.knowns, experiment.coordinates[experiment.index]
    course = experiment.world.courses[experiment.index]
    value = {name: round(float(x), 9) for name, x in natural(coordinates).items()}
    settings: dict[str, Any] = {name: value[name] for name in _AS_FITTED} | {
        **_base(experiment),
        "tail_rank": knowns.tail_rank,
        "training_tokens": int(course.tokens),
        "rare_count": knowns.rare_count,
        "admission_decay": max(value["admission_decay"], 0.0),
        "synthetic_share": _curve(experiment.expected["synthetic_share"]),
        "probes": {"weights": knowns.probe_weights},
    }
    if value["initial_diversity"] < 1:
        settings |= {"start": "collapsed", "start_fresh": value["initial_diversity"]}
    if not course.ratchet:
        return Scenario(**settings, mediation=_curve(experiment.expected["mediation"]))
    lowest, highest = sorted((value["mediation_min"], value["mediation_max"]))
    return Scenario(**settings, alpha=value["alpha"], mediation_min=lowest, mediation_max=highest)


def _base(experiment: Experiment) -> dict[str, object]:
    knowns, measured = experiment.world.problem.knowns, experiment.source.base
    value = decode(experiment.coordinates[experiment.index])
    exponent, steepening = float(value["zipf_exponent"]), value["tail_steepening"]
    if measured is None and not steepening:
        return {"types": knowns.types, "zipf_exponent": exponent}
    ranks = np.arange(1.0, knowns.types + 1)
    base = ranks**-exponent * np.maximum(ranks / knowns.tail_rank, 1) ** -steepening
    return {"base": (base if measured is None else base * measured).tolist()}


def _curve(path: np.ndarray) -> Logistic:
    path, times = path.clip(0, 1), np.arange(len(path))
    found = least_squares(
        lambda curve: rules.logistic(times, *curve) - path,
        [path[0], path[-1], 5 / len(path), len(path) / 2],
        bounds=([0, 0, 0, -np.inf], [1, 1, 10, np.inf]),
    )
    return Logistic(**dict(zip(_CURVE, found.x.tolist(), strict=True)))
