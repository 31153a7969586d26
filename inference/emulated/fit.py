"""From a table and a simulator to a posterior of free settings, with its verdicts."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np
import pandas as pd
import xarray as xr

from ...model.measures import MEASURES
from ...tables.results.design import Candidate
from ...tables.results.fit import ChosenModel, Emulation, Soundness, Summary, TableUse
from ...tables.table import Table
from ..fit import numerics
from ..quantities import STATE
from ..results import Variables, as_tree
from .answers import Fates, Judge
from .checks import check_fit
from .free import Free
from .information import Information, planned_rows
from .learning import AGREED, ROUND, Lessons, converge
from .readings import Courses, Readings

_SETTLED_RUNS = 24  # if all of these agree, one more does 49 times in 50
_POINTS = 16  # draws at which slopes are taken
_PLANNED = 48  # the most generations at which a candidate is tried, which bounds the work
_DRAW = ("chain", "draw")
_CONDITIONAL = "Everything is conditional on the scenario's settings that were not free."


class Agents(Protocol):
    """The simulator. Each takes a row of the free settings' values for each new run."""

    def courses(self, values: np.ndarray) -> Courses: ...

    def fates(self, values: np.ndarray) -> Fates: ...


def fit_emulated(
    table: Table,
    free: Free,
    agents: Agents,
    *,
    candidates: Mapping[str, Candidate],
    idle: Mapping[str, str],
    seed: int,
    draws: int,
    collapse_level: float,
    advance: Callable[..., None],
) -> tuple[xr.DataTree, Summary]:
    """Learn the likelihood, sample it, check it against fresh runs and judge each quantity.

    Args:
        table: Of one condition.
        candidates: Further columns that the runs record, and that could be measured.
        idle: For each free setting that can have no effect, why.
    """
    rng = np.random.default_rng(seed)
    with numerics():
        real = "zipf_exponent" not in table.declared
        readings = Readings.of(table.rows, table.measures, table.relative, real)
        lessons = Lessons(free, readings, agents.courses, rng)
        posterior = converge(lessons, draws, advance)
        some = lessons.values[-ROUND :: ROUND // _SETTLED_RUNS]
        fates, checks = agents.fates(some), check_fit(lessons, rng)
        advance(0, "Checking what is identified")
        latest = {name: x[-ROUND:] for name, x in lessons.courses.items()}
        times = np.unique(table.rows["generation"])
        times = times[np.unique(np.linspace(0, len(times) - 1, _PLANNED).astype(int))]
        further = Readings.of(planned_rows(latest, candidates, times), [*candidates])
        points = lessons.points[-ROUND :: ROUND // _POINTS]
        information = Information(lessons, lessons.readings.then(further), points)
        agreed, diagnostics = posterior.inflation <= AGREED, posterior.chains.diagnostics
        soundness = Soundness(
            converged=diagnostics.converged and agreed,
            fit="poor" if checks.faults else "ok",
            loop="no sign" if np.median(latest["fresh_share"].min(axis=1)) > 0.99 else "seen",
        )
        judge = Judge(posterior, information, idle, soundness.failure, checks.faults)
        runs = len(lessons.values)
        summary = Summary(
            **dict(soundness),
            **dict(judge.answers(fates, collapse_level)),
            condition=table.rows["condition"].iloc[0],
            conditions={},
            collapse_level=collapse_level,
            model=ChosenModel(
                route="emulated",
                mediation="steady" if fates.collapse is None else "ratchet",
                extras=[],
                loop_log_bayes_factor=np.nan,
                noise=[],
                emulation=Emulation(free=free.ranges, runs=runs, straying=posterior.inflation),
            ),
            information=information.spectrum(judge.matrices),
            diagnostics=diagnostics,
            checks=checks,
            table=TableUse(
                name=table.name, rows=len(table.rows), used=table.measures, unused=[*table.unused]
            ),
            conditional_on={},
            notes=[
                *table.notes,
                _CONDITIONAL,
            ],
        )
        return _to_tree(table, judge, latest, rng), summary


def _to_tree(table: Table, judge: Judge, latest: Courses, rng: np.random.Generator) -> xr.DataTree:
    """docs/agents.md lists the groups."""
    lessons, chains, _ = judge.posterior
    readings, thinned = lessons.readings, chains.derived.thinned
    count, length = len(chains.derived.values), latest["diversity"].shape[1]

    def by_column(scaled: np.ndarray, *dims: str) -> Variables:
        laid = np.full((*scaled.shape[:-1], length, len(readings.names)), np.nan, np.float32)
        laid[..., readings.cells.generation, readings.cells.column] = readings.cells.unscale(scaled)
        laid = np.moveaxis(laid, -1, 0)
        return {
            x: ((*dims, "generation"), own) for x, own in zip(readings.names, laid, strict=True)
        }

    def measured(runs: slice, chains: int) -> Variables:
        exact = readings.read(lessons.courses)[runs]
        noisy = exact + readings.errors * rng.standard_normal(exact.shape)
        return by_column(noisy.reshape(chains, -1, exact.shape[1]), *_DRAW)

    groups = {
        "posterior": {name: (_DRAW, x.reshape(count, -1)) for name, x in judge.draws.items()},
        "prior": {name: (_DRAW, x[None]) for name, x in judge.prior.items()},
        "sample_stats": {name: (_DRAW, x) for name, x in chains.stats.items()},
        "observed_data": by_column(readings.values),
        "prior_predictive": measured(slice(ROUND), 1),
        "posterior_predictive": measured(slice(-ROUND, None), count),
        "predictions": {
            name: ((*_DRAW, "generation"), x.reshape(count, -1, length))
            for name, x in latest.items()
            if name in (*STATE, *MEASURES)
        },
    }
    tree = as_tree(groups, {}, pd.DataFrame(table.rows), table.base)
    for name in ("posterior_predictive", "predictions"):
        tree[name] = tree[name].to_dataset().assign_coords(draw=thinned[: ROUND // count])
    return tree
