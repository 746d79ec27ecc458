"""The final text, laid over the reading page with its warnings and whatever must be said before signing."""

from functools import partial
from typing import NamedTuple, cast

import shiboken6
from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QLineEdit, QScrollArea, QWidget

from cadx.app.reporting import drafts
from cadx.domain.lesion import Side
from cadx.domain.report import Examined
from cadx.ui import theme
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.report.fields import Moment, Number
from cadx.ui.reading.report.report_text import ReportText
from cadx.ui.reading.shortcuts import hint
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, row
from cadx.ui.widgets.keys import ENTER, is_plain

_Key = Qt.Key
# In lines, of which a page has many.
_SCROLLING = {_Key.Key_Up: -1, _Key.Key_Down: 1, _Key.Key_PageUp: -20, _Key.Key_PageDown: 20}
_MODIFIERS = (_Key.Key_Control, _Key.Key_Shift, _Key.Key_Alt, _Key.Key_AltGr, _Key.Key_Meta, _Key.Key_CapsLock)
_EXAMINED: dict[Examined, tuple[str, str]] = {
    Side.RIGHT: ("Right", "Alt+R"),
    None: ("Both", "Alt+B"),
    Side.LEFT: ("Left", "Alt+L"),
}


class Checks(NamedTuple):
    warnings: list[str]
    notices: list[str]
    needs_signer: bool
    unviewed: int


