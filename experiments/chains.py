"""Hook 3: along chains of mediation, does the signature outlive the provenance?"""

from collections.abc import Mapping, Sequence
from itertools import product
from statistics import NormalDist
from typing import Any

import numpy as np
import xarray as xr

from ..agents.ecology import Ecology
from ..model.compiled.streams import Streams
from ..model.errors import InputError
from ..model.scenario.settings import Scenario, ScenarioLike, load_scenario
from ..model.turning import BOUNDS, spread
from ..tables.writing.storage import record, resolve_seed
from .runner import Runner

DETECTED = NormalDist().inv_cdf(0.99)  # the keyholder's test has 1% false alarms
_RESAMPLES = 1000
MAX_GENERATIONS = 1_000_000  # in all chains together, which takes about an hour


def mediation_chains(
    scenario: ScenarioLike = "full-loop",
    *,
    label_rates: Sequence[float] = (0.5, 0.9, 1.0),
    key_tilts: Sequence[float] = (0.005, 0.04),
    marked_for: int = 5,
    hops: int = 30,
    replicates: int = 50,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """Mark `marked_for` generations, stop, and follow the last marked model's descendants.

    A hop is one generation: model text, as it is or through a writer, trains the next model.
    `traceable` is the share of the descended text that was labelled at every hop, where a label
    rate is the chance that machine text gets its label. `detected` is the share of replicates in
    which the keyholder still finds the mark in the model. Each lasts for the hops until it first
    falls below a half, with a 90% interval from resampling replicates, and `verdict` compares them.
    """
    scenario, seed = load_scenario(scenario, settings), resolve_seed(seed)
    if min(marked_for, hops, replicates - 1, len(label_rates), len(key_tilts)) < 1:
        raise InputError(
            "give 1 or more marked_for, hops, rates and tilts, and 2 or more replicates"
        )
    if not all(0 <= rate <= 1 for rate in label_rates) or min(key_tilts) <= 0:
        raise InputError("label_rates must be from 0 to 1, and key_tilts above 0")
    if len(key_tilts) * len(label_rates) * replicates * (marked_for + hops) > MAX_GENERATIONS:
        raise InputError(
            f"these chains are over the limit of {MAX_GENERATIONS:,} generations in all: "
            "lower hops, marked_for or replicates, or give fewer rates or tilts"
        )
    marked = {"generations": marked_for - 1, "curator.granularity": "fine"}
    worlds = [
        scenario.changed(marked | {"key_tilt": tilt, "curator.miss_rate": 1 - rate})
        for tilt, rate in product(key_tilts, label_rates)
    ]
    runner, tasks = Runner(workers=1, progress=progress), list(product(worlds, range(replicates)))
    chains = runner.map(lambda task: _follow(*task, seed, hops), tasks, label="Following chains")
    shape = (len(key_tilts), len(label_rates), replicates, 3, hops)
    traceable, information, z = np.array(chains).reshape(shape).transpose(3, 0, 1, 2, 4)

    resamples = Streams(seed).generator("resample")
    weights = resamples.multinomial(replicates, np.full(replicates, 1 / replicates), _RESAMPLES)
    provenance, signature = (_lasts(weights @ x / replicates) for x in (traceable, z > DETECTED))
    verdict = np.select(
        [(signature > provenance).mean(-1) >= 0.95, (provenance > signature).mean(-1) >= 0.95],
        ["signature", "provenance"],
        "undecided",
    )
    regime = ("key_tilt", "label_rate")
    return xr.Dataset(
        {
            "traceable": ((*regime, "hop"), traceable.mean(axis=2)),
            "label_information": ((*regime, "hop"), information.mean(axis=2)),
            "detected": ((*regime, "hop"), (z > DETECTED).mean(axis=2)),
            "residue_z": ((*regime, "replicate", "hop"), z),
            "provenance_hops": (("bound", *regime), spread(provenance, -1)),
            "signature_hops": (("bound", *regime), spread(signature, -1)),
            "verdict": (regime, verdict),
        },
        {
            "key_tilt": list(key_tilts),
            "label_rate": list(label_rates),
            "hop": np.arange(1, hops + 1),
            "bound": list(BOUNDS),
        },
        record(
            "mediation chains", scenario=scenario.to_mapping(), seed=seed, marked_for=marked_for
        ),
    )


def _follow(marked: Scenario, replicate: int, seed: int, hops: int) -> list[np.ndarray]:
    """The traceable share, the labels' information on the last hop, and the residue's z."""
    ecology = Ecology(marked, seed=seed, replicate=replicate).run()
    ecology.keyholder.key_tilt = 0.0
    for _ in range(hops):
        ecology.step()
    rows = ecology.finish().values
    mixing = slice(marked.generations, -1)  # a row's shares are those of the next corpus
    shaped = 1 - rows["fresh_share"][mixing]
    labelled = rows["labelled_share"][mixing]
    labelled = np.divide(labelled, shaped, out=np.zeros(hops), where=shaped > 0)
    return [labelled.cumprod(), rows["label_information"][mixing], rows["residue_z"][-hops:]]


def _lasts(curves: np.ndarray) -> np.ndarray:
    """The hops before each curve first falls below a half: infinite if it never does."""
    fallen = curves < 0.5
    return np.where(fallen.any(axis=-1), fallen.argmax(axis=-1), np.inf)
