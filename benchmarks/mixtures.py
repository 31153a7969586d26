"""How well `machine_share` recovers a known share of model text.

    python benchmarks/mixtures.py FOLDER

FOLDER holds word counts derived from Liang et al. (2024), arXiv:2404.01268: `counts.csv.gz`
(field, word, human, ai) and `known_mixtures_CS.csv.gz` (alpha, word, count).
"""

import sys
from pathlib import Path

import interlock
import numpy as np
import pandas as pd
from interlock.text.machine import MARKER_RATIO, find_markers
from interlock.text.tally import Sample

SHARES = np.linspace(0, 0.25, 11)
TOKENS = 500_000


def held_out(references, ratio):
    """Errors on mixtures drawn from each field, with the other fields as references."""
    human, model = (
        references.pivot(index="word", columns="field", values=kind).fillna(0).astype(int)
        for kind in ("human", "ai")
    )
    random = np.random.default_rng(0)
    for field in human:
        others = (table.drop(columns=field).sum(axis=1).to_numpy() for table in (human, model))
        markers = find_markers(*others, list(human.index), ratio)
        ends = [(table[field] / table[field].sum()).to_numpy() for table in (human, model)]
        for share in SHARES:
            counts = random.multinomial(TOKENS, (1 - share) * ends[0] + share * ends[1])
            words = np.flatnonzero(counts)
            estimate, error = markers.share(Sample(words, counts[words], None, (), None))
            yield {"field": field, "miss": abs(estimate - share), "error": error}


def main(folder):
    references = pd.read_csv(folder / "counts.csv.gz", keep_default_na=False)
    print("Held-out fields: mean absolute error by the markers' least ratio")
    trials = {ratio: pd.DataFrame(held_out(references, ratio)) for ratio in (2, 4, 8, 16, 32)}
    errors = pd.DataFrame({ratio: t.groupby("field")["miss"].mean() for ratio, t in trials.items()})
    errors.loc["mean"] = errors.mean()
    print(errors.round(4).to_string())
    chosen = trials[MARKER_RATIO]
    covered = (chosen["miss"] < 1.645 * chosen["error"]).mean()
    print(f"At the ratio in use, {MARKER_RATIO:g}, 90% intervals cover {covered:.0%}\n")

    in_field = references["field"] == "CS"
    choices = {"CS": in_field, "all five fields": in_field | True, "the other four": ~in_field}
    for name, rows in choices.items():
        measured = interlock.measure(
            folder / "known_mixtures_CS.csv.gz",
            source="corpus",
            columns={"condition": "alpha", "date": "none"},
            human_reference=references[rows],
            model_reference=references[rows],
        ).squeeze()
        truth = measured["condition"].to_numpy().astype(float)
        estimate, error = measured["machine_share"].values, measured["machine_share_se"].values
        miss = abs(estimate - truth)
        print(f"Known mixtures, references from {name}: mean absolute error {miss.mean():.4f},")
        print(
            f"  {(miss < 1.645 * error).sum()} of {len(miss)} intervals cover:", estimate.round(3)
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
