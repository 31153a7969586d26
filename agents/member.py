"""What the four kinds of agent have in common."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import mesa

from ..model.compiled.streams import Streams
from ..model.scenario.traits import Distribution

if TYPE_CHECKING:
    from .ecology import Ecology


class Member(mesa.Agent):
    """An agent of the ecology, whose traits become its attributes."""

    model: Ecology

    def __init__(self, model: Ecology, name: str, traits: Mapping[str, Any]) -> None:
        super().__init__(model)
        self.name = name
        vars(self).update(traits)


def drawn(
    traits: Mapping[str, Any], streams: Streams, *owner: str, size: int | None = None
) -> dict[str, Any]:
    """`traits` with each distribution replaced by one draw, or by an array of `size` draws."""
    values = dict(traits)
    for name, trait in traits.items():
        if isinstance(trait, Distribution):
            draws = trait.draw(streams.generator("trait", *owner, name), size or 1)
            values[name] = draws if size else float(draws[0])
    return values
