"""The paper's F1 to F5 as decision rules, applied alike to real and to simulated tables."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ...tables.results.design import Decision, Rules
from ...tables.table import Table
from ..reproduce.claims import PROBES
from ..tracks import tracks

MAIN, UNMARKED, RETENTION = "main", "unmarked", "retention"
RECALLS = ("recall_head", "recall_mid", "recall_tail")
_FEWEST_PERIODS = 4
_RISK = 0.05  # of each one-sided bound

type Arms = dict[str, pd.DataFrame]


class Score(NamedTuple):
    result: Decision
    reason: str


class Hypothesis(NamedTuple):
    """Attributes:
    rule: In words, with the fields of `Rules` in braces.
    needs: The columns that it reads in each arm.
    null: The worlds in which its false positives are counted.
    """

    claim: str
    rule: str
    needs: dict[str, tuple[str, ...]]
    null: str
    decide: Callable[[Arms, Rules], Score]


def arms_of(rows: pd.DataFrame, rules: Rules, main: str = "") -> Arms:
    """Rows by role. The main arm is the condition `main`, the one so named, or the first."""
    named = {str(name).lower(): part for name, part in rows.groupby("condition", sort=False)}
    arms = {role: named.pop(role) for role in (UNMARKED, RETENTION) if role in named}
    if named:
        arms[MAIN] = named.get(main.lower() or MAIN, next(iter(named.values())))
    if MAIN in arms and RETENTION not in arms and _within_caps(arms[MAIN], rules, shown=True):
        arms[RETENTION] = arms[MAIN]
    return arms


def score(name: str, arms: Arms, rules: Rules) -> Score:
    hypothesis, usable = HYPOTHESES[name], {}
    for role, columns in hypothesis.needs.items():
        if role not in arms:
            return Score("untestable", f"The table has no condition named {role}.")
        if missing := [column for column in columns if column not in arms[role]]:
            return Score("untestable", f"The table has no {' or '.join(missing)}.")
        usable[role] = arms[role].dropna(subset=list(columns))
        if len({*usable[role]["generation"]}) < _FEWEST_PERIODS:
            together = f"{' and '.join(columns)} in {_FEWEST_PERIODS} periods or more"
            return Score("untestable", f"It needs {together} of the {role} condition.")
    return hypothesis.decide(usable, rules)


def _two_tracks(arms: Arms, rules: Rules) -> Score:
    return _turns_later(arms[MAIN], rules, "The benchmark", "tail mass")


def _probe_weights(arms: Arms, rules: Rules) -> Score:
    rows = arms[MAIN].copy()
    recalls, errors = (rows[[name + end for name in RECALLS]].to_numpy() for end in ("", "_se"))
    # The benchmark that should turn first takes Track B's place in the test.
    for column, probes in (("benchmark", "90/9/1"), ("tail_mass", "60/30/10")):
        rows[column] = recalls @ PROBES[probes]
        rows[f"{column}_se"] = np.linalg.norm(errors * PROBES[probes], axis=1)
    return _turns_later(rows, rules, "The 90/9/1 benchmark", "the 60/30/10 one")


def _turns_later(rows: pd.DataFrame, rules: Rules, later: str, sooner: str) -> Score:
    found = tracks(Table(rows), track_a="benchmark", track_b="tail_mass", fall=rules.turning_fall)
    a, b = (
        f"turns at generation {turn:.0f}" if np.isfinite(turn) else "does not turn"
        for turn in found["turn"].to_numpy()[0, :, 1]
    )
    low, _, high = (f"{end:.0f}".replace("inf", "∞") for end in found["lag"].to_numpy()[0])
    reason = f"{later} {a}, and {sooner} {b}: a lag of {low} to {high}."
    return Score(found["overall"].item(), reason)


def _velocity(arms: Arms, rules: Rules) -> Score:
    rows = arms[MAIN]
    rows = rows.assign(unmediated=1 - rows["mediation"], unmediated_se=rows["mediation_se"])
    names = {"tail_mass": "tail mass", "unmediated": "1 − m", "admission": "w_H"}
    bounds = {words: _bounds(_change(rows, name, 0, 3)) for name, words in names.items()}
    tail, *causes = bounds.values()
    kept = 1 - rules.smallest_change
    fell = tail[1] < kept
    return _decided(
        fell and all(high < kept for _, high in causes),
        fell and any(low >= kept for low, _ in causes),
        "Last quarter over first",
        bounds,
    )


def _watermark(arms: Arms, rules: Rules) -> Score:
    shared = np.intersect1d(arms[MAIN]["generation"], arms[UNMARKED]["generation"])
    if len(shared) < _FEWEST_PERIODS:
        return Score("untestable", "The two conditions were not measured in the same generations.")
    marked, plain = (arms[r].loc[np.isin(arms[r]["generation"], shared)] for r in (MAIN, UNMARKED))
    excess = _bounds(_change(marked, "simpson", 0, 3), _change(plain, "simpson", 0, 3))
    tail = _bounds(_change(marked, "tail_mass", 0, 3))
    fell, grown = tail[1] < 1 - rules.smallest_change, 1 + rules.smallest_change
    return _decided(
        fell and excess[0] > grown,
        fell and excess[1] <= grown,
        "Last quarter over first",
        {"tail mass": tail, "Simpson rate, marked over unmarked": excess},
    )


def _retention(arms: Arms, rules: Rules) -> Score:
    rows = arms[RETENTION]
    if not _within_caps(rows, rules, shown=False):
        return Score(
            "untestable", "s or m passes its cap, or w_H falls, in the retention condition."
        )
    level, late = (_bounds(_change(rows, "tail_mass", since, 3)) for since in (None, 2))
    limits = ((level, rules.collapse_level), (late, 1 - rules.smallest_change))
    return _decided(
        all(low > limit for (low, _), limit in limits),
        any(high <= limit for (_, high), limit in limits),
        "Tail mass in the last quarter",
        {"over the start": level, "over the quarter before": late},
    )


def _within_caps(rows: pd.DataFrame, rules: Rules, *, shown: bool) -> bool:
    """Whether no measure breaks the retention regime. If it must be `shown`, s and m are needed."""
    for name, cap in (("synthetic_share", rules.synthetic_cap), ("mediation", rules.mediation_cap)):
        if name not in rows or np.isnan(rows[name].to_numpy()).all():
            if shown:
                return False
        elif np.any(rows[name] - 4 * rows[f"{name}_se"].fillna(0.01) > cap + 1e-6):
            return False
    audited = rows.dropna(subset="admission") if "admission" in rows else rows.head(0)
    if len({*audited["generation"]}) < _FEWEST_PERIODS:
        return True
    return not _bounds(_change(audited, "admission", 0, 3))[1] < 1 - rules.smallest_change


class _Change(NamedTuple):
    """A log ratio, with its variance and that variance's degrees of freedom."""

    size: float
    variance: float
    freedom: float


