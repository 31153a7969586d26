"""A forecast beside what the same agents went on to do."""

import numpy as np
import xarray as xr

from ...agents.ecology import Ecology
from ...agents.members.society import AgentClasses
from ...model.scenario.settings import Scenario
from ...tables.results.forecast import ForecastRecord
from ..forecast.forecast import forecast
from ..truth import run_on

AHEAD = 20  # generations: half as many again as most cases fit


def forecast_coverage(
    fit: xr.DataTree, scenario: Scenario, last: int, seed: int, agents: AgentClasses
) -> float:
    """The share of later tail masses in the interval. NaN if the forecast is unreliable."""
    result = forecast(fit, generations=AHEAD)
    if ForecastRecord.from_attrs(result.attrs).verdict == "unreliable":
        return np.nan
    past = Ecology(scenario, seed=seed, agents=agents, settings={"generations": last}).run()
    future = run_on(past, AHEAD)
    tail, true = result.sel(measure="tail_mass"), future.datacollector.model_vars["tail_mass"]
    later = np.array(true[-AHEAD:])
    return float(((tail["low"] <= later) & (later <= tail["high"])).mean())
