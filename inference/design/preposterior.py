"""What a fit would report from one set of candidates, by the fit's own thresholds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.measures import ALL_TRACK_B, TRACK_A
from ...model.mechanisms import EXTRAS, JUDGED
from ...model.mechanisms.record import Mechanism
from ...tables.results.answers import Verdict
from ..observation.problem import shows_key
from ..parameters import INDEX, PARAMETERS, decode
from ..quantities import natural, thresholds
from ..selection.laplace import Mode
from ..selection.rivals import DECISIVE, loop_seen
from ..verdicts.identification import DATA_RATIO, IDENTIFIED_RATIO, grade
from ..verdicts.information import on_log_scale
from ..verdicts.reliability import Reliability, size_matters
from .linear import linear_mode, narrowed, on_the_ridge, posterior_draws, with_free_noise
from .models import KEYED, Model, Models

TARGETS = ("alpha_star", "margin", "alpha", "p", "floor", "w_H", "g0", "split")
VERDICTS: tuple[Verdict, ...] = ("unidentified", "weak", "identified")
_REACHES = (1.0, 0.5)  # of each move toward the mean: a second whole one could oscillate
_NEAR = 0.1  # how far in z the slopes serve
_OFF_RIDGE = 100  # a rise in misfit at which the mean is no better a place for slopes
_HOPELESS = 300  # a log Bayes factor that no growth of the noise would undo


@dataclass(frozen=True)
class Preposterior:
    """The `chosen` candidates, measured up to generation `last`."""

    models: Models
    chosen: frozenset[str]
    last: int

    def reaches(self, target: str, precision: float) -> bool:
        """Whether the data themselves identify `target`, to within this ratio."""
        return self.may_reach(target, precision) and self.verdicts[target] in VERDICTS[1:]

    def may_reach(self, target: str, precision: float) -> bool:
        """The same before rival models are heard, which is quicker and can only be kinder."""
        factors = ("w_H", "g0") if target == "split" else (target,)
        graded = all(self._grade(name) == "identified" for name in factors)
        return graded and self.ratios[target] <= precision

    @cached_property
    def ratios(self) -> dict[str, float]:
        """The upper end of each quantity's 90% interval over its lower end."""
        ends = {
            name: np.quantile(on_log_scale(name, self._draws[name]), [0.05, 0.95])
            for name in TARGETS
        }
        ratios = {name: float(np.exp(np.ptp(logs))) for name, logs in ends.items()}
        has_ratchet = self._mode.courses[self._model.index].ratchet
        return ratios if has_ratchet else ratios | {"alpha": np.nan, "margin": np.nan}

    @cached_property
    def verdicts(self) -> dict[str, str]:
        verdicts = {name: self._verdict(name) for name in TARGETS[:-1]}
        order = (*VERDICTS, "fixed")
        return verdicts | {"split": min(verdicts["w_H"], verdicts["g0"], key=order.index)}

    @cached_property
    def mechanisms(self) -> dict[str, Verdict]:
        """Whether each would be shown present at its true size, or absent where it is.

        An optional one has slopes only where the world has it, or where a rival model does.
        """
        extras = {*self.models.experiment.world.structure.extras, KEYED}
        left_out = [each for name, each in EXTRAS.items() if name not in extras]
        return {name: self._shown(each) for name, each in JUDGED.items() if each not in left_out}

    def _verdict(self, name: str) -> Verdict:
        verdict, problem = self._grade(name), self._mode.problem
        if self.ratios[name] == 1 and not self._gradients[name].any():
            verdict = "fixed"
        elif not self._has_text:
            verdict = "unidentified"
        elif verdict == "identified" and self.ratios[name] > IDENTIFIED_RATIO:
            verdict = "weak"
        audit = {"w_H": {"admission"}, "g0": {"novelty"}}.get(name, set()) & {*problem.measures}
        condition = problem.conditions[self._model.index]
        return self._reliability.verdict_on(name, condition, verdict, audit)[0]

    def _shown(self, mechanism: Mechanism) -> Verdict:
        reliability, mode = self._reliability, self._mode
        is_ratchet = np.isnan(mechanism.off)  # no size turns it off, so rival models decide
        if mechanism.size in mode.problem.knowns.values:
            return "fixed"
        if is_ratchet and reliability.ratchet is None:
            return "fixed"
        measured = mode.courses[self._model.index].synthetic_known and self._has_text
        if mechanism.size == "synthetic_share" and measured:
            return "identified"
        if not reliability.loop_seen:
            return "unidentified"
        if is_ratchet:
            return _of_evidence(reliability.ratchet)
        if mechanism is EXTRAS[KEYED]:
            return _of_evidence(self._tilt_evidence)
        return self._grade_size(mechanism)

    @cached_property
    def _draws(self) -> dict[str, np.ndarray]:
        """The dynamics curve, so the slopes are taken again at the posterior's own mean."""
        model, mode, index = self._model, self._mode, self._model.index
        z = posterior_draws(mode)
        for reach in _REACHES:
            if np.abs(z.mean(axis=0) - model.point.z)[self._seen].max(initial=0) < _NEAR:
                break
            moved = model.at(model.point.z + reach * (z.mean(axis=0) - model.point.z))
            there = narrowed(moved.point, index, self._kept, self.last)
            if there.misfit > mode.misfit + _OFF_RIDGE:
                break
            model, mode = moved, linear_mode(there)
            z = posterior_draws(mode)
        whole = narrowed(model.point, index, self._kept, self.models.experiment.last)
        z = on_the_ridge(whole, mode, index, z)
        doubt = mode.problem.conditions[index].synthetic_covariance[self.last, self.last]
        share = np.random.default_rng(0).normal(model.share(z, self.last), abs(doubt) ** 0.5)
        coordinates = mode.prior.coordinates(z)[:, index]
        draws = natural(coordinates) | thresholds(
            coordinates, mode.courses[index], share, mode.problem.pinned
        )
        return draws | {"split": draws["w_H"] / draws["g0"], "synthetic_share": share.clip(0, 1)}

    @property
    def _seen(self) -> np.ndarray:
        """The axes of z that the chosen cells answer to."""
        return (self._mode.sensitivities**2).sum(axis=0) > 1

    def _grade(self, name: str) -> Verdict:
        return grade(self._gradients[name], self._matrix)

    def _grade_size(self, mechanism: Mechanism) -> Verdict:
        """The size is put on a scale on which `grade` asks for it to within half of itself."""
        model, parameter = self._model, PARAMETERS.get(mechanism.size)
        if parameter is None:  # s, which is a course in time
            size = float(model.share(model.point.z, self.last))
            gradient = (1 - size) * model.remainder[1][self.last] @ model.widening
        else:
            size = decode(model.point.coordinates[model.index])[mechanism.size]
            loading = model.information.wide.prior.loading[model.index, INDEX[mechanism.size]]
            gradient = loading * {"linear": 1, "log": size, "remainder": 1 - size}[parameter.scale]
        allowed = max(2 * mechanism.negligible, abs(size - mechanism.off))
        verdict = grade(gradient * np.log(DATA_RATIO) / allowed, self._matrix)
        if verdict != "weak" or parameter is None:
            return verdict
        # Slopes at a bound understate how sharply the data refuse the far end of the range.
        low, high = np.quantile(self._draws[mechanism.size], [0.05, 0.95])
        return "identified" if high - low < allowed / 2 else verdict

    @cached_property
    def _kept(self) -> np.ndarray:
        point = self.models.true.point
        cells = point.problem.conditions[self.models.experiment.index].cells
        wanted = np.isin(point.problem.outputs, [*self.chosen])[cells.column]
        return ~self.models.planned | (wanted & (cells.generation <= self.last))

    def _fitted(self, point: Mode) -> Mode:
        return linear_mode(narrowed(point, self.models.experiment.index, self._kept, self.last))

    @cached_property
    def _true(self) -> Mode:
        return self._fitted(self.models.true.point)

    @property
    def _has_text(self) -> bool:
        return bool({*self._true.problem.measures} & {*ALL_TRACK_B, *TRACK_A})

    def _evidence(self, point: Mode) -> float:
        """The log Bayes factor of this model against the true one."""
        if point is self.models.true.point:
            return 0.0
        mode = self._fitted(point)
        if DECISIVE < self._true.log_evidence - mode.log_evidence < _HOPELESS:
            mode = max(mode, with_free_noise(mode), key=lambda rival: rival.log_evidence)
        return mode.log_evidence - self._true.log_evidence

    @cached_property
    def _tilt_evidence(self) -> float | None:
        """For the keyed tilt. None if no chosen column can show it, or it is not in question."""
        seen = any(shows_key(name) for name in self._true.problem.measures)
        if not seen or (other := self.models.other_tilt) is None:
            return None
        return self._evidence(other.point) * (1 if KEYED in other.point.structure.extras else -1)

    @cached_property
    def _model(self) -> Model:
        """A fit takes the keyed tilt in where a column could show it and none refutes it."""
        true, evidence = self.models.true, self._tilt_evidence
        taken = evidence is not None and evidence > EXTRAS[KEYED].evidence
        if taken == (KEYED in true.point.structure.extras):
            return true
        return self.models.other_tilt or true

    @cached_property
    def _mode(self) -> Mode:
        return self._true if self._model is self.models.true else self._fitted(self._model.point)

    @cached_property
    def _matrix(self) -> np.ndarray:
        wide = self._mode.sensitivities @ self._model.widening
        return wide.T @ wide

    @cached_property
    def _gradients(self) -> dict[str, np.ndarray]:
        return self._model.gradients(self.last)

    @cached_property
    def _reliability(self) -> Reliability:
        forms = {form: self._evidence(point) for form, point in self.models.forms.items()}
        ratchet = forms.pop("ratchet", None)
        if ratchet is not None:
            ratchet -= max(forms.values(), default=-np.inf)
        problem = self._true.problem
        if len(self.models.forms) > 1 and not {*problem.measures} & {"mediation", "machine_share"}:
            ratchet = 0.0  # with m unseen, rivals have more freedom than their slopes show
        if self.models.ratchet_may_hide:
            ratchet = 0.0
        seen = self._has_text and loop_seen(problem, -self._evidence(self.models.unlooped))
        return Reliability(seen, size_matters(problem), ratchet)


def _of_evidence(log_bayes_factor: float | None) -> Verdict:
    strength = abs(log_bayes_factor or 0)
    return VERDICTS[int(strength > DECISIVE / 2) + int(strength > DECISIVE)]
