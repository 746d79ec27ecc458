"""The audit against a small clinic that was worked out on paper, as it stood on 2025-12-31."""

from datetime import date, datetime

import pytest

from cadx.app.admin import accounts
from cadx.app.clinic import statistics
from cadx.app.studies.exam import FOUND_NOTHING
from cadx.domain.access import Role
from cadx.domain.clinic.figures import Figure, Selection
from cadx.domain.errors import BadInputError
from cadx.domain.report import Report, Version
from cadx.storage.records import reports, studies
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
        see("s-tn", OLD, "1", composition="heterogeneous", **screen)
        see("s-fn-11-months", OLD, "1", tissue=("2025-02-01", "invasive", None), **screen, **by_b)
        see("s-tn-13-months", OLD, "2", tissue=("2025-04-01", "invasive", None), **screen)
        see("s-fp-recall", OLD, "0", **screen)
        see("s-fp-3", OLD, "3", **screen, **by_b)
        see("s-tp", OLD, "4B", tissue=("2024-03-10", "dcis"), **screen)
        see("s-fp-biopsy", OLD, "4A", tissue=("2024-03-10", "high risk"), **screen)
        see("s-unknown-never-biopsied", OLD, "4A", **screen)
        see("s-pending-negative", RECENT, "1", **screen)
        see("s-pending-positive", RECENT, "4A", **screen)

        see("d-tn-3", OLD, "3", ai="4/5", scanner="X")
        see("d-left-out-0", OLD, "0")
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
    assert list(row(found, "screening_outcomes").values()) == [10, 1, 3, 1, 2, 2, 1, 0]
    assert row(found, "screening_rates") == {
        "Cancers per 1,000": (1, 10),
        "Abnormal reads": (6, 10),
        "PPV1": (1, 4),
        "PPV2": (1, 2),
        "PPV3": (1, 2),
        "Sensitivity": (1, 2),
        "Specificity": (2, 5),
    }
    assert list(row(found, "diagnostic_outcomes").values()) == [10, 2, 3, 1, 3, 1, 0, 0]
    assert row(found, "diagnostic_rates") == {
        "Cancers per 1,000": (2, 10),
        "Abnormal reads": (6, 10),
        "PPV2": (2, 5),
        "PPV3": (2, 6),
        "Sensitivity": (2, 3),
        "Specificity": (3, 6),
    }
    assert list(row(found, "screening_outcomes", "Reader B").values()) == [2, 0, 1, 1, 0, 0, 0, 0]
    assert [cells[0].count for _, cells in found.table("left_out").rows] == [1, 1, 1, 0, 0, 0]
    rates = found.table("screening_rates")
    assert str(rates.cell("All readers", "PPV1")) == "25.0% (1/4; 4.6–69.9)"
    assert rates.cell("All readers", "Cancers per 1,000").estimate[0] == 100
    assert row(found, "cancer_by_category", "4A") == {"Cancer rate": (0, 3), "Pending": 1, "Unknown": 1}
    assert found.table("cancer_by_category").cell("3", "Verdict") == "above the range"
    assert found.table("cancer_by_category").cell("4A", "Verdict") == "consistent"


def test_each_outcome_lists_the_patients_named_for_it(session, small_clinic):
    found = statistics.run(session, Selection(), TODAY)
    words = {"True positive": "tp", "False positive": "fp", "False negative": "fn", "True negative": "tn"}
    for indication in ("screening", "diagnostic"):
        for column, word in {**words, "Pending": "pending", "Unknown": "unknown"}.items():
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
    assert row(found, "composition", "heterogeneous") == {"Total": 1, "Screening": 1, "Diagnostic": 0, "Not stated": 0}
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


def sign(session, study, day, *lesions, reader="Reader A", login=""):
    """Sign the study on a day of its own, with lesions of these categories, each always on one track."""
    state = reports.state(session.store, study)
    version = Version(
        number=len(state.versions) + 1,
        kind="addendum" if state.versions else "original",
        report=Report(indication="diagnostic", lesions=[a_lesion(c, track=f"t{n}") for n, c in enumerate(lesions)]),
        sections=(),
        signer=reader,
        login=login,
        signed_at=datetime.fromisoformat(f"{day}T12:00").astimezone(),
        document_key=f"{study}-{len(state.versions)}",
    )
    reports.add_version(session.store, studies.get(session.store, study), state.revision, version)


