import threading
from contextlib import contextmanager

import psycopg
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QMenu

from cadx.app.admin import accounts, sharing
from cadx.app.session import Session
from cadx.app.studies import viewing
from cadx.domain.access import Role
from cadx.domain.errors import RefusedError
from cadx.domain.progress import Progress
from cadx.ui.jobs import Lane
from cadx.ui.widgets.dialogs import Notice
from support import postgres
from support.driver import Driver
from support.reading import imported
from support.workspaces import PASSWORD, add_one_of_each_role


def log_in(user, login):
    """Waits for the login alone, since other jobs may be under way."""
    user.window.lock_screen.login.setText(login)
    user.window.lock_screen.password.setText(PASSWORD)
    QTest.keySequence(user.window.lock_screen.password, QKeySequence("Return"))
    user.until(lambda: not user.window.locked)


def walk_away(window):
    window.idle_watch.last_input -= 11 * 60
    window.idle_watch.check()


def press_lock(window):
    QTest.keySequence(window, QKeySequence("Ctrl+L"))


@contextmanager
def reading(session):
    """A window in which the radiologist has a study open."""
    study = imported(session)
    with Session.open() as fresh, Driver(fresh) as user:
        log_in(user, "radiologist")
        user.open(study)
        assert user.reading.patient.isVisible()
        yield user


@pytest.fixture
def user(qapp, session):
    add_one_of_each_role(session)
    with reading(session) as user:
        yield user


@contextmanager
def down(server, url):
    server.stop()
    try:
        yield
    finally:
        server.start()


@contextmanager
def stalled(server, url):
    with psycopg.connect(url, password=postgres.PASSWORD) as other:
        other.execute("LOCK TABLE accounts, facts")
        yield


@contextmanager
def slow_job(window, owner, work, done=None, failed=None):
    """Has begun when the block begins, and does its work once the block ends."""
    begun, go_on = threading.Event(), threading.Event()
    window.jobs.run(owner, lambda _: (begun.set(), go_on.wait(), work())[-1], done, failed, lane=Lane.LONG)
    begun.wait()
    try:
        yield
    finally:
        go_on.set()


@pytest.mark.parametrize("fault", [down, stalled])
def test_the_window_locks_while_the_database_does_not_answer(qapp, session, tmp_path, fault):
    add_one_of_each_role(session)
    with postgres.postgres() as server:
        url = server.new_database()
        sharing.move_to_server(session, url, postgres.PASSWORD, tmp_path / "share", Progress())
        with reading(session) as user:
            for leave in (walk_away, press_lock):
                with fault(server, url):
                    leave(user.window)
                    assert (user.window.locked, user.reading.patient.isVisible()) == (True, False)
                log_in(user, "radiologist")
                user.settle()
                assert user.reading.patient.isVisible()


def test_a_key_pressed_after_the_idle_time_does_not_keep_the_window_open(user):
    """As when the computer wakes from sleep, before the next check is due."""
    user.window.idle_watch.last_input -= 11 * 60
    QTest.keySequence(user.window.windowHandle(), QKeySequence("N"))
    user.settle()
    assert (user.window.locked, user.reading.draft.state.draft) == (True, None)


def test_a_window_learns_of_accounts_and_an_idle_time_that_were_set_elsewhere(qapp, session):
    with Session.open() as fresh, Driver(fresh) as user:
        walk_away(user.window)
        press_lock(user.window)
        assert not user.window.locked
        add_one_of_each_role(session)
        session.change_settings(idle_minutes=30)
        for minutes, locked in ((0, False), (29, False), (2, True)):
            user.window.idle_watch.last_input -= minutes * 60
            user.window.idle_watch.check()
            user.settle()
            assert user.window.locked == locked


def test_nothing_opens_or_stays_open_over_the_lock_screen(user):
    def shown():
        return [dialog.text.toPlainText() for dialog in user.window.findChildren(QDialog) if dialog.isVisible()]

    page = user.reading
    for next_login, told in (("radiologist", ["Testerová"]), ("admin", [])):
        with slow_job(user.window, page, lambda: "Testerová", lambda name: Notice(page, "Failed", name)):
            page.findChild(QMenu).popup(QPoint())
            user.window.lock()
        user.settle()
        assert (shown(), QApplication.activePopupWidget()) == ([], None)
        log_in(user, next_login)
        assert shown() == told


def test_a_login_that_waited_for_the_database_does_not_open_a_window_that_was_left(user):
    window, answering = user.window, threading.Event()
    window.lock()
    user.type(window.lock_screen.password, PASSWORD)
    window.jobs.run(window, lambda _: answering.wait())
    QTest.keySequence(window.lock_screen.password, QKeySequence("Return"))
    walk_away(window)
    answering.set()
    user.settle()
    assert window.locked


def test_a_job_that_outlives_a_change_of_user_is_checked_and_logged_under_its_own(user, session):
    page, study, refusals = user.reading, user.reading.study_id, []

    def work():
        viewing.open_study(page.session, study)
        accounts.add_account(page.session, "extra", "Test Extra", Role.ADMIN, PASSWORD)

    with slow_job(user.window, user.window, work, failed=refusals.append):
        user.window.lock()
        log_in(user, "admin")
    user.settle()
    newest = accounts.read_log(session, accounts.LogFilter())[:2]
    assert [(entry.login, entry.action) for entry in newest] == [("radiologist", "viewed"), ("admin", "logged in")]
    assert [(type(error), "radiologist role" in str(error)) for error in refusals] == [(RefusedError, True)]


def test_the_next_user_goes_on_with_the_server_that_the_workspace_moved_to(qapp, session, tmp_path):
    add_one_of_each_role(session)
    study = imported(session)
    session.store.close()
    with postgres.postgres() as server, Session.open() as fresh, Driver(fresh) as user:
        log_in(user, "admin")
        user.settle()
        admins, url = user.go("Admin").session, server.new_database()
        sharing.move_to_server(admins, url, postgres.PASSWORD, tmp_path / "share", Progress())
        user.window.lock()
        log_in(user, "radiologist")
        user.open(study)
        assert "Testerová" in user.reading.patient.text()
        assert accounts.read_log(admins, accounts.LogFilter())[0].login == "radiologist"


def test_each_page_opens_and_is_built_only_when_first_shown(qapp, session):
    with Driver(session) as user:
        titles = [user.window.tabs.tabText(index) for index in range(user.window.tabs.count())]
        for count, title in enumerate(titles, 1):
            assert user.go(title).isVisible()
            assert list(user.window.pages) == titles[:count]
        assert len({type(page) for page in user.window.pages.values()}) == len(titles) > 1
