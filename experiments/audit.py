"""`audit` (Hook 8): which word ranks a benchmark probes, and how late that lets it see collapse."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from ..agents.simulate import simulate
from ..model.errors import InputError, check_range
from ..model.rules import PAPER_TYPES, PROBE_WEIGHTS, probe_bands
from ..model.scenario.settings import ScenarioLike, load_scenario
from ..model.turning import BOUNDS, half_life, lag, spread, turning_point
from ..tables.writing.storage import record, resolve_seed
from ..text.probes import RAREST_WORDS, read_probes
from ..text.ranking import UNRANKED, load_ranking
from ..text.reading.tokens import Vocabulary

_BANDS = ["head", "mid", "tail"]
MAX_REPLICATES = 1_000
_STEPS = 200  # reweightings are tried in steps of half a point


def audit(
    benchmark: Any,
    *,
    fields: Sequence[str] | None = None,
    lines_per_item: int = 1,
    language: str = "en",
    ranks: Any = "wordfreq",
    scenario: ScenarioLike = "full-loop",
    settings: Mapping[str, Any] | None = None,
    max_lag: int = 0,
    replicates: int = 20,
    seed: int | None = None,
    encoding: str = "utf-8",
    progress: bool = False,
) -> xr.Dataset:
    """A benchmark's head, mid and tail `weights`, and the `detection_generation` that they imply.

    Each is given for several views: `tokens` counts every word toward the nearest band on a log
    scale of rank, `in_band` only the words inside a band, and `items` each item's rarest words.
    `paper` is the paper's 90/9/1. The `lag` is counted from the half-life of the model's tail mass.

    Args:
        benchmark: A file or DataFrame of items, or a list of texts.
        fields: The fields that a model is shown. By default, those named like prompts and options.
        lines_per_item: How many lines of a plain text file make one item.
        ranks: "wordfreq" (in `language`), or a list of words or a file of them.
        max_lag: `reweighted` is the nearest weighting whose median lag is at most this.
    """
    if lines_per_item < 1:
        raise InputError(f"lines_per_item must be at least 1, not {lines_per_item}")
    check_range("replicates", replicates, 1, MAX_REPLICATES)
    scenario, seed = load_scenario(scenario, settings), resolve_seed(seed)
    vocabulary = Vocabulary(language)
    ranking = load_ranking(ranks, vocabulary, encoding)
    probes = read_probes(benchmark, vocabulary, ranking, fields, lines_per_item, encoding)
    types = min(len(ranking.words), PAPER_TYPES)
    bands, tokens = np.array(list(probe_bands(types).values())), probes.token_ranks
    cuts = np.sqrt(bands[:-1, 1] * bands[1:, 0]).astype(int)
    in_band = np.array([((tokens >= first) & (tokens <= last)).mean() for first, last in bands])
    views = {
        "tokens": np.bincount(np.searchsorted(cuts, tokens), minlength=3),
        "in_band": in_band,
        "items": np.bincount(np.searchsorted(cuts, probes.rarest_ranks), minlength=3),
        "paper": np.array(PROBE_WEIGHTS),
    }
    views = {name: counts / counts.sum() for name, counts in views.items() if counts.any()}
    weights = np.array(list(views.values()))

    run = simulate(scenario, seed=seed, replicates=replicates, progress=progress)
    run = run.transpose("generation", "replicate", ...)
    recall = np.stack([run[f"recall_{band}"] for band in _BANDS], axis=-1)
    halved = half_life(run["model_tail_mass"])
    detection = _detection(recall, weights)
    lattice = [(h, m, _STEPS - h - m) for h in range(_STEPS + 1) for m in range(_STEPS + 1 - h)]
    tried = np.vstack([weights, np.array(lattice) / _STEPS])
    lags = spread(lag(_detection(recall, tried), halved[:, None]))[1]
    shifts = abs(weights[:, None] - tried).sum(axis=2) / 2
    shifts[:, ~(lags <= max_lag)] = np.inf
    shift = shifts.min(axis=1)
    nearest = np.where(np.isfinite(shift)[:, None], tried[shifts.argmin(axis=1)], np.nan)

    edges = np.unique(np.geomspace(1, len(ranking.words), 120).round())
    tail_share = float((tokens > ranking.tail_rank(None)).mean())
    variables = {
        "weights": (("view", "band"), weights),
        "detection_generation": (("view", "bound"), spread(detection).T),
        "lag": (("view", "bound"), spread(lag(detection, halved[:, None])).T),
        "half_life": ("bound", spread(halved)),
        "reweighted": (("view", "band"), nearest),
        "weight_moved": ("view", np.where(np.isfinite(shift), shift, np.nan)),
        "token_share": ("band", in_band),
        "tail_share": tail_share,
        "unranked_share": (tokens == UNRANKED).mean(),
        "tokens_up_to": ("rank", _up_to(tokens, edges)),
        "rarest_up_to": ("rank", _up_to(probes.rarest_ranks, edges)),
        **_monotony(recall, weights[0]),
    }
    coordinates = {"view": list(views), "band": _BANDS, "bound": list(BOUNDS), "rank": edges}
    attrs = record(
        "audit",
        benchmark=probes.name,
        items=probes.items,
        tokens=len(tokens),
        fields=probes.fields,
        unused=probes.unused,
        ranks=ranking.label,
        bands=dict(zip(_BANDS, bands.tolist(), strict=True)),
        cuts=cuts.tolist(),
        tail_rank=ranking.tail_rank(None),
        rarest_words=RAREST_WORDS,
        max_lag=max_lag,
        replicates=replicates,
        seed=seed,
        scenario=scenario.to_mapping(),
        notes=ranking.doubts(tail_share),
    )
    return xr.Dataset(variables, coordinates, attrs)


def _up_to(ranks: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(ranks), edges, side="right") / len(ranks)


def _detection(recall: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(replicate, weighting) detection generations, from (generation, replicate, band) recall."""
    return np.array([turning_point(one @ weights.T) for one in recall.swapaxes(0, 1)])


def _monotony(recall: np.ndarray, own: np.ndarray) -> dict[str, object]:
    """The paper's prediction that detection never comes sooner as the head's weight rises.

    It is tested with the rest of the weight split as in the benchmark, and with any split.
    """
    head = np.linspace(0, 1, 101)
    own_split = own[2] / own[1:].sum() if own[1:].any() else 0.5
    splits = {"own": own_split, "mid": 0.0, "tail": 1.0}
    weightings = (np.c_[head, (1 - head) * (1 - s), (1 - head) * s] for s in splits.values())
    curves = np.array([_detection(recall, each) for each in weightings])  # split, replicate, head
    medians = np.array([spread(curve)[1] for curve in curves])
    latest_so_far = np.maximum.accumulate(medians.max(axis=0))
    return {
        "head_weight": head,
        "rest": list(splits),
        "detection_by_head_weight": (("rest", "head_weight"), medians),
        "monotone_share": (curves[0, :, 1:] >= curves[0, :, :-1]).all(axis=1).mean(),
        "monotone": (medians[0, 1:] >= medians[0, :-1]).all(),
        "monotone_for_any_split": (medians.min(axis=0)[1:] >= latest_so_far[:-1]).all(),
    }
