"""Each of the paper's mechanisms: its size, the evidence for it, and what it is confounded with."""

from dataclasses import replace

import numpy as np

from ...model.mechanisms import EXTRAS, JUDGED
from ...model.mechanisms.record import Mechanism
from ...tables.results.answers import ClaimTest, Finding, Status
from ...tables.results.base import UNKNOWN
from ..observation.noise import first_noise
from ..observation.prediction import predict
from ..parameters import INDEX, with_values
from ..quantities import Quantities, courses_of
from ..selection.laplace import Mode, climb, moved_to
from ..selection.rivals import DECISIVE, Comparison
from ..selection.search import search
from .identification import interval
from .information import Information

_SMALL_CHANGE = 0.05  # in log w_H or log pruning over the whole series

type Evidence = dict[str, float | None]  # log Bayes factors, None where nothing was left to test


def weigh_mechanisms(comparison: Comparison) -> Evidence:
    best, factors = comparison.best, {}
    tried = {EXTRAS[extra].size: factor for extra, factor in comparison.extras.items()}
    for name, mechanism in JUDGED.items():
        factor = tried.get(mechanism.size)
        if _is_form(mechanism):
            factor = comparison.ratchet
        elif factor is None and _is_free(best, mechanism):
            structure = replace(best.structure, without=frozenset(mechanism.parameters))
            with np.errstate(all="ignore"):
                rival = climb(moved_to(best, structure))
            if DECISIVE < best.log_evidence - rival.log_evidence < 100:
                # Before calling it present, make sure that the rival had its best chance.
                noise = replace(first_noise(best.problem), nuisance=best.noise.nuisance)
                rival = search(structure, noise, rival)
            factor = best.log_evidence - rival.log_evidence
        factors[name] = factor and float(np.clip(factor, -999, 999))
    return factors


def describe_mechanisms(
    evidence: Evidence, information: Information, index: int, draws: Quantities, shown: bool
) -> dict[str, Finding]:
    """Unless the fit is `shown` to hold, what rests on a test of it is undecided."""
    problem, described = information.wide.problem, {}
    for name, mechanism in JUDGED.items():
        size, factor, form = mechanism.size, evidence[name], _is_form(mechanism)
        loading = information.wide.prior.loading[index, INDEX[mechanism.led_by or size]]
        sampled = bool(loading.any())
        others = information.confounders(loading, index) if sampled else []
        left_out = mechanism.optional and not sampled and size not in problem.knowns.values
        status = status_of(mechanism, draws[size], factor, by_factor=form or left_out)
        if form and problem.conditions[index].fixed_mediation is not None:
            status, factor = "absent", None
        elif status == "undecided" and (form or (left_out and factor is None)):
            others = [*mechanism.passes_for, *others]
        known = sampled or (factor is None and status != "undecided" and not form)
        described[name] = Finding(
            **dict(interval(draws[size]) if known else UNKNOWN),
            status=status if shown or factor is None else "undecided",
            measure=size,
            log_bayes_factor=factor,
            confounded_with=[other for other in others if other not in mechanism.parameters],
        )
    return described


def _is_free(point: Mode, mechanism: Mechanism) -> bool:
    return bool(point.prior.free[:, [INDEX[name] for name in mechanism.parameters]].any())


def _is_form(mechanism: Mechanism) -> bool:
    """Whether no size turns it off, so that its rivals are the other forms of mediation."""
    return bool(np.isnan(mechanism.off))


def status_of(
    mechanism: Mechanism, draws: np.ndarray, factor: float | None, *, by_factor: bool
) -> Status:
    if by_factor:
        factor = factor or 0
        return "present" if factor > DECISIVE else "absent" if factor < -DECISIVE else "undecided"
    ends = np.quantile(draws, [0.01, 0.05, 0.95, 0.99]) - mechanism.off
    least, low, high, most = np.maximum(ends, 0) if mechanism.one_way else ends
    # With no factor it was declared, or measured directly.
    if least * most > 1e-12 and (factor is None or factor > DECISIVE):
        return "present"
    return "absent" if max(-low, high) < mechanism.negligible else "undecided"


def check_mappings(
    point: Mode, index: int, coordinates: np.ndarray, mechanisms: dict[str, Finding], shown: bool
) -> dict[str, ClaimTest]:
    """The paper's table of what each component does to α*, as claims that can fail.

    A claim about w_H is the change in log w_H while that component grew. A claim about p is the
    change in log pruning against a run without the component, since p itself may already be 1.
    """
    problem, course = point.problem, point.courses[index]
    outputs, last = point.run(index, coordinates), int(course.span)
    change = problem.by_name(outputs[:, last] - outputs[:, 0])
    fall = -last * coordinates[:, INDEX["admission_decay"]]

    def extra_pruning(ratchet: float, **held: float | np.ndarray) -> np.ndarray:
        altered = with_values(coordinates, held)
        without = predict(problem, course._replace(ratchet=np.float64(ratchet)), altered)
        runs = [courses_of(problem, course, run)["pruning"] for run in (outputs, without)]
        return np.subtract(*np.log(np.maximum(runs, 1e-3)))

    first_mediation = problem.by_name(outputs[:, 0])["mediation"]
    unmarked = dict.fromkeys(JUDGED["keyed_tilt"].parameters, 0.0)
    opacity_grew, mediation_grew = (
        interval(change[name]).low > 0.05 for name in ("synthetic_share", "mediation")
    )
    remapped, keyed = (mechanisms[name].status == "present" for name in ("remapping", "keyed_tilt"))
    without_rise = extra_pruning(0, mediation_start=first_mediation, mediation_rise=0.0)

    def test(acted: bool, effect: np.ndarray, *, may_support: bool = True) -> ClaimTest:
        size = interval(effect) if acted else UNKNOWN
        result = "contradicted" if size.high < _SMALL_CHANGE else "undecided"
        result = "supported" if size.low > 0 and may_support else result
        return ClaimTest(**dict(size), result=result if acted and shown else "untested")

    return {
        "I lowers w_H": test(opacity_grew, fall, may_support=remapped),
        "remapping lowers w_H": test(True, fall, may_support=remapped),
        "II lowers w_H": test(mediation_grew, fall, may_support=remapped),
        "II raises p": test(mediation_grew, without_rise),
        "III raises p": test(keyed, extra_pruning(course.ratchet, **unmarked)),
    }
