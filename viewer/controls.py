"""The page's controls: those that move through time, and those that change the settings."""

# Solara does not declare what it exports.
# pyright: reportPrivateImportUsage=false

import json
import threading
from collections.abc import Callable, Mapping
from copy import replace

import solara

from ..model.errors import InputError
from ..model.scenario.changes import leaves
from .sliders import Slider
from .state import State
from .subject import Subject
from .trial import Trial

_FRAME = 0.15  # seconds
_GUESS = " Your data do not fix this value, so it is only one of many that fit."

type Tab = solara.Reactive[State]


def text(words: str, *classes: str, tag: str = "p") -> None:
    """As text, never as markup."""
    solara.v.Html(tag=tag, children=[words], class_=" ".join(classes))


@solara.component
def Player(tab: Tab, subjects: Mapping[str, Subject]) -> None:
    state = tab.value
    trial, last = state.trial, state.trial.run.last

    def play(paused: threading.Event) -> None:
        while state.playing and not paused.wait(_FRAME):
            tab.set(tab.peek().advanced())

    def choose(name: str) -> None:
        if name in subjects:
            tab.set(State.opening(Trial.of(subjects[name])))

    def go(generation: Callable[[int], int]) -> None:
        tab.set(tab.peek().at(generation(tab.peek().generation)))

    solara.use_thread(play, [state.playing], intrusive_cancel=False)
    # Once changed it goes by another name, so that it can be chosen again.
    name = f"{trial.subject.name}, changed" if trial.changes else trial.subject.name
    with solara.Div(classes=["player"]):
        menu = list(dict.fromkeys([name, *subjects] if trial.changes else subjects))
        solara.v.Select(
            label="Scenario", items=menu, v_model=name, on_v_model=choose, hide_details=True
        )
        with solara.Div(classes=["buttons"]):
            label = "Pause" if state.playing else "▶ Replay" if state.ended else "▶ Play"
            solara.Button(label, lambda: tab.set(tab.peek().toggled()), color="primary")
            solara.Button("Step", lambda: go(lambda now: now + 1), disabled=state.ended)
            solara.Button("Rewind", lambda: go(lambda _: 0))
        text(f"Generation {state.generation} of {last}", "counter")
        if state.refusal:  # here, since this bar is always in view
            alert = {"role": "alert"}
            solara.v.Html(tag="p", children=[state.refusal], class_="refusal", attributes=alert)


@solara.component
def Settings(tab: Tab, trial: Trial, answers: int, refusal: str) -> None:
    """It is given all that it shows, so that play does not redraw it."""
    subject = trial.subject

    def attempt(change: Callable[[Trial], Trial]) -> None:
        try:
            new = change(tab.peek().trial)
            new.run.at(min(tab.peek().generation, new.run.last))
        except InputError as error:
            tab.set(tab.peek().refused(str(error)))
        else:
            tab.set(tab.peek().trying(new))

    def show(slider: Slider, change: Callable[[Trial, float], Trial]) -> None:
        def move(value: float) -> None:
            attempt(lambda now: change(now, value))

        looks = slider._asdict()
        key = looks.pop("key")
        _Range(**looks, answers=answers, event_move=move).key(key)

    def enter(line: str) -> None:
        attempt(lambda now: now.with_line(line))

    text("Try a change", tag="h2")
    changes = ", ".join(f"{key} = {json.dumps(x)}" for key, x in leaves(trial.changes).items())
    text(f"Your changes: {changes or 'none yet'}.", "changes")
    solara.Button(
        "Undo all changes",
        lambda: attempt(lambda _: Trial.of(subject)),
        disabled=not (trial.chosen or trial.changes or trial.since != subject.present),
    )
    if subject.present:
        meaning = "Your changes act after this generation. At 0, they start a new run."
        when = Slider("since", "When to step in", meaning, trial.since, 0, subject.present, 1)
        show(when, lambda now, value: replace(now, since=int(value)))
    solara.Switch(
        label="The ratchet",
        value=trial.ratchet,
        on_value=lambda on: attempt(lambda now: replace(now, ratchet=on)),
    ).key(f"ratchet {refusal}")
    text("When it is on, people write more through models as rare words disappear.", "meaning")
    for slider in trial.sliders:
        guessed = slider.key in subject.unknown and slider.key not in trial.changes
        show(
            slider._replace(meaning=slider.meaning + _GUESS * guessed),
            lambda now, value, slider=slider: now.with_settings(slider.change(value)),
        )
    _Entry(label="Any other setting", event_enter=enter).key("entry")
    text("Type one as in a scenario file, such as leak = 0.1, and press Enter.", "meaning")


@solara.component_vue("templates/slider.vue")
def _Range(
    *,
    label: str,
    meaning: str,
    value: float,
    low: float,
    high: float,
    step: float,
    answers: int,
    event_move: Callable[[float], None],
) -> None:
    """Whenever `answers` changes, it goes back to `value`."""


@solara.component_vue("templates/entry.vue")
def _Entry(*, label: str, event_enter: Callable[[str], None]) -> None:
    """A line of text."""
