"""The widths that `design` predicts, against real fits of tables from the agents.

A width is the log of the upper end of a 90% interval over its lower end. Each row compares the
prediction with the median over refits, each of a new run with new noise.
"""

import argparse
from collections import defaultdict
from functools import partial

import interlock
import numpy as np
from interlock.experiments.runner import Runner
from interlock.experiments.validate.worlds import drifting, from_prior
from interlock.inference.verdicts.information import on_log_scale

PRESENT = ["tail_mass", "mediation", "synthetic_share"]
NO_DRIFT = {"drift": 0.0}
TOLERANCE = 0.25
QUANTITIES = ("alpha_star", "split", "floor", "p", "margin")
# A scenario, what the fit is told, and its plans: a set's name, or the present plan ± a column.
CASES = {
    "full-loop": ("full-loop", {}, ["present plan", "+admission", "cheapest"]),
    "heterogeneous": ("heterogeneous", NO_DRIFT, ["present plan", "+novelty", "-synthetic_share"]),
    "retention": ("retention", {}, ["present plan", "+admission"]),
    "sparse": (
        {"extends": "ratchet", "singleton_weight": 0.5, "novelty": 0.7, "observation.every": 4},
        NO_DRIFT,
        ["present plan", "+admission"],
    ),
    "drawn": (from_prior(np.random.default_rng(11)), NO_DRIFT, ["present plan", "+novelty"]),
    "drifting": (drifting(np.random.default_rng(12)), {}, ["+admission", "+coverage"]),
    "tracks": ("unmarked-loop", {}, ["Track A alone", "Track B alone"]),
}


def predicted(result, plan):
    """The plan's columns, and its ratios, verdicts and mechanism verdicts."""
    names = ("ratio", "verdict", "mechanism_verdict")
    if plan in result["set"]:
        one = result.sel(set=plan)
        return list(one["candidate"].values[one["member"].values]), [one[name] for name in names]
    one = result.sel(candidate=plan[1:], view="with" if plan[0] == "+" else "without")
    columns = [*PRESENT, plan[1:]] if plan[0] == "+" else [c for c in PRESENT if c != plan[1:]]
    return columns, [one[f"candidate_{name}"] for name in names]


def refit(scenario, known, columns, seed):
    table = interlock.observe(interlock.simulate(scenario, seed=seed), columns=columns)
    fit = interlock.fit(table, settings=known, seed=seed)
    draws = {name: values.values.ravel() for name, values in fit["posterior"].items()}
    draws["split"] = draws["w_H"] / draws["g0"]
    widths = {
        name: np.ptp(np.quantile(on_log_scale(name, draws[name]), [0.05, 0.95]))
        for name in QUANTITIES
        if name in draws
    }
    return widths, interlock.summary(fit)


def compare(label, expected, fits, tally):
    ratios, verdicts, mechanisms = (part.to_series() for part in expected)
    cells = []
    for name in QUANTITIES:
        widths = [found[name] for found, _ in fits if name in found]
        if widths and ratios[name] > 1:
            error = np.log(ratios[name]) / np.median(widths) - 1
            tally[name].append(abs(error))
            cells.append(f"{name} {ratios[name]:.2f}/{np.exp(np.median(widths)):.2f} {error:+.0%}")
    print(f"{label:32}", "  ".join(cells), flush=True)
    for _, summary in fits:
        said = {name: entry["verdict"] for name, entry in summary["quantities"].items()}
        pairs = {
            name: (v, said[name] == "identified") for name, v in verdicts.items() if name in said
        }
        for name, verdict in mechanisms.items():
            pairs[name] = verdict, summary["mechanisms"][name]["status"] != "undecided"
        differ = [
            n for n, (v, known) in pairs.items() if v != "fixed" and (v == "identified") != known
        ]
        tally["verdicts"] += [name not in differ for name in pairs]
        tally["overclaims"] += [name for name in differ if pairs[name][0] == "identified"]
        if differ or not summary["converged"] or summary["fit"] != "ok":
            state = f"fit {summary['fit']}, converged {summary['converged']}"
            print(
                f"    {state}; differs on",
                ", ".join(f"{n} (predicted {pairs[n][0]})" for n in differ),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--refits", type=int, default=5)
    parser.add_argument("--workers", type=int)
    arguments, tally = parser.parse_args(), defaultdict(list)
    print("Each cell: predicted ratio / median fitted ratio, and the error in log width")
    with Runner(workers=arguments.workers) as runner:
        for case in arguments.cases:
            scenario, known, plans = CASES[case]
            result = interlock.design(scenario, known=known, worlds=0, seed=0)
            for plan in plans:
                columns, expected = predicted(result, plan)
                fit = partial(refit, scenario, known, [str(column) for column in columns])
                fits = runner.map(fit, range(1, 1 + arguments.refits))
                compare(f"{case}, {plan}", expected, fits, tally)
    for name in QUANTITIES:
        errors = np.array(tally[name])
        print(
            f"{name}: {(errors <= TOLERANCE).sum()} of {len(errors)} within {TOLERANCE:.0%}, "
            f"median error {np.median(errors):.0%}, largest {errors.max(initial=0):.0%}"
        )
    print(
        f"Identified or not: {sum(tally['verdicts'])} of {len(tally['verdicts'])} verdicts agree. "
        f"{len(tally['overclaims'])} were predicted identified and were not."
    )


if __name__ == "__main__":
    main()
