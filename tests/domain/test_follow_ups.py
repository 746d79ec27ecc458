"""What ends a follow-up, and what each result leaves to chase."""

from datetime import UTC, date, datetime

import pytest

from cadx.domain.clinic.follow_up import Action, History
from cadx.domain.clinic.follow_up_list import work_out
from cadx.domain.clinic.outcomes import Exam, LesionRow, Pathology, Records


class Chart:
    """One patient's rows. Every lesion is the same one, in the left breast, unless a test says otherwise."""

    def __init__(self):
        self.exams, self.lesions, self.results, self.notes, self.blocked = [], [], [], [], set()

    def exam(self, day, category, *, lesion=True, track="a", side="left", **fields):
        study, advised = len(self.exams) + 1, category[0] in "45"
        self.exams.append(Exam(study, 1, date.fromisoformat(day), category, None, advised, "", **fields))
        if lesion and category != "1":
            self.lesions.append(LesionRow(study, 1, track, category, advised, side))
        return self

    def result(self, day, result, track="a", side="left", **fields):
        number = len(self.results) + 1
        self.results.append(Pathology(1, date.fromisoformat(day), result, track, side, id=number, **fields))
        return self

    def note(self, follow_up, action, day=None):
        self.notes.append(follow_up.note(action, "Why.", "Admin", datetime(2025, 1, 1, 12, tzinfo=UTC), day))

    def listed(self, closed=False):
        records = Records(self.exams, self.lesions, self.results, frozenset(self.blocked))
        return work_out(History(records, {1: self.notes}), closed=closed)

    @property
    def open(self):
        return sorted(one.follow_up.kind for one in self.listed())


@pytest.mark.parametrize(
    ("day", "fields", "ends_it"),
    [
        ("2024-07-10", {"examined": "left"}, True),
        ("2024-07-10", {"examined": None}, True),
        ("2024-07-10", {"examined": "right"}, False),
        ("2024-07-10", {"examined": "unstated"}, False),
        ("2024-07-10", {"dated": False}, False),
        ("2023-07-10", {}, False),
        ("2024-01-10", {"time": "1415"}, True),
        ("2024-01-10", {"time": "14:15:00"}, True),
        ("2024-01-10", {"time": "083000"}, False),
        ("2024-01-10", {"time": "1030"}, False),
        ("2024-01-10", {"time": "10"}, False),
        ("2024-01-10", {"time": ""}, False),
    ],
)
def test_only_a_surely_later_exam_of_that_breast_ends_a_recheck(day, fields, ends_it):
    chart = Chart().exam("2024-01-10", "3", time="103015.5").exam(day, "1", **fields)
    assert chart.open == ([] if ends_it else ["recheck"])
    assert [day in one.closing.why for one in chart.listed(closed=True)] == [True] * ends_it


@pytest.mark.parametrize("first", [{"time": ""}, {"time": "000000"}, {"time": "0800", "dated": False}])
def test_an_exam_of_unknown_time_is_not_ended_on_its_own_day(first):
    chart = Chart().exam("2024-01-10", "3", **first).exam("2024-01-10", "1", time="1500")
    assert chart.open == ["recheck"]
    assert chart.exam("2024-01-11", "1").open == []


@pytest.mark.parametrize(("asked", "then"), [("3", "2"), ("0", "2"), ("4B", "6")])
@pytest.mark.parametrize("doubt", ["no date", "blocked", "the first is blocked", "earlier that day"])
def test_a_linked_lesion_ends_nothing_where_its_order_or_patient_is_in_doubt(asked, then, doubt):
    chart = Chart().exam("2024-01-10", asked, time="1000")
    kind = chart.open
    chart.exam(
        "2024-01-10" if doubt == "earlier that day" else "2024-07-10", then, time="0900", dated=doubt != "no date"
    )
    chart.blocked = {"blocked": {2}, "the first is blocked": {1}}.get(doubt, set())
    assert chart.open == kind != []
    chart.blocked = set()
    assert chart.exam("2024-08-10", then).open == []


