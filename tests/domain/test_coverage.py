import pytest

from cadx.domain.coverage import with_coverage
from cadx.domain.exam import ExamAnswer, ExamImage
from cadx.domain.order import read_order
from cadx.domain.report import Report

BLANK = Report(inferred=("examined", "axillae"))
# A letter for each image: a breast, an axilla, a split screen of both, or no label.
LABELS = {
    "L": {"side": "left", "clock": 2},
    "R": {"side": "right", "clock": 9},
    "l": {"side": "left", "site": "axilla"},
    "r": {"side": "right", "site": "axilla"},
    "=": {"both_sides": True},
    ".": {},
}


def answer(letters):
    return ExamAnswer(images=[ExamImage(id=n, number=n, markup={"label": LABELS[c]}) for n, c in enumerate(letters)])


@pytest.mark.parametrize(
    ("letters", "description", "examined"),
    [
        ("....", "US BREAST", "unstated"),
        ("....", "US BREAST LEFT LIMITED", "left"),
        ("....", "US BREAST BILATERAL", None),
        ("RRLL", "US BREAST", None),
        (".L....L.", "US BREAST", "left"),
        ("LLLL", "US BREAST BILATERAL", "left"),
        ("LLLL", "US BREAST RIGHT", "unstated"),
        ("LLL.....", "US BREAST", "unstated"),
        ("LLL.....", "US BREAST LEFT", "left"),
        (".....LLL", "US BREAST BILATERAL", None),
        ("LLLR", "US BREAST LEFT", "unstated"),
        ("LLRR", "US BREAST LEFT", None),
        ("LLL=r", "US BREAST", "left"),
        ("ll", "US BREAST LEFT", "neither"),
        ("..", "US AXILLA LEFT", "neither"),
    ],
)
def test_the_breasts_examined(letters, description, examined):
    assert with_coverage(BLANK, answer(letters), description).examined == examined


def test_an_axilla_is_not_examined_only_if_every_image_says_what_it_shows():
    assert with_coverage(BLANK, answer("LLl"), "").axillae == {"left": "normal", "right": "not examined"}
    assert with_coverage(BLANK, answer("L.l"), "").axillae == {"left": "normal"}
    assert with_coverage(BLANK, answer(".."), "US BREAST BILATERAL").axillae == {}


def test_later_labels_change_what_was_inferred_and_never_what_the_reader_said():
    early = with_coverage(BLANK, answer("RR"), "")
    assert (early.examined, with_coverage(early, answer("RRLL"), "").examined) == ("right", None)
    later = with_coverage(early.but(examined="both"), answer("RRr"), "")
    assert (later.examined, later.axillae["right"]) == (None, "normal")


@pytest.mark.parametrize(
    ("description", "indication", "sides"),
    [
        ("US BREAST DISCRETE MASS", None, ""),
        ("US BREAST UNILATERAL R/O ABSCESS", None, ""),
        ("US_BREAST_SCREENING_B/L", "screening", "left right"),
        ("Screening recall, Rt breast", "diagnostic", "right"),
        ("Vorsorgesonographie der Mamma re. und li.", "screening", "left right"),
        ("Sonographie der linken Mamma, Abklärung", "diagnostic", "left"),
        ("Échographie de dépistage du sein droit et de l'aisselle", "screening", "right"),
        ("Ecografía diagnóstica mama izquierda", "diagnostic", "left"),
        ("Ultrassom de mamas bilateral, rastreamento", "screening", "left right"),
    ],
)
def test_a_description_is_read_by_whole_words(description, indication, sides):
    order = read_order(description)
    assert (order.indication, sorted(order.sides), order.axilla_only) == (indication, sides.split(), False)
