"""What the paper says, as numbers and as qualitative claims, and how our runs answer each."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.stats import binomtest

from ...model import rules, turning

PROBES = {"60/30/10": (0.6, 0.3, 0.1), "90/9/1": rules.PROBE_WEIGHTS, "head-only": (1.0, 0.0, 0.0)}
GENERATIONS, POINTS, NATS = 1.0, 3.0, 0.1  # how near a figure must be, to match
EXCESS_POINTS = 10.0
SIMPSON_EXCESS = {5: 12, 15: 49, 30: 77}  # per cent, by generation
MARKED_ENTROPY = 0.82
PAPER_SIGNS = "+−"  # on the two commonest types: the kind of key that gives F4's numbers


class Figure(NamedTuple):
    """One published number, and ours in each replicate."""

    finding: str
    label: str
    paper: float
    ours: xr.DataArray
    tolerance: float = GENERATIONS

    def row(self) -> dict[str, object]:
        paper, ours, spread = self.paper, self.ours, _spread(self.ours)
        return {
            "finding": self.finding,
            "label": self.label,
            "paper": float(paper),
            **spread,
            "runs": ours.size,
            "tolerance": self.tolerance,
            "matches": bool(np.isclose(spread["median"], paper, rtol=0, atol=self.tolerance)),
            "percentile": 100 * float(((ours < paper) + (ours == paper) / 2).mean()),
        }


def with_timings(runs: xr.Dataset) -> xr.Dataset:
    """The runs with each benchmark, its detection generation and the tail's half-life."""
    recall = runs[["recall_head", "recall_mid", "recall_tail"]].to_dataarray("band")
    weights = xr.DataArray(list(PROBES.values()), {"probes": list(PROBES)}, ("probes", "band"))
    benchmark = xr.dot(recall.drop_vars("band"), weights, dim="band")
    fall = runs.coords.get("turning_fall", turning.TURNING_FALL)
    return runs.assign(
        benchmark=benchmark,
        detection=_turn(benchmark, fall),
        tail_turn=_turn(runs["tail_mass"], fall),
        half_life=_turn(runs["tail_mass"], turning.HALF),
        quality_peak=runs["quality"].idxmax("generation"),
    )


def with_excess(keys: xr.Dataset) -> xr.Dataset:
    """The runs over keys with their Simpson excess in per cent, and the paper's."""
    excess = 100 * (keys["simpson"] / keys["simpson"].sel(key="unmarked") - 1)
    paper = [SIMPSON_EXCESS.get(n, np.nan) for n in keys.generation.values]
    return keys.assign(excess=excess, paper_excess=("generation", paper))


def by_key(keys: xr.Dataset) -> xr.Dataset:
    """F4's last Simpson excess for each kind of key, and for fixed keys by their first signs."""
    excess = keys["excess"].sel(generation=max(SIMPSON_EXCESS))
    groups = {str(kind): excess.sel(key=kind) for kind in keys.key.values if kind != "unmarked"}
    groups |= {f"fixed, {signs}": one for signs, one in groups["fixed"].groupby("signs")}
    rows = [
        {"keys": name, **_spread(one), "runs": one.size, "positive": float((one > 0).mean())}
        for name, one in groups.items()
    ]
    return _table("group", rows)


def published(scenarios: xr.Dataset, tilts: xr.Dataset, keys: xr.Dataset) -> xr.Dataset:
    """Each number of F1 to F5 beside our median and 90% interval, and whether they match."""
    figures = _figures(scenarios, tilts, keys)
    return _table("figure", [figure.row() for figure in figures if figure.ours.size])


def _figures(scenarios: xr.Dataset, tilts: xr.Dataset, keys: xr.Dataset) -> Iterator[Figure]:
    loop, alone, retained = (
        scenarios.sel(scenario=name) for name in ("full-loop", "recursion", "retention")
    )
    standard, head = {"probes": "90/9/1"}, {"probes": "head-only"}
    yield Figure("F1", "tail half-life, full loop", 7, loop.half_life)
    for probes, detection, lag in (("90/9/1", 15, 8), ("head-only", 17, 10)):
        ours = loop.detection.sel(probes=probes)
        yield Figure("F1", f"detection by {probes} probes", detection, ours)
        yield Figure("F1", f"lag of {probes} probes", lag, ours - loop.half_life)
    yield Figure("F1", "quality proxy's peak", 11, loop.quality_peak)
    unseen = alone.detection.loc[head]
    yield Figure("F1", "detection by head-only probes, recursion alone", np.inf, unseen)
    at_least = unseen.clip(max=scenarios.generation.max()) - alone.half_life
    yield Figure("F1", "head-only lag by the last generation, recursion alone", 28, at_least)
    for name, paper in (("recursion", 15), ("ratchet", 11), ("remapping", 9)):
        yield Figure("F2", f"half-life, {name}", paper, scenarios.half_life.sel(scenario=name))
    yield Figure("F3", "detection by 60/30/10 probes", 7, loop.detection.sel(probes="60/30/10"))

    unmarked, marked = keys.sel(key="unmarked"), keys.sel(key="fixed")
    yield Figure("F4", "half-life, unmarked", 7, unmarked.half_life)
    yield Figure("F4", "half-life, δ = 0.05", 6, marked.half_life)
    yield Figure("F4", "detection at δ = 0.30", 8, tilts.detection.sel(tilt=0.3).loc[standard])
    final = {"generation": -1}
    yield Figure("F4", "terminal entropy, unmarked (nats)", 1.48, unmarked.entropy[final], NATS)
    alike = marked.isel(replicate=marked.signs.values == PAPER_SIGNS)
    for which, runs in (("all keys", marked), (f"{PAPER_SIGNS} keys", alike)):
        label = f"terminal entropy, δ = 0.05, {which} (nats)"
        yield Figure("F4", label, MARKED_ENTROPY, runs.entropy[final], NATS)
        for generation, paper in SIMPSON_EXCESS.items():
            label = f"Simpson excess at generation {generation}, {which} (%)"
            yield Figure("F4", label, paper, runs.excess.sel(generation=generation), EXCESS_POINTS)

    kept = 100 * retained.tail_mass[final] / retained.tail_mass.sel(generation=0)
    yield Figure("F5", "tail mass kept (%)", 34, kept, POINTS)
    yield Figure("F5", "mid-band recall (%)", 87, 100 * retained.recall_mid[final], POINTS)
    yield Figure("F5", "detection by 90/9/1 probes", np.inf, retained.detection.loc[standard])


