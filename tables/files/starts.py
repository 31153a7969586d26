"""A generation 0 that several arms or seeds share, in a table or among texts."""

from collections.abc import Iterable

from .paths import NO_SERIES

type Run = tuple[str, str]  # a condition and a series


def shared_starts(periods: Iterable[tuple[str, str, bool]]) -> dict[Run, Run]:
    """For each run with no generation 0, the likest of those that have nothing else.

    Each period is given as its condition, its series and whether it is generation 0.
    """
    begun: dict[bool, dict[Run, None]] = {True: {}, False: {}}
    for condition, series, first in periods:
        begun[first][condition, series] = None
    arms, unnamed, found = {condition for condition, _ in begun[False]}, ("", NO_SERIES), {}
    starts = [run for run in begun[True] if run not in begun[False]]
    for condition, series in (run for run in begun[False] if run not in begun[True]):
        likeness = {
            (c, s): (len({*c.split("/")} & {*condition.split("/")}), s == series, s in unnamed)
            for c, s in starts
            if c not in arms or (c == condition and s in unnamed)
        }
        best = [run for run in likeness if likeness[run] == max(likeness.values())]
        found |= {(condition, series): best[0]} if len(best) == 1 else {}
    return found
