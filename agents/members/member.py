"""What the four kinds of agent have in common."""

from collections.abc import Mapping

import mesa

from .recruiting import Trait
from .world import World


class Member(mesa.Agent):
    """An agent of the ecology, whose traits become its attributes."""

    model: World

    def __init__(self, model: World, name: str, traits: Mapping[str, Trait]) -> None:
        super().__init__(model)
        self.name = name
        vars(self).update(traits)
