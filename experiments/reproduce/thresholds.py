"""Does α* predict the agents? The formula against bisection, and the phase diagram."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ...model import turning
from ...model.scenario.settings import load_scenario
from ..runner import Runner
from ..thresholds import LATE, STARTS, Bisection

CASE_KEYS = ("temperature", "singleton_weight", "admission", "novelty", "synthetic_share")
HIGHEST_TEMPERATURE = 0.98  # the formula is claimed up to here
TOLERANCE = 0.1
_TRAINERS = ((0.98, 0.0), (0.98, 0.5), (0.98, 1.0), (0.95, 1.0))
_FLOORS = ((0.9, 1.0), (0.6, 0.5))
_SHARES = (0.1, 0.5, 0.8)
_FLAT_TRAINERS = ((0.99, 0.5), (0.99, 1.0), (0.995, 0.5), (0.995, 1.0), (0.999, 0.5))
_PHASE_SHARES = (0.0, 0.3, 0.5, 0.7, 0.8, 0.9)
_MARGINS = (0.3, 0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8, 0.9, 0.95, 1.05, 1.1, 1.3, 1.6, 2.0)
_CEILINGS, _CEILING_MARGINS = (1.0, 0.99, 0.88), (0.25, 0.5, 0.9)
HYSTERESIS_SHARE = 0.5


def formula(runner: Runner, seed: int, replicates: int, every: int) -> xr.Dataset:
    """The median `measured` recovery threshold of α(1 − s), and its `ratio` to `alpha_star`."""
    grid = [(*t, *f, s) for t, f, s in itertools.product(_TRAINERS, _FLOORS, _SHARES)]
    cases = grid[::every] + [(*t, *_FLOORS[0], _SHARES[1]) for t in _FLAT_TRAINERS[::every]]
    settings = [dict(zip(CASE_KEYS, case, strict=True)) for case in cases]
    # Cases differ in their noise too: with it shared, those of one trainer would be one trial.
    searches = itertools.product(settings, range(replicates))
    tasks = [(one, "collapsed", number) for number, (one, _) in enumerate(searches)]
    found = runner.map(partial(_threshold, seed), tasks, label="α* against bisection")
    measured, predicted = np.reshape(found, (len(cases), replicates, 2)).transpose(2, 0, 1)
    coords = xr.Dataset({key: ("case", [one[key] for one in settings]) for key in CASE_KEYS})
    human = 1 - coords["synthetic_share"].values
    low, median, high = turning.spread(measured / predicted, axis=1)
    return coords.assign(
        alpha_star=("case", predicted[:, 0] * human),
        measured=("case", median * predicted[:, 0] * human),
        ratio=("case", median),
        low=("case", low),
        high=("case", high),
        agrees=("case", np.abs(median - 1) <= TOLERANCE),
        in_range=coords["temperature"] <= HIGHEST_TEMPERATURE,
    )


def phase(runner: Runner, seed: int, replicates: int, every: int) -> xr.Dataset:
    """Both thresholds of α against s, for the paper's trainer."""
    shares = list(_PHASE_SHARES[::every])
    settings = [{"synthetic_share": share} for share in shares]
    tasks = list(itertools.product(settings, STARTS.values(), range(replicates)))
    found = runner.map(partial(_threshold, seed), tasks, label="Phase diagram")
    measured, predicted = np.moveaxis(np.reshape(found, (len(shares), 2, replicates, 2)), -1, 0)
    return xr.Dataset(
        {
            "alpha": (("synthetic_share", "threshold", "replicate"), measured),
            "predicted": ("synthetic_share", predicted[:, 0, 0]),
        },
        {"synthetic_share": shares, "threshold": list(STARTS)},
    )


def hysteresis(runner: Runner, seed: int, replicates: int, every: int) -> xr.Dataset:
    """Where D settles against the margin, from each start."""
    axes = {"mediation_max": [1.0], "start": list(STARTS.values()), "margin": _MARGINS[::every]}
    return _settled(runner, seed, replicates, axes, "Hysteresis").squeeze("mediation_max")


def ceilings(runner: Runner, seed: int, replicates: int, every: int) -> xr.Dataset:
    """Where a collapsed ecology settles below the threshold, when m cannot reach 1."""
    axes = {"mediation_max": _CEILINGS, "start": ["collapsed"], "margin": _CEILING_MARGINS[::every]}
    return _settled(runner, seed, replicates, axes, "Capped mediation").squeeze("start")


def _settled(
    runner: Runner, seed: int, replicates: int, axes: dict[str, Sequence[Any]], label: str
) -> xr.Dataset:
    coords = {name: list(x) for name, x in (axes | {"replicate": range(replicates)}).items()}
    tasks = list(itertools.product(*coords.values()))
    found = runner.map(partial(_late_diversity, seed), tasks, label=label, batch=replicates)
    values = np.reshape(found, [len(labels) for labels in coords.values()])
    fixed = {"synthetic_share": HYSTERESIS_SHARE}
    return xr.Dataset({"diversity": (list(coords), values)}, coords | fixed)


def _threshold(seed: int, task: tuple[Any, ...]) -> tuple[float, float]:
    settings, start, replicate = task
    search = Bisection(load_scenario("ratchet", settings), start, seed, replicate)
    return search.threshold(), search.predicted


def _late_diversity(seed: int, task: tuple[Any, ...]) -> float:
    ceiling, start, margin, replicate = task
    scenario = load_scenario("ratchet", {"synthetic_share": HYSTERESIS_SHARE})
    search = Bisection(scenario, start, seed, replicate)
    path = search.diversity(margin * search.predicted, mediation_max=ceiling)
    return path[LATE].mean()