def claims(runs: xr.Dataset) -> xr.Dataset:
    """Whether each qualitative claim `holds` under each setting of the conventions.

    `share` of the settings has a 90% interval. A finding's first claim is its headline.
    """
    rows = [(finding, text, holds.values) for finding, text, holds in _claims(runs)]
    findings, texts, holds = zip(*rows, strict=True)
    trials = [binomtest(int(row.sum()), row.size).proportion_ci(0.9, "wilson") for row in holds]
    return xr.Dataset(
        {
            "holds": (("claim", "replicate"), np.array(holds)),
            "share": ("claim", np.mean(holds, axis=1)),
            "low": ("claim", [interval.low for interval in trials]),
            "high": ("claim", [interval.high for interval in trials]),
        },
        {"claim": list(texts), "finding": ("claim", list(findings))}
        | {key: x for key, x in runs.coords.items() if x.dims == ("replicate",)},
    )


def _claims(runs: xr.Dataset) -> Iterator[tuple[str, str, xr.DataArray]]:
    loop, retained = runs.sel(scenario="full-loop"), runs.sel(scenario="retention")
    life = {str(name): runs.half_life.sel(scenario=name) for name in runs.scenario.values}
    wide, standard, head = (loop.detection.sel(probes=name) for name in PROBES)
    yield "F1", "The tail halves before the 90/9/1 benchmark turns", standard > loop.half_life
    rising = loop.quality_peak >= loop.half_life
    yield "F1", "The quality proxy peaks no sooner than the tail halves", rising

    ordered = (life["recursion"] > life["ratchet"]) & (life["ratchet"] > life["remapping"])
    text = "Half-life falls in the order recursion, ratchet, remapping, full loop"
    yield "F2", text, ordered & (life["remapping"] > life["full-loop"])
    text = "The ratchet and remapping each shorten it more than the watermark does"
    yield "F2", text, xr.ufuncs.maximum(life["ratchet"], life["remapping"]) < life["watermark"]

    text = "More weight on the head never detects sooner, and head-only is later than 60/30/10"
    yield "F3", text, (wide <= standard) & (standard <= head) & (wide < head)
    blind = np.isinf(runs.detection.sel(scenario="recursion", probes="head-only"))
    yield "F3", "Head-only probes never detect recursion alone", blind

    ratio = runs.simpson.sel(scenario="marked") / runs.simpson.sel(scenario="unmarked-loop")
    early, middle, late = (ratio.sel(generation=n) - 1 for n in SIMPSON_EXCESS)
    text = "The mark concentrates the survivors, and more so as diversity falls"
    yield "F4", text, (early > 0) & (middle > early) & (late > middle)
    text = "Its effect on concentration, of either sign, is larger at generation 30 than at 5"
    yield "F4", text, abs(late) > abs(early)
    text = "At δ = 0.05 it moves the half-life by at most one generation"
    yield "F4", text, abs(life["marked"] - life["unmarked-loop"]) <= 1

    start, before, end = (retained.tail_mass.isel(generation=n) for n in (0, -11, -1))
    text = "Retention keeps over 10% of the tail, and loses under 10% of that in its last ten steps"
    yield "F5", text, (end > 0.1 * start) & (end > 0.9 * before)
    flat = np.isinf(retained.detection.sel(probes="90/9/1"))
    yield "F5", "Under retention the 90/9/1 benchmark never turns", flat


def falsifier(runs: xr.Dataset) -> xr.Dataset:
    """The share of settings in which Track A moves `first` or `level` with B, in the full loop.

    Track B's move is read as its half-life, as in F1, and by the `same fall` as Track A's.
    """
    loop = runs.sel(scenario="full-loop", drop=True)
    track_b = loop[["half_life", "tail_turn"]].to_dataarray("reading")
    lag = xr.apply_ufunc(turning.lag, loop.detection, track_b)
    shares = xr.Dataset({"first": lag < 0, "level": lag == 0}).mean("replicate")
    return shares.assign_coords(reading=["half-life", "same fall"])


def _spread(values: xr.DataArray) -> dict[str, float]:
    return dict(zip(turning.BOUNDS, turning.spread(values.values), strict=True))


def _table(axis: str, rows: Sequence[Mapping[str, object]]) -> xr.Dataset:
    return xr.Dataset({name: (axis, [row[name] for row in rows]) for name in rows[0]})


def _turn(series: xr.DataArray, fall: xr.DataArray | float) -> xr.DataArray:
    return xr.apply_ufunc(
        lambda values, fall: turning.turning_point(np.moveaxis(values, -1, 0), fall=fall),
        series,
        fall,
        input_core_dims=[["generation"], []],
    )
