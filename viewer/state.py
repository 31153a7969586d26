"""What one browser tab shows. Playing and the controls both replace it whole, so they agree."""

from copy import replace
from dataclasses import dataclass

from .trial import Trial


@dataclass(frozen=True)
class State:
    """Attributes:
    refusal: Why the last change was not made. Whatever the user does next clears it.
    answers: How many changes have been made or refused. Each puts the sliders at what runs.
    """

    trial: Trial
    generation: int
    playing: bool = False
    refusal: str = ""
    answers: int = 0

    @classmethod
    def opening(cls, trial: Trial) -> State:
        """A scenario opens at its start, and a fit with its whole future in view."""
        return cls(trial, trial.run.last if trial.subject.present else 0)

    @property
    def ended(self) -> bool:
        return self.generation == self.trial.run.last

    def at(self, generation: int, *, playing: bool = False) -> State:
        last = self.trial.run.last
        playing = playing and generation < last
        return replace(self, generation=min(generation, last), playing=playing, refusal="")

    def advanced(self) -> State:
        """One frame of play later. An error stays, so that it can be read."""
        if not self.playing:
            return self
        return replace(self.at(self.generation + 1, playing=True), refusal=self.refusal)

    def toggled(self) -> State:
        """Playing or paused. From the end, it plays again."""
        return self.at(0 if self.ended else self.generation, playing=not self.playing)

    def trying(self, trial: Trial) -> State:
        answered = replace(self, trial=trial, answers=self.answers + 1)
        return answered.at(self.generation, playing=self.playing)

    def refused(self, reason: str) -> State:
        return replace(self, refusal=reason, answers=self.answers + 1)
