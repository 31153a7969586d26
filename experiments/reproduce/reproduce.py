"""`reproduce`: the paper's findings from the agent model, and how far they hold."""

import math
from pathlib import Path

import xarray as xr

from ...model.errors import check_range
from ...report.findings import plain
from ...report.reproduce.page import FIGURE_FILES, write_report
from ...tables.writing.destination import Destination
from ...tables.writing.netcdf import write_netcdf
from ...tables.writing.storage import record, resolve_seed, stamp, write_json
from ..runner import Runner
from . import claims as paper_claims
from . import runs as paper_runs
from .thresholds import ceilings, formula, hysteresis, phase

COUNTS = {"replicates": 41, "keys": 200, "conventions": 128, "bisections": 7}
SMALLEST_SCALE, LARGEST_SCALE = 0.01, 100
_WHOLE_GRIDS = 0.25  # below this scale the grids of thresholds are thinned too


def reproduce(
    *,
    out: str | Path | None = None,
    seed: int | None = None,
    scale: float = 1.0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> xr.DataTree:
    """Regenerate F1 to F5, then test them over keys and conventions, and α* against the agents.

    `scale` multiplies every sample size: 0.1 is a quick look. With `out`, the folder gets
    `report.html`, `findings.json`, `reproduction.nc` and `figures/`.
    """
    check_range("scale", scale, SMALLEST_SCALE, LARGEST_SCALE)
    seed = resolve_seed(seed)
    runner = Runner(workers=workers, scheduler=scheduler, progress=progress)
    files = ("report.html", "findings.json", "reproduction.nc", *FIGURE_FILES)
    destination = None if out is None else Destination("reproduce", out, files)
    result = _experiments(runner, seed, scale)
    if destination:
        with destination.writing() as folder:
            write_netcdf(result, folder / "reproduction.nc")
            write_json(folder / "findings.json", _findings(result, seed, scale))
            write_report(result, folder)
    return result


def _experiments(runner: Runner, seed: int, scale: float) -> xr.DataTree:
    counts = {name: math.ceil(count * scale) for name, count in COUNTS.items()}
    grids = (runner, seed, counts["bisections"], math.ceil(_WHOLE_GRIDS / scale))
    timed = paper_claims.with_timings
    with runner:
        scenarios = timed(paper_runs.scenario_runs(runner, seed, counts["replicates"]))
        tilts = timed(paper_runs.tilt_runs(runner, seed, counts["replicates"]))
        keys = paper_claims.with_excess(timed(paper_runs.key_runs(runner, seed, counts["keys"])))
        varied = timed(paper_runs.convention_runs(runner, seed, counts["conventions"]))
        parts = {
            "formula": formula(*grids),
            "phase": phase(*grids),
            "hysteresis": hysteresis(*grids),
            "ceilings": ceilings(*grids),
        }
    parts |= {
        "scenarios": scenarios,
        "tilts": tilts,
        "keys": keys,
        "published": paper_claims.published(scenarios, tilts, keys),
        "by_key": paper_claims.by_key(keys),
        "conventions": paper_runs.conventions(),
        "claims": paper_claims.claims(varied),
        "falsifier": paper_claims.falsifier(varied),
    }
    fields = record("reproduction", seed=seed, scale=scale, contexts=paper_runs.CONTEXTS, **counts)
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=fields), **parts})


def _findings(result: xr.DataTree, seed: int, scale: float) -> dict[str, object]:
    """The result's tables as lists of rows. JSON has no infinity, so "never" is null."""
    names = ("published", "conventions", "by_key", "claims", "falsifier", "formula", "phase")
    tables = {name: result[name].to_dataset() for name in names}
    tables["claims"] = tables["claims"].drop_dims("replicate")
    tables["phase"] = tables["phase"].median("replicate")
    tables["ceilings"] = result["ceilings"].to_dataset().median("replicate")
    rows = {name: x.to_dataframe().reset_index().to_dict("records") for name, x in tables.items()}
    return stamp("findings", seed=seed, scale=scale, **plain(rows))
