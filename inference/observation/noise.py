"""Everything that stands between the expected course and a measured cell, as one covariance.

It is a sum of parts: stated errors, unstated errors, process noise, and a smooth discrepancy
for what the model leaves out. The parts' sizes are estimated by maximum marginal likelihood.
The discrepancy is capped, so that a wrong model shows as a poor fit and is not explained away.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ...model.measures import ALL_TRACK_B, MEASURES
from ..process.dynamics import Inputs
from ..process.smoothing import smooth_kernel
from .problem import Condition, Problem
from .process_noise import ProcessNoise, process_covariance

DISCREPANCY_CAP = 0.04  # small, so that it cannot stand in for a missing mechanism
_FIRST_SIZE = 0.03  # generous, so that the first search is not caught by a narrow mode
UNCALIBRATED = tuple(name for name, measure in MEASURES.items() if measure.own_scale)


class Part(NamedTuple):
    """One part of the covariance, whose size has a scaled inverse chi-squared prior.

    Attributes:
        kind: `error`, `wander`, `offset`, `trend`, `gain` or `process`.
        firmness: The prior's degrees of freedom.
    """

    kind: str
    column: str
    usual: float
    cap: float
    firmness: float = 1.0


type Block = tuple[np.ndarray, np.ndarray]  # which cells, and their covariance at size 1


@dataclass(frozen=True)
class Noise:
    """Attributes:
    blocks: For each condition, each part's block.
    fixed: For each condition, the covariance that has no size to estimate.
    nuisance: For each condition, if any, the covariance from parameters that are not sampled.
    """

    problem: Problem
    parts: tuple[Part, ...]
    sizes: np.ndarray
    blocks: tuple[tuple[Block, ...], ...]
    fixed: tuple[np.ndarray, ...]
    nuisance: tuple[np.ndarray, ...] = ()

    @cached_property
    def whiteners(self) -> list[np.ndarray]:
        """Matrices that turn residuals into independent one-step-ahead errors."""
        roots = (np.linalg.cholesky(self.covariance(index)) for index in range(len(self.fixed)))
        invert = partial(solve_triangular, lower=True, check_finite=False)
        return [invert(root, np.eye(len(root))) for root in roots]

    @cached_property
    def targets(self) -> list[np.ndarray]:
        """The measured cells on their scale, less the bias that noise gives a log."""
        targets = []
        for index, condition in enumerate(self.problem.conditions):
            lift = np.minimum(np.diag(self.covariance(index, chance_only=True)), 1.0) / 2
            targets.append(condition.cells.scale(condition.mean) + condition.cells.logged * lift)
        return targets

    def of_condition(self, index: int) -> Iterator[tuple[Part, float, Block]]:
        return zip(self.parts, self.sizes, self.blocks[index], strict=True)

    def covariance(self, index: int, *, chance_only: bool = False) -> np.ndarray:
        """Over one condition's cells. `chance_only` keeps what would differ in a rerun."""
        total = self.fixed[index].copy()
        if self.nuisance and not chance_only:
            total += self.nuisance[index]
        for part, size, (cells, block) in self.of_condition(index):
            if part.kind in ("error", "process") or not chance_only:
                total[np.ix_(cells, cells)] += size**2 * block
        return total

    @property
    def log_density(self) -> float:
        """The likelihood's normalizing constant and the sizes' prior, for comparing models."""
        ratio = (self.sizes / [part.usual for part in self.parts]) ** 2
        prior = -np.dot([part.firmness for part in self.parts], 1 / ratio + np.log(ratio) - 1) / 2
        return prior + sum(np.log(np.diag(whitener)).sum() for whitener in self.whiteners)

    def along(self, courses: list[Inputs], coordinates: np.ndarray) -> Noise:
        """With the process noise of these expected courses."""
        blocks, fixed = [], []
        for condition, course, row, old in zip(
            self.problem.conditions, courses, coordinates, self.blocks, strict=True
        ):
            chance = process_covariance(self.problem, course, condition.cells, row)
            pairs = zip(self.parts, old, strict=True)
            blocks.append(tuple(reshaped(part, block, condition, chance) for part, block in pairs))
            share = np.diag(condition.overlap)
            # A stated error already includes the sampling.
            sampling = (condition.variance == 0) * chance.sampling * share
            stated = _stated_variance(self.problem, condition) + sampling
            of_share = chance.response @ condition.synthetic_covariance @ chance.response.T
            usual = np.diag(chance.covariance) + stated / share
            fixed.append(np.diag(stated) + of_share + between_series(condition, usual))
        return replace(self, blocks=tuple(blocks), fixed=tuple(fixed))

    def resized(
        self,
        residuals: list[np.ndarray],
        jacobians: list[np.ndarray],
        curvature: np.ndarray,
        pull: np.ndarray,
    ) -> Noise:
        """MacKay's fixed-point step on the sizes, with the linearized parameters integrated out.

        `curvature` and `pull` are the Hessian and gradient of the negative log prior there.
        """
        precisions = [whitener.T @ whitener for whitener in self.whiteners]
        weighted = [*map(np.matmul, precisions, jacobians, strict=True)]
        information = sum(j.T @ w for j, w in zip(jacobians, weighted, strict=True))
        posterior = np.linalg.inv(curvature + information)
        step = posterior @ (sum(w.T @ r for w, r in zip(weighted, residuals, strict=True)) - pull)
        seen, expected = np.zeros((2, len(self.parts)))
        for precision, weight, residual, blocks in zip(
            precisions, weighted, residuals, self.blocks, strict=True
        ):
            surprise = precision @ residual - weight @ step
            projected = precision - weight @ posterior @ weight.T
            for position, (cells, block) in enumerate(blocks):
                seen[position] += surprise[cells] @ block @ surprise[cells]
                expected[position] += (projected[np.ix_(cells, cells)] * block).sum()
        usual, cap, firmness = np.array([part[2:] for part in self.parts]).T
        variance = (self.sizes**4 * seen + firmness * usual**2) / (
            self.sizes**2 * expected + firmness
        )
        return replace(self, sizes=np.minimum(np.sqrt(variance), cap))


