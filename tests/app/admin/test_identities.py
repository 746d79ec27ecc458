"""An admin mends who is who, and all that hangs on a study follows."""

import io
import json
from dataclasses import replace
from datetime import date

import pytest
from pydicom import dcmread
from sqlalchemy import update

from cadx.app.admin import accounts, doctor, identities, patient_search
from cadx.app.clinic import follow_ups
from cadx.app.reporting import documents, drafts
from cadx.app.studies import patients, worklist
from cadx.domain.access import Role
from cadx.domain.errors import BadInputError, ConflictError
from cadx.domain.progress import Progress
from cadx.domain.study import Patient, StudyFilter
from cadx.storage import tables
from cadx.storage.records import merges, outcomes, preferences, studies
from cadx.storage.records.patients import NAMES_TO_LEARN
from support.clinic import Clinic, a_lesion
from support.samples import ANNA, a_study
from support.workspaces import NEGATIVE, PASSWORD, all_rows, imported, signed

BERTA = Patient("99", "Sample^Berta", born=date(1961, 2, 3), sex="F")
ANNA_AGAIN = Patient("777", "Testerova^Ana", born=ANNA.born)


@pytest.fixture
def add(session, tmp_path):
    def run(patient, day="2026-03-02"):
        return imported(session, tmp_path / "in", a_study(patient, date.fromisoformat(day)), count=1)[0]

    return run


def record(session, study):
    return studies.get(session.store, study).patient_row_id


def found(session, text):
    return sorted(study.id for study in worklist.list_studies(session, StudyFilter(text)))


def results(session, study):
    return sorted(str(one.date) for one in outcomes.of_patient(session.store, record(session, study)).pathology)


def named_in_documents(session, study):
    """The name and ID, on which the text, the JSON and the SR must agree."""
    said = json.loads(documents.render(session, study, "json"))["patient"]
    sr = dcmread(io.BytesIO(documents.render(session, study, "sr")))
    assert (str(sr.PatientName), sr.PatientID) == (said["name"], said["id"])
    shown = Patient("", said["name"]).display_name
    assert f"Patient: {shown}\nPatient ID: {said['id']}" in documents.read(session, study)
    return said["name"], said["id"]


def as_release_0_3_stored(session, *study_ids):
    """Under the first one's record, with no names of their own."""
    person, kept = studies.get(session.store, study_ids[0]).patient, record(session, study_ids[0])
    with session.store.database.write() as db:
        db.execute(update(tables.studies).values(patient=kept, patient_name=None, filed_as=None))
        db.execute(tables.patients.delete().where(tables.patients.c.id != kept))
        db.execute(update(tables.patients).values(name=person.name))


@pytest.mark.parametrize("is_old", [False, True])
def test_each_report_has_its_studys_own_name(session, add, is_old):
    first, married, earlier = add(ANNA), add(ANNA.named("Novák^Anna"), "2026-06-01"), add(ANNA, "2020-01-01")
    assert [one.patient.name for one in patient_search.search(session, "testerova")] == ["Novák^Anna"]
    assert found(session, "novak") == [first, married, earlier]
    assert record(session, add(replace(ANNA, born=None), "2019-01-01")) == record(session, first)
    if is_old:
        as_release_0_3_stored(session, first)
    for study, name in ((first, ANNA.name), (married, "Novák^Anna")):
        signed(session, study)
        assert named_in_documents(session, study) == (name, ANNA.patient_id)


def test_women_whom_placeholders_once_joined_are_listed_and_split(session, add, cadx):
    nobody = Patient("0", "Ng^Anna", born=date(1900, 1, 1))
    one, other = add(nobody, "2026-04-01"), add(nobody.named("Roy^Anna"))
    assert record(session, one) != record(session, other)
    as_release_0_3_stored(session, one, other)
    preferences.put_fact(session.store, NAMES_TO_LEARN, "yes")
    assert "Roy^Anna" in cadx("studies").out
    assert any("patient mixed" in finding.remedy for finding in doctor.check_workspace(session, Progress()))
    (listed,) = json.loads(cadx("patient", "mixed", "--json").out)
    assert listed["doubtful_studies"] == [other]
    assert cadx("patient", "move", other, "--as-filed").code == 0
    assert [one.patient.name for one in patient_search.search(session, "")] == ["Roy^Anna", "Ng^Anna"]
    assert patient_search.mixed(session, Progress()) == []


