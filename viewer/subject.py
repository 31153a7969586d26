"""What the menu offers: a scenario to explore, and how a user's changes act on it."""

from functools import cached_property

from ..model.scenario.changes import SettingValues
from ..model.scenario.settings import PRESETS, Scenario, load_scenario
from .run import Plan, Run

_ABOUT = {
    "adverse-selection": "Curators drop text that is labelled as written with a model, so writers "
    "learn to hide that they used one.",
    "communities": "Three communities each have rare words of their own. Writers copy their "
    "neighbours, and leave as models take their market.",
    "full-loop": "Models train on their own output, writers lean on them more as rare words go, "
    "curators admit less human text each generation, and models carry a watermark.",
    "heterogeneous": "A thousand writers differ in how much they write, how much of it is fresh "
    "and how soon they turn to a model.",
    "ratchet": "Models train on their own output, and writers lean on them more as rare words go.",
    "recursion": "Models train on a rising share of their own output, and nothing else changes.",
    "remapping": "Models train on their own output, and curators admit less human text each "
    "generation.",
    "retention": "As full-loop, with a ceiling on model text, a ceiling on writers' use of models, "
    "and curators who go on admitting human text.",
    "sweeping": "A lab holds the key to its watermark, and sweeps marked text out of its own "
    "corpus. The commons has no key, and trains on what it finds.",
    "unmarked-loop": "As full-loop, with no watermark.",
    "watermark": "Models train on their own output, and a watermark favours the same half of the "
    "words in every one.",
}


class Subject:
    """A scenario. Changes to it act from generation 0.

    Attributes:
        start: Its settings, unchanged.
        present: The generation that it opens at, and after which changes act.
        runs: How many plausible runs a verdict must hold in.
        unknown: The settings whose values in `start` are only guesses.
        warnings: What the user must know before trusting the page.
    """

    present, runs = 0, 1
    unknown: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def __init__(
        self, name: str, start: Scenario, seed: int, about: str = "", agents: tuple[type, ...] = ()
    ) -> None:
        self.name, self.start, self.seed, self.about, self.agents = name, start, seed, about, agents

    def plan(self, changes: SettingValues, since: int, run: int | None = None) -> Plan:
        """With these changes after the generation `since`: the run shown, or one of `runs`."""
        return Plan(self.start, self.start.changed(changes), agents=self.agents)

    @cached_property
    def unchanged(self) -> Run:
        return Run(self.plan({}, self.present), self.seed)


def presets(seed: int) -> list[Subject]:
    return [Subject(name, load_scenario(name), seed, _ABOUT.get(name, "")) for name in PRESETS]
