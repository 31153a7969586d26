"""What a fit of free settings says, and how far the table identifies it."""

from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ...model.mechanisms import JUDGED
from ...model.quantities import OF_RATCHET, PLATEAUS, QUANTITIES
from ...tables.results.answers import Answers, Change, Estimate, Finding, Loss
from ...tables.results.base import UNKNOWN, Interval
from ...tables.results.fit import Failure
from ..quantities import STATE
from ..verdicts import wording
from ..verdicts.answers import SURE
from ..verdicts.identification import IDENTIFIED_RATIO, NARROWED, interval
from ..verdicts.information import on_log_scale
from ..verdicts.mechanisms import status_of
from ..verdicts.reliability import Obstacle
from .information import Information
from .learning import ROUND, Posterior
from .ridges import Ridge, ridges

_AT_A_BOUND = 0.95  # an interval runs to a bound if that leaves it under this share of its width
_CONFOUNDED, _SAME = 0.5, 1 - 1e-6  # correlations. At the second, a quantity is that setting
_FLOOR = ["admission", "novelty"]
_NO_EFFECT = "It has no effect that these measures show. "
_PRESSED = "Its interval runs to an end of its range, and the truth may lie past that. Widen it."
_NO_FORMULA = "Its formula does not apply to these agents."


class Fates(NamedTuple):
    """Where runs at some draws settle, as (runs, PLATEAUS), or why they cannot be run on.

    Those from a `collapse` are None where there is no ratchet.
    """

    onward: np.ndarray | str
    collapse: np.ndarray | str | None


