"""Tests with power against a model that is wrong, as plain functions of arrays for any route.

`errors` are standardized, independent under the model and in order of time. `slopes`, of shape
(errors, parameters), are their derivatives, and `curvature` is the prior's precision.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

_FEWEST = 3  # errors on each side of a step: fewer are a matter for the test of size
_MOST_TIMES = 40  # at which a step is tried: it is never far from one of them
_ANY = 10.0  # in standard errors: a prior that leaves a step's size to the data
_ALLOWED = stats.chi2.ppf(0.9, 1)  # in variances: the square of half a 90% interval


class Foresight(NamedTuple):
    """How a fit without the later values predicts them.

    Attributes:
        errors: Of the later values, standardized by what the earlier ones leave in doubt.
        shift: From the whole fit's parameters to the earlier values' own.
        covariance: Of those parameters.
    """

    errors: np.ndarray
    shift: np.ndarray
    covariance: np.ndarray


class Change(NamedTuple):
    """One more parameter, whose prior is standard normal.

    Attributes:
        size, error: Its estimate and standard deviation.
        giving_way: How far the other parameters move for each unit of it.
    """

    log_bayes_factor: float
    size: float
    error: float
    giving_way: np.ndarray


def runs_p(errors: np.ndarray) -> float:
    """Do neighbours lean alike? The p-value is averaged over any draws on the first axes."""
    runs = (errors[..., 1:] * errors[..., :-1]).sum(axis=-1) / np.sqrt(errors.shape[-1])
    return float(2 * stats.norm.sf(np.abs(runs)).mean())


def size_p(errors: np.ndarray) -> float:
    """Are they too large? Averaged likewise."""
    return float(stats.chi2.sf((errors**2).sum(axis=-1), errors.shape[-1]).mean())


def at_their_best(errors: np.ndarray, slopes: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """The errors at the mode, from those at a point near it, about which the prior is taken."""
    return errors - slopes @ np.linalg.solve(slopes.T @ slopes + curvature, slopes.T @ errors)


def with_change(
    errors: np.ndarray, slopes: np.ndarray, curvature: np.ndarray, response: np.ndarray
) -> Change:
    """The evidence for a change that would move the errors by `response`, from the mode.

    A fit absorbs much of any change, which is why runs seldom show one. So it is measured against
    the part that no parameter could have absorbed.
    """
    absorbed = response @ slopes
    giving_way = -np.linalg.solve(slopes.T @ slopes + curvature, absorbed)
    precision = 1 + max(response @ response + absorbed @ giving_way, 0)
    size = -response @ errors / precision
    evidence = (precision * size**2 - np.log(precision)) / 2
    return Change(float(evidence), float(size), float(precision**-0.5), giving_way)


def step_p(errors: np.ndarray, slopes: np.ndarray, curvature: np.ndarray, own: np.ndarray) -> float:
    """Do the errors marked `own` shift from some time on? NaN if they are too few to say."""
    order, count = np.cumsum(own), int(own.sum())
    if count < 2 * _FEWEST:
        return np.nan
    times = np.unique(np.linspace(_FEWEST, count - _FEWEST, _MOST_TIMES).round())
    changes = [with_change(errors, slopes, curvature, _ANY * (own & (order > x))) for x in times]
    largest = max(abs(change.size) / change.error for change in changes)
    return float(min(2 * len(times) * stats.norm.sf(largest), 1))


def last_third(times: np.ndarray, least: int = 2) -> np.ndarray:
    """Marks the values of the last third of these times, but for the `least` that a fit needs."""
    distinct = np.unique(times)
    return np.isin(times, distinct[max(len(distinct) - round(len(distinct) / 3), least) :])


def foresight(
    errors: np.ndarray, slopes: np.ndarray, curvature: np.ndarray, later: np.ndarray
) -> Foresight:
    """Refit without the `later` errors, by a Gauss–Newton step from the mode, and predict them."""
    covariance = np.linalg.inv(slopes[~later].T @ slopes[~later] + curvature)
    # At the mode the pulls balance, so the later errors' is all that their removal releases.
    shift = covariance @ slopes[later].T @ errors[later]
    doubt = np.eye(later.sum()) + slopes[later] @ covariance @ slopes[later].T
    misses = errors[later] + slopes[later] @ shift
    return Foresight(np.linalg.solve(np.linalg.cholesky(doubt), misses), shift, covariance)


def unforeseen(misses: np.ndarray, variances: np.ndarray) -> float:
    """The root mean square of a prediction's misses, beyond what its 90% interval allowed for."""
    return float(np.sqrt(max(np.mean(misses**2 - _ALLOWED * variances), 0)))
