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
_GUESS = "Your data do not fix this value, so it is only one of many that fit."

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


@solara.component
def Settings(tab: Tab, trial: Trial, refusals: int) -> None:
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

    def move(slider: Slider) -> Callable[[float], None]:
        return lambda value: attempt(lambda now: now.with_settings(slider.change(value)))

    text("Try a change", tag="h2")
    changes = ", ".join(f"{key} = {json.dumps(x)}" for key, x in leaves(trial.changes).items())
    text(f"Your changes: {changes or 'none yet'}.", "changes")
    solara.Button(
        "Undo all changes",
        lambda: attempt(lambda _: Trial.of(subject)),
        disabled=not (trial.chosen or trial.changes or trial.since != subject.present),
    )
    with solara.Div().key(f"{subject.name} {refusals}"):
        if subject.present:
            meaning = "Your changes act after this generation. At 0, they start a new run."
            when = Slider("since", "When to step in", meaning, trial.since, 0, subject.present, 1)
            _slider(when, lambda value: attempt(lambda now: replace(now, since=int(value))))
        solara.Switch(
            label="The ratchet",
            value=trial.ratchet,
            on_value=lambda on: attempt(lambda now: replace(now, ratchet=on)),
        )
        text("When it is on, people write more through models as rare words disappear.", "meaning")
        for slider in trial.sliders:
            if slider.key in subject.unknown and slider.key not in trial.changes:
                slider = slider._replace(meaning=f"{slider.meaning} {_GUESS}")
            _slider(slider, move(slider))
    _AnySetting(lambda line: attempt(lambda now: now.with_line(line)))


def _slider(slider: Slider, on_move: Callable[[float], None]) -> None:
    with solara.Div(classes=["setting"]).key(slider.key):
        text(f"{slider.label}: {slider.value:.3g}", "label")
        solara.v.Slider(
            v_model=slider.notch,
            on_v_model=lambda value: None if value == slider.notch else on_move(value),
            min=slider.low,
            max=slider.high,
            step=slider.step,
            dense=True,
            hide_details=True,
            attributes={"aria-label": slider.label},
        )
        text(slider.meaning, "meaning")


@solara.component
def _AnySetting(on_enter: Callable[[str], None]) -> None:
    field = solara.v.TextField(label="Any other setting", v_model="", hide_details=True)

    def enter(widget: solara.v.TextField, *_: object) -> None:
        on_enter(widget.v_model or "")

    solara.v.use_event(field, "keyup.enter", enter)
    text(
        "Type one as in a scenario file, such as trainer.data = accumulate, then Enter.", "meaning"
    )
