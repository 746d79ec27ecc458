import json
from datetime import UTC, date, datetime

import pytest

from cadx.app.clinic import follow_ups, missing, pathology
from cadx.domain.errors import BadInputError, ConflictError, NotFoundError
from cadx.domain.lesion import Earlier, Lesion
from cadx.domain.report import Report
from cadx.reports.prose import sections
from cadx.storage.records import deliveries, gaps, reports, studies
from support.clinic import Clinic, a_lesion


@pytest.fixture
def clinic(session):
    return Clinic(session)


@pytest.fixture
def waiting(session):
    return lambda: [(e.follow_up.kind, str(e.follow_up.due)) for e in follow_ups.list_follow_ups(session)]


def test_only_pathology_of_the_lesion_itself_answers_a_biopsy(session, clinic, waiting):
    lesion = a_lesion("4A")
    study = clinic.exam("a", "2024-01-10", lesion, "2")
    clinic.result(study, "2024-01-20", "benign", lesion=2)
    clinic.result(study, "2024-01-20", "invasive", lesion=None, side="left")
    clinic.result(clinic.exam("b", "2024-01-10", lesion), "2024-01-20", "benign")
    clinic.exam("a", "2024-02-01", "1")
    clinic.exam("a", "2024-03-01", lesion.but(category="2"))
    assert waiting() == [("biopsy", "2024-02-10")]
    clinic.result(study, "2024-04-01", "benign")
    assert waiting() == []
    clinic.exam("a", "2024-09-01", lesion)
    assert waiting() == [("biopsy", "2024-10-01")]


def test_a_biopsy_advised_under_a_milder_category_is_followed(clinic, waiting):
    clinic.exam("a", "2024-01-10", a_lesion("2", management="tissue diagnosis"))
    clinic.exam("b", "2024-01-11", a_lesion("3", management="tissue diagnosis"))
    clinic.exam("c", "2024-01-12", a_lesion("5", management="routine screening"))
    clinic.exam("d", "2024-01-13", "6", "3")
    assert [kind for kind, _ in waiting()] == ["biopsy", "biopsy", "biopsy", "recheck"]


@pytest.mark.parametrize("first", ["benign", "high risk"])
def test_a_benign_result_after_4c_waits_for_a_second(clinic, waiting, first):
    study = clinic.exam("a", "2024-01-10", "4C")
    clinic.result(study, "2024-01-20", first)
    assert waiting() == [("discordant", "2024-02-20")]
    clinic.result(study, "2024-03-01", "benign")
    assert waiting() == []


def test_removing_a_wrong_result_opens_the_follow_up_again(session, clinic, waiting):
    clinic.result(clinic.exam("a", "2024-01-10", "5"), "2024-01-20", "invasive")
    assert waiting() == []
    pathology.remove(session, pathology.list_results(session)[0][0].id)
    assert waiting() == [("biopsy", "2024-02-10")]


def test_category_3_runs_6_12_and_24_months(clinic, waiting):
    lesion = a_lesion("3")
    visits = {
        "2022-01-10": "2022-07-10",
        "2022-02-01": "2022-07-10",
        "2022-06-20": "2023-01-10",
        "2023-02-15": "2024-01-10",
    }
    for day, due in visits.items():
        clinic.exam("a", day, lesion)
        assert waiting() == [("recheck", due)]
    clinic.exam("a", "2024-01-05", lesion)
    assert waiting() == []


@pytest.mark.parametrize(
    ("findings", "examined", "still_open"),
    [
        (["1"], "right", True),
        (["1"], "unstated", True),
        (["1"], "neither", True),
        (["0"], None, True),
        (["2"], None, True),
        ([a_lesion("2", track="same")], "left", False),
        ([a_lesion("2", "right")], None, False),
        (["1"], "left", False),
    ],
)
def test_which_later_exam_ends_a_recheck(clinic, waiting, findings, examined, still_open):
    clinic.exam("a", "2024-01-10", a_lesion("3", track="same"))
    clinic.exam("a", "2023-06-01", "1")
    clinic.exam("a", "2024-07-10", *findings, examined=examined)
    assert (("recheck", "2024-07-10") in waiting()) == still_open


def test_a_recheck_falls_due_on_the_day_that_its_report_gives(session, clinic):
    def due(day, lesion):
        study = clinic.exam(lesion.track, day, lesion)
        (entry,) = (one for one in follow_ups.list_follow_ups(session) if one.follow_up.study == study)
        words = dict(sections(Report(lesions=[lesion]), date.fromisoformat(day)))["Management"]
        assert str(entry.follow_up.due) in words
        return str(entry.follow_up.due)

    lesion, before = a_lesion("3"), None
    for day, expected in {"2022-01-10": "2022-07-10", "2022-06-20": "2023-01-10", "2023-02-15": "2024-01-10"}.items():
        if before:
            lesion = lesion.linked_to(lesion, Earlier(date=before, diameter_mm=12, category="3"))
        assert due(day, lesion) == expected
        before = day
    assert due("2024-01-10", a_lesion("3", recheck_on="2024-04-02")) == "2024-04-02"
    assert due("2024-01-10", a_lesion("2", management="short-interval follow-up")) == "2024-07-10"


