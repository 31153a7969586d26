"""One colour-blind-safe look for every figure, applied without touching Matplotlib's globals.

A figure function is decorated with `@styled`, takes `ax=None`, starts with `ax = axes(ax)` and
returns the axes. Reports hand it an axes from `canvas`, which pyplot never holds on to.
"""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import IO, Any

from cycler import cycler
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, less its yellow, which is too faint on white.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, INK, GREY = "#CC79A7", "#56B4E9", "#222222", "#8A8A8A"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, GREY)
TRACK_A, TRACK_B, TRUTH, PRIOR = VERMILION, BLUE, INK, GREY
PANEL_SIZE = (6.0, 3.6)  # inches

STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#555555",
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#E8E8E8",
    "grid.linewidth": 0.6,
    "figure.facecolor": "white",
    "font.size": 10,
    "image.cmap": "cividis",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.usetex": False,
}


def styled[**P, R](draw: Callable[P, R]) -> Callable[P, R]:
    """Run `draw` under the style."""

    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> R:
        # Not rc_context: it would also undo what a notebook's backend sets on its first figure.
        before = {key: rcParams[key] for key in STYLE}
        rcParams.update(STYLE)
        try:
            return draw(*args, **kwargs)
        finally:
            rcParams.update(before)

    return in_style


@styled
def axes(ax: Axes | None = None) -> Axes:
    """The caller's axes, or new ones that a notebook or `plt.show()` displays."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=PANEL_SIZE, layout="constrained")[1]


@styled
def canvas(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] | None = None, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure outside pyplot and its axes, row by row. `shared` goes to `Figure.subplots`."""
    width, height = PANEL_SIZE
    size = size or (min(width * columns, 10.0), height * rows)
    figure = Figure(figsize=size, layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **shared).flat)


def panels(count: int, height: float = PANEL_SIZE[1]) -> tuple[Figure, list[Axes]]:
    """A canvas of `count` axes, two abreast, in rows of this `height`."""
    rows = -(-count // 2)
    figure, places = canvas(rows, min(count, 2), size=(10 if count > 1 else 7, height * rows))
    for spare in places[count:]:
        spare.remove()
    return figure, places[:count]


def colour(index: int) -> str:
    """The palette's colours in turn."""
    return COLOURS[index % len(COLOURS)]


def literal(text: object) -> str:
    """A user's text as a label: never read as mathematics, nor dropped from a legend."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def band(ax: Axes, x: Any, low: Any, median: Any, high: Any, **line: Any) -> None:
    """A line with its interval shaded. `line` goes to `Axes.plot`."""
    (drawn,) = ax.plot(x, median, **line)
    ax.fill_between(x, low, high, color=drawn.get_color(), alpha=0.2, linewidth=0)


@styled
def save(figure: Figure, target: Path | IO[bytes], *, dpi: int = 200) -> None:
    """Write a figure in the format of the path's suffix, or as PNG to a stream."""
    figure.savefig(target, dpi=dpi, format=None if isinstance(target, Path) else "png")
