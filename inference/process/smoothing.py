"""The path of the synthetic share between and behind its measurements."""

from itertools import product

import numpy as np
from scipy.optimize import least_squares

from ...model import rules

_SCALES = (1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3)
_CURVE_SD = np.array([1.0, 1.0, 10.0, 0.5])  # start, end, rate and midpoint, time being in spans


def smooth_kernel(times: np.ndarray, length: float) -> np.ndarray:
    """The Matérn 3/2 correlation."""
    gap = np.sqrt(3) * np.abs(times[:, None] - times) / length
    return (1 + gap) * np.exp(-gap)


def smooth_share(
    generations: np.ndarray, values: np.ndarray, errors: np.ndarray, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of s at generations 0 to `length` − 1.

    Exact values with no gap are used as they are. Otherwise s is a logistic curve plus a smooth
    departure, whose size is estimated along with any unknown (NaN) errors.
    """
    certain = np.zeros((length, length))
    if len(values) > generations.max() and (errors == 0).all():
        return np.interp(np.arange(length), generations, values), certain
    if np.ptp(values) == 0 and not (errors > 0).any():
        return np.full(length, values[0]), certain

    times = np.arange(length) / max(generations.max(), 1)
    guess = np.array([values[0], values[-1], 5.0, 0.5])
    weight = 1 / np.maximum(np.nan_to_num(errors, nan=0.003), 1e-3)

    def misfit(curve: np.ndarray) -> np.ndarray:
        fitted = rules.logistic(times[generations], *curve)
        return np.r_[(fitted - values) * weight, (curve - guess) / _CURVE_SD]

    curve = least_squares(misfit, guess).x
    path = rules.logistic(times, *curve)
    moved = [rules.logistic(times, *(curve + 1e-6 * step)) for step in np.diag(_CURVE_SD)]
    slopes = (np.array(moved) - path) / 1e-6
    of_curve, of_departure = slopes.T @ slopes, smooth_kernel(times, 0.25)
    seen, residual = np.ix_(generations, generations), values - path[generations]

    def covariances(departure: float, unknown: float) -> tuple[np.ndarray, np.ndarray]:
        prior = of_curve + departure**2 * of_departure
        return prior, prior[seen] + np.diag(np.nan_to_num(errors, nan=unknown) ** 2 + 1e-8)

    def evidence(scales: tuple[float, float]) -> float:
        root = np.linalg.cholesky(covariances(*scales)[1])
        favour = -0.1 * np.log(scales[0] / 0.01) ** 2  # too few points must not prove a logistic
        misfit = (np.linalg.solve(root, residual) ** 2).sum() / 2
        return favour - np.log(np.diag(root)).sum() - misfit

    unknowns = np.geomspace(1e-4, 0.2, 20) if np.isnan(errors).any() else (0.0,)
    prior, total = covariances(*max(product(_SCALES, unknowns), key=evidence))
    gain = np.linalg.solve(total, prior[generations]).T
    return np.clip(path + gain @ residual, 0, 1), prior - gain @ prior[generations]
