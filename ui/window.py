"""The window's frame: its pages, and who may see which."""

import importlib
from typing import TYPE_CHECKING, NamedTuple, cast

from PySide6.QtCore import QTimer
from PySide6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QMainWindow, QStackedWidget, QTabBar

from cadx.app.session import Session
from cadx.domain.access import Right, User
from cadx.ui.admin.accounts_tab import ask_own_password
from cadx.ui.background import Background
from cadx.ui.jobs import Jobs
from cadx.ui.lock import IdleWatch, LockScreen
from cadx.ui.reading.shortcuts import ShortcutList
from cadx.ui.widgets.blocks import button, column, label, panel, row
from cadx.ui.widgets.dialogs import Question
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.status import Status

if TYPE_CHECKING:
    from cadx.ui.photos.page import PhotoPage
    from cadx.ui.reading.page import ReadingPage
    from cadx.ui.worklist.page import WorklistPage


class _Entry(NamedTuple):
    module: str
    name: str
    right: Right


# Imported when first shown, so that the window opens at once.
PAGES = {
    "Worklist": _Entry("worklist.page", "WorklistPage", Right.VIEW),
    "Read": _Entry("reading.page", "ReadingPage", Right.VIEW),
    "PACS": _Entry("worklist.pacs_page", "PacsPage", Right.FETCH),
    "Photo": _Entry("photos.page", "PhotoPage", Right.VIEW),
    "Reports": _Entry("worklist.reports_page", "ReportsPage", Right.VIEW),
    "Clinic": _Entry("clinic.page", "ClinicPage", Right.FOLLOW_UP),
    "Statistics": _Entry("clinic.statistics_page", "StatisticsPage", Right.STATISTICS),
    "Research": _Entry("research.page", "ResearchPage", Right.EXPORT),
    "Admin": _Entry("admin.page", "AdminPage", Right.ADMINISTER),
    "Settings": _Entry("admin.settings_page", "SettingsPage", Right.ADMINISTER),
}


