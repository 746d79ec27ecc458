import itertools
import random
from datetime import date, timedelta

import pytest

from cadx.domain import templates
from cadx.domain.archive import date_range
from cadx.domain.calibration import Calibration, Region
from cadx.domain.categories import Category, Management, most_urgent
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.lesion import Earlier, Lesion, Side, quadrant
from cadx.domain.report import Report
from cadx.domain.study import Patient
from support.reading import a_lesion


def test_the_overall_category_follows_the_birads_order_whatever_the_lesions_order():
    rank = {digit: place for place, digit in enumerate("1236045")}
    chance = random.Random(3)
    for _ in range(300):
        chosen = chance.choices(list(Category), k=chance.randint(1, 5))
        overall = Report(lesions=[Lesion(category=category) for category in chosen]).overall
        assert overall in chosen
        assert rank[overall[0]] == max(rank[category[0]] for category in chosen)
    assert most_urgent(map(Category, ["4A", "4C", "4B"])) == "4C"


def test_no_category_comes_by_default():
    assert Report().overall is None
    assert Report(lesions=[a_lesion(), Lesion()]).overall is None
    was_normal = templates.normal(Report()).with_lesion(0, Lesion())
    assert was_normal.overall is None
    assert was_normal.without_lesion(0).overall is None
    with pytest.raises(BadInputError, match="has a lesion"):
        templates.normal(was_normal)


def test_a_biopsy_advised_for_a_lesser_lesion_is_the_studys_advice():
    lesions = [a_lesion(management=Management.BIOPSY), a_lesion(category="0")]
    assert (Report(lesions=lesions).overall, Report(lesions=lesions).advice) == ("0", Management.BIOPSY)


@pytest.mark.parametrize(
    "terms",
    [
        {"shape": ["square"]},
        {"shape": ["oval", "round"]},
        {"margin": ["circumscribed", "spiculated"]},
        {"hue": ["red"]},
    ],
)
def test_descriptors_outside_the_lexicon_are_refused(terms):
    with pytest.raises(BadInputError, match="lexicon has no"):
        Report.parse({"lesions": [{"descriptors": terms}]})


def test_quadrants_mirror_between_the_sides():
    assert (quadrant("right", 1), quadrant("left", 1), quadrant("left", 8)) == (
        "upper inner",
        "upper outer",
        "lower inner",
    )
    assert [quadrant("right", hour) for hour in (12, 3, 6, 9)] == ["upper", "inner", "lower", "outer"]
    for hour in range(1, 12):
        assert quadrant("right", hour) == quadrant("left", 12 - hour)


@pytest.mark.parametrize(
    ("now", "days", "was", "flagged"),
    [
        (12, 182, "3", False),
        (12.1, 182, "3", True),
        (12.5, 230, "3", True),
        (13, 365, "3", False),
        (15, 365, "3", True),
        (15, 182, "2", False),
    ],
)
def test_growth_is_flagged_past_a_fifth_in_six_months(now, days, was, flagged):
    day = date(2026, 6, 1)
    lesion = a_lesion(
        size_mm=(now, 5, None), category=was, earlier=Earlier(date=day - timedelta(days), diameter_mm=10, category=was)
    )
    assert lesion.growth(day).flagged is flagged


def test_a_lesion_cannot_be_linked_across_breasts():
    earlier = Earlier(date=date(2026, 1, 1), diameter_mm=9, category="3")
    with pytest.raises(BadInputError, match="left breast"):
        Lesion(side=Side.RIGHT).linked_to(a_lesion(), earlier)


def test_who_counts_as_one_person():
    born = date(1970, 1, 2)
    anna = Patient("7", "Test^Anna", "A", born)
    assert anna.is_same_person(Patient("7", "TEST^ANNA^^", "A"))
    assert anna.is_same_person(Patient("7", "Married^Anna", "A", born))
    others = [
        anna,
        Patient("07", "Test^Anna", "A", born),
        Patient("7", "Test^Anna", "B", born),
        Patient("7", "Test^Anna", "", born),
        Patient("7", "Test^Anna", "A", date(1971, 1, 2)),
        Patient("7", "Sample^Berta", "A", born),
        Patient("", "Test^Anna", "A", born),
        Patient("", "Test^Anna", "A", born),
    ]
    assert not any(a.is_same_person(b) for a, b in itertools.permutations(others, 2))


def test_a_caliper_uses_the_region_under_it():
    split = Calibration((Region(Box(0, 0, 100, 100), 0.1, 0.2), Region(Box(110, 0, 100, 100), 0.3, 0.3)))
    assert split.measure((10, 10), (40, 30)).mm == pytest.approx(5)
    assert split.measure((120, 10), (130, 10)).mm == pytest.approx(3)
    assert "different scales" in split.measure((50, 10), (130, 10)).reason
    assert str(split.measure((50, 90), (50, 120))) == "30 px"


def test_date_ranges():
    first, last = date(2026, 3, 1), date(2026, 3, 31)
    assert date_range("20260301") == date_range("2026-03-01") == (first, first)
    assert date_range("20260301-20260331") == date_range("2026-03-01..2026-03-31") == (first, last)
    assert (date_range("20260301-"), date_range("-20260331")) == ((first, None), (None, last))
    for wrong in ("01/03/2026", "20261301", "20260331-20260301"):
        with pytest.raises(BadInputError):
            date_range(wrong)
