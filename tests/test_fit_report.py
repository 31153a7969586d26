"""The report of one real study, and of that study with its summary edited to each other case."""

import copy
import html
import itertools
import re
from pathlib import Path

import interlock
import numpy as np
import pytest
import xarray as xr
from interlock.report.fit import figures as fit_figures
from interlock.report.fit.page import fit_page
from interlock.report.fit.terminal import terminal_summary
from interlock.report.page import Page, interval, number
from interlock.report.style import canvas
from interlock.tables.results.fit import FitRecord
from interlock.tables.writing.storage import read_record, record

AWKWARD = r"_<b>$\nope{$"
NOT_APPLICABLE = dict.fromkeys(("median", "low", "high")) | {
    "verdict": "not_applicable",
    "reason": "Mediation is fixed, so there is no ratchet.",
}


@pytest.fixture
def summary(studied):
    """With the verdicts set here, since these tests are of the telling and not of the fit."""
    summary = interlock.summary(studied) | {"outlook": "collapses", "recovery": "trapped"}
    helpful = {"verdict": "unidentified", "would_help": [["admission"], ["novelty"]]}
    for name, entry in summary["quantities"].items():
        entry |= helpful if name in ("w_H", "g0") else {"verdict": "identified", "credit": []}
    summary["quantities"]["alpha_star"]["credit"] = ["entropy"]
    return summary


def edited(result, summary):
    result = result.copy()
    result.attrs = record(**read_record(result.attrs, "fit") | {"summary": summary})
    return result


@pytest.fixture
def told(studied, monkeypatch):
    """The answers on a page, the terminal's text, and the page's whole text. No figure is drawn."""
    monkeypatch.setattr("interlock.report.fit.page._add_figure", lambda *_, **__: None)

    def tell(summary):
        result = edited(studied, summary)
        page = fit_page(result)
        opening = page.blocks[: [block["kind"] for block in page.blocks].index("heading")]
        texts = (Page("", blocks=opening).html(), terminal_summary(result), page.html())
        return [" ".join(html.unescape(text).split()) for text in texts]

    return tell


def stated(entry):
    return interval(entry["median"], entry["low"], entry["high"])


def test_the_answers_come_first_with_the_truth_and_their_conditions(summary, told):
    summary["conditional_on"] = {"training_tokens": 1e6}
    opening, terminal, _ = told(summary)
    threshold = f"α* is {stated(summary['quantities']['alpha_star'])}"
    for text in (opening, terminal):
        assert text.index("heading for collapse.") < text.index("trapped") < text.index(threshold)
        assert f"{threshold} [true value {number(summary['truth']['alpha_star'])}]" in text
        assert "Not identified: w_H and g₀." in text
        assert re.search("Measure admission or novelty to identify [^.]*g₀", text)
        assert "The credit goes to entropy (for α*)" in text
    assert "training_tokens = 1,000,000" in opening


@pytest.mark.parametrize("name", ["alpha_star", "alpha", "margin", "plateau", "pruning", "w_H"])
def test_an_unidentified_quantity_is_never_given_a_number(summary, told, name):
    numbers = {"low": 0.731, "median": 0.842, "high": 0.953}
    for entry in (summary["quantities"][name], summary["mechanisms"]["ratchet"]):
        if entry.get("measure", name) == name:
            entry |= numbers

    def shown(verdict):
        summary["quantities"][name]["verdict"] = verdict
        return re.search(r"0\.731 to 0\.953|0\.842 \(", " ".join(told(summary)))

    assert shown("identified") and not shown("unidentified")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"fit": "poor"}, "the model does not fit these data"),
        ({"converged": False}, "the sampler did not converge"),
        ({"loop": "no sign"}, "no sign of the loop"),
    ],
)
def test_an_alarm_comes_before_any_answer(summary, told, change, words):
    assert all(words not in text for text in told(summary))
    size = stated(summary["mechanisms"]["sharpening"])
    assert size in told(summary)[2]
    for text in told(summary | change):
        assert text.index(words) < text.index("It is heading")
        assert size not in text and "D is now" not in text


def test_cautions_reach_the_top_of_the_page_and_the_terminal(summary, told):
    summary["notes"] = ["Two rows were empty."]
    summary["table"]["unused"] = ["self_bleu"]
    summary["checks"]["outliers"] = [{"column": "tail_mass", "generation": 17}]
    bound = {"at_least_if_at_minimum": 2.5, "at_most_if_at_maximum": 0.125}
    summary["quantities"]["alpha"]["bound"] = bound
    for text in told(summary)[:2]:
        assert "Two rows were empty." in text and "Columns not used: self_bleu" in text
        assert "tail_mass at generation 17" in text
        assert "α is at least 2.5" in text and "α is at most 0.125" in text


def without_ratchet(summary):
    gone = dict.fromkeys(("alpha", "margin", "effective_margin"), NOT_APPLICABLE)
    return summary | {"quantities": summary["quantities"] | gone, "recovery": "not_applicable"}