def test_one_lesion_seen_twice_in_a_day_has_one_follow_up():
    assert Chart().exam("2024-01-10", "4B").exam("2024-01-10", "4B").open == ["biopsy"]
    assert Chart().exam("2024-01-10", "3").exam("2024-01-10", "3").open == ["recheck"]


@pytest.mark.parametrize(
    ("category", "advice", "kind", "due"),
    [
        ("2", "short-interval follow-up", "recheck", "2024-07-10"),
        ("1", "more imaging", "incomplete", "2024-02-10"),
        ("3", None, "recheck", "2024-07-10"),
    ],
)
def test_a_report_with_no_lesion_asks_too(category, advice, kind, due):
    chart = Chart().exam("2024-01-10", category, lesion=False, advice=advice)
    assert [(one.follow_up.id, str(one.follow_up.due)) for one in chart.listed()] == [(f"{kind}-1", due)]
    (left,) = chart.exam("2024-07-10", "1", examined="right").listed()
    assert left.follow_up.about == "left breast"
    assert chart.exam("2024-07-12", "1", examined="left").open == []


def test_a_biopsy_with_no_lesion_needs_a_result_of_its_one_breast():
    chart = Chart().exam("2024-01-10", "4A", lesion=False, examined="left")
    assert chart.result("2024-01-20", "benign", None, "right").result("2024-01-20", "benign", None, None).open == [
        "biopsy"
    ]
    assert chart.result("2024-01-21", "benign", None).open == []


@pytest.mark.parametrize("linked", [True, False])
@pytest.mark.parametrize(
    ("result", "kinds"),
    [
        ("inadequate", ["inadequate"]),
        ("benign", []),
        ("high risk", ["high-risk"]),
        ("suspicious", ["suspicious"]),
        *((cancer, ["malignant"]) for cancer in ("dcis", "invasive", "malignant", "other malignant")),
    ],
)
def test_what_each_result_leaves_to_chase(result, kinds, linked):
    chart = Chart().exam("2024-01-10", "4A") if linked else Chart()
    assert chart.result("2024-01-20", result, "a" if linked else None).open == kinds


@pytest.mark.parametrize(("category", "kinds"), [("4A", ["biopsy"]), ("5", ["biopsy", "discordant"])])
def test_a_benign_result_that_the_inbox_questions_ends_nothing(category, kinds):
    chart = Chart().exam("2024-01-10", category).result("2024-01-20", "benign")
    found = work_out(History(Records(chart.exams, chart.lesions, chart.results), {}, questioned={1: 7}))
    assert [one.follow_up.kind for one in found] == kinds
    assert found[0].follow_up.awaited == "pathology (row 7 waits in the pathology inbox)"


def test_a_result_of_the_other_breast_or_an_earlier_day_ends_nothing():
    assert Chart().exam("2024-01-10", "4B").result("2024-01-20", "benign", side="right").open == ["biopsy"]
    assert Chart().exam("2024-01-10", "4B").result("2022-01-20", "invasive").open == ["biopsy", "malignant"]
    for side in ("right", None):
        chart = Chart().result("2024-01-20", "suspicious", None, side)
        assert chart.result("2024-03-20", "benign", None, side and "left", procedure="excision").open == ["suspicious"]


@pytest.mark.parametrize(
    ("category", "result", "concordant", "kinds"),
    [
        ("4A", "inadequate", True, []),
        ("5", "inadequate", True, ["inadequate"]),
        ("5", "benign", True, ["discordant"]),
        ("4C", "benign", None, ["discordant"]),
        ("5", "benign", False, ["discordant"]),
        ("4A", "benign", False, ["discordant"]),
        ("2", "benign", False, ["discordant"]),
        ("4A", "high risk", True, ["high-risk"]),
        ("4A", "suspicious", True, ["suspicious"]),
        ("5", "invasive", True, ["malignant"]),
        ("5", "dcis", False, ["discordant", "malignant"]),
    ],
)
def test_what_the_radiologists_word_settles(category, result, concordant, kinds):
    assert Chart().exam("2024-01-10", category).result("2024-01-20", result, concordant=concordant).open == kinds


