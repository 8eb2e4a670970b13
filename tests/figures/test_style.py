from xml.etree import ElementTree

import matplotlib as mpl
import pytest

from cohortpath.figures.style import PALETTE, colour, colours, new_figure, plain, render


def drawn(text):
    figure, [[axes]] = new_figure()
    axes.plot([0, 1], label=plain(text))
    axes.legend()
    return figure


@pytest.mark.parametrize("text", ["$x^$ and $", r"\$\frac", "_hidden", "<b>&amp;"])
def test_users_text_is_drawn_as_it_is(text):
    svg = ElementTree.fromstring(render(drawn(text), "svg"))
    assert text in [each.strip("\N{ZERO WIDTH SPACE}") for each in svg.itertext()]


def test_control_characters_leave_the_svg_valid():
    assert "a b" in ElementTree.fromstring(render(drawn("a\x01b"), "svg")).itertext()


def test_files_are_the_same_every_time_and_in_any_order():
    one, two = drawn("a"), drawn("a")
    svg, png = render(one, "svg"), render(one, "png")
    assert (render(two, "png"), render(two, "svg")) == (png, svg)
    assert png.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "labels",
    [
        list("ABCDEFGHIJ"),
        range(14),
        ["CN", "sMCI", "pMCI", "AD"],
        [f"{stage}-{numeral}" for stage in "ABC" for numeral in ("I", "II", "III", "IV", "V")],
    ],
)
def test_labels_that_appear_together_differ_in_colour(labels):
    assert len({colour(label) for label in labels}) == len(labels)


def test_one_group_has_one_colour_however_it_is_spelt():
    assert colour(3) == colour("State 3") == colour("3")
    assert colour("AD") == colour("Dementia")


def test_unknown_labels_in_one_figure_never_share_a_colour():
    labels = [f"site {letter}" for letter in "abcdefghijkl"]
    assert len({colour(label) for label in labels}) < len(labels)
    assert len(set(colours(labels)) & set(PALETTE)) == len(labels)


@pytest.mark.parametrize("setting", ["figure.autolayout", "figure.constrained_layout.use"])
def test_the_users_own_layout_setting_changes_nothing(setting):
    def heat_map():
        figure, [[axes]] = new_figure()
        figure.colorbar(axes.imshow([[0, 1]]))
        return render(figure, "png")

    usual = heat_map()
    with mpl.rc_context({setting: True}):
        assert heat_map() == usual
