"""Combinations of free settings that the data fix, though they fix none of the parts."""

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..verdicts.information import WIDENING
from .free import Free

_MOST_PARTS = 4


class Ridge(NamedTuple):
    """`powers` make a product of the settings, where all are on log scales. The first is 1."""

    keys: list[str]
    powers: list[float] | None

    @property
    def words(self) -> str:
        if self.powers is None:
            return f"a combination of {', '.join(self.keys[:-1])} and {self.keys[-1]}"
        pairs = zip(self.keys, self.powers, strict=True)
        return " × ".join(key if power == 1 else f"{key}^{power:g}" for key, power in pairs)


def ridges(free: Free, points: np.ndarray, among: Collection[str]) -> Iterator[Ridge]:
    """The smallest sets in which the draws at `points` have a direction that is identified.

    It must be much thinner than any that a smaller part of the set has.
    """
    scatter, found = np.atleast_2d(np.cov(points.T)), []

    def thinnest(chosen: tuple[int, ...]) -> tuple[float, np.ndarray]:
        values, vectors = np.linalg.eigh(scatter[np.ix_(chosen, chosen)])
        return max(values[0], 0) ** 0.5, vectors[:, 0]

    places = [at for at, key in enumerate(free.keys) if key in among]
    for size in range(2, _MOST_PARTS + 1):
        for chosen in sorted(combinations(places, size), key=lambda x: thinnest(x)[0]):
            width, direction = thinnest(chosen)
            of_parts = min(thinnest(part)[0] for part in combinations(chosen, size - 1))
            if width < min(1 / WIDENING, of_parts / 2) and not any(x <= {*chosen} for x in found):
                found.append({*chosen})
                powers = direction / free.priors.spread[[*chosen]]
                rounded = (powers / powers[0]).round(1).tolist()
                logged = free.priors.logged[[*chosen]].all()
                yield Ridge([free.keys[at] for at in chosen], rounded if logged else None)
