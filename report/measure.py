"""What `measure` writes and says: the table, its plot, and the words behind each change."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..model.errors import InputError
from ..model.measures import MEASURES, SOURCE_PREFIX
from ..tables.files.sheets import write_csv
from ..tables.reference import WORDFREQ
from ..tables.table import measured_rows
from ..tables.writing.destination import Destination
from ..tables.writing.storage import read_record
from .style import COLOURS, axes, band, colour, literal, panels, save, styled

_Z90 = 1.645
_DASHES = ("-", "--", ":")
_TOPIC_WORDS = 3  # when so few words make half of a change, it may be a topic


@styled
def plot_measure(measured: xr.Dataset, name: str, ax: Axes | None = None) -> Axes:
    """One measure over time, with 90% intervals: a line for each series."""
    ax = axes(ax)
    periods = measured["period"]
    dated = periods.attrs["column"] == "period"
    times = periods.to_numpy().astype("datetime64[D]" if dated else int)
    for index, condition in enumerate(measured["condition"].to_numpy()):
        label = literal(condition)
        own = measured.sel(condition=condition)
        for value, error in zip(own[name].to_numpy(), own[f"{name}_se"].to_numpy(), strict=True):
            if (seen := np.isfinite(value)).any():
                value, reach = value[seen], _Z90 * error[seen]
                look = {"color": colour(index), "linestyle": _DASHES[index // len(COLOURS) % 3]}
                look |= {"marker": ".", "linewidth": 1.2, "markersize": 5 if len(times) < 50 else 2}
                band(ax, times[seen], value - reach, value, value + reach, label=label, **look)
                label = None
    if dated:
        ax.tick_params(axis="x", labelrotation=30)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set(xlabel=periods.attrs["column"].capitalize(), ylabel=MEASURES[name].label)
    return ax


def driver_rows(measured: xr.Dataset) -> pd.DataFrame:
    """The words behind each step, and behind each series' change from first to last."""
    names = [str(name) for name in measured if str(name).startswith("driver_")]
    return pd.DataFrame({name.removeprefix("driver_"): measured[name].to_numpy() for name in names})


def measured_destination(
    out: Path, *, own_base: bool, inputs: Iterable[object] = ()
) -> Destination:
    """The table, its plot, its words and, unless that is wordfreq's, its ranking."""
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"--out {out} must be a file name that ends in .csv")
    names = [out.name, *(out.stem + end for end in (".png", ".words.csv", ".base.csv"))]
    return Destination("measure", out.parent, names if own_base else names[:-1], inputs, names)


@styled
def write_measured(measured: xr.Dataset, out: str | Path) -> list[Path]:
    """Write the table, its plot, the driving words and any ranking that `fit` will need."""
    frozen = read_record(measured.attrs, "measure")["freeze"]
    own_base = frozen or not measured["base"].item().startswith(WORDFREQ)
    destination, rows = measured_destination(Path(out), own_base=own_base), measured_rows(measured)
    names = [name for name in MEASURES if name in rows]
    figure, places = panels(len(names), 3.0)
    for name, ax in zip(names, places, strict=True):
        plot_measure(measured, name, ax)
    if 1 < measured.sizes["condition"] <= len(COLOURS) * len(_DASHES):
        figure.legend(*places[0].get_legend_handles_labels(), loc="outside right upper")
    figure.suptitle(f"With 90% intervals, at {rows['sample_tokens'].max():,} tokens a period")
    with destination.writing() as folder:
        table, plot, words, *bases = (folder / name for name in destination.names)
        for base in bases:
            rows["base"] = base.name
            ranking = {"word": measured["base_word"], "probability": measured["base_probability"]}
            write_csv(pd.DataFrame(ranking), base)
        write_csv(rows, table)
        write_csv(driver_rows(measured), words)
        save(figure, plot, dpi=110)
    return [destination.folder / name for name in destination.names]


def describe_measured(measured: xr.Dataset) -> list[str]:
    """A few lines for the terminal."""
    settings, rows = read_record(measured.attrs, "measure"), measured_rows(measured)
    lines = [
        f"{len(rows):,} rows from {rows['tokens'].sum():,} tokens, compared at "
        f"{rows['sample_tokens'].max():,}. The tail is every word past rank "
        f"{measured['tail_rank'].item():,} in {settings['ranks']}."
    ]
    drivers = driver_rows(measured)
    vocabulary = measured[SOURCE_PREFIX[settings["source"]] + "vocabulary"]
    drivers = drivers.loc[drivers["measure"].astype("str").str.endswith("tail_mass")]
    for _, series in list(drivers.groupby(["condition", "series"], sort=False))[:12]:
        last = series.iloc[-1]
        whole = series.loc[(series["from"] == last["from"]) & (series["to"] == last["to"])]
        leaders = whole.loc[np.sign(whole["change"]) == np.sign(last["whole_change"])]
        name = " ".join(filter(None, [last["condition"], last["series"]]))
        words = vocabulary.sel(condition=last["condition"], series=last["series"]).dropna("period")
        line = f"{name}: " if name else ""
        if words.size > 1:
            first, final = words.to_numpy()[[0, -1]]
            line += f"{first:,.0f} distinct words at first, {final:,.0f} at last. "
        line += f"Tail mass {last['whole_change']:+.4f} from {last['from']} to {last['to']}"
        if len(leaders):
            line += f", led by {', '.join(leaders['word'][:5])}"
            if leaders["change"][:_TOPIC_WORDS].sum() / last["whole_change"] > 0.5:
                line += " (a few words make most of it: a topic, or noise)"
        lines.append(line)
    if settings["unused"]:
        lines.append(f"Columns not used: {', '.join(settings['unused'])}")
    return lines + settings["notes"]
