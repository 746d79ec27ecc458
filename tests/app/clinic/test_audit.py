"""The audit against a small clinic that was worked out on paper, as it stood on 2025-12-31."""

from datetime import date

import pytest

from cadx.app.clinic import statistics
from cadx.app.studies.exam import FOUND_NOTHING
from cadx.domain.clinic.figures import Figure, Selection
from support.clinic import Clinic, a_lesion

TODAY = date(2025, 12, 31)
OLD, RECENT = "2024-03-01", "2025-10-01"


@pytest.fixture
def small_clinic(session):
    clinic, ids = Clinic(session), {}

    def see(who, day, *findings, tissue=None, **options):
        ids[who] = clinic.exam(who, day, *findings, **options)
        if tissue:
            clinic.result(ids[who], *tissue)

    screen, by_b = {"indication": "screening"}, {"reader": "Reader B"}
    with session.store.transaction():
        see("s-tn", OLD, "1", **screen)
        see("s-fn-11-months", OLD, "1", tissue=("2025-02-01", "invasive", None), **screen, **by_b)
        see("s-tn-13-months", OLD, "2", tissue=("2025-04-01", "invasive", None), **screen)
        see("s-fp-recall", OLD, "0", **screen)
        see("s-fp-3", OLD, "3", **screen, **by_b)
        see("s-tp", OLD, "4B", tissue=("2024-03-10", "dcis"), **screen)
        see("s-fp-biopsy", OLD, "4A", tissue=("2024-03-10", "high risk"), **screen)
        see("s-fp-never-biopsied", OLD, "4A", **screen)
        see("s-pending-negative", RECENT, "1", **screen)
        see("s-pending-positive", RECENT, "4A", **screen)

        see("d-tn-3", OLD, "3", ai="4/5", scanner="X")
        see("d-tn-0", OLD, "0")
        see("d-fn-3", OLD, "3", tissue=("2024-09-10", "invasive"), ai="4/5", scanner="Y", first="2")
        see("d-tp-recent", RECENT, "5", tissue=("2025-10-05", "invasive"), ai="4/5", scanner="X", first="4C", **by_b)
        see("d-fp-recent", RECENT, "4A", tissue=("2025-10-05", "benign"), ai="2", scanner="X")
        see("d-fp-lymphoma", OLD, "4C", tissue=("2024-03-10", "other malignant"), ai="3", model="m2")
        see("d-pending-second-lesion", RECENT, "4A", "4C", tissue=("2025-10-05", "benign", 1))
        see("d-left-out-6", OLD, "6", tissue=("2024-03-20", "invasive"))
        see("d-fp-beside-known-cancer", OLD, "6", a_lesion("4A", "right"), tissue=("2024-03-20", "invasive", 1))
        clinic.result(ids["d-fp-beside-known-cancer"], "2024-03-05", "benign", 2)
        see("d-tn-other-breast", OLD, "1", examined="left", tissue=("2024-06-01", "invasive", None, "right"))
        see("d-tn-earlier-cancer", OLD, "1", tissue=("2024-02-29", "invasive", None))
        see("d-tp-by-addendum", OLD, "2")
        clinic.sign(ids["d-tp-by-addendum"], "4B")
        clinic.result(ids["d-tp-by-addendum"], "2024-04-01", "invasive")
        see("withdrawn", OLD, "5")
        clinic.sign(ids["withdrawn"], "5", kind="withdrawal")
        see("no-indication", OLD, "1", indication=None)
        clinic.study("unread", OLD)


def row(found, table, label="All readers"):
    table = found.table(table)
    cells = zip(table.columns[1:], dict(table.rows)[label], strict=True)
    return {name: c.count if c.of is None else (c.count, c.of) for name, c in cells if isinstance(c, Figure)}


