"""The real window, driven by keys and mouse."""

import signal
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from cadx.app.admin import accounts
from cadx.app.demo.phantom import CANCER, FIBROADENOMA, MM_PER_PIXEL, Phantom
from cadx.app.reporting import drafts
from cadx.app.session import Session
from cadx.app.studies import archives, suggestions, viewing, worklist
from cadx.app.studies.importing import import_paths
from cadx.dicom_services import store
from cadx.domain.access import Role
from cadx.domain.calibration import Region
from cadx.domain.geometry import Box
from cadx.domain.lesion import Side
from cadx.domain.progress import Progress
from cadx.domain.study import Patient, StudyFilter
from cadx.training.datasets import read_samples
from support.archives import orthanc
from support.driver import Driver
from support.reading import a_lesion, drafted, imported, signed
from support.samples import a_study, an_image
from support.shared import ROOT, shared

BERTA = Patient("99", "<b>Sample</b>^Berta")


def scan(study, number=1, mass=FIBROADENOMA, side=Side.LEFT):
    pixels, box = Phantom(number, mass).frame()
    region = Region(Box(0, 0, *pixels.shape[::-1]), MM_PER_PIXEL, MM_PER_PIXEL)
    return an_image(study, number, pixels=pixels, side=side, region=region), box


def real_cancer():
    samples = read_samples([shared("data/BUS-BRA")])
    sample = next(s for s in samples if s.split == "train" and s.birads == 5 and s.malignant)
    return sample.grey(), sample.box


def simulated_cancer():
    return Phantom(1, CANCER).frame()


@pytest.mark.parametrize("cancer", [simulated_cancer, real_cancer])
def test_search_retrieve_box_suggestion_save_and_reopen(qapp, tmp_path, cancer):
    grey, box = cancer()
    with orthanc(tmp_path) as archive, Session.open() as session, Driver(session) as user:
        store(archive, [an_image(pixels=grey), an_image(a_study(BERTA))])
        settings = user.go("Settings")
        for name in ("name", "host", "port", "aet", "local_aet", "local_port"):
            user.type(settings.archive_form.fields[name], str(getattr(archive, name)))
        user.click(settings.test)
        assert settings.archive_note.text() == "The archive answered."
        user.click(settings.save)

        pacs = user.go("PACS")
        user.type(pacs.patient_id, "0012345")
        user.press("Return")
        assert [study.patient.name for study in pacs.table.rows] == ["Testerová^Anna"]
        user.press("Return")
        assert user.reading.isVisible()
        assert user.reading.patient.text() == "Testerová, Anna"
        assert np.array_equal(user.pane.player.pixels, grey)

        user.drag((box.x - 9, box.y - 9), (box.right + 5, box.bottom + 5))
        opinion = user.reading.ai.opinion
        assert opinion.box.iou(box) > 0.6
        assert (opinion.category, user.reading.ai.headline.text()[:7]) == ("4/5", "AI: 4/5")
        assert all(tile.isVisible() and np.ptp(tile.member.heat) > 0 for tile in user.reading.ai.tiles.values())
        user.press("A")
        assert user.reading.draft.lesion.category is None
        user.press("5")

    with Session.open() as session, Driver(session) as user:
        assert [study.status for study in user.go("Reports").table.rows] == ["draft"]
        user.press("Return")
        lesion = user.reading.draft.lesion
        assert (lesion.category, lesion.key_images[0].box) == ("5", opinion.box)
        assert "shape" in lesion.accepted
        assert user.reading.ai.opinion == opinion
        pacs = user.go("PACS")
        user.press("Return")
        assert archive.host in pacs.note.text()


def test_a_normal_study_is_signed_in_three_keys_and_the_next_opens(qapp, session):
    later, first = imported(session, an_image(a_study(BERTA, date(2026, 1, 1)))), imported(session)
    with Driver(session) as user:
        user.press("Return", "N", "S")
        assert worklist.get_study(session, first).category == "1"
        assert (user.reading.study_id, user.reading.patient.text()) == (later, "<b>Sample</b>, Berta")
        user.press("S")
        assert "Choose a category" in user.message
        user.press("N", "S")
        assert user.window.pages["Worklist"].isVisible()
        assert user.window.pages["Worklist"].table.rows == []


