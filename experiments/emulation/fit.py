"""The fit of free settings: the scenario that a table is held against, and its record."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ...agents.loading import code_digest
from ...agents.members.society import AgentClasses, own_classes
from ...inference.emulated.fit import fit_emulated
from ...inference.emulated.free import Free, Ranges
from ...inference.fit import COLLAPSE_LEVEL, DRAWS, check_options
from ...model.errors import InputError
from ...model.measures import SETTINGS
from ...model.scenario.changes import SettingValues, leaves, nested
from ...model.scenario.observation import Observation
from ...model.scenario.settings import Scenario, ScenarioLike, load_scenario
from ...tables.results.fit import FitRecord, TableSource
from ...tables.table import Table
from ...tables.writing.kept import Kept
from ..candidates import DEFAULT_CANDIDATES, candidate
from ..runner import Runner
from .simulator import idle_settings, simulating, with_free

MOST_GENERATIONS = 1_000
_AGENTS = ("writers", "curator", "trainers", "keyholder")


class World(NamedTuple):
    """A scenario, the user's own agents, and its free settings, which stand at their medians."""

    scenario: Scenario
    kinds: list[type]
    free: Free

    @classmethod
    def of(
        cls,
        scenario: ScenarioLike,
        settings: Mapping[str, Any] | None,
        agents: AgentClasses,
        free: Ranges,
    ) -> World:
        kinds = own_classes(agents)
        start = load_scenario(scenario, None, kinds)
        loaded, checked = with_free(start, settings or {}, free)
        return cls(loaded, kinds, checked)


def refuse_other_route(
    free: Ranges | None, of_free: Mapping[str, object], of_others: Mapping[str, object]
) -> None:
    """Refuse an option that was given, and that this kind of fit would not read."""
    for name, value in (of_others if free else of_free).items():
        if value is not None and value not in ([], {}, ()):
            raise InputError(
                f"--{name} does not go with --free, whose ranges and scenario are the whole model"
                if free
                else f"--{name} is for a fit of free settings: name them, as --free novelty=0.3..1"
            )


def measured_world(
    table: Table,
    scenario: ScenarioLike | None,
    settings: Mapping[str, Any] | None,
    agents: AgentClasses,
    free: Ranges,
) -> World:
    """What the table declares fills in what the user left unsaid, and must agree with the rest."""
    kinds, said = own_classes(agents), leaves(nested(settings or {})) | leaves(nested(free))
    given = load_scenario({} if scenario is None else scenario, None, kinds)
    declared: SettingValues = {key: x for key, x in table.declared.items() if key in SETTINGS}
    if table.base is not None:
        declared |= {"base": table.base, "types": len(table.base), "zipf_exponent": None}
    for key in [x for x in declared if x in given.model_fields_set and x not in said]:
        if key == "base":
            mine, its = given.base_distribution(), declared[key]
            agree = mine.shape == its.shape and np.allclose(mine, its, rtol=1e-3, atol=0)
        else:
            agree = declared[key] is not None and np.isclose(declared[key], getattr(given, key))
        if not agree:
            raise InputError(
                f"{table.name} was measured with another {key} than the scenario's: take that "
                f"out of the scenario, or choose with --set {key}=VALUE"
            )
    if "base" in {*declared, *said} or given.base is not None:
        declared = {key: x for key, x in declared.items() if key not in ("types", "zipf_exponent")}
    spoken = {key.partition(".")[0] for key in said}
    # The table's s is what was admitted. That is what was offered only if no agent steps in.
    plain = scenario is None and not (kinds or spoken & {*_AGENTS})
    if plain and "synthetic_share" in table.rows:
        rows: Any = table.rows
        shares = rows.groupby("generation")["synthetic_share"].mean().dropna()
        times = range(rows["generation"].max() + 1)
        declared["synthetic_share"] = np.interp(times, shares.index, shares)
    unsaid = {key: x for key, x in declared.items() if key not in spoken}
    return World.of(given, unsaid | dict(settings or {}), kinds, free)


def fit_free(
    table: Table,
    world: World,
    *,
    runner: Runner,
    out: str | Path | None = None,
    seed: int | None = None,
    draws: int = DRAWS,
    collapse_level: float = COLLAPSE_LEVEL,
) -> tuple[xr.DataTree, Kept]:
    """The fit, and its runs, which are to be tidied once it is written."""
    check_options(draws, collapse_level)
    if len(names := table.rows["condition"].unique()) > 1:
        raise InputError(
            f"one scenario is one condition, and this table has {', '.join(names)}: pick one "
            "with --where condition=NAME"
        )
    if (last := table.rows["generation"].to_numpy().max()) > MOST_GENERATIONS:
        raise InputError(f"a fit takes {MOST_GENERATIONS:,} generations, and this has {last:,}")
    candidates = {
        x: candidate(x, Observation()) for x in DEFAULT_CANDIDATES if x not in table.measures
    }
    scenario, kinds, free = world
    with simulating(*world, table, [*candidates], runner=runner, out=out, seed=seed) as agents:
        tree, summary = fit_emulated(
            table,
            free,
            agents,
            candidates=candidates,
            idle={} if kinds else idle_settings(scenario, free),
            seed=agents.kept.seed,
            draws=draws,
            collapse_level=collapse_level,
            advance=agents.advance,
        )
    tree.attrs = FitRecord(
        seed=agents.kept.seed,
        settings={},
        priors={},
        distributions=free.families,
        agents={kind.__name__: code_digest(kind) for kind in kinds},
        draws=draws,
        summary=summary,
        table=TableSource.model_validate(table, from_attributes=True),
        mode=None,
        scenario=agents.recipe.scenario.to_mapping(),
    ).to_attrs()
    return tree, agents.kept
