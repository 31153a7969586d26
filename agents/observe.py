"""`observe`: a run as the Hook 6 table that somebody measuring it would get."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..model.compiled.streams import Streams
from ..model.errors import InputError
from ..model.measures import ALL_TRACK_B, MEASURES, SETTINGS, TRACK_A
from ..model.scenario.casting import trainer_names, trainer_traits
from ..model.scenario.observation import Observation
from ..model.scenario.settings import Scenario
from ..tables.writing.storage import resolve_seed
from .results import Origin
from .sampling import sampled_measures

RELATIVE = (*ALL_TRACK_B, *(name for name in TRACK_A if MEASURES[name].logged))


def observe(
    run: xr.Dataset,
    *,
    columns: Sequence[str] | None = None,
    noise: float | Mapping[str, float] | None = None,
    sample_tokens: int | None = None,
    every: int | None = None,
    seed: int | None = None,
    agents: Any = None,
) -> pd.DataFrame:
    """Measure a simulated run, with noise, as a table that `fit` reads.

    An option left out comes from the scenario's `[observation]`, whose defaults are tail mass with
    3% noise, mediation ±0.01 and the exact synthetic share. `seed` defaults to the run's. A sample
    is drawn by living the run again, so a run of your own agents read from disk needs `agents`.
    """
    made = Origin.of(run)
    scenarios = [scenario for _, scenario in made.history]
    chosen = {"columns": columns, "noise": noise, "sample_tokens": sample_tokens, "every": every}
    plan = observation_plan(scenarios[-1], chosen)
    noise_seed = resolve_seed(made.seed if seed is None else seed)
    agents = agents or run.encoding.get("agents")
    run = run if "replicate" in run.dims else run.expand_dims("replicate")
    run = run.isel(generation=run["generation"].to_numpy() % plan.every == 0)
    generations = run["generation"].to_numpy()
    declared = _declared(scenarios)
    if not any(MEASURES[name].follows_rare_words for name in plan.columns):
        del declared["rare_count"]

    exact = {name: run[name].transpose("replicate", ...).to_numpy() for name in plan.columns}
    parts = []
    for place, replicate in enumerate(run["replicate"].to_numpy().tolist()):
        streams, sampled = Streams(noise_seed, replicate), {}
        table = {"generation": generations, "series": np.full(generations.size, replicate)}
        if plan.sample_tokens:
            sampled = sampled_measures(run.isel(replicate=place), plan, streams, agents)
        for name, values in exact.items():
            value, error = sampled.get(name, (values[place], 0.0))
            normal = streams.generator("noise", name).standard_normal(generations.max() + 1)
            value, added = _noisy(name, value, noise_of(name, plan), normal[generations])
            table[name] = value
            table[f"{name}_se"] = np.where(np.isnan(value), np.nan, np.hypot(error, added))
        parts.append(table)
    frame = pd.DataFrame({key: np.concatenate([part[key] for part in parts]) for key in parts[0]})
    if plan.sample_tokens:
        declared["sample_tokens"] = plan.sample_tokens
    return (frame if len(parts) > 1 else frame.drop(columns="series")).assign(**declared)


def observation_plan(scenario: Scenario, chosen: Mapping[str, Any]) -> Observation:
    """The scenario's observation with the choices that are not None, checked."""
    given = {name: value for name, value in chosen.items() if value is not None}
    if isinstance(given.get("columns"), str):
        given["columns"] = [given["columns"]]
    plan = scenario.changed({"observation": given}).observation or Observation()
    for name in given["noise"] if isinstance(given.get("noise"), Mapping) else ():
        if name not in plan.columns:
            raise InputError(f"noise is given for {name}, which is not among the columns: add it")
    if plan.sample_tokens and not set(plan.columns) & set(ALL_TRACK_B):
        raise InputError("sample_tokens would have no effect: choose a Track B column too")
    return plan


def _declared(scenarios: list[Scenario]) -> dict[str, float | None]:
    """The constants of the world, less any that did not hold throughout."""
    declared = {name: getattr(scenarios[-1], name) for name in SETTINGS}
    if scenarios[-1].base is not None:
        del declared["zipf_exponent"]
    trainers = [trainer_traits(s, name) for s in scenarios for name in trainer_names(s)]
    sizes = {trainer.training_tokens for trainer in trainers}
    declared["training_tokens"] = sizes.pop()
    if sizes or any(trainer.data == "accumulate" for trainer in trainers):
        del declared["training_tokens"]
    return declared


def noise_of(name: str, plan: Observation) -> float:
    """A column's noise: relative for those in RELATIVE, and absolute for the rest."""
    usual = 0.03 if name in RELATIVE else 0.0 if name == "synthetic_share" else 0.01
    return plan.noise.get(name, usual) if isinstance(plan.noise, dict) else plan.noise


def _noisy(
    name: str, value: np.ndarray, noise: float, normal: np.ndarray
) -> tuple[np.ndarray, np.ndarray | float]:
    """Readings and their standard errors, which must not give the true value away."""
    relative = name in RELATIVE
    read = value * np.exp(noise * normal - noise**2 / 2) if relative else value + noise * normal
    if MEASURES[name].range == (0, 1):
        read = read.clip(0, 1)
    return read, noise * read if relative else noise
