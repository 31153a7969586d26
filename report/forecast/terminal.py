"""A forecast in words."""

from typing import Any

import xarray as xr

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


def question(fields: dict[str, Any]) -> str:
    """Where the forecast starts and what is changed, in one line."""
    settings = dict(fields["settings"])
    if solution := fields["solution"]:
        settings[solution["setting"]] = solution["median"]
    changes = ", ".join(f"{key} = {value:.3g}" for key, value in settings.items())
    origin = f"From generation {fields['start']}" if fields["start"] else "A new run"
    subject = f" of {fields['condition']}" if fields["condition"] else ""
    return f"{origin}{subject}, with {changes or 'settings unchanged'}"


def terminal_summary(result: xr.Dataset) -> str:
    fields, last = forecast_summary(result), result.isel(generation=-1)
    lines = [_VERDICTS[fields["verdict"]], *(f"  {reason}" for reason in fields["reasons"]), ""]
    if fields["solution"]:
        lines += [_solution(fields["solution"], int(last["generation"])), ""]
    lines.append(f"{question(fields)}. At generation {int(last['generation'])}:")
    for name in result["measure"].to_numpy():
        median, low, high = (
            float(last[end].sel(measure=name)) for end in ("median", "low", "high")
        )
        bounds = "" if fields["verdict"] == "unreliable" else f" (90%: {low:.3g} to {high:.3g})"
        lines.append(f"  {name:<18}{_tidy(median):.3g}{bounds if high - low > 1e-6 else ''}")
    if fields["scores"] is not None:
        lines += ["", "Against the table:"]
        lines += [f"  {name:<18}{_score(entry)}" for name, entry in fields["scores"].items()]
    return "\n".join(lines)


def _tidy(value: float) -> float:
    return round(value, 9)


def _solution(solution: dict[str, Any], generation: int) -> str:
    setting, sure = solution["setting"], 0.95
    kept = [_MEANINGS.get(name, name) for name in solution.get("measures", [solution["measure"]])]
    aim = (
        f"{solution['keep']:.0%} of generation 0's {' and '.join(kept)} at generation {generation}"
    )
    if solution["reachable"] is None:
        return f"These data cannot tell which {setting} keeps {aim}."
    if solution["reachable"] < 1 - sure:
        return f"No value of {setting} keeps {aim}: the best keeps {solution['best_share']:.0%}."
    if solution["kept_anyway"] > sure:
        return f"Every value of {setting} keeps {aim}."
    median, low, high = (solution[end] for end in ("median", "low", "high"))
    words = f"To keep {aim}, {setting} must be {solution['direction']} {median:.3g}"
    words += f" (90%: {low:.3g} to {high:.3g})."
    if setting.startswith("synthetic_share") and solution["direction"] == "at most":
        words += f" That leaves at least {1 - median:.0%} for human text"
        words += f" ({1 - high:.0%} to {1 - low:.0%})."
    if len(kept) > 1:
        words += f" The limit is set by {_MEANINGS[solution['measure']]}."
    if solution["reachable"] < sure:
        words += f" With probability {1 - solution['reachable']:.0%}, no value is enough."
    return words


def _score(entry: dict[str, Any]) -> str:
    words = f"mean error {entry['mean_error']:.2g}, largest {entry['largest_error']:.2g}"
    if entry["largest_relative_error"] is not None:
        words += f" ({entry['largest_relative_error']:.3f} relative to generation 0)"
    if entry["coverage"] is not None:
        words += f"; {entry['coverage']:.0%} of {entry['cells']} values inside the 90% interval"
    return words
