"""Logging in, and locking when idle."""

import time

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QWindow
from PySide6.QtWidgets import QLineEdit, QWidget

from cadx.app.session import Session
from cadx.domain.access import User
from cadx.domain.errors import describe
from cadx.ui.jobs import Jobs
from cadx.ui.widgets.blocks import button, column, label, panel

_INPUT = {QEvent.Type.KeyPress, QEvent.Type.MouseMove, QEvent.Type.MouseButtonPress, QEvent.Type.Wheel}


class LockScreen(QWidget):
    entered = Signal(object)

    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__()
        self._session, self._jobs = session, jobs
        self.login, self.password = QLineEdit(placeholderText="Login"), QLineEdit(placeholderText="Password")
        self.password.setEchoMode(QLineEdit.EchoMode.Password)
        self.login.returnPressed.connect(self.password.setFocus)
        self.password.returnPressed.connect(self._try)
        self.fault = label(style="danger", wrap=True)
        form = panel(
            column(
                label("cadx", "title"),
                self.login,
                self.password,
                button("Log in", self._try, "primary"),
                self.fault,
                spacing=10,
            )
        )
        form.setFixedWidth(280)
        layout = column(None, form, None)
        layout.setAlignment(form, Qt.AlignmentFlag.AlignHCenter)
        self.setLayout(layout)

    def ask(self, login: str) -> None:
        self.login.setText(login)
        self.fault.clear()
        (self.password if login else self.login).setFocus()

    def _try(self) -> None:
        login, password = self.login.text(), self.password.text()
        self.password.clear()

        def log_in(_: object) -> User:
            self._session.log_in(login, password)
            return self._session.user

        self._jobs.run(self, log_in, self.entered.emit, lambda error: self.fault.setText(describe(error)))


class IdleWatch(QObject):
    expired = Signal()

    def __init__(self, parent: QObject, session: Session, jobs: Jobs) -> None:
        super().__init__(parent)
        self._session, self._jobs = session, jobs
        # The wall clock, since it goes on while the computer sleeps.
        self.last_input = time.time()
        timer = QTimer(self, interval=10_000)
        timer.timeout.connect(self.check)
        timer.start()
        # Watching each top-level window sees all input, without a Python call for every widget's every event.
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.focusWindowChanged.connect(self._watch)

    def _watch(self, window: QWindow | None) -> None:
        if window:
            window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _INPUT:
            self.last_input = time.time()
        return False

    def check(self) -> None:
        def judge(minutes: int | None) -> None:
            if minutes and time.time() - self.last_input > minutes * 60:
                self.last_input = time.time()
                self.expired.emit()

        session = self._session
        # A database that cannot be reached must not keep the screen open.
        self._jobs.run(
            self, lambda _: session.settings.idle_minutes if session.has_accounts else None, judge, lambda _: judge(10)
        )
