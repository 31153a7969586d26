from typing import Annotated

import typer

from .. import options

Track = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column to use, if the table has several.")
]


def tracks(
    table: options.Tables,
    out: options.OutFolder,
    track_a: Track = None,
    track_b: Track = None,
    fall: Annotated[
        float, typer.Option(help="How much worse than its start a series is when it turns.")
    ] = 0.054,
    where: options.Where = None,
    columns: options.Column = None,
    period: options.Period = None,
) -> None:
    """Test whether diversity turns before the benchmark does."""
    given = options.arguments(**locals())

    from ...experiments import tracks as tracking
    from ...report.findings import findings_destination
    from ...report.tracks import write_tracks

    destination = findings_destination("tracks", given.pop("out"), table)
    print(*write_tracks(tracking.tracks(**given), destination), sep="\n")
