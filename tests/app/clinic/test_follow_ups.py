import json
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import func, update

from cadx.app.clinic import concordance, follow_ups, missing, pathology
from cadx.app.tables import read_table
from cadx.domain.clinic.outcomes import Result
from cadx.domain.errors import BadInputError, ConflictError, NotFoundError
from cadx.domain.lesion import Earlier, Lesion
from cadx.domain.report import Report
from cadx.domain.study import Patient
from cadx.imaging.paper import pdf_text
from cadx.reports.prose import sections
from cadx.storage.migrations.versions import r0005_follow_ups
from cadx.storage.records import deliveries, gaps, reports, studies
from cadx.storage.tables import exams, versions
from support.clinic import a_lesion
from support.samples import ANNA, a_study
from support.workspaces import all_rows, imported

CANCER = "malignant-result-1"


@pytest.fixture
def waiting(session):
    return lambda: [(e.follow_up.kind, str(e.follow_up.due)) for e in follow_ups.list_follow_ups(session)]


def test_only_pathology_of_the_lesion_itself_answers_a_biopsy(session, clinic, waiting):
    lesion = a_lesion("4A")
    study = clinic.exam("a", "2024-01-10", lesion, "2")
    clinic.result(study, "2024-01-20", "benign", lesion=2)
    clinic.result(study, "2024-01-20", "benign", lesion=None, side="left")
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
    assert waiting() == [("malignant", "2024-01-27")]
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
    (closed,) = follow_ups.list_follow_ups(session, closed=True)
    assert (waiting(), closed.standing.closing.why) == ([], "Declined.")
    with pytest.raises(ConflictError):
        follow_ups.add_note(session, which, "Twice.", "closed")
    clinic.sign(study, lesion.but(category="5"))
    assert len(waiting()) == 1
    follow_ups.add_note(session, which, "Still declines.", "closed")
    clinic.exam("a", "2024-05-01", lesion.but(category="5"))
    (entry,) = follow_ups.list_follow_ups(session)
    assert [note.text for note in entry.notes] == ["Declined.", "Rang again.", "Still declines."]
    for unknown in (f"{which}0", "nonsense", "biopsy-99999999999999999999", "malignant-result-7"):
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


def listed(cadx, *options):
    return json.loads(cadx("follow-up", "list", "--json", *options).out)


def test_a_normal_exam_with_no_side_no_date_or_an_earlier_hour_ends_no_recheck(cadx, session, clinic, tmp_path):
    study = clinic.exam(ANNA, "2026-03-02", "3")
    headers = {
        (): a_study(day=date(2026, 9, 2)),
        ("--examined", "left"): a_study(day=None),
        ("--examined", "both"): replace(a_study(), time="0815"),
    }
    for options, header in headers.items():
        normal, _ = imported(session, tmp_path, header, count=1)
        assert cadx("report", "draft", normal, "--normal", *options).code == 0
        signing = cadx("report", "sign", normal, "--override", "A test.")
        assert (signing.code, [row["study"] for row in listed(cadx)]) == (0, [study])


def test_a_blocked_study_ends_nothing_until_it_is_settled(session, clinic, waiting):
    clinic.exam("a", "2024-01-10", "3")
    studies.change(session.store, later := clinic.exam("a", "2024-07-10", "1"), blocked="another patient ID")
    assert waiting() == [("recheck", "2024-07-10")]
    studies.change(session.store, later, blocked=None)
    assert waiting() == []


def test_an_automatic_closing_is_listed_and_once_reopened_needs_new_evidence(cadx, clinic):
    clinic.exam("a", "2024-01-10", "3")
    clinic.exam("a", "2024-07-10", "1", examined="left")
    (row,) = listed(cadx, "--closed")
    assert (row["state"], row["closed_on"], row["closed_by"]) == ("closed", "2024-07-10", "the records")
    assert row["reason"] == "the exam of the left breast on 2024-07-10, category 1"
    assert cadx("follow-up", "reopen", row["id"], "--reason", "Another area was scanned.").code == 0
    assert ([one["id"] for one in listed(cadx)], listed(cadx, "--closed")) == ([row["id"]], [])
    clinic.exam("a", "2024-08-01", "1")
    assert [one["closed_on"] for one in listed(cadx, "--closed")] == ["2024-08-01"]


def test_what_an_addendum_takes_back_is_listed_and_can_be_reopened(cadx, clinic):
    lesion = a_lesion("4A")
    study = clinic.exam("a", "2024-01-10", lesion)
    (asked,) = listed(cadx)
    clinic.sign(study, a_lesion("4B"))
    assert listed(cadx, "--closed") == []
    clinic.sign(study, lesion.but(category="2"))
    closed = {row["id"]: row["reason"] for row in listed(cadx, "--closed")}
    assert (listed(cadx), closed[asked["id"]][:26]) == ([], "the addendum of 2024-01-10")
    assert cadx("follow-up", "reopen", asked["id"], "--reason", "She wants the biopsy.").code == 0
    assert [row["id"] for row in listed(cadx)] == [asked["id"]]


