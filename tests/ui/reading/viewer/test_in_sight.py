"""What counts as viewed, and what a second screen shows when the reader is away."""

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from cadx.app.admin import accounts
from cadx.app.session import Session
from cadx.app.studies import viewed
from cadx.domain.access import Role
from cadx.domain.study import Patient
from cadx.ui.reading.viewer import dwell
from support.driver import Driver
from support.samples import a_study
from support.viewer import an_exam, look, on_screen

PASSWORD = "a long password"


def log_in(user, login):
    user.window.activateWindow()
    user.settle()
    user.type(user.window.lock_screen.login, login)
    user.type(user.window.lock_screen.password, PASSWORD)
    user.press("Return")


def two_readers(session):
    accounts.add_account(session, "ada", "Ada Admin", Role.ADMIN, PASSWORD)
    session.log_in("ada", PASSWORD)
    accounts.add_account(session, "rita", "Rita Reader", Role.RADIOLOGIST, PASSWORD)


def words_in(window):
    return " ".join([window.windowTitle(), *(label.text() for label in window.findChildren(QLabel))])


def test_only_what_stayed_on_screen_is_viewed_and_is_kept_for_that_login(session, answers, monkeypatch):
    study, ids = an_exam(session, 4)
    two_readers(session)
    with Session.open() as fresh, Driver(fresh) as user:
        log_in(user, "rita")
        user.open(study)
        viewer = user.reading.viewer
        look(user)
        assert viewer.viewed == {ids[0]}

        monkeypatch.setattr(dwell, "MOMENT_MS", 10**6)
        for _ in range(2):
            viewer.step_image(1)
            user.until(user.pane.dwell.isActive)
        user.window.lock()
        monkeypatch.setattr(dwell, "MOMENT_MS", 0)
        user.pane.canvas.grab()
        look(user)
        assert viewer.viewed == {ids[0]}
        log_in(user, "rita")
        look(user)
        assert viewer.viewed == {ids[0], ids[2]}

        user.reading.release()
        user.open(study)
        assert viewer.contact_sheet.count.text() == "2 of 4 viewed"
        for number in (2, 4):
            user.push("Next unviewed")
            assert on_screen(viewer) == [number]
            look(user)
        assert not viewer.contact_sheet.next_unviewed.isVisible()
        assert viewed.viewed_images(user.window.session, study) == set(ids)
    assert viewed.viewed_images(session, study) == set()


def test_a_second_screen_names_the_patient_only_while_her_page_is_in_sight(session, answers):
    (study, _), (other, _) = an_exam(session, 2), an_exam(session, 1, a_study(Patient("99", "Sample^Berta")))
    two_readers(session)
    with Session.open() as fresh, Driver(fresh) as user:
        log_in(user, "rita")
        user.open(study)
        viewer = user.reading.viewer
        second = viewer.detached_window
        user.press("Shift+F11")
        assert second.isVisible() and user.pane.window() is second and not viewer.covers_page
        assert "Testerová" in second.patient.text() and "Testerová" not in second.windowTitle()

        user.window.open_study(other)
        assert "Testerová" not in words_in(second) and not user.pane.canvas.has_image
        user.settle()
        assert second.isVisible() and second.patient.text() == "Sample, Berta"
        user.go("Worklist")
        assert not second.isVisible()
        user.open(study)
        second.activateWindow()
        user.until(second.isActiveWindow)
        QTest.keySequence(second, "Right")
        assert on_screen(viewer) == [2]

        QTest.keySequence(second, "Ctrl+L")
        assert user.window.locked and not second.isVisible()
        log_in(user, "rita")
        user.until(second.isVisible)
        user.window.lock()
        shown = []
        second.windowHandle().visibleChanged.connect(shown.append)
        log_in(user, "ada")
        assert not user.window.locked and True not in shown


def test_full_screen_gives_the_images_back_when_it_ends(session, answers):
    study, _ = an_exam(session, 1)
    with Driver(session) as user:
        user.open(study)
        viewer = user.reading.viewer
        own = viewer.detached_window
        for end in (own.close, viewer.toggle_full_screen, viewer.leave_full_screen, user.reading.release):
            viewer.toggle_full_screen()
            assert own.isFullScreen() and own.isVisible() and viewer.covers_page
            end()
            assert not own.isVisible() and not viewer.covers_page
            assert user.pane.isVisible() and user.pane.window() is user.window
        assert "Testerová" not in words_in(own)
