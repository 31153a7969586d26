"""Which agents a scenario has, and the traits that each inherits."""

from copy import copy

import numpy as np

from ..traits import Distribution, Settings, inherit
from .fields import Fields
from .roles import CuratorTraits, NamedTrainer, WriterTraits

SOLE_TRAINER = "trainer"
SOLE_GROUP = "all"
REMAINDER = "others"
USUAL_WRITERS = 1000
EXITS = ("curatorial_exit", "economic_exit", "infrastructural_exit")

# The defaults, made without validation, which would build their schemas on import.
_CURATOR = CuratorTraits.model_construct()
_TRAINER = NamedTrainer.model_construct(curator=_CURATOR)
_WRITER = WriterTraits.model_construct()


def trainer_names(scenario: Fields) -> list[str]:
    """The trainers, in the scenario's order."""
    return list(scenario.trainers) or [SOLE_TRAINER]


def trainer_traits(scenario: Fields, name: str) -> NamedTrainer:
    """One trainer's traits: its own, else `[trainer]`'s, else the scenario's."""
    return _traits(_TRAINER, scenario, scenario.trainer, scenario.trainers.get(name))


def curator_traits(scenario: Fields, name: str) -> CuratorTraits:
    """The traits of the curator who works for this trainer."""
    own = scenario.trainers[name].curator if scenario.trainers else None
    return _traits(_CURATOR, scenario, scenario.curator, own)


def writer_traits(scenario: Fields, group: str) -> WriterTraits:
    """One group's traits. It has either an `alpha` or a `mediation`, and its own choice wins."""
    own = scenario.writers.groups.get(group)
    traits = _traits(_WRITER, scenario, scenario.writers, own)
    fixed = own is not None and own.mediation is not None
    ratchets = scenario.alpha is not None or (own is not None and own.alpha is not None)
    return traits.model_copy(update={"mediation" if ratchets and not fixed else "alpha": None})


def table_at(scenario: Fields, parts: list[str]) -> tuple[Settings, list[str]]:
    """The traits that a key's parts lead into, with what they inherit, and the parts left."""
    match parts:
        case ["writers", "groups", name, *rest] if name in scenario.writers.groups:
            group = scenario.writers.groups[name]
            return (group if rest == ["share"] else writer_traits(scenario, name)), rest
        case ["trainers", name, "curator", *rest] if name in scenario.trainers:
            return curator_traits(scenario, name), rest
        case ["trainers", name, *rest] if name in scenario.trainers:
            return trainer_traits(scenario, name), rest
    return scenario, parts


def group_sizes(scenario: Fields) -> dict[str, int]:
    """The number of writers in each group."""
    writers = scenario.writers
    shares = {name: group.share for name, group in writers.groups.items()}
    if (left := 1 - sum(shares.values())) > 1e-9:
        shares[REMAINDER if shares else SOLE_GROUP] = left
    can_differ = (
        writers.groups
        or writers.network
        or any(getattr(writers, name) for name in EXITS)
        or any(
            isinstance(getattr(writers, n), Distribution | dict) for n in WriterTraits.model_fields
        )
    )
    count = writers.count or (USUAL_WRITERS if can_differ else 1)
    ends = np.round(np.cumsum([0, *shares.values()]) * count).astype(int)
    return dict(zip(shares, np.diff(ends).tolist(), strict=True))


def options(choice: str | dict[str, float] | None) -> list[str]:
    """The names that a writer's `model` or `niche` can take."""
    return [choice] if isinstance(choice, str) else list(choice or ())


def niche_names(scenario: Fields) -> list[str]:
    """The niches, in order of first mention."""
    choices = (writer_traits(scenario, group).niche for group in group_sizes(scenario))
    return list(dict.fromkeys(name for choice in choices for name in options(choice)))


def _traits[T: Settings](defaults: T, scenario: Fields, shared: Settings, own: T | None) -> T:
    """`defaults`, with the scenario and two tables laid over them. All are valid already."""
    traits = copy(defaults)
    values = vars(traits)
    layers = [(table, table.model_fields_set) for table in (shared, own) if table]
    for table, names in [(scenario, vars(scenario)), *layers]:
        for name in values.keys() & names:
            values[name] = inherit(values[name], getattr(table, name))
    return traits