def test_a_merge_joins_the_records_and_its_undo_is_exact(session):
    clinic = Clinic(session)
    hers, other = clinic.exam(ANNA, "2025-01-10", "3"), clinic.exam(ANNA_AGAIN, "2025-07-10", "4B")
    clinic.result(other, "2025-07-20", "benign")
    clinic.result(other, "2025-08-01", "benign", lesion=None, side="right")
    unchanged = ("audit", "facts", "documents", "studies")
    before, listed = all_rows(session.store, unchanged), worklist.list_studies(session, StudyFilter())
    assert [(pair.first.id, pair.second.id) for pair in patient_search.duplicates(session)] == [(1, 2)]

    identities.merge(session, hers, other)
    assert record(session, other) == record(session, hers)
    assert (len(results(session, hers)), patient_search.duplicates(session)) == (2, [])
    assert {exam.study for exam in outcomes.of_patient(session.store, 1).exams} == {hers, other}
    assert (found(session, ANNA.patient_id), found(session, "777")) == ([hers, other], [other])

    identities.undo_merge(session, other)
    assert all_rows(session.store, unchanged) == before
    assert worklist.list_studies(session, StudyFilter()) == listed
    assert (found(session, ANNA.patient_id), found(session, "777")) == ([hers], [other])
    identities.mark_distinct(session, hers, other)
    assert patient_search.duplicates(session) == []


def test_what_arrives_after_a_merge_finds_her_and_goes_back_with_an_undo(session):
    clinic, third = Clinic(session), replace(ANNA, patient_id="555")
    hers, other, kept = (clinic.exam(who, "2025-01-10", "1") for who in (ANNA, ANNA_AGAIN, third))
    identities.merge(session, hers, other)
    identities.merge(session, kept, hers)
    own, through_alias = clinic.exam(ANNA, "2026-01-10", "4A"), clinic.exam(ANNA_AGAIN, "2026-02-10", "5")
    assert record(session, own) == record(session, through_alias) == record(session, kept)
    clinic.result(own, "2026-01-20", "benign")
    clinic.result(through_alias, "2026-02-20", "invasive")
    clinic.result(own, "2026-03-01", "benign", lesion=None, side="right")

    assert identities.undo_merge(session, "P2").to_do[0].endswith("after the merge: 2, 3.")
    assert [record(session, study) for study in (hers, other, own, through_alias)] == [3, 2, 3, 2]
    identities.undo_merge(session, kept)
    assert [record(session, study) for study in (hers, other, own, through_alias)] == [1, 2, 1, 2]
    assert [results(session, study) for study in (hers, other, kept)] == [
        ["2026-01-20"],
        ["2026-02-20"],
        ["2026-03-01"],
    ]


def test_a_result_under_her_own_id_stays_hers_when_a_wrong_merge_is_undone(session):
    clinic = Clinic(session)
    hers, other = clinic.exam(ANNA, "2026-01-10", "1"), clinic.exam(BERTA, "2026-01-11", "4A")
    identities.merge(session, hers, other)
    clinic.result(other, "2026-01-20", "benign")
    merges.came_through(session.store, record(session, hers), "pathology", 1)
    identities.undo_merge(session, hers)
    assert [one.track for one in outcomes.of_patient(session.store, 1).pathology] == [None]
    assert [entry.case.patient_id for entry in follow_ups.list_follow_ups(session)] == ["99"]


def test_a_duplicate_is_found_by_her_former_name(session):
    clinic = Clinic(session)
    for year, patient in enumerate((ANNA, ANNA.named("Novák^Anna"), replace(ANNA, patient_id="B7")), 2020):
        clinic.study(patient, f"{year}-01-10")
    assert [pair.why for pair in patient_search.duplicates(session)] == ["same name and birth date"]
    assert [pair.second.id for pair in patient_search.patient_file(session, "P2").alike] == [1]


def test_her_first_study_joins_the_record_that_a_table_made_without_an_issuer(session):
    clinic = Clinic(session)
    past = clinic.study(ANNA, "2025-01-10")
    studies.change(session.store, past, from_table=True)
    first, outside = (clinic.study(replace(ANNA, issuer=issuer), "2026-01-10") for issuer in ("HOSPITAL", "OTHER"))
    assert record(session, past) == record(session, first) != record(session, outside)


def test_a_merged_studys_report_keeps_the_id_that_its_archive_has(session, add):
    hers, other = add(ANNA), add(ANNA_AGAIN)
    identities.merge(session, hers, other)
    signed(session, other)
    assert named_in_documents(session, other) == (ANNA_AGAIN.name, "777")


