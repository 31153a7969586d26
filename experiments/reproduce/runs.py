"""The runs behind the paper's findings: its scenarios, many keys, and other conventions."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import qmc

from ...agents.ecology import Ecology
from ...model import turning
from ...model.scenario import changes
from ...model.scenario.settings import load_scenario
from ..runner import Runner

type Variant = tuple[str, Mapping[str, float | str]]  # a preset, and changes to it

MARK = 0.05  # the tilt of F4
CONTEXTS = 32
SCENARIOS = (
    "recursion",
    "ratchet",
    "remapping",
    "watermark",
    "unmarked-loop",
    "full-loop",
    "retention",
)
TILTS = (0.0, 0.02, MARK, 0.1, 0.2, 0.3)
KEYS: dict[str, Variant] = {
    "unmarked": ("unmarked-loop", {}),
    "fixed": ("unmarked-loop", {"key_tilt": MARK}),
    "rotating": ("unmarked-loop", {"key_tilt": MARK, "keyholder.key": "rotating"}),
    "context": ("unmarked-loop", {"key_tilt": MARK, "keyholder.contexts": CONTEXTS}),
}
# The paper's Track B is read off the trained model.
KEPT = {f"model_{name}": name for name in ("tail_mass", "entropy", "simpson")} | {
    name: name for name in ("recall_head", "recall_mid", "recall_tail", "quality")
}


class Convention(NamedTuple):
    """A value that the paper does not print, and the range over which it is varied."""

    meaning: str
    low: float
    high: float


CONVENTIONS = {
    "synthetic_share.start": Convention("s long before its rise", 0.0, 0.2),
    "synthetic_share.rate": Convention("steepness of the rise in s", 0.08, 0.3),
    "synthetic_share.midpoint": Convention("generation at which s is halfway", 5, 20),
    "alpha": Convention("ratchet gain α, in m = clip(1 − α·D)", 0.6, 1.5),
    "mediation_min": Convention("lowest m, and m without the ratchet", 0.05, 0.3),
    "mediation_max": Convention("highest m", 0.7, 1.0),
    "admission": Convention("w_H before any decay", 0.8, 1.0),
    "key_tilt": Convention("the full loop's own δ", 0.0, MARK),
    "turning_fall": Convention('the fall from generation 0 that "inflects" means', 0.02, 0.1),
}


def conventions() -> xr.Dataset:
    """Each convention, with the value that the presets give it."""
    values = changes.leaves(load_scenario("full-loop").to_mapping())
    values["turning_fall"] = turning.TURNING_FALL
    table = pd.DataFrame(list(CONVENTIONS.values()), pd.Index(list(CONVENTIONS), name="setting"))
    return table.assign(value=[values[key] for key in CONVENTIONS]).to_xarray()


def scenario_runs(runner: Runner, seed: int, replicates: int) -> xr.Dataset:
    """The seven presets, along (scenario, replicate, generation)."""
    variants = {name: (name, {}) for name in SCENARIOS}
    return _runs(runner, seed, "scenario", [variants] * replicates, "Seven scenarios")


def tilt_runs(runner: Runner, seed: int, replicates: int) -> xr.Dataset:
    """The δ-sweep on the loop."""
    variants = {tilt: ("unmarked-loop", {"key_tilt": tilt}) for tilt in TILTS}
    return _runs(runner, seed, "tilt", [variants] * replicates, "The δ-sweep")


def key_runs(runner: Runner, seed: int, keys: int) -> xr.Dataset:
    """F4's marked and unmarked loops, with a new key and new noise in each replicate."""
    runs = _runs(runner, seed, "key", [KEYS] * keys, "F4 over keys")
    return runs.assign_coords(signs=runs["signs"].sel(key="fixed", drop=True))


def convention_runs(runner: Runner, seed: int, settings: int) -> xr.Dataset:
    """Every scenario under a Latin hypercube of conventions: one setting and key a replicate."""
    _, low, high = zip(*CONVENTIONS.values(), strict=True)
    points = qmc.scale(qmc.LatinHypercube(len(low), rng=seed).random(settings), low, high)
    variants = [_under(dict(zip(CONVENTIONS, point, strict=True))) for point in points.tolist()]
    runs = _runs(runner, seed, "scenario", variants, "Other conventions")
    return runs.assign_coords(
        {key: ("replicate", column) for key, column in zip(CONVENTIONS, points.T, strict=True)}
    )


def _under(conventions: Mapping[str, float]) -> dict[str, Variant]:
    """The presets and F4's marked loop, each with the conventions that apply to it."""
    variants = {}
    for name in SCENARIOS:
        preset = load_scenario(name)
        settings = {key: x for key, x in conventions.items() if key != "turning_fall"}
        if preset.alpha is None:
            settings["mediation"] = settings.pop("mediation_min")
            del settings["alpha"], settings["mediation_max"]
        if not preset.key_tilt:
            del settings["key_tilt"]
        if name == "retention":
            del settings["mediation_max"]  # the paper prints this cap
        variants[name] = (name, settings)
    loop, settings = variants["unmarked-loop"]
    return variants | {"marked": (loop, settings | {"key_tilt": MARK})}


def _runs(
    runner: Runner, seed: int, axis: str, replicates: Sequence[Mapping[Any, Variant]], label: str
) -> xr.Dataset:
    results = runner.map(partial(_replicate, seed), list(enumerate(replicates)), label=label)
    values, signs = (np.array(part) for part in zip(*results, strict=True))
    runs = xr.DataArray(values, dims=("replicate", axis, "measure", "generation"))
    coords = {axis: list(replicates[0]), "measure": list(KEPT.values())}
    coords |= {name: np.arange(runs.sizes[name]) for name in ("replicate", "generation")}
    dataset = runs.assign_coords(coords).to_dataset("measure")
    return dataset.assign_coords(signs=(("replicate", axis), signs))


def _replicate(seed: int, task: tuple[int, Mapping[Any, Variant]]) -> tuple[list, list[str]]:
    """Each variant's series, and the key's signs on the two commonest types."""
    replicate, variants = task
    values, signs = [], []
    for preset, settings in variants.values():
        ecology = Ecology(preset, settings=settings, seed=seed, replicate=replicate).run()
        signs.append("".join("+" if x > 0 else "−" for x in ecology.keyholder.signs()[0, :2]))
        series = ecology.finish().values
        values.append([series[name] for name in KEPT])
    return values, signs
