"""Draws of one condition's future, under any settings."""

from functools import cached_property

import numpy as np
import xarray as xr

from ...model import rules
from ...model.errors import InputError, check_range, unknown_name
from ...model.measures import MEASURES, split_source
from ...tables.results.fit import FitRecord
from ...tables.writing.storage import resolve_seed
from ..observation.prediction import predict
from ..parameters import HEAD_TILTS, INDEX
from ..process.dynamics import Inputs
from ..results import stored_coordinates, stored_mode
from .settings import Settings, plan

DRAWS = 1_000
MAX_GENERATIONS = 500
SETTINGS = ("mediation", "synthetic_share", "admission", "novelty")
_UNBOUNDED = [name for name, measure in MEASURES.items() if np.isinf(measure.range).all()]
_AT_ONCE = 128  # draws whose coordinates for every generation are in memory together


class Runs:
    """A fit's draws, with the random numbers that every setting tried on them shares.

    Attributes:
        origin: The fitted generation to go on from, or 0 for a new run.
        generations: Those forecast. The first is the first row with changed settings.
        fitted: The draws' coordinates, of shape (draws, parameters).
    """

    def __init__(
        self, fit: xr.DataTree, name: str | None, start: int | None, length: int, seed: int | None
    ) -> None:
        check_range("generations", length, 1, MAX_GENERATIONS)
        self.record = FitRecord.from_attrs(fit.attrs)
        self.seed = resolve_seed(self.record.seed if seed is None else seed)
        self.point = point = stored_mode(fit)
        self.problem = problem = point.problem
        self.index = index = _chosen([each.name for each in problem.conditions], name)
        self.condition = condition = problem.conditions[index]
        self.origin = start = condition.last if start is None else start
        if start not in range(condition.last + 1):
            raise InputError(
                f"a forecast starts from a fitted generation, 0 to {condition.last}, not {start}"
            )
        self.generations = generations = np.arange(start + bool(start), start + length + 1)
        named = ("diversity", "tail_mass", *problem.measures, "mediation", "synthetic_share")
        self.measures = (*dict.fromkeys(named), "richness")
        self._columns = [problem.outputs.index(name) for name in self.measures]
        self._rows = np.minimum(np.arange(max(generations[-1], condition.last) + 1), condition.last)

        rng, posterior = np.random.default_rng(self.seed), stored_coordinates(fit)[:, index]
        self.fitted = posterior[np.linspace(0, len(posterior) - 1, DRAWS).round().astype(int)]
        scores = rng.standard_normal((DRAWS, len(self.measures) - 1))
        self.scores = scores[:, [1, *range(1, scores.shape[1]), 1]]  # the tail strays as one
        outputs = np.vstack([point.run(index, part) for part in np.array_split(self.fitted, 4)])
        self.residuals = point.noise.targets[index] - condition.cells.read(outputs)
        self.past = outputs[:, : condition.last + 1, self._columns]

        past = problem.by_name(outputs[:, self._rows])
        held = {name: past[name].copy() for name in ("synthetic_share", "mediation")}
        # The residuals already hold what the doubt about a measured s did in the past.
        doubt = np.maximum(np.diag(condition.synthetic_covariance), 0)[self._rows] ** 0.5
        doubt[: generations[0]] = 0
        held["synthetic_share"] += doubt * rng.standard_normal((DRAWS, 1))
        tilts = self.fitted[:, [INDEX[name] for name in HEAD_TILTS]]
        held["head_keys"] = np.sign(np.where(tilts, tilts, rng.standard_normal(tilts.shape)))
        self._held = held

    def expected(self, settings: Settings, draws: int = DRAWS) -> np.ndarray:
        """Shape (draws, generations, measures)."""
        course, parts = self.course(settings), []
        for first in range(0, draws, _AT_ONCE):
            coordinates = self.coordinates(settings, slice(first, min(first + _AT_ONCE, draws)))
            outputs = predict(self.problem, course, coordinates)
            parts.append(outputs[:, self.generations][..., self._columns])
        return np.concatenate(parts)

    def start(self, measure: str) -> np.ndarray:
        """Generation 0's value in each draw, on the table's own level where that is free."""
        cells, parts = self.condition.cells, self.point.noise.parts
        first = (cells.generation == 0) & (cells.column == self.problem.outputs.index(measure))
        if first.any() and any((part.kind, part.column) == ("offset", measure) for part in parts):
            return np.full(DRAWS, self.condition.mean[first].item())
        return self.past[:, 0, self.measures.index(measure)]

    @cached_property
    def limits(self) -> np.ndarray:
        """Shape (2, measures). The least and the most that each can be."""
        first = dict(zip(self.measures, np.median(self.past[:, 0], axis=0), strict=True))
        floor = rules.PROBABILITY_FLOOR
        special = {
            "diversity": (0, first["diversity"] / first["tail_mass"]),
            "richness": (0, np.inf),
            "entropy": (0, np.log(self.problem.knowns.types)),
            "perplexity": (1, 1 / floor),
            "quality": (np.log(floor), 0),
        }
        limits = {
            name: special.get(split_source(name)[1]) or MEASURES[name].range
            for name in self.measures
        }
        return np.array([*(limits | dict.fromkeys(self.problem.relative, (0, np.inf))).values()]).T

    def bounded(self, values: np.ndarray) -> np.ndarray:
        """Within `limits`, except for a score on a user's own scale."""
        own_scale = [name in _UNBOUNDED for name in self.measures]
        return np.where(own_scale, values, np.clip(values, *self.limits))

    def coordinates(self, settings: Settings, draws: slice) -> np.ndarray:
        chosen = {
            key: value[draws] if isinstance(value, np.ndarray) else value
            for key, value in settings.items()
        }
        held = {name: values[draws] for name, values in self._held.items()}
        return plan(self.fitted[draws], held, self._rows, chosen, self.generations[0])

    def course(self, settings: Settings) -> Inputs:
        course = self.point.courses[self.index]
        tokens = np.full(len(self._rows), course.tokens)
        tokens[self.generations[0] :] = settings.get("training_tokens", course.tokens)
        # A period with no row was not measured, so it takes the sample size of its neighbours.
        measured = np.unique(self.condition.cells.generation)
        sample = np.interp(self._rows, measured, course.sample[measured])
        return course._replace(
            clock=self._rows.astype(float),
            synthetic_share=np.zeros(len(tokens)),
            synthetic_known=np.float64(0),
            sample=np.minimum(sample, tokens),
            tokens=tokens,
        )


def _chosen(names: list[str], name: str | None) -> int:
    if name is None and len(names) > 1:
        raise InputError(
            f"this fit has the conditions {', '.join(names)}: pick one with --condition"
        )
    if name is not None and name not in names:
        raise unknown_name("condition", name, names)
    return 0 if name is None else names.index(name)
