"""What the user declares to a fit of words, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpyro.distributions import Distribution
from pydantic import ValidationError

from ...model.errors import InputError, unknown_name
from ...model.scenario import changes
from ...model.scenario.arms import Arm, ArmsLike, read_arms
from ...model.scenario.changes import SettingValues
from ...model.scenario.settings import Scenario
from ...model.traits import level
from ...tables.corpora import Corpora
from ..knowns import Priors, checked_range
from ..lineage import implied_settings
from .parameters import FACTORS, PARAMETERS, TOP_K, TOP_P, TRUNCATION

_OTHER_NAMES = {"top_p": TOP_P, "top_k": TOP_K, "truncation": TRUNCATION}
_OTHER_NAMES |= {f"trainer.{name}": name for name in ("data", "human_text")}
SETTINGS = (*PARAMETERS, *FACTORS, TOP_K, TRUNCATION)
_OF_TEXTS = ("types", "zipf_exponent", "tail_rank", "training_tokens", "pretrained_exponent")
_ABSENT = ("drift", "key_tilt")  # they may be declared to be 0, which the model assumes


@dataclass(frozen=True)
class Knowns:
    """Attributes:
    design: The arms as declared, if they are. `arms` has every condition, in any case.
    settings: All else that was declared or follows from the design, by the scenario's keys.
    values: The same as the model takes it. A factor of f may be a schedule.
    """

    design: dict[str, Arm]
    arms: dict[str, Arm]
    settings: SettingValues
    values: SettingValues
    priors: dict[str, tuple[float, float]]

    @property
    def unknown_factors(self) -> list[str]:
        known = {*self.values, *(["synthetic_share"] if self.design else [])}
        return [name for name in FACTORS if name not in known]

    def factor(self, name: str, condition: str, generation: int) -> float | None:
        """The value of s, m, g₀ or w_H before its decay, if it is known."""
        if name == "synthetic_share" and self.design:
            return self.design[condition].synthetic_share
        return level(self.values.get(name), generation)

    def known_supply(self, condition: str, generation: int) -> float:
        """The product of the known factors of f."""
        values = {name: self.factor(name, condition, generation) for name in FACTORS}
        logs = [FACTORS[name].encode(x) for name, x in values.items() if x is not None]
        return round(float(np.exp(np.sum(logs))), 10)


def check_knowns(
    corpora: Corpora,
    arms: ArmsLike | None,
    settings: Mapping[str, Any],
    priors: Priors,
) -> Knowns:
    source = "model" if corpora.declared["source"] == "model" else "corpus"
    settings, priors = (
        {_OTHER_NAMES.get(key, key): x for key, x in each.items()} for each in (settings, priors)
    )
    if settings.get("human_text") == "redraw":
        settings["human_text"] = "fresh"
    design, settings = read_arms(arms, settings, corpora.conditions)
    if odd := [name for name, x in priors.items() if isinstance(x, Distribution)]:
        raise InputError(f"a fit of words takes the prior of {odd[0]} as a 90% range LOW,HIGH")
    ranges = {name: checked_range(name, x, PARAMETERS | FACTORS) for name, x in priors.items()}
    if both := {*ranges} & {*settings}:
        raise InputError(f"{min(both)} has both a known value and a prior: give one")
    # Real text whose s is known is a laboratory's. The agents have writers and curators regardless.
    designed = (design or "synthetic_share" in settings) and not corpora.simulated
    implied = implied_settings((), bool(designed), settings, ranges)
    settings = implied | changes.leaves(changes.nested(settings))
    valid = {*SETTINGS, *_OF_TEXTS, *_ABSENT}
    for key, value in settings.items():
        if key not in valid and key.partition(".")[0] not in FACTORS:
            raise unknown_name("setting of a fit of words", key, valid)
        if key in _ABSENT and value:
            raise InputError(f"a fit of words has no {key}: fit the table from `measure` instead")
    try:
        sizes = {"types": len(corpora.base), "tail_rank": corpora.tail_rank}
        checked = Scenario.model_validate(changes.nested(settings) | sizes)
    except ValidationError as error:
        raise changes.explained(error, Scenario) from None
    values = {key: getattr(checked, key) for key in changes.nested(settings) if key != "trainer"}
    values |= {key: value for key, value in settings.items() if key.startswith("trainer.")}
    for key, value in values.items():
        if key not in FACTORS and not isinstance(value, int | float):
            raise InputError(f"{key} must be one number, not {settings.get(key)!r}")
    if "pretrained_exponent" in values:
        if "zipf_exponent" not in corpora.declared:
            raise InputError("pretrained_exponent needs Zipf's base: declare leak_steepening")
        values["leak_steepening"] = (
            settings.pop("pretrained_exponent") - corpora.declared["zipf_exponent"]
        )
    if "admission" in values and "admission_decay" not in ranges:
        values.setdefault("admission_decay", 0.0)  # a known w_H is known throughout
    plain = Arm(synthetic_share=1.0, training_tokens=values.get("training_tokens"))
    every = {name: design.get(name, plain) for name in corpora.conditions}
    every = {
        n: Arm.model_validate(dict(arm) | {"source": arm.source or source})
        for n, arm in every.items()
    }
    return Knowns(design, every, settings, values, ranges)
