"""Erasure reaches what lies outside her record, names what must stay, and holds against old tables."""

import io
import json
import zlib
from datetime import date, timedelta

import pytest
from sqlalchemy import select

from cadx.app.admin import identities, patient_search
from cadx.app.reporting import documents, drafts
from cadx.app.studies import patients
from cadx.app.studies.stored import original_header
from cadx.domain.study import Patient
from cadx.storage import tables
from cadx.storage.records import images, pathology_inbox, studies
from support.clinic import Clinic
from support.samples import ANNA, a_study
from support.workspaces import NEGATIVE, all_rows, imported, signed

BERTA = Patient("99", "Sample^Berta", born=date(1961, 2, 3), sex="F")


def everything(store):
    """All rows, with the documents and the original headers unpacked, in lower case."""
    with store.database.read() as db:
        packed, held = (
            db.scalars(select(tables.documents.c.content)).all(),
            db.scalars(select(tables.images.c.id)).all(),
        )
    headers = [original_header(store, images.get(store, image)).to_json() for image in held]
    rows = all_rows(store, but=("documents", "originals"))
    return str([rows, headers, *map(zlib.decompress, packed)]).lower()


def moved_and_signed(session, tmp_path):
    study, datasets = imported(session, tmp_path / "in", count=1)
    state = drafts.save_draft(session, study, 0, NEGATIVE.but(history="Mrs Testerova feels a lump."))
    drafts.sign(session, study, state.revision, override="Seen.")
    documents.render(session, study, "sr")
    identities.move_study(session, study, BERTA)
    return study, datasets


def reissue(session, study):
    state = drafts.start_addendum(session, study, drafts.report_state(session, study).revision)
    drafts.sign(session, study, state.revision, reason="Another patient.", override="Seen.")


def test_nothing_of_her_stays_in_a_moved_study_that_was_reissued_and_whose_files_were_corrected(
    session, tmp_path, cadx
):
    study, (dataset,) = moved_and_signed(session, tmp_path)
    dataset.PatientName, dataset.PatientID, dataset.PatientBirthDate = BERTA.name, BERTA.patient_id, "19610203"
    dataset.save_as(tmp_path / "corrected.dcm")
    reissue(session, study)
    assert "Imported 1 file" in cadx("import", tmp_path / "corrected.dcm").err
    theirs = documents.render(session, study, "txt")

    (left,) = patients.erase_patient(session, "P1").left
    assert "its pictures may show" in left
    assert "(no name)" in documents.read(session, study, 1)
    assert not any(word in everything(session.store) for word in ("testerov", "1970-05-17", "19700517"))
    assert (documents.render(session, study, "txt"), studies.get(session.store, study).blocked) == (theirs, None)
    reissue(session, study)
    assert b"Sample^Berta" in documents.render(session, study, "sr")


def test_what_a_moved_study_must_keep_is_named_and_its_report_can_still_be_reissued(session, tmp_path, cadx):
    study, _ = moved_and_signed(session, tmp_path)
    said = cadx("patient", "erase", "P1", "--yes").err
    assert f"Study {study}, which is now P2's" in said and "original files; the words of its report" in said
    assert "Patient: (no name)" in documents.read(session, study)
    assert "1 was already here" in cadx("import", tmp_path / "in").err
    reissue(session, study)
    assert "tester" not in documents.render(session, study, "json").decode().lower()
    assert [record.patient for record in patient_search.search(session, "")] == [BERTA]


def test_her_twins_reports_are_left_alone(session, tmp_path):
    hers = Clinic(session).study(ANNA, "2026-01-10")
    study, _ = imported(session, tmp_path / "in", a_study(ANNA.named("Testerova^Eva")), count=1)
    signed(session, study)
    identities.move_study(session, study, BERTA)
    assert patients.erase_patient(session, hers).in_moved_studies == []
    assert "Testerova, Eva" in documents.read(session, study)


def test_old_tables_do_not_bring_her_back_and_other_womens_rows_stay(session, tmp_path, cadx):
    def load(command, header, *rows):
        (tmp_path / "table.csv").write_text("\n".join([header, *rows]))
        return json.loads(cadx(command, "import", tmp_path / "table.csv", "--json").out)

    def laboratory(*rows):
        header = "Patient ID,Surname,First name,Biopsy date,Side,Result"
        return [row["fit"] for row in load("pathology", header, *(f"{row},left,B5b" for row in rows))]

    hers = Clinic(session).exam(BERTA, "2026-01-10", "5")
    identities.correct(session, hers, patient_id="98")
    old = "98,Sample,Berta,2026-01-20", "99,Sample,Berta,2026-01-21", "99,Roy,Eve,2026-01-22"
    laboratory(*old)
    assert "Row 3 of the pathology inbox" in patients.erase_patient(session, hers).left[0]
    later = f"98,Sample,Berta,{date.today() + timedelta(1)}"
    assert laboratory(*old, "098,,,2025-03-04", later) == [*["dismissed"] * 2, "unmatched", "dismissed", "unreadable"]
    assert [one.row.name for one in pathology_inbox.waiting(session.store)] == ["Roy^Eve", "Sample^Berta"]
    load("past-reports", "Patient ID,Name,Exam date,Category", "98,Berta Sample,2024-01-10,1")
    assert patient_search.search(session, "") == []


@pytest.mark.parametrize(("piped", "is_erased"), [("y\n", True), ("YES", True), ("n\n", False), ("", False)])
def test_the_answer_may_come_from_a_pipe(session, cadx, monkeypatch, piped, is_erased):
    study = Clinic(session).study(ANNA, "2026-01-10")
    monkeypatch.setattr("sys.stdin", io.StringIO(piped))
    result = cadx("patient", "erase", study)
    assert (result.code == 0, "--yes" not in result.err, not patient_search.search(session, "")) == (is_erased,) * 3
