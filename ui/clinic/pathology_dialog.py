"""Enter or remove the pathology of one lesion."""

from typing import cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QWidget

from cadx.app.clinic import pathology
from cadx.app.session import Session
from cadx.domain.clinic.lab_words import read_date
from cadx.domain.clinic.outcomes import Result
from cadx.domain.errors import describe
from cadx.domain.lesion import Side
from cadx.domain.progress import Progress
from cadx.domain.study import Study
from cadx.ui.failures import Write
from cadx.ui.jobs import Jobs
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, row
from cadx.ui.widgets.dialogs import Question
from cadx.ui.widgets.keys import is_confirmation
from cadx.ui.widgets.table import Columns, Table

_RESULTS = {
    Result.INADEQUATE: "Normal tissue or inadequate",
    Result.BENIGN: "Benign",
    Result.HIGH_RISK: "High risk (atypia, LCIS, radial scar)",
    Result.SUSPICIOUS: "Suspicious",
    Result.MALIGNANT: "Malignant, invasion not assessable",
    Result.DCIS: "Ductal carcinoma in situ",
    Result.INVASIVE: "Invasive carcinoma",
    Result.OTHER_MALIGNANT: "Other malignancy (lymphoma, sarcoma, metastasis)",
}
_COLUMNS: Columns = {
    "Taken": lambda entry: entry.date,
    "Side": lambda entry: entry.side,
    "Result": lambda entry: entry.result,
    "Diagnosis": lambda entry: entry.diagnosis,
}


class PathologyDialog(QDialog):
    """Enters and lists one lesion's pathology.

    Opens itself. An empty track is for a result that belongs to no reported lesion, such as one found elsewhere.
    """

    changed = Signal()

    def __init__(self, parent: QWidget, session: Session, jobs: Jobs, study_id: int, track: str) -> None:
        super().__init__(parent)
        self.session, self.jobs, self.study_id, self.track = session, jobs, study_id, track
        self.setWindowTitle("Pathology")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(680, 460)
        self.patient, self.lesion = label(style="title", wrap=True), label(wrap=True)
        self.problem = label(style="danger", wrap=True)
        self.table = Table(_COLUMNS, "No result yet. Enter one below.")
        # Neither has a default: a result or date that nobody chose would close a follow-up.
        self.outcome = Choice([("Choose…", None), *((words, result) for result, words in _RESULTS.items())])
        self.day, self.diagnosis = QLineEdit(placeholderText="YYYY-MM-DD"), QLineEdit(placeholderText="Optional")
        self.side = Choice([("Not known", None), *((side.title(), side) for side in Side)])
        self.add, self.remove = button("Add result", self._add, "primary"), button("Remove…", self._ask, "danger")
        self._study: Study | None = None
        form = QFormLayout()
        form.addRow("Tissue taken on", self.day)
        form.addRow("Result", self.outcome)
        form.addRow("Side", self.side)
        form.addRow("Laboratory's words", self.diagnosis)
        form.setRowVisible(self.side, not track)
        close = keyless(button("Close", self.accept))
        buttons = row(keyless(self.remove), None, label("Ctrl+Enter adds", "muted"), close, keyless(self.add))
        self.setLayout(column(self.patient, self.lesion, self.table, form, self.problem, buttons, margin=16, spacing=8))
        for signal in (self.table.selected, self.outcome.currentIndexChanged, self.day.textChanged):
            signal.connect(self._enable)
        self._enable()
        self._load()
        self.day.setFocus()
        self.open()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_confirmation(event):
            self.add.click()
        else:
            super().keyPressEvent(event)

    def _enable(self) -> None:
        self.add.setEnabled(bool(self.patient.text() and self.outcome.value and self.day.text().strip()))
        self.remove.setEnabled(self.table.current is not None)

    def _load(self) -> None:
        self.jobs.run(
            self, lambda _: pathology.subject(self.session, self.study_id, self.track), self._show, self._fail
        )

    def _show(self, subject: pathology.Subject) -> None:
        study, lesion, results = subject
        self._study = study
        self.patient.setText(f"{study.patient.display_name} · {study.patient.patient_id or 'no ID'}")
        about = f"{lesion.name.capitalize()}, category {lesion.category} on {study.date}" if lesion else ""
        self.lesion.setText(about or "Results that belong to no reported lesion. They close no follow-up.")
        self.table.show_rows(results)

    def _add(self) -> None:
        typed, words = self.day.text(), self.diagnosis.text()
        result, side = cast(Result, self.outcome.value), cast(Side | None, self.side.value)

        def work(_: Progress) -> None:
            day = read_date(typed)
            pathology.enter(self.session, self.study_id, self.track, day, result, words, side)

        def done(_: None) -> None:
            self.day.clear()
            self.diagnosis.clear()
            self.outcome.choose(None)
            self._after(None)

        self.jobs.run(self, work, done, self._fail, write=self._write("The result was not saved"))

    def _ask(self) -> None:
        def remove(_: str) -> None:
            write = self._write("The result was not removed")
            self.jobs.run(
                self, lambda _: pathology.remove(self.session, entry.id), self._after, self._fail, write=write
            )

        entry = self.table.current
        text = f"{entry.result.capitalize()}, taken on {entry.date}. A follow-up that it closed opens again."
        Question(self, "Remove this result?", text, "Remove", remove)

    def _write(self, failure: str) -> Write:
        return Write(failure, self._study, (failure, self.study_id, self.track), repeatable=False)

    def _after(self, _: None) -> None:
        self.problem.clear()
        self.changed.emit()
        self._load()

    def _fail(self, error: Exception) -> None:
        self.problem.setText(describe(error))
