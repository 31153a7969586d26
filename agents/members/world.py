"""What an agent may sense, as its `model`, and what all agents have in common."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, ClassVar

import mesa

from ...model.compiled.streams import Streams
from ...model.scenario.settings import Scenario
from .population import Population
from .recruiting import Trait


class World(mesa.Model):
    """The settings, the generation, the random streams, the base text and the writers' offers."""

    def found(self, settings: Scenario, streams: Streams) -> None:
        """Make the world as it is before it has any agents."""
        super().__init__(rng=streams.number("mesa"))
        self.settings, self.streams, self.generation = settings, streams, 0
        self.base = self.fresh = settings.base_distribution()
        self.pretrained = settings.pretrained_distribution(self.base)
        self.population = Population(settings, streams)
        self._remembered: dict[str, tuple[Hashable, Any]] = {}

    def remembered[T](self, name: str, inputs: Hashable, make: Callable[[], T]) -> T:
        """`make()`, worked out again only when `inputs` change. Checkpoints leave it out."""
        if name not in self._remembered or self._remembered[name][0] != inputs:
            self._remembered[name] = (inputs, make())
        return self._remembered[name][1]


class Member(mesa.Agent):
    """An agent of the ecology, whose traits become its attributes."""

    _table: ClassVar[str]  # of a scenario, which also takes a subclass's annotated fields
    model: World

    def __init__(self, model: World, name: str, traits: Mapping[str, Trait]) -> None:
        super().__init__(model)
        self.name = name
        vars(self).update(traits)
