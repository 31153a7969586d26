"""Writers: the source of fresh text, and of the ratchet."""

from collections.abc import Mapping

import numpy as np

from ...model import rules
from ...model.rules import Array
from ...model.traits import level
from .provenance import Reception
from .recruiting import Trait
from .world import Member, World


class Writer(Member):
    """One person, or a cohort whose traits are arrays. `name` is its group.

    `members` is its place in the population: an index or a slice. Write overrides in NumPy
    operations, and they serve both.
    """

    _table = "writers"
    output: Array
    alpha: Array | None  # None where mediation does not answer to diversity
    habit: Array  # the mediation that it keeps to without a ratchet
    novelty: Array
    niche: Array
    influence: Array
    declaration: Array
    learning: Array
    candour: Array
    curatorial_exit: Array
    economic_exit: Array
    infrastructural_exit: Array

    def __init__(
        self, model: World, name: str, traits: Mapping[str, Trait], members: int | slice
    ) -> None:
        super().__init__(model, name, traits)
        self.members = members
        self.mediation: Array = 0.0
        self.active: Array = True
        self.captured: Array = False

    def step(self) -> None:
        """Decide how much to write through a model, and offer the text."""
        population = self.model.population
        mediation = self.choose_mediation(population.diversity[self.niche])
        if _any(self.influence) and self.model.generation:
            peers = population.neighbours_mediation[self.members]
            mediation = rules.mixture(self.influence, peers, mediation)
        self.mediation = np.maximum(mediation, self.captured) if _any(self.captured) else mediation
        self.post()

    def post(self) -> None:
        """Offer its text, in its own columns of the population's postings."""
        output, mediation, novelty, declaration, alpha = self.model.population.rows
        members = self.members
        output[members] = self.output * self.active
        mediation[members] = self.mediation
        novelty[members] = self.novelty
        declaration[members] = self.declaration
        alpha[members] = 0.0 if self.alpha is None else self.alpha

    def choose_mediation(self, diversity: Array) -> Array:
        """m, given the diversity D of its own niche."""
        if self.alpha is None:
            return level(self.habit, self.model.generation)
        settings = self.model.settings
        return rules.ratchet(diversity, self.alpha, settings.mediation_min, settings.mediation_max)

    def respond(self, reception: Reception) -> None:
        """Learn whether declaring pays, and perhaps leave, having seen what was admitted."""
        if _any(self.curatorial_exit + self.economic_exit + self.infrastructural_exit):
            self._consider_leaving(reception)
        if _any(self.learning):
            gain = self.learning * (reception.declared - reception.hidden + self.candour)
            declared = self.declaration * np.exp(np.clip(gain, -30, 30))
            self.declaration = declared / (declared + (1 - self.declaration))

    def chance(self, decision: str) -> Array:
        """A uniform number for each member, from this generation's stream for `decision`."""
        return self.model.population.uniforms(decision, self.model.generation)[self.members]

    def _consider_leaving(self, reception: Reception) -> None:
        mediated = rules.mixture(self.declaration, reception.declared, reception.hidden)
        admitted = rules.mixture(self.mediation, mediated, reception.unmediated)
        income = admitted * (1 - reception.synthetic_share)
        rejected = self.curatorial_exit * (1 - admitted)
        displaced = self.economic_exit * (1 - income)
        self.active = self.active & (self.chance("exit") < (1 - rejected) * (1 - displaced))
        capture = self.infrastructural_exit * (1 - admitted)
        self.captured = self.captured | (self.chance("capture") < capture)


def _any(trait: Array) -> bool:
    """As np.any, which takes microseconds on a plain number."""
    return bool(trait.any() if type(trait) is np.ndarray else trait)
