"""Sets of candidates compared: what each adds, the cheapest that is enough, and how soon."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import xarray as xr

from ...model.measures import ALL_TRACK_B, TRACK_A
from ...tables.results.design import CHEAPEST, EVERY, ONLY_A, ONLY_B, PRESENT, Candidate
from .experiment import Experiment
from .models import Models
from .preposterior import TARGETS, Preposterior

_HORIZONS = 14  # end points tried first, when asking how many generations are needed

type Chosen = frozenset[str]


class Choices(Protocol):
    """What could be measured, and when. A fitted table may already reach `seen_until`."""

    @property
    def candidates(self) -> Mapping[str, Candidate]: ...
    @property
    def generations(self) -> np.ndarray: ...
    @property
    def seen_until(self) -> int | None: ...
    @property
    def last(self) -> int: ...


class Expected(Protocol):
    """What a fit would say from one set."""

    ratios: Mapping[str, float]
    verdicts: Mapping[str, str]
    mechanisms: Mapping[str, str]

    def reaches(self, target: str, precision: float) -> bool: ...
    def may_reach(self, target: str, precision: float) -> bool: ...


@dataclass(frozen=True)
class Search:
    """The aim is `target` identified, with the ends of its interval within the ratio `precision`.

    `foresee` takes a set and the last generation measured. `baseline` is the present plan's set.
    """

    experiment: Choices
    foresee: Callable[[Chosen, int], Expected]
    targets: Sequence[str]
    baseline: Chosen
    target: str
    precision: float
    _made: dict[tuple[Chosen, int], Expected] = field(default_factory=dict)

    @classmethod
    def of_table(cls, experiment: Experiment, baseline: Chosen, *aim: *tuple[str, float]) -> Search:
        models = {with_share: Models(experiment, with_share) for with_share in (False, True)}

        def foresee(chosen: Chosen, last: int) -> Any:  # whose cached properties hide their types
            return Preposterior(models["synthetic_share" in chosen], chosen, last)

        return cls(experiment, foresee, TARGETS, baseline, *aim)

    def preposterior(self, chosen: Iterable[str], last: int | None = None) -> Expected:
        key = frozenset(chosen), int(last or self.experiment.last)
        return self._made.get(key) or self.foresee(*key)

    def cost(self, chosen: Iterable[str]) -> float:
        return float(sum(self.experiment.candidates[name].cost for name in chosen))

    @cached_property
    def cheapest(self) -> Chosen | None:
        """By branch and bound: a set cannot reach the aim if a larger one does not."""
        candidates, aim = self.experiment.candidates, (self.target, self.precision)
        # Costly candidates are left out first, which soon gives a low cost to beat.
        order = sorted(candidates, key=lambda name: -candidates[name].cost)
        best: list[tuple[float, float, Chosen | None]] = [(np.inf, np.inf, None)]

        def explore(taken: Chosen, rest: list[str], *, grown: bool) -> None:
            if self.cost(taken) > best[0][0]:
                return
            if grown and (expected := self.preposterior(taken)).reaches(*aim):
                found = (self.cost(taken), expected.ratios[self.target], taken)
                best[0] = min(best[0], found, key=lambda entry: entry[:2])
                return
            rest = [name for name in rest if self.cost(taken | {name}) <= best[0][0]]
            if not rest:
                return
            if len(rest) > 1 and self.preposterior(taken | {*rest[1:]}).may_reach(*aim):
                explore(taken, rest[1:], grown=False)
            explore(taken | {rest[0]}, rest[1:], grown=True)

        if self.preposterior(order).may_reach(*aim):
            explore(frozenset(), order, grown=True)
        return best[0][2]

    @cached_property
    def sets(self) -> dict[str, Chosen]:
        """The sets that the report compares."""
        names = frozenset(self.experiment.candidates)
        sets = {
            PRESENT: self.baseline,
            ONLY_A: names & {*TRACK_A},
            ONLY_B: names & {*ALL_TRACK_B},
            EVERY: names,
        }
        sets = {label: chosen for label, chosen in sets.items() if chosen}
        return sets if self.cheapest is None else sets | {CHEAPEST: self.cheapest}

    def results(self, advance: Callable[..., None]) -> xr.Dataset:
        """docs/design.md lists the variables. `advance` is called four times."""
        candidates = self.experiment.candidates
        advance(0, "Searching for the cheapest set")
        sets = self.sets
        advance(1, "Comparing sets")
        of_sets = self._described(sets.values(), "set")
        advance(1, "Weighing each candidate")
        views = {
            "alone": [frozenset({name}) for name in candidates],
            "with": [self.baseline | {name} for name in candidates],
            "without": [self.baseline - {name} for name in candidates],
        }
        each = [self._described(chosen, "candidate") for chosen in views.values()]
        of_candidates = xr.concat(each, "view").rename({n: f"candidate_{n}" for n in of_sets})
        widths = of_candidates["candidate_ratio"].assign_coords(view=list(views))
        before, after = (xr.ufuncs.log(widths.sel(view=v, drop=True)) for v in ("without", "with"))
        advance(1, "Counting the generations needed")
        times = self.experiment.generations
        times = times[times >= (self.experiment.seen_until or times[2])]
        times = np.unique(times[np.linspace(0, len(times) - 1, _HORIZONS).round().astype(int)])
        curves = [
            [self.preposterior(c, n).ratios[self.target] for n in times] for c in sets.values()
        ]
        added = [self._needed(chosen, times) for chosen in views["with"]]
        advance()
        variables = {
            "narrowing": (1 - after / before.where(before > 0)).clip(0, 1),
            "candidate_cost": ("candidate", [c.cost for c in candidates.values()]),
            "candidate_error": ("candidate", [c.error for c in candidates.values()]),
            "relative_error": ("candidate", [c.relative for c in candidates.values()]),
            "candidate_generations_needed": ("candidate", added),
            "member": (("set", "candidate"), [[n in c for n in candidates] for c in sets.values()]),
            "cost": ("set", [self.cost(chosen) for chosen in sets.values()]),
            "generations_needed": ("set", [self._needed(c, times) for c in sets.values()]),
            "ratio_so_far": (("set", "generation"), curves),
        }
        labels = {
            "set": list(sets),
            "candidate": list(candidates),
            "view": list(views),
            "quantity": list(self.targets),
            "mechanism": list(self.preposterior(self.baseline).mechanisms),
            "generation": times,
        }
        return xr.merge([of_sets, of_candidates]).assign(variables).assign_coords(labels)

    def _described(self, sets: Iterable[Chosen], dimension: str) -> xr.Dataset:
        expected = []
        for chosen in sets:
            expected.append(self.preposterior(chosen))
            self._made[chosen, int(self.experiment.last)] = expected[-1]
        verdicts = np.array([[p.verdicts[name] for name in self.targets] for p in expected])
        ratios = np.array([[p.ratios[name] for name in self.targets] for p in expected])
        ratios[verdicts == "not_applicable"] = np.nan
        mechanisms = [list(p.mechanisms.values()) for p in expected]
        variables = {
            "ratio": ((dimension, "quantity"), ratios),
            "verdict": ((dimension, "quantity"), verdicts),
            "mechanism_verdict": ((dimension, "mechanism"), mechanisms),
        }
        return xr.Dataset(variables)

    def _needed(self, chosen: Chosen, horizons: np.ndarray) -> float:
        """The first end point at which the aim is met, or infinity.

        It is no bisection, since a later α* can be harder to know than an earlier one.
        """
        aim = (self.target, self.precision)

        def first(times: np.ndarray) -> float:
            met = (n for n in times if self.preposterior(chosen, n).reaches(*aim))
            return float(next(met, np.inf))

        found, times = first(horizons), self.experiment.generations
        failed = max(horizons[horizons < found], default=np.inf)
        return min(found, first(times[(failed < times) & (times < found)]))