def test_an_exam_of_the_breast_does_not_end_a_nodes_recheck(clinic, waiting):
    node = Lesion(kind="node", side="left", descriptors={"station": ["axillary level I"]}, category="3")
    clinic.exam("a", "2024-01-10", node)
    clinic.exam("a", "2024-07-10", "1")
    assert waiting() == [("recheck", "2024-07-10")]
    clinic.exam("a", "2024-07-20", node.but(category="2"))
    assert waiting() == []


def test_category_0_needs_each_breast_assessed(session, clinic, waiting):
    clinic.exam("a", "2024-01-10", "0")
    clinic.exam("a", "2024-01-20", "1", examined="right")
    assert [entry.follow_up.about for entry in follow_ups.list_follow_ups(session)] == ["left breast"]
    later = clinic.exam("a", "2024-01-25", "2", examined="left")
    assert waiting() == []
    clinic.sign(later, "2", kind="withdrawal")
    assert waiting() == [("incomplete", "2024-02-10")]


def test_an_incomplete_lesion_needs_its_own_breast_assessed(clinic, waiting):
    clinic.exam("a", "2024-01-10", a_lesion("0"))
    clinic.exam("a", "2024-01-20", "1", examined="right")
    assert waiting() == [("incomplete", "2024-02-10")]
    clinic.exam("a", "2024-01-25", "2", examined="left")
    assert waiting() == []


def test_a_closing_answers_one_assessment_and_notes_stay(session, clinic, waiting):
    lesion = a_lesion("4A")
    study = clinic.exam("a", "2024-01-10", lesion)
    which = follow_ups.list_follow_ups(session)[0].follow_up.id
    with pytest.raises(BadInputError):
        follow_ups.add_note(session, which, " ", "closed")
    follow_ups.add_note(session, which, "Declined.", "closed")
    follow_ups.add_note(session, which, "Rang again.")
    assert (waiting(), len(follow_ups.list_follow_ups(session, closed=True))) == ([], 1)
    with pytest.raises(ConflictError):
        follow_ups.add_note(session, which, "Twice.", "closed")
    clinic.sign(study, lesion.but(category="5"))
    assert len(waiting()) == 1
    follow_ups.add_note(session, which, "Still declines.", "closed")
    clinic.exam("a", "2024-05-01", lesion.but(category="5"))
    (entry,) = follow_ups.list_follow_ups(session)
    assert [note.text for note in entry.notes] == ["Declined.", "Rang again.", "Still declines."]
    for unknown in (which, "nonsense", "biopsy-99999999999999999999"):
        with pytest.raises(NotFoundError):
            follow_ups.add_note(session, unknown, "Too late.")


def test_commands(cadx, clinic):
    clinic.exam("007", "2024-01-10", "4B")
    first = cadx("missing", "--json")
    assert (first.code, first.out) == (0, cadx("missing", "--json").out)
    (entry,) = json.loads(first.out)["follow_ups"]
    assert (entry["patient_id"], entry["state"], entry["due"]) == ("007", "overdue", "2024-02-10")
    assert cadx("follow-up", "note", entry["id"], "Rang.").code == 0
    assert cadx("follow-up", "close", entry["id"], "--reason", "Moved away.").code == 0
    assert json.loads(cadx("follow-up", "list", "--json").out) == []
    assert cadx("follow-up", "reopen", entry["id"], "--reason", "Back.").code == 0
    assert "overdue" in cadx("missing").out


def test_missing_data(session, clinic):
    store, day = session.store, "2024-01-10"
    clinic.exam("fine", day, a_lesion("2").described("calcifications", ("none",)))
    studies.change(store, clinic.study("unread", day), complete=False, expected=5)
    clinic.sign(clinic.exam("withdrawn", day, "1"), "1", kind="withdrawal")
    for who in ("fresh", "stale"):
        reports.put_draft(store, study := clinic.study(who, day), 0, Report(), "Reader B")
    gaps.backdate_draft(store, study, datetime(2024, 1, 11, 12, tzinfo=UTC))
    clinic.exam("lacking", day, a_lesion("2", size_mm=(None,) * 3).described("echo_pattern", ()), indication=None)
    studies.change(store, clinic.exam("late", day, "1"), late_images=2)
    clinic.exam("never sent", day, "1", archive="pacs")
    for who, error in (("sent", None), ("failed", "refused"), ("amended", None)):
        study = clinic.exam(who, day, "1", archive="pacs")
        deliveries.record_attempt(store, deliveries.enqueue(store, study, 1, "pacs"), error)
    clinic.sign(study, "2")

    found = missing.check(session)
    assert [(gap.kind, gap.case.patient_id) for gap in found.gaps] == [
        ("no report", "unread"),
        ("no report", "withdrawn"),
        ("partial study", "unread"),
        ("late images", "late"),
        ("old draft", "stale"),
        ("missing field", "lacking"),
        ("missing field", "lacking"),
        ("not delivered", "never sent"),
        ("not delivered", "failed"),
        ("not delivered", "amended"),
    ]
    assert found.by_field == {"size": 1, "echo pattern": 1, "indication": 1}
    assert found.by_reader == {"Reader A": 7, "Reader B": 1, missing.NO_READER: 2}
    assert found.gaps[0].case.date == date(2024, 1, 10)
