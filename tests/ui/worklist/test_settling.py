from dataclasses import replace

from cadx.app.reporting import drafts
from cadx.app.studies import archives, corrections, worklist
from cadx.domain.progress import Progress
from cadx.domain.study import StudyFilter
from cadx.ui.pages import Title
from support.corrections import BERTA, with_other_pixels
from support.driver import Driver
from support.reading import imported, signed
from support.samples import a_study, an_image
from support.scripted import scripted


def test_a_reader_is_told_of_a_replaced_image_and_settles_a_blocked_study(session, qtbot):
    header = a_study()
    study = imported(session, an_image(header))
    with Driver(session) as user:

        def correct(dataset):
            imported(session, dataset)
            user.window.background.run_round()
            user.settle()

        user.open(study)
        old, banner = user.pane.image.id, user.reading.banner
        correct(with_other_pixels(header))
        assert (user.pane.image.id != old, "replaced by other pixels" in banner.corrections.text()) == (True, True)
        user.push("Noted")
        assert (banner.corrections.isVisible(), worklist.get_study(session, study).corrected_images) == (False, 0)

        correct(with_other_pixels(replace(header, patient=BERTA)))
        assert "BLOCKED" in banner.corrections.text() and "Sample, Berta" in banner.corrections.text()
        assert not user.reading.bar.sign_button.isEnabled()
        assert "1 blocked study" in user.window.status.standing.text()
        user.go(Title.WORKLIST)
        user.push("Settle…")
        user.push("Follow the archive")
        assert (banner.patient.text(), user.reading.bar.sign_button.isEnabled()) == ("Sample, Berta", True)
        assert worklist.get_study(session, study).patient == BERTA


def test_a_withdrawal_for_the_wrong_patient_is_made_again_and_a_blocked_study_is_removed(session, qtbot):
    header = a_study()
    study = imported(session, an_image(header))
    drafts.withdraw(session, study, signed(session, study).revision, "A slip.")
    with scripted([an_image(replace(header, patient=BERTA))]) as archive:
        archives.save_archive(session, archive)
        archives.retrieve(session, archive.name, [header.uid], Progress())
    archives.remove_archive(session, archive.name)
    corrections.keep_as_filed(session, study)
    with Driver(session) as user:
        user.open(study)
        assert user.reading.bar.acts["withdraw"].isEnabled()
        drafts.withdraw(session, study, drafts.report_state(session, study).revision, "Again.")
        imported(session, an_image(replace(header, patient=replace(BERTA, patient_id="77"))))
        user.window.background.run_round()
        user.settle()
        user.push("Settle…")
        user.push("Remove…")
        user.push("Remove")
        assert (worklist.list_studies(session, StudyFilter()), user.reading.banner.patient.text()) == ([], "")