@pytest.mark.parametrize(
    ("first", "day", "second", "is_repeat"),
    [
        ({}, "2026-03-17", {}, False),
        ({}, "2026-04-04", {"specimen": "S26-100", "procedure": "core"}, False),
        ({"specimen": "S26-100"}, "2026-06-01", {"specimen": "s26 100 A"}, False),
        ({"specimen": "S26-100"}, "2026-03-14", {"specimen": "S26-101"}, False),
        ({"specimen": "S26-100"}, "2026-03-24", {"specimen": "S26-188"}, True),
        ({"procedure": "core"}, "2026-03-24", {"procedure": "vacuum"}, True),
        ({}, "2026-03-24", {"procedure": "excision"}, True),
        ({}, "2026-04-14", {}, True),
    ],
)
def test_one_biopsy_recorded_twice_is_no_repeat_biopsy(first, day, second, is_repeat):
    chart = Chart().exam("2026-03-02", "5").result("2026-03-14", "benign", **first).result(day, "benign", **second)
    assert [one.follow_up.id for one in chart.listed()] == ([] if is_repeat else ["discordant-1-a"])


def test_a_late_report_of_the_same_specimen_is_no_repeat_of_the_entry_by_hand():
    chart = Chart().exam("2026-03-02", "5").result("2026-03-14", "benign")
    chart.result("2026-03-17", "benign", specimen="S1").result("2026-05-01", "benign", specimen="S1")
    assert chart.open == ["discordant"]


@pytest.mark.parametrize(
    ("category", "first", "second", "procedure", "kinds"),
    [
        ("4A", "inadequate", "benign", "core", []),
        ("4A", "inadequate", "inadequate", "core", ["inadequate"]),
        ("5", "inadequate", "benign", "core", ["discordant"]),
        ("5", "benign", "inadequate", "core", ["discordant", "inadequate"]),
        ("5", "benign", "invasive", "core", ["malignant"]),
        ("4A", "high risk", "benign", "core", ["high-risk"]),
        ("4A", "high risk", "benign", "", []),
        ("5", "high risk", "benign", "core", ["discordant"]),
        ("4A", "high risk", "high risk", "excision", []),
        ("4A", "high risk", "dcis", "excision", ["malignant"]),
        ("4A", "suspicious", "inadequate", "core", ["inadequate", "suspicious"]),
        ("4A", "suspicious", "benign", "core", []),
        ("5", "invasive", "invasive", "excision", []),
        ("5", "invasive", "benign", "excision", []),
        ("5", "invasive", "invasive", "", ["malignant"]),
        ("5", "invasive", "benign", "core", ["malignant"]),
    ],
)
def test_what_a_second_result_settles(category, first, second, procedure, kinds):
    chart = Chart().exam("2024-01-10", category).result("2024-01-20", first, procedure="core")
    assert chart.result("2024-03-01", second, procedure=procedure).open == kinds


def test_only_an_operation_or_a_person_ends_a_cancers_follow_up():
    chart = Chart().exam("2024-01-10", "5").result("2024-01-20", "invasive")
    chart.result("2024-01-23", "invasive", procedure="excision").exam("2024-02-01", "6").exam("2024-09-01", "1")
    (cancer,) = chart.listed()
    assert (cancer.follow_up.id, str(cancer.follow_up.due)) == ("malignant-result-1", "2024-01-27")
    chart.note(cancer.follow_up, Action.CLOSED)
    assert chart.open == []
    assert chart.exam("2024-11-01", "4C").result("2024-11-10", "invasive").open == ["malignant"]


def test_a_closing_does_not_outlive_an_amended_result():
    chart = Chart().result("2024-01-20", "dcis", None)
    chart.note(chart.listed()[0].follow_up, Action.CLOSED)
    assert chart.open == []
    chart.results[0] = chart.results[0]._replace(result="invasive")
    assert chart.open == ["malignant"]
