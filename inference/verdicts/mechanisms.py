"""Each of the paper's mechanisms: its size, the evidence for it, and what it is confounded with."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..observation.noise import first_noise
from ..observation.prediction import predict
from ..parameters import HEAD_TILTS, INDEX, with_values
from ..quantities import courses_of
from ..selection.laplace import Mode, climb, moved_to
from ..selection.rivals import DECISIVE, Comparison
from ..selection.search import search
from .identification import interval
from .information import Information


class Mechanism(NamedTuple):
    """Attributes:
    size: The quantity that measures it.
    none: That quantity's value where the mechanism is absent.
    negligible: A size closer to `none` than this counts as absent.
    parameters: Those that leaving it out holds at their absent values.
    """

    size: str
    none: float
    negligible: float
    parameters: tuple[str, ...]


MECHANISMS = {
    "opacity": Mechanism(
        "synthetic_share",
        0.0,
        0.03,
        ("synthetic_start", "synthetic_rise", "synthetic_midpoint", "synthetic_steepness"),
    ),
    "ratchet": Mechanism("alpha", np.nan, np.nan, ("alpha",)),
    "remapping": Mechanism("admission_decay", 0.0, 0.01, ("admission_decay",)),
    "keyed_tilt": Mechanism("key_tilt", 0.0, 0.01, ("key_tilt", *HEAD_TILTS)),
    "sharpening": Mechanism("temperature", 1.0, 0.003, ("temperature",)),
    "truncation": Mechanism("singleton_weight", 1.0, 0.15, ("singleton_weight",)),
    "drift": Mechanism("drift", 0.0, 0.005, ("drift",)),
    "leak": Mechanism(
        "leak", 0.0, 0.003, ("leak", "leak_steepening", "leak_fading", "leak_mismatch")
    ),
}
_ONLY_FALLS = ("remapping",)  # w_H may rise in the prior, but that is not remapping
_OPTIONAL = ("keyed_tilt", "leak")  # left out of the sampled model unless the data ask for them
_SMALL_CHANGE = 0.05  # in log w_H or log pruning over the whole series


def weigh_mechanisms(comparison: Comparison) -> dict[str, float | None]:
    """The log Bayes factor for each mechanism, or None where nothing was left to test."""
    best = comparison.best
    tested = {
        "ratchet": comparison.ratchet,
        "keyed_tilt": comparison.extras.get("keyed tilt"),
        "leak": comparison.extras.get("leak"),
    }
    for name, mechanism in MECHANISMS.items():
        if (
            tested.setdefault(name, None) is None
            and name != "ratchet"
            and _is_free(best, mechanism)
        ):
            structure = replace(best.structure, without=frozenset(mechanism.parameters))
            with np.errstate(all="ignore"):
                rival = climb(moved_to(best, structure))
            if DECISIVE < best.log_evidence - rival.log_evidence < 100:
                # Before calling it present, make sure that the rival had its best chance.
                noise = replace(first_noise(best.problem), nuisance=best.noise.nuisance)
                rival = search(structure, noise, rival)
            tested[name] = best.log_evidence - rival.log_evidence
    return {
        name: None if value is None else float(np.clip(value, -999, 999))
        for name, value in tested.items()
    }


def describe_mechanisms(
    evidence: dict[str, float | None],
    information: Information,
    index: int,
    draws: dict[str, np.ndarray],
) -> dict[str, dict[str, Any]]:
    point, described = information.wide, {}
    for name, mechanism in MECHANISMS.items():
        size, factor = interval(draws[mechanism.size]), evidence[name]
        loading = point.prior.loading[index, INDEX[mechanism.parameters[name == "opacity"]]]
        confounders = information.confounders(loading, index) if loading.any() else []
        confounders = [other for other in confounders if other not in mechanism.parameters]
        status = _status(name, draws[mechanism.size], factor, sampled=loading.any())
        if name == "ratchet" and point.problem.conditions[index].fixed_mediation is not None:
            status, factor = "absent", None
        elif name == "ratchet" and status == "undecided":
            confounders.insert(0, "adoption that follows time")
        elif (
            name == "keyed_tilt"
            and not point.problem.keyed
            and "key_tilt" not in point.problem.knowns.values
        ):
            status, confounders = "undecided", ["temperature"]  # both only thin the tail
        known = loading.any() or (factor is None and status != "undecided" and name != "ratchet")
        described[name] = {
            "status": status,
            "measure": mechanism.size,
            **(size if known else dict.fromkeys(size)),
            "log_bayes_factor": factor,
            "confounded_with": confounders,
        }
    return described


def _is_free(point: Mode, mechanism: Mechanism) -> bool:
    return bool(point.prior.free[:, [INDEX[name] for name in mechanism.parameters]].any())


def _status(name: str, draws: np.ndarray, factor: float | None, *, sampled: bool) -> str:
    mechanism = MECHANISMS[name]
    ends = np.quantile(draws, [0.01, 0.05, 0.95, 0.99]) - mechanism.none
    least, low, high, most = np.maximum(ends, 0) if name in _ONLY_FALLS else ends
    if factor is not None and (name == "ratchet" or (not sampled and name in _OPTIONAL)):
        return "present" if factor > DECISIVE else "absent" if factor < -DECISIVE else "undecided"
    # With no factor it was declared, or measured directly.
    if least * most > 1e-12 and (factor is None or factor > DECISIVE):
        return "present"
    return "absent" if max(-low, high) < mechanism.negligible else "undecided"


def check_mappings(
    point: Mode, index: int, coordinates: np.ndarray, mechanisms: dict[str, dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    """The paper's table of what each component does to α*, as claims that can fail.

    A claim about w_H is the change in log w_H while that component grew. A claim about p is the
    change in log pruning against a run without the component, since p itself may already be 1.
    """
    problem, course = point.problem, point.courses[index]
    outputs, last = predict(problem, course, coordinates), int(course.span)
    change = dict(zip(problem.outputs, (outputs[:, last] - outputs[:, 0]).T, strict=True))
    fall = -last * coordinates[:, INDEX["admission_decay"]]

    def extra_pruning(ratchet: float, **held: Any) -> np.ndarray:
        altered = with_values(coordinates, held)
        without = predict(problem, course._replace(ratchet=np.float64(ratchet)), altered)
        logs = [
            np.log(np.maximum(courses_of(problem, course, run)["pruning"], 1e-3))
            for run in (outputs, without)
        ]
        return logs[0] - logs[1]

    first_mediation = outputs[:, 0, problem.outputs.index("mediation")]
    unmarked = dict.fromkeys(MECHANISMS["keyed_tilt"].parameters, 0.0)
    opacity_grew, mediation_grew = (
        np.quantile(change[name], 0.05) > 0.05 for name in ("synthetic_share", "mediation")
    )
    claims = {
        "I lowers w_H": (opacity_grew, fall),
        "remapping lowers w_H": (True, fall),
        "II lowers w_H": (mediation_grew, fall),
        "II raises p": (
            mediation_grew,
            extra_pruning(0, mediation_start=first_mediation, mediation_rise=0.0),
        ),
        "III raises p": (
            mechanisms["keyed_tilt"]["status"] == "present",
            extra_pruning(course.ratchet, **unmarked),
        ),
    }
    results = {}
    for claim, (acted, effect) in claims.items():
        size = interval(effect)
        shown = size["low"] > 0 and (
            "w_H" not in claim or mechanisms["remapping"]["status"] == "present"
        )
        result = (
            "supported"
            if shown
            else "contradicted"
            if size["high"] < _SMALL_CHANGE
            else "undecided"
        )
        results[claim] = (
            {"result": result, **size} if acted else {"result": "untested", **dict.fromkeys(size)}
        )
    return results