class Window(QMainWindow):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.jobs = session, Jobs(self)
        self.user: User | None = None
        self.pages: dict[str, Page] = {}
        self._may_close = False
        self.setWindowTitle("cadx")
        self.resize(1366, 768)
        self.status = Status(self.jobs)
        self.setStatusBar(self.status)
        self.background = Background(self, session, self.jobs, self.status)
        self.background.changed.connect(self._studies_changed)

        self.tabs, self._stack, self._who = QTabBar(), QStackedWidget(), label(style="muted")
        self.tabs.setDrawBase(False)
        self.tabs.setExpanding(False)
        self.tabs.currentChanged.connect(lambda index: index >= 0 and self.show_page(self.tabs.tabText(index)))
        self._account = panel(row(self._who, button("Password…", self._change_password), button("Lock", self.lock)))
        notice = label("Research software, not a medical device", "muted")
        top = row(self.tabs, None, notice, self._account, button("Keys  F1", lambda: ShortcutList(self)))
        top.setContentsMargins(4, 0, 8, 0)
        top.setSpacing(12)
        self.lock_screen = LockScreen(session, self.jobs)
        self.lock_screen.entered.connect(self._enter)
        self._cover = QStackedWidget()
        self._cover.addWidget(self.lock_screen)
        self._cover.addWidget(panel(column(top, self._stack, spacing=0)))
        self.setCentralWidget(self._cover)
        self.idle_watch = IdleWatch(self, session, self.jobs)
        self.idle_watch.expired.connect(self.lock)
        QShortcut(QKeySequence("F1"), self, lambda: ShortcutList(self))
        QShortcut(QKeySequence("Ctrl+L"), self, self.lock)
        if session.has_accounts:
            self.lock()
        else:
            self._enter(session.user)

    @property
    def locked(self) -> bool:
        return self._cover.currentWidget() is self.lock_screen

    @property
    def reading(self) -> "ReadingPage":
        return cast("ReadingPage", self.page("Read"))

    def lock(self) -> None:
        """Jobs go on behind the cover."""
        if not self.session.has_accounts:
            return
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        self.status.hide()
        self._cover.setCurrentWidget(self.lock_screen)
        self.lock_screen.ask(self.user.login if self.user and self.user.role else "")

    def _enter(self, user: User) -> None:
        self._cover.setCurrentIndex(1)
        if user != self.user:
            self.user = user
            self._start_afresh(user)
        self.status.show()

    def _check_user(self) -> None:
        """The first account, or a change to one's own, makes the user another."""
        self.jobs.run(
            self,
            lambda _: self.session.user,
            lambda user: None if self.locked else self._enter(user),
            lambda _: self.lock(),
        )

    def _change_password(self) -> None:
        ask_own_password(self, self.session, self.jobs, self.status.say)

    def _start_afresh(self, user: User) -> None:
        """Nothing that the last user had on screen, or on its way there, stays."""
        self.jobs.cancel_all()
        self.status.say("")
        for page in self.pages.values():
            page.release()
            self._stack.removeWidget(page)
            page.deleteLater()
        self.pages.clear()
        self.tabs.blockSignals(True)
        while self.tabs.count():
            self.tabs.removeTab(0)
        for title in (title for title, entry in PAGES.items() if user.may(entry.right)):
            self.tabs.addTab(title)
        self.tabs.blockSignals(False)
        self._who.setText(f"{user.name} · {user.role}" if user.role else "")
        self._account.setVisible(user.role is not None)
        self.show_page(self.tabs.tabText(0))
        self.background.start(user)

    def page(self, title: str) -> Page:
        if title not in self.pages:
            entry = PAGES[title]
            page = getattr(importlib.import_module(f"cadx.ui.{entry.module}"), entry.name)(self.session, self.jobs)
            page.study_chosen.connect(self.open_study)
            page.said.connect(self.status.say)
            page.complained.connect(self.status.complain)
            page.study_arrived.connect(self.background.arrived)
            if title == "Worklist":
                page.erasing.connect(lambda key: self.reading.forget_patient(key) if "Read" in self.pages else None)
                page.photo_dropped.connect(lambda path: cast("PhotoPage", self.show_page("Photo")).open(path))
            if title == "Admin":
                page.accounts_changed.connect(self._check_user)
                page.backed_up.connect(self.background.run_round)
            if title == "Read":
                page.finished.connect(self._open_next)
                page.left.connect(lambda: self.show_page("Worklist"))
                page.signed.connect(self.background.send_reports)
                page.looking_at.connect(self.background.make_way)
            self.pages[title] = page
            self._stack.addWidget(page)
        return self.pages[title]

    def show_page(self, title: str) -> Page:
        page = self.page(title)
        self.tabs.blockSignals(True)
        self.tabs.setCurrentIndex([self.tabs.tabText(index) for index in range(self.tabs.count())].index(title))
        self.tabs.blockSignals(False)
        self._stack.setCurrentWidget(page)
        page.refresh()
        return page

    def open_study(self, study: int) -> None:
        self.show_page("Read")
        self.reading.open(study)

    def _open_next(self, after: int) -> None:
        def go(study: int | None) -> None:
            # The reader may have gone elsewhere in the meantime.
            if self.reading.study_id != after or not self.reading.isVisible():
                return
            if study is None:
                self.show_page("Worklist")
            else:
                self.open_study(study)

        cast("WorklistPage", self.page("Worklist")).find_next(after, go)

    def _studies_changed(self, study: int) -> None:
        for page in self.pages.values():
            page.study_changed(study)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close and "Read" in self.pages and self.reading.unsaved:
            event.ignore()
            # The records lane runs in order, so this answers once the last save has ended.
            self.jobs.run(self, lambda _: None, lambda _: QTimer.singleShot(0, self._close_if_saved))
            return
        self.background.stop()
        for page in self.pages.values():
            page.release()
        self.hide()
        self.jobs.close()

    def _close_if_saved(self) -> None:
        def close(_: str = "") -> None:
            self._may_close = True
            self.close()

        if self.reading.unsaved:
            Question(self, "The draft is not saved", "Its last changes would be lost.", "Close anyway", close)
        else:
            close()