def test_the_category_is_the_last_before_the_tissue_diagnosis(session):
    """Each exam is of 1 March, and its biopsy of 10 March. The steps are in the order in which they were entered."""
    pathways = {
        "addendum to 6": (["03-01 5", "invasive", "03-15 6"], "True positive"),
        "6 before the result is entered": (["03-01 5", "03-10 6", "invasive"], "True positive"),
        "6 beside another lesion": (["03-01 5 4A", "03-10 6 4A", "invasive"], "True positive"),
        "raised in time": (["03-01 3", "03-05 4B", "invasive", "03-15 6"], "True positive"),
        "raised at the biopsy": (["03-01 3", "03-10 4B", "invasive"], "True positive"),
        "raised on the day, after the result": (["03-01 3", "invasive", "03-10 5"], "False negative"),
        "raised before a late entry": (["03-01 3", "03-15 5", "invasive"], "False negative"),
        "lowered after the result": (["03-01 4A", "benign", "03-15 2"], "False positive"),
        "first signed after the biopsy": (["03-12 4A", "03-20 2", "benign"], "False positive"),
        "signed late and mended at once": (["03-12 2", "03-12 4B", "invasive", "03-12 2"], "True positive"),
    }
    clinic = Clinic(session)
    with session.store.transaction():
        for who, (steps, _) in pathways.items():
            study = clinic.study(who, OLD)
            for place, step in enumerate(steps):
                day, *categories = step.split()
                if categories:
                    sign(session, study, f"2024-{day}", *categories, reader="Reader B" if place else "Reader A")
                else:
                    clinic.result(study, "2024-03-10", step)
    found = statistics.run(session, Selection(), TODAY)
    table = found.table("diagnostic_outcomes")
    listed = {
        case.patient_id: column
        for column in table.columns[2:]
        for case in statistics.cases(session, table.cell("All readers", column))
    }
    assert listed == {who: outcome for who, (_, outcome) in pathways.items()}
    # An outcome stays with the reader whose category it was, and the other tables follow the addenda.
    assert row(found, "diagnostic_outcomes", "Reader A")["Total"] == 7
    assert row(found, "categories", "6")["Total"] == 3


def test_an_episode_belongs_to_the_date_and_reader_of_its_first_exam(session):
    clinic = Clinic(session)
    clinic.exam("a", "2023-12-28", "0", indication="screening", ai="2")
    work_up = clinic.exam("a", "2024-01-04", "4C", reader="Reader B", ai="4/5")
    clinic.exam("a", "2024-01-09", a_lesion("5", track=clinic.track(work_up)), reader="Reader B", ai="3")
    clinic.result(work_up, "2024-01-10", "invasive")
    for chosen in ({"end": "2023-12-31"}, {"reader": "Reader A"}, {"indication": "screening"}):
        found = statistics.run(session, Selection(**chosen), TODAY)
        assert found.exams == 1 and row(found, "screening_rates", "Reader A")["PPV3"] == (1, 1)
        assert row(found, "ai_pathology", "m1 · all scanners")["AI sensitivity"] == (1, 1)
    later = statistics.run(session, Selection(start="2024-01-01"), TODAY)
    assert row(later, "diagnostic_outcomes")["Total"] == 0
    assert row(later, "left_out", "Part of an earlier episode")["Total"] == later.exams == 2


def test_the_reader_misses_a_cancer_in_the_other_breast_beside_the_ai_too(session):
    clinic = Clinic(session)
    clinic.result(clinic.exam("a", OLD, "4A", ai="2"), "2024-06-01", "invasive", None, "right")
    studies.change(session.store, clinic.exam("b", OLD, "5", ai="4/5"), blocked="another patient ID")
    found = statistics.run(session, Selection(), TODAY)
    assert row(found, "ai_pathology", "m1 · all scanners")["Reader sensitivity"] == (0, 1)
    assert row(found, "ai_readers", "m1 · all scanners")["Same class"] == (0, 1)
    assert row(found, "left_out", "Patient in doubt")["Total"] == 1


def test_readers_are_told_apart_by_account(session):
    clinic, password = Clinic(session), "a long test password"
    signatures = [("ak", "A Kim"), ("ak2", "A Kim"), ("ak2", "A Kim"), ("bo", "B Old"), ("", "B Old"), ("", "C Gone")]
    for number, (login, name) in enumerate(signatures):
        sign(session, clinic.study(f"p{number}", OLD), OLD, "2", reader=name, login=login)
    accounts.add_account(session, "bo", "B New", Role.ADMIN, password)
    session.log_in("bo", password)
    expected = {"A Kim (ak)": 1, "A Kim (ak2)": 2, "B New": 2, "C Gone": 1}
    found = statistics.run(session, Selection(), TODAY)
    assert statistics.readers(session) == list(expected)
    for key, skipped in (("readers", 0), ("diagnostic_outcomes", 1)):
        assert {label: cells[0].count for label, cells in found.table(key).rows[skipped:]} == expected
    for words, exams in {**expected, "ak2": 2, "B Old": 2}.items():
        assert statistics.run(session, Selection(reader=words), TODAY).exams == exams
    with pytest.raises(BadInputError, match=r"2 readers are called A Kim. Choose from: A Kim \(ak\), A Kim \(ak2\)"):
        statistics.run(session, Selection(reader="A Kim"), TODAY)