def test_a_withdrawn_reports_follow_ups_are_listed_as_closed_and_can_be_reopened(cadx, clinic):
    lesion = a_lesion("3")
    study = clinic.exam("a", "2024-01-10", lesion)
    (asked,) = listed(cadx)
    cadx("follow-up", "note", asked["id"], "Rang.")
    clinic.sign(study, lesion, kind="withdrawal")
    (row,) = listed(cadx, "--closed")
    assert (listed(cadx), row["id"], row["reason"]) == ([], asked["id"], "the withdrawal of its report on 2024-01-10")
    assert cadx("follow-up", "reopen", row["id"], "--reason", "She still needs it.").code == 0
    assert [[note["action"] for note in one["notes"]] for one in listed(cadx)] == [["contact", "reopened"]]
    clinic.exam("a", "2024-07-10", "1")
    assert [one["closed_on"] for one in listed(cadx, "--closed")] == ["2024-07-10"]
    clinic.sign(study, lesion)
    assert [one["id"] for one in listed(cadx, "--closed")] == [asked["id"]]


@pytest.mark.parametrize(("result", "kind"), [("invasive", "malignant"), ("benign", "discordant")])
def test_a_removed_results_follow_up_is_listed_as_closed_with_its_notes(cadx, session, clinic, waiting, result, kind):
    clinic.result(study := clinic.exam("a", "2024-01-10", "5"), "2024-01-20", result)
    cadx("follow-up", "close", listed(cadx)[0]["id"], "--reason", "Told her.")
    pathology.remove(session, 1)
    (row,) = listed(cadx, "--closed")
    assert (row["kind"], row["reason"], row["notes"][0]["text"]) == (kind, "the removal of its result", "Told her.")
    clinic.result(study, "2024-01-21", result)
    assert [one for one, _ in waiting()] == [kind]
    assert cadx("follow-up", "reopen", row["id"], "--reason", "She was told the wrong result.").code == 0
    assert [one for one, _ in waiting()] == [kind, kind]


def test_one_womans_closing_and_booking_hide_nothing_of_anothers(cadx, clinic):
    first, second = (Patient(name, f"{name}^Eve", born=date(1970, 5, 17)) for name in ("First", "Second"))
    study = clinic.exam(first, "2024-01-10", "4B", "3")
    biopsy, recheck = listed(cadx)
    cadx("follow-up", "close", biopsy["id"], "--reason", "She declines.")
    cadx("follow-up", "book", recheck["id"], date.today() + timedelta(5))
    assert listed(cadx, "--due") == []
    cadx("patient", "move", study, "--to", clinic.study(second, "2023-01-10"))
    assert [(row["patient_id"], row["state"]) for row in listed(cadx)] == [("Second", "overdue")] * 2


def amend(session, clinic, study, result):
    pathology.enter(session, study, clinic.track(study), date(2024, 1, 20), Result(result), amends=1)


def test_what_an_amended_result_asked_for_is_listed_as_closed(cadx, session, clinic):
    clinic.result(study := clinic.exam("a", "2024-01-10", "4A"), "2024-01-20", "dcis")
    amend(session, clinic, study, "invasive")
    assert ([row["id"] for row in listed(cadx)], listed(cadx, "--closed", "--kind", "malignant")) == ([CANCER], [])
    amend(session, clinic, study, "benign")
    (row,) = listed(cadx, "--closed", "--kind", "malignant")
    assert (listed(cadx), row["id"]) == ([], CANCER)
    assert row["reason"] == f"the amendment of its result on {date.today()}, which now is benign"


@pytest.mark.parametrize("news", ["amended", "signed off"])
def test_a_hand_closing_does_not_answer_later_news_of_its_result(session, clinic, waiting, news):
    clinic.result(study := clinic.exam("a", "2024-01-10", "5"), "2024-01-20", "benign")
    which = f"discordant-{study}-{clinic.track(study)}"
    follow_ups.add_note(session, which, "The meeting accepts the result.", "closed")
    if news == "amended":
        amend(session, clinic, study, "high risk")
    else:
        concordance.sign_off(session, 1, False)
    assert waiting() == [("discordant", "2024-02-20")]
    follow_ups.add_note(session, which, "She declines.", "closed")
    assert waiting() == []


def test_a_recheck_advised_with_no_lesion_is_followed(clinic, waiting):
    clinic.exam("a", "2024-01-10", "1", management="short-interval follow-up")
    clinic.exam("b", "2024-01-10", "1")
    assert waiting() == [("recheck", "2024-07-10")]


def test_a_cancer_is_chased_for_a_patient_with_no_signed_report(cadx, session, clinic):
    clinic.result(study := clinic.study("007", "2024-01-10"), "2024-02-01", "invasive", lesion=None)
    (row,) = listed(cadx)
    assert (row["id"], row["patient_id"], row["study"]) == ("malignant-result-1", "007", None)
    assert cadx("follow-up", "close", row["id"], "--reason", "Told, and referred.").code == 0
    assert (listed(cadx), "malignant" in cadx("log").out) == ([], False)
    assert cadx("patient", "erase", study, "--yes").code == 0
    assert [row for row in all_rows(session.store) if "Told, and referred." in row] == []


