"""Enter or remove the pathology of one lesion."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from cadx.app.clinic import pathology
from cadx.app.session import Session
from cadx.domain.clinic.lab_results import PROCEDURES
from cadx.domain.errors import BadInputError, describe
from cadx.domain.progress import Progress
from cadx.domain.study import Study
from cadx.ui.clinic.pathology_form import ResultForm
from cadx.ui.failures import Write
from cadx.ui.jobs import Jobs
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, row
from cadx.ui.widgets.dialogs import ConfirmingDialog, Question
from cadx.ui.widgets.table import Columns, Table

_COLUMNS: Columns = {
    "Taken": lambda entry: entry.date,
    "Side": lambda entry: entry.side,
    "Result": lambda entry: entry.result,
    "Size, mm": lambda entry: entry.size_mm and f"{entry.size_mm:g}",
    "Nodes": lambda entry: entry.positive_nodes,
    "Diagnosis": lambda entry: entry.diagnosis,
}


class PathologyDialog(ConfirmingDialog):
    """Enters and lists one lesion's pathology.

    Opens itself. An empty track is for a result that belongs to no reported lesion, such as one found elsewhere.
    """

    changed = Signal()

    def __init__(self, parent: QWidget, session: Session, jobs: Jobs, study_id: int, track: str) -> None:
        super().__init__(parent)
        self.session, self.jobs, self.study_id, self.track = session, jobs, study_id, track
        self.setWindowTitle("Pathology")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(720, 560)
        self.patient, self.lesion = label(style="title", wrap=True), label(wrap=True)
        self.problem = label(style="danger", wrap=True)
        self.table = Table(_COLUMNS, "No result yet. Enter one below.")
        self.form = ResultForm()
        self.diagnosis, self.specimen = QLineEdit(placeholderText="Optional"), QLineEdit(placeholderText="Optional")
        self.procedure = Choice([("Not known", ""), *((name.replace("fna", "FNA"), name) for name in PROCEDURES)])
        self.add, self.remove = button("Add result", self._add, "primary"), button("Remove…", self._ask, "danger")
        self._study: Study | None = None
        self.form.rows.addRow("Procedure", row(self.procedure, label("Specimen number"), self.specimen))
        self.form.rows.addRow("Laboratory's words", self.diagnosis)
        self.form.rows.setRowVisible(self.form.side, not track)
        close = keyless(button("Close", self.accept))
        buttons = row(keyless(self.remove), None, label("Ctrl+Enter adds", "muted"), close, keyless(self.add))
        self.setLayout(
            column(self.patient, self.lesion, self.table, self.form, self.problem, buttons, margin=16, spacing=8)
        )
        for signal in (self.table.selected, self.form.changed):
            signal.connect(self._enable)
        self._enable()
        self._load()
        self.form.day.setFocus()
        self.confirming = self.add
        self.open()

    def _enable(self) -> None:
        self.add.setEnabled(bool(self.patient.text() and self.form.is_filled))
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
        self.form.offer_to_amend(results)
        self.table.show_rows(results)

    def _add(self) -> None:
        try:
            day, result, side, size_mm, nodes, amends = self.form.typed()
        except BadInputError as error:
            self._fail(error)
            return
        words, specimen, procedure = self.diagnosis.text(), self.specimen.text(), str(self.procedure.value)

        def work(_: Progress) -> None:
            pathology.enter(
                *(self.session, self.study_id, self.track, day, result, words, side),
                specimen=specimen,
                procedure=procedure,
                size_mm=size_mm,
                positive_nodes=nodes,
                amends=amends,
            )

        def done(_: None) -> None:
            self.form.clear()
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
