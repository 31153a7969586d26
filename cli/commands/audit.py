from pathlib import Path
from typing import Annotated

import typer

from .. import options


def audit(
    benchmark: Annotated[
        Path, typer.Argument(metavar="FILE", help="The items: CSV, JSON Lines, Parquet or text.")
    ],
    out: options.OutFolder,
    fields: Annotated[
        options.Repeated, options.repeated("--field", "NAME", "A field that a model is shown.")
    ] = None,
    lines_per_item: Annotated[int, typer.Option(help="For plain text: lines in an item.")] = 1,
    language: options.Language = "en",
    ranks: options.Ranks = "wordfreq",
    scenario: Annotated[
        str, typer.Option(metavar="NAME", help="The preset or TOML file to simulate.")
    ] = "full-loop",
    settings: options.Set = None,
    max_lag: Annotated[
        int, typer.Option(help="Find weights that detect this soon after the tail halves.")
    ] = 0,
    replicates: Annotated[int, typer.Option(min=1, help="Runs to simulate.")] = 20,
    seed: options.Seed = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Find which word ranks a benchmark probes, and how late it would see collapse (Hook 8)."""
    given = options.arguments(**locals())

    from ...experiments import audit as auditing
    from ...report.audit import write_audit
    from ...report.findings import findings_destination

    destination = findings_destination(
        "audit", given.pop("out"), [benchmark, options.word_list(ranks)]
    )
    print(*write_audit(auditing.audit(**given, progress=True), destination), sep="\n")
