"""From a table to a posterior with its verdicts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import jax
import numpyro
import xarray as xr
from threadpoolctl import threadpool_limits

from ..model.errors import InputError
from ..model.progress import progress_bar
from ..model.rules import COLLAPSE_LEVEL
from ..model.scenario.arms import Arm, ArmsLike, read_arms
from ..model.scenario.changes import SettingValues
from ..tables.results.fit import FitRecord, TableSource
from ..tables.table import Table, read_table
from ..tables.writing.storage import resolve_seed
from .knowns import Priors, check_knowns
from .lineage import fitted_part, implied_settings
from .model import model_at
from .observation.problem import make_problem, without_lone_periods
from .posterior import draw
from .results import mode_record, to_tree
from .sampling.chains import DRAWS
from .selection.rivals import compare_rivals
from .selection.search import better_mode
from .summary import summarize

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
    priors: Priors | None = None,
    arms: ArmsLike | None = None,
    seed: int | None = None,
    draws: int = DRAWS,
    collapse_level: float = COLLAPSE_LEVEL,
    progress: bool = False,
) -> xr.DataTree:
    """Choose among rival models, sample the preferred one, check it and judge each quantity."""
    seed, priors = resolve_seed(seed), dict(priors or {})
    check_options(draws, collapse_level)
    whole, table, design, declared = _declared(table, arms, settings or {}, priors)
    knowns = check_knowns(table, declared, priors)
    checked: SettingValues = vars(knowns) | knowns.values
    with numerics(), progress_bar("Fitting", 4, progress) as advance:
        problem = make_problem(table, knowns)
        advance(0, "Comparing rival models")
        comparison = compare_rivals(problem)
        advance()
        drawn = draw(comparison.best, draws=draws, seed=seed, advance=advance)
        # The noise, the rivals and the verdicts rest on the mode, so it must be the draws' own.
        if better := better_mode(comparison.best, drawn.chains.derived.coordinates):
            comparison = compare_rivals(problem, better)
            drawn = draw(comparison.best, draws=draws, seed=seed, advance=advance)
        advance(2, "Checking what is identified")
        tree = to_tree(whole, drawn)
        tree.attrs = FitRecord(
            seed=seed,
            settings={key: checked.get(key, value) for key, value in declared.items()},
            priors={name: knowns.priors[name] for name in priors},
            distributions={name: type(one).__name__ for name, one in knowns.distributions.items()},
            # Defaults are stored too, so that a change in one cannot alter an old fit.
            arms={name: Arm(**arm.model_dump()) for name, arm in design.items()},
            draws=draws,
            summary=summarize(whole, table, comparison, drawn, tree, collapse_level),
            table=TableSource.model_validate(whole, from_attributes=True),
            mode=mode_record(comparison.best),
        ).to_attrs()
        return tree


def numpyro_model(
    table: Any,
    *,
    settings: Mapping[str, Any] | None = None,
    priors: Priors | None = None,
    mechanisms: Sequence[str] | None = None,
    arms: ArmsLike | None = None,
) -> Callable[[], None]:
    """The NumPyro model that `fit` samples, to be called with no arguments. See docs/numpyro.md.

    Large counts need double precision, so this turns on JAX's 64-bit mode.

    Args:
        table: As in `fit`, like `settings`, `priors` and `arms`.
        mechanisms: The optional ones that the model has, such as `["leak"]`. Name `"ratchet"` to
            have mediation answer diversity. By default the data choose, as in a fit.
    """
    _, fitted, _, settings = _declared(read_table(table), arms, settings or {}, priors or {})
    knowns = check_knowns(fitted, settings, priors or {}, mechanisms)
    with numerics():
        model, data = model_at(compare_rivals(make_problem(fitted, knowns)).best)
    numpyro.enable_x64()
    arrays = jax.device_put(data)
    return lambda: model(arrays)


def _declared(
    table: Table, arms: ArmsLike | None, settings: Mapping[str, Any], priors: Priors
) -> tuple[Table, Table, dict[str, Arm], SettingValues]:
    """The whole table, its fitted part, the arms, and the settings with those that they imply."""
    whole = without_lone_periods(table)
    design, settings = read_arms(arms, dict(settings), list(whole.rows["condition"].unique()))
    declared: SettingValues = (
        implied_settings(whole.measures, bool(design), settings, priors) | settings
    )
    return whole, fitted_part(whole, design, declared), design, declared
