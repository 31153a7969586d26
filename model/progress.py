"""Progress bars for long work, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(label: str, total: float | None, show: bool) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1, label=None)`. Off a terminal, the label is printed once."""
    if not show:
        yield lambda amount=1, label=None: None
        return

    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    if not live:
        console.print(f"{label}…", markup=False, highlight=False)
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not live) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount=1, label=None: bar.update(task, advance=amount, description=label)
