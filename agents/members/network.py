"""The writers' network of influence."""

from typing import Any

import numpy as np

from ...model.compiled.streams import Streams
from ...model.scenario.roles import Network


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
