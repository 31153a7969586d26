"""A fit of words as an ArviZ `DataTree`. docs/words.md lists what it adds to a table's."""

import numpy as np
import pandas as pd
import xarray as xr

from ...tables.results.fit import FitRecord
from ..results import Variables, as_tree
from .forward import MEASURED, STATE, Forward, first_corpus, measured_course
from .modes import CLASSES, Mode
from .posterior import Draws, Sampled
from .problem import Problem

_DRAW = ("chain", "draw")
_CELLS = ("condition", "generation")


def measured_rows(problem: Problem) -> pd.DataFrame:
    """The texts as a table."""
    parts = [
        pd.DataFrame(
            measured_course(problem, run)[run.generations], columns=[*MEASURED, "sample_tokens"]
        ).assign(condition=run.condition, series=run.series, generation=run.generations)
        for run in problem.corpora.runs
    ]
    rows = pd.concat(parts, ignore_index=True).assign(**{f"{name}_se": np.nan for name in MEASURED})
    return rows.assign(period=rows["generation"].astype(str))


def to_tree(
    record: FitRecord,
    problem: Problem,
    mode: Mode,
    sampled: Sampled,
    posterior: list[Draws],
    prior: list[Draws],
    forwards: list[Forward],
) -> xr.DataTree:
    corpora, rows, rng = problem.corpora, measured_rows(problem), np.random.default_rng(record.seed)

    def of_draws(draws: list[Draws], chains: int) -> Variables:
        stacked = {name: np.stack([each[name] for each in draws], axis=-1) for name in draws[0]}
        shape = chains, -1, len(draws)
        return {name: ((*_DRAW, "condition"), x.reshape(shape)) for name, x in stacked.items()}

    def of_runs(part: str, names: tuple[str, ...]) -> Variables:
        values = np.stack([getattr(each, part) for each in forwards], axis=1)[None]
        return {name: ((*_DRAW, *_CELLS), values[..., at]) for at, name in enumerate(names)}

    generations = np.arange(forwards[0].state.shape[1])
    means = xr.Dataset.from_dataframe(pd.DataFrame(rows.groupby([*_CELLS])[[*MEASURED]].mean()))
    means = means.reindex(condition=corpora.conditions, generation=generations)
    tallies, members = mode.tallies, problem.condition == np.arange(len(forwards))[:, None]
    counted = {
        "words": tallies.words,
        "measured": tallies.measured[0],
        "fitted": tallies.expected[0],
    }
    series = [[run for run in corpora.runs if run.condition == name] for name in corpora.conditions]
    starts = np.zeros((len(series), max(map(len, series)), len(corpora.base)), np.float32)
    for own, runs in zip(starts, series, strict=True):
        own[: len(runs)] = [first_corpus(problem, run, rng) for run in runs]
    groups = {
        "posterior": of_draws(posterior, len(sampled.z)),
        "prior": of_draws(prior, 1),
        "sample_stats": {name: (_DRAW, values) for name, values in sampled.stats.items()},
        "observed_data": {name: (_CELLS, means[name].to_numpy()) for name in MEASURED},
        "posterior_predictive": of_runs("simulated", MEASURED),
        "predictions": of_runs("state", STATE),
        "survival": {
            name: (("condition", "last_count"), members @ x) for name, x in counted.items()
        },
        "words": {
            "spelling": (("word",), corpora.words.astype(object)),
            "base": (("word",), corpora.base),
            "start_counts": (("condition", "series", "word"), starts),
        },
    }
    labels = {"condition": corpora.conditions, "last_count": CLASSES}
    tree = as_tree(groups, labels, rows)
    tree.attrs = record.to_attrs()
    return tree