def test_without_a_ratchet_pruning_and_the_plateau_lead(summary, told):
    pruning, plateau = (stated(summary["quantities"][name]) for name in ("pruning", "plateau"))
    for text in told(without_ratchet(summary))[:2]:
        assert text.index(plateau) < text.index(pruning) < text.index("α and recovery do not apply")
        assert "α* is" not in text and "trapped" not in text


def test_holding_is_not_good_news_when_most_rare_types_are_gone(summary, told):
    summary["outlook"] = "holds"
    for last, warned in ((0.4, False), (0.1, True)):
        summary["changes"]["coverage"] = {"first": 0.5, "last": last, "direction": "fell"}
        assert all(("rare types are gone" in text) == warned for text in told(summary))


def with_words(summary, measured=None, *, now=(0.28, 0.3, 0.32), end=(0.1, 0.15, 0.2), **change):
    """With richness `now` and in the `end`, and coverage `measured` to fall to that share."""
    summary = copy.deepcopy(summary)
    summary["now"]["richness"] = dict(zip(("low", "median", "high"), now, strict=True))
    summary["quantities"]["richness_plateau"] |= zip(("low", "median", "high"), end, strict=True)
    if measured is not None:
        ends = {"first": 0.5, "last": 0.5 * measured, "direction": "fell"}
        summary["changes"]["coverage"] = ends | change
    return summary


@pytest.mark.parametrize(
    ("case", "lost"),
    [
        ({"measured": 0.4}, "has lost 60% of its rare words so far"),
        ({"measured": 1.2}, "has as many rare words as it had, or more"),
        ({}, "has lost 70% of its rare words so far"),
        ({"now": (0.1, 0.3, 0.6)}, "has lost 40% to 90% of its rare words so far"),
        # Neither a late first value nor a smaller sample measures the loss.
        ({"measured": 0.4, "since": 5}, "has lost 70% of its rare words so far"),
        ({"measured": 0.4, "same_size": False}, "has lost 70% of its rare words so far"),
    ],
)
def test_it_opens_with_the_rare_words_lost_as_measured_or_else_inferred(summary, told, case, lost):
    for text in told(with_words(summary, **case))[:2]:
        assert text.index(f"It {lost}, and in the end it loses 80% to 90%.") < text.index("It is h")


def test_a_loss_inferred_through_a_leak_reaches_back_to_the_measured_vocabulary(summary, told):
    summary = with_words(summary, now=(0.02, 0.03, 0.04), end=[0] * 3)
    summary["model"]["extras"] = ["leak"]
    summary["changes"]["vocabulary"] = {"first": 3000, "last": 1020, "direction": "fell"}
    assert (
        "lost 66% to 98% of its rare words so far, and in the end it loses over 90%"
        in told(summary)[1]
    )
    assert "As measured, vocabulary went from 3,000 to 1,020" in told(summary | {"fit": "poor"})[1]


def test_the_models_own_coverage_comes_before_that_of_human_text(summary, told):
    for column, last in (("model_coverage", 0.1), ("human_coverage", 0.5)):
        summary["changes"][column] = {"first": 0.5, "last": last, "direction": None}
    assert "It has lost 80% of its rare words" in told(summary)[1]


@pytest.mark.parametrize("fault", [{"fit": "poor"}, {"converged": False}, {"loop": "no sign"}])
def test_an_untrusted_fit_tells_only_of_the_words_that_were_measured(summary, told, fault):
    assert "of its rare words" not in told(with_words(summary) | fault)[1]
    said = "lost 60% of its rare words so far, and these data cannot tell where that ends"
    assert said in told(with_words(summary, 0.4) | fault)[1]


def test_no_loss_is_inferred_where_nothing_that_decides_it_is_identified(summary, told):
    for name in ("pruning", "richness_plateau"):
        summary["quantities"][name]["verdict"] = "unidentified"
    assert "of its rare words" not in told(summary)[1]
    assert "so far, and in the end it loses over 90%" in told(with_words(summary, 0.4))[1]


def test_of_several_conditions_the_worst_hit_opens(studied, summary):
    conditions = {"mild": with_words(summary, 0.9), "harsh": with_words(summary, 0.2, end=[0] * 3)}
    text = " ".join(terminal_summary(edited(studied, summary | {"conditions": conditions})).split())
    assert text.startswith("Rare words The worst hit, harsh, has lost 80% of its rare words so far")
    assert "10% 80% to 90% collapses" in text and "80% all of them collapses" in text


def test_a_fit_from_before_richness_opens_with_its_outlook_and_is_stored_unchanged():
    old = interlock.load_fit(Path(__file__).parent / "stored" / "fit_0.1.0.nc")
    assert terminal_summary(old).startswith("Outlook     It is heading for collapse.")
    again = read_record(FitRecord.from_attrs(old.attrs).to_attrs(), "fit")
    assert again | {"versions": None} == read_record(old.attrs, "fit") | {"versions": None}