@dataclass(frozen=True)
class Judge:
    """`information` also has candidate columns. `idle` says why a setting can have no effect."""

    posterior: Posterior
    information: Information
    idle: Mapping[str, str]
    failure: Failure | None
    faults: list[str]

    @cached_property
    def draws(self) -> dict[str, np.ndarray]:
        """Flat. The agents' quantities are a run's own where there was one. At other draws they
        are the emulator's, with the error of a run."""
        lessons, found = self.posterior.lessons, self.posterior.chains.derived
        points, draws = lessons.free.priors.coordinates(found.flat), {}
        lender = np.searchsorted(found.thinned, np.arange(len(points)), side="right") - 1
        for name, logs in self.information.logs.items():
            emulated = lessons.regression.fit(logs[:-ROUND, None])[0](points)[:, 0]
            own = logs[-ROUND:]
            moved = own[lender] + emulated - emulated[found.thinned][lender]
            order = np.argsort(own)
            lived = np.nan_to_num(self.information.quantities[name][-ROUND:], nan=0)
            draws[name] = np.interp(moved, own[order], np.sort(lived))
        return draws | dict(zip(lessons.free.keys, found.flat.T, strict=True))

    @cached_property
    def prior(self) -> dict[str, np.ndarray]:
        lessons = self.posterior.lessons
        found = self.information.quantities | dict(
            zip(lessons.free.keys, lessons.values.T, strict=True)
        )
        return {name: found[name][:ROUND] for name in self.draws}

    @cached_property
    def matrices(self) -> np.ndarray:
        return self.information.matrices(self.posterior.lessons.readings.names)

    def answers(self, fates: Fates, level: float) -> Answers:
        lessons = self.posterior.lessons
        free, last = lessons.free, int(lessons.readings.cells.generation.max())
        quantities = {name: self._estimate(name) for name in (*free.keys, *QUANTITIES)}
        for at, name in enumerate(PLATEAUS):
            quantities[name] = self._plateau(name, fates.onward, at)
        ahead, back = _chances(fates.onward, level), _chances(fates.collapse, level)
        lost: list[Loss] = [loss for loss in ("mass", "types") if ahead[loss] >= SURE]
        outlook, obstacle = self._decided(ahead["either"], "collapses", "holds")
        least = min((ahead[loss] for loss in lost), default=ahead["either"])
        reason = wording.of_outlook(obstacle, self.faults, lost, level, least)
        recovery, obstacle = self._decided(back["either"], "trapped", "recovers")
        why = wording.of_recovery(obstacle, self.faults, level, back["either"])
        if fates.collapse is None:
            recovery, why = "not_applicable", wording.TO_QUANTITIES["fixed mediation"]
        known = [ridge.words for ridge in self._ridges if sorted(ridge.keys) != _FLOOR]
        parts = [quantities[key].verdict for key in _FLOOR if key in free.keys]
        if len(parts) == 2 and "identified" not in parts:
            known[:0] = ["floor"] * (quantities["floor"].verdict == "identified")
        return Answers(
            outlook=outlook,
            outlook_reason=fates.onward if isinstance(fates.onward, str) else reason,
            collapse_probability=ahead["either"],
            collapse_of=lost if outlook == "collapses" else [],
            recovery=recovery,
            recovery_reason=fates.collapse if isinstance(fates.collapse, str) else why,
            trap_probability=np.nan if fates.collapse is None else back["either"],
            last_generation=last,
            quantities=quantities,
            identified_combinations=[] if self._unsound else known,
            mechanisms={
                name: self._mechanism(name, quantities[each.size])
                for name, each in JUDGED.items()
                if each.size in free.keys and np.isfinite(each.off)
            },
            mappings={},
            now={x: interval(np.nan_to_num(lessons.courses[x][-ROUND:, last])) for x in STATE},
            parameters={key: self._interval(key) for key in free.keys},
            changes={name: self._change(name) for name in lessons.readings.names},
        )

    @property
    def _unsound(self) -> Failure | None:
        return None if self.failure == "no loop" else self.failure

    def _decided(self, chance: float, bad: str, good: str) -> tuple[Any, Obstacle | None]:
        obstacle = self.failure or ("unsure" if 1 - SURE < chance < SURE else None)
        return "undecided" if obstacle else bad if chance >= SURE else good, obstacle

    def _interval(self, name: str) -> Interval:
        """Equal tails, unless a setting's draws pile up at a bound, which may be its very value."""
        free, draws = self.posterior.lessons.free, self.draws[name]
        if name not in free.keys:
            return interval(draws)
        least, most = free.bounds[at := free.keys.index(name)]
        method = "inverted_cdf" if free.priors.whole[at] else "linear"
        ends = np.quantile(draws, [0.05, 0.1, 0.5, 0.9, 0.95], method=method).tolist()
        options = (ends[0], ends[4]), (least, ends[3]), (ends[1], most)
        widths = np.ptp(options, axis=1) * [_AT_A_BOUND, 1, 1]
        low, high = options[widths.argmin()]
        return Interval(median=ends[2], low=low, high=high)

    def _scaled(self, name: str, values: np.ndarray) -> np.ndarray:
        free = self.posterior.lessons.free
        if name not in free.keys:
            return on_log_scale(name, values)
        return np.log(values) if free.priors.logged[free.keys.index(name)] else values

    def _graded(self, name: str) -> Estimate:
        """By the draws' own widths, and the emulator's slopes for what the data alone say."""
        after, before = (
            np.ptp(np.nanquantile(self._scaled(name, x[name]), [0.05, 0.95]))
            for x in (self.draws, self.prior)
        )
        linear = self.information.widths(name, self.matrices)
        widths = linear._replace(
            posterior=after / max(before, 1e-300), log_ratio=after * bool(linear.log_ratio)
        )
        return Estimate(
            **dict(self._interval(name)),
            prior=interval(self.prior[name]),
            verdict="unidentified" if name in self.idle else widths.verdict,
            ratio=np.exp(min(after, 50)) if linear.log_ratio else np.nan,
            contraction=1 - min(widths.posterior, 1e3) ** 2,
        )

    @cached_property
    def _ridges(self) -> list[Ridge]:
        free = self.posterior.lessons.free
        loose = [key for key in free.keys if self._graded(key).verdict != "identified"]
        points = free.priors.coordinates(self.posterior.chains.derived.flat)
        return [*ridges(free, points, {*loose} - {*self.idle})]

    def _estimate(self, name: str) -> Estimate:
        if name not in self.draws:
            steady = name in OF_RATCHET and "alpha" not in self.draws
            reason = wording.TO_QUANTITIES["fixed mediation"] if steady else _NO_FORMULA
            return Estimate(**dict(UNKNOWN), verdict="not_applicable", reason=reason)
        if name not in self.information.gradients:
            reason = "It follows from the scenario's other settings."
            return Estimate(**dict(self._interval(name)), verdict="fixed", reason=reason)
        entry = self._graded(name)
        if name in self.idle:
            return replace(entry, reason=f"It can have no effect: {self.idle[name]}.")
        if self._unsound:
            return self._withdrawn(entry, self._unsound)
        if entry.verdict == "identified" and self._is_pressed(name, entry):
            return replace(entry, verdict="weak", reason=_PRESSED)
        if entry.verdict != "identified":
            more = self.information.more_would_do(name, self.matrices)
            entry = replace(
                entry,
                needs="more data" if more else "another measurement",
                confounded_with=self._confounders(name),
                would_help=self._would_help(name),
            )
        return replace(entry, reason=self._reason(name, entry))

    def _is_pressed(self, name: str, entry: Estimate) -> bool:
        """Whether it runs to an end of its range that is the user's choice, as 0 and 1 are not."""
        ends = {*self.posterior.lessons.free.ranges.get(name, ())} - {0, 1}
        return bool(ends & {entry.low, entry.high})

    def _reason(self, name: str, entry: Estimate) -> str:
        if entry.verdict == "identified" and np.isnan(entry.ratio):
            width = entry.high - entry.low
            return f"The data fix it {f'to within {width:.2g}' if width else 'exactly'}."
        unseen = entry.needs == "another measurement" and not entry.confounded_with
        reason = wording.of_estimate(name, entry, IDENTIFIED_RATIO)
        return _NO_EFFECT * (unseen and entry.contraction < 1 - NARROWED**2) + reason

    def _withdrawn(self, entry: Estimate, obstacle: Obstacle) -> Estimate:
        reason = wording.of_obstacle(obstacle, self.faults, wording.TO_QUANTITIES)
        return replace(entry, verdict="unidentified", reason=reason)

    def _confounders(self, name: str) -> list[str]:
        """The settings that it trades off against, the closest first."""
        keys = self.posterior.lessons.free.keys
        ties = dict(zip(keys, self.information.ties(name, self.matrices), strict=True))
        partners = {key for ridge in self._ridges if name in ridge.keys for key in ridge.keys}
        found = [key for key in keys if key in partners or _CONFOUNDED < ties[key] < _SAME]
        return sorted({*found} - {name, *self.idle}, key=lambda key: -ties[key])

    @cached_property
    def _additions(self) -> list[dict[tuple[str, ...], np.ndarray]]:
        """The information with each further column, and with each pair."""
        present = self.posterior.lessons.readings.names
        others = [name for name in self.information.readings.names if name not in present]
        return [
            {x: self.information.matrices((*present, *x)) for x in combinations(others, size)}
            for size in (1, 2)
        ]

    def _would_help(self, name: str) -> list[list[str]]:
        """The best of the smallest sets of new columns that would identify it."""
        now = self.information.widths(name, self.matrices).posterior
        for options in self._additions:
            found = {x: self.information.widths(name, each) for x, each in options.items()}
            enough = [
                x
                for x in found
                if found[x].verdict == "identified" and found[x].posterior < 0.8 * now
            ]
            if enough:
                return sorted([*x] for x in sorted(enough, key=lambda x: found[x].posterior)[:3])
        return []

    def _plateau(self, name: str, settled: np.ndarray | str, at: int) -> Estimate:
        if isinstance(settled, str):
            return Estimate(**dict(UNKNOWN), verdict="unidentified", reason=settled)
        # With so few runs, only this rule leaves 5% past each end.
        low, median, high = np.quantile(settled[:, at], [0.05, 0.5, 0.95], method="weibull")
        ratio = float(np.exp(np.ptp(on_log_scale(name, np.array([low, high])))))
        verdict = "identified" if ratio <= IDENTIFIED_RATIO else "weak"
        reason = f"It is where {len(settled)} runs at the draws settled."
        entry = Estimate(median=median, low=low, high=high, verdict=verdict, ratio=ratio)
        return (
            self._withdrawn(entry, self.failure) if self.failure else replace(entry, reason=reason)
        )

    def _mechanism(self, name: str, size: Estimate) -> Finding:
        mechanism = JUDGED[name]
        status = status_of(mechanism, self.draws[mechanism.size], None, by_factor=False)
        # Every draw of a range that starts at `off` is above it, so they must stand well clear.
        gap = max(size.low - mechanism.off, mechanism.off - size.high)
        least, most = self.posterior.lessons.free.ranges[mechanism.size]
        clear = gap > (size.high - size.low) / 2 and (
            (size.low > least and size.high < most) or least <= mechanism.off <= most
        )
        unclear = status == "present" and not clear
        return Finding(
            **{end: getattr(size, end) for end in Interval.model_fields},
            status="undecided" if unclear or size.verdict == "unidentified" else status,
            measure=mechanism.size,
            log_bayes_factor=None,
            confounded_with=size.confounded_with,
        )

    def _change(self, name: str) -> Change:
        lessons = self.posterior.lessons
        readings = lessons.readings
        ends = np.flatnonzero(readings.of_column(name))[[0, -1]]
        first, last = readings.cells.unscale(readings.values)[ends]
        chance = (1 + lessons.cells[-ROUND:, ends].var(axis=0)) @ readings.errors[ends] ** 2
        clear = np.ptp(readings.values[ends]) > 2 * chance**0.5
        direction = ("rose" if last > first else "fell") if clear else None
        since = readings.cells.generation[ends[0]]
        return Change(first=first, last=last, direction=direction, since=since)


def _chances(settled: np.ndarray | str | None, level: float) -> dict[str, float]:
    """That one more run ends below the level, by Jeffreys's rule. With no runs that is a half."""
    mass, types = below = (
        level > (settled if isinstance(settled, np.ndarray) else np.ones((0, 2))).T
    )
    found = {"mass": mass, "types": types, "either": below.any(axis=0)}
    return {name: (float(x.sum()) + 0.5) / (len(x) + 1) for name, x in found.items()}
