"""Is a text ecology that trains on its own output heading for collapse, and can you tell?

Names load on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

_NAMES = {
    "agents.curator": ["Curator"],
    "agents.ecology": ["Ecology"],
    "agents.keyholder": ["Keyholder"],
    "agents.observation": ["observe"],
    "agents.results": ["records"],
    "agents.simulation": ["resume", "simulate"],
    "agents.trainer": ["Trainer"],
    "agents.writer": ["Writer"],
    "experiments.auditing": ["audit"],
    "experiments.calibration": ["fit"],
    "experiments.designing": ["design"],
    "experiments.forecasting": ["forecast"],
    "experiments.reproduction": ["reproduce"],
    "experiments.sensitivity": ["sensitivity"],
    "experiments.studying": ["study"],
    "experiments.sweeping": ["sweep"],
    "experiments.thresholds": ["thresholds"],
    "experiments.tracking": ["tracks"],
    "experiments.validation": ["validate"],
    "inference.results": ["load_fit", "summary"],
    "model.errors": ["InputError"],
    "model.scenario": ["Scenario", "load_scenario"],
    "model.table": ["Table", "read_table"],
    "report.fit_figures": [
        "plot_chains",
        "plot_diversity",
        "plot_fit",
        "plot_prior_posterior",
        "plot_ridge",
        "plot_two_tracks",
    ],
    "report.fit_page": ["fit_page"],
    "report.measured": ["write_measured"],
    "text.measuring": ["measure"],
    "text.overlap": ["self_bleu"],
    "text.panels": ["panel"],
    "viewer.launch": ["explore"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