def _change(rows: pd.DataFrame, name: str, before: int | None, after: int) -> _Change:
    """Between a column's means over two quarters of its periods. None is the first period alone."""
    times = np.unique(rows["generation"])
    quarters = np.array_split(times, 4)
    values, errors = rows[name].to_numpy(), rows[f"{name}_se"].to_numpy()
    series, freedom = rows["series"].to_numpy(), np.inf
    if np.isnan(errors).any():
        # A smooth course cancels in second differences, which leaves six times the noise.
        bends = np.concatenate([np.diff(values[series == s], 2) for s in np.unique(series)])
        unknown = np.sqrt(np.mean(bends**2) / 6) if len(bends) else 1e9
        errors, freedom = np.nan_to_num(errors, nan=unknown), max(len(bends) / 2, 1)
    windows = [
        np.isin(rows["generation"], times[0] if quarter is None else quarters[quarter])
        for quarter in (before, after)
    ]

    def logs(chosen: np.ndarray | bool) -> np.ndarray:
        return np.log([max(values[window & chosen].mean(), 1e-12) for window in windows])

    means = logs(True)
    stated = np.array([np.linalg.norm(errors[window]) / window.sum() for window in windows])
    change = _Change(means[1] - means[0], float(np.sum((stated / np.exp(means)) ** 2)), freedom)
    whole = [s for s in np.unique(series) if all(s in series[window] for window in windows)]
    if len(whole) < 2:
        return change
    spread = float(np.var([np.diff(logs(series == s)) for s in whole], ddof=1)) / len(whole)
    return _Change(change.size, spread, len(whole) - 1) if spread > change.variance else change