def test_outcomes_and_rates(session, small_clinic):
    found = statistics.run(session, Selection(), TODAY)
    assert found.exams == 23
    assert list(row(found, "screening_outcomes").values()) == [10, 1, 4, 1, 2, 2]
    assert row(found, "screening_rates") == {
        "Cancers per 1,000": (1, 10),
        "Abnormal reads": (6, 10),
        "PPV1": (1, 5),
        "PPV2": (1, 3),
        "PPV3": (1, 2),
        "Sensitivity": (1, 2),
        "Specificity": (2, 6),
    }
    assert list(row(found, "diagnostic_outcomes").values()) == [11, 2, 3, 1, 4, 1]
    assert row(found, "diagnostic_rates") == {
        "Cancers per 1,000": (2, 11),
        "Abnormal reads": (6, 11),
        "PPV2": (2, 5),
        "PPV3": (2, 5),
        "Sensitivity": (2, 3),
        "Specificity": (4, 7),
    }
    assert list(row(found, "screening_outcomes", "Reader B").values()) == [2, 0, 1, 1, 0, 0]
    assert "1 of category 6, and 1 with no indication" in found.table("diagnostic_outcomes").note
    rates = found.table("screening_rates")
    assert str(rates.cell("All readers", "PPV1")) == "20.0% (1/5; 3.6–62.4)"
    assert rates.cell("All readers", "Cancers per 1,000").estimate[0] == 100
    assert row(found, "cancer_by_category", "4A") == {"Cancer rate": (0, 4), "Pending": 1}
    assert found.table("cancer_by_category").cell("3", "Verdict") == "above the range"
    assert found.table("cancer_by_category").cell("4A", "Verdict") == "consistent"


def test_each_outcome_lists_the_patients_named_for_it(session, small_clinic):
    found = statistics.run(session, Selection(), TODAY)
    words = {"True positive": "tp", "False positive": "fp", "False negative": "fn", "True negative": "tn"}
    for indication in ("screening", "diagnostic"):
        for column, word in {**words, "Pending": "pending"}.items():
            figure = found.table(f"{indication}_outcomes").cell("All readers", column)
            named = [case.patient_id.split("-")[:2] for case in statistics.cases(session, figure)]
            assert named == [[indication[0], word]] * figure.count


def test_the_ai_by_model_and_scanner(session, small_clinic):
    found = statistics.run(session, Selection(), TODAY)
    assert list(row(found, "ai_readers", "m1 · all scanners").values()) == [(1, 4), (2, 4), (1, 4), (1, 2)]
    assert list(row(found, "ai_pathology", "m1 · all scanners").values()) == [(2, 2), (1, 2), (1, 2), (1, 2)]
    assert row(found, "ai_pathology", "m1 · Y")["AI sensitivity"] == (1, 1)
    assert row(found, "ai_classes", "m2 · reader 4/5") == {"AI 2": 0, "AI 3": 1, "AI 4/5": 0}


def test_a_cancer_that_the_ai_did_not_find_is_its_miss(session):
    clinic = Clinic(session)
    clinic.result(clinic.exam("a", OLD, "5", ai=FOUND_NOTHING), "2024-03-10", "invasive")
    found = statistics.run(session, Selection(), TODAY)
    assert row(found, "ai_pathology", "m1 · all scanners")["AI sensitivity"] == (0, 1)


def test_activity_and_filters(session, small_clinic):
    found = statistics.run(session, Selection(), TODAY)
    assert list(row(found, "volume", "2024-03").values()) == [18, 8, 9, 1]
    assert row(found, "volume", "2024-04")["Total"] == 0
    assert row(found, "age", "50-59")["Total"] == row(found, "turnaround", "1-4 hours")["Total"] == 23
    assert row(found, "place", "upper outer") == {"Total": 16, "Right": 0, "Left": 16, "Not stated": 0}
    assert row(found, "place", "upper inner")["Right"] == 1
    assert row(found, "posterior", "none")["Total"] == row(found, "vascularity", "not assessed")["Total"] == 17
    assert row(found, "vascularity", "absent")["Total"] == 0
    assert found.table("readers").cell("Reader B", "Median hours") == 3.0

    def exams(**chosen):
        return statistics.run(session, Selection(**chosen), TODAY).exams

    assert (exams(start=RECENT), exams(end=OLD), exams(reader="Reader B", indication="screening")) == (5, 18, 2)
    # A period that ends before the cancer was found does not hide it.
    assert row(statistics.run(session, Selection(end=OLD), TODAY), "screening_outcomes")["False negative"] == 1


@pytest.mark.parametrize(("today", "outcome"), [(date(2025, 2, 28), "Pending"), (date(2025, 3, 1), "True negative")])
def test_a_negative_exam_is_pending_for_a_whole_year(session, today, outcome):
    Clinic(session).exam("a", OLD, "1")
    assert row(statistics.run(session, Selection(), today), "diagnostic_outcomes")[outcome] == 1
