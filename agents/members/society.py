"""The world with its agents in it: all the state that records and checkpoints read."""

from collections.abc import Iterable, Sequence
from functools import partial

import mesa
import numpy as np

from ...model.compiled.streams import Streams
from ...model.errors import InputError
from ...model.instruments import Instruments
from ...model.scenario import casting
from ...model.scenario.agent_settings import declared_by, of_agent, shared_key
from ...model.scenario.settings import Scenario
from .curator import Curator
from .keyholder import Keyholder
from .population import Niches
from .provenance import Intake, Offer
from .recruiting import drawn
from .trainer import Trainer
from .world import Member, World
from .writer import Writer

type AgentClasses = type[Member] | Iterable[type[Member]] | None

ROLES = (Writer, Curator, Trainer, Keyholder)


class Society(World):
    """Every agent, and what passed between them in the latest generation."""

    market: list[float]  # each trainer's share
    by_source: list[list[float]]  # the writers' text that each trainer's model shaped
    offer: Offer
    intakes: list[Intake]

    def assemble(self, settings: Scenario, seed: int, replicate: int, agents: AgentClasses) -> None:
        """Build the world and its agents, up to the moment before generation 0."""
        self.found(settings, streams := Streams(seed, int(replicate)))
        self.history = [(0, settings)]  # each scenario, and the first generation that it governed
        self.kinds = kinds = agent_classes(agents)
        own = partial(of_agent, settings.agent_settings)
        declared = declared_by(kinds.values())
        if missing := [key for key in settings.agent_settings if shared_key(key) not in declared]:
            raise InputError(f"{missing[0]} is a setting of an agent of your own: give its class")
        self.instruments = Instruments(settings, self.base)
        self.trainers: list[Trainer] = []
        self.curators: list[Curator] = []
        for name in casting.trainer_names(settings):
            place = f"trainers.{name}"
            traits = drawn(casting.trainer_traits(settings, name), streams, "trainer", name)
            self.trainers.append(kinds[Trainer](self, name, traits | own("trainer", place)))
            traits = drawn(casting.curator_traits(settings, name), streams, "curator", name)
            traits |= own("curator", f"{place}.curator")
            self.curators.append(kinds[Curator](self, name, traits))
        traits = {**vars(settings.keyholder), "key_tilt": settings.key_tilt} | own("keyholder")
        self.keyholder: Keyholder = kinds[Keyholder](self, "keyholder", traits)
        self.writers: list[Writer] = []
        for cohort in self.population.cohorts:
            cohort.traits.update(own("writers", f"writers.groups.{cohort.group}"))
            whole = [(cohort.traits, cohort.members)]
            for traits, members in cohort.individuals() if settings.writers.individuals else whole:
                self.writers.append(kinds[Writer](self, cohort.group, traits, members))
        self.has_ratchet = any(writer.alpha is not None for writer in self.writers)
        self.has_removals, self.niches = False, None
        if self.population.niches:
            self.niches = Niches(self.population.capacities["niche"], self.base, settings.tail_rank)

    def deregister_agent(self, agent: mesa.Agent) -> None:
        """A removed writer writes no more."""
        super().deregister_agent(agent)
        if isinstance(agent, Writer):
            self.has_removals = True

    def blend(self, shares: Sequence[float]) -> np.ndarray:
        """The models' text in these proportions, as one distribution."""
        if len(shares) == 1:
            return self.trainers[0].distribution if shares[0] > 0 else self.base
        used = [(x, t.distribution) for x, t in zip(shares, self.trainers, strict=True) if x > 0]
        if len(used) <= 1:
            return used[0][1] if used else self.base
        total = sum(shares)
        blend = used[0][1] * (used[0][0] / total)
        for share, distribution in used[1:]:
            blend += distribution * (share / total)
        return blend


def agent_classes(agents: AgentClasses) -> dict[type, type]:
    """The class that plays each of the four roles."""
    kinds: dict[type, type] = {}
    for kind in [agents] if isinstance(agents, type | str) else agents or ():
        role = next((r for r in ROLES if isinstance(kind, type) and issubclass(kind, r)), None)
        if role is None:
            raise InputError(f"{kind!r} is not a subclass of Writer, Curator, Trainer or Keyholder")
        if kinds.setdefault(role, kind) is not kind:
            raise InputError(f"two classes were given for {role.__name__}: give one")
    return {role: kinds.get(role, role) for role in ROLES}


def own_classes(agents: AgentClasses) -> list[type]:
    """Those of them that are the user's."""
    return [kind for kind in agent_classes(agents).values() if kind not in ROLES]
