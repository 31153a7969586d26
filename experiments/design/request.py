"""The world that a design is made for, from a scenario or a fit, and its candidate measurements."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from ...agents.observe import RELATIVE, noise_of, observe
from ...agents.simulate import simulate
from ...inference.design.experiment import Experiment
from ...inference.knowns import check_knowns
from ...inference.lineage import fitted_part
from ...inference.observation.problem import make_problem
from ...inference.results import stored_mode, stored_table
from ...inference.selection.rivals import compare_rivals
from ...model.errors import InputError, check_range, unknown_name
from ...model.measures import DRIVERS, MEASURES
from ...model.scenario.observation import Observation
from ...model.scenario.settings import Scenario
from ...tables.results.design import Candidate, Declared
from ...tables.results.fit import FitRecord
from ..candidates import DEFAULT_CANDIDATES, candidate
from ..truth import measured_table

MAX_CELLS = 1_500  # candidates × generations measured
MAX_GENERATIONS = 300
MAX_SERIES = 100
FURTHER = 10  # generations planned after a fit's last, by default
_PILOTED = ("tail_mass", "mediation", "synthetic_share", "admission", "novelty")
_PILOTS = 9
_POOR_PILOT = 1.5  # root mean square error of the pilot's exact values, in standard errors


@dataclass(frozen=True)
class Request:
    """What the user asked for. None leaves a choice to the scenario or the fit."""

    candidates: Sequence[str] | None
    costs: Mapping[str, float]
    noise: Mapping[str, float]
    generations: int | None
    start: int | None
    series: int
    known: Mapping[str, Any]
    priors: Mapping[str, Sequence[float]]

    def listed(
        self, present: Sequence[str], observation: Observation, unread: Collection[str] = ()
    ) -> dict[str, Candidate]:
        """The candidates, in the table's order. By default they include the `present` plan."""
        given = [*self.costs, *self.noise]
        listed = [name for name in (*DEFAULT_CANDIDATES, *present) if name not in unread] + given
        names = listed if self.candidates is None else self.candidates
        for name in (*names, *given):
            if name not in MEASURES:
                raise unknown_name("candidate", name, MEASURES)
            if name in unread:
                raise InputError(f"this lineage's fit would not read {name}: leave it out")
            if name not in names:
                raise InputError(f"{name} has a cost or a noise but is no candidate: add it")
        for kind, values, most in (("cost", self.costs, 1e12), ("noise", self.noise, 1)):
            for name, value in values.items():
                if isinstance(value, bool) or not (isinstance(value, Real) and 0 <= value <= most):
                    raise InputError(
                        f"the {kind} of {name} must be from 0 to {most:g}, not {value!r}"
                    )
        if not {*names} - {*DRIVERS} and not {*present} - {*DRIVERS}:
            raise InputError("a fit needs a measure of the text: add a candidate such as tail_mass")
        usual = {name: candidate(name, observation) for name in MEASURES if name in names}
        return {
            name: replace(
                x,
                cost=float(self.costs.get(name, x.cost)),
                error=float(self.noise.get(name, x.error)),
            )
            for name, x in usual.items()
        }

    def of_scenario(
        self, scenario: Scenario
    ) -> tuple[Observation, dict[str, Candidate], np.ndarray]:
        """Its present plan, the candidates, and the generations to measure."""
        observation = scenario.observation or Observation()
        check_range("series", self.series, 1, MAX_SERIES)
        if observation.sample_tokens:
            raise InputError(
                "a design takes each candidate's whole error: leave observation.sample_tokens "
                "out, and include the sampling error in --noise"
            )
        present = observation.columns if self.candidates is None else ()
        candidates = self.listed(present, observation)
        times = self.schedule(0, scenario.generations, observation.every, len(candidates))
        if len(times) < 3:
            raise InputError(
                "a design needs at least three generations measured: raise --generations"
            )
        return observation, candidates, times

    def schedule(self, first: int, last: int, every: int, columns: int) -> np.ndarray:
        """The generations to measure, given the defaults for the `first` and the `last`."""
        first = first if self.start is None else self.start
        last = last if self.generations is None else self.generations
        if not 0 <= first <= last <= MAX_GENERATIONS:
            raise InputError(
                f"a design measures from generation {first} to {last}, and both must be in order "
                f"within 0 to {MAX_GENERATIONS}: change --from or --generations"
            )
        times = np.arange(-(-first // every) * every, last + 1, every)
        if len(times) * columns > MAX_CELLS:
            raise InputError(
                f"{columns} candidates at {len(times)} generations are over the limit of "
                f"{MAX_CELLS:,} cells: name fewer --candidates, or lower --generations"
            )
        return times


@dataclass(frozen=True)
class Setup:
    """`baseline` is the present plan's candidates. The later fit is told `known` and `priors`."""

    experiment: Experiment
    baseline: frozenset[str]
    known: Declared
    priors: Mapping[str, Sequence[float]]
    notes: list[str]


def of_scenario(scenario: Scenario, request: Request, seed: int) -> Setup:
    """The fit's own model closest to a pilot run of the agents stands for the truth."""
    observation, candidates, times = request.of_scenario(scenario)
    run = simulate(
        scenario, seed=seed, replicates=_PILOTS, settings={"generations": int(times[-1])}
    )
    # One run may have an unusual key or population, so take the one with the middling tail.
    order = np.argsort(np.log(run["tail_mass"].to_numpy() + 1e-12).mean(axis=1))
    run = run.isel(replicate=[int(order[_PILOTS // 2])])
    columns = list(dict.fromkeys((*candidates, *_PILOTED)))
    rows = observe(run, columns=columns, noise=0, every=1)
    for name in {*columns} - {"synthetic_share"}:
        error = noise_of(name, Observation())
        rows[f"{name}_se"] = error * (rows[name] if name in RELATIVE else 1)
    table = measured_table(rows, scenario)
    weights = {"probe_weights": list(scenario.probes.weights)}
    weights = weights if "weights" in scenario.probes.model_fields_set else {}
    known = weights | dict(request.known)
    knowns = check_knowns(table, known, request.priors)
    pilot = make_problem(table, check_knowns(table, _plain_values(scenario) | weights, {}))
    world = compare_rivals(pilot).best
    notes = []
    if np.sqrt(np.mean(world.errors**2)) > _POOR_PILOT:
        notes.append("The fit's model describes this scenario poorly, so trust no width here.")
    experiment = Experiment(world, 0, table, False, knowns, candidates, times, request.series)
    baseline = frozenset(observation.columns).intersection(candidates)
    return Setup(experiment, baseline, known, dict(request.priors), notes)


def of_fit(fit: xr.DataTree, condition: str | None, request: Request) -> Setup:
    """The fit's mode stands for the truth, and its table stays in every later fit."""
    made, whole, world = FitRecord.from_attrs(fit.attrs), stored_table(fit), stored_mode(fit)
    if not world.structure.loop:
        raise InputError(
            "this fit found no sign of the loop, so it gives no world to design for: design for a "
            "scenario that you think plausible, such as full-loop"
        )
    names = [each.name for each in world.problem.conditions]
    if condition is not None and condition not in names:
        raise unknown_name("condition", condition, names)
    if request.series != 1:
        raise InputError("a design from a fit continues the series in its table: drop --series")
    index = names.index(condition or names[0])
    seen = world.problem.conditions[index].last
    table = fitted_part(whole, made.arms, made.settings)
    unread = {*whole.measures} - {*table.measures}
    if made.arms or made.settings.get("synthetic_share") == 1:  # its design fixes the drivers
        unread |= ({*DRIVERS} - {*table.measures}) | {"synthetic_share"}
    candidates = request.listed(table.measures, usual_errors(table.rows, table.measures), unread)
    times = request.schedule(seen + 1, seen + FURTHER, 1, len(candidates))
    if times[-1] < seen:
        raise InputError(f"the fit's table reaches generation {seen}: raise --generations to that")
    known = {k: v for k, v in made.settings.items() if k not in request.priors}
    priors = {k: v for k, v in made.priors.items() if k not in request.known}
    known, priors = known | dict(request.known), priors | dict(request.priors)
    summary, notes = made.summary, []
    if summary.fit != "ok" or not summary.converged or summary.loop != "seen":
        notes.append(
            "This fit is poor, has not converged or shows no sign of the loop, so the world that "
            "the design takes as true may not be yours."
        )
    knowns = check_knowns(table, known, priors)
    experiment = Experiment(world, index, table, True, knowns, candidates, times, arms=made.arms)
    baseline = frozenset(table.measures).intersection(candidates)
    return Setup(experiment, baseline, known, priors, notes)


def _plain_values(scenario: Scenario) -> dict[str, float]:
    """What the pilot need not estimate, where no agent has a rule of its own for it."""
    values: dict[str, float] = (
        {} if isinstance(scenario.drift, tuple) else {"drift": scenario.drift}
    )
    if scenario.start == "healthy":
        values["initial_diversity"] = 1.0
    if not (scenario.trainers or scenario.trainer.model_fields_set):
        values["singleton_weight"] = scenario.singleton_weight
        if 0.5 <= scenario.temperature <= 1:
            values["temperature"] = scenario.temperature
        if not scenario.leak:
            values["leak"] = 0.0
    return values


def usual_errors(rows: Any, measures: Sequence[str]) -> Observation:
    """A column that goes on being measured keeps its median stated error."""
    errors = {
        name: (rows[f"{name}_se"] / (rows[name].abs() if name in RELATIVE else 1)).median()
        for name in measures
    }
    return Observation(noise={name: float(e) for name, e in errors.items() if e <= 1})
