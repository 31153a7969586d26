"""The base distribution as a few bands, each standing for many like types.

Bands are Gauss nodes in log rank, so about twenty integrate over any number of types.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...model import rules
from ...model.rules import Array
from ..parameters import KEYED_RANKS

_SINGLE_RANKS = 3  # the commonest types, each its own band
_PROBE_BINS = {"head": 10, "mid": 2, "tail": 1}


class Bands(NamedTuple):
    """Arrays over bands.

    Attributes:
        log_base: The measured base's log probability, or 0 where H0 is Zipf.
        beyond: log(rank ÷ tail_rank) in the tail, and 0 before it.
        types: How many types the band stands for. 0 for probes, which are only read.
        key: ±1 where bands come in keyed pairs, else 0.
        head: Shape (KEYED_RANKS, bands). Marks the commonest types.
        probes: Shape (3, bands). How many head, mid and tail probes the band stands for.
        blur: The standard deviation of log rank among those probes. Only their bands have
            one, and those come last.
    """

    log_rank: Array
    log_base: Array
    beyond: Array
    types: Array
    in_tail: Array
    key: Array
    head: Array
    probes: Array
    blur: Array


def make_bands(
    types: int, tail_rank: int, base: np.ndarray | None, *, keyed: bool, probed: bool
) -> Bands:
    """Bands for a Zipf base over `types` types, or for the descending probabilities `base`."""
    singles = min(KEYED_RANKS if keyed else _SINGLE_RANKS, tail_rank)
    middle = max(singles, round((singles * tail_rank) ** 0.5))
    rows = [(np.log(rank), 1.0, 0.0, 0, -1) for rank in range(1, singles + 1)]
    stretches = (singles, middle, 0.6), (middle, tail_rank, 1), (tail_rank, types, 1.3)
    for after, last, density in stretches:
        if last > after:
            nodes = 1 + int(np.ceil(density * np.log(last / after)))
            rows += [(*node, 0.0, 1, -1) for node in _gauss_nodes(after, last, nodes, base)]
    probes = rules.probe_bands(types) if probed else {}
    for probe, (band, (first, last)) in enumerate(probes.items()):
        edges = np.linspace((first - 1) ** 0.5, last**0.5, _PROBE_BINS[band] + 1) ** 2
        for after, until in pairwise(edges):
            spread = np.log(np.linspace(after, until, 65)[1::2] + 0.5)
            rows.append((spread.mean(), until - after, spread.std(), 1, probe))

    log_rank, count, blur, many, probe = np.array(rows).T
    key = np.zeros_like(many)
    if keyed:
        twin = many > 0
        count, key = np.where(twin, count / 2, count), np.r_[many, -many[twin]]
        log_rank, count, blur, probe = (np.r_[a, a[twin]] for a in (log_rank, count, blur, probe))
    order = np.argsort(probe >= 0, kind="stable")
    log_rank, count, blur, probe, key = (a[order] for a in (log_rank, count, blur, probe, key))
    beyond = np.maximum(log_rank - np.log(tail_rank + 0.25), 0)
    head = np.eye(KEYED_RANKS, len(key)) * (np.arange(len(key)) < singles)
    return Bands(
        log_rank=log_rank,
        log_base=_log_base(log_rank, base),
        beyond=beyond,
        types=count * (probe < 0),
        in_tail=1.0 * (beyond > 0),
        key=key,
        head=head,
        probes=count * (probe == np.arange(3)[:, None]),
        blur=blur[probe >= 0],
    )


def _log_base(log_rank: np.ndarray, base: np.ndarray | None) -> np.ndarray:
    if base is None:
        return np.zeros_like(log_rank)
    return np.log(np.interp(np.exp(log_rank), np.arange(1, len(base) + 1), base))


def _gauss_nodes(
    after: int, last: int, nodes: int, base: np.ndarray | None
) -> list[tuple[float, float]]:
    """(log rank, types) for each node of the rule weighted by the mass of ranks after..last."""
    log_rank = np.log(np.arange(after + 1.0, last + 1))
    if len(log_rank) <= nodes:
        return [(value, 1.0) for value in log_rank]
    mass = np.exp(-log_rank) if base is None else base[after:last]
    standard = (log_rank - log_rank.mean()) / log_rank.std()
    basis = np.linalg.qr(np.vander(standard, nodes, increasing=True) * np.sqrt(mass)[:, None])[0]
    places, vectors = np.linalg.eigh(basis.T @ (basis * log_rank[:, None]))
    each = np.exp(-places if base is None else _log_base(places, base))
    return list(zip(places, vectors[0] ** 2 * mass.sum() / each, strict=True))
