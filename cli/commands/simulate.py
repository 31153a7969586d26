from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from ...model.errors import InputError
from .. import options


def simulate(
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="Trajectories as .nc, or a .csv table that fit reads."),
    ],
    scenario: Annotated[
        str | None,
        typer.Argument(metavar="SCENARIO", help="A TOML file, or a preset such as full-loop."),
    ] = None,
    replicates: Annotated[
        int | None, typer.Option(min=1, help="How many runs. Default: 1.")
    ] = None,
    seed: options.Seed = None,
    settings: options.Set = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="Observe these measures, with noise (.csv).")
    ] = None,
    noise: Annotated[
        options.Repeated,
        options.repeated("--noise", "[COLUMN=]SD", "Noise of one column, or of all."),
    ] = None,
    sample_tokens: Annotated[
        int | None, typer.Option(help="Measure Track B on a sample of this size.")
    ] = None,
    every: Annotated[int | None, typer.Option(help="Observe every so many generations.")] = None,
    agents: options.Agent = None,
    save: Annotated[
        Path | None, typer.Option(metavar="CHECKPOINT", help="Also save the final state.")
    ] = None,
    resume: Annotated[
        Path | None,
        typer.Option(metavar="CHECKPOINT", help="Continue a saved state; --set makes a branch."),
    ] = None,
    workers: options.Workers = None,
) -> None:
    """Run a scenario. A .csv is exact and has every measure, unless you choose an observation."""
    chosen: dict[str, Any] = {
        "columns": columns and [name.strip() for name in columns.split(",")],
        "noise": _noise(noise),
        "sample_tokens": sample_tokens,
        "every": every,
    }
    observed = any(value is not None for value in chosen.values())
    as_table, changes = out.suffix.lower() == ".csv", options.settings(settings)
    if not as_table and out.suffix.lower() != ".nc":
        raise InputError(f"--out {out} must end in .nc or .csv")
    if not as_table and observed:
        raise InputError("a .nc file holds the exact run: to observe it, give --out a .csv")
    if (scenario is None) == (resume is None):
        raise InputError("give either a SCENARIO or --resume CHECKPOINT")
    if resume and (seed is not None or replicates or workers):
        raise InputError("--resume takes no --seed, --replicates or --workers: leave them out")
    if out.resolve() in [path.resolve() for path in (save, resume) if path]:
        raise InputError(f"{out} is also the checkpoint: give --out another name")

    from ...model.measures import MEASURES
    from ...model.scenario.settings import load_scenario
    from ...tables.writing.destination import Destination
    from ...tables.writing.storage import read_record

    destination = Destination("simulate", out.parent, [out.name])
    loaded = load_scenario(scenario, changes) if scenario is not None else None

    from ...agents import simulate as simulation
    from ...agents.forking import useful_workers
    from ...agents.history import checkpoint
    from ...agents.results import KIND, write_netcdf

    if as_table and loaded is not None:
        from ...agents.observe import observation_plan

        observation_plan(loaded, chosen)
    common = options.arguments(agents=agents)
    with ExitStack() as writing:  # neither file is replaced until both are written
        if save:
            saved = writing.enter_context(checkpoint.destination(save).writing())
            common["save"] = saved / save.name
        scratch = writing.enter_context(destination.writing()) / out.name
        if loaded is not None:
            count = replicates or 1
            workers = workers or (1 if save else useful_workers(loaded, count))
            run = simulation.simulate(
                loaded, seed=seed, replicates=count, workers=workers, progress=True, **common
            )
        else:
            run = simulation.resume(str(resume), settings=changes, progress=True, **common)
        made = read_record(run.attrs, KIND)
        if as_table:
            from ...agents.observe import observe
            from ...tables.files.sheets import write_csv

            exact = not observed and "observation" not in made["scenario"]
            table = observe(run, columns=[*MEASURES], noise=0) if exact else observe(run, **chosen)
            write_csv(table, scratch)
        else:
            write_netcdf(run, scratch)
    diversity = run["diversity"].median("replicate").to_numpy()
    typer.echo(
        f"Diversity D went from {diversity[0]:.3g} to {diversity[-1]:.3g} by generation "
        f"{diversity.size - 1} (median of {run.sizes['replicate']}, seed {made['seed']}).\n"
        f"Wrote {out}"
    )


def _noise(items: list[str] | None) -> Any:
    if items and len(items) == 1 and "=" not in items[0]:
        return options.settings([f"all={items[0]}"])["all"]
    return options.settings(items) or None
