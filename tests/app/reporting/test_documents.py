"""A version's documents are fixed at signing."""

import io
import os
from concurrent.futures import ThreadPoolExecutor

import pypdfium2
import pytest
from pydicom import dcmread

from cadx.app.reporting import delivery, documents, drafts, fixed
from cadx.app.studies import patients
from cadx.app.studies.importing import import_paths
from cadx.domain.lesion import KeyImage, Lesion
from cadx.domain.progress import Progress
from cadx.domain.report import Report, Status
from cadx.storage.records import images
from support.samples import a_study, an_image, encoded, saved
from support.workspaces import NEGATIVE, imported, signed

CYST = Report(lesions=[Lesion(side="left", clock=3, category="2", key_images=[KeyImage(image=1)])])


@pytest.fixture
def add_image(session, tmp_path):
    """Imports study 1 with two images, and gives what adds another."""
    imported(session, tmp_path, header := a_study())
    return lambda number: import_paths(session, [saved(an_image(header, number), tmp_path / "late.dcm")], Progress())


def sql(session, statement):
    with session.store.database.write() as db:
        result = db.exec_driver_sql(statement)
        return result.scalars().all() if result.returns_rows else None


def every_form(session):
    return {form: documents.render(session, 1, form) for form in documents.SUFFIXES}


def image_counts(session, version):
    sr, pdf = documents.dicom_objects(session, 1, version)
    series = sr.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence
    return {sum(len(one.ReferencedSOPSequence) for one in series), len(pdf.SourceInstanceSequence)}


def amend(session):
    state = drafts.start_addendum(session, 1, drafts.report_state(session, 1).revision)
    return drafts.sign(session, 1, state.revision, reason="More images.", override="A test.")


def change_everything(session, add_image):
    add_image(3)
    session.change_settings(institution="Renamed Clinic")
    sql(session, "UPDATE patients SET name = 'Corrected^Name', born = '1971-01-01'")
    sql(session, "UPDATE studies SET patient_name = 'Corrected^Name'")


def test_nothing_after_the_signing_changes_a_byte(qapp, session, add_image, monkeypatch):
    signed(session, 1, CYST)
    delivery.send_waiting(session, Progress())
    # Before anybody has asked for a document, its key image is lost and a later release cannot make it.
    session.store.vault.remove(images.get(session.store, 1).file)
    monkeypatch.delattr(fixed, "_render")
    before, sent = every_form(session), list(map(encoded, documents.dicom_objects(session, 1, 1)))
    change_everything(session, add_image)
    assert every_form(session) == before
    assert sent[0] == before["sr"] and before["pdf"] in sent[1]
    assert "Lesion 1: left breast" in pypdfium2.PdfDocument(before["pdf"])[0].get_textpage().get_text_range()
    amend(session)
    assert list(map(encoded, documents.dicom_objects(session, 1, 1))) == sent
    patients.erase_patient(session, 1)
    assert sql(session, "SELECT form FROM documents") == []


def test_a_failure_to_render_costs_no_signature_and_changes_no_document(qapp, session, add_image, monkeypatch, cadx):
    session.change_settings(institution="First Clinic")
    drafts.save_draft(session, 1, 0, NEGATIVE)
    with monkeypatch.context() as broken:
        broken.setattr("cadx.reports.pdf.as_pdf", lambda *_: 1 / 0)
        assert cadx("report", "sign", 1, "--override", "A test.").code == 0
        with pytest.raises(ZeroDivisionError):
            documents.render(session, 1, "pdf")
    assert (drafts.report_state(session, 1).status, fixed.unfinished(session.store)) == (Status.SIGNED, [(1, 1)])
    change_everything(session, add_image)
    documents.fix(session, Progress())
    assert (fixed.unfinished(session.store), image_counts(session, 1)) == ([], {2})
    page = pypdfium2.PdfDocument(documents.render(session, 1, "pdf"))[0].get_textpage().get_text_range()
    assert all(words in page for words in ("First Clinic", "Testerová", "1970-05-17"))
    amend(session)
    assert (image_counts(session, 2), "Corrected, Name" in documents.read(session, 1)) == ({3}, True)
    assert dcmread(io.BytesIO(documents.render(session, 1, "sr"))).InstitutionName == "Renamed Clinic"


def test_two_workers_at_once_give_one_document(qapp, session, add_image):
    signed(session, 1)
    with ThreadPoolExecutor() as workers:
        assert len(set(workers.map(lambda _: documents.render(session, 1, "pdf"), range(3)))) == 1


@pytest.mark.parametrize("amended_first", [False, True])
def test_a_version_from_an_earlier_release_leaves_out_later_images(qapp, session, add_image, amended_first):
    signed(session, 1)
    sql(session, "DELETE FROM documents")
    add_image(3)
    if amended_first:
        amend(session)
    assert image_counts(session, 1) == {2}


@pytest.mark.parametrize(("copied", "count"), [((3,), 2), ((1, 2, 3), 3)])
def test_images_between_two_old_versions_are_told_by_their_files(qapp, session, add_image, copied, count):
    signed(session, 1)
    add_image(3)
    later = amend(session).latest.signed_at.timestamp() + 60
    sql(session, "DELETE FROM documents")
    # After a restore every file is new, which says nothing.
    for image in copied:
        os.utime(session.store.vault.path(images.get(session.store, image).file), (later, later))
    assert (image_counts(session, 1), image_counts(session, 2)) == ({count}, {3})
