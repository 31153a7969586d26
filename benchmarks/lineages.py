"""Fit real all-synthetic lineages, and forecast the ones that were given fresh human text.

    python benchmarks/lineages.py [--whole] [--collapsetracker FILE]

The error is the largest, over generations and fresh conditions, in coverage relative to
generation 0, averaged over seeds. docs/lineages.md has the method and the figures.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import interlock
import pandas as pd
import xarray as xr

EXAMPLES = Path(__file__).parents[1] / "examples"
PUBLISHED = {"opt125m": 0.044, "trigram_origin": 0.091}
SIZES = ("types", "tail_rank", "training_tokens")
DESIGN = {"mediation": 0, "admission": 1, "novelty": 1}
# CollapseTracker states neither its sizes nor its measures: this is our reading of them.
TRACKER_SIZES = {"types": 15_000, "tail_rank": 1_000, "training_tokens": 190_000}


def fitted(label: str, table: pd.DataFrame, **settings: Any) -> xr.DataTree:
    began = time.process_time()
    fit = interlock.fit(table, settings=settings, seed=1)
    summary = interlock.summary(fit)
    print(
        f"{label}: fit {summary['fit']}, {'' if summary['converged'] else 'NOT '}converged, "
        f"loop {summary['loop']}, with {', '.join(summary['model']['extras']) or 'no extras'}, "
        f"{time.process_time() - began:.0f} s of CPU"
    )
    for fault in summary["checks"]["faults"]:
        print(f"  {fault}")
    return fit


def largest_error(fit: xr.DataTree, table: pd.DataFrame) -> float:
    """Print the forecast of each partly synthetic condition against what was measured."""
    errors = []
    for name, rows in table[table["synthetic_share"] < 1].groupby("condition"):
        result = interlock.forecast(
            fit,
            generations=int(rows["generation"].max()),
            start=0,
            settings={"synthetic_share": rows["synthetic_share"].iloc[0]},
            against=rows[["series", "generation", "coverage"]],
        )
        summary, coverage = interlock.forecast_summary(result), result.sel(measure="coverage")
        score = summary["scores"]["coverage"]
        errors.append(score["largest_relative_error"])
        width = float((coverage["high"] - coverage["low"]).mean() / coverage["median"][0])
        covered = "no interval"
        if score["coverage"] is not None:
            covered = f"{score['coverage']:.0%} inside intervals of mean width {width:.3f}"
        print(f"  {name}: error {errors[-1]:.4f}, {covered}, {summary['verdict']}")
    return max(errors)


def published_lineages(name: str, whole: bool) -> None:
    table = pd.read_csv(EXAMPLES / f"{name}.csv")
    synthetic = table[table["condition"] == "replace"]
    plain = synthetic[["generation", "series", "coverage"]]
    declared = {key: table[key].iloc[0] for key in SIZES} | DESIGN | {"synthetic_share": 1}
    for label, rows, settings in (
        ("as shipped", synthetic, {}),
        ("coverage alone, with the design declared", plain, declared),
    ):
        error = largest_error(fitted(f"{name}, {label}", rows, **settings), table)
        print(f"  largest error {error:.4f}, published {PUBLISHED[name]}")
    if whole:
        fitted(f"{name}, every condition", table)
        for condition, rows in table[table["condition"] != "replace"].groupby("condition"):
            fitted(f"{name}, {condition}", rows)


def collapse_tracker(path: Path) -> None:
    """`rare_token_survival` is read as the corpus's coverage, and `mixing_ratio` as s."""
    for domain, tracks in pd.read_csv(path).groupby("domain"):
        table = tracks.rename(
            columns={
                "rare_token_survival": "coverage",
                "mixing_ratio": "synthetic_share",
                "track": "condition",
            }
        )[["condition", "generation", "coverage", "synthetic_share"]].assign(series=0)
        label, known = f"CollapseTracker, {domain}", TRACKER_SIZES | DESIGN
        fit = fitted(f"{label}, all synthetic", table[table["synthetic_share"] == 1], **known)
        print(f"  largest error {largest_error(fit, table):.3f}")
        fitted(f"{label}, every track", table, **known)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Forecast real lineages from all-synthetic ones.")
    parser.add_argument("--whole", action="store_true", help="also fit the other conditions")
    parser.add_argument("--collapsetracker", type=Path, metavar="FILE", help="its results table")
    arguments = parser.parse_args()
    for table_name in PUBLISHED:
        published_lineages(table_name, arguments.whole)
    if arguments.collapsetracker:
        collapse_tracker(arguments.collapsetracker)
