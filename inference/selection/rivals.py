"""Which model the data prefer: a ratchet or plain adoption, any extra mechanism, or no loop."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...model import rules
from ...model.measures import ALL_TRACK_B, MEASURES
from ...model.mechanisms import EXTRAS
from ...model.mechanisms.record import DECISIVE, Mediation
from ..observation.noise import first_noise, is_background
from ..observation.problem import SOME_MODEL_TEXT, Problem
from ..parameters import HEAD_TILTS, INDEX, PARAMETERS
from ..prior import Structure, possible_extras
from .laplace import Mode, climb, moved_to, with_fitted_noise
from .search import search, with_extra

_OVERWHELMING = 10.0  # the log Bayes factor needed with no model text measured to back it
_HOPELESS = 150.0  # one too far behind to be worth searching again
_LEAST_PRUNING = 0.02  # a trainer that prunes less is taken to prune nothing
_MODEL_TEXT = ("machine_share", "mediation", "synthetic_share")


class Rival(NamedTuple):
    mode: Mode
    log_bayes_factor: float


@dataclass(frozen=True)
class Comparison:
    """The preferred model at its mode, with log Bayes factors in favour of each named claim.

    Attributes:
        ratchet: Against the better of steady and rising mediation. None if m is fixed.
        loop: Against text that only drifts.
        extras: For each that was tried, against the model without it.
        runners_up: The preferred model with each extra that was left out.
        other_forms: The same under each other form of mediation.
    """

    best: Mode
    ratchet: float | None
    loop: float
    extras: dict[str, float]
    runners_up: list[Rival]
    other_forms: list[Rival]


def compare_rivals(problem: Problem, *known: Mode) -> Comparison:
    """Each search also starts from any `known` modes."""
    asked, undecided = possible_extras(problem)
    noise = first_noise(problem)
    forms: tuple[Mediation, ...] = mediation_forms(problem)
    modes: dict[Mediation, Mode] = {}
    for form in forms:
        found = [search(Structure(form, asked), noise, one) for one in known]
        found.append(search(Structure(form, asked), noise))
        modes[form] = max(found, key=lambda mode: mode.log_evidence)
    best, extras, remaining = _preferred(modes), {}, list(undecided)
    trials: dict[str, Mode] = {}
    while remaining:
        bases = {True: modes.get("ratchet", best), False: best}
        trials = {extra: with_extra(bases[EXTRAS[extra].of_ratchet], extra) for extra in remaining}
        extras |= {extra: trial.log_evidence - best.log_evidence for extra, trial in trials.items()}
        shown = [extra for extra in remaining if extras[extra] > _needed(problem, extra)]
        if not shown:
            break
        winner = max(shown, key=extras.__getitem__)
        remaining.remove(winner)
        won = trials[winner]
        modes[won.structure.mediation] = won
        # A form of mediation that far behind cannot be rescued by a mechanism that all may use.
        forms = tuple(f for f in forms if modes[f].log_evidence > best.log_evidence - _HOPELESS)
        for form in forms:
            start = won if modes[form] is won else with_extra(modes[form], winner)
            found = search(replace(won.structure, mediation=form), noise, won, start)
            modes[form] = max(found, start, key=lambda mode: mode.log_evidence)
        best = _preferred(modes)

    ratchet = None
    if "ratchet" in modes:
        others = [mode.log_evidence for form, mode in modes.items() if form != "ratchet"]
        ratchet = modes["ratchet"].log_evidence - max(others) if others else np.inf
        if may_sit_at_a_bound(best):
            ratchet = 0.0  # the two then make the same data, and only priors would part them
    runners_up = [Rival(trials[extra], extras[extra]) for extra in remaining]
    other_forms = [
        Rival(m, m.log_evidence - best.log_evidence) for m in modes.values() if m is not best
    ]
    # Without a loop there is no D for a ratchet to answer.
    timed = {form: mode for form, mode in modes.items() if form != "ratchet"} or modes
    plain = _preferred(timed).structure.mediation
    # With no model text measured, drift of any shape must be ruled out before the loop is blamed.
    noise = first_noise(problem, free_drift=not _has_model_text(problem))
    unlooped = search(replace(best.structure, mediation=plain, loop=False), noise, modes[plain])
    best = with_fitted_noise(best, rounds=1)
    loop = best.log_evidence - unlooped.log_evidence
    # With no sign of a loop, a fitted one would be the prior's invention.
    seen = loop_seen(problem, loop) and not (_is_dated_text(problem) and _runs_backwards(best))
    if not seen and problem.knowns.mechanisms is None:
        best, runners_up, other_forms = unlooped, [], []
    return Comparison(_with_keys_held(best), ratchet, loop, extras, runners_up, other_forms)


def _needed(problem: Problem, extra: str) -> float:
    expected = EXTRAS[extra].of_real_models and problem.measured_base and problem.lineage
    return -np.log(3) if expected else EXTRAS[extra].evidence


def may_sit_at_a_bound(steady: Mode) -> bool:
    """Whether m is steady, and a ratchet within its priors' ranges would have kept it so."""
    if steady.structure.mediation != "steady":
        return False
    problem = steady.problem
    alphas, lowest, highest = (
        problem.knowns.priors.get(name, PARAMETERS[name].prior)
        for name in ("alpha", "mediation_min", "mediation_max")
    )
    for index, condition in enumerate(problem.conditions):
        path = steady.path(index)
        mediation, diversity = path["mediation"].min(), path["diversity"].min()
        at_minimum = mediation <= lowest[1] and 1 - mediation <= alphas[1] * diversity
        if condition.fixed_mediation is None and not (at_minimum or mediation >= highest[0]):
            return False
    return True


