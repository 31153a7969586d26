"""Which value of one setting keeps a given share of a measure?"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from ...model.errors import InputError, unknown_name
from ...model.measures import DRIVERS, MEASURES
from ...tables.results.forecast import Solution
from ..observation.noise import is_background
from ..verdicts.identification import interval
from .basis import Basis
from .discrepancy import AS_MEASURED

SOLVED_RUNS = 80  # fewer than a forecast has, since each is run three to five times
_PILOT_RUNS = 5  # are run at both ends of the range, to see which is better
_STRAIGHT = 0.03  # over this small a change in the share kept, a straight line finds the crossing
_MOST_HALVINGS = 10

type Shares = Callable[[int, float], np.ndarray]  # that one run keeps of each measure, at one value


def measures_to_keep(basis: Basis, keep: float, measure: str | None) -> list[str]:
    """By default the tail's mass and its types, as the table has them."""
    if not 0 < keep <= 1:
        raise InputError(f"keep is a share of generation 0's value, such as 0.8, not {keep}")
    rising = [name for name, each in MEASURES.items() if each.worse == "higher"]
    usable = [name for name in basis.measures if name not in (*DRIVERS, *rising)]
    if basis.point:
        usable = [name for name in usable if not is_background(basis.point.problem, name)]
    if measure is None:
        measured = {*usable} & {*basis.measured}
        return [own if own in measured else inferred for inferred, own in AS_MEASURED.items()]
    if measure not in usable:
        raise unknown_name("measure to keep", measure, usable)
    return [measure]


def solve(
    shares: Shares, key: str, ends: tuple[float, float], keep: float, measures: list[str]
) -> Solution:
    """The value of `key` at which the last generation has `keep` of generation 0's `measures`.

    It is found for each run. One that meets the target nowhere, or everywhere, takes the
    nearer end of the range, and `reachable` is the share of runs that meet it somewhere.
    """
    shares = cache(shares)

    def least(run: int, value: float) -> float:
        return shares(run, value).min()

    low, high = (np.median([least(run, end) for run in range(_PILOT_RUNS)]) for end in ends)
    bad, good = ends if high > low else ends[::-1]
    values, tried, near = [], [], (bad, good)
    for run in range(SOLVED_RUNS):
        value, below, above = _crossing(partial(least, run), keep, bad, good, *near)
        values.append(value)
        tried.append((least(run, below), least(run, above), *shares(run, above)))
        near = np.quantile(values, [0.1, 0.9] if good > bad else [0.9, 0.1]).tolist()
    worst, best, *each = np.transpose(tried)
    return Solution(
        **dict(interval(np.array(values))),
        setting=key,
        measure=measures[np.median(each, axis=1).argmin()],
        measures=measures,
        keep=keep,
        direction="at least" if high > low else "at most",
        reachable=float((best >= keep).mean()),
        kept_anyway=float((worst >= keep).mean()),
        best_share=float(max(low, high)),
    )


def _crossing(
    share: Callable[[float], float],
    keep: float,
    bad: float,
    good: float,
    below: float,
    above: float,
) -> tuple[float, float, float]:
    """Where one run crosses, and the values tried on either side. Most cross where others did."""
    if share(below) >= keep:
        below, above = bad, below
    elif share(above) < keep:
        below, above = above, good
    for _ in range(_MOST_HALVINGS):
        if not share(below) < keep <= share(above):
            return bad if share(below) >= keep else good, below, above
        if share(above) - share(below) < _STRAIGHT * keep:
            break
        middle = (below + above) / 2
        below, above = (below, middle) if share(middle) >= keep else (middle, above)
    return float(np.interp(keep, (share(below), share(above)), (below, above))), below, above
