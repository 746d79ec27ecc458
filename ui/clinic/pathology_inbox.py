"""The pathology inbox: each row as the laboratory wrote it, beside what Ctrl+Enter would store."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from cadx.app.clinic import lab_inbox, pathology_lists
from cadx.app.clinic.lab_inbox import Received, Waiting
from cadx.app.clinic.lists import ClinicList
from cadx.domain.clinic.outcomes import Result
from cadx.ui import theme
from cadx.ui.clinic.list_buttons import ListButtons
from cadx.ui.clinic.pathology_filing import FilingDialog, as_written
from cadx.ui.clinic.pathology_form import RESULTS
from cadx.ui.clinic.pathology_import import PathologyImport
from cadx.ui.clinic.pathology_laboratory import LaboratoryDialog
from cadx.ui.clinic.pathology_table import ChordlessTable, DoublePress
from cadx.ui.failures import Write
from cadx.ui.jobs import Lane
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, panel, restyle, row
from cadx.ui.widgets.dialogs import Question, ask_which_to_open
from cadx.ui.widgets.keys import is_confirmation
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.table import Columns

# A dismissed row has no proposal.
_Line = tuple[Received, Waiting | None]
_COLUMNS: Columns = {
    "Row": lambda line: line[0].id,
    "": lambda line: "may be cancer" * line[0].may_be_cancer,
    "ID as written": lambda line: line[0].row["patient id"],
    "Proposed patient": lambda line: line[1] and line[1].chart and line[1].chart.patient.display_name,
    "Date": lambda line: line[0].row.written_date,
    "Proposed result": lambda line: line[1] and line[1].match.filing.result,
    "The laboratory's words": lambda line: line[0].row.brief,
}


class InboxTab(QWidget):
    counted = Signal(int)

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page = page
        self.possible_cancers, self._shows_dismissed, self._press = 0, False, DoublePress()
        empty = "No row waits. Import a laboratory's file: what is not plain will wait here for a person."
        self.table = ChordlessTable(_COLUMNS, empty, lambda line: theme.DANGER if line[0].may_be_cancer else None)
        self.which = keyless(Choice([("Waiting", False), ("Dismissed", True)]))
        self.written = keyless(QPlainTextEdit(readOnly=True))
        self.patient, self.outcome = label(style="title", wrap=True), label(style="heading", wrap=True)
        self.lesion, self.why = label(wrap=True), label(style="warning", wrap=True)
        self.confirm = keyless(button("Confirm (Ctrl+Enter)", self._confirm, "primary"))
        self.change = keyless(button("Change… (Ctrl+E)", self._change))
        self.dismiss = keyless(button("Dismiss… (Ctrl+D)", self._ask_dismiss))
        self.reopen = keyless(button("Put back in the inbox", self._reopen))
        actions = row(None, self.reopen, self.dismiss, self.change, self.confirm)
        proposal = panel(column(self.patient, self.outcome, self.lesion, self.why, None, actions))
        proposal.setFixedWidth(620)
        lower = panel(row(self.written, proposal, spacing=14))
        lower.setFixedHeight(230)
        importing = keyless(button("Import a laboratory's file…", self._ask_file, "primary"))
        self.lists = ListButtons(page, self.table, "pathology-inbox", self._as_list)
        top = row(importing, keyless(button("Laboratories…", self._set_up)), None, self.which, self.lists)
        self.setLayout(column(top, self.table, lower, margin=10, spacing=8))
        self.setFocusProxy(self.table)
        self.which.activated.connect(self.refresh)
        self.table.selected.connect(self._describe)
        self._describe()

    def refresh(self) -> None:
        session, is_dismissed = self.page.session, bool(self.which.value)

        def done(found: tuple[list[Waiting], list[Received]]) -> None:
            waiting, dismissed = found
            self.possible_cancers = sum(one.received.may_be_cancer for one in waiting)
            self.counted.emit(len(waiting))
            self._shows_dismissed = is_dismissed
            lines = [(one, None) for one in dismissed] if is_dismissed else [(one.received, one) for one in waiting]
            self.table.show_rows(lines, row_id=lambda line: line[0].id)

        def work(_: object) -> tuple[list[Waiting], list[Received]]:
            return lab_inbox.waiting(session), lab_inbox.dismissed(session) if is_dismissed else []

        self.page.jobs.run(self, work, done, lane=Lane.LONG)

    def preview(self, path: Path) -> PathologyImport:
        dialog = PathologyImport(self, self.page.session, self.page.jobs, path)
        dialog.imported.connect(self.page.said)
        dialog.finished.connect(self.page.refresh)
        return dialog

    def keyPressEvent(self, event: QKeyEvent) -> None:
        chords = {Qt.Key.Key_E: self.change, Qt.Key.Key_D: self.dismiss}
        if is_confirmation(event):
            self.confirm.click()
        elif event.modifiers() == Qt.KeyboardModifier.ControlModifier and event.key() in chords:
            chords[Qt.Key(event.key())].click()
        else:
            super().keyPressEvent(event)

    def _as_list(self, lines: Sequence[_Line]) -> ClinicList:
        if self._shows_dismissed:
            return pathology_lists.of_dismissed([received for received, _ in lines])
        return pathology_lists.of_inbox([waiting for _, waiting in lines if waiting])

    def _describe(self) -> None:
        received, waiting = self.table.current or (None, None)
        self.written.setPlainText(as_written(received.row) if received else "")
        for action in (self.confirm, self.change, self.dismiss):
            action.setVisible(waiting is not None)
            action.setEnabled(waiting is not None)
        self.reopen.setVisible(bool(received and not waiting))
        for part in (self.patient, self.outcome, self.lesion, self.why):
            part.clear()
        if waiting:
            self._propose(waiting)
        elif received:
            self.why.setText(f"Dismissed by {received.settled_by}: {received.dismissal}")

    def _propose(self, waiting: Waiting) -> None:
        filing = waiting.match.filing
        self.patient.setText(str(waiting.chart or "No patient is proposed"))
        result = RESULTS[Result(filing.result)] if filing.result else "No result is proposed"
        self.outcome.setText(f"{result}, {filing.side or 'side not known'}, taken on {filing.date or 'no known date'}")
        restyle(self.outcome, "danger" if waiting.received.may_be_cancer else "heading")
        amending = f", in place of result {filing.replaces}" * bool(filing.replaces)
        self.lesion.setText(f"Under {waiting.lesion}{amending}" if waiting.lesion else "No lesion is proposed")
        self.why.setText(waiting.why)
        self.confirm.setEnabled(not filing.lacking)

    def _confirm(self) -> None:
        if self._press.is_second():
            return
        received, waiting = self.table.current
        said = f"{waiting.chart.patient.display_name}: {waiting.match.filing.result} is stored."
        self._settle(received, lambda: lab_inbox.confirm(self.page.session, received.id, waiting.match.filing), said)

    def _change(self) -> None:
        FilingDialog(self, self.page.session, self.page.jobs, self.table.current[1]).accepted.connect(self.page.refresh)

    def _ask_dismiss(self) -> None:
        received = self.table.current[0]

        def dismiss(reason: str) -> None:
            said = f"Row {received.id} is dismissed."
            self._settle(received, lambda: lab_inbox.dismiss(self.page.session, received.id, reason), said)

        warning = "\nIt may be a cancer, and nobody will chase it." * received.may_be_cancer
        text = f"ID {received.row['patient id']}: {received.row.brief}{warning}"
        Question(self, "Dismiss this row?", text, "Dismiss", dismiss, prompt="Reason, such as not of the breast")

    def _reopen(self) -> None:
        received = self.table.current[0]
        self._settle(
            received, lambda: lab_inbox.reopen(self.page.session, received.id), f"Row {received.id} waits again."
        )

    def _settle(self, received: Received, work: Callable[[], object], said: str) -> None:
        def done(_: object) -> None:
            self.page.said.emit(said)
            self.page.refresh()

        # Until the next row is on screen, a second press must do nothing.
        for action in (self.confirm, self.change, self.dismiss):
            action.setEnabled(False)
        write = Write(f"Row {received.id} of the pathology inbox was not settled", None, ("inbox", received.id), False)
        self.page.jobs.run(self, lambda _: work(), done, lambda _: self.refresh(), write=write)

    def _set_up(self) -> None:
        LaboratoryDialog(self, self.page.session, self.page.jobs).accepted.connect(self.refresh)

    def _ask_file(self) -> None:
        ask_which_to_open(self, "Import pathology", "Tables (*.csv *.xlsx *.tsv *.txt)", self.preview)
