"""Worlds in which `validate` draws free settings from their priors, and fits them through runs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...agents.members.writer import Writer
from ...inference.emulated.free import Ranges
from ...model.rules import Array
from ...model.scenario.settings import ScenarioLike
from ..emulation.fit import World

_SMALL = {"types": 5_000, "training_tokens": 100_000, "generations": 24}
_MEASURED = {"observation": {"noise": {"synthetic_share": 0.01}}}
# Only the product of the first two acts. The last moves Track A, which is not measured.
_COMMON = {"admission": (0.3, 1.0), "novelty": (0.3, 1.0), "probes.recall_share": (0.05, 0.5)}


class Wary(Writer):
    """Changes its habits slowly, and turns away from models once diversity falls past an alarm."""

    inertia: float = 0.5
    alarm: float = 0.3
    retreat: float = 0.2

    def choose_mediation(self, diversity: Array) -> Array:
        wanted = super().choose_mediation(diversity) * (1 - self.retreat * (diversity < self.alarm))
        return wanted + np.sign(self.model.generation) * self.inertia * (self.mediation - wanted)


class Family(NamedTuple):
    about: str
    scenario: ScenarioLike
    free: Ranges
    agents: tuple[type, ...] = ()

    def world(
        self, settings: Mapping[str, Any], agents: Sequence[type], free: Ranges | None
    ) -> World:
        """With the user's changes. A setting that they give is no longer free."""
        own = {key: prior for key, prior in self.free.items() if key not in settings}
        return World.of(self.scenario, settings, [*agents, *self.agents], free or own)


FAMILIES = {
    "curation": Family(
        "Curators read labels, and writers learn whether to declare. Eight settings are free.",
        {"extends": "adverse-selection", "writers.candour": 0.2} | _SMALL | _MEASURED,
        {
            "curator.miss_rate": (0.0, 1.0),
            "curator.discount": (0.0, 0.8),
            "writers.learning": (0.0, 2.0),
            "alpha": (0.5, 2.0),
            "singleton_weight": (0.0, 1.0),
            **_COMMON,
        },
    ),
    "networks": Family(
        "Writers follow their neighbours, and may leave. Seven settings are free.",
        {
            "extends": "ratchet",
            "writers.count": 200,
            "writers.influence": 0.4,
            "writers.network": {"kind": "small-world", "degree": 6},
            "writers.alpha": {"distribution": "lognormal", "sigma": 0.4},
            **_SMALL,
            **_MEASURED,
        },
        {
            "writers.influence": (0.0, 0.9),
            "writers.economic_exit": (0.0, 0.06),
            "writers.alpha.sigma": (0.0, 0.8),
            "alpha": (0.5, 2.0),
            **_COMMON,
        },
    ),
    "own-agent": Family(
        "A subclass of Writer, with three settings of its own. Six settings are free.",
        {"extends": "ratchet", "alpha": 1.3, "singleton_weight": 0.5} | _SMALL | _MEASURED,
        {
            "writers.inertia": (0.0, 0.9),
            "writers.alarm": (0.1, 0.6),
            "writers.retreat": (0.0, 0.6),
            **_COMMON,
        },
        (Wary,),
    ),
}
