"""What users ask about, as functions of one condition's parameters."""

import numpy as np

from ..model import rules
from ..model.lifetime import pruning_probability
from ..model.quantities import PLATEAUS
from .observation.prediction import batches, predict
from .observation.problem import Problem
from .observation.trajectories import settle
from .parameters import PARAMETERS, decode, with_values
from .process.bands import Bands
from .process.dynamics import Inputs

STATE = ("diversity", "richness", "mediation", "synthetic_share")  # at the last generation
_COLLAPSED = {
    "initial_diversity": rules.COLLAPSED_FRESH,
    **{name: PARAMETERS[name].absent for name in ("initial_steepening", "initial_clumping")},
}

type Quantities = dict[str, np.ndarray]  # by name, each over draws


def natural(coordinates: np.ndarray) -> Quantities:
    """Parameters by name, each within its physical range."""
    return {name: np.clip(x, *PARAMETERS[name].bounds) for name, x in decode(coordinates).items()}


def thresholds(
    coordinates: np.ndarray, course: Inputs, synthetic_share: np.ndarray, *, bounded: bool = True
) -> Quantities:
    """The quantities that need no run. `coordinates` has shape (draws, parameters).

    Unbounded, w_H and g₀ may pass 1 and p keeps a slope at its ends, which derivatives need.
    """
    value = decode(coordinates)
    admission = rules.remapped_admission(course.span, value["admission"], value["admission_decay"])
    novelty = value["novelty"]
    temperature, singleton = value["temperature"], value["singleton_weight"]
    if bounded:
        admission, novelty = _at_most_one(admission, novelty)
        temperature, singleton = np.minimum(temperature, 1), np.clip(singleton, 0, 1)
    p = pruning_probability(temperature, singleton, course.tokens)
    alpha_star = rules.threshold(p, admission, novelty)
    synthetic_share = np.clip(synthetic_share, 0, 1)
    margin = rules.margin(value["alpha"], synthetic_share, np.maximum(alpha_star, 1e-6))
    return {
        "alpha_star": alpha_star,
        "alpha": value["alpha"],
        "margin": margin,
        "effective_margin": margin * fresh_tail(coordinates, course),
        "p": p,
        "w_H": admission,
        "g0": novelty,
        "floor": admission * novelty,
    }


def fresh_tail(coordinates: np.ndarray, course: Inputs) -> np.ndarray:
    """The fresh text's tail now, against generation 0's."""
    return rules.drift_factor(course.span + 1, decode(coordinates)["drift"])


def at_rest(
    coordinates: np.ndarray, course: Inputs, bands: Bands, *, collapsed: bool = False
) -> Quantities:
    """Where D and richness settle with settings held: from now, or from a `collapsed` start."""
    if collapsed:
        coordinates = with_values(coordinates, _COLLAPSED)
    parts = [
        settle(coordinates[batch], course, bands, np.bool_(collapsed))
        for batch in batches(len(coordinates))
    ]
    settled = np.maximum(np.concatenate(parts)[: len(coordinates)], 0)
    return dict(zip(PLATEAUS, settled.T, strict=True))


def courses_of(problem: Problem, course: Inputs, outputs: np.ndarray) -> Quantities:
    """The quantities read off expected courses of shape (draws, generations, outputs)."""
    observed = problem.by_name(outputs[:, : int(course.span) + 1])
    last = {name: np.maximum(observed[name][:, -1], 0) for name in STATE}
    return last | {"pruning": np.clip(observed["pruning"], -1, 1).mean(axis=1)}


def all_quantities(
    problem: Problem, index: int, course: Inputs, coordinates: np.ndarray, rng: np.random.Generator
) -> Quantities:
    """Every parameter and quantity of one condition, for each draw."""
    parts = [
        courses_of(problem, course, predict(problem, course, part))
        for part in np.array_split(coordinates, 1 + len(coordinates) // 512)
    ]
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    last = int(course.span)
    doubt = np.sqrt(max(problem.conditions[index].synthetic_covariance[last, last], 0))
    synthetic = np.clip(rng.normal(values["synthetic_share"], doubt), 0, 1)
    values |= {"synthetic_share": synthetic} | at_rest(coordinates, course, problem.bands)
    values["fresh_tail"] = fresh_tail(coordinates, course)
    return natural(coordinates) | values | thresholds(coordinates, course, synthetic)


def _at_most_one(admission: np.ndarray, novelty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bring draws past 1 back along the ridge between the two, which keeps the product."""
    logs = np.log([admission, novelty])
    covariance = np.cov(logs) if len(admission) > 1 else np.zeros((2, 2))
    for one, other in ((0, 1), (1, 0)):
        trade = np.clip(-covariance[0, 1] / (covariance[one, one] + 1e-12), 0, 1)
        logs[other] += trade * np.maximum(logs[one], 0)
        logs[one] = np.minimum(logs[one], 0)
    admission, novelty = np.exp(np.minimum(logs, 0))
    return admission, novelty
