"""A chart as HTML and SVG. Matplotlib would take too long to redraw six of them at each frame."""

from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.ticker import MaxNLocator

TEMPLATES = Path(__file__).with_name("templates")
SOLID, DASHED, DOTTED, DASH_DOT = DASHES = ("", "9 5", "2 4", "11 4 2 4")

_TEMPLATE = Environment(
    loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined
).get_template("chart.html")
_BOX = {"left": 58, "right": 386, "top": 8, "bottom": 186}  # of the plot, in a picture 400 by 228
_MOST_POINTS = 400


class Line(NamedTuple):
    """`band` is its lower and upper edge. With `dots`, its points are not joined."""

    label: str
    x: np.ndarray
    y: np.ndarray
    colour: str
    dashes: str = SOLID
    band: tuple[np.ndarray, np.ndarray] | None = None
    dots: bool = False


class Axis(NamedTuple):
    low: float
    high: float
    log: bool = False
    percent: bool = False
    label: str = ""

    def place(self, values: Any) -> np.ndarray:
        """From 0 to 1 along it. What lies beyond an end is drawn at that end."""
        scale = np.log if self.log else np.asarray
        values = scale(np.clip(values, self.low, self.high))
        return (values - scale(self.low)) / (scale(self.high) - scale(self.low))

    def ticks(self) -> dict[str, float]:
        """By label."""
        if self.log:
            powers = np.arange(np.ceil(np.log10(self.low)), np.floor(np.log10(self.high)) + 1)
            values = 10 ** powers[:: len(powers) // 7 + 1]
        else:
            locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=self.label == "Generation")
            values = np.round(locator.tick_values(self.low, self.high), 12) + 0.0
        inside = [float(x) for x in values if self.low <= x <= self.high]
        return {f"{100 * x:g}%" if self.percent else f"{x:,g}": x for x in inside}


class Chart(NamedTuple):
    """`shaded` is a span of x, with its label."""

    title: str
    caption: str
    lines: Sequence[Line]
    x: Axis
    y: Axis
    shaded: tuple[str, float, float] | None = None


def html(chart: Chart) -> str:
    """Any text in the chart, such as a user's name for a group, is escaped."""

    def across(values: Any) -> np.ndarray:
        return (_BOX["left"] + chart.x.place(values) * (_BOX["right"] - _BOX["left"])).round(1)

    def up(values: Any) -> np.ndarray:
        return (_BOX["bottom"] - chart.y.place(values) * (_BOX["bottom"] - _BOX["top"])).round(1)

    drawn = [(line, *_paths(line, across, up)) for line in chart.lines]
    return _TEMPLATE.render(chart=chart, drawn=drawn, across=across, up=up, **_BOX)


def _paths(line: Line, across: Callable, up: Callable) -> tuple[str, str, str]:
    """The line, its band and its dots. A missing value breaks the line."""
    some = np.unique(np.linspace(0, len(line.x) - 1, min(len(line.x), _MOST_POINTS)).astype(int))
    x = across(line.x[some])
    middle, low, high = (
        [f"{a},{b}" if np.isfinite(b) else "" for a, b in zip(x, up(y[some]), strict=True)]
        for y in (line.y, *(line.band or (line.y, line.y)))
    )
    pieces = [[*points] for known, points in groupby(middle, bool) if known]
    if line.dots:
        pieces = [[point] for piece in pieces for point in piece]
    outline = [*filter(None, low + high[::-1])] if line.band else []
    return (
        "".join(f"M{' '.join(piece)}" for piece in pieces if len(piece) > 1),
        f"M{' '.join(outline)}Z" if outline else "",
        "".join(f"M{piece[0]}h0" for piece in pieces if len(piece) == 1),
    )