def first_noise(problem: Problem, *, free_drift: bool = False) -> Noise:
    """Generous noise with no process part yet, from which a search can start.

    With `free_drift`, Track B may follow any smooth course.
    """
    parts = [Part("process", "", 1.0, 5.0, 20.0)]
    for position, column in enumerate(problem.outputs):
        unstated = np.concatenate(
            [c.unstated[c.cells.column == position] for c in problem.conditions]
        )
        if len(unstated):
            parts += _column_parts(problem, column, bool(unstated.any()))
    for position, part in enumerate(parts if free_drift else ()):
        if part.kind == "wander" and part.column in ALL_TRACK_B:
            parts[position] = part._replace(usual=max(part.usual, _FIRST_SIZE), cap=np.inf)
    blocks = tuple(
        tuple(part_block(problem, c, part) for part in parts) for c in problem.conditions
    )
    fixed = tuple(np.diag(_stated_variance(problem, c) + 0.02**2) for c in problem.conditions)
    sizes = np.array([max(part.usual, min(_FIRST_SIZE, part.cap)) for part in parts])
    return Noise(problem, tuple(parts), sizes, blocks, fixed)


def is_background(problem: Problem, column: str) -> bool:
    """Whether the column moves for reasons of its own: topics, fashions, another scale."""
    fashions = is_of_words(problem, column) and not problem.lineage
    human = column in MEASURES and MEASURES[column].source == "human"
    return fashions or human or column in UNCALIBRATED


def is_of_words(problem: Problem, column: str) -> bool:
    """Whether the column counts real words, which no ranking and no independent types describe."""
    return problem.measured_base and column in ALL_TRACK_B


