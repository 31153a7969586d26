"""Fit real all-synthetic lineages, and forecast the ones that were given fresh human text.

    python benchmarks/lineages.py [--whole] [--onwards N] [--collapsetracker FILE]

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


def scored(label: str, result: xr.Dataset, measure: str) -> dict[str, Any]:
    """Print a forecast's verdict and scores, and give those of `measure`."""
    summary, one = interlock.forecast_summary(result), result.sel(measure=measure)
    width = float((one["high"] - one["low"]).mean() / one["median"][0])
    inside = [
        f"{score['coverage']:.0%} of {name} inside"
        for name, score in summary["scores"].items()
        if score["coverage"] is not None
    ]
    score = summary["scores"][measure]
    error = score["largest_relative_error"] or score["largest_error"] / float(one["median"][0])
    print(
        f"  {label}: {summary['verdict']}, error {error:.4f}, width {width:.3f}", *inside, sep=", "
    )
    for reason in summary["reasons"]:
        print(f"    {reason.partition('. ')[0]}")
    return score


def onwards(
    label: str, rows: pd.DataFrame, last: int, measure: str, *priors: Any, **settings: Any
) -> None:
    """Fit one condition up to generation `last`, and forecast the rest."""
    fit = fitted(
        f"{label}, to generation {last}", rows[rows["generation"] <= last], *priors, **settings
    )
    ahead = int(rows["generation"].max()) - last
    scored("onwards", interlock.forecast(fit, generations=ahead, against=rows), measure)


def largest_error(
    fit: xr.DataTree, table: pd.DataFrame, measure="coverage", design=None, beside=()
) -> float:
    """Print the forecast of each partly synthetic condition against what was measured."""
    errors = []
    for name, rows in table[table["synthetic_share"] < 1].groupby("condition"):
        result = interlock.forecast(
            fit,
            generations=int(rows["generation"].max()),
            start=0,
            settings={"synthetic_share": rows["synthetic_share"].iloc[0]} | (design or {}),
            against=rows.filter(["series", "generation", measure, *beside]),
        )
        errors.append(scored(str(name), result, measure)["largest_relative_error"])
    return max(errors)


def published_lineages(name: str, whole: bool, last: int | None) -> None:
    table = pd.read_csv(EXAMPLES / f"{name}.csv")
    synthetic = table[table["condition"] == "replace"]
    plain = synthetic[["generation", "series", "coverage"]]
    declared = {key: table[key].iloc[0] for key in SIZES} | DESIGN | {"synthetic_share": 1}
    for label, rows, settings in (
        ("as shipped, with no drift", synthetic, {"drift": 0}),
        ("coverage alone, with the design declared", plain, declared),
    ):
        error = largest_error(
            fitted(f"{name}, {label}", rows, **settings), table, beside=["perplexity"]
        )
        print(f"  largest error {error:.4f}, published {PUBLISHED[name]}")
    for condition, rows in table.groupby("condition") if last else ():
        design = declared | {"synthetic_share": rows["synthetic_share"].iloc[0]}
        onwards(f"{name}, {condition}", rows[list(plain)], last, "coverage", **design)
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


def collapse_tracker(path: Path, last: int | None) -> None:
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
        priors = {"zipf_exponent": (exponent - 0.02, exponent + 0.02), "leak": PRETRAINED}
        known = sizes | DESIGN | {"rare_count": TRACKER_RARE, "drift": 0, "key_tilt": 0}
        for share, rows in table.groupby("synthetic_share") if last else ():
            onwards(f"CollapseTracker, {domain}, s = {share}", rows, last, measure, priors, **known)
        synthetic = table[table["synthetic_share"] == 1]
        fit = fitted(f"CollapseTracker, {domain}, all synthetic", synthetic, priors, **known)
        reused = {"trainer.human_text": "reuse", "pool_depletion": 1}
        print(f"  largest error {largest_error(fit, table, measure, reused):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Forecast real lineages from all-synthetic ones.")
    parser.add_argument("--whole", action="store_true", help="also fit the other conditions")
    parser.add_argument("--collapsetracker", type=Path, metavar="FILE", help="its results table")
    parser.add_argument("--onwards", type=int, metavar="N", help="forecast each run from N on")
    arguments = parser.parse_args()
    for table_name in PUBLISHED:
        published_lineages(table_name, arguments.whole, arguments.onwards)
    if arguments.collapsetracker:
        collapse_tracker(arguments.collapsetracker, arguments.onwards)
