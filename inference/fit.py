"""From a table to a posterior with its verdicts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import jax
import xarray as xr
from threadpoolctl import threadpool_limits

from ..model.errors import InputError
from ..model.progress import progress_bar
from ..model.rules import COLLAPSE_LEVEL
from ..model.scenario.arms import Arm, ArmsLike, read_arms
from ..tables.results.fit import FitRecord, TableSource
from ..tables.table import Table
from ..tables.writing.storage import resolve_seed
from .knowns import check_knowns
from .lineage import fitted_part, implied_settings
from .observation.problem import make_problem, without_lone_periods
from .posterior import prior_sample
from .results import mode_record, to_tree
from .sampling.chains import sample
from .selection.rivals import compare_rivals
from .summary import summarize

DRAWS = 500
MAX_DRAWS = 20_000


@contextmanager
def numerics() -> Iterator[None]:
    """Double precision, and one BLAS thread: on matrices this small, more only fight the chains."""
    with jax.enable_x64(True), threadpool_limits(1, "blas"):
        yield


def check_options(draws: int, collapse_level: float) -> None:
    if not 10 <= draws <= MAX_DRAWS:
        raise InputError(f"draws must be from 10 to {MAX_DRAWS:,} for each chain, not {draws}")
    if not 0 < collapse_level < 1:
        raise InputError(f"collapse_level must be between 0 and 1, not {collapse_level}")


def fit_table(
    table: Table,
    *,
    settings: Mapping[str, Any] | None = None,
    priors: Mapping[str, Sequence[float]] | None = None,
    arms: ArmsLike | None = None,
    seed: int | None = None,
    draws: int = DRAWS,
    collapse_level: float = COLLAPSE_LEVEL,
    progress: bool = False,
) -> xr.DataTree:
    """Choose among rival models, sample the preferred one, check it and judge each quantity."""
    seed, settings, priors = resolve_seed(seed), dict(settings or {}), dict(priors or {})
    check_options(draws, collapse_level)
    whole = without_lone_periods(table)
    design, settings = read_arms(arms, settings, list(whole.rows["condition"].unique()))
    settings = implied_settings(whole.measures, bool(design), settings, priors) | settings
    table = fitted_part(whole, design, settings)
    knowns = check_knowns(table, settings, priors)
    with numerics(), progress_bar("Fitting", 4, progress) as advance:
        problem = make_problem(table, knowns)
        advance(0, "Comparing rival models")
        comparison = compare_rivals(problem)
        point = comparison.best
        advance()
        drawn = sample(point, draws=draws, seed=seed, advance=advance)
        advance(2, "Checking what is identified")
        prior = prior_sample(point, seed)
        record = FitRecord(
            seed=seed,
            settings={
                key: knowns.values.get(key, getattr(knowns, key, value))
                for key, value in settings.items()
            },
            priors={name: knowns.priors[name] for name in priors},
            # Defaults are stored too, so that a change in one cannot alter an old fit.
            arms={name: Arm(**arm.model_dump()) for name, arm in design.items()},
            draws=draws,
            summary=summarize(whole, table, comparison, drawn, prior, collapse_level),
            table=TableSource.model_validate(whole, from_attributes=True),
            mode=mode_record(point),
        )
        return to_tree(record, whole, drawn, prior)
