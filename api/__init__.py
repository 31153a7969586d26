"""Is a text ecology that trains on its own output heading for collapse, and can you tell?

Names load on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

_NAMES = {
    "agents.members.curator": ["Curator"],
    "agents.ecology": ["Ecology"],
    "agents.members.keyholder": ["Keyholder"],
    "agents.observe": ["observe"],
    "agents.results": ["records"],
    "agents.simulate": ["resume", "simulate"],
    "agents.members.trainer": ["Trainer"],
    "agents.members.writer": ["Writer"],
    "experiments.audit": ["audit"],
    "experiments.fit": ["fit"],
    "experiments.chains": ["mediation_chains"],
    "experiments.design.design": ["design"],
    "experiments.forecast": ["forecast"],
    "experiments.reproduce.reproduce": ["reproduce"],
    "experiments.sweep.sensitivity": ["sensitivity"],
    "experiments.study": ["study"],
    "experiments.sweep.store": ["open_sweep"],
    "experiments.sweep.sweep": ["sweep"],
    "experiments.thresholds": ["thresholds"],
    "experiments.tracks": ["tracks"],
    "experiments.units": ["unit_gap"],
    "experiments.validate.validate": ["validate"],
    "inference.results": ["load_fit", "summary"],
    "model.errors": ["InputError"],
    "model.pruning": ["pruning_probability"],
    "model.scenario.settings": ["Scenario", "load_scenario"],
    "tables.table": ["Table", "read_table"],
    "report.design.figures": ["plot_generations", "plot_identifiability", "plot_narrowing"],
    "report.fit.figures": [
        "plot_chains",
        "plot_diversity",
        "plot_fit",
        "plot_prior_posterior",
        "plot_richness",
        "plot_ridge",
        "plot_two_tracks",
    ],
    "report.fit.page": ["fit_page"],
    "report.fit.terminal": ["terminal_summary"],
    "report.forecast.figures": ["plot_forecast"],
    "report.forecast.terminal": ["forecast_summary"],
    "report.measure": ["plot_measure", "write_measured"],
    "report.reproduce.figures": [
        "plot_divergence",
        "plot_excess",
        "plot_keys",
        "plot_probes",
        "plot_quality",
        "plot_tilts",
        "plot_velocity",
    ],
    "report.runs": ["plot_run", "plot_run_tracks", "plot_tail_loss", "plot_writer_half_lives"],
    "report.sweep": ["plot_sensitivity", "plot_sweep"],
    "report.reproduce.threshold_figures": ["plot_formula", "plot_hysteresis", "plot_phase"],
    "text.measure": ["measure"],
    "text.overlap": ["self_bleu"],
    "text.panel": ["panel"],
    "viewer.launch": ["explore"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if not isinstance(found, type):
        found = import_module(".model.arguments", __name__).checked(found)
        found.__module__ = __name__  # where pickle will look for it
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return sorted(_HOMES)
