"""`panel`: does a mark narrow the ensemble (Hook 1), and most in the tail (Hook 2)?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..model.progress import progress_bar
from ..tables.writing.storage import record, resolve_seed
from .overlap import dispersion, overlap
from .ranking import load_ranking
from .reading.generations import Generations, match, read_sample
from .reading.tokens import Vocabulary
from .variety import variety

FEWEST_PROMPTS = 5  # for an interval
FALSE_ALARMS = 0.05  # of each verdict
RESAMPLES = 2_000
# The sign of marked − unmarked that means less diversity.
NARROWER = {
    "self_bleu": 1,
    "distinct_1": -1,
    "distinct_2": -1,
    "distinct_3": -1,
    "simpson": 1,
    "dispersion": -1,
}


def panel(
    marked: Any,
    unmarked: Any,
    *,
    columns: Mapping[str, str] | None = None,
    marked_vectors: Any = None,
    unmarked_vectors: Any = None,
    language: str = "en",
    ranks: Any = "wordfreq",
    tail_rank: int | None = None,
    tokens: str = "alphanumeric",
    encoding: str = "utf-8",
    seed: int | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """Compare two generators' repeated texts for the same prompts.

    Each measure is taken within a prompt and averaged. The result has `marked`, `unmarked`, their
    `difference`, its 90% interval and its `p_value` for each `measure`, and the two verdicts:
    `hook_1` (narrower, wider, mixed, null or undecided) and `hook_2` (tail, head, null, undecided).

    Args:
        marked, unmarked: Files or DataFrames with `prompt`, `text` and perhaps `vector` columns.
        columns: The user's own headers for those.
        marked_vectors, unmarked_vectors: Instead, arrays or .npy files with a row for each text.
    """
    seed = resolve_seed(seed)
    random, vocabulary = np.random.default_rng(seed), Vocabulary(language, tokens)
    with progress_bar("Comparing the samples", 3, progress) as advance:
        ranking = load_ranking(ranks, vocabulary, encoding)
        tail_rank = ranking.tail_rank(tail_rank)
        given = ((marked, marked_vectors), (unmarked, unmarked_vectors))
        read = [read_sample(*pair, columns or {}, encoding) for pair in given]
        samples, notes = match(read, vocabulary, random)
        advance()
        in_tail = ranking.ranks(vocabulary) > tail_rank
        in_tail &= ~np.array([word.isdigit() for word in vocabulary.index])  # numbers have no rank
        ours, theirs = (_by_prompt(sample, in_tail) for sample in samples)
        advance()
        for band, words in (("head", ~in_tail), ("tail", in_tail)):
            ours[f"{band}_variety"] = variety(samples[0], samples[1], words)
            theirs[f"{band}_variety"] = 1.0
        ours["tail_minus_head"] = ours["tail_variety"] - ours["head_variety"]
        theirs["tail_minus_head"] = 0.0
        table = _compare(ours - theirs, random).assign(marked=ours.mean(), unmarked=theirs.mean())
    notes += ranking.doubts(table.loc["tail_mass", "unmarked"])
    if len(ours) < FEWEST_PROMPTS:
        notes.append(f"Intervals resample prompts, so they need at least {FEWEST_PROMPTS}.")
    if table.loc["length", "p_value"] < FALSE_ALARMS:
        notes.append(
            "The samples differ in length, which by itself moves Self-BLEU and distinct-n."
        )
    settings = {"seed": seed, "ranks": ranking.label, "tail_rank": tail_rank, "tokens": tokens}
    counts = {"prompts": len(ours), "texts": len(samples[0].prompts)}
    result = table.rename_axis("measure").to_xarray().assign(_verdicts(table))
    return result.assign_attrs(record("panel", **settings, **counts, notes=notes))


def _by_prompt(sample: Generations, in_tail: np.ndarray) -> pd.DataFrame:
    measures = overlap(sample.tokens, sample.prompts)
    if sample.vectors is not None:
        measures["dispersion"] = dispersion(sample.vectors, sample.prompts)
    prompts = np.repeat(sample.prompts, sample.tokens.lengths)
    words = np.bincount(prompts)
    measures["length"] = words / np.bincount(sample.prompts)
    measures["tail_mass"] = np.bincount(prompts, in_tail[sample.tokens.ids]) / words
    return pd.DataFrame(measures)


def _compare(differences: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Means over prompts, with symmetric bootstrap-t intervals and p-values."""
    values = differences.to_numpy()
    seen, prompts = np.isfinite(values), len(values)
    mean = differences.mean().to_numpy()
    centred = np.where(seen, values - mean, 0)

    def standardized(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = weights @ seen
        shift = weights @ centred / count
        error = np.sqrt(np.maximum(weights @ centred**2 / count - shift**2, 0) / (count - 1))
        return np.nan_to_num(abs(shift) / error), error

    with np.errstate(all="ignore"):
        enough = seen.sum(axis=0) >= FEWEST_PROMPTS
        error = np.where(enough, standardized(np.ones(prompts))[1], np.nan)
        draws = (random.integers(prompts, size=prompts) for _ in range(RESAMPLES))
        null = np.array([standardized(np.bincount(draw, None, prompts))[0] for draw in draws])
        observed = np.where(abs(mean) > 1e-12, abs(mean) / error, 0)
    blank = error * 0
    reach = np.quantile(null, 0.9, axis=0, method="higher") * error
    strongest = null[:, differences.columns.isin(list(NARROWER))].max(axis=1, keepdims=True)
    columns = {"difference": mean, "low": mean - reach, "high": mean + reach}
    for name, reference in (("p_value", null), ("family_p_value", strongest)):
        columns[name] = (1 + (reference >= observed).sum(axis=0)) / (1 + RESAMPLES) + blank
    table = pd.DataFrame(columns, differences.columns)
    table.loc[~table.index.isin(list(NARROWER)), "family_p_value"] = np.nan
    return table


def _verdicts(table: Any) -> dict[str, str]:
    clear = table.loc[table["family_p_value"] < FALSE_ALARMS, "difference"]
    signs = {"narrower" if NARROWER[name] * size > 0 else "wider" for name, size in clear.items()}
    hook_1 = "mixed" if len(signs) > 1 else next(iter(signs), "null")
    contrast = table.loc["tail_minus_head"]
    hook_2 = "tail" if contrast["difference"] < 0 else "head"
    if contrast["p_value"] >= FALSE_ALARMS or table.loc[f"{hook_2}_variety", "difference"] >= 0:
        hook_2 = "null"
    return {
        "hook_1": hook_1 if table["family_p_value"].notna().any() else "undecided",
        "hook_2": hook_2 if np.isfinite(contrast["p_value"]) else "undecided",
    }
