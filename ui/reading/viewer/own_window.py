"""The viewer in a window of its own: over the whole screen, or on a second monitor."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QKeyEvent, QScreen
from PySide6.QtWidgets import QApplication, QBoxLayout, QSizePolicy, QWidget

from cadx.domain.study import Study
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, row


def _screen_of(widget: QWidget) -> QScreen:
    """`QWidget.screen` is avoided, since PySide then takes the screen for that widget's child, to go when it goes."""
    return QApplication.screenAt(widget.mapToGlobal(widget.rect().center())) or QApplication.primaryScreen()


class OwnWindow(QWidget):
    """Borrows the stage from its home in the page, and is on screen only while that home is.

    So whatever covers the page, such as the lock, takes the patient off the second monitor too.
    """

    def __init__(self, home: QWidget, stage: QWidget) -> None:
        super().__init__(home, Qt.WindowType.Window)
        self._home, self._stage = home, stage
        self.is_in_use = self._has_study = False
        # No name in the title, which task bars and window lists keep in sight.
        self.setWindowTitle("cadx images")
        # When it comes back with the next study, the keyboard stays with the report.
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.patient, self.facts, self.message = label(style="title"), label(), label(style="warning")
        self.facts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        top = row(self.patient, self.facts, keyless(button("Back to the page", self.give_back)), spacing=12)
        top.setStretch(1, 1)
        self._layout = column(top, self.message, margin=6, spacing=3)
        self.setLayout(self._layout)
        back = row(None, keyless(button("Bring them back", self.give_back)), None)
        words = row(None, label("The images are in a window of their own.", "muted"), None)
        self._placeholder = panel(column(None, words, back, None))
        self._home_layout: QBoxLayout = column(stage, self._placeholder, spacing=0)
        home.setLayout(self._home_layout)
        self._placeholder.hide()
        home.installEventFilter(self)

    @property
    def covers_page(self) -> bool:
        """Whether it fills the page's own screen, as it also does once a second monitor is unplugged."""
        return self.is_in_use and self.isFullScreen() and _screen_of(self) is _screen_of(self._home)

    def show_study(self, study: Study | None, *, more_to_come: bool = False) -> None:
        """Name the patient. With no study the window goes, unless the next is already on its way."""
        self._has_study = study is not None or (more_to_come and self._has_study)
        facts = []
        if study:
            patient = study.patient
            facts = [f"ID {patient.patient_id}" if patient.patient_id else "No ID"]
            facts += [f"born {patient.born}"] * bool(patient.born) + [f"exam {study.date}"] * bool(study.date)
            facts += ["PARTIAL STUDY"] * (not study.complete)
        else:
            self.message.clear()
        self.patient.setText(study.patient.display_name[:70] if study else "")
        self.facts.setText("  ·  ".join(facts))
        if self.covers_page and study is None:
            self.give_back()
        self._follow_home()

    def say(self, message: str) -> None:
        self.message.setText(message)

    def toggle_full_screen(self) -> None:
        if self.covers_page:
            self.give_back()
        elif self.is_in_use:
            self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)
        else:
            self._borrow(_screen_of(self._home), fills_screen=True)

    def toggle_second_screen(self) -> None:
        """With one monitor, the window is an ordinary one that the reader can place."""
        was_there = self.is_in_use and not self.covers_page
        self.give_back()
        if not was_there:
            others = [screen for screen in QApplication.screens() if screen is not _screen_of(self._home)]
            largest = max(others, key=lambda screen: screen.size().width() * screen.size().height(), default=None)
            self._borrow(largest or _screen_of(self._home), fills_screen=bool(others))

    def give_back(self) -> None:
        if self.is_in_use:
            self.is_in_use = False
            self.hide()
            self._placeholder.hide()
            self._home_layout.insertWidget(0, self._stage)
            self._stage.show()
            if self._home.isVisible():
                self._home.activateWindow()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Hide:
            self.give_back() if self.covers_page else self.hide()
        elif event.type() == QEvent.Type.Show:
            # A login uncovers the last user's page for an instant before it replaces it.
            QTimer.singleShot(0, self, self._follow_home)
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        QApplication.sendEvent(self._home, event)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.give_back()

    def _borrow(self, screen: QScreen, *, fills_screen: bool) -> None:
        if not (self._has_study and self._home.isVisible()):
            return
        self.is_in_use = True
        self._layout.insertWidget(1, self._stage, 1)
        self._stage.show()
        self._placeholder.show()
        self.setWindowState(Qt.WindowState.WindowNoState)
        self.setScreen(screen)
        area = screen.availableGeometry()
        self.setGeometry(area.adjusted(area.width() // 8, area.height() // 8, -area.width() // 8, -area.height() // 8))
        if fills_screen:
            self.setWindowState(Qt.WindowState.WindowFullScreen)
        self._follow_home()
        self.activateWindow()

    def _follow_home(self) -> None:
        self.setVisible(self.is_in_use and self._has_study and self._home.isVisible())
