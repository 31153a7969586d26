"""A stored fit as something to explore: its measurements, its bands, and changes to its future."""

import json
import shlex
from collections.abc import Mapping
from functools import cached_property, lru_cache

import numpy as np
import xarray as xr

from ..experiments.fitted import FittedEcology
from ..experiments.forecast.changes import changed, check_changes, held
from ..experiments.forecast.forecast import forecast
from ..inference.fit import numerics
from ..inference.forecast.basis import MAX_GENERATIONS
from ..inference.results import load_fit
from ..model.errors import InputError
from ..model.scenario import casting
from ..model.scenario.changes import SettingValues, leaves
from ..model.scenario.settings import Scenario
from ..report.fit.conditions import ConditionFit, by_condition
from ..tables.results.fit import FitRecord
from .run import Plan
from .subject import Subject

_SETTINGS = {"alpha": "alpha", "w_H": "admission", "g0": "novelty"}  # by the fit's quantity
_AHEAD = (5, 20)  # the view looks as far ahead as the fit looks back, within these generations
_FAILURES = {
    "poor fit": "the model does not match the measurements",
    "unconverged": "its sampler did not converge",
    "no loop": "the measurements show no sign of training on model text",
}


class FittedSubject(Subject):
    """One condition of a fit. Changes act as in `forecast`, on a branch from a fitted generation.

    Rebuilding a condition takes seconds, so that waits until it is chosen.
    """

    runs = 20  # so that all but one of them is 95%

    def __init__(self, path: str, fit: ConditionFit, seed: int, own: Mapping[str, type]) -> None:
        self.path, self.fit, self.seed, self._own = path, fit, seed, own
        self.agents = tuple(own.values())
        self.name = f"fit: {fit.name}" if fit.name else "your fit"
        self.present = fit.answers.last_generation
        self.about = f"The ecology fitted in {path}, measured up to generation {self.present}."
        loose = fit.having("unidentified")
        self.unknown = tuple(_SETTINGS.get(x, x) for x in loose if x in {*_SETTINGS, *fit.free})
        if failure := fit.summary.failure:
            self.runs = 0
            self.warnings = (f"Nothing here is a finding, since {_FAILURES[failure]}.",)
        elif fit.answers.recovery == "undecided":
            self.warnings = (
                "The fit's report cannot tell whether a collapse would last if nothing changes. "
                f"It weighs more evidence than this page's {self.runs} runs.",
            )
        self._forecast = lru_cache(maxsize=64)(self._forecast_of)

    @cached_property
    def _ecology(self) -> FittedEcology:
        fitted = FittedEcology(self.fit.result, self.fit.name)
        fitted.own_classes(self.agents)  # or other agents would run in their name
        return fitted

    @cached_property
    def start(self) -> Scenario:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.plan({}, self.present).after

    def plan(self, changes: SettingValues, since: int, run: int | None = None) -> Plan:
        """The ecology that fits best is shown, and the other runs are draws of the posterior."""
        draw = None if run is None else run * self._ecology.draws // self.runs
        settings, last = self._split(changes)
        with numerics():
            before = held(self._ecology.scenario(draw), last)
        if any(key.startswith("writers.") for key in settings):  # a branch cannot add writers
            count = settings.get("writers.count", casting.USUAL_WRITERS)
            before = before.changed({"writers.count": count})
        first = since + bool(since)
        return Plan(before, changed(before, settings, first, 0.0), first, self.agents)

    def forecast(self, changes: SettingValues, since: int) -> xr.Dataset:
        """What `command` would write."""
        return self._forecast(json.dumps(changes), since)

    def command(self, changes: SettingValues, since: int) -> str:
        settings, last = self._split(changes)
        since = since if changes else self.present
        words = ["interlock", "forecast", self.path]
        words += ["--condition", self.fit.name] if self.fit.name else []
        words += ["--from", str(since), "--generations", str(last - since)]
        words += [word for name in self._own for word in ("--agent", name)]
        for key, value in settings.items():
            words += ["--set", f"{key}={json.dumps(value)}"]
        return shlex.join([*words, "--seed", str(self.seed), "--out", "forecast.csv"])

    def _forecast_of(self, changes: str, since: int) -> xr.Dataset:
        settings, last = self._split(json.loads(changes))
        asked: SettingValues = {"start": since, "generations": last - since, "seed": self.seed}
        asked |= {"condition": self.fit.name, "agents": self.agents}
        return forecast(self.fit.result, settings=settings, **asked)

    def _split(self, changes: SettingValues) -> tuple[SettingValues, int]:
        """The changes that a forecast takes, and the last generation."""
        settings = leaves(changes)
        last = settings.pop("generations", self.present + int(np.clip(self.present, *_AHEAD)))
        if type(last) is not int or not self.present < last <= self.present + MAX_GENERATIONS:
            raise InputError(
                f"generations must be a whole number past the last measured one, from "
                f"{self.present + 1} to {self.present + MAX_GENERATIONS}, not {last!r}"
            )
        return check_changes(settings), last


def conditions(path: str, seed: int | None, own: Mapping[str, type]) -> list[FittedSubject]:
    """Each condition of the fit stored at `path`. The seed is by default the fit's.

    `own` holds the user's agents, by their FILE.py:CLASS.
    """
    fit = load_fit(path)
    seed = FitRecord.from_attrs(fit.attrs).seed if seed is None else seed
    return [FittedSubject(path, condition, seed, own) for condition in by_condition(fit)]
