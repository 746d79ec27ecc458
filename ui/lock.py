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

# A key that is a shortcut never arrives as a KeyPress.
_INPUT = {
    QEvent.Type.KeyPress,
    QEvent.Type.ShortcutOverride,
    QEvent.Type.MouseMove,
    QEvent.Type.MouseButtonPress,
    QEvent.Type.Wheel,
}


class LockScreen(QWidget):
    # The new session, and its user.
    entered = Signal(object, object)

    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__()
        self._session, self._jobs = session, jobs
        self._times_asked = 0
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
        self._times_asked += 1
        self.login.setText(login)
        self.password.clear()
        self.fault.clear()
        (self.password if login else self.login).setFocus()

    def _try(self) -> None:
        login, password, asked = self.login.text(), self.password.text(), self._times_asked
        self.password.clear()

        def log_in(_: object) -> tuple[Session, User]:
            session = self._session.for_user(login, password)
            return session, session.user

        def enter(login: tuple[Session, User]) -> None:
            # A stalled database may answer long after the user has gone, and the window has locked again.
            if asked == self._times_asked:
                self.entered.emit(*login)

        self._jobs.run(self, log_in, enter, lambda error: self.fault.setText(describe(error)))


class IdleWatch(QObject):
    """Signals when nobody has touched the window for the set time. It never waits for the database to decide."""

    expired = Signal()

    def __init__(self, parent: QObject, session: Session, jobs: Jobs) -> None:
        super().__init__(parent)
        self._session, self._jobs = session, jobs
        # Both as last read. Without accounts there is no password to unlock with.
        self.has_accounts, self._minutes = self._read_rule()
        self._reading = False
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
            # After the computer has slept, a touch can come before the next check.
            self._expire_if_due()
            self.last_input = time.time()
        return False

    def check(self) -> None:
        """Signal if the time is up, and read the rule again for the next check."""

        def ended(outcome: tuple[bool, int] | Exception) -> None:
            self._reading = False
            if isinstance(outcome, tuple):
                self.has_accounts, self._minutes = outcome

        self._expire_if_due()
        if not self._reading:
            self._reading = True
            self._jobs.run(self, lambda _: self._read_rule(), ended, ended)

    def _read_rule(self) -> tuple[bool, int]:
        return self._session.has_accounts, self._session.settings.idle_minutes

    def _expire_if_due(self) -> None:
        if self.has_accounts and time.time() - self.last_input > self._minutes * 60:
            self.last_input = time.time()
            self.expired.emit()
