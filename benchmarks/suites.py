"""Hook 8 on six public suites, beside an independent count of their word ranks.

    python benchmarks/suites.py FOLDER

FOLDER holds the files named below, and that count as `rank_audit.csv`.
"""

import sys
from pathlib import Path

import interlock
import numpy as np
import pandas as pd

SUITES = {
    "humaneval": ("HumanEval.jsonl.gz", 1),
    "gsm8k": ("gsm8k_test.jsonl", 1),
    "bbh": ("bbh.jsonl.gz", 1),
    "arena": ("arena_hard_v0.1.jsonl", 1),
    "mmlu": ("mmlu_test.csv.gz", 1),
    "hellaswag": ("hellaswag_val_full.txt.bz2", 6),
}


def main(folder):
    counted = pd.read_csv(folder / "rank_audit.csv", index_col="suite").iloc[:, -4:]
    rows = {}
    for suite, (name, lines) in SUITES.items():
        result = interlock.audit(folder / name, lines_per_item=lines, seed=1)
        shares = np.append(result["token_share"], result["tail_share"])
        rows[suite] = {"points from the count": 100 * abs(shares - counted.loc[suite]).max()}
        for view in result["view"].to_numpy():
            one = result.sel(view=view, bound="median")
            weights = "/".join(f"{100 * weight:.0f}" for weight in one["weights"].to_numpy())
            rows[suite][view] = f"{weights} at {one['detection_generation'].item():g}"
        rows[suite] |= {
            "half-life": one["half_life"].item(),
            "monotone runs": result["monotone_share"].item(),
            "any split": result["monotone_for_any_split"].item(),
        }
    print(pd.DataFrame.from_dict(rows, orient="index").round(2).to_string())
    print("90/9/1 reaches a lag of 0 at", result["reweighted"].sel(view="paper").to_numpy())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
