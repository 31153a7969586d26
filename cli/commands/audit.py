from pathlib import Path
from typing import Annotated

import typer

from ..options import OutFolder, Seed, Set, settings
from ..text_options import Encoding, Language, Ranks, word_list


def audit(
    benchmark: Annotated[
        Path, typer.Argument(metavar="FILE", help="The items: CSV, JSON Lines, Parquet or text.")
    ],
    out: OutFolder,
    field: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A field that a model is shown. Repeatable."),
    ] = None,
    lines_per_item: Annotated[int, typer.Option(help="For plain text: lines in an item.")] = 1,
    language: Language = "en",
    ranks: Ranks = "wordfreq",
    scenario: Annotated[
        str, typer.Option(metavar="NAME", help="The preset or TOML file to simulate.")
    ] = "full-loop",
    changes: Set = None,
    max_lag: Annotated[
        int, typer.Option(help="Find weights that detect this soon after the tail halves.")
    ] = 0,
    replicates: Annotated[int, typer.Option(min=1, help="Runs to simulate.")] = 20,
    seed: Seed = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Find which word ranks a benchmark probes, and how late it would see collapse (Hook 8)."""
    from ...experiments import audit as auditing
    from ...report.audit import write_audit
    from ...report.findings import findings_files
    from ...tables.writing.destination import Destination

    destination = Destination("audit", out, findings_files("audit"), [benchmark, word_list(ranks)])
    result = auditing.audit(
        benchmark,
        fields=field,
        lines_per_item=lines_per_item,
        language=language,
        ranks=ranks,
        scenario=scenario,
        settings=settings(changes),
        max_lag=max_lag,
        replicates=replicates,
        seed=seed,
        encoding=encoding,
        progress=True,
    )
    with destination.writing() as folder:
        lines = write_audit(result, folder)
    print(*lines, f"Report: {out / 'report.html'}", sep="\n")
