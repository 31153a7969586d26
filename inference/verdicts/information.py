"""What the data alone say: the information matrix, under a prior too wide to matter.

The reference prior is three times the default's width and has no walls, so that neither a
user's tight prior nor a physical bound can pass as identification.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import null_space, solve_triangular

from ...model import rules
from ...model.quantities import PLATEAUS, SHARES
from ...tables.results.fit import Spectrum
from ..observation.prediction import STEP, predict, slopes
from ..parameters import INDEX, NAMES, Z_90
from ..quantities import at_rest, courses_of, fresh_tail, thresholds
from ..selection.laplace import Mode, climb, locate, moved_to

WIDENING = 3.0  # far past any physical range, and near enough for the model to stay linear
ENDLESS = 1000.0  # this many times the data stands for "any amount"
# Measurements that could be added, with the error assumed: relative for w_H and g₀.
CANDIDATES = {"admission": 0.05, "novelty": 0.05, "synthetic_share": 0.01, "mediation": 0.01}
# Smaller values of these cannot be told from 0, so their logs are lifted by this much.
_NEAR_ZERO = {"p": 0.02, "alpha_star": 0.02, "pruning": 0.2} | dict.fromkeys(
    (*PLATEAUS, *SHARES), 0.02
)
_FINE = 1e-4  # of finite differences, above the tolerance to which a plateau is found


def on_log_scale(name: str, values: np.ndarray) -> np.ndarray:
    """Widths are ratios. Quantities that may be 0 are first lifted a little."""
    return np.log(np.maximum(values + _NEAR_ZERO.get(name, 1e-6), 1e-6))


def width(gradient: np.ndarray, information: np.ndarray) -> float:
    """The log ratio of the ends of the 90% interval of the quantity with this gradient."""
    variance = gradient @ np.linalg.solve(information + np.eye(len(gradient)), gradient)
    return 2 * Z_90 * float(np.sqrt(variance))


def width_at_default(gradient: np.ndarray, information: np.ndarray) -> float:
    """The same under the default prior."""
    return width(gradient / WIDENING, information / WIDENING**2)


@dataclass(frozen=True)
class Information:
    """Attributes:
    wide: The fitted point, in the z of the reference prior.
    """

    wide: Mode

    @classmethod
    def at(cls, point: Mode) -> Information:
        return cls(moved_to(point, point.structure, widen=WIDENING))

    @cached_property
    def matrix(self) -> np.ndarray:
        return self.wide.sensitivities.T @ self.wide.sensitivities

    def gradients(self, index: int) -> dict[str, np.ndarray]:
        """Of each quantity of one condition, on its log scale, by z."""
        problem, course = self.wide.problem, self.wide.courses[index]
        free, centre = self.wide.prior.free[index], self.wide.coordinates[index].copy()
        # p is flat past its ends, but the data's hold on it is not.
        for name, low, high in (("singleton_weight", 0.02, 1.0), ("temperature", 0.5, 0.998)):
            if free[INDEX[name]]:
                centre[INDEX[name]] = np.clip(centre[INDEX[name]], low, high)
        rows = np.vstack([centre, centre + _FINE * np.eye(len(NAMES))[free]])
        values = courses_of(problem, course, predict(problem, course, rows))
        synthetic = values["synthetic_share"]
        values |= thresholds(rows, course, synthetic, None)
        values |= at_rest(rows, course, problem.bands)
        values["inflow"] = rules.fresh_share(synthetic, 0.0, values["w_H"], values["g0"])
        values["drifted_floor"] = values["floor"] * fresh_tail(rows, course)
        values["drifted_inflow"] = values["inflow"] * fresh_tail(rows, course)
        loading = self.wide.prior.loading[index, free]
        logs = {name: on_log_scale(name, value) for name, value in values.items()}
        return {
            name: np.nan_to_num((log[1:] - log[0]) / _FINE) @ loading for name, log in logs.items()
        }

    @cached_property
    def without_column(self) -> dict[str, np.ndarray]:
        """The matrix had each measured column been left out."""
        problem, reduced = self.wide.problem, {}
        covariances = [*map(self.wide.noise.covariance, range(len(problem.conditions)))]
        for column in problem.measures:
            reduced[column] = np.zeros_like(self.matrix)
            rows = zip(problem.conditions, covariances, self.wide.linearized.jacobians, strict=True)
            for condition, covariance, jacobian in rows:
                kept = condition.cells.column != problem.outputs.index(column)
                if kept.any():
                    root = np.linalg.cholesky(covariance[np.ix_(kept, kept)])
                    whitened = solve_triangular(root, jacobian[kept], lower=True)
                    reduced[column] += whitened.T @ whitened
        return reduced

    def of_candidates(self, index: int) -> dict[str, np.ndarray]:
        """What each unmeasured candidate would add, taken at one condition's own generations."""
        problem, prior = self.wide.problem, self.wide.prior
        outputs, moved = slopes(
            problem, self.wide.courses[index], self.wide.coordinates[index], prior.free[index]
        )
        times, added = np.unique(problem.conditions[index].cells.generation), {}
        for name, error in CANDIDATES.items():
            column = problem.outputs.index(name)
            level = outputs[times, column]
            unit = level if name in ("admission", "novelty") else 1
            change = (moved[:, times, column] - level) / STEP / unit
            whitened = change.T @ prior.loading[index, prior.free[index]] / error
            if name not in problem.measures and whitened.any():
                added[name] = whitened.T @ whitened
        return added

    def confounders(self, gradient: np.ndarray, index: int) -> list[str]:
        """The parameters that this quantity trades off against, the closest first."""
        covariance = np.linalg.inv(self.matrix + np.eye(len(gradient)))
        loading = self.wide.prior.loading[index]
        own = gradient @ covariance @ gradient
        variances = np.einsum("pi,ij,pj->p", loading, covariance, loading) * own
        correlation = np.abs(loading @ covariance @ gradient) / np.sqrt(variances + 1e-300)
        return [NAMES[at] for at in np.argsort(-correlation) if correlation[at] > 0.5]

    def profile(self, gradient: np.ndarray, factor: float) -> list[float]:
        """The rise in deviance at `factor` below and above the mode, with the rest refitted."""
        wide, rises = self.wide, []
        across = null_space(gradient[None])
        easiest = np.linalg.solve(self.matrix + np.eye(len(gradient)), gradient)
        for shift in (-np.log(factor), np.log(factor)):
            start = wide.z + easiest * shift / (gradient @ easiest)
            held = gradient * (gradient @ start) / (gradient @ gradient)
            prior = wide.prior._replace(
                centre=wide.prior.coordinates(held),
                loading=wide.prior.loading @ across,
                wall_slope=wide.prior.wall_slope @ across,
            )
            with np.errstate(all="ignore"):
                best = climb(locate(wide.structure, prior, wide.noise, start @ across), 12, 0.05)
            rises.append(float(min(2 * (best.cost + held @ held / 2 - wide.cost), 1e4)))
        return rises

    def spectrum(self) -> Spectrum:
        """How many directions the data see, and the parameters in each of the others."""
        values, vectors = np.linalg.eigh(self.matrix)
        unseen = vectors[:, values < 1 / ENDLESS]
        loading = self.wide.prior.loading
        owner = np.abs(loading).sum(axis=0).argmax(axis=0)
        linked = np.abs(unseen @ unseen.T) > 0.05
        groups = {tuple(NAMES[p] for p in sorted({*owner[row]})) for row in linked if row.any()}
        rank, null = len(values) - unseen.shape[1], [list(group) for group in sorted(groups)]
        return Spectrum(parameters=len(values), rank=rank, null_directions=null)
