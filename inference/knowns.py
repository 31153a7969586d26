"""What the user declares to a fit: known values and priors, checked once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from numpyro.distributions import Distribution

from ..model import rules
from ..model.errors import InputError, unknown_name
from ..model.measures import MEASURES, SETTINGS, TRACK_B
from ..model.mechanisms import MECHANISMS
from ..model.mechanisms.record import Parameter
from ..tables.table import Table
from .parameters import PARAMETERS

# The paper's world, assumed where neither the table nor the user says otherwise.
_SIZES = {"types": 50_000, "training_tokens": 1_000_000, "tail_rank": 20_000}
_SIZE_LIMITS = {"types": 10**7, "training_tokens": 10**13, "tail_rank": 10**7}
_CONSTANTS = ("synthetic_share", "mediation")
_MEASURED_BASE_EXPONENT = (-0.15, 0.15)  # a ranking from other text is seldom further off

type Priors = Mapping[str, Sequence[float] | Distribution]


@dataclass(frozen=True)
class Knowns:
    """Attributes:
    values: Parameters declared known, and a constant `synthetic_share` or `mediation`.
    priors: 90% ranges that replace the defaults.
    distributions: Those priors that were given as distributions.
    mechanisms: Those that the user chose for the model. None: the data choose.
    assumed: The sizes that nobody declared.
    sized_by_row: Whether each condition takes its own `training_tokens` from the table.
    """

    types: int
    training_tokens: float
    tail_rank: int
    probe_weights: tuple[float, ...]
    rare_count: int
    values: dict[str, float]
    priors: dict[str, tuple[float, float]]
    assumed: tuple[str, ...]
    sized_by_row: bool
    distributions: dict[str, Distribution]
    mechanisms: frozenset[str] | None


def check_knowns(
    table: Table,
    settings: Mapping[str, Any],
    priors: Priors,
    mechanisms: Collection[str] | None = None,
) -> Knowns:
    """Merge the table's declarations with the user's, which take precedence."""
    given = {key: value for key, value in table.declared.items() if key in SETTINGS}
    if "training_tokens" in table.rows and table.rows["training_tokens"].notna().to_numpy().all():
        given["training_tokens"] = float(np.median(table.rows["training_tokens"]))
    given |= settings
    rare_count = given.pop("rare_count", rules.RARE_COUNT)
    if rare_count not in range(1, rules.MOST_RARE_COUNT + 1):
        raise InputError(f"rare_count must be from 1 to {rules.MOST_RARE_COUNT}, not {rare_count}")
    weights = _probe_weights(given.pop("probe_weights", rules.PROBE_WEIGHTS))
    ranges = {name: checked_range(name, limits, PARAMETERS) for name, limits in priors.items()}
    if both := set(ranges) & set(settings):
        raise InputError(f"{min(both)} has both a known value and a prior: give one")
    values = {key: _value(key, value) for key, value in given.items() if key not in ranges}

    if table.base is not None:
        values["types"] = len(table.base)
        if "zipf_exponent" not in values:
            ranges.setdefault("zipf_exponent", _MEASURED_BASE_EXPONENT)
    if "admission" in values and "admission_decay" not in ranges:
        values.setdefault("admission_decay", 0.0)  # a known w_H is known throughout
    if "mediation" in values and (clash := {"alpha", "mediation_min", "mediation_max"} & {*values}):
        raise InputError(f"mediation is fixed, so there is no ratchet and {min(clash)} has no part")

    assumed = tuple(key for key in _SIZES if key not in values)
    types, tokens, tail_rank = (values.pop(key, default) for key, default in _SIZES.items())
    if tail_rank >= types:
        raise InputError(
            f"tail_rank ({tail_rank:,.0f}) must be below types ({types:,.0f}): "
            "declare both with --set"
        )
    own = "training_tokens" in table.rows and "training_tokens" not in settings
    samples = np.nan_to_num(table.rows["sample_tokens"].to_numpy(float))
    counted = any(MEASURES[name].counts_words for name in table.measures)
    if "training_tokens" in assumed and samples.any() and counted:
        tokens = samples.max()  # a study that counts words mostly counts all that it trains on
    if {*table.measures} & {*TRACK_B}:
        sizes = table.rows["training_tokens"].fillna(tokens).to_numpy(float) if own else tokens
        if (samples > sizes).any() and "training_tokens" not in assumed:
            raise InputError(
                f"sample_tokens ({samples.max():,.0f}) exceeds training_tokens "
                f"({np.min(sizes):,.0f}), but a sample of the corpus cannot be larger than it"
            )
        tokens = max(tokens, samples.max())
    whole = int(types), float(tokens), int(tail_rank)
    shapes = {name: prior for name, prior in priors.items() if isinstance(prior, Distribution)}
    chosen = None if mechanisms is None else frozenset(map(_mechanism, mechanisms))
    return Knowns(*whole, weights, int(rare_count), values, ranges, assumed, own, shapes, chosen)


def checked_number(name: str, value: Any, low: float, high: float) -> float:
    if not (_is_number(value) and low <= value <= high):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def _value(key: str, value: Any) -> float:
    if key not in (valid := {*_SIZES, *_CONSTANTS, *PARAMETERS, "probe_weights", "rare_count"}):
        raise unknown_name("setting", key, valid)
    low, high = PARAMETERS[key].bounds if key in PARAMETERS else (0, 1)
    if key in _SIZES:
        low, high = 10, _SIZE_LIMITS[key]
    value = checked_number(key, value, low, high)
    if key in ("admission", "novelty") and value == 0:
        raise InputError(f"{key} must be above 0: with no fresh text at all, α* is infinite")
    return value


def checked_range(name: str, limits: Any, among: Mapping[str, Parameter]) -> tuple[float, float]:
    if name not in among:
        raise unknown_name("prior", name, among)
    if isinstance(limits, Distribution):
        if limits.shape() or limits.is_discrete:
            raise InputError(f"the prior of {name} must be the distribution of one real number")
        limits = np.quantile(limits.sample(jax.random.key(0), (4000,)), [0.05, 0.95]).tolist()
    if not _are_numbers(limits, 2) or limits[0] >= limits[1]:
        raise InputError(f"the prior of {name} is a 90% range LOW,HIGH, not {limits!r}")
    low, high = map(float, limits)
    parameter = among[name]
    if parameter.scale == "log" and low <= 0:
        raise InputError(f"the prior of {name} is on a log scale, so it must start above 0")
    if parameter.scale == "remainder" and high >= 1:
        raise InputError(f"the prior of {name} is on the scale log(1 − x), so it must end below 1")
    if high <= parameter.bounds[0] or low >= parameter.bounds[1]:
        raise InputError(f"the prior of {name} lies outside its range {parameter.bounds}")
    return low, high


def _mechanism(name: str) -> str:
    if name.replace(" ", "_") not in MECHANISMS:
        raise unknown_name("mechanism", name, MECHANISMS)
    return name.replace("_", " ")


def _probe_weights(weights: Any) -> tuple[float, ...]:
    if not _are_numbers(weights, 3) or min(weights) < 0 or not any(weights):
        raise InputError(f"probe_weights is [head, mid, tail], none below 0, not {weights!r}")
    return tuple(float(weight) / sum(weights) for weight in weights)


def _are_numbers(values: Any, count: int) -> bool:
    return np.shape(values) == (count,) and all(map(_is_number, values))


def _is_number(value: Any) -> bool:
    numeric = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    return numeric and bool(np.isfinite(value))