def _bounds(change: _Change, less: _Change | None = None) -> tuple[float, float]:
    """The 90% interval of the ratio, or of its ratio to another."""
    less = less or _Change(0, 0, np.inf)
    freedom = min(change.freedom, less.freedom, 1e9)
    reach = stdtrit(freedom, 1 - _RISK) * np.sqrt(change.variance + less.variance)
    low, high = np.exp(np.minimum(change.size - less.size + np.array([-reach, reach]), 50))
    return float(low), float(high)


def _decided(
    supported: bool, contradicted: bool, heading: str, bounds: dict[str, tuple[float, float]]
) -> Score:
    result = "supported" if supported else "contradicted" if contradicted else "undecided"
    parts = (f"{name} {low:.3g} to {high:.3g}" for name, (low, high) in bounds.items())
    return Score(result, f"{heading}: {'; '.join(parts)}.")


_TURN = (
    "A series turns when it is first {turning_fall:.1%} below its start. Supported if the whole "
    "90% interval of the lag is above 0, and contradicted if none of it is."
)
_FELL = "Each ratio is the last quarter of the periods over the first, judged by its 90% interval. "
HYPOTHESES = {
    "F1": Hypothesis(
        "Tail mass turns before the benchmark does.",
        _TURN,
        {MAIN: ("tail_mass", "benchmark")},
        "the benchmark falls in step with tail mass",
        _two_tracks,
    ),
    "F2": Hypothesis(
        "Rising mediation and falling admission both cut the fresh text as the tail shrinks.",
        _FELL + "Supported if tail mass, 1 − m and w_H all fall by over {smallest_change:.0%}. "
        "Contradicted if tail mass does, and either of the others does not.",
        {MAIN: ("tail_mass", "mediation", "admission")},
        "mediation is steady, or admission is",
        _velocity,
    ),
    "F3": Hypothesis(
        "A benchmark weighted 60/30/10 over head, mid and tail turns before one weighted 90/9/1.",
        _TURN,
        {MAIN: RECALLS},
        "recall falls alike in the three bands",
        _probe_weights,
    ),
    "F4": Hypothesis(
        "The watermark concentrates the survivors more as the tail shrinks.",
        _FELL + "Tail mass must fall by over {smallest_change:.0%}. Supported if the Simpson rate, "
        "marked over unmarked, then grows by over {smallest_change:.0%}; contradicted if "
        "it does not.",
        {MAIN: ("tail_mass", "simpson"), UNMARKED: ("simpson",)},
        "neither condition is marked",
        _watermark,
    ),
    "F5": Hypothesis(
        "With s and m capped and admission held, tail mass levels off.",
        "It applies where s is at most {synthetic_cap:g}, m at most {mediation_cap:g} and w_H "
        "held. Supported if, by their 90% intervals, tail mass in the last quarter is over "
        "{collapse_level:.0%} of its start, and has fallen under {smallest_change:.0%} since the "
        "quarter before. Contradicted if either fails.",
        {RETENTION: ("tail_mass",)},
        "the tail keeps falling under the caps, by twice what the rule allows",
        _retention,
    ),
}
