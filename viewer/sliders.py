"""The settings that have a slider, and what each one means."""

import math
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from ..model.scenario.changes import SettingValues
from ..model.scenario.consistency import idle_among
from ..model.scenario.settings import Scenario
from ..model.traits import Logistic, level

HOLDOUTS = "writers.groups.holdouts"

# Those of a mechanism that only some scenarios have, which are offered where it is switched on.
_PARTICULAR = {
    "writers.economic_exit": (
        "Writers who give up",
        "A writer's chance of leaving in a generation, once models have taken the whole market.",
    ),
    "writers.influence": ("Copying others", "How far writers follow their peers' use of models."),
    "curator.discount": (
        "Penalty for declaring",
        "The share that curators drop of the text labelled as written with a model.",
    ),
    "keyholder.sweep": (
        "The keyholder's sweep",
        "The share of text that the keyholder checks for its watermark, dropping what has it.",
    ),
    "leak": ("Pretraining", "The share of each model that is still what it was pretrained on."),
}


class Slider(NamedTuple):
    key: str
    label: str
    meaning: str
    value: float
    low: float = 0.0
    high: float = 1.0
    step: float = 0.01

    def change(self, value: float) -> SettingValues:
        """The settings that moving it to `value` changes."""
        if self.key == HOLDOUTS:
            return {HOLDOUTS: {"share": value, "mediation": 0.0} if value else None}
        return {self.key: round(float(value), 6)}

    def set_to(self, value: object) -> Slider:
        """At `value` if that is a number, with its ends on whole steps and the value within."""
        value = value if isinstance(value, int | float) else self.value
        low = min(math.ceil(self.low / self.step - 1e-6), math.floor(value / self.step + 1e-6))
        high = max(math.floor(self.high / self.step + 1e-6), math.ceil(value / self.step - 1e-6))
        return self._replace(value=value, low=self._steps(low), high=self._steps(high))

    def _steps(self, count: int) -> float:
        return round(count * self.step, 6)


def sliders(scenario: Scenario, first: int = 0) -> list[Slider]:
    """One for each main setting that can act in this scenario from the generation `first`."""
    found = [*_of_writers(scenario, first), *_of_supply(scenario, first), *_of_models(scenario)]
    idle = dict(idle_among(scenario, [each.key for each in found]))
    return [each.set_to(each.value) for each in found if each.key not in idle]


def particular_sliders(start: Scenario, scenario: Scenario) -> list[Slider]:
    """Those whose mechanism is on, or was at the start, so that one can be moved back from 0."""
    found = []
    for key, words in _PARTICULAR.items():
        was, value = map(attrgetter(key), (start, scenario))
        if isinstance(value, float) and (was or value):
            found.append(Slider(key, *words, value))
    return found


def _of_writers(scenario: Scenario, first: int) -> Iterator[Slider]:
    if scenario.alpha is None:
        meaning = "The share of people's text that they write through a model."
        yield _scheduled(scenario, "mediation", "Writers' use of models", meaning)
    else:
        meaning = "How strongly rare words in the corpus keep writers from using a model."
        yield Slider("alpha", "Writers' responsiveness α", meaning, scenario.alpha, 0.05, 20, 0.05)
        meaning = "The most of their text that people will ever write through a model."
        ends = scenario.mediation_max, scenario.mediation_min
        yield Slider("mediation_max", "Ceiling on writers' use of models", meaning, *ends)
    groups = scenario.writers.groups
    only_holdouts = [*groups] == ["holdouts"] and groups["holdouts"].mediation == 0
    if not first and (only_holdouts or not groups):  # a branch cannot add a group
        meaning = "The share of writers who never use a model, whatever the others do."
        share = groups["holdouts"].share if groups else 0.0
        yield Slider(HOLDOUTS, "Holdouts", meaning, share, 0, 0.5)


def _of_supply(scenario: Scenario, first: int) -> Iterator[Slider]:
    meaning = "The share of each corpus that models write outright."
    yield _scheduled(scenario, "synthetic_share", "Synthetic share", meaning)
    meaning = "The share of people's text that curators let in, before any decline."
    yield Slider("admission", "Human text admitted", meaning, level(scenario.admission, first))
    meaning = "The share of that admission which is lost with each generation."
    decay = scenario.admission_decay
    yield Slider("admission_decay", "Decline in admission", meaning, decay, 0, 0.2, 0.005)
    meaning = "The share of people's unaided text that is fresh, and no echo of a model."
    yield Slider("novelty", "Novelty", meaning, scenario.novelty)


def _of_models(scenario: Scenario) -> Iterator[Slider]:
    meaning = "Below 1, each model makes common words commoner and rare words rarer."
    yield Slider("temperature", "Temperature", meaning, scenario.temperature, 0.9, 1, 0.005)
    meaning = "At 0, a model forgets a word that it saw only once. At 1, it learns it in full."
    yield Slider(
        "singleton_weight", "Memory for words seen once", meaning, scenario.singleton_weight
    )
    meaning = "How much a watermark favours one half of the words over the other. 0 is none."
    yield Slider("key_tilt", "Watermark", meaning, scenario.key_tilt, 0, 0.3)


def _scheduled(scenario: Scenario, key: str, label: str, meaning: str) -> Slider:
    """It shows where the setting ends up. Of a curve, it moves the part that decides that."""
    setting = getattr(scenario, key)
    if not isinstance(setting, Logistic):
        if isinstance(setting, tuple) and len({*setting}) > 1:
            meaning += " It ends at this. Moving it sets one value from the first change on."
        return Slider(key, label, meaning, level(setting, scenario.generations))
    if setting.cap < 1:
        meaning += " It rises with time, and is capped here."
        value = min(setting.cap, setting.end)
        return Slider(f"{key}.cap", f"{label}, at most", meaning, value, high=setting.end)
    meaning += " It moves towards this with time."
    return Slider(f"{key}.end", f"{label}, in the end", meaning, setting.end)
