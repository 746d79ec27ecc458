"""Reports reach an archive in order, object by object, and a withdrawn one is rejected there."""

import subprocess
from datetime import timedelta

import pytest
from pydicom import uid

from cadx.app.reporting import delivery, drafts
from cadx.app.studies import archives
from cadx.dicom_services import EmbeddedArchive
from cadx.domain.dates import now
from cadx.domain.progress import Progress
from cadx.storage.records import deliveries
from support.archives import an_archive, program
from support.samples import a_study, an_image, saved
from support.workspaces import signed

SR, PDF, NOTE = uid.ComprehensiveSRStorage, uid.EncapsulatedPDFStorage, uid.KeyObjectSelectionDocumentStorage


class Choosy(EmbeddedArchive):
    """Records what it stores. It fails the classes in `failing`, and does not offer those in `unknown`."""

    failing = unknown = ()

    def _on_request(self, event):
        super()._on_request(event)
        acceptor = event.assoc.acceptor
        known = [one for one in acceptor.supported_contexts if one.abstract_syntax not in self.unknown]
        acceptor.supported_contexts = known

    def _on_store(self, event):
        if event.dataset.SOPClassUID in self.failing:
            return 0xA700
        self.stored.append(event.dataset)
        return super()._on_store(event)

    def took(self):
        """What was stored since the last call, as class and version."""
        news, self.seen = self.stored[self.seen :], len(self.stored)
        return [(dataset.SOPClassUID, dataset.SeriesNumber % 100) for dataset in news]


@pytest.fixture
def pacs(session):
    """Study 1 is retrieved from it and signed, and waits to be sent."""
    archive, header = an_archive(aet=Choosy.aet), a_study()
    with Choosy([an_image(header)], (archive.local_aet, archive.local_port), archive.port) as running:
        running.stored, running.seen = [], 0
        archives.save_archive(session, archive)
        archives.retrieve(session, archive.name, [header.uid], Progress())
        signed(session, 1)
        yield running


def amend(session):
    state = drafts.start_addendum(session, 1, drafts.report_state(session, 1).revision)
    drafts.sign(session, 1, state.revision, reason="Second look.", override="Test.")


def withdraw(session):
    drafts.withdraw(session, 1, drafts.report_state(session, 1).revision, "A slip.")


def sent(session, **options):
    return delivery.send_waiting(session, Progress(), **options)


def test_a_version_that_is_waiting_out_its_delay_goes_before_its_correction(session, pacs):
    pacs.failing = (SR, PDF)
    assert sent(session)
    pacs.failing = ()
    amend(session)
    assert sent(session, only_due=True) == []
    assert pacs.took() == [(SR, 1), (PDF, 1), (SR, 2), (PDF, 2)]


def test_a_refused_sr_holds_up_no_pdf_and_is_never_sent_after_its_correction(session, pacs):
    pacs.failing = (SR,)
    assert "The SR was not stored" in sent(session)[0]
    amend(session)
    assert sent(session)
    assert pacs.took() == [(PDF, 1), (PDF, 2)]
    pacs.failing = ()
    assert (sent(session), pacs.took(), delivery.waiting(session)) == ([], [(SR, 2)], [])


def test_an_archive_can_be_set_to_take_only_what_it_knows(session, pacs):
    pacs.unknown = (SR, NOTE)
    assert "which objects this archive takes" in sent(session)[0]
    archives.save_archive(session, archives.get_archive(session, "pacs").but(reports="pdf"))
    assert sent(session) == []
    withdraw(session)
    assert (sent(session), pacs.took(), delivery.waiting(session)) == ([], [(PDF, 1), (PDF, 2)], [])


def test_a_withdrawal_rejects_just_what_the_archive_took_and_only_once(session, pacs, tmp_path):
    assert sent(session) == []
    pacs.failing = (SR,)
    amend(session)
    assert sent(session)
    void = {dataset.SOPInstanceUID for dataset in pacs.stored}
    pacs.failing, _ = (), pacs.took()
    withdraw(session)
    assert (sent(session), pacs.took()) == ([], [(SR, 3), (PDF, 3), (NOTE, 3)])
    note = pacs.datasets[-1]
    assert (note.ConceptNameCodeSequence[0].CodeValue, note.PatientID) == ("113037", "0012345")
    rejected = {item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID for item in note.ContentSequence}
    assert (rejected, len(void)) == (void, 3)
    checked = subprocess.run([program("dciodvfy"), saved(note, tmp_path / "note.dcm")], capture_output=True, text=True)
    assert "KeyObjectSelection" in checked.stderr and "Error" not in checked.stderr, checked.stderr
    amend(session)
    assert (sent(session), pacs.took()) == ([], [(SR, 4), (PDF, 4)])


def test_a_retry_that_was_timed_by_a_clock_years_ahead_is_due(session, pacs, monkeypatch):
    pacs.failing = (SR, PDF)
    with monkeypatch.context() as ahead:
        ahead.setattr(deliveries, "now", lambda: now() + timedelta(3650))
        assert sent(session)
    pacs.failing = ()
    assert (sent(session, only_due=True), len(pacs.took())) == ([], 2)
