"""From a scenario's traits to each agent's own values, and to the writers' network."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...model.compiled.streams import Streams
from ...model.rules import Array
from ...model.scenario import casting
from ...model.scenario.roles import Network
from ...model.scenario.settings import Scenario
from ...model.traits import Distribution, Logistic, Settings

type Trait = float | str | list[str] | tuple[float, ...] | np.ndarray | Logistic | None
type Place = int | np.ndarray  # one index for all, or each member's own


class Cohort(NamedTuple):
    """One group of writers. A trait in which they differ is an array."""

    group: str
    traits: dict[str, Trait]
    members: slice
    output: Array
    niche: Place
    model: Place  # a trainer's index, or one past the last for the whole market

    def individuals(self) -> Iterator[tuple[dict[str, Trait], int]]:
        """Each member's own traits, and its place in the population."""
        varied = {name: x.tolist() for name, x in self.traits.items() if isinstance(x, np.ndarray)}
        for person, place in enumerate(range(self.members.start, self.members.stop)):
            yield self.traits | {name: values[person] for name, values in varied.items()}, place


def drawn(table: Settings, streams: Streams, *owner: str, size: int = 0) -> dict[str, Trait]:
    """A table's traits, with each distribution replaced by one draw, or by `size` draws."""
    values = {name: trait for name, trait in vars(table).items() if name != "curator"}
    for name, trait in values.items():
        if isinstance(trait, Distribution):
            draws = trait.draw(streams.generator("trait", *owner, name), size or 1)
            values[name] = draws if size else float(draws[0])
    return values


def cohorts(settings: Scenario, streams: Streams) -> Iterator[Cohort]:
    """The writers of each group, numbered in the scenario's order."""
    trainers, niches, start = casting.trainer_names(settings), casting.niche_names(settings), 0

    def chosen(choice: str | dict[str, float], names: list[str], trait: str) -> Place:
        if isinstance(choice, str):
            return names.index(choice)
        odds = np.array([choice.get(name, 0.0) for name in names])
        generator = streams.generator("trait", "writers", group, trait)
        return generator.choice(len(names), size, p=odds / odds.sum())

    for group, size in casting.group_sizes(settings).items():
        given = casting.writer_traits(settings, group)
        model = len(trainers) if given.model is None else chosen(given.model, trainers, "model")
        niche = chosen(given.niche, niches, "niche") if given.niche else 0
        traits = drawn(given, streams, "writers", group, size=size) | {"niche": niche}
        traits["habit"] = traits.pop("mediation")
        del traits["model"]
        yield Cohort(group, traits, slice(start, start + size), traits["output"], niche, model)
        start += size


def adjacency(network: Network | None, count: int, streams: Streams) -> Any:
    """The sparse adjacency matrix of `count` writers, or None if there is no network."""
    if network is None:
        return None
    import networkx as nx
    from scipy.sparse import csr_array

    if network.edges is not None:
        edges = np.array(network.edges, dtype=int).reshape(-1, 2)
    else:
        seed, degree = streams.number("network"), network.degree
        match network.kind:
            case "small-world":
                graph = nx.watts_strogatz_graph(count, degree, network.rewiring, seed=seed)
            case "scale-free":
                graph = nx.barabasi_albert_graph(count, degree // 2, seed=seed)
            case "random":
                graph = nx.gnm_random_graph(count, count * degree // 2, seed=seed)
        # Writers are numbered by group, so without this the first group would hold the hubs.
        edges = streams.generator("seating").permutation(count)[np.array(graph.edges)]
    ties = csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(count, count))
    return (ties + ties.T).sign()
