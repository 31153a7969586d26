"""The agents, as the simulator that a fit of words runs forward."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..agents.ecology import Ecology
from ..inference.words.forward import Generation
from ..model.scenario.arms import Arm
from .fitted import scenario_of


def live(values: Mapping[str, Any], arm: Arm, sizes: np.ndarray, seed: int) -> Iterator[Generation]:
    """The agents under these settings, with texts of these `sizes`, the last of which is held."""
    designed = scenario_of({**values, "training_tokens": values["start_counts"].array.sum()}, arm)
    scenario = designed.model_copy(update={"synthetic_share": tuple(values["synthetic_share"])})
    ecology, rng = Ecology(scenario, seed=seed), np.random.default_rng(seed)
    trainer = ecology.trainers[0]
    text = before = trainer.counts
    try:
        while True:
            yield Generation(trainer.counts, trainer.distribution, text)
            size = int(sizes[min(ecology.generation + 1, len(sizes) - 1)])
            trainer.training_tokens = arm.training_tokens or size
            if arm.source == "model":
                text = rng.multinomial(size, trainer.with_bursts(trainer.distribution, size))
            ecology.step()
            if arm.source != "model":
                text = trainer.counts - before * (arm.data == "accumulate")
                if size < trainer.training_tokens:
                    text = rng.binomial(text.astype(np.int64), size / trainer.training_tokens)
            before = trainer.counts
    finally:
        ecology.dissolve()
