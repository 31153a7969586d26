"""How often does a forecast's 90% interval hold what the agents go on to do?

    python benchmarks/forecasts.py [--worlds N]

Each world is simulated, observed with noise and fitted. It is then branched with each change.
"""

import argparse

import interlock
import numpy as np
import pandas as pd
from interlock.experiments.runner import Runner

FITTED, AHEAD = 20, 20
WORLDS = {
    "alpha": (0.8, 2.0),
    "mediation_max": (0.7, 0.99),
    "admission": (0.5, 1.0),
    "temperature": (0.96, 0.995),
    "singleton_weight": (0.0, 1.0),
}
CHANGES = {
    "nothing": {},
    "s capped at 0.45": {"synthetic_share.cap": 0.45},
    "s = 0.2, m at most 0.5": {"synthetic_share": 0.2, "mediation_max": 0.5},
    "w_H decays by 10%": {"admission_decay": 0.1},
    "singletons kept": {"singleton_weight": 1.0},
    "T = 0.95": {"temperature": 0.95},
    "four times the corpus": {"training_tokens": 4_000_000},
    "a sample of all corpora": {"trainer.data": "accumulate-subsample"},
    "a reused pool": {"trainer.human_text": "reuse"},
}
MEASURES = ["tail_mass", "coverage", "mediation"]
FORECAST = [*MEASURES, "vocabulary"]


def branched(world: interlock.Ecology, change: dict[str, float]) -> pd.DataFrame:
    """The agents' own future, with s held and any decay of w_H starting now, as in a forecast."""
    change = dict(change)
    share = min(world.row["synthetic_share"], change.pop("synthetic_share.cap", 1))
    settings = {"synthetic_share": share, "generations": FITTED + AHEAD} | change
    if not (decay := change.get("admission_decay")):
        return world.branch(settings).run().to_dataset()[FORECAST].isel(replicate=0).to_pandas()
    settings["admission_decay"], admission = 0.0, world.row["w_H"]
    for _ in range(AHEAD):
        admission *= 1 - decay
        world = world.branch(settings | {"admission": admission})
        world.step()
    return world.to_dataset()[FORECAST].isel(replicate=0).to_pandas()


def trial(seed: int) -> list[dict[str, object]]:
    rng = np.random.default_rng(seed)
    drawn = {name: rng.uniform(*ends) for name, ends in WORLDS.items()}
    scenario = interlock.load_scenario("ratchet", drawn | {"generations": FITTED})
    world = interlock.Ecology(scenario, seed=seed).run()
    table = interlock.observe(world.to_dataset(), columns=[*MEASURES, "synthetic_share"], seed=seed)
    fit, rows = interlock.fit(table, seed=seed), []
    for name, change in CHANGES.items():
        result = interlock.forecast(fit, generations=AHEAD, settings=change)
        truth = branched(world, change).loc[FITTED + 1 :, FORECAST]
        low, median, high = (result[end].to_pandas()[FORECAST] for end in ("low", "median", "high"))
        inside = (low - 1e-6 <= truth) & (truth <= high + 1e-6)
        rows.append({
            "world": seed,
            "change": name,
            "supported": interlock.forecast_summary(result)["verdict"] == "supported",
            **inside.mean().add_suffix(" inside"),
            "tail error": abs(median / truth - 1)["tail_mass"].iloc[-1],
            "tail width": ((high - low) / median)["tail_mass"].iloc[-1],
        })  # fmt: skip
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Check forecasts against the agents.")
    parser.add_argument("--worlds", type=int, default=30)
    with Runner(progress=True) as runner:
        trials = runner.map(trial, range(parser.parse_args().worlds), label="Forecasting worlds")
    found = pd.DataFrame([row for rows in trials for row in rows]).set_index("world")
    print(found.groupby("change", sort=False).mean().round(2).to_string())
    # Values within a world move together, so the worlds are the sample.
    inside = found.filter(like="inside").mean(axis=1).groupby("world").mean()
    print(f"All: {inside.mean():.0%} ± {inside.sem():.0%} inside the 90% interval")
