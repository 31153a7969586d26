"""The viewer's page: Mesa's SolaraViz, with settings that replay the run as they change."""

# Solara does not declare what it exports.
# pyright: reportPrivateImportUsage=false

import threading
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from io import BytesIO
from types import SimpleNamespace
from typing import Any

import solara
from matplotlib.figure import Figure
from mesa.visualization import SolaraViz
from mesa.visualization.utils import update_counter

from ..agents.ecology import Ecology
from ..experiments.truth import true_recovery
from ..model.errors import InputError
from ..model.scenario.settings import PRESETS, Scenario, load_scenario
from ..report.page import number
from ..report.style import save, styled
from . import figures
from .sliders import Slider, sliders

_FIGURES = {
    "Rank–frequency curve": figures.plot_ranks,
    "Track A beside Track B": figures.plot_tracks,
    "Writers by group": figures.plot_writers,
}
# Of Mesa's own cards, only the controls stay. Its one tab needs no bar.
_STYLE = """
.v-navigation-drawer { width: 29rem !important; }
.v-navigation-drawer .v-card:not(.ours) ~ .v-card:not(.ours) { display: none; }
.v-navigation-drawer .v-card__title, .v-input--checkbox, .v-tabs { display: none !important; }
.ours .v-sheet { row-gap: 0 !important; }
.ours .v-input__slider .v-label { font-size: .85rem; width: 13rem; }
.v-input--switch { margin-top: 0; }
"""
_PAUSE = 1  # seconds: longer than a frame of play or a move of a slider
_drawing = threading.Lock()  # Matplotlib's style and fonts are shared by all tabs

_offered: dict[str, Scenario] = {}
_start = SimpleNamespace()  # the first scenario's name, and the seed
chosen: solara.Reactive[Scenario | None] = solara.reactive(None)  # one for each browser tab


def offer(name: str, scenario: Scenario, seed: int) -> None:
    """Set the scenario that each new tab opens with. The presets follow it in the menu."""
    _offered.update({name: scenario} | {preset: load_scenario(preset) for preset in PRESETS})
    _start.name, _start.seed = name, seed


class LiveEcology(Ecology):
    """The chosen scenario. It takes no arguments, since Mesa's Reset button passes none."""

    def __init__(self) -> None:
        super().__init__(chosen.peek() or _offered[_start.name], seed=_start.seed)
        self.snapshot = figures.snapshot_of(self)

    def step(self) -> None:
        super().step()
        self.snapshot = figures.snapshot_of(self, self.snapshot)


@solara.component
def Page() -> None:
    name = solara.use_reactive(_start.name)
    model: Any = solara.use_reactive(solara.use_memo(LiveEcology, []))

    def choose(new_name: str) -> None:
        chosen.set(_offered[new_name])
        model.set(LiveEcology())
        name.set(new_name)

    drawn = [partial(_panel, title) for title in _FIGURES]
    panels: Any = [(panel, 0) for panel in (*drawn, Threshold)]
    solara.Title("interlock")
    solara.Style(_STYLE)
    # A new key gives a new scenario fresh controls.
    SolaraViz(model, components=panels, name="interlock", play_interval=50).key(name.value)
    with solara.Sidebar(), solara.Card(classes=["ours"]):
        Status(model.value)
        solara.Select("Scenario", list(_offered), value=name.value, on_value=choose)
        Settings(model)


@solara.component
def Status(model: LiveEcology) -> None:
    update_counter.get()
    snapshot = model.snapshot
    text = f"Generation {snapshot.generation} of {snapshot.scenario.generations}, "
    diversity = number(snapshot.series["diversity"][-1])
    solara.Text(f"{text}diversity D = {diversity}", style="font-weight: bold")


@solara.component
def Settings(model: solara.Reactive[LiveEcology]) -> None:
    refusal = solara.use_reactive("")
    scenario = model.value.settings

    def change(settings: dict[str, object]) -> None:
        """Replay the same noise up to this generation, so that only the setting differs."""
        try:
            chosen.set(model.peek().settings.changed(settings))
        except InputError as error:
            refusal.set(str(error))
            return
        replay = LiveEcology()
        for _ in range(model.peek().snapshot.generation):
            replay.step()
        refusal.set("")
        model.set(replay)

    def switch_ratchet(on: bool) -> None:
        change({"alpha": 1.0} if on else {"mediation": scenario.mediation_min})

    solara.Switch(
        label="Mediation ratchet", value=scenario.alpha is not None, on_value=switch_ratchet
    )
    for slider in sliders(scenario):
        _control(slider, change)
    if refusal.value:
        solara.Error(refusal.value)
    contents = f"# Explored with --seed {_start.seed}\n{scenario.to_toml()}"
    solara.FileDownload(contents, filename="scenario.toml", label="Save as scenario.toml")


def _control(slider: Slider, change: Callable[[dict[str, object]], None]) -> None:
    solara.v.Slider(
        label=f"{slider.label}: {slider.value:g}",
        v_model=slider.value,
        on_v_model=lambda value: change(slider.change(value)),
        min=slider.low,
        max=slider.high,
        step=slider.step,
        dense=True,
        hide_details=True,
    ).key(slider.key)


@solara.component
def Threshold(model: LiveEcology) -> None:
    """Recovery takes a long run of the agents, so it is found on a thread once the view rests."""
    update_counter.get()
    snapshot = model.snapshot

    def find(moved_on: threading.Event) -> dict[figures.Snapshot, str | None]:
        if moved_on.wait(_PAUSE):
            return {}
        return {snapshot: true_recovery(snapshot.scenario, snapshot.generation, _start.seed, None)}

    # Solara keeps the last result until the next is ready, so it is looked up by its snapshot.
    found: Any = solara.use_thread(find, [snapshot], intrusive_cancel=False).value or {}
    recovery = found.get(snapshot)
    plot = partial(figures.plot_threshold, recovery=recovery)
    png = solara.use_memo(lambda: _drawn(plot, snapshot), [snapshot, recovery])
    _image(figures.THRESHOLD_TITLES[recovery], png)


def _panel(title: str, model: LiveEcology) -> Any:
    return _image(title, _drawn(_FIGURES[title], model.snapshot))


def _image(alt: str, png: bytes) -> Any:
    image = {"src": f"data:image/png;base64,{b64encode(png).decode()}", "alt": alt}
    return solara.HTML("img", attributes=image, style="max-width: 100%; max-height: 390px")


def _drawn(plot: Callable[..., Any], snapshot: figures.Snapshot) -> bytes:
    with _drawing:
        return _png(plot, snapshot)


@styled
def _png(plot: Callable[..., Any], snapshot: figures.Snapshot) -> bytes:
    figure, png = Figure(figsize=(5.2, 3.9)), BytesIO()
    # Fixed margins keep the axes still from frame to frame, and halve the time to draw one.
    plot(snapshot, figure.add_axes((0.16, 0.13, 0.81, 0.78)))
    save(figure, png, dpi=120)
    return png.getvalue()
