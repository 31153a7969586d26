"""Curators: they see labels, never true provenance, and decide what a trainer gets."""

from collections.abc import Mapping

from ...model import rules
from .provenance import HUMAN, MARKED, MEDIATED, SYNTHETIC
from .world import Member


class Curator(Member):
    """The curator of one trainer, whose `name` it shares."""

    admission: float
    admission_decay: float
    granularity: str
    miss_rate: float
    false_alarm_rate: float
    discount: float
    synthetic_cap: float
    mediation_cap: float

    def admit(self) -> float:
        """w_H: the share of human text admitted at par. Model text replaces the rest."""
        return rules.remapped_admission(self.model.generation, self.admission, self.admission_decay)

    def weigh(self, volumes: Mapping[str, float]) -> dict[str, float]:
        """The share to keep under each label, given the volume on offer under each.

        The labels are "human", "mediated", "synthetic" and "marked".
        """
        human = volumes[HUMAN]
        mediated = min(1 - self.discount, _under_cap(self.mediation_cap, volumes[MEDIATED], human))
        others = human + mediated * volumes[MEDIATED]
        synthetic = _under_cap(self.synthetic_cap, volumes[SYNTHETIC], others)
        return {HUMAN: 1.0, MEDIATED: mediated, SYNTHETIC: synthetic, MARKED: 0.0}


def _under_cap(cap: float, volume: float, others: float) -> float:
    """The share of `volume` that leaves it at most `cap` of itself and `others` together."""
    excess = volume * (1 - cap) > cap * others
    return cap * others / (volume * (1 - cap)) if excess else 1.0
