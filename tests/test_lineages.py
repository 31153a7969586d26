"""The mechanisms that real lineages need, against theory and against the published runs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from interlock import read_table
from interlock.inference.fit import numerics
from interlock.inference.knowns import check_knowns
from interlock.inference.observation.prediction import predict
from interlock.inference.observation.problem import make_problem
from interlock.inference.prior import possible_extras
from interlock.inference.process.counts import EXACT, drawn
from interlock.inference.selection.rivals import compare_rivals
from scipy import stats

EXAMPLES = Path(__file__).parents[1] / "examples"


def problem_of(rows, **settings):
    table = read_table(rows, columns={"perplexity": "none"} if "perplexity" in rows else None)
    return make_problem(table, check_knowns(table, settings, {}))


def test_arrivals_are_binomial_poisson_and_negative_binomial_together():
    counts = np.arange(EXACT)
    parts = [stats.binom(5, 0.2), stats.poisson(0.3), stats.nbinom(0.4, 1 / 2.5)]
    expected = np.convolve(
        np.convolve(*(part.pmf(counts) for part in parts[:2])), parts[2].pmf(counts)
    )
    with numerics():
        found = drawn((1.0, -0.2), (0.3, 0.0), (0.6, 1.5))
    np.testing.assert_allclose(found.low, expected[:EXACT], rtol=1e-9)
    assert found.variance == pytest.approx(sum(part.var() for part in parts))


def test_only_a_lineage_of_real_text_has_a_finite_pool():
    rows = pd.read_csv(EXAMPLES / "trigram_origin.csv").query("condition == 'replace'")
    assert "finite pool" in possible_extras(problem_of(rows))[0]
    assert not possible_extras(problem_of(rows, zipf_exponent=1.1))[0]
    assert not possible_extras(problem_of(rows.drop(columns=["mediation", "mediation_se"])))[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "leaks", "allowed"), [("opt125m", True, 0.025), ("trigram_origin", False, 0.045)]
)
def test_mode_of_the_synthetic_runs_predicts_the_fresh_ones(name, leaks, allowed):
    """The benchmark does this with the whole posterior."""
    table = pd.read_csv(EXAMPLES / f"{name}.csv")
    with numerics():
        problem = problem_of(table.query("condition == 'replace'"))
        mode = compare_rivals(problem).best
        assert ("leak" in mode.structure.extras) == leaks
        for share, rows in table.query("synthetic_share < 1").groupby("synthetic_share"):
            runs = rows.pivot(index="generation", columns="series", values="coverage")
            course = mode.courses[0]._replace(synthetic_share=np.full(len(runs), share))
            found = predict(problem, course, mode.coordinates)[
                0, :, problem.outputs.index("coverage")
            ]
            assert np.abs(found / found[0] - (runs / runs.iloc[0]).mean(axis=1)).max() < allowed
