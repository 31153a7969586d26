"""The report of `panel`."""

import xarray as xr
from matplotlib.axes import Axes

from ..tables.writing.destination import Destination
from ..tables.writing.storage import read_record
from .findings import publish
from .page import Page, Tone, interval
from .style import BLUE, GREY, axes, canvas, styled

_ENSEMBLE = {
    "self_bleu": "Self-BLEU",
    "distinct_1": "Distinct-1",
    "distinct_2": "Distinct-2",
    "distinct_3": "Distinct-3",
    "simpson": "Simpson rate",
    "dispersion": "Embedding dispersion",
    "length": "Words in a text",
}
_BANDS = {
    "head_variety": "Variety of common words",
    "tail_variety": "Variety of tail words",
    "tail_minus_head": "Tail minus common",
    "tail_mass": "Tail mass",
}
_HOOK_1: dict[str, tuple[str, Tone]] = {
    "narrower": ("Yes: the marked texts repeat one another more.", "bad"),
    "wider": ("No: the marked texts are the more varied.", "good"),
    "mixed": ("The measures disagree.", "unsure"),
    "null": ("No clear difference was found.", "plain"),
    "undecided": ("There are too few prompts to tell.", "unsure"),
}
_HOOK_2: dict[str, tuple[str, Tone]] = {
    "tail": ("Yes: tail words lose more variety than common words.", "bad"),
    "head": ("No: common words lose more variety than tail words.", "plain"),
    "null": ("No such concentration was found.", "plain"),
    "undecided": ("There are too few prompts or tail words to tell (see --tail-rank).", "unsure"),
}


@styled
def plot_panel(result: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Each difference as a percentage of the unmarked value, with its 90% interval."""
    ax = axes(ax)
    labels = {k: v for k, v in (_ENSEMBLE | _BANDS).items() if k in result["measure"]}
    del labels["tail_minus_head"]
    chosen = result.sel(measure=list(labels))
    unmarked = chosen["unmarked"].where(lambda x: x > 0)
    percent = 100 * chosen[["low", "difference", "high"]] / unmarked
    ax.axvline(0, color=GREY, linewidth=1)
    ax.hlines(range(len(labels)), percent["low"], percent["high"], color=BLUE)
    ax.plot(percent["difference"], range(len(labels)), "o", color=BLUE)
    ax.set_yticks(range(len(labels)), list(labels.values()))
    ax.set(xlabel="Marked minus unmarked (% of unmarked)", ylim=(len(labels) - 0.5, -0.5))
    return ax


def write_panel(result: xr.Dataset, destination: Destination) -> list[str]:
    """Write the report of a panel, and return its answers."""
    settings = read_record(result.attrs, "panel")
    table = result.drop_vars(["hook_1", "hook_2"]).to_dataframe()
    verdicts = {hook: result[hook].item() for hook in ("hook_1", "hook_2")}
    spans = {name: interval(*row) for name, row in table[["difference", "low", "high"]].iterrows()}
    sizes = f"{settings['texts']:,} texts from each generator, for {settings['prompts']:,} prompts"
    page = Page("Marked against unmarked", sizes)
    answer, tone = _HOOK_1[verdicts["hook_1"]]
    detail = f"Self-BLEU differs by {spans['self_bleu']}, from {table['unmarked'].iloc[0]:.3g}."
    if verdicts["hook_1"] != "undecided":
        detail += f" Over all the measures, p = {table['family_p_value'].min():.2g}."
    page.answer("Does the mark narrow the ensemble?", answer, detail, tone=tone)
    answer, tone = _HOOK_2[verdicts["hook_2"]]
    detail = f"Variety kept, tail minus common words: {spans['tail_minus_head']}."
    page.answer("Is any narrowing concentrated in the tail?", answer, detail, tone=tone)
    figure, (ax,) = canvas(size=(8, 4))
    plot_panel(result, ax)
    page.figure(figure, "Differences, with 90% intervals that resample prompts.")
    sections = {
        "Hook 1: the ensemble": (
            _ENSEMBLE,
            "Each measure is taken within a prompt, then averaged. A narrower ensemble has higher "
            "Self-BLEU and Simpson rate, and lower distinct-n and dispersion. The verdict tests "
            "them together, with 5% false alarms.",
        ),
        "Hook 2: the tail": (
            _BANDS,
            f"The tail is every word past rank {settings['tail_rank']:,} in {settings['ranks']}. "
            "Variety is the share of the unmarked texts that would show as many distinct words as "
            "the marked texts do. A loss that is even across ranks lowers both varieties alike.",
        ),
    }
    for title, (labels, caption) in sections.items():
        rows = [
            [labels[str(name)], row["marked"], row["unmarked"], spans[name], row["p_value"]]
            for name, row in table.iterrows()
            if name in labels
        ]
        header = ["Measure", "Marked", "Unmarked", "Difference (90%)", "p"]
        page.heading(title).table(header, rows, caption)
    summary = verdicts | {"measures": table.to_dict("index")}
    return publish(destination, result, page, summary, table.reset_index())