def test_one_is_opened_by_hand_booked_and_missed(cadx, clinic):
    study, soon = clinic.exam("a", "2024-01-10", "1"), date.today() + timedelta(5)
    ids = [cadx("follow-up", "open", study, "--reason", what, "--due", "2024-03-01").out.strip() for what in "AB"]
    for day, cause in {"2024-03-01": "open already", "2014-03-01": "before the exam"}.items():
        assert cause in cadx("follow-up", "open", study, "--reason", "A", "--due", day).err
    clinic.exam("a", "2024-04-01", "1")
    assert cadx("follow-up", "book", ids[1], soon, "--note", "Room 2").code == 0
    assert [(row["id"], row["awaited"], row["state"], row["booked"]) for row in listed(cadx)] == [
        (f"manual-{study}-1", "A", "overdue", None),
        (f"manual-{study}-2", "B", "booked", str(soon)),
    ]
    assert [row["awaited"] for row in listed(cadx, "--due")] == ["A"]
    assert "Room 2" in cadx("follow-up", "show", ids[1]).out
    for day, cause in {
        "2023-01-01": "before the exam",
        "2199-01-01": "Check the year",
        "03/04/2024": "could be",
    }.items():
        assert cause in cadx("follow-up", "book", ids[1], day).err
    for day, booked in {"2024-05-01": "2024-05-01", "none": None}.items():
        assert cadx("follow-up", "book", ids[1], day).code == 0
        assert (listed(cadx)[1]["state"], listed(cadx)[1]["booked"]) == ("overdue", booked)


def test_past_years_are_closed_together_but_not_the_last_one(cadx, clinic):
    for who, day, category in [("a", "2019-01-10", "3"), ("b", "2019-01-10", "4B"), ("c", "2021-01-10", "3")]:
        clinic.exam(who, day, category)
    command = ("follow-up", "close-old", "--kind", "recheck", "--reason", "Before we kept the list.", "--before")
    assert cadx(*command, date.today() - timedelta(300), "--yes").code == 1
    assert (cadx(*command, "2020-01-01").code, len(listed(cadx))) == (0, 3)
    assert cadx(*command, "2020-01-01", "--yes").code == 0
    assert [row["patient_id"] for row in listed(cadx)] == ["b", "c"]


def test_a_list_is_exported_with_telephone_numbers(cadx, clinic, private_home, tmp_path):
    study = clinic.exam(Patient("007", "@Formula^Eve"), "2024-01-10", "4B")
    clinic.exam("008", "2024-01-10", "3")
    cadx("contacts", "set", study, "--phone", "0123 456")
    for name in ("list.csv", "list.xlsx", "list.pdf"):
        assert cadx("follow-up", "list", "--kind", "biopsy", "--out", tmp_path / name).code == 0
    for name, patient in {"list.csv": "'@Formula, Eve", "list.xlsx": "@Formula, Eve"}.items():
        (row,) = read_table(tmp_path / name, dict.fromkeys(["due", "patient", "patient ID", "phone"], ()))
        assert list(row.cells.values()) == ["2024-02-10", patient, "007", "0123 456"]
    assert all(words in pdf_text(tmp_path / "list.pdf") for words in ("Formula, Eve", "0123 456", "overdue"))
    for path in (tmp_path / "list.doc", private_home / "workspace" / "list.csv"):
        assert (cadx("follow-up", "list", "--out", path).code, path.exists()) == (1, False)


def test_an_upgrade_opens_what_earlier_releases_missed_but_no_long_treated_cancer(cadx, session, clinic):
    recently = str(date.today() - timedelta(300))
    clinic.result(clinic.exam("treated", "2019-01-10", "5"), "2019-01-20", "invasive")
    clinic.result(clinic.exam("recent", recently, "5"), recently, "dcis")
    clinic.result(clinic.exam("atypia", "2019-01-10", "4A"), "2019-01-20", "high risk")
    clinic.exam("advised", "2024-01-10", "1", management="short-interval follow-up")
    normal = {}
    for who in ("guessed", "ordered", "said"):
        clinic.exam(who, "2024-01-10", "3")
        normal[who] = clinic.exam(who, "2024-07-10", "1")
    studies.change(session.store, normal["ordered"], description="US Breast Bilateral")
    with session.store.database.write() as db, Operations.context(MigrationContext.configure(db)):
        db.execute(update(exams).values(advice=None))
        as_first_released = func.replace(versions.c.content, '"inferred":[],', "")
        db.execute(update(versions).where(versions.c.study != normal["said"]).values(content=as_first_released))
        r0005_follow_ups.upgrade()
    opened = {row["patient_id"]: row["kind"] for row in listed(cadx)}
    assert opened == {"recent": "malignant", "atypia": "high-risk", "advised": "recheck", "guessed": "recheck"}
    (treated,) = listed(cadx, "--closed", "--kind", "malignant")
    assert (treated["patient_id"], treated["closed_by"]) == ("treated", "the upgrade")
    assert cadx("follow-up", "reopen", treated["id"], "--reason", "No record of a referral.").code == 0
    assert len(listed(cadx)) == 5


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
