import interlock
import matplotlib
import numpy as np
import pytest
from interlock.report import runs, style
from interlock.report.page import Badge, Page, number

AWKWARD = r"_$\nope{$"
GROUPS = {"steady": {"share": 0.5, "mediation": 0.0}, AWKWARD: {"share": 0.5, "alpha": 0.8}}


@pytest.fixture(scope="module")
def run():
    writers = {"count": 20, "record": True, "groups": GROUPS}
    settings = {"types": 2000, "training_tokens": 40_000, "writers": writers}
    return interlock.simulate("full-loop", settings=settings, seed=1, replicates=3)


def test_a_page_keeps_users_text_as_text_and_needs_no_network():
    text = "<script>alert('&')</script>"
    figure, (ax,) = style.canvas()
    ax.set_title(style.literal(AWKWARD))
    page = Page(text, text).heading(text).paragraph(text).bullets([text]).code(text)
    page.answer(text, text, text).table([text], [[text], [Badge(text)]], text).figure(figure, text)
    html = page.html()
    assert "<script" not in html and "http:" not in html and "https:" not in html
    assert html.count("&lt;script&gt;") == 16


def test_numbers_read_plainly():
    values = [np.int64(12345), 0.123456, -1234.5, np.inf, np.nan, None, True, np.float32(2)]
    assert [number(x) for x in values] == ["12,345", "0.123", "−1,234", "∞", "–", "–", "yes", "2"]


def test_drawing_leaves_matplotlibs_settings_alone(run):
    figure, places = style.canvas(2, 2)
    assert runs.plot_run_tracks(run, places[0]) is places[0]
    runs.plot_run(run, "group_mediation", places[1])
    runs.plot_tail_loss(run, "writer", places[2])
    runs.plot_writer_half_lives(run, "mediation", places[3])
    figure.draw_without_rendering()
    assert not places[0].spines["top"].get_visible() and matplotlib.rcParams["axes.spines.top"]
    assert sum(line.get_xdata().size for line in places[3].lines) == 3 * 20


def test_the_group_that_loses_its_tail_first_is_named_first(run):
    ax = runs.plot_tail_loss(run, "group", style.canvas()[1][0])
    first, last = (text.get_text() for text in ax.get_legend().texts)
    assert "nope" in first and "halves at" in first and last == "steady (does not halve)"
    with pytest.raises(interlock.InputError, match="no niche records"):
        runs.plot_tail_loss(run, "niche")


def test_what_a_backend_sets_while_drawing_survives():
    with matplotlib.rc_context({"interactive": False}):
        style.styled(matplotlib.interactive)(True)
        assert matplotlib.is_interactive()