def _with_keys_held(point: Mode) -> Mode:
    """Hold at the mode the keys of the commonest types after the first.

    They stand in for one another, bear on no answer and would slow the sampler a hundredfold. Their
    doubt, to first order, joins the noise, since together they can pass for sharpening.
    """
    names = [name for name in HEAD_TILTS[1:] if point.prior.free[:, INDEX[name]].any()]
    if not (names and point.structure.loop):
        return point
    held = {name: point.coordinates[:, INDEX[name]].tolist() for name in names}
    axes = point.prior.loading[:, [INDEX[name] for name in names]].any(axis=(0, 1))
    doubt = tuple(slopes[:, axes] @ slopes[:, axes].T for slopes in point.linearized.jacobians)
    noise = replace(point.noise, nuisance=doubt)
    return climb(moved_to(replace(point, noise=noise), replace(point.structure, held=held)))


def _runs_backwards(point: Mode) -> bool:
    """A trainer that adds to the tail can follow text that grows richer, but is not the loop."""
    paths = map(point.path, range(len(point.courses)))
    pruning = [np.clip(path["pruning"], -1, 1).mean() for path in paths]
    return bool(np.mean(pruning) < _LEAST_PRUNING)


def loop_seen(problem: Problem, log_bayes_factor: float) -> bool:
    """Text changes for many reasons, so with no model text measured the bar is far higher."""
    if problem.lineage:
        return True
    if _has_model_text(problem):
        return log_bayes_factor > DECISIVE
    return log_bayes_factor > _OVERWHELMING and not _is_dated_text(problem)


def start_in_doubt(comparison: Comparison) -> bool:
    """Whether a calendar's first row, taken as untouched text, may already be deep in the loop."""
    best = comparison.best
    if not best.problem.dated or {"late start", "depleted start"} & best.structure.extras:
        return False
    paths = map(best.path, range(len(best.courses)))
    first = [
        rules.machine_share(path["synthetic_share"][0], path["mediation"][0]) for path in paths
    ]
    refuted = comparison.extras.get("late start", -np.inf) < -DECISIVE
    return bool(np.max(first) > SOME_MODEL_TEXT and not refuted)


def in_the_wild(problem: Problem) -> bool:
    text = [name for name in problem.measures if name in ALL_TRACK_B]
    return bool(text) and all(is_background(problem, name) for name in text)


def _is_dated_text(problem: Problem) -> bool:
    """Text in the wild, unless it comes by generation and its words can be seen to die out."""
    followed = any(MEASURES[name].follows_rare_words for name in problem.measures)
    human = any(MEASURES[name].source == "human" for name in problem.measures)
    return in_the_wild(problem) and (problem.dated or human or not followed)


def _has_model_text(problem: Problem) -> bool:
    positions = [problem.outputs.index(name) for name in _MODEL_TEXT]
    for condition in problem.conditions:
        measured = np.isin(condition.cells.column, positions)
        surely = (condition.mean - 2 * np.sqrt(condition.variance))[measured]
        declared = np.r_[condition.course.synthetic_share, condition.fixed_mediation or 0]
        if np.r_[surely, declared].max() > SOME_MODEL_TEXT:
            return True
    return False


def mediation_forms(problem: Problem) -> tuple[Mediation, ...]:
    if all(condition.fixed_mediation is not None for condition in problem.conditions):
        return ("steady",)
    declared = "alpha" in problem.knowns.values or "ratchet" in (problem.knowns.mechanisms or ())
    return ("ratchet",) if declared else ("ratchet", "rising", "steady")


def _preferred(modes: Mapping[Any, Mode]) -> Mode:
    return max(modes.values(), key=lambda mode: mode.log_evidence)
