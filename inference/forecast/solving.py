"""Which value of one setting keeps a given share of a measure?"""

from collections.abc import Callable

import numpy as np

from ...model.errors import InputError, unknown_name
from ...model.measures import DRIVERS, MEASURES
from ...tables.results.forecast import Solution
from ..observation.noise import is_background
from ..verdicts.identification import interval
from .noise import forecast_noise
from .runs import DRAWS, Runs
from .settings import RANGES, Settings, check_settings

_HALVINGS = 8  # then a straight line between the ends that remain
_PILOT_DRAWS = 64
_TAIL = {"tail_mass": "diversity", "coverage": "richness"}  # as measured, and as inferred


def _checked(
    runs: Runs, settings: Settings, key: str, keep: float, measure: str | None
) -> list[str]:
    """The measures to keep. By default the tail's mass and its types, as the table has them."""
    if key not in (solvable := RANGES.keys() - {"training_tokens"}):
        raise unknown_name("setting to solve for", key, solvable)
    if key in settings:
        raise InputError(f"{key} is both set and solved for: leave it out of --set")
    check_settings({**settings, key: RANGES[key][key == "mediation_max"]}, runs.point, runs.index)
    if not 0 < keep <= 1:
        raise InputError(f"keep is a share of generation 0's value, such as 0.8, not {keep}")
    rising = [name for name, measure in MEASURES.items() if measure.worse == "higher"]
    candidates = [name for name in runs.measures if name not in (*DRIVERS, *rising)]
    usable = [name for name in candidates if not is_background(runs.problem, name)]
    if measure is None:
        measured = {*usable} & {*runs.problem.measures}
        return [own if own in measured else inferred for own, inferred in _TAIL.items()]
    if measure not in usable:
        raise unknown_name("measure to keep", measure, usable)
    return [measure]


def solve(runs: Runs, settings: Settings, key: str, keep: float, measure: str | None) -> Solution:
    """The value of `key` at which the last generation has `keep` of generation 0's `measure`.

    It is found for each draw. One that meets the target nowhere, or everywhere, takes the
    nearer end of the range, and `reachable` is the share of draws that meet it somewhere.
    """
    measures = _checked(runs, settings, key, keep, measure)
    columns = [runs.measures.index(name) for name in measures]
    starts = np.stack([runs.start(name) for name in measures], axis=1)

    def final(values: np.ndarray) -> np.ndarray:
        return runs.expected({**settings, key: values}, len(values))[:, -1:]

    def expected_shares(values: np.ndarray) -> np.ndarray:
        return final(values)[:, 0, columns] / runs.past[: len(values), 0, columns]

    pilot = np.median(_bisect(expected_shares, keep, RANGES[key], _PILOT_DRAWS)[0])
    near = {**settings, key: pilot}
    noise = forecast_noise(runs, near, runs.expected(near, _PILOT_DRAWS))
    noise = noise._replace(centre=noise.centre[:, -1:], spread=noise.spread[-1:])

    def shares(values: np.ndarray) -> np.ndarray:
        return noise.applied(final(values), runs.scores)[:, 0, columns] / starts

    values, best, worst, rising = _bisect(shares, keep, RANGES[key], DRAWS)
    return Solution(
        **dict(interval(values)),
        setting=key,
        measure=measures[np.median(shares(values), axis=0).argmin()],
        measures=measures,
        keep=keep,
        direction="at least" if rising else "at most",
        reachable=float((best >= keep).mean()),
        kept_anyway=float((worst >= keep).mean()),
        best_share=float(np.median(best)),
    )


def _bisect(
    shares: Callable[[np.ndarray], np.ndarray], target: float, ends: tuple[float, float], draws: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Each draw's crossing, its least share at the better and worse end, and which is better."""
    bad, good = (np.full(draws, end) for end in ends)
    worst, best = shares(bad).min(axis=1), shares(good).min(axis=1)
    if not (rising := bool(np.median(best - worst) > 0)):
        bad, good, worst, best = good, bad, best, worst
    below, above = worst, best
    for _ in range(_HALVINGS):
        middle = (bad + good) / 2
        value = shares(middle).min(axis=1)
        met = value >= target
        good, above = np.where(met, middle, good), np.where(met, value, above)
        bad, below = np.where(met, bad, middle), np.where(met, below, value)
    part = np.clip((target - below) / np.maximum(above - below, 1e-300), 0, 1)
    return bad + part * (good - bad), best, worst, rising
