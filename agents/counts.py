"""A run's corpora as word counts, which `fit` reads. A word is its rank in the base."""

import numpy as np
import pandas as pd
import xarray as xr

from ..model.errors import InputError
from ..model.scenario.settings import Scenario
from ..tables.corpora import OF_BASE
from .members.society import AgentClasses
from .results import Origin
from .sampling import replay

MOST_ROWS = 50_000_000


def check_size(scenario: Scenario, replicates: int) -> None:
    corpora = replicates * (scenario.generations + 1) * max(len(scenario.trainers), 1)
    if (rows := corpora * min(scenario.types, scenario.training_tokens)) > MOST_ROWS:
        raise InputError(
            f"these counts could take {rows:,} rows, and the limit is {MOST_ROWS:,}: use fewer "
            "replicates or generations"
        )


def word_counts(run: xr.Dataset, *, agents: AgentClasses = None) -> pd.DataFrame:
    """Each corpus of a simulated run, as `generation`, `word` and `count`.

    Several replicates add a column `series`, and several trainers a `condition`. If the base is
    Zipf's, every row also has `types`, `zipf_exponent` and `tail_rank`.
    The run is lived again, so one of your own agents that was read from disk needs `agents`.
    """
    scenario, agents = Origin.of(run).history[-1][1], agents or run.encoding.get("agents")
    run = run if "replicate" in run.dims else run.expand_dims("replicate")
    check_size(scenario, run.sizes["replicate"])
    is_zipf = scenario.base is None and not scenario.tail_steepening
    declared = {key: getattr(scenario, key) for key in OF_BASE if is_zipf}
    parts = []
    for replicate in run["replicate"].to_numpy():
        for ecology in replay(run.sel(replicate=replicate), agents):
            for trainer in ecology.trainers:
                ranks = np.flatnonzero(trainer.counts)
                part = {"generation": ecology.generation, "word": ranks + 1}
                part |= {"count": trainer.counts[ranks].astype(np.int64)}
                part |= {"condition": trainer.name} if len(ecology.trainers) > 1 else {}
                part |= {"series": replicate} if run.sizes["replicate"] > 1 else {}
                parts.append(pd.DataFrame(part | declared))
    return pd.concat(parts, ignore_index=True)