def test_a_moved_study_takes_its_pathology_and_follow_up_and_blocks_its_report(session):
    clinic = Clinic(session)
    stays, wrong = clinic.exam(ANNA, "2025-01-10", "4A"), clinic.exam(ANNA, "2026-01-10", "5")
    berta = clinic.exam(BERTA, "2024-01-10", "1")
    clinic.result(stays, "2025-01-20", "benign")
    clinic.result(wrong, "2026-01-20", "benign")
    patients.set_opted_out(session, wrong, True)

    moved = identities.move_study(session, wrong, berta)
    study = studies.get(session.store, wrong)
    assert (study.patient, study.opted_out, studies.get(session.store, stays).opted_out) == (BERTA, True, True)
    assert "withdrawn or reissued" in study.blocked and study.blocked in moved.to_do[0]
    assert (results(session, stays), results(session, berta)) == (["2025-01-20"], ["2026-01-20"])
    assert {exam.study: exam.age for exam in outcomes.of_patient(session.store, 2).exams} == {berta: 62, wrong: 64}
    assert [entry.case.patient_id for entry in follow_ups.list_follow_ups(session) if entry.case.study == wrong] == [
        "99"
    ]
    assert (found(session, "testerova"), found(session, "berta")) == ([stays], [wrong, berta])
    with pytest.raises(ConflictError, match="already"):
        identities.move_study(session, wrong, BERTA)


@pytest.mark.parametrize(("to", "is_hers"), [(BERTA, False), (replace(ANNA, patient_id="B7"), True)])
def test_what_was_done_for_one_woman_closes_no_follow_up_of_another(session, cadx, to, is_hers):
    clinic = Clinic(session)
    study = clinic.exam(ANNA, "2026-01-10", "5", a_lesion("4B", "right"))
    clinic.result(study, "2026-01-20", "invasive")
    asked = [one["id"] for one in json.loads(cadx("follow-up", "list", "--json").out)]
    assert [cadx("follow-up", "close", one, "--reason", "She goes elsewhere").code for one in asked] == [0, 0]
    to_do = " ".join(identities.move_study(session, study, to).to_do)
    assert len(follow_ups.list_follow_ups(session)) == (0 if is_hers else 2)
    assert ("start afresh" not in to_do, bool(outcomes.of_patient(session.store, 2).biopsy_closed)) == (is_hers,) * 2


def test_undoing_a_merge_of_two_women_undoes_what_was_signed_and_closed_under_the_wrong_one(session, cadx):
    clinic = Clinic(session)
    hers, before = clinic.exam(ANNA, "2025-01-10", "1"), clinic.exam(BERTA, "2025-01-10", "1")
    since = clinic.study(BERTA, "2026-01-10")
    identities.merge(session, hers, before)
    clinic.sign(since, "5")
    (asked,) = json.loads(cadx("follow-up", "list", "--json").out)
    assert cadx("follow-up", "close", asked["id"], "--reason", "She knows of no lump").code == 0
    (to_do,) = identities.undo_merge(session, hers).to_do
    assert to_do.startswith(f"Study {since}: Its report was signed under another identity")
    assert [entry.case.patient_id for entry in follow_ups.list_follow_ups(session)] == ["99"]


def test_a_merge_asks_about_twins_and_about_two_women_with_one_given_name_and_birthday(session, cadx):
    others = ANNA.named("Testerova^Eva"), Patient("5", "Roy^Anna", born=ANNA.born), replace(ANNA, patient_id="B7")
    hers, *theirs = (Clinic(session).study(person, "2026-01-10") for person in (ANNA, *others))
    assert [cadx("patient", "merge", hers, other).code for other in theirs] == [1, 1, 0]


def test_a_corrected_identity_reaches_the_next_report_and_the_log_names_nobody(session, add, cadx):
    done, unread, berta = add(ANNA), add(ANNA, "2026-04-01"), add(BERTA)
    signed(session, done)
    assert identities.correct(session, done, issuer="HOSPITAL").to_do == []
    result = cadx("patient", "correct", done, "--name", "Testerová, Hanna", "--born", "17 May 1971")
    assert (result.code, f"Study {done}: Its report" in result.err, f"Study {unread}" in result.err) == (0, True, False)
    signed(session, unread)
    assert named_in_documents(session, unread) == ("Testerová^Hanna", ANNA.patient_id)
    assert dcmread(io.BytesIO(documents.render(session, unread, "sr"))).PatientBirthDate == "19710517"
    assert found(session, "hanna") == [done, unread]

    for wrong in ({}, {"patient_id": "0"}, {"born": date(1900, 1, 1)}, {"name": "A\\B"}, {"name": " "}, {"sex": "x"}):
        with pytest.raises(BadInputError):
            identities.correct(session, berta, **wrong)
    with pytest.raises(ConflictError, match="another person"):
        identities.correct(session, berta, patient_id="5", name="Roy^Eve")
    with pytest.raises(ConflictError, match="Merge"):
        identities.correct(session, add(replace(BERTA, patient_id="98")), patient_id="99")

    assert cadx("patient", "merge", done, berta).code == 1
    assert cadx("patient", "merge", done, berta, "--yes").code == cadx("patient", "unmerge", berta).code == 0
    log = cadx("log", "--json").out
    assert all(action in log for action in ("corrected an identity", "merged patients", "undid a merge"))
    assert not any(word in log for word in ("ester", "anna", "Berta", "12345", "1971"))


