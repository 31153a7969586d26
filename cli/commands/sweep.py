from pathlib import Path
from typing import Annotated

import typer

from ...model.errors import InputError
from .. import options


def sweep(
    spec: Annotated[Path, typer.Argument(metavar="SPEC", help="A TOML file: what to vary.")],
    out: Annotated[
        Path,
        typer.Option(metavar="PATH", help="A Zarr store. An unfinished one is resumed."),
    ],
    seed: options.Seed = None,
    settings: options.Set = None,
    agents: options.Agent = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an HTML page of the results.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Run a scenario over grids, Sobol' samples and replicates."""
    given = options.arguments(**locals())
    del given["report"]

    from ...experiments.sweep import sweep as sweeping
    from ...experiments.sweep.sensitivity import sensitivity
    from ...report import sweep as sweeps
    from ...tables.results.sweep import SweepRecord
    from ...tables.writing.destination import Destination

    store, page = out.resolve(), report and report.resolve()
    if page and (page.is_relative_to(store) or store.is_relative_to(page)):
        raise InputError(f"--report {report} and --out {out} overlap: put them side by side")
    destination = report and Destination("sweep", report.parent, [report.name], [spec])
    result = sweeping.sweep(**given, progress=True)
    made = SweepRecord.from_attrs(result.attrs)
    indices = sensitivity(result) if made.spec.sensitivity else None
    typer.echo(sweeps.summary_text(result, indices))
    typer.echo(f"Wrote {out}: {result['done'].size:,} runs, seed {made.seed}")
    if destination:
        with destination.writing() as folder:
            sweeps.sweep_page(result, indices).write(folder / destination.names[0])
        typer.echo(f"Wrote {report}")