def test_two_lesions_with_a_prior_and_an_addendum(qapp, session):
    prior = imported(session, scan(a_study(day=date(2025, 9, 2)))[0])
    old = signed(session, prior, a_lesion()).latest.report.lesions[0]
    header = a_study()
    (left, box), (right, _) = scan(header, 1), scan(header, 2, CANCER, Side.RIGHT)
    left.SeriesNumber = 0
    study = imported(session, left, right)
    with Driver(session) as user:
        user.press("Return", "F", "M")
        reading, form = user.reading, user.reading.report.lesion_form
        user.drag((box.x, box.centre[1]), (box.right, box.centre[1]))
        user.press("D")
        assert reading.draft.lesion.size_mm[0] == pytest.approx(14, abs=0.5)
        user.type(form.sizes[1], "0,8")
        user.pick(form.link, 1)
        assert "consider biopsy" in form.growth.text()
        user.press("Esc", "P")
        assert [(pane.study.id, pane.is_prior) for pane in reading.viewer.panes[:2]] == [(study, False), (prior, True)]

        user.press("Right", "A", "4", "4", "4", "4")
        user.click(form.clock_face, form.clock_face.point(Side.RIGHT, 10, 6))
        form.terms["margin"].ticks["spiculated"].trigger()
        form.terms["margin"].ticks["angular"].trigger()
        assert "margin" not in reading.draft.lesion.accepted
        assert reading.bar.overall.text() == "BI-RADS 4C"
        user.press("S")
        assert "Lesion 1 has grown" in user.dialog.text.text()
        assert not user.dialog.yes.isEnabled()
        user.answer("Patient declines")

        first, second = drafts.report_state(session, study).latest.report.lesions
        assert (first.track, first.clock, first.size_mm[1], first.category) == (old.track, 2, 0.8, "3")
        assert (second.side, second.clock, second.descriptors["margin"]) == ("right", 10, ("angular", "spiculated"))

        user.open(study)
        user.press("2")
        assert "addendum" in user.message
        user.push("Addendum")
        user.press("4", "4", "S")
        user.answer("Growth")
        if QApplication.activeModalWidget():
            user.answer("Echo pattern unclear")
        versions = drafts.report_state(session, study).versions
        assert [(v.kind, v.report.lesions[0].category) for v in versions] == [("original", "3"), ("addendum", "4A")]
        user.press("Ctrl+Shift+C")
        assert "Growth" in QApplication.clipboard().text()


def test_a_caliper_on_a_vendor_file_agrees_with_the_scanners_own(qapp, session):
    assert import_paths(session, [shared("dicom/files/philips_palette.dcm")], Progress()).added == 1
    with Driver(session, (1920, 1080)) as user:
        user.press("Return", "M")
        user.drag((460, 426), (499, 437))
        (caliper,) = viewing.list_marks(session, user.pane.player.image.id)
        assert user.pane.canvas.calibration.measure(*caliper.points).mm == pytest.approx(10.6, abs=0.15)


def test_marks_are_saved_edited_and_undone(qapp, session):
    imported(session, scan(a_study(), mass=None)[0])
    with Driver(session, (1920, 1080)) as user:
        user.press("Return", "M")
        image = user.pane.player.image.id
        user.drag((40, 60), (120, 120))
        (caliper,) = viewing.list_marks(session, image)
        assert user.pane.canvas.calibration.measure(*caliper.points).mm == pytest.approx(100 * MM_PER_PIXEL, abs=0.1)
        user.press("B")
        user.drag((200, 200), (300, 280))
        user.press("L")
        user.drag((300, 280), (340, 300))
        assert viewing.list_marks(session, image)[1].box.iou(Box(200, 200, 140, 100)) > 0.95
        assert user.reading.draft.lesion.key_images[0].box.iou(Box(200, 200, 140, 100)) > 0.95
        user.press("Del")
        assert viewing.list_marks(session, image) == [caliper]
        user.press("Ctrl+Z", "Ctrl+Z")
        assert viewing.list_marks(session, image)[1].box.iou(Box(200, 200, 100, 80)) > 0.95
        user.press("Ctrl+Y")
        assert viewing.list_marks(session, image)[1].box.w > 130


def test_the_reader_corrects_an_outline_or_asks_for_one_with_a_click(qapp, session):
    dataset, box = scan(a_study())
    imported(session, dataset)
    with Driver(session) as user:
        user.press("Return")
        found = user.reading.ai.opinion
        assert found.box.iou(box) > 0.7
        user.press("A")
        x, y = max(found.contour)
        user.drag((x, y), (x + 40, y))
        corrected = user.reading.ai.opinion
        assert (corrected.outlined_by, len(user.pane.canvas.findings)) == ("reader", 1)
        assert corrected.size_mm[0] == pytest.approx(found.size_mm[0] + 40 * MM_PER_PIXEL, abs=0.5)
        user.press("A")
        assert [lesion.size_mm[:2] for lesion in user.reading.draft.report.lesions] == [corrected.size_mm]
        user.press("Ctrl+Z", "O")
        assert user.reading.ai.opinion == found
        user.reading.annotations.analyses.clear()
        user.pane.refresh()
        user.drag(box.centre)
        assert user.pane.selected.mark.kind == "spot"
        assert user.reading.ai.opinion.box.iou(box) > 0.7


def test_a_late_answer_never_shows_under_the_next_patient(qapp, session, monkeypatch):
    hers, other = imported(session, scan(a_study())[0]), imported(session, an_image(a_study(BERTA)))
    release, analyse = threading.Event(), suggestions.analyse_image

    def slow(session, image, progress):
        answer = analyse(session, image, Progress())
        release.wait()
        return answer

    with Driver(session) as user:
        monkeypatch.setattr(suggestions, "analyse_image", slow)
        user.window.open_study(hers)
        user.until(lambda: user.pane.canvas.has_image)
        user.window.open_study(other)
        user.until(lambda: user.reading.study_id == other)
        release.set()
        user.settle()
        assert list(user.reading.annotations.analyses) == [viewing.list_images(session, other)[0].id]
        assert user.pane.player.image.study == other