def _column_parts(problem: Problem, column: str, unstated: bool) -> list[Part]:
    measure = MEASURES[column]
    if (free := is_background(problem, column)) or is_of_words(problem, column):
        sizes = {"error": 0.03 if unstated else 0.005, "wander": 0.02, "offset": 0.3, "trend": 0.02}
        sizes |= {"gain": 1.0, "offset": 3.0} if column in UNCALIBRATED else {}
        # In a lineage only the level is free, or the discrepancy would stand in for a mechanism.
        caps = {kind: DISCREPANCY_CAP for kind in sizes if kind != "offset" and not free}
        if measure.follows_rare_words and measure.source == "corpus" and not free:  # it starts at 1
            sizes["offset"], caps["offset"] = 0.02, DISCREPANCY_CAP
        return [Part(kind, column, size, caps.get(kind, np.inf)) for kind, size in sizes.items()]
    parts = [Part("wander", column, measure.discrepancy, DISCREPANCY_CAP)]
    if unstated:
        in_ratio = measure.logged or measure.track == "B"
        parts.append(Part("error", column, *((0.03, 0.4) if in_ratio else (0.01, 0.15))))
    of_all_words = measure.track == "B" and measure.over == "all"
    if column in problem.relative:  # every value shares the error of the first
        parts.append(Part("offset", column, 0.1, np.inf))
    elif of_all_words and measure.counts_words and problem.knowns.assumed:
        parts.append(Part("offset", column, 3.0, np.inf))  # the sizes set its level
    elif measure.offset:
        parts.append(Part("offset", column, measure.offset, DISCREPANCY_CAP))
    elif of_all_words and "zipf_exponent" not in problem.knowns.values:
        parts.append(Part("offset", column, 0.01, np.inf))  # the head of real text is not Zipf's
    return parts


def part_block(problem: Problem, condition: Condition, part: Part) -> Block:
    if part.kind == "process":
        return np.arange(len(condition.mean)), np.zeros_like(condition.overlap)
    cells = np.flatnonzero(condition.cells.column == problem.outputs.index(part.column))
    times = condition.cells.generation[cells] / condition.last
    if part.kind == "error":
        everywhere = is_background(problem, part.column) or is_of_words(problem, part.column)
        shares = np.diag(condition.overlap) if everywhere else condition.unstated
        return cells, np.diag(shares[cells])
    if part.kind == "wander":
        return cells, smooth_kernel(times, 1 / 3)
    shape = times if part.kind == "trend" else np.ones_like(times)
    return cells, np.outer(shape, shape)


def reshaped(part: Part, block: Block, condition: Condition, chance: ProcessNoise) -> Block:
    """The block, redone if it depends on the expected course."""
    cells = block[0]
    if part.kind == "process":
        return cells, chance.covariance * condition.overlap
    if part.kind == "gain":
        change = chance.expected[cells] - chance.expected[cells[:1]]
        return cells, np.outer(change, change)
    return block


def _stated_variance(problem: Problem, condition: Condition) -> np.ndarray:
    floors = np.array([MEASURES[problem.outputs[at]].precision for at in condition.cells.column])
    return condition.variance * condition.cells.slope(condition.mean) ** 2 + floors**2


def between_series(condition: Condition, usual: np.ndarray) -> np.ndarray:
    """Replicates that part by more than chance allows, as under different keys, blur their mean."""
    cells = condition.cells
    excess = np.nan_to_num(condition.scatter * cells.slope(condition.mean) ** 2 - 3 * usual)
    kernel = smooth_kernel(cells.generation / condition.last, 1 / 3)
    kernel *= cells.column[:, None] == cells.column
    spread = np.sqrt(np.maximum(kernel**4 @ excess / (kernel**4).sum(axis=1), 0))
    return np.outer(spread, spread) * kernel * condition.overlap
