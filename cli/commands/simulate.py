from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from ...model.errors import InputError
from .. import options


def simulate(
    scenario: Annotated[
        str | None,
        typer.Argument(metavar="SCENARIO", help="A TOML file, or a preset such as full-loop."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Trajectories as .nc, or a .csv table that fit reads."),
    ] = None,
    counts: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Each corpus's word counts, which fit also reads."),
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
    files, changes = [path for path in (out, counts) if path], options.settings(settings)
    as_table = out is not None and out.suffix.lower() == ".csv"
    if not files:
        raise InputError("give --out FILE for the trajectories, or --counts FILE.csv")
    if out and not as_table and out.suffix.lower() != ".nc":
        raise InputError(f"--out {out} must end in .nc or .csv")
    if counts and counts.suffix.lower() != ".csv":
        raise InputError(f"--counts {counts} must end in .csv")
    if len({path.resolve() for path in files}) < len(files):
        raise InputError("--out and --counts name the same file: give each its own")
    if not as_table and observed:
        raise InputError("a .nc file holds the exact run: to observe it, give --out a .csv")
    if (scenario is None) == (resume is None):
        raise InputError("give either a SCENARIO or --resume CHECKPOINT")
    if resume and (seed is not None or replicates or workers):
        raise InputError("--resume takes no --seed, --replicates or --workers: leave them out")
    for file in files:
        if file.resolve() in [path.resolve() for path in (save, resume) if path]:
            raise InputError(f"{file} is also the checkpoint: give it another name")

    from ...model.measures import MEASURES
    from ...model.scenario.settings import load_scenario
    from ...tables.files.sheets import write_csv
    from ...tables.writing.destination import Destination
    from ...tables.writing.storage import read_record

    destinations = {file: Destination("simulate", file.parent, [file.name]) for file in files}
    common = options.arguments(agents=agents)
    loaded = None if scenario is None else load_scenario(scenario, changes, common["agents"])

    from ...agents import simulate as simulation
    from ...agents.counts import check_size, word_counts
    from ...agents.forking import useful_workers
    from ...agents.history import checkpoint
    from ...agents.results import KIND, write_netcdf

    if as_table and loaded is not None:
        from ...agents.observe import observation_plan

        observation_plan(loaded, chosen)
    if counts and loaded is not None:
        check_size(loaded, replicates or 1)
    with ExitStack() as writing:  # neither file is replaced until both are written
        if save:
            saved = writing.enter_context(checkpoint.destination(save).writing())
            common["save"] = saved / save.name
        scratch = {
            f: writing.enter_context(to.writing()) / f.name for f, to in destinations.items()
        }
        if loaded is not None:
            count = replicates or 1
            workers = workers or (1 if save else useful_workers(loaded, count))
            run = simulation.simulate(
                loaded, seed=seed, replicates=count, workers=workers, progress=True, **common
            )
        else:
            run = simulation.resume(str(resume), settings=changes, progress=True, **common)
        made = read_record(run.attrs, KIND)
        if out and as_table:
            from ...agents.observe import observe

            exact = not observed and "observation" not in made["scenario"]
            table = observe(run, columns=[*MEASURES], noise=0) if exact else observe(run, **chosen)
            write_csv(table, scratch[out])
        elif out:
            write_netcdf(run, scratch[out])
        if counts:
            write_csv(word_counts(run, agents=common["agents"]), scratch[counts])
    diversity = run["diversity"].median("replicate").to_numpy()
    typer.echo(
        f"Diversity D went from {diversity[0]:.3g} to {diversity[-1]:.3g} by generation "
        f"{diversity.size - 1} (median of {run.sizes['replicate']}, seed {made['seed']}).\n"
        f"Wrote {', '.join(map(str, files))}"
    )


def _noise(items: list[str] | None) -> Any:
    if items and len(items) == 1 and "=" not in items[0]:
        return options.settings([f"all={items[0]}"])["all"]
    return options.settings(items) or None
