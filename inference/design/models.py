"""The true model and its rivals, each linearized over all that an experiment could measure."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import least_squares

from ..observation.noise import first_noise
from ..observation.prediction import STEP, predict, slopes
from ..parameters import INDEX, NAMES, PARAMETERS
from ..prior import Structure, make_prior, possible_extras
from ..quantities import thresholds
from ..selection.laplace import Mode, climb, locate, moved_to
from ..selection.rivals import may_sit_at_a_bound, mediation_forms
from ..verdicts.information import Information, on_log_scale
from .experiment import Experiment

KEYED = "keyed tilt"
_SHARE_CURVE = [position for name, position in INDEX.items() if name.startswith("synthetic_")]


@dataclass(frozen=True)
class Model:
    """What the quantities of one condition do near `point`."""

    point: Mode
    index: int

    def at(self, z: np.ndarray) -> Model:
        point = self.point
        with np.errstate(all="ignore"):
            moved = locate(point.structure, point.prior, point.noise, z)
        finite = all(np.isfinite(slopes).all() for slopes in moved.linearized.jacobians)
        return Model(moved, self.index) if finite else self

    @cached_property
    def information(self) -> Information:
        return Information.at(self.point)

    @cached_property
    def widening(self) -> np.ndarray:
        """The derivative of z by the z of the reference prior."""
        narrow, wide = (p.prior.loading for p in (self.point, self.information.wide))
        size = narrow.shape[-1]
        return np.linalg.lstsq(narrow.reshape(-1, size), wide.reshape(-1, size))[0]

    @cached_property
    def remainder(self) -> tuple[np.ndarray, np.ndarray]:
        """log(1 − s) at each generation, and its derivative by z."""
        point, index = self.point, self.index
        free, column = point.prior.free[index], point.problem.outputs.index("synthetic_share")
        if point.courses[index].synthetic_known:
            level = np.log(np.maximum(1 - point.courses[index].synthetic_share, 1e-9))
            return level, np.zeros((len(level), len(point.z)))
        runs = slopes(point.problem, point.courses[index], point.coordinates[index], free)
        level, moved = (np.log(np.maximum(1 - run[..., column], 1e-9)) for run in runs)
        return level, (moved - level).T / STEP @ point.prior.loading[index, free]

    def share(self, z: np.ndarray, last: int) -> np.ndarray:
        """s at generation `last`, for each row of `z`."""
        level, slope = self.remainder
        return -np.expm1(level[last] + (z - self.point.z) @ slope[last])

    def gradients(self, last: int) -> dict[str, np.ndarray]:
        """Those that a fit would grade, had the table ended at generation `last`."""
        end = self.point.problem.conditions[self.index].last
        then, now = self._slopes(last), self._slopes(end)
        return {name: self._final_gradients[name] + then[name] - now[name] for name in now}

    @cached_property
    def _final_gradients(self) -> dict[str, np.ndarray]:
        return self.information.gradients(self.index)

    def _slopes(self, last: int) -> dict[str, np.ndarray]:
        # Only w_H, s and the drift depend on the generation, and p is costly: hold it at 1.
        z = self.point.z + STEP * np.vstack([np.zeros_like(self.point.z), self.widening.T])
        rows = self.point.prior.coordinates(z)[:, self.index]
        rows[:, INDEX["singleton_weight"]] = 0
        course = self.point.courses[self.index]._replace(span=np.float64(last))
        values = thresholds(rows, course, self.share(z, last), None)
        logs = {name: on_log_scale(name, value) for name, value in values.items()}
        return {name: (log[1:] - log[0]) / STEP for name, log in logs.items()}


@dataclass(frozen=True)
class Models:
    """The models that a fit would compare, with s among the candidates measured or not."""

    experiment: Experiment
    with_share: bool

    @cached_property
    def true(self) -> Model:
        experiment, world = self.experiment, self.experiment.world
        problem = experiment.problem(with_share=self.with_share)
        extras = world.structure.extras | possible_extras(problem)[0]
        structure = Structure(world.structure.mediation, extras)
        prior, noise = make_prior(problem, structure), first_noise(problem)
        fitted = dict(zip((part[:2] for part in world.noise.parts), world.noise.sizes, strict=True))
        fitted = fitted if experiment.measured else {}
        noise = replace(noise, sizes=np.array([fitted.get(p[:2], p.usual) for p in noise.parts]))
        declared = np.isin(NAMES, [*world.problem.knowns.values])
        coordinates = np.where(world.prior.free | declared, experiment.coordinates, np.nan)
        point = locate(structure, prior, noise, prior.nearest(coordinates))
        if not (experiment.measured or point.courses[0].synthetic_known):
            point = locate(structure, prior, noise, self._with_share_curve(point))
        noise = noise.along(point.courses, point.coordinates)
        return Model(replace(point, noise=noise), experiment.index)

    @cached_property
    def planned(self) -> np.ndarray:
        return self.experiment.planned(self.true.point.problem)

    @cached_property
    def other_tilt(self) -> Model | None:
        """The true model with the keyed tilt put in or taken out, if that is left to the data."""
        point = self.true.point
        if KEYED not in possible_extras(point.problem)[1]:
            return None
        structure = replace(point.structure, extras=point.structure.extras ^ {KEYED})
        return Model(moved_to(point, structure), self.experiment.index)

    @cached_property
    def forms(self) -> dict[str, Mode]:
        """A model for each form that mediation may take."""
        point = self.true.point
        own = point.structure.mediation
        others = [form for form in mediation_forms(point.problem) if form != own]
        rivals = {form: self._rival(replace(point.structure, mediation=form)) for form in others}
        return {own: point, **rivals}

    @cached_property
    def ratchet_may_hide(self) -> bool:
        return "ratchet" in self.forms and may_sit_at_a_bound(self.true.point)

    @cached_property
    def unlooped(self) -> Mode:
        plain = self.forms.get("rising", self.true.point)
        return self._rival(replace(plain.structure, loop=False), plain)

    def _rival(self, structure: Structure, near: Mode | None = None) -> Mode:
        first = np.clip(self.experiment.expected["mediation"][0], 0, 0.98)
        start = np.full(len(NAMES), np.nan)
        for name, value in (("mediation_start", first), ("mediation_min", first), ("alpha", 3.0)):
            start[INDEX[name]] = PARAMETERS[name].encode(value)
        near = near or self.true.point
        start = np.where(near.prior.free, np.nan, start)
        with np.errstate(all="ignore"):
            return climb(moved_to(near, structure, start), 12, 0.5)

    def _with_share_curve(self, point: Mode) -> np.ndarray:
        """The z whose logistic s comes closest to the true path."""
        problem, path = point.problem, self.experiment.expected["synthetic_share"]
        axes = point.prior.loading[0, _SHARE_CURVE].any(axis=0)

        def moved(values: np.ndarray) -> np.ndarray:
            z = point.z.copy()
            z[axes] = values
            return z

        def misfit(values: np.ndarray) -> np.ndarray:
            outputs = predict(problem, point.courses[0], point.prior.coordinates(moved(values)))
            gap = outputs[0, :, problem.outputs.index("synthetic_share")] - path
            return np.r_[gap / 0.003, values]

        return moved(least_squares(misfit, point.z[axes], ftol=1e-2).x)
