"""How often each decision rule gives each result, in worlds lived by the agents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import binomtest

from ...agents.observe import observe
from ...agents.simulate import simulate
from ...model.scenario.settings import Scenario, load_scenario
from ...model.traits import Logistic
from ...tables.results.design import Decision, Rate, Rates, Rules
from ..reproduce.runs import MARK
from ..runner import Runner
from .hypotheses import HYPOTHESES, MAIN, RECALLS, RETENTION, UNMARKED, score

MAX_WORLDS = 10_000


class Case(NamedTuple):
    """The variant of the scenario that each arm lives in. `tied` makes the tracks turn alike."""

    variants: dict[str, str]
    tied: bool = False


# For each hypothesis, the case in which the paper expects it, then those in which it is false.
_LAG = [Case({MAIN: "given"}, tied) for tied in (False, True)]
_CASES = {
    "F1": _LAG,
    "F2": [Case({MAIN: name}) for name in ("coupled", "steady mediation", "steady admission")],
    "F3": _LAG,
    "F4": [Case({MAIN: name, UNMARKED: "unmarked"}) for name in ("marked", "unmarked")],
    "F5": [Case({RETENTION: name}) for name in ("retention", "eroding")],
}


@dataclass(frozen=True)
class PowerAnalysis:
    """The planned measurements of a scenario: each column's `noise` and `generations`."""

    scenario: Scenario
    noise: Mapping[str, float]
    generations: Mapping[str, Sequence[int]]
    series: int
    rules: Rules
    seed: int

    @property
    def testable(self) -> list[str]:
        return [
            name
            for name, hypothesis in HYPOTHESES.items()
            if all({*columns} <= {*self.noise} for columns in hypothesis.needs.values())
        ]

    def rates(self, worlds: int, runner: Runner) -> dict[str, Rates]:
        """Each testable hypothesis's shares of results, and its worst false-positive rate."""
        if not self.testable:
            return {}
        scored = runner.map(self.world, range(worlds), label="Simulating the plan", batch=5)
        rates = {}
        for name in self.testable:
            expected, *nulls = np.array([world[name] for world in scored]).T
            false = max(int((null == "supported").sum()) for null in nulls)
            rates[name] = Rates(
                power=_rate(int((expected == "supported").sum()), worlds),
                false_positive_rate=_rate(false, worlds),
                results={x: float(np.mean(expected == x)) for x in get_args(Decision.__value__)},
            )
        return rates

    def world(self, number: int) -> dict[str, list[Decision]]:
        """Each testable hypothesis's result in each of its cases."""
        variants = self._variants

        @cache
        def run(name: str, control: bool) -> xr.Dataset:
            first = (2 * number + control) * self.series  # a control has chance of its own
            replicates = range(first, first + self.series)
            return simulate(variants[name], seed=self.seed, replicates=replicates)

        @cache
        def rows(name: str, control: bool, tied: bool) -> pd.DataFrame:
            alike = next(other for other in variants if variants[other] == variants[name])
            return self._measured(_in_step(run(alike, control)) if tied else run(alike, control))

        def result(name: str, case: Case) -> Decision:
            arms = {arm: rows(x, arm == UNMARKED, case.tied) for arm, x in case.variants.items()}
            return score(name, arms, self.rules).result

        return {name: [result(name, case) for case in _CASES[name]] for name in self.testable}

    def _measured(self, run: xr.Dataset) -> pd.DataFrame:
        rows = observe(run, columns=list(self.noise), noise=self.noise, every=1)
        for name, times in self.generations.items():
            rows[name] = rows[name].where(rows["generation"].isin(times))
        return rows.assign(condition="", series=rows.get("series", 0))

    @cached_property
    def _variants(self) -> dict[str, Scenario]:
        """The scenario with each mechanism in or out. One that it lacks takes the paper's value."""
        first, last = (end(map(end, self.generations.values())) for end in (min, max))
        paper, rules = load_scenario("full-loop"), self.rules
        given = _changed(self.scenario, generations=last, observation=None)
        ratchet = {} if given.alpha is not None else {"alpha": paper.alpha, "mediation": None}
        coupled = _changed(
            given, admission_decay=given.admission_decay or paper.admission_decay, **ratchet
        )
        retention = _changed(
            given,
            synthetic_share=_capped(given.synthetic_share, rules.synthetic_cap),
            mediation=_capped(given.mediation, rules.mediation_cap),
            mediation_min=min(given.mediation_min, rules.mediation_cap),
            mediation_max=min(given.mediation_max, rules.mediation_cap),
            admission_decay=0.0,
        )
        quarter = max((last - first) / 4, 1)
        erosion = float(np.log(1 - 2 * rules.smallest_change) / quarter)
        return {
            "given": given,
            "coupled": coupled,
            "steady mediation": _changed(coupled, mediation_max=coupled.mediation_min),
            "steady admission": _changed(coupled, admission_decay=0.0),
            "marked": _changed(given, key_tilt=given.key_tilt or MARK),
            "unmarked": _changed(given, key_tilt=0.0),
            "retention": retention,
            "eroding": _changed(retention, drift=erosion),
        }


def _changed(scenario: Scenario, **settings: Any) -> Scenario:
    """Unlike `Scenario.changed`, this lets a setting lie idle once its mechanism is out."""
    kept = {name: getattr(scenario, name) for name in scenario.model_fields_set}
    return Scenario.model_validate(kept | settings)


def _capped(schedule: Any, cap: float) -> Any:
    if isinstance(schedule, Logistic):
        return schedule.model_copy(update={"cap": min(schedule.cap, cap)})
    return None if schedule is None else np.minimum(schedule, cap).tolist()


def _in_step(run: xr.Dataset) -> xr.Dataset:
    """The hardest null for a lag is a tie: each series becomes a copy of what it must trail."""
    tail = run["tail_mass"] / run["tail_mass"].max("generation")
    return run.assign(dict.fromkeys(RECALLS, run["benchmark"]) | {"benchmark": 0.9 * tail})


def _rate(count: int, worlds: int) -> Rate:
    low, high = binomtest(count, worlds).proportion_ci(0.9)
    return Rate(estimate=count / worlds, low=round(low, 4), high=round(high, 4))
