"""The charts of a run. Each shows itself only where the run has what it is about."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..report.fit.figures import relative
from ..report.style import BLUE, GREY, colour
from .drawing import DASHED, DASHES, DOTTED, Axis, Chart, Line
from .run import Frame
from .trial import Trial

_NAMED = 8  # members of one chart, which is as many as there are colours


@dataclass(frozen=True)
class Moment:
    """A trial, up to one generation."""

    trial: Trial
    generation: int

    @property
    def frame(self) -> Frame:
        return self.trial.run.at(self.generation)

    @property
    def time(self) -> Axis:
        return Axis(0, max(self.trial.run.last, 1), label="Generation")

    @property
    def changed_span(self) -> tuple[str, float, float] | None:
        run = self.trial.run
        branched = run.plan.first and self.trial.changes
        return ("your changes act", run.plan.first, run.last) if branched else None

    def series(self, name: str) -> np.ndarray:
        return self.trial.run.series(name, self.generation)

    def named(self, labels: Mapping[str, str]) -> dict[str, np.ndarray]:
        """Records, each under its label."""
        return {label: self.series(name) for name, label in labels.items()}

    def members(self, level: str, name: str) -> dict[str, np.ndarray]:
        """A record of each trainer, group or niche, under its name."""
        return dict(zip(self.frame[f"{level}s"], self.series(f"{level}_{name}").T, strict=True))

    def chart(self, title: str, caption: str, values: Mapping[str, np.ndarray]) -> Chart:
        """Of shares over time. No two lines have one colour, nor two neighbours one pattern."""
        lines = [
            Line(label, np.arange(len(y)), y, colour(index), DASHES[index % len(DASHES)])
            for index, (label, y) in enumerate([*values.items()][:_NAMED])
        ]
        if len(values) > _NAMED:
            caption += f" These are the first {_NAMED} of {len(values)}."
        known = np.concatenate([[0, 1.05], *(line.y[np.isfinite(line.y)] for line in lines)])
        y = Axis(known.min(), known.max(), percent=True)
        return Chart(title, caption, lines, self.time, y, self.changed_span)


def charts(moment: Moment) -> list[Chart]:
    return [chart for make in _CHARTS for chart in make(moment)]


def _rare_words(now: Moment) -> Iterator[Chart]:
    trial, scenario = now.trial, now.trial.scenario
    caption = (
        f"Rare words are all but the {scenario.tail_rank:,} commonest of {scenario.types:,}. "
        "A token is one use of a word. 100% is what a corpus of human text would have."
    )
    values = now.named({"richness": "distinct rare words", "diversity": "rare tokens"})
    chart = now.chart("What is left of the rare words", caption, values)
    if trial.changes:
        y = trial.subject.unchanged.series("richness", now.generation)
        label = "distinct rare words, without your changes"
        chart = chart._replace(
            lines=[*chart.lines, Line(label, np.arange(len(y)), y, GREY, DOTTED)]
        )
    yield chart


def _communities(now: Moment) -> Iterator[Chart]:
    if now.frame["niches"]:
        caption = "Tokens of each community's own rare words, against human text's."
        yield now.chart("Whose rare words survive", caption, now.members("niche", "diversity"))


def _leavers(now: Moment) -> Iterator[Chart]:
    writers = now.trial.scenario.writers
    if any(x.economic_exit or x.curatorial_exit for x in (writers, *writers.groups.values())):
        staying = now.named({"participation": "all writers"})
        if len(now.frame["groups"]) > 1:
            staying = now.members("group", "participation")
        caption = "The share of each group's writing that has stopped. Model text takes its place."
        yield now.chart("Who has left", caption, {name: 1 - y for name, y in staying.items()})


def _labels(now: Moment) -> Iterator[Chart]:
    scenario = now.trial.scenario
    curators = (scenario.curator, *(each.curator for each in scenario.trainers.values()))
    if any(curator.granularity != "none" for curator in curators):
        labels = {
            "declaration": "text written with a model that says so",
            "human_purity": "text labelled human that really is unaided",
            "labelled_share": "corpus labelled as machine text",
        }
        caption = "Curators see only labels. Where declaring a model costs, writers stop doing it."
        yield now.chart("What the labels are worth", caption, now.named(labels))


def _trainers(now: Moment) -> Iterator[Chart]:
    if len(now.frame["trainers"]) < 2:
        return
    keyholder = now.trial.scenario.keyholder
    if keyholder.sweep or keyholder.shared_detection:
        caption = "Synthetic text in each trainer's corpus. A sweep finds only watermarked text."
        values = now.members("trainer", "synthetic_share")
        yield now.chart("What the keyholder's sweep keeps out", caption, values)
    caption = "Rare tokens in each trainer's corpus, against human text's."
    yield now.chart(
        "Which trainer keeps its rare words", caption, now.members("trainer", "diversity")
    )


def _writers(now: Moment) -> Iterator[Chart]:
    writers, groups = now.trial.scenario.writers, now.frame["groups"]
    if len(groups) > 1 or writers.alpha or writers.mediation:
        low, median, high = now.series("writers_mediation").T
        caption = "The share of a writer's text: each group's median writer, and its middle 90%."
        values = dict(zip(groups if len(groups) > 1 else ["all writers"], median, strict=True))
        chart = now.chart("Who writes through a model", caption, values)
        lines = [x._replace(band=(low[at], high[at])) for at, x in enumerate(chart.lines)]
        yield chart._replace(lines=lines)


def _watermark(now: Moment) -> Iterator[Chart]:
    if tilt := now.trial.scenario.key_tilt:
        caption = "How far a model favours the marked words before it is marked itself."
        values = now.named({"residue": "inherited from its corpus"})
        values["added by one marking"] = np.full(now.generation + 1, tilt)
        chart = now.chart("The watermark that models inherit", caption, values)
        high = np.nanmax([8 * tilt, *(1.05 * now.series("residue"))])
        yield chart._replace(y=Axis(chart.y.low, high))


def _supply(now: Moment) -> Iterator[Chart]:
    labels = {
        "fresh_share": "fresh human text",
        "synthetic_share": "synthetic text",
        "mediation": "people's text written through a model",
        "admission": "people's text that curators admit",
    }
    caption = (
        "Fresh and synthetic text are shares of the next corpus. Fresh text renews rare words."
    )
    yield now.chart("Where the text comes from", caption, now.named(labels))


def _scores(now: Moment) -> Iterator[Chart]:
    labels = {
        "tail_mass": "rare tokens",
        "benchmark": "benchmark score",
        "entropy": "variety of all words (entropy)",
        "quality": "fluency on common words",
    }
    values = {
        label: relative(name, now.series(name), now.series(name)[0])
        for name, label in labels.items()
    }
    caption = "Two scores of the model and two of the corpus, against generation 0. Worse is down."
    yield now.chart("Would a benchmark notice?", caption, values)


def _ranks(now: Moment) -> Iterator[Chart]:
    frame, scenario = now.frame, now.trial.scenario
    ranks, base = frame["ranks"], frame["base_by_rank"]
    yield Chart(
        "How often each word is used",
        "A word's share of all tokens. The rarest words go first.",
        [
            Line("the corpus now", ranks, frame["corpus_by_rank"], BLUE),
            Line("human text", ranks, base, GREY, DASHED),
        ],
        Axis(1, scenario.types, log=True, label="Words, from the commonest to the rarest"),
        Axis(base[-1] / 1000, 1, log=True),
        ("rare words", scenario.tail_rank, scenario.types),
    )


def _threshold(now: Moment) -> Iterator[Chart]:
    if now.trial.scenario.alpha is None or not np.isfinite(margin := now.frame["margin"]):
        return
    caption = (
        "Writers who could all turn to models escape a collapse only if their pull is above the "
        f"threshold. It is now {margin:.2g} times that. A ceiling on their use of models can save "
        "them even so."
    )
    pull = now.series("alpha") * (1 - now.series("synthetic_share"))
    values = {"pull: α × (1 − synthetic share)": pull, "threshold α*": now.series("alpha_star")}
    chart = now.chart("The ratchet against its threshold", caption, values)
    yield chart._replace(y=Axis(0.01, max(10, 1.5 * chart.y.high), log=True))


# What is particular to a scenario comes right after the main chart.
_CHARTS: tuple[Callable[[Moment], Iterator[Chart]], ...] = (
    *(_rare_words, _communities, _leavers, _labels, _trainers, _writers),
    *(_supply, _scores, _watermark, _ranks, _threshold),
)