def test_read_first_shows_nothing_of_the_ai_until_a_category_is_chosen(qapp, session):
    session.change_settings(read_first=True)
    imported(session, scan(a_study())[0])
    with Driver(session) as user:
        user.press("Return", "A")
        assert (user.pane.canvas.findings, user.reading.draft.report.lesions) == ([], ())
        assert "Read first" in user.reading.ai.note.text()
        assert "AI" not in user.reading.viewer.thumbnails.item(0).text()
        user.press("3")
        assert user.reading.ai.opinion is not None


def test_two_readers_get_a_conflict_and_lose_nothing(qapp, session):
    study, other = imported(session), imported(session)
    with Driver(session) as user:
        user.open(study)
        signed(session, study, remarks="Theirs")
        user.type(user.reading.report.remarks, "Mine")
        assert "Not saved" in user.reading.bar.fault.text()
        user.open(other)
        assert user.reading.study_id == study
        user.push("Resolve…")
        assert all(word in user.dialog.text.toPlainText() for word in ("Theirs", "Mine"))
        user.push("Make mine an addendum")
    state = drafts.report_state(session, study)
    assert (state.latest.report.remarks, state.draft.remarks) == ("Theirs", "Mine")


def test_a_draft_survives_a_killed_window(session):
    study = imported(session)
    script = (
        "import os; from PySide6.QtWidgets import QApplication; from cadx.app.session import Session;"
        "from support.driver import Driver; app = QApplication([]); user = Driver(Session.open());"
        "user.press('Return'); user.type(user.reading.report.history, 'Lump since May'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests").returncode == -signal.SIGKILL
    assert drafts.report_state(session, study).draft.history == "Lump since May"


def test_a_clip_from_the_archive_plays_and_its_key_frame_joins_a_lesion(qapp, session, tmp_path):
    phantom, header = Phantom(4, CANCER), replace(a_study(), date=date.today())
    clip = an_image(header, frames=2, pixels=phantom.frame()[0], frames_per_second=10)
    sections = [0, 0, 0, 0.6, 0.8, 0.9, 1, 1, 0.9, 0.8, 0.6, 0]
    clip.NumberOfFrames, clip.PixelData = len(sections), b"".join(phantom.frame(size)[0].tobytes() for size in sections)
    with orthanc(tmp_path) as archive:
        store(archive, [clip])
        archives.save_archive(session, archive)
        with Driver(session) as user:
            user.press("Return", ".", ".", ",")
            pane = user.pane
            assert (pane.player.frame, pane.player.rate) == (1, 10)
            pane.toggle_play()
            user.until(lambda: pane.player.frame > 3)
            pane.toggle_play()
            user.settle()
            assert np.array_equal(pane.player.pixels, clip.pixel_array[pane.player.frame])
            assert "not been validated on real video" in user.reading.ai.together.text()
            user.click(pane.key_frames.keep_buttons[0])
            (key,) = user.reading.draft.lesion.key_images
            assert key.frame == pane.curve.sweep.key_frames[0]
            assert sections[key.frame] > 0
            assert key.box is not None


def test_the_window_locks_when_idle_and_shows_each_role_its_own_pages(qapp, session):
    study = imported(session)
    drafted(session, study)
    accounts.add_account(session, "ada", "Ada Admin", Role.ADMIN, "a long password")
    session.log_in("ada", "a long password")
    accounts.add_account(session, "rex", "Rex Researcher", Role.RESEARCHER, "a long password")

    def log_in(login, password="a long password"):
        user.type(window.lock_screen.login, login)
        user.type(window.lock_screen.password, password)
        user.press("Return")

    with Session.open() as fresh, Driver(fresh) as user:
        window = user.window
        log_in("ada", "a guess")
        assert (window.locked, window.pages) == (True, {})
        log_in("ada")
        user.press("Return", "S")
        assert (user.reading.study_id, worklist.get_study(session, study).status) == (study, "draft")
        window.idle_watch.last_input -= 11 * 60
        window.idle_watch.check()
        user.settle()
        assert window.locked
        assert not user.reading.patient.isVisible()
        log_in("rex")
        assert [window.tabs.tabText(index) for index in range(window.tabs.count())] == ["Statistics", "Research"]
        assert "Read" not in window.pages


def test_erasing_from_the_worklist_takes_the_word_and_closes_her_study(qapp, session):
    study = imported(session)
    with Driver(session) as user:
        user.open(study)
        page = user.go("Worklist")
        for word, left in (("yes", 1), ("ERASE", 0)):
            page.ask_to_erase(page.table.current)
            user.answer(word)
            assert len(worklist.list_studies(session, StudyFilter())) == left
        assert (user.reading.study_id, user.reading.patient.text()) == (None, "")
