"""The posterior's mode and its Gaussian approximation, by damped Gauss–Newton steps.

It compares rival models, sets the noise, tells what is identified and gives the sampler guesses.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..observation.noise import Noise
from ..observation.prediction import STEP, predict, slopes
from ..observation.problem import Problem
from ..parameters import NAMES
from ..prior import Prior, Structure, make_prior
from ..process.dynamics import Inputs

DEGREES_OF_FREEDOM = 15.0  # of the Student errors, so that one odd cell cannot steer a fit


class Linearized(NamedTuple):
    """For each condition, the expected cells and their derivatives by z."""

    expected: list[np.ndarray]
    jacobians: list[np.ndarray]


@dataclass(frozen=True)
class Mode:
    """One model at one z."""

    structure: Structure
    prior: Prior
    noise: Noise
    z: np.ndarray
    linearized: Linearized

    @property
    def problem(self) -> Problem:
        return self.noise.problem

    @property
    def courses(self) -> list[Inputs]:
        return [self.structure.course(condition) for condition in self.problem.conditions]

    @property
    def coordinates(self) -> np.ndarray:
        return self.prior.coordinates(self.z)

    def run(self, index: int, coordinates: np.ndarray) -> np.ndarray:
        """One condition's expected outputs, for each row of `coordinates`."""
        return predict(self.problem, self.courses[index], coordinates)

    def path(self, index: int) -> dict[str, np.ndarray]:
        """One condition's expected outputs at this z, over its own generations."""
        outputs = self.run(index, self.coordinates[[index]])[0]
        return self.problem.by_name(outputs[: self.problem.conditions[index].last + 1])

    @property
    def residuals(self) -> list[np.ndarray]:
        return [t - e for t, e in zip(self.noise.targets, self.linearized.expected, strict=True)]

    @cached_property
    def errors(self) -> np.ndarray:
        """The standardized one-step-ahead errors of all conditions."""
        return np.concatenate([*map(np.matmul, self.noise.whiteners, self.residuals, strict=True)])

    @cached_property
    def sensitivities(self) -> np.ndarray:
        """Minus the errors' derivatives by z. Its Gram matrix is the data's information."""
        jacobians = self.linearized.jacobians
        return np.vstack([*map(np.matmul, self.noise.whiteners, jacobians, strict=True)])

    @property
    def misfit(self) -> float:
        """Minus the log likelihood, up to the noise's constant."""
        return (DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(self.errors**2 / DEGREES_OF_FREEDOM).sum()

    @cached_property
    def cost(self) -> float:
        cost = self.misfit + self.z @ self.z / 2 + self.prior.penalty(self.z)
        return cost if np.isfinite(cost) and np.isfinite(self.sensitivities).all() else np.inf

    def prior_derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The Hessian and gradient of the negative log prior."""
        slope, pressed = self.prior.wall_slope, expit(self.prior.walls(self.z))
        stiffness = pressed * (1 - pressed / 2)
        return np.eye(len(self.z)) + slope.T * stiffness @ slope, self.z + pressed @ slope

    @cached_property
    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The Gauss–Newton Hessian and the gradient of `cost`."""
        curvature, pull = self.prior_derivatives()
        weighted = (
            self.sensitivities.T * (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + self.errors**2)
        )
        return curvature + weighted @ self.sensitivities, pull - weighted @ self.errors

    @cached_property
    def smoothed_hessian(self) -> np.ndarray:
        """With each wall's curvature averaged over the posterior, and not taken at the mode."""
        slope = self.prior.wall_slope
        unwalled = np.eye(len(self.z)) + self.sensitivities.T @ self.sensitivities
        stiffness = np.zeros(len(slope))
        for _ in range(20):
            hessian = unwalled + slope.T * stiffness @ slope
            spread = np.sqrt(np.einsum("wi,iw->w", slope, np.linalg.solve(hessian, slope.T)) + 3)
            density = np.exp(-((self.prior.walls(self.z) / spread) ** 2) / 2) / (2.5 * spread)
            stiffness = (stiffness + np.minimum(density, 1.5 / spread**2)) / 2
        return unwalled + slope.T * stiffness @ slope

    def draws(self, count: int) -> np.ndarray:
        """Of z, from the Gaussian approximation. They are the same each time."""
        root = np.linalg.cholesky(np.linalg.inv(self.smoothed_hessian))
        return self.z + np.random.default_rng(0).standard_normal((count, len(self.z))) @ root.T

    @cached_property
    def log_evidence(self) -> float:
        """Laplace's estimate of the log marginal likelihood, if this is the mode."""
        slope, offset = self.prior.wall_slope, self.prior.wall_offset
        # The share of the prior that each wall leaves.
        inside = expit(-offset / np.sqrt(1 + np.pi / 8 * (slope**2).sum(axis=1)))
        volume = np.linalg.slogdet(self.derivatives[0])[1] / 2 + np.log(inside).sum()
        return self.noise.log_density - self.cost - volume


def locate(structure: Structure, prior: Prior, noise: Noise, z: np.ndarray) -> Mode:
    problem, linearized = noise.problem, Linearized([], [])
    rows = zip(problem.conditions, prior.coordinates(z), prior.free, prior.loading, strict=True)
    for condition, coordinates, free, loading in rows:
        outputs = slopes(problem, structure.course(condition), coordinates, free)
        expected, moved = map(condition.cells.read, outputs)
        linearized.expected.append(expected)
        linearized.jacobians.append((moved - expected).T / STEP @ loading[free])
    return Mode(structure, prior, noise, z, linearized)


def errors_at(point: Mode, z: np.ndarray) -> np.ndarray:
    """`point.errors` for each row of `z`."""
    coordinates, errors = point.prior.coordinates(z), []
    for index, condition in enumerate(point.problem.conditions):
        expected = condition.cells.read(point.run(index, coordinates[:, index]))
        errors.append((point.noise.targets[index] - expected) @ point.noise.whiteners[index].T)
    return np.nan_to_num(np.hstack(errors), nan=0.0, posinf=0.0, neginf=0.0)


def climb(point: Mode, steps: int = 60, tolerance: float = 0.01) -> Mode:
    """The nearest mode, by Levenberg and Marquardt's method."""
    damping = 1.0
    for _ in range(steps if np.isfinite(point.cost) else 0):
        hessian, gradient = point.derivatives
        step = -np.linalg.solve(hessian + damping * np.eye(len(gradient)), gradient)
        if -step @ gradient < tolerance:
            break
        step /= max(1.0, np.abs(step).max() / 1.5)
        with np.errstate(all="ignore"):  # a step into nonsense is refused like any other bad step
            trial = locate(point.structure, point.prior, point.noise, point.z + step)
            better = trial.cost < point.cost
        point, damping = (trial, damping / 5) if better else (point, max(8 * damping, 1.0))
    return point


def with_fitted_noise(point: Mode, rounds: int = 2) -> Mode:
    """Alternate between the noise along the course and the mode under that noise."""
    for _ in range(rounds):
        point = replace(point, noise=point.noise.along(point.courses, point.coordinates))
        for _ in range(8):
            before = point.noise.sizes
            noise = point.noise.resized(
                point.residuals, point.linearized.jacobians, *point.prior_derivatives()
            )
            point = replace(point, noise=noise)
            if np.allclose(noise.sizes, before, rtol=0.08, atol=0):
                break
        point = climb(point)
    return point


def moved_to(
    point: Mode, structure: Structure, start: np.ndarray | None = None, widen: float = 1.0
) -> Mode:
    """The same place under another structure. Freed parameters take their centre.

    Wherever `start` has a coordinate, that is taken instead.
    """
    prior = make_prior(point.problem, structure, widen)
    fresh = np.full(len(NAMES), np.nan) if start is None else start
    z = prior.nearest(np.where(point.prior.free & np.isnan(fresh), point.coordinates, fresh))
    return locate(structure, prior, point.noise, z)
