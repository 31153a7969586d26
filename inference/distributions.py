"""The model's two distributions: a prior within soft walls, and a table's correlated cells."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import distributions
from numpyro.distributions import Distribution, biject_to, constraints
from numpyro.distributions.transforms import AffineTransform, ComposeTransform, Transform

from ..model.mechanisms.record import Parameter
from ..model.rules import Array, namespace
from .observation.noise import Noise
from .observation.problem import Cells
from .selection.laplace import DEGREES_OF_FREEDOM

_CANDIDATES = 128  # for each draw of a prior, whose probabilities are then off by under 0.01
SUPPORTS = {
    "linear": constraints.real,
    "log": constraints.positive,
    "remainder": constraints.less_than(1.0),
}


def pooled_normal(parameter: Parameter, mean: Array, sd: Array) -> Distribution:
    """Normal on the parameter's scale, and correlated between conditions if there are several."""
    normal = distributions.Normal(mean, sd)
    if mean.ndim:
        root = np.linalg.cholesky(parameter.pooling + (1 - parameter.pooling) * np.eye(len(mean)))
        normal = distributions.MultivariateNormal(mean, scale_tril=sd[0] * root)
    return distributions.TransformedDistribution(normal, biject_to(SUPPORTS[parameter.scale]))


class Walled(Distribution):
    """`prior` times exp(`log_weight`), up to a constant.

    Samplers see it in units of the `likely` range. They start within ±2, which for a temperature
    or a drift would otherwise be far past anything that the dynamics can run.
    """

    def __init__(self, prior: Any, log_weight: Callable[..., Array], likely: Array) -> None:
        self.prior, self.log_weight = prior, log_weight
        low, high = (onto := biject_to(prior.support)).inv(likely)
        scaled = ComposeTransform([AffineTransform((low + high) / 2, (high - low) / 2), onto])
        self._support = _Reached(prior.support, scaled)
        super().__init__(event_shape=prior.event_shape)

    @property
    def support(self) -> Any:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self._support

    def log_prob(self, value: Array, intermediates: Any = None) -> Array:
        weigh = jnp.vectorize(self.log_weight, signature="(n)->()" if self.event_dim else None)
        return self.prior.log_prob(value) + weigh(value)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        def resampled(key: Array) -> Array:
            keys = jax.random.split(key, _CANDIDATES + 2)
            candidates = self.prior.sample(keys[0], (_CANDIDATES,))
            weights = jax.vmap(self.log_weight)(candidates, keys[2:])
            return candidates[jax.random.categorical(keys[1], weights)]

        keys = jax.random.split(key, int(np.prod(sample_shape)))
        return jax.vmap(resampled)(keys).reshape(sample_shape + self.event_shape)


class _Reached(constraints.Constraint):
    """A support, with the map by which samplers reach it from the real line."""

    def __init__(self, support: constraints.Constraint, transform: Transform) -> None:
        self.support, self.transform, self._event_dim = support, transform, support.event_dim

    def __call__(self, x: Array) -> Array:
        return self.support(x)

    def feasible_like(self, prototype: Array) -> Array:
        return self.transform(jnp.zeros_like(prototype))

    def tree_flatten(self) -> Any:
        return (self.support, self.transform), (("support", "transform"), {})


biject_to.register(_Reached, lambda constraint: constraint.transform)


class Whitening(NamedTuple):
    """The noise at the pilot estimate. The table's cells run condition by condition.

    Attributes:
        matrices: Shape (conditions, most cells, most cells), padded with the identity. They turn
            a condition's residuals into independent one-step-ahead errors.
        slots: Each cell's place among conditions × most cells.
        lift: The bias that noise gives each cell's log.
        shares: Shape (cells, unstated errors). The share of a whitened cell's variance that each
            makes up at its `sizes`.
    """

    matrices: Array
    slots: Array
    lift: Array
    shares: Array
    sizes: Array

    def scales(self, errors: Array) -> Array:
        """Each whitened cell's standard deviation, with the unstated errors at these sizes."""
        return (1 + ((errors / self.sizes) ** 2 - 1) @ self.shares.T) ** 0.5

    def times(self, matrices: Array, values: Array) -> Array:
        """Each condition's matrix applied to its own cells, on the last axis of `values`."""
        xp, (conditions, most, _) = namespace(values, matrices), matrices.shape
        source = xp.minimum(
            self.slots.searchsorted(xp.arange(conditions * most)), len(self.slots) - 1
        )
        padded = values[..., source].reshape(-1, conditions, most).swapaxes(0, 1)
        product = (padded @ matrices.mT).swapaxes(0, 1)
        return product.reshape(*values.shape[:-1], -1)[..., self.slots]


def whitening_at(noise: Noise) -> Whitening:
    conditions = noise.problem.conditions
    most = max(len(condition.mean) for condition in conditions)
    errors = [index for index, part in enumerate(noise.parts) if part.kind == "error"]
    matrices, rows = np.tile(np.eye(most), (len(conditions), 1, 1)), []
    for index, (condition, whitener) in enumerate(zip(conditions, noise.whiteners, strict=True)):
        count = len(whitener)
        matrices[index, :count, :count], shares = whitener, np.zeros((count, len(errors)))
        for column, part in enumerate(errors):
            members, block = noise.blocks[index][part]
            shares[:, column] = whitener[:, members] ** 2 @ np.diag(block) * noise.sizes[part] ** 2
        lift = noise.targets[index] - condition.cells.scale(condition.mean)
        rows.append((index * most + np.arange(count), lift, shares))
    slots, lift, shares = map(np.concatenate, zip(*rows, strict=True))
    return Whitening(matrices, slots, lift, shares, noise.sizes[errors])


class Measurements(Distribution):
    """Cells in their own units, around their `expected` values, given the unstated `errors`.

    On the scale on which cells are compared, the one-step-ahead errors are independent Student's.
    """

    support: Any = constraints.real_vector  # pyright: ignore[reportIncompatibleMethodOverride]

    def __init__(self, expected: Array, errors: Array, cells: Cells, whitening: Whitening) -> None:
        self.cells, self.whitening = cells, whitening
        self.centre = cells.scale(expected) - whitening.lift
        self.student: Any = distributions.StudentT(DEGREES_OF_FREEDOM, 0, whitening.scales(errors))
        super().__init__(event_shape=expected.shape)

    def log_prob(self, value: Array, intermediates: Any = None) -> Array:
        matrices, residuals = self.whitening.matrices, self.cells.scale(value) - self.centre
        terms = self.student.log_prob(self.whitening.times(matrices, residuals))
        volume = jnp.log(jnp.diagonal(matrices, axis1=1, axis2=2)).sum()
        return (terms + jnp.log(self.cells.slope(value))).sum(axis=-1) + volume

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        roots, errors = (
            jnp.linalg.inv(self.whitening.matrices),
            self.student.sample(key, sample_shape),
        )
        return self.cells.unscale(self.centre + self.whitening.times(roots, errors))
