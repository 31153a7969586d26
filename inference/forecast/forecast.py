"""From the agents' runs to a forecast with its verdict."""

from copy import replace
from math import nan

import numpy as np
import pandas as pd
import xarray as xr

from ...model import rules
from ...model.measures import MEASURES, split_source
from ...tables.results.forecast import Changes, ForecastRecord, Solution
from ..verdicts import wording
from . import scoring
from .basis import Basis

_UNBOUNDED = [name for name, measure in MEASURES.items() if np.isinf(measure.range).all()]


def conclude(
    basis: Basis,
    past: np.ndarray,
    values: np.ndarray,
    types: int,
    changes: Changes,
    doubts: list[str],
    answer: Solution | None,
    rows: pd.DataFrame | None,
) -> xr.Dataset:
    """The forecast of runs with these `values`, scored against any `rows`."""
    summary, limits = basis.record.summary, _limits(basis, past[0], types)
    if failure := summary.failure:
        doubts = [wording.of_obstacle(failure, summary.checks.faults, wording.TO_FORECASTS)]
    own_scale = np.isin(basis.measures, _UNBOUNDED)
    values = np.where(own_scale, values, np.clip(values, *limits))
    low, median, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0)
    variables, scores = {"median": median, "low": low, "high": high}, None
    if rows is not None:
        scores, variables["observed"] = scoring.score(rows, basis, values)
    if failure:  # nothing is ruled out, so there is no interval to score or to answer with
        variables |= {"low": np.minimum(low, limits[0]), "high": np.maximum(high, limits[1])}
        scores = scores and {key: replace(entry, coverage=None) for key, entry in scores.items()}
        answer = answer and replace(answer, low=nan, high=nan, reachable=nan, kept_anyway=nan)
    record = ForecastRecord(
        verdict="unreliable" if failure else "conditional" if doubts else "supported",
        reasons=doubts,
        solution=answer,
        scores=scores,
        settings=changes,
        start=basis.origin,
        generations=int(basis.generations[-1]) - basis.origin,
        condition=basis.condition,
        seed=basis.seed,
        table=summary.table.name,
        fit_seed=basis.record.seed,
    )
    blank = np.full(len(past), nan)
    fitted = np.column_stack([basis.measured.get(name, blank) for name in basis.measures])
    before = {"fitted": fitted, "inferred": np.where(np.isnan(fitted).all(axis=0), past, nan)}
    return xr.Dataset(
        {key: (("generation", "measure"), array) for key, array in variables.items()}
        | {key: (("fitted_generation", "measure"), array) for key, array in before.items()},
        {
            "generation": basis.generations,
            "measure": list(basis.measures),
            "fitted_generation": np.arange(len(past)),
        },
        record.to_attrs(),
    )


def _limits(basis: Basis, start: np.ndarray, types: int) -> np.ndarray:
    """Shape (2, measures). The least and the most that each can be."""
    first, floor = dict(zip(basis.measures, start, strict=True)), rules.PROBABILITY_FLOOR
    special = {
        "diversity": (0, max(first["diversity"], floor) / max(first["tail_mass"], floor**2)),
        "richness": (0, np.inf),
        "entropy": (0, np.log(types)),
        "perplexity": (1, 1 / floor),
        "quality": (np.log(floor), 0),
    }
    limits = {
        name: special.get(split_source(name)[1]) or MEASURES[name].range for name in basis.measures
    }
    return np.array([*(limits | dict.fromkeys(basis.relative, (0, np.inf))).values()]).T
