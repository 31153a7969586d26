"""The settings that have a slider."""

from typing import NamedTuple

from ..model.scenario.settings import Scenario
from ..model.traits import Logistic, level

HOLDOUTS = "writers.groups.holdouts"


class Slider(NamedTuple):
    key: str
    label: str
    value: float
    low: float = 0.0
    high: float = 1.0
    step: float = 0.01

    def change(self, value: float) -> dict[str, object]:
        """The settings that moving it to `value` changes."""
        if self.key == HOLDOUTS:
            return {HOLDOUTS: {"share": value, "mediation": 0.0} if value else None}
        return {self.key: round(float(value), 6)}


def sliders(scenario: Scenario) -> list[Slider]:
    """A slider for each of the main settings that acts in this scenario."""
    found = [_scheduled(scenario, "synthetic_share", "Synthetic share s")]
    if scenario.alpha is None:
        found.append(_scheduled(scenario, "mediation", "Mediation m"))
    else:
        found += [
            Slider("alpha", "Responsiveness α", scenario.alpha, 0.05, 20, 0.05),
            Slider("mediation_max", "Highest mediation", scenario.mediation_max),
        ]
    found += [
        _scheduled(scenario, "admission", "Admission w_H"),
        Slider(
            "admission_decay", "Remapping: decay of w_H", scenario.admission_decay, 0, 0.2, 0.005
        ),
        Slider("novelty", "Novelty g₀", scenario.novelty),
        Slider("temperature", "Temperature T", scenario.temperature, 0.9, 1, 0.005),
        Slider("singleton_weight", "Weight on singletons", scenario.singleton_weight),
        Slider("key_tilt", "Keyed tilt δ", scenario.key_tilt, 0, 0.3),
    ]
    groups = scenario.writers.groups
    if not groups or ([*groups] == ["holdouts"] and groups["holdouts"].mediation == 0):
        share = groups["holdouts"].share if groups else 0.0
        found.append(Slider(HOLDOUTS, "Writers who use no model", share, 0, 0.5))
    return [d._replace(low=min(d.low, d.value), high=max(d.high, d.value)) for d in found]


def _scheduled(scenario: Scenario, key: str, label: str) -> Slider:
    setting = getattr(scenario, key)
    if isinstance(setting, Logistic):
        return Slider(f"{key}.end", f"{label}, in the end", setting.end)
    return Slider(key, label, level(setting, scenario.generations))
