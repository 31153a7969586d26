"""The settings that a scenario has, each with its range and default."""

from pydantic import Field

from .. import rules
from ..mechanisms.supply import SupplySettings
from ..mechanisms.text import TextSettings
from ..mechanisms.training import TrainingSettings
from .agent_settings import AgentSettings
from .observation import Observation, Probes
from .roles import CuratorTraits, KeyholderTraits, NamedTrainer, TrainerTraits, Writers


class Fields(SupplySettings, TrainingSettings, TextSettings):
    """Settings that are valid one by one. A `Scenario` has also checked them together."""

    writers: Writers = Field(default_factory=Writers)
    curator: CuratorTraits = Field(default_factory=CuratorTraits)
    trainer: TrainerTraits = Field(default_factory=TrainerTraits)
    trainers: dict[str, NamedTrainer] = Field(default_factory=dict)
    keyholder: KeyholderTraits = Field(default_factory=KeyholderTraits)
    probes: Probes = Field(default_factory=Probes)
    observation: Observation | None = None
    # Those of the user's own agents, as a record lists them. A user writes `curator.NAME`.
    agent_settings: AgentSettings = Field(default_factory=dict)

    def bands(self) -> dict[str, tuple[int, int]]:
        """The first and last rank of each probe band."""
        scaled = rules.probe_bands(self.types)
        return {name: getattr(self.probes, name) or ranks for name, ranks in scaled.items()}