def test_an_id_that_was_corrected_only_here_goes_to_the_archive_beside_its_own(session, add):
    study = add(BERTA)
    studies.change(session.store, study, archive="pacs")
    identities.correct(session, study, patient_id="98")
    signed(session, study)
    sr = dcmread(io.BytesIO(documents.render(session, study, "sr")))
    assert (sr.PatientID, sr.OtherPatientIDsSequence[0].PatientID) == ("99", "98")


def test_files_that_come_again_undo_no_merge_correction_or_move(session, add, cadx, tmp_path):
    hers, merged, berta, moved = add(ANNA), add(ANNA_AGAIN), add(BERTA), add(BERTA, "2026-04-01")
    identities.merge(session, hers, merged)
    identities.move_study(session, moved, hers)
    identities.correct(session, berta, patient_id="98", name="Sample^Bertha")
    before = worklist.list_studies(session, StudyFilter())
    assert cadx("import", tmp_path / "in").code == 0
    assert worklist.list_studies(session, StudyFilter()) == before


def test_one_study_is_removed_once_its_report_is_withdrawn(session, add, cadx):
    stays, goes = add(ANNA), add(ANNA, "2026-04-01")
    state = signed(session, goes)
    assert "withdraw" in cadx("patient", "remove-study", goes, "--yes").err
    drafts.withdraw(session, goes, state.revision, "Not hers.")
    assert "--yes" in cadx("patient", "remove-study", goes).err
    assert cadx("patient", "remove-study", goes, "--yes").code == 0
    assert (found(session, ""), len(list(session.store.vault.folder.glob("??/*")))) == ([stays], 1)


def test_a_removed_studys_cancer_stays_with_the_patient(session):
    clinic = Clinic(session)
    study = clinic.exam(ANNA, "2026-01-10", "5")
    clinic.result(study, "2026-01-20", "invasive")
    clinic.sign(study, "5", kind="withdrawal")
    patients.remove_study(session, study)
    assert [(one.result, one.track) for one in outcomes.of_patient(session.store, 1).pathology] == [("invasive", None)]
    assert patient_search.patient_file(session, "P1").results == 1


def test_two_readers_of_one_name_stay_apart_and_a_renamed_one_stays_one(session, add):
    first, second, third = add(ANNA), add(BERTA), add(BERTA)
    accounts.add_account(session, "boss", "Boss", Role.ADMIN, PASSWORD)
    accounts.add_account(session, "lee1", "Dr Lee", Role.RADIOLOGIST, PASSWORD)
    one = session.for_user("lee1", PASSWORD)
    signed(one, first)
    accounts.add_account(session, "lee2", "Dr Lee", Role.RADIOLOGIST, PASSWORD)
    other = session.for_user("lee2", PASSWORD)
    signed(other, second)
    drafts.save_draft(one, third, 0, NEGATIVE)
    with pytest.raises(ConflictError, match=r"Dr Lee \(lee1\) changed"):
        drafts.save_draft(other, third, 0, NEGATIVE)

    def readers():
        return [studies.get(session.store, study).reader for study in (first, second)]

    assert readers() == ["Dr Lee (lee1)", "Dr Lee (lee2)"]
    accounts.change_account(session, "lee1", name="Dr Park")
    assert readers() == ["Dr Park", "Dr Lee"]
    drafts.save_draft(one, third, 1, NEGATIVE)
    drafts.save_draft(other, third, 2, NEGATIVE)
    drafted = accounts.read_log(session, accounts.LogFilter(action="drafted", study=third))
    assert [entry.login for entry in drafted] == ["lee2", "lee1"]
    assert "Signed by Dr Lee on" in documents.read(session, first)
