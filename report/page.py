"""One self-contained HTML page, built block by block. All text is escaped."""

import math
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from io import BytesIO
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, Self

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from .style import save

type Tone = Literal["good", "bad", "unsure", "plain"]
SCREEN_DPI = 120
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Badge:
    """A table cell that stands out, such as a verdict."""

    text: str
    tone: Tone = "plain"


def number(value: Any) -> str:
    """A cell as text: three significant figures, and a dash for what is missing."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if not isinstance(value, Real):
        return "–" if value is None else str(value)
    size = float(value)
    if not math.isfinite(size):
        return {math.inf: "∞", -math.inf: "−∞"}.get(size, "–")
    return (f"{size:,.0f}" if 100 <= abs(size) < 1e9 else f"{size:.3g}").replace("-", "−")


def interval(median: Any, low: Any, high: Any) -> str:
    """As in '2.04 (1.89 to 2.2)'."""
    return f"{number(median)} ({number(low)} to {number(high)})"


@dataclass
class Page:
    """A report. Each method adds a block and returns the page."""

    title: str
    subtitle: str = ""
    blocks: list[dict[str, object]] = field(default_factory=list, repr=False)

    def heading(self, text: str, *, level: Literal[2, 3] = 2) -> Self:
        return self._add("heading", text=text, level=level)

    def paragraph(self, text: str) -> Self:
        return self._add("paragraph", text=text)

    def bullets(self, items: Iterable[str]) -> Self:
        return self._add("bullets", lines=list(items))

    def code(self, text: str) -> Self:
        return self._add("code", text=text)

    def answer(self, question: str, answer: str, detail: str = "", *, tone: Tone = "plain") -> Self:
        """A box with a question and its answer in plain words."""
        return self._add("answer", question=question, answer=answer, detail=detail, tone=tone)

    def table(
        self, header: Sequence[str], rows: Iterable[Iterable[Any]], caption: str = ""
    ) -> Self:
        """Cells are text, numbers, None or a `Badge`."""
        cells = [
            [cell if isinstance(cell, Badge) else number(cell) for cell in row] for row in rows
        ]
        return self._add("table", header=list(header), rows=cells, caption=caption)

    def figure(self, figure: Figure, caption: str) -> Self:
        """Draw the figure now and embed it."""
        image = BytesIO()
        save(figure, image, dpi=SCREEN_DPI)
        return self._add("figure", png=b64encode(image.getvalue()).decode(), caption=caption)

    def answers(self) -> list[str]:
        """Each question with its answer, as a line for the terminal."""
        boxes = (block for block in self.blocks if block["kind"] == "answer")
        return [f"{box['question']} {box['answer']} {box['detail']}" for box in boxes]

    def html(self) -> str:
        return _TEMPLATES.get_template("page.html").render(page=self)

    def write(self, path: str | Path) -> None:
        Path(path).write_text(self.html(), encoding="utf-8")

    def _repr_html_(self) -> str:
        """For Jupyter, in a frame so that the page's style stays its own."""
        size = "width: 100%; height: 40rem; border: 0"
        return f'<iframe sandbox srcdoc="{escape(self.html())}" style="{size}"></iframe>'

    def _add(self, kind: str, **content: object) -> Self:
        self.blocks.append({"kind": kind, **content})
        return self
