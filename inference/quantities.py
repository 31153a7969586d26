"""What users ask about, as functions of one condition's parameters."""

from collections.abc import Collection

import jax
import numpy as np

from ..model import rules
from ..model.lifetime import pruning_probability
from ..model.quantities import PLATEAUS
from ..model.rules import Array, namespace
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
    coordinates: Array, course: Inputs, synthetic_share: Array, pinned: Collection[str] | None
) -> Quantities:
    """The quantities that need no run, from NumPy or JAX arrays of shape (..., parameters).

    With `pinned` None, w_H and g₀ may pass 1 and p keeps a slope at its ends, as derivatives need.
    """
    xp, value = namespace(coordinates), decode(coordinates)
    admission = rules.remapped_admission(course.span, value["admission"], value["admission_decay"])
    novelty = value["novelty"]
    temperature, singleton = value["temperature"], value["singleton_weight"]
    if pinned is not None:
        admission, novelty = at_most_one(admission, novelty, pinned)
        temperature, singleton = xp.minimum(temperature, 1), xp.clip(singleton, 0, 1)
    trainer = temperature, singleton, course.tokens
    if xp is np:
        p = pruning_probability(*trainer)
    else:
        trainer = jax.lax.stop_gradient(trainer)
        p = jax.pure_callback(
            pruning_probability, trainer[0], *trainer, vmap_method="broadcast_all"
        )
    alpha_star = rules.threshold(p, admission, novelty)
    synthetic_share = xp.clip(synthetic_share, 0, 1)
    margin = rules.margin(value["alpha"], synthetic_share, xp.maximum(alpha_star, 1e-6))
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
) -> tuple[Quantities, np.ndarray]:
    """For each draw: every parameter and quantity of one condition, and its expected cells."""
    parts, cells = [], []
    for part in np.array_split(coordinates, 1 + len(coordinates) // 512):
        outputs = predict(problem, course, part)
        parts.append(courses_of(problem, course, outputs))
        cells.append(problem.conditions[index].cells.read(outputs))
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    last = int(course.span)
    doubt = np.sqrt(max(problem.conditions[index].synthetic_covariance[last, last], 0))
    synthetic = np.clip(rng.normal(values["synthetic_share"], doubt), 0, 1)
    values |= {"synthetic_share": synthetic} | at_rest(coordinates, course, problem.bands)
    values["fresh_tail"] = fresh_tail(coordinates, course)
    values |= thresholds(coordinates, course, synthetic, problem.pinned)
    return natural(coordinates) | values, np.concatenate(cells)


def at_most_one(admission: Array, novelty: Array, pinned: Collection[str]) -> tuple[Array, Array]:
    """w_H and g₀. What one has past 1 goes to the other, which keeps the product that the data see.

    It is dropped instead where the other is `pinned`: declared, measured or given a prior.
    """
    xp = namespace(admission)
    to_admission = 1 if "admission" in pinned else xp.maximum(novelty, 1)
    to_novelty = 1 if "novelty" in pinned else xp.maximum(admission, 1)
    return xp.minimum(admission * to_admission, 1), xp.minimum(novelty * to_novelty, 1)
