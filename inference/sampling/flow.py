"""A triangular polynomial map, under which a curved ridge becomes a standard normal.

The first few coordinates are the loose ones, along the ridge. Each later coordinate has a mean
that is a cubic in them and a spread that is log-linear in them. Draws that mix slowly along a
ridge still mix quickly across it, so even a poor round of sampling teaches its shape.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from ...model.rules import Array, namespace

LOOSE = 7
_REACH = 5.0  # the polynomial levels off this many standard deviations out
_PENALTIES = (1e-3, 1e-2, 0.1, 1.0, 1e3)
# Each term's three factors, as positions in (1, loose coordinates...).
TERMS = np.array(list(combinations_with_replacement(range(LOOSE + 1), 3)))
_PICKS = np.eye(LOOSE + 1)[TERMS.T]


class Flow(NamedTuple):
    """w = mix·(u·exp(spread·s)) + mean·terms(s), where s is the loose part of u."""

    mix: Array
    spread: Array
    mean: Array

    def __call__(self, u: Array) -> tuple[Array, Array]:
        """w, and the log of the volume change up to a constant."""
        loose = _levelled(u)
        log_scale = loose @ self.spread.T
        scaled = u * namespace(u).exp(log_scale)
        return scaled @ self.mix.T + _terms(loose) @ self.mean.T, log_scale.sum(axis=-1)


def learn_flow(w: np.ndarray) -> tuple[Flow, np.ndarray]:
    """The flow that fits draws of shape (chains, draws, size), and those draws as u."""
    size = w.shape[-1]
    flow = Flow(np.zeros((size, size)), np.zeros((size, LOOSE)), np.zeros((size, len(TERMS))))
    u = np.zeros_like(w)
    for first in range(min(LOOSE + 1, size)):
        block = slice(first, first + 1 if first < LOOSE else size)
        loose, earlier = _levelled(u), TERMS.max(axis=1) <= first
        terms = _terms(loose)[..., earlier]
        coefficients = _ridge_regression(
            terms, w[..., block], TERMS[earlier].astype(bool).sum(axis=1)
        )
        flow.mean[block, earlier] = coefficients.T
        residual = w[..., block] - terms @ coefficients
        flow.mix[block, block] = root = _covariance_root(residual.reshape(-1, residual.shape[-1]))
        white = residual @ np.linalg.inv(root).T
        growth = np.einsum("cdi,cdl->il", white**2 - 1, loose) / white[..., 0].size
        flow.spread[block] = np.clip(0.35 * growth, -0.35, 0.35) * (np.abs(growth) > 0.15)
        u[..., block] = white * np.exp(-loose @ flow.spread[block].T)
    return flow, u


def _levelled(u: Array) -> Array:
    return _REACH * namespace(u).tanh(u[..., :LOOSE] / _REACH)


def _terms(loose: Array) -> Array:
    factors = [pick[:, 0] + loose @ pick[:, 1:].T for pick in _PICKS]
    return factors[0] * factors[1] * factors[2]


def _ridge_regression(terms: np.ndarray, targets: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Each target's curved terms are penalized as much as predicts a held-out chain best."""
    grams, moments = terms.mT @ terms, terms.mT @ targets
    weight = terms[..., 0].size * np.diag(np.choose(degrees, (0, 0, 1, 5)))
    fits, errors = [], []
    for penalty in _PENALTIES:
        gram = grams.sum(axis=0) + penalty * weight + 1e-3 * np.eye(len(degrees))
        others = np.linalg.solve(gram - grams, moments.sum(axis=0) - moments)
        errors.append(((targets - terms @ others) ** 2).sum(axis=(0, 1)))
        fits.append(np.linalg.solve(gram, moments.sum(axis=0)))
    return np.array(fits)[np.argmin(errors, axis=0), :, np.arange(targets.shape[-1])].T


def _covariance_root(residuals: np.ndarray) -> np.ndarray:
    draws, size = residuals.shape
    covariance, trust = residuals.T @ residuals / draws, draws / (draws + 4 * size)
    return np.linalg.cholesky(
        trust * covariance + (1 - trust) * np.diag(np.diag(covariance) + 0.01)
    )
