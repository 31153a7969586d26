"""Sobol' indices: which settings drive each outcome of a sweep."""

from pathlib import Path

import numpy as np
import xarray as xr
from scipy.stats import qmc, sobol_indices

from ...model.errors import InputError
from ...tables.results.sweep import SweepRecord
from ...tables.writing.storage import read_record, record
from .store import open_sweep

RESAMPLES = 400


def unit_samples(samples: int, settings: int, *, crossed: bool, seed: int) -> np.ndarray:
    """Scrambled Sobol' points in the unit cube, one a row.

    `crossed` gives Saltelli's design: sets A and B, then A with each column in turn from B.
    """
    points = qmc.Sobol(2 * settings, rng=seed).random(samples)
    first, second = points[:, :settings], points[:, settings:]
    if not crossed:
        return first
    swaps = np.eye(settings, dtype=bool)
    return np.vstack([first, second, *(np.where(swap, second, first) for swap in swaps)])


def sensitivity(sweep: xr.Dataset | str | Path) -> xr.Dataset:
    """The share of each outcome's variance that each ranged setting accounts for.

    `sweep` is the result or path of a sweep with `sensitivity = true`. `first_order` is the
    setting's share alone and `total_order` its share with every interaction, of the mean over
    replicates. Each has an `estimate`, and `low` and `high` from a 90% bootstrap.

    "Never" counts as the largest value that the outcome could take, and `censored` is the share
    of such runs. An outcome that is `undefined` in any run, or never varies, gets no indices.
    """
    result = sweep if isinstance(sweep, xr.Dataset) else open_sweep(sweep)
    made = SweepRecord.from_attrs(result.attrs)
    spec = made.spec
    if not spec.sensitivity:
        raise InputError("this sweep has no indices: run it with `sensitivity = true` and [ranges]")
    if not result["done"].all():
        raise InputError("this sweep is unfinished: run the same command again to finish it")

    runs, settings = ("sample", "replicate"), list(spec.ranges)
    values = result[spec.outcomes].to_dataarray("outcome").load()
    ceilings = xr.DataArray([made.ceilings[name] for name in spec.outcomes], dims="outcome")
    indices = xr.apply_ufunc(
        _indices,
        values.where(~np.isinf(values), np.sign(values) * ceilings).mean("replicate", skipna=False),
        kwargs={"settings": len(settings), "seed": made.seed},
        input_core_dims=[["sample"]],
        output_core_dims=[["order", "statistic", "setting"]],
        vectorize=True,
    )
    variables = {
        "first_order": indices.isel(order=0),
        "total_order": indices.isel(order=1),
        "censored": xr.ufuncs.isinf(values).mean(runs),
        "undefined": values.isnull().mean(runs),
    }
    found = xr.Dataset(variables, {"setting": settings, "statistic": ["low", "estimate", "high"]})
    attrs = record("sensitivity", sweep=read_record(result.attrs, "sweep"))
    return found.drop_attrs().assign_attrs(attrs)


def _indices(outcome: np.ndarray, settings: int, seed: int) -> np.ndarray:
    """Shape (order, statistic, setting), from one outcome over Saltelli's design."""
    sets = outcome.reshape(settings + 2, 1, -1)
    if np.isnan(sets).any() or np.ptp(sets[:2]) == 0:
        return np.full((2, 3, settings), np.nan)
    samples = sets.shape[-1]

    def estimate(rows: np.ndarray) -> np.ndarray:
        drawn = sets[..., rows]
        found = sobol_indices(func={"f_A": drawn[0], "f_B": drawn[1], "f_AB": drawn[2:]}, n=samples)
        return np.array([found.first_order, found.total_order])

    # SciPy's own bootstrap takes no seed, and fails on a setting that has no effect.
    resamples = np.random.default_rng(seed).integers(samples, size=(RESAMPLES, samples))
    low, high = np.quantile([estimate(rows) for rows in resamples], (0.05, 0.95), axis=0)
    return np.stack([low, estimate(np.arange(samples)), high], axis=1)
