"""A subject under a user's changes. Every control makes a new trial, or is refused."""

import re
import tomllib
from copy import replace
from dataclasses import dataclass, field
from functools import cached_property

from ..model.columns import COLUMNS
from ..model.errors import InputError
from ..model.scenario.changes import SettingValues, leaves
from ..model.scenario.settings import Scenario
from .run import Run
from .sliders import Slider, particular_sliders, sliders
from .subject import Subject

_OF_RATCHET = ("alpha", "alpha_spread", "mediation_min", "mediation_max")
_USUAL_ALPHA = 1.0  # the paper's


@dataclass(frozen=True, eq=False)
class Trial:
    """Attributes:
    since: The generation after which the changes act.
    chosen: All that the user has set, also on the side of the ratchet's switch that is now idle.
    """

    subject: Subject
    since: int
    ratchet: bool
    chosen: SettingValues = field(default_factory=dict)

    @classmethod
    def of(cls, subject: Subject) -> Trial:
        return cls(subject, subject.present, subject.start.alpha is not None)

    @cached_property
    def changes(self) -> SettingValues:
        """Those that act."""
        start, idle = self.subject.start, self._idle(self.ratchet)
        changes = {key: x for key, x in self.chosen.items() if key.split(".")[0] not in idle}
        if self.ratchet and start.alpha is None:
            changes.setdefault("alpha", _USUAL_ALPHA)
        if not self.ratchet and start.alpha is not None:
            changes.setdefault("mediation", start.mediation_min)
        return changes

    @cached_property
    def run(self) -> Run:
        """It has the same noise under any changes, so what differs is their doing."""
        if not self.changes:
            return self.subject.unchanged
        run = Run(self.subject.plan(self.changes, self.since), self.subject.seed)
        run.at(run.plan.first)  # where a branch refuses what it cannot change
        return run

    @property
    def scenario(self) -> Scenario:
        return self.run.plan.after

    @cached_property
    def sliders(self) -> list[Slider]:
        found = particular_sliders(self.subject.start, self.scenario)
        found += sliders(self.scenario, self.since + bool(self.since))
        # A forecast works some changes into others, so those show as they were set.
        return [each.set_to(self.changes.get(each.key)) for each in found]

    def with_settings(self, settings: SettingValues) -> Trial:
        """A setting takes the place of any that it holds, or that holds it."""

        def overlaps(old: str, new: str) -> bool:
            return f"{old}.".startswith(f"{new}.") or f"{new}.".startswith(f"{old}.")

        roots = {key.split(".")[0] for key in settings}
        ratchet = "alpha" in roots or (self.ratchet and "mediation" not in roots)
        if idle := roots & {*self._idle(ratchet)}:
            side = "on" if ratchet else "off"
            raise InputError(f"{min(idle)} would have no effect while the ratchet is {side}")
        kept = {k: x for k, x in self.chosen.items() if not any(overlaps(k, n) for n in settings)}
        return replace(self, ratchet=ratchet, chosen=kept | settings)

    def with_line(self, line: str) -> Trial:
        """From `KEY = VALUE`, read as in a scenario file. A bare word is text."""
        key, equals, value = (part.strip() for part in line.partition("="))
        if not (re.fullmatch(r"[\w.-]+", key) and equals and value):
            raise InputError(f"'{line}' is not of the form KEY = VALUE, such as leak = 0.1")
        if key in COLUMNS:  # it could name a file, and the page has no login
            raise InputError(f"{key} cannot be set here: give it in a scenario file or with --set")
        try:
            given = tomllib.loads(f"value = {'0' * value.startswith('.')}{value}")["value"]
        except tomllib.TOMLDecodeError:
            given = value
        return self.with_settings(leaves({key: given}))

    @staticmethod
    def _idle(ratchet: bool) -> tuple[str, ...]:
        return ("mediation",) if ratchet else _OF_RATCHET
