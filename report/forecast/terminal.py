"""A forecast in words."""

from math import isnan
from typing import Any

import xarray as xr

from ...tables.results.forecast import ForecastRecord, Score, Solution
from ...tables.writing.storage import read_record

_MEANINGS = {
    "tail_mass": "tail_mass (rare tokens)",
    "diversity": "diversity (rare tokens)",
    "coverage": "coverage (distinct rare words)",
    "richness": "richness (distinct rare words)",
}
_VERDICTS = {
    "supported": "The data support this forecast.",
    "conditional": "These data alone cannot settle this forecast.",
    "unreliable": "No value is ruled out: the median shows only what the model does.",
}


def forecast_summary(result: xr.Dataset) -> dict[str, Any]:
    """The `verdict` with its `reasons`, the `solution`, the `scores`, and what was asked."""
    return read_record(result.attrs, "forecast")


def question(record: ForecastRecord) -> str:
    """Where the forecast starts and what is changed, in one line."""
    settings = dict(record.settings)
    if solution := record.solution:
        settings[solution.setting] = solution.median
    changes = ", ".join(
        f"{key} = {value:{'.3g' if isinstance(value, float) else ''}}"
        for key, value in settings.items()
    )
    origin = f"From generation {record.start}" if record.start else "A new run"
    subject = f" of {record.condition}" if record.condition else ""
    return f"{origin}{subject}, with {changes or 'settings unchanged'}"


def terminal_summary(result: xr.Dataset) -> str:
    record, last = ForecastRecord.from_attrs(result.attrs), result.isel(generation=-1)
    lines = [_VERDICTS[record.verdict], *(f"  {reason}" for reason in record.reasons), ""]
    if record.solution:
        lines += [_solution(record.solution, int(last["generation"])), ""]
    lines.append(f"{question(record)}. At generation {int(last['generation'])}:")
    for name in result["measure"].to_numpy():
        one = last.sel(measure=name)
        median, low, high = (float(one[end]) for end in ("median", "low", "high"))
        form = ",.0f" if median >= 100 else ".3g"
        bounds = "" if record.verdict == "unreliable" else f" (90%: {low:{form}} to {high:{form}})"
        lines.append(f"  {name:<19} {round(median, 9):{form}}{bounds if high - low > 1e-6 else ''}")
    if record.scores is not None:
        lines += ["", "Against the table:"]
        lines += [f"  {name:<19} {_score(entry)}" for name, entry in record.scores.items()]
    return "\n".join(lines)


def _solution(solution: Solution, generation: int) -> str:
    setting, sure = solution.setting, 0.95
    kept = [_MEANINGS.get(name, name) for name in solution.measures or [solution.measure]]
    aim = f"{solution.keep:.0%} of generation 0's {' and '.join(kept)} at generation {generation}"
    if isnan(solution.reachable):
        return f"These data cannot tell which {setting} keeps {aim}."
    if solution.reachable < 1 - sure:
        return f"No value of {setting} keeps {aim}: the best keeps {solution.best_share:.0%}."
    if solution.kept_anyway > sure:
        return f"Every value of {setting} keeps {aim}."
    median, low, high = solution.median, solution.low, solution.high
    words = f"To keep {aim}, {setting} must be {solution.direction} {median:.3g}"
    words += f" (90%: {low:.3g} to {high:.3g})."
    if setting in ("synthetic_share", "synthetic_share.cap") and solution.direction == "at most":
        words += f" That leaves at least {1 - median:.0%} for human text"
        words += f" ({1 - high:.0%} to {1 - low:.0%})."
    if len(kept) > 1:
        words += f" The limit is set by {_MEANINGS[solution.measure]}."
    if solution.reachable < sure:
        words += f" With probability {1 - solution.reachable:.0%}, no value is enough."
    return words


def _score(entry: Score) -> str:
    words = f"mean error {entry.mean_error:.2g}, largest {entry.largest_error:.2g}"
    if entry.largest_relative_error is not None:
        words += f" ({entry.largest_relative_error:.3f} relative to generation 0)"
    if entry.coverage is not None:
        words += f"; {entry.coverage:.0%} of {entry.cells} values inside the 90% interval"
    return words
