"""Import past reports from a table, after a preview, and remove an import that was a mistake."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QWidget

from cadx.app.clinic import past_reports
from cadx.app.session import Session
from cadx.domain.clinic.past_reports import PastReport, Standing
from cadx.domain.dates import local_minute
from cadx.domain.errors import describe
from cadx.domain.report import Indication
from cadx.domain.written_dates import DateOrder
from cadx.ui import theme
from cadx.ui.failures import Write
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, row
from cadx.ui.widgets.dialogs import Question, ask_which_to_open
from cadx.ui.widgets.table import Columns, Table

_COLOURS = {Standing.NEW: theme.TEXT, Standing.FAILED: theme.DANGER}
_COLUMNS: Columns = {
    "Rows": lambda report: ", ".join(report.rows),
    "Standing": lambda report: report.standing,
    "ID": lambda report: report.patient.patient_id,
    "Patient": lambda report: report.patient.display_name,
    "Exam": lambda report: report.exam and report.exam.date,
    "Indication": lambda report: report.exam and report.exam.indication,
    "Findings": lambda report: report.findings,
    "Remark": lambda report: report.remark,
}
_EMPTY = (
    "Choose a CSV or xlsx table of reports from before cadx. They give recalls, and count in the audit.\n\n"
    "It needs the columns Patient ID, Name, Exam date and Category, with a row for each exam or lesion.\n"
    "It may have Birth date, Accession, Side, Indication, Reader, Management, Recheck date, Place and Size."
)


class PastReportsDialog(QDialog):
    changed = Signal()

    def __init__(self, parent: QWidget, session: Session, jobs: Jobs, may_remove: bool) -> None:
        super().__init__(parent)
        self.session, self.jobs, self.may_remove = session, jobs, may_remove
        self.path: Path | None = None
        self.reports: list[PastReport] = []
        self.setWindowTitle("Past reports")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1180, 600)
        self.table = Table(_COLUMNS, _EMPTY, lambda report: _COLOURS.get(report.standing, theme.MUTED))
        self.counts, self.detail = label(wrap=True), label(wrap=True)
        self.order = Choice([("Dates: as the table shows", None), *((f"Dates: {way}", way) for way in DateOrder)])
        usual = ((f"No indication means {kind}", kind) for kind in Indication)
        self.indication = Choice([("No indication: not audited", None), *usual])
        self.imports = Choice()
        self.imports.setMinimumContentsLength(46)
        self.choose = button("Choose a table…", self._ask_file)
        self.remove = keyless(button("Remove this import…", self._ask_remove))
        self.store = keyless(button("Import", self._store, "primary"))
        self.store.setEnabled(False)
        self.table.selected.connect(
            lambda: self.detail.setText(self.table.current.remark if self.table.current else "")
        )
        for choice in (self.order, self.indication):
            choice.setMinimumContentsLength(26)
            choice.activated.connect(self._preview)
        top = row(self.choose, None, self.order, self.indication)
        foot = row(self.imports, self.remove, None, keyless(button("Close", self.reject)), self.store)
        self.setLayout(column(top, self.counts, self.table, self.detail, foot, margin=14, spacing=8))
        self._offer([])
        self._list_imports()
        self.open()

    def read(self, path: Path) -> None:
        self.path = path
        self._preview()

    def _ask_file(self) -> None:
        ask_which_to_open(self, "Past reports", "Tables (*.csv *.tsv *.txt *.xlsx);;All files (*)", self.read)

    def _preview(self) -> None:
        if self.path:
            order, usual = cast(DateOrder | None, self.order.value), cast(Indication | None, self.indication.value)
            self.table.show_rows([])
            self._wait("Reading…")
            work = partial(past_reports.preview, self.session, self.path, order, usual)
            self.jobs.run(self, work, self._show, self._fail, lane=Lane.LONG)

    def _wait(self, doing: str) -> None:
        self.counts.setText(doing)
        for control in (self.choose, self.order, self.indication, self.remove, self.store):
            control.setEnabled(False)

    def _say(self, text: str) -> None:
        self.counts.setText(text)
        for control in (self.choose, self.order, self.indication, self.remove):
            control.setEnabled(True)

    def _fail(self, error: Exception) -> None:
        self._say(describe(error))
        self._list_imports()

    def _show(self, reports: list[PastReport]) -> None:
        self.reports, counts = reports, Counter(report.standing for report in reports)
        found = ", ".join(f"{counts[standing]:,} {standing}" for standing in Standing if counts[standing])
        self._say(f"Exams in {self.path and self.path.name}: {found}. Nothing is stored yet.")
        self.store.setText(f"Import {counts[Standing.NEW]:,} new")
        self.store.setEnabled(counts[Standing.NEW] > 0)
        self.table.show_rows(sorted(reports, key=lambda report: report.standing is not Standing.FAILED))

    def _store(self) -> None:
        def done(reports: list[PastReport]) -> None:
            added = sum(report.standing is Standing.NEW for report in reports)
            failed = [report for report in reports if report.standing is Standing.FAILED]
            left = " The exams below were not: mend their rows, and import the table again." if failed else ""
            self._changed(f"Imported {added:,} past reports.{left}", failed)

        self._wait("Importing…")
        write = Write("Not all past reports were imported", None, ("past reports", self.path))
        work = partial(past_reports.import_reports, self.session, self.reports)
        self.jobs.run(self, work, done, self._fail, lane=Lane.LONG, write=write)

    def _changed(self, text: str, left: list[PastReport]) -> None:
        self._say(text)
        self.store.setText("Import")
        self.table.show_rows(left)
        self._list_imports()
        self.changed.emit()

    def _list_imports(self) -> None:
        self.jobs.run(self, lambda _: past_reports.list_imports(self.session), self._offer)

    def _offer(self, imports: list[past_reports.Import]) -> None:
        self.imports.offer(
            (f"{local_minute(one.imported_at)}: {one.reports:,} reports, {one.first_exam} to {one.last_exam}", one.id)
            for one in imports
        )
        self.imports.setVisible(bool(imports))
        self.remove.setVisible(bool(imports) and self.may_remove)

    def _ask_remove(self) -> None:
        def done(counts: tuple[int, int]) -> None:
            kept = f" {counts[1]:,} pathology results are now under no lesion." if counts[1] else ""
            self._changed(f"Removed {counts[0]:,} past reports.{kept}", [])

        def remove(chosen: int, _: str) -> None:
            self._wait("Removing…")
            write = Write("The past reports were not removed", None, ("past reports", chosen), repeatable=False)
            self.jobs.run(
                self, lambda _: past_reports.remove_import(self.session, chosen), done, self._fail, write=write
            )

        if isinstance(chosen := self.imports.value, int):
            text = f"{self.imports.currentText()}. Their follow-ups, and the notes on those, go too. Pathology is kept."
            Question(self, "Remove these past reports?", text, "Remove", partial(remove, chosen))