def test_a_record_that_lacks_its_answers_is_called_damaged(studied, summary):
    del summary["quantities"]
    with pytest.raises(interlock.InputError, match="damaged"):
        terminal_summary(edited(studied, summary))


def test_a_column_fails_its_check_by_its_p_values(summary, told):
    summary["checks"]["columns"]["mediation"]["runs_p"] = 1e-6
    cells = re.sub("<[^>]*>", " ", told(summary)[2]).split()
    verdicts = {pair for pair in itertools.pairwise(cells) if pair[1] in ("passes", "fails")}
    assert {("tail_mass", "passes"), ("mediation", "fails")} <= verdicts


def test_several_conditions_open_with_a_row_each_and_their_names_stay_text(studied, summary):
    names = xr.DataArray([AWKWARD, "control"], dims="condition")
    both = studied.drop_nodes("truth").copy()
    for group in ("posterior", "prior", "observed_data", "posterior_predictive", "predictions"):
        one = studied[group].to_dataset()
        both[group] = xr.concat([one, one / 2], names)
    del summary["truth"], summary["conditions"]
    control = without_ratchet(copy.deepcopy(summary)) | {"outlook": "holds"}
    both = edited(both, summary | {"conditions": {AWKWARD: summary, "control": control}})

    page = fit_page(both)
    table = next(block for block in page.blocks if block["kind"] == "table")
    outlooks = {row[0]: row[table["header"].index("Outlook")].text for row in table["rows"]}
    assert outlooks == {AWKWARD: "collapses", "control": "holds"}
    assert "<b>" not in page.html() and "&lt;b&gt;" in page.html()
    _, first, second, *rest = terminal_summary(both).split("\nCondition")[1].splitlines()
    assert first.startswith(AWKWARD) and "trapped" in first and "not applicable" in second
    assert "[control] α and recovery do not apply" in rest[0]

    ax = fit_figures.plot_fit(both, "tail_mass", conditions="control", ax=canvas()[1][0])
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), studied["observed_data/tail_mass"] / 2)
    assert ax.get_legend_handles_labels()[1] == ["control"]
    with pytest.raises(interlock.InputError, match="Did you mean 'control'"):
        fit_figures.plot_ridge(both, conditions="contrl", ax=ax)


def test_figures_mark_the_truth_and_fill_only_what_is_identified(studied, summary):
    studied = edited(studied, summary)
    _, places = canvas(3, 2)

    def line(ax, label="truth"):
        return next(line for line in ax.lines if line.get_label().startswith(label))

    truth, true = studied["truth"], summary["truth"]
    assert (
        line(fit_figures.plot_diversity(studied, ax=places[0])).get_ydata() == truth.diversity
    ).all()
    assert (
        line(fit_figures.plot_fit(studied, "mediation", ax=places[1])).get_ydata()
        == truth.mediation
    ).all()
    ridge = line(fit_figures.plot_ridge(studied, ax=places[2]))
    assert ridge.get_xydata().tolist() == [[true["w_H"], true["g0"]]]
    tracks = fit_figures.plot_two_tracks(studied, ax=places[3])
    assert line(tracks, "Track A").get_ydata()[-1] == truth.benchmark[-1] / truth.benchmark[0]
    assert "not measured" in line(tracks, "Track A").get_label()
    for name, ax, filled in (("alpha_star", places[4], True), ("w_H", places[5], False)):
        assert fit_figures.plot_prior_posterior(studied, name, ax=ax) is ax
        assert line(ax).get_xdata()[0] == true[name]
        assert (ax.collections[-1].get_alpha() > 0) == filled
    grid, height = line(places[4], "posterior").get_data()
    entry = summary["quantities"]["alpha_star"]
    assert entry["low"] < grid[height.argmax()] < entry["high"]


def test_a_column_on_a_scale_of_its_own_is_drawn_from_its_own_start(studied):
    rescaled = studied.copy()
    rescaled["predictions"] = studied["predictions"].to_dataset() * 10
    _, (tracks, fit) = canvas(1, 2)
    fit_figures.plot_two_tracks(rescaled, ax=tracks)
    fit_figures.plot_fit(rescaled, "tail_mass", ax=fit)
    first = studied["observed_data/tail_mass"][0].item()
    assert [line.get_ydata()[0] for line in tracks.lines] == pytest.approx([1] * 4, rel=0.1)
    assert [line.get_ydata()[0] for line in fit.lines] == pytest.approx([first] * 4, rel=0.1)


def test_the_page_is_self_contained_and_shows_in_a_notebook(studied):
    page = fit_page(studied)
    assert page.html().count('src="data:image/png') == page.html().count("src=") >= 6
    assert "heading for collapse" in page._repr_html_()