class Sheet(QWidget):
    """Any key of the page's but the signing chord closes it, and then acts.

    Only a click or that chord leads into a question, so that dictation meant for the report cannot answer one.
    """

    sign_asked = Signal()
    unviewed_asked = Signal()
    examined_chosen = Signal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        # None while they are being worked out.
        self.checks: Checks | None = None
        self._came_from: QWidget | None = None
        self._answered: set[str] = set()
        self.patient, self.facts = label(style="title", wrap=True), label(wrap=True)
        self.overall, self.text = label(style="title"), ReportText(wide=True)
        self.warnings, self.notices = label(style="warning", wrap=True), label(style="muted", wrap=True)
        self.unviewed = keyless(button("", self._show_unviewed))
        self.examined = {
            value: keyless(button(f"{name}  {key}", partial(self.examined_chosen.emit, value)))
            for value, (name, key) in _EXAMINED.items()
        }
        self._which = panel(column(label("Which breasts were examined?", "warning"), row(*self.examined.values())))
        for value, (_, key) in _EXAMINED.items():
            QShortcut(QKeySequence(key), self._which, self.examined[value].click)
        self.signer = QLineEdit(placeholderText="Your name, for this and later reports", maxLength=64)
        self.reason = QLineEdit(placeholderText="Reason for the addendum")
        self.override = QLineEdit(placeholderText="Reason for signing despite the warnings")
        self._lines = self.signer, self.reason, self.override
        for line in self._lines:
            line.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
            line.textEdited.connect(self._answering)
        self.fault = label(style="danger", wrap=True)
        self.sign = keyless(button(f"Sign  {hint('sign')}", self.sign_asked.emit, "primary"))
        # Back lies where the bar's Sign does, so that a double click there cannot sign.
        acts = row(self.sign, keyless(button("Back to the report  Esc", self.hide)))
        notes = keyless(QScrollArea(widgetResizable=True))
        notes.setWidget(panel(column(self.warnings, self.unviewed, self.notices, None, spacing=10)))
        side = panel(column(self.overall, notes, self._which, *self._lines, self.fault, acts, spacing=8))
        side.setFixedWidth(370)
        self.text.setMaximumWidth(1100)
        body = panel(column(self.patient, self.facts, row(self.text, side, spacing=14), spacing=4))
        body.setMaximumWidth(1484)
        self.setLayout(row(body, margin=8))
        self.setAutoFillBackground(True)
        self.hide()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._focus_moved)

    def lay_over(self, page: QWidget, draft: Draft) -> None:
        """Show the draft's text. Its checks follow."""
        study, patient, report = draft.study, draft.study.patient, draft.report
        facts = [
            f"ID {patient.patient_id}" if patient.patient_id else "No ID",
            patient.born and f"born {patient.born}",
            study.date and f"exam {study.date}",
            study.accession,
        ]
        self.patient.setText(patient.display_name[:140])
        self.facts.setText("  ·  ".join(map(str, filter(None, facts))))
        self.overall.setText(f"{'Addendum' if draft.state.versions else 'Final text'}: BI-RADS {report.overall}")
        self.overall.setStyleSheet(f"color: {theme.category_colour(report.overall)}")
        self.text.show_sections(drafts.preview(report, study, draft.state.latest), report)
        self.text.verticalScrollBar().setValue(0)
        self.checks = None
        self.warnings.clear()
        self.notices.setText("Checking…")
        self.fault.clear()
        self._which.setVisible(report.examined == "unstated")
        self.reason.setVisible(bool(draft.state.versions))
        for part in (self.unviewed, self.signer, self.override):
            part.hide()
        if not self.isVisible():
            focus = page.focusWidget()
            # A number that was being typed has ended.
            self._came_from = None if focus is None or isinstance(focus, Number | Moment) else focus
        if self.parentWidget() is not page:
            self.setParent(page)
            page.installEventFilter(self)
        self.setGeometry(page.rect())
        self.show()
        self.raise_()
        self.setFocus()
        self._name_next_step()

    def show_checks(self, checks: Checks) -> None:
        self.checks = checks
        if not self._answered.issuperset(checks.warnings) and (old := self.override.text().strip()):
            self.override.clear()
            self.fault.setText(f"There is a new warning, which your reason does not cover. It was: {old}")
        self._answered = set(checks.warnings)
        self.warnings.setText("\n\n".join(f"▲ {warning}" for warning in checks.warnings))
        self.warnings.setVisible(bool(checks.warnings))
        self.notices.setText("\n\n".join(checks.notices or ["No warnings."] * (not checks.warnings)))
        images = "image" if checks.unviewed == 1 else f"{checks.unviewed} images"
        self.unviewed.setText(f"Show the {images} not viewed  {hint('unviewed')}")
        self.unviewed.setVisible(checks.unviewed > 0)
        self.signer.setVisible(checks.needs_signer)
        self.override.setVisible(bool(checks.warnings))
        self._name_next_step()

    def forget(self) -> None:
        """Close, and drop what was said of one report."""
        self.hide()
        self.reason.clear()
        self.override.clear()

    def insist(self) -> bool:
        """Lead to the first question that is not answered, if there is one."""
        empty = self._empty()
        if self._which.isVisible():
            self.fault.setText("Say which breasts were examined.")
        elif empty:
            empty[0].setFocus()
        return self._which.isVisible() or bool(empty)

    def event(self, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ShortcutOverride:
            return super().event(event)
        key = cast(QKeyEvent, event)
        is_own = is_plain(key) or key.key() in (_Key.Key_Escape, *_SCROLLING)
        is_answer = key.modifiers() == Qt.KeyboardModifier.AltModifier
        if not (is_own or is_answer or key.key() in (*ENTER, *_MODIFIERS) or key.isAutoRepeat()):
            self.hide()
        event.setAccepted(is_own)
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == _Key.Key_Escape:
            self.hide()
        elif event.key() in _SCROLLING:
            bar = self.text.verticalScrollBar()
            bar.setValue(bar.value() + _SCROLLING[_Key(event.key())] * bar.singleStep())
        elif self.hasFocus():
            event.ignore()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Keep Tab among the questions. Qt also asks this when the sheet closes, and the keyboard goes back."""
        lines, page = self._asked(), self.parentWidget()
        if not self.isVisible():
            if not (page and page.isVisible()):
                return super().focusNextPrevChild(forward)
            back = self._came_from
            (back if back and shiboken6.isValid(back) and back.isVisible() else page).setFocus()
            return True
        place = next((i for i, line in enumerate(lines) if line.hasFocus()), None)
        (self if place is None else lines[(place + (1 if forward else -1)) % len(lines)]).setFocus()
        return True

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.setGeometry(cast(QWidget, watched).rect())
        return False

    def hideEvent(self, event: QHideEvent) -> None:
        # After a lock or a visit to another page, the text has to be asked for again.
        self.hide()

    def _asked(self) -> list[QLineEdit]:
        return [line for line in self._lines if line.isVisible()]

    def _empty(self) -> list[QLineEdit]:
        return [line for line in self._asked() if not line.text().strip()]

    def _name_next_step(self) -> None:
        self.sign.setText(f"{'Fill in' if self._empty() else 'Sign'}  {hint('sign')}")

    def _answering(self) -> None:
        self.fault.clear()
        self._name_next_step()

    def _take_focus(self) -> None:
        if self.isVisible() and not any(line.hasFocus() for line in self._lines):
            self.setFocus()

    def _focus_moved(self, _: QWidget | None, focus: QWidget | None) -> None:
        # Keys must not act unseen on what the sheet covers.
        if self.isVisible() and focus and focus.window() is self.window() and not self.isAncestorOf(focus):
            QTimer.singleShot(0, self, self._take_focus)

    def _show_unviewed(self) -> None:
        self.hide()
        self.unviewed_asked.emit()
