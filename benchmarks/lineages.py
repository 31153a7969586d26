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
import numpy as np
import pandas as pd
import xarray as xr
from scipy.optimize import least_squares
from scipy.stats import poisson

EXAMPLES = Path(__file__).parents[1] / "examples"
PUBLISHED = {"opt125m": 0.044, "trigram_origin": 0.091}
SIZES = ("types", "tail_rank", "training_tokens")
DESIGN = {"mediation": 0, "admission": 1, "novelty": 1}
# CollapseTracker's seed sets: tokens, types, and types seen at most TRACKER_RARE times.
SEED_SETS = {
    "wikipedia": (96_827, 14_304, 12_331),
    "creative_fiction": (171_993, 4_277, 2_434),
    "technical_qa": (92_078, 6_771, 4_962),
}
TRACKER_RARE, TRACKER_TEXTS = 5, 1_000
PRETRAINED = (0.003, 0.7)  # the default prior for a leak. Giving it puts the leak in the model.


def fitted(label: str, table: pd.DataFrame, priors: Any = None, **settings: Any) -> xr.DataTree:
    began = time.process_time()
    fit = interlock.fit(table, settings=settings, priors=priors, seed=1)
    summary = interlock.summary(fit)
    print(
        f"{label}: fit {summary['fit']}, {'' if summary['converged'] else 'NOT '}converged, "
        f"loop {summary['loop']}, with {', '.join(summary['model']['extras']) or 'no extras'}, "
        f"{time.process_time() - began:.0f} s of CPU"
    )
    for fault in summary["checks"]["faults"]:
        print(f"  {fault}")
    return fit


def largest_error(fit: xr.DataTree, table: pd.DataFrame, measure="coverage", design=None) -> float:
    """Print the forecast of each partly synthetic condition against what was measured."""
    errors = []
    for name, rows in table[table["synthetic_share"] < 1].groupby("condition"):
        result = interlock.forecast(
            fit,
            generations=int(rows["generation"].max()),
            start=0,
            settings={"synthetic_share": rows["synthetic_share"].iloc[0]} | (design or {}),
            against=rows[["series", "generation", measure]],
        )
        summary, coverage = interlock.forecast_summary(result), result.sel(measure=measure)
        score = summary["scores"][measure]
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


def zipf_like(tokens: int, types: int, rare: int) -> tuple[int, float]:
    """The size and exponent of the Zipf base from which a seed set would have these counts."""

    def misfit(guess: np.ndarray) -> list[float]:
        ranks = np.geomspace(1, np.exp(guess[0]), 4000)
        each = np.gradient(ranks) + (ranks == 1) / 2
        rates = tokens * ranks ** -guess[1] / (each @ ranks ** -guess[1])
        common = each @ poisson.sf(TRACKER_RARE, rates)
        return [each @ -np.expm1(-rates) / types - 1, common / (types - rare) - 1]

    size, exponent = least_squares(misfit, [np.log(2 * types), 1.1], bounds=([5, 0], [12, 3])).x
    return round(np.exp(size)), exponent


def collapse_tracker(path: Path) -> None:
    """Its measures are of each model's output, and its human text is the seed set again."""
    measure = "model_rare_word_survival"
    names = {
        "rare_token_survival": measure,
        "mixing_ratio": "synthetic_share",
        "track": "condition",
    }
    for domain, tracks in pd.read_csv(path).groupby("domain"):
        table = tracks.rename(columns=names)[["generation", *names.values()]].assign(
            series=0, sample_tokens=(TRACKER_TEXTS * tracks["mean_length"]).round()
        )
        types, exponent = zipf_like(*SEED_SETS[domain])
        sizes = {"types": types, "tail_rank": 1_000, "training_tokens": SEED_SETS[domain][0]}
        fit = fitted(
            f"CollapseTracker, {domain}, all synthetic",
            table[table["synthetic_share"] == 1],
            {"zipf_exponent": (exponent - 0.02, exponent + 0.02), "leak": PRETRAINED},
            **sizes | DESIGN | {"rare_count": TRACKER_RARE, "drift": 0},
        )
        reused = {"trainer.human_text": "reuse", "pool_depletion": 1}
        print(f"  largest error {largest_error(fit, table, measure, reused):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Forecast real lineages from all-synthetic ones.")
    parser.add_argument("--whole", action="store_true", help="also fit the other conditions")
    parser.add_argument("--collapsetracker", type=Path, metavar="FILE", help="its results table")
    arguments = parser.parse_args()
    for table_name in PUBLISHED:
        published_lineages(table_name, arguments.whole)
    if arguments.collapsetracker:
        collapse_tracker(arguments.collapsetracker)
