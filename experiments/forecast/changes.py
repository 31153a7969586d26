"""A fitted scenario carried past its last row, and under a user's changes."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...inference.knowns import checked_number
from ...model import rules
from ...model.errors import InputError
from ...model.scenario import casting
from ...model.scenario.changes import SettingValues, leaves, nested
from ...model.scenario.settings import Scenario
from ...model.traits import level
from ...tables.results.forecast import Changes

_ALIASES = {"mediation.cap": "mediation_max"}
_CAP, _BOUNDS = "synthetic_share.cap", ("mediation_min", "mediation_max")
# These are worked into others before a scenario can check them.
_RANGES = dict.fromkeys((_CAP, *_BOUNDS, "admission_decay"), (0, 1)) | {"alpha_spread": (0, 5)}

# Solving needs ends. Any other setting that can be solved for is a share.
_ENDS = {
    "alpha": (0.0, 50.0),
    "alpha_spread": (0.0, 2.0),
    "drift": (-0.5, 0.5),
    "key_tilt": (0.0, 1.0),
    "temperature": (0.5, 1.0),
}


def check_changes(settings: Mapping[str, Any]) -> Changes:
    """By dotted key. A scenario checks what this does not."""
    changes = {_ALIASES.get(key, key): x for key, x in leaves(nested(settings)).items()}
    if "generations" in changes:
        raise InputError("generations is not a change: give it as --generations")
    for key in changes.keys() & _RANGES.keys():
        checked_number(key, changes[key], *_RANGES[key])
    if "mediation" in changes and (others := {*changes} & {"alpha", "alpha_spread", *_BOUNDS}):
        raise InputError(
            f"mediation is fixed, so there is no ratchet and {min(others)} has no part"
        )
    if changes.get("mediation_min", 0) > changes.get("mediation_max", 1):
        raise InputError("mediation_min must not be above mediation_max")
    return changes


def solvable_range(
    key: str, changes: Changes, attempt: Callable[[Changes], object]
) -> tuple[float, float]:
    """The values to search between. `attempt` refuses changes that the fit's agents cannot make."""
    if key in changes:
        raise InputError(f"{key} is both set and solved for: leave it out of --set")
    low, high = _ENDS.get(key, (0.0, 1.0))
    given: Any = changes
    if key in _BOUNDS:
        low, high = given.get("mediation_min", low), given.get("mediation_max", high)
    attempt(check_changes(changes | {key: high}))
    if key not in _ENDS:
        try:
            attempt(check_changes(changes | {key: 2.0}))
        except InputError:
            return low, high
        raise InputError(f"{key} has no range to search: solve for a share, or {', '.join(_ENDS)}")
    return low, high


def held(fitted: Scenario, generations: int) -> Scenario:
    """To that generation, with whatever follows time standing still after the fitted ones."""
    for name, trainer in fitted.trainers.items():
        own = {"admission", "admission_decay"} & trainer.curator.model_fields_set
        if own and casting.curator_traits(fitted, name).admission_decay:
            raise InputError(
                f"the curator of {name} has a decaying w_H of its own, which cannot be held: "
                "run fitted.toml with `simulate`"
            )
    past = np.arange(fitted.generations + 1)
    paths = {
        name: [level(schedule, n) for n in past.tolist()]
        for name in ("synthetic_share", "mediation", "admission")
        if (schedule := getattr(fitted, name)) is not None
    }
    admission = rules.remapped_admission(past, np.array(paths["admission"]), fitted.admission_decay)
    paths |= {"admission": np.minimum(admission, 1), "admission_decay": 0.0}
    if fitted.drift:
        paths["drift"] = [*(level(fitted.drift, n) for n in past.tolist()), 0.0]
    # A user's agent may count on a steady setting being one number.
    paths = {name: path if np.ptp(path) else np.max(path) for name, path in paths.items()}
    return fitted.with_values(paths | {"generations": generations})


def changed(before: Scenario, changes: Changes, first: int, share_error: float) -> Scenario:
    """What governs from generation `first`. A new rate acts from where things stand by then.

    `share_error` is this run's part of the doubt about a measured s.
    """
    new: SettingValues = dict(changes)
    earlier = range(first)
    if not any(key.startswith("synthetic_share") and key != _CAP for key in new):
        path = np.add(np.asarray(before.synthetic_share), share_error)
        new["synthetic_share"] = path.clip(0, new.pop(_CAP, 1))
    lowest, highest = new.get("mediation_min", 0.0), new.get("mediation_max", 1.0)
    if before.alpha is None and "alpha" not in new:
        if [new.pop(key) for key in _BOUNDS if key in new]:
            new["mediation"] = np.clip(np.asarray(before.mediation), lowest, highest)
    elif {*new} & {*_BOUNDS}:
        new = {key: np.clip(getattr(before, key), lowest, highest) for key in _BOUNDS} | new
    if "mediation" in new and before.writers.influence:
        new.setdefault("writers.influence", 0.0)
    if "alpha_spread" in new:
        new["writers.alpha"] = {"distribution": "lognormal", "sigma": new.pop("alpha_spread")}
    if "admission_decay" in new:
        start = new.get("admission", level(before.admission, max(first - 1, 0)))
        since = np.arange(before.generations + 1 - first)
        start = checked_number("admission", start, 0, 1)
        decayed = rules.remapped_admission(since, start, new.pop("admission_decay"))
        new["admission"] = [start] * first + decayed.tolist()
    if isinstance(new.get("drift"), int | float):
        new["drift"] = [*(level(before.drift, n) for n in earlier), new["drift"]]
    if not first and {*new} & {"training_tokens", "start", "initial_diversity"}:
        new.setdefault("start_counts", None)  # the fitted corpus 0 is not that one
    scenario = before.changed(new)
    if "key_tilt" in changes and before.head_tilts:  # the commonest types keep their signs
        tilts = np.sign(before.head_tilts) * scenario.key_tilt
        return scenario.model_copy(update={"head_tilts": tuple(tilts.tolist())})
    return scenario
