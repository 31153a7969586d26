"""Changed settings as coordinates that differ by generation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...model import rules
from ...model.errors import InputError, unknown_name
from ...model.mechanisms import JUDGED
from ...model.scenario.changes import leaves, nested
from ..knowns import checked_number
from ..parameters import HEAD_TILTS, INDEX, PARAMETERS, decode
from ..selection.laplace import Mode

_SIZES = {name: PARAMETERS[name] for each in JUDGED.values() if (name := each.size) in PARAMETERS}
_SHARES = ("synthetic_share", "synthetic_share.cap", "mediation", "mediation_min", "mediation_max")
# Solving needs ends, so a size with no bound gets those of a share, or of its prior if wider.
RANGES: dict[str, tuple[float, float]] = {
    **{name: tuple(np.clip(one.bounds, 0, max(1, one.prior[1]))) for name, one in _SIZES.items()},
    **dict.fromkeys((*_SHARES, "admission", "novelty"), (0.0, 1.0)),
    "alpha": (0.0, 50.0),
    "alpha_spread": (0.0, 2.0),
    "drift": (-0.5, 0.5),
    "training_tokens": (10.0, 1e13),
}
_ALIASES = {"mediation.cap": "mediation_max"}
_OF_RATCHET = ("alpha", "alpha_spread")
_SCHEDULED = ("admission", "admission_decay", "drift")

type Settings = Mapping[str, float | np.ndarray]  # each a number, or an array over draws


def check_settings(settings: Mapping[str, Any], point: Mode, index: int) -> dict[str, float]:
    """The user's changes, refused if the fitted model has no place for them."""
    checked = {}
    for given, value in leaves(nested(settings)).items():
        key = _ALIASES.get(given, given)
        if key not in RANGES:
            raise unknown_name("forecast setting", given, RANGES)
        checked[key] = checked_number(given, value, *RANGES[key])
    others = {*checked} & {*_OF_RATCHET, "mediation_min", "mediation_max"}
    if "mediation" in checked and others:
        raise InputError(
            f"mediation is fixed, so there is no ratchet and {min(others)} has no part"
        )
    if checked.get("mediation_min", 0) > checked.get("mediation_max", 1):
        raise InputError("mediation_min must not be above mediation_max")
    if not point.courses[index].ratchet and (needing := {*checked} & {*_OF_RATCHET}):
        raise InputError(f"this fit has no ratchet, so {min(needing)} has no part: set mediation")
    if "key_tilt" in checked and not point.problem.keyed:
        raise InputError(
            "this fit has no key, so key_tilt has no part: fit again with an entropy or simpson "
            "column, or with --prior key_tilt=0.01,0.3"
        )
    return checked


def plan(
    fitted: np.ndarray,
    held: Mapping[str, np.ndarray],
    clock: np.ndarray,
    settings: Settings,
    first: int,
) -> np.ndarray:
    """Coordinates of shape (draws, generations, parameters), changed from row `first` on.

    Args:
        fitted: Shape (draws, parameters).
        held: `synthetic_share` and `mediation` without the change, of shape (draws, generations),
            and `head_keys`, the ±1 of the commonest types in each draw.
        clock: The generation that each fitted schedule is read at.
    """
    new = {key: np.reshape(value, (-1, 1)) for key, value in settings.items()}
    old = {name: value[:, None] for name, value in decode(fitted).items()}
    synthetic = new.get("synthetic_share", held["synthetic_share"][:, first:])
    lowest = new.get("mediation", new.get("mediation_min", -np.inf))
    highest = new.get("mediation", new.get("mediation_max", np.inf))

    changed = {key: value for key, value in new.items() if key in INDEX and key not in _SCHEDULED}
    changed |= {
        "synthetic_start": np.minimum(synthetic, new.get("synthetic_share.cap", 1.0)),
        "mediation_start": np.clip(held["mediation"][:, first:], lowest, highest),
        "mediation_rise": 0.0,
    }
    if "mediation" in new:
        changed |= {"mediation_min": lowest, "mediation_max": highest, "influence": 0.0}
    elif "mediation_min" in new:
        changed.setdefault("mediation_max", np.maximum(old["mediation_max"], lowest))
    if "key_tilt" in new:
        keys = held["head_keys"].T[..., None]
        changed |= dict(zip(HEAD_TILTS, new["key_tilt"] * keys, strict=True))
    changed |= _schedules(old, new, clock, first)

    coordinates = np.repeat(fitted[:, None], len(clock), axis=1)
    for name, value in (("synthetic_start", held["synthetic_share"]), ("synthetic_rise", 0.0)):
        coordinates[..., INDEX[name]] = PARAMETERS[name].encode(value)
    for name, value in changed.items():
        coordinates[:, first:, INDEX[name]] = PARAMETERS[name].encode(value)
    return coordinates


def _schedules(old: Settings, new: Settings, clock: np.ndarray, first: int) -> Settings:
    """A new rate of decay or drift acts from where things stood before row `first`."""
    changed: dict[str, float | np.ndarray] = {}
    before, since = clock[first - 1] if first else -1, np.arange(len(clock) - first)

    def admission(generation: Any) -> np.ndarray:
        return rules.remapped_admission(generation, old["admission"], old["admission_decay"])

    if "admission" in new or "admission_decay" in new:
        level = new.get("admission", admission(before))
        decayed = rules.remapped_admission(since, level, new.get("admission_decay", 0.0))
        changed |= {"admission": decayed, "admission_decay": 0.0}
    # A draw may have w_H or g₀ a little past 1, which only the other factor made up for.
    if "admission" in new and "novelty" not in new:
        changed["novelty"] = np.minimum(old["novelty"], 1)
    if "novelty" in new and not changed:
        changed |= {"admission": np.minimum(admission(clock[first:]), 1), "admission_decay": 0.0}
    if "drift" in new:
        growth = old["drift"] * (before + 1) + new["drift"] * (since + 1)
        changed["drift"] = growth / (clock[first:] + 1)
    return changed
