"""The scores of one case of `validate`."""

from typing import Any

import numpy as np
import pandas as pd

SCORED = ("alpha_star", "p", "floor", "margin", "alpha")
SMALL_P = 0.05  # below this, lineages outlive any series and p is hardly defined
_PAPER_CEILING = 0.9


def score(rows: pd.DataFrame) -> dict[str, Any]:
    """Counts of worlds. Coverage counts every fit, converged or not."""
    small = rows["p_true"] < SMALL_P
    usual = rows.loc[~small]
    mechanisms = [column.removesuffix("_on") for column in rows.columns if column.endswith("_on")]
    return {
        "worlds": len(rows),
        "converged": int(np.count_nonzero(rows["converged"])),
        "poor": int(np.count_nonzero(rows["fit"] == "poor")),
        "false_alarms": int(_false_alarm(rows).sum()),
        "quantities": _quantities(usual),
        "small_p": _quantities(rows.loc[small]),
        "low_ceiling": _quantities(usual.loc[usual["mediation_max"] <= _PAPER_CEILING]),
        **{question: _answers(rows, question) for question in ("outlook", "recovery")},
        "mechanisms": {
            name: {
                state: _counts(rows.loc[rows[f"{name}_on"] == is_on, f"{name}_status"])
                for state, is_on in (("on", True), ("off", False))
            }
            for name in mechanisms
        },
    }


def _false_alarm(rows: pd.DataFrame) -> Any:
    trapped = (rows["recovery"] == "trapped") & ~rows["true_recovery"].isin(["trapped", ""])
    return trapped | (rows["outlook"] == "collapses") & (rows["true_outlook"] == "holds")


def _quantities(rows: pd.DataFrame) -> dict[str, Any]:
    scores = {}
    for name in SCORED:
        low, high, true = (rows[f"{name}_{key}"].to_numpy(float) for key in ("low", "high", "true"))
        if not (scored := np.isfinite(true)).any():
            continue
        covered = (low <= true * (1 + 1e-9)) & (true <= high * (1 + 1e-9))
        claimed = scored & (rows[f"{name}_verdict"] == "identified").to_numpy()
        ratios = np.nan_to_num(high / np.maximum(low, 1e-9), nan=1e9)[scored]
        scores[name] = {
            "worlds": int(scored.sum()),
            "covered": int(covered.sum()),
            "identified_and_covered": int((claimed & covered).sum()),
            "median_ratio": float(np.median(ratios)),
            "median_error": float(
                np.median(
                    np.nan_to_num(
                        rows[f"{name}_median"].to_numpy(float) / np.maximum(true, 1e-9) - 1
                    )[scored]
                )
            ),
            "verdicts": _counts(rows.loc[scored, f"{name}_verdict"]),
        }
    return scores


def _answers(rows: pd.DataFrame, question: str) -> dict[str, int]:
    known = rows.loc[rows[f"true_{question}"] != ""]
    right = known[question] == known[f"true_{question}"]
    wrong = ~right & (known[question] != "undecided")
    return {
        "right": int(right.sum()),
        "wrong": int(wrong.sum()),
        "declined": int((~right & ~wrong).sum()),
    }


def _counts(values: Any) -> dict[str, int]:
    return {str(value): int(count) for value, count in sorted(values.value_counts().items())}
