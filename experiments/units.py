"""Hook 5: Β, the gap between an audit at the certifying unit and at the ensemble."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ..agents.ecology import Ecology
from ..agents.members.writer import Writer
from ..model import rules
from ..model.errors import check_range, unknown_name
from ..model.scenario.settings import Scenario, ScenarioLike, load_scenario
from ..model.turning import BOUNDS, spread
from ..tables.writing.storage import record, resolve_seed
from .runner import Runner
from .thresholds import MOST_REPLICATES

UNIT_OF = {"opacity": "item", "mediation": "author", "signature": "sequence"}
UNIT_TOKENS = {"item": 30, "author": 1000, "sequence": 200}
QUANTITIES = ("vocabulary", "tail_vocabulary", "usage_covered")
_NULL_UNITS = 40


class _Unmediated(Writer):
    def step(self) -> None:
        self.mediation = 0.0
        self.post()


def unit_gap(
    scenario: ScenarioLike = "full-loop",
    *,
    generation: int = 10,
    unit_tokens: Mapping[str, int] | None = None,
    replicates: int = 50,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """Β for each component, against units whose size is chosen at random.

    A quantity is audited by how far the component moves its expected value in a unit of text,
    |with − without| ÷ the larger, between two runs that share their noise. Β is the absolute
    difference between that at the certifying unit and at the ensemble (a whole corpus), and
    `aggregate` is its root mean square over quantities. `null` is the aggregate at a unit whose
    size is log-uniform from one token to the ensemble, and `null_exceeds` is the share of those
    at least as large. Bounds are the median and the central 90% over replicates.
    """
    scenario = load_scenario(scenario, settings).changed({"generations": generation})
    seed, sizes = resolve_seed(seed), UNIT_TOKENS | dict(unit_tokens or {})
    ensemble = scenario.training_tokens
    for unit, size in sizes.items():
        if unit not in UNIT_TOKENS:
            raise unknown_name("unit", unit, UNIT_TOKENS)
        check_range(f"unit_tokens: '{unit}'", size, 1, ensemble)
    check_range("replicates", replicates, 1, MOST_REPLICATES)
    random_units = ensemble ** ((np.arange(_NULL_UNITS) + 0.5) / _NULL_UNITS)
    units = {name: np.r_[ensemble, sizes[unit], random_units] for name, unit in UNIT_OF.items()}
    audit = partial(_audit, scenario, seed, units)
    runner = Runner(workers=1, progress=progress)
    audits = runner.map(audit, range(replicates), label="Auditing units")
    distortion = np.array(audits)  # replicate, component, unit, quantity
    gaps = abs(distortion[:, :, 1:] - distortion[:, :, :1])
    aggregates = np.sqrt((gaps**2).mean(axis=-1))
    aggregate, null = aggregates[..., 0], aggregates[..., 1:]

    each, whole = ("bound", "component", "quantity"), ("bound", "component")
    return xr.Dataset(
        {
            "at_ensemble": (each, spread(distortion[:, :, 0])),
            "at_unit": (each, spread(distortion[:, :, 1])),
            "gap": (each, spread(gaps[:, :, 0])),
            "aggregate": (whole, spread(aggregate)),
            "null": (whole, spread(np.hstack(list(null)), 1)),
            "null_exceeds": (whole, spread((null >= aggregate[..., None]).mean(axis=-1))),
        },
        {"bound": list(BOUNDS), "component": list(UNIT_OF), "quantity": list(QUANTITIES)},
        record(
            "unit gap",
            scenario=scenario.to_mapping(),
            seed=seed,
            replicates=replicates,
            unit_tokens=sizes,
        ),
    )


def expected_quantities(
    text: np.ndarray, base: np.ndarray, tail_rank: int, sizes: np.ndarray
) -> np.ndarray:
    """QUANTITIES (columns) in a unit of each size (rows) drawn from the distribution `text`."""
    live = np.flatnonzero(text)
    log_absent = rules.floored_log(1 - text[live], 1e-300)
    weights = np.array([np.ones(live.size), live >= tail_rank, base[live]])
    return np.array([weights @ -np.expm1(size * log_absent) for size in sizes])


def _audit(
    scenario: Scenario, seed: int, units: Mapping[str, np.ndarray], replicate: int
) -> list[np.ndarray]:
    def lived(**change: Any) -> Ecology:
        return Ecology(scenario, seed=seed, replicate=replicate, **change).run()

    whole = lived()
    without = {
        "opacity": lived(settings={"synthetic_share": 0}),
        "mediation": lived(agents=_Unmediated),
        "signature": lived(settings={"key_tilt": 0}),
    }
    audits = []
    for component, other in without.items():
        place = (whole.base, scenario.tail_rank, units[component])
        present, absent = (expected_quantities(_text(x, component), *place) for x in (whole, other))
        audits.append(abs(present - absent) / np.maximum(np.maximum(present, absent), 1e-300))
        other.dissolve()
    whole.dissolve()
    return audits


def _text(ecology: Ecology, component: str) -> np.ndarray:
    """The text that is certified: the next corpus's mixture, human writing, or model output."""
    if component == "mediation":
        return rules.mixture(*ecology.recorder.human_text())
    if component == "signature":
        return ecology.blend(ecology.market)
    return np.dot(ecology.market, [rules.mixture(*ecology.next_text(t)) for t in ecology.trainers])
