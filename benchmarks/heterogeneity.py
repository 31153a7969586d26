"""The four questions of docs/heterogeneity.md, answered with 90% intervals.

python benchmarks/heterogeneity.py [spread] [minority] [labels] [sweeping]
"""

import argparse

import interlock
import numpy as np
import xarray as xr
from interlock.model.turning import half_life, spread
from interlock.report.page import interval

# Frozen, and with m free to reach 1: the ecology in which a trap exists.
RATCHET = {"alpha": 1.0, "mediation_max": 1.0, "synthetic_share": 0.5}


def spread_of_traits(run):
    """At the same mean, does a spread in g₀ or α move the threshold?"""

    def halves(eager, reluctant):
        groups = {"eager": (1.6, eager), "reluctant": (0.4, reluctant)}
        table = {name: {"share": 0.5, "alpha": a, "novelty": g} for name, (a, g) in groups.items()}
        return {"writers.groups": table}

    same = {"novelty": 0.5}
    cases = {
        "identical": same,
        "g₀ beta, concentration 2": same
        | {"writers.novelty": {"distribution": "beta", "concentration": 2.0}},
        "α lognormal, σ = 0.5": same
        | {"writers.alpha": {"distribution": "lognormal", "sigma": 0.5}},
        "α lognormal, σ = 1.5": same
        | {"writers.alpha": {"distribution": "lognormal", "sigma": 1.5}},
        "high α with high g₀": halves(0.8, 0.2),
        "high α with low g₀": halves(0.2, 0.8),
    }
    ecology = interlock.load_scenario(RATCHET | {"singleton_weight": 0.5, "mediation_min": 0.0})
    found = {name: interlock.thresholds(ecology, settings=x, **run) for name, x in cases.items()}
    alike = found["identical"]
    table(
        ["writers", "recovery α", "÷ identical", "÷ formula", "tipping α", "÷ identical"],
        [
            [
                *(name, x.recovery, x.recovery / alike.recovery, x.recovery / x.predicted),
                *(x.tipping, x.tipping / alike.tipping),
            ]
            for name, x in found.items()
        ],
    )


def minority(run):
    """How small a minority of unmediated writers keeps the tail alive?"""
    share = "writers.groups.holdouts.share"
    result = swept(
        run,
        scenario={"alpha": 0.5, "mediation_max": 1.0, "generations": 150},
        set={"writers.groups.holdouts.mediation": 0.0},
        grid={
            "synthetic_share": [0.2, 0.5, 0.8, 0.9],
            share: [0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.8, 0.99],
        },
        outcomes=["final_diversity"],
    )
    table(
        ["s", "D with 0.1%", "D with 1%", "share for D = 0.01", "share for D = 0.1"],
        [
            [
                *(s, *(kept.sel({share: x}) for x in (0.001, 0.01))),
                *(crossing(kept, share, level) for level in (0.01, 0.1)),
            ]
            for s, kept in along(result.final_diversity, "synthetic_share")
        ],
    )


def labels(run):
    """How accurate must provenance labels be for F5's retention to work?"""
    miss, alarm = "curator.miss_rate", "curator.false_alarm_rate"
    caps = {"granularity": "fine", "synthetic_cap": 0.45, "mediation_cap": 0.5}
    result = swept(
        run,
        scenario="full-loop",
        set={"admission_decay": 0.0, "curator": caps},
        grid={alarm: [0.0, 0.1, 0.3], miss: [0, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.1, 1]},
        trajectories=["model_tail_mass"],
    )
    tail = result.model_tail_mass
    kept = 100 * tail.isel(generation=-1) / tail.isel(generation=0)
    shown = (0, 0.01, 0.05, 0.1, 1)
    table(
        ["false alarms", *(f"% kept, {x:.0%} missed" for x in shown), "for 30%", "for 10%"],
        [
            [
                *(rate, *(one.sel({miss: x}) for x in shown)),
                *(crossing(-one, miss, -level) for level in (30, 10)),
            ]
            for rate, one in along(kept, alarm)
        ],
    )


def sweeping(run):
    """Does a keyholder who sweeps keep a healthier model than the commons, and for how long?"""
    rows = []
    names = [f"trainer_model_tail_mass.{name}" for name in ("lab", "commons")]
    for share, checked in ((0.5, 0.0), (0.2, 1.0), (0.5, 1.0), (0.8, 1.0)):
        markets = {"lab": {"market_share": share}, "commons": {"market_share": 1 - share}}
        keyholder = {"trainers": ["lab"], "sweep": checked}
        result = swept(
            run,
            scenario="full-loop",
            set={"generations": 100, "trainers": markets, "keyholder": keyholder},
            trajectories=names,
        )
        lab, commons = (result[name].transpose("generation", "replicate").values for name in names)
        lab, commons = lab / lab[0], commons / commons[0]
        ahead = np.arange(len(lab))[:, None] * (lab - commons > 0.02)
        gains = (half_life(lab) - half_life(commons), *(lab[n] / commons[n] for n in (10, 30)))
        rows.append([share, checked, *gains, ahead.max(axis=0), (lab >= 0.01).sum(axis=0)])
    header = ["lab's market", "swept", "half-life gained", "lab ÷ commons at 10", "at 30"]
    table([*header, "last 2 points ahead", "lab under 1% from"], rows)


def swept(run, **spec):
    options = dict(run)
    return interlock.sweep(spec | {"replicates": options.pop("replicates")}, **options)


def along(values, axis):
    return [(label, values.sel({axis: label})) for label in values[axis].values.tolist()]


def crossing(rising, axis, level):
    """Where each replicate's rising curve reaches `level`, by linear interpolation."""
    curves = np.maximum.accumulate(rising.transpose("replicate", axis).values, axis=1)
    return np.array([np.interp(level, x, rising[axis], left=np.nan, right=np.inf) for x in curves])


def table(header, rows):
    def cell(value):
        if not isinstance(value, np.ndarray | xr.DataArray):
            return str(value)
        low, median, high = spread(value)
        return interval(median, low, high)

    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(cell, row)), "|", flush=True)


QUESTIONS = {
    "spread": spread_of_traits,
    "minority": minority,
    "labels": labels,
    "sweeping": sweeping,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="*", choices=list(QUESTIONS))
    parser.add_argument("--replicates", type=int, default=21)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int)
    options = vars(parser.parse_args())
    for name in options.pop("questions") or QUESTIONS:
        print(f"\n{QUESTIONS[name].__doc__}\n")
        QUESTIONS[name](options | {"progress": True})
