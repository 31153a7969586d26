"""The viewer's page: the answer, the charts and the controls."""

# Solara does not declare what it exports.
# pyright: reportPrivateImportUsage=false

import threading
from collections.abc import Iterator
from itertools import starmap
from typing import Any

import solara

from ..model.errors import InputError
from ..tables.results.forecast import ForecastRecord
from .charts import Moment, charts
from .controls import Player, Settings, text
from .drawing import TEMPLATES, Chart, html
from .fitted import FittedSubject
from .measured import measured_charts
from .state import State
from .subject import Subject
from .trial import Trial
from .verdict import fates, percent, verdict

_STYLE = (TEMPLATES / "page.css").read_text(encoding="utf-8")
_REST = 0.5  # seconds: longer than one move of a slider
_TRUST = {
    "supported": "The data support this forecast.",
    "conditional": "These data alone cannot settle this forecast.",
    "unreliable": "This forecast is unreliable.",
}

_subjects: dict[str, Subject] = {}
_opening: list[Trial] = []


def offer(opening: Trial, subjects: list[Subject]) -> None:
    """Set what each new tab opens with, and its menu."""
    _subjects.update({subject.name: subject for subject in subjects})
    _opening[:] = [opening]


@solara.component
def Layout(children: list[Any]) -> None:
    """In place of Solara's own, whose bar and drawer do not fit a small window."""
    solara.Div(children)


@solara.component
def Page() -> None:
    tab = solara.use_reactive(solara.use_memo(lambda: State.opening(*_opening), []))
    state = tab.value
    solara.Title("interlock")
    solara.Style(_STYLE)
    with solara.Div(classes=["explore"]):
        Player(tab, _subjects)
        Results(Moment(state.trial, state.generation))
        with solara.Div(classes=["settings"]):
            Settings(tab, state.trial, state.answers, state.refusal)
            Keep(state.trial)


@solara.component
def Results(now: Moment) -> None:
    subject = now.trial.subject
    with solara.Div(classes=["results"]):
        text(subject.about, "about")
        Answer(now.trial)
        if isinstance(subject, FittedSubject):
            Measurements(subject, now.trial)
            text("One run of the ecology that fits best", "part", tag="h2")
        words, tokens = (percent(now.frame[name]) for name in ("richness", "diversity"))
        left = f"{words} of the distinct rare words, and {tokens} of the rare tokens"
        text(f"Generation {now.generation} has {left}.", "now")
        _figures(charts(now))


@solara.component
def Answer(trial: Trial) -> None:
    found, failure = _use_slow(trial, fates(trial))
    if len(found) == (runs := trial.subject.runs):
        sentence, evidence = verdict(found)
    else:
        sentence = failure or "Running the agents to find out…"
        evidence = f"{len(found)} of {runs} runs are done." if runs > 1 else ""
    with solara.Div(classes=["answer"]):
        for warning in trial.subject.warnings:
            text(warning, "doubt")
        text(sentence, tag="h1")
        text(evidence)


@solara.component
def Measurements(subject: FittedSubject, trial: Trial) -> None:
    asked = [({}, subject.present)] + [(trial.changes, trial.since)] * bool(trial.changes)
    found, failure = _use_slow(trial, starmap(subject.forecast, asked))
    text("Your measurements, the fit and its forecast", "part", tag="h2")
    if len(found) < len(asked):
        text(failure or "Running the forecast…", "trust")
    else:
        record = ForecastRecord.from_attrs(found[-1].attrs)
        text(" ".join([_TRUST[record.verdict], *record.reasons]), "trust")
    unchanged, changed, *_ = *found, None, None
    _figures(measured_charts(subject.fit, Moment(trial, trial.run.last), unchanged, changed))


@solara.component
def Keep(trial: Trial) -> None:
    """How to get what is on the page again, outside it."""
    subject = trial.subject
    if isinstance(subject, FittedSubject):
        text("This command writes the forecast to a file:", "label")
        text(subject.command(trial.changes, trial.since), "command")
    else:
        solara.FileDownload(
            lambda: f"# Explored with --seed {subject.seed}\n{trial.scenario.to_toml()}",
            filename="scenario.toml",
            label="Save as scenario.toml",
        )
        text("Every command takes the saved file. Its first line gives this run's seed.", "meaning")


def _use_slow[T](trial: Trial, results: Iterator[T]) -> tuple[list[T], str]:
    """The `results` so far, and any failure. They are taken on a thread, once the controls rest."""

    def take(moved_on: threading.Event) -> Iterator[dict[Trial, tuple[list[T], str]]]:
        found: list[T] = []
        moved_on.wait(_REST)
        try:
            while not moved_on.is_set() and (result := next(results, None)) is not None:
                found = [*found, result]
                yield {trial: (found, "")}
        except Exception as error:
            yield {trial: (found, f"This cannot be run: {error}")}
            if not isinstance(error, InputError):  # which a draw may raise, though the best ran
                raise

    # Solara keeps the last result until the next is ready, so it is looked up by its trial.
    latest: Any = solara.use_thread(take, [trial], intrusive_cancel=False).value or {}
    return latest.get(trial, ([], ""))


def _figures(shown: list[Chart]) -> None:
    solara.HTML(
        "div", "".join(f"<figure>{html(chart)}</figure>" for chart in shown), classes=["charts"]
    )
