from pathlib import Path
from typing import Annotated

import typer

from ..options import Column, OutFolder, Where, pairs, selections

Track = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column to use, if the table has several.")
]


def tracks(
    table: Annotated[Path, typer.Argument(help="A table with Track A and Track B columns.")],
    out: OutFolder,
    track_a: Track = None,
    track_b: Track = None,
    fall: Annotated[
        float | None, typer.Option(help="How much worse than its start a series is when it turns.")
    ] = None,
    where: Where = None,
    column: Column = None,
    period: Annotated[
        str | None, typer.Option(metavar="TIME", help="The time that makes one generation.")
    ] = None,
) -> None:
    """Test whether diversity turns before the benchmark does."""
    from ...experiments import tracks as tracking
    from ...model.turning import TURNING_FALL
    from ...report.findings import findings_files
    from ...report.tracks import write_tracks
    from ...tables.writing.destination import Destination

    destination = Destination("tracks", out, findings_files("tracks"), [table])
    result = tracking.tracks(
        table,
        track_a=track_a,
        track_b=track_b,
        fall=TURNING_FALL if fall is None else fall,
        where=selections(where),
        columns=dict(pairs(column)),
        period=period,
    )
    with destination.writing() as folder:
        lines = write_tracks(result, folder)
    print(*lines, f"Report: {out / 'report.html'}", sep="\n")
