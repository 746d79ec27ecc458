"""Change how a row of the inbox is filed, and store it."""

from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from cadx.app.clinic import lab_inbox, pathology
from cadx.app.clinic.lab_inbox import Waiting
from cadx.app.session import Session
from cadx.domain.clinic.lab_lesions import NO_LESION
from cadx.domain.clinic.lab_matching import Filing
from cadx.domain.clinic.lab_patients import Chart
from cadx.domain.clinic.lab_rows import LabRow
from cadx.domain.errors import BadInputError, describe
from cadx.ui.clinic.pathology_form import ResultForm
from cadx.ui.failures import Write
from cadx.ui.jobs import Jobs
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, row
from cadx.ui.widgets.dialogs import ConfirmingDialog

_FIRST = ("diagnosis", "result", "code", "site", "side")


def as_written(lab_row: LabRow) -> str:
    """List a row's cells, its findings first."""
    names = dict.fromkeys([*_FIRST, *lab_row.cells])
    return "\n".join(f"{name.capitalize().replace(' id', ' ID')}: {lab_row[name]}" for name in names if lab_row[name])


class FilingDialog(ConfirmingDialog):
    """Opens itself, filled with the row's proposal."""

    def __init__(self, parent: QWidget, session: Session, jobs: Jobs, waiting: Waiting) -> None:
        super().__init__(parent)
        self.session, self.jobs, self.row_id = session, jobs, waiting.received.id
        self.setWindowTitle("File a laboratory's row")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(780, 600)
        self.form, self.patient, self.lesion = ResultForm(), Choice(), Choice()
        self.number = QLineEdit(placeholderText="Another patient's ID or accession number")
        self.problem = label(style="danger", wrap=True)
        self.store = keyless(button("Store", self._store, "primary"))
        self.form.rows.insertRow(0, "Patient", self.patient)
        self.form.rows.insertRow(1, "", row(self.number, keyless(button("Find", self._find))))
        self.form.rows.insertRow(2, "Lesion", self.lesion)
        written = keyless(QPlainTextEdit(as_written(waiting.received.row), readOnly=True))
        buttons = row(label("Ctrl+Enter stores", "muted"), None, keyless(button("Cancel", self.reject)), self.store)
        why = label(waiting.why, "warning", wrap=True)
        self.setLayout(column(written, why, self.form, self.problem, buttons, margin=16, spacing=8))
        self.patient.currentIndexChanged.connect(self._offer_lesions)
        self.number.returnPressed.connect(self._find)
        for signal in (self.lesion.currentIndexChanged, self.form.changed):
            signal.connect(self._enable)
        filing = waiting.match.filing
        self.form.day.setText(str(filing.date or ""))
        self.form.outcome.choose(filing.result)
        self.form.side.choose(filing.side)
        self.form.size_mm.setText(f"{filing.size_mm:g}" if filing.size_mm else "")
        self.form.nodes.setText("" if filing.positive_nodes is None else str(filing.positive_nodes))
        self._offer_patients(waiting)
        fields = {"patient": self.number, "date": self.form.day, "result": self.form.outcome, "lesion": self.lesion}
        fields[next(iter(filing.lacking), "result")].setFocus()
        self.confirming = self.store
        self.open()

    def _offer_patients(self, waiting: Waiting) -> None:
        self.problem.clear()
        self.patient.offer([("Choose…", None), *((str(chart), chart) for chart in waiting.match.whose.candidates)])
        self.patient.choose(waiting.chart)
        self.lesion.choose(waiting.match.filing.track)
        self.form.amends.choose(waiting.match.filing.replaces)

    def _offer_lesions(self) -> None:
        chart = cast(Chart | None, self.patient.value)
        lesions = [(str(one), one.lesion.track) for one in chart.latest] if chart else []
        self.lesion.offer([("Choose…", None), *lesions, ("no reported lesion", NO_LESION)])
        self.form.offer_to_amend(chart.results if chart else [])

    def _enable(self) -> None:
        self.form.side.setEnabled(self.lesion.value == NO_LESION)
        self.store.setEnabled(bool(self.patient.value and self.form.is_filled) and self.lesion.value is not None)

    def _find(self) -> None:
        session, number = self.session, self.number.text().strip()

        def work(_: object) -> Waiting:
            return lab_inbox.propose(session, self.row_id, pathology.study_of(session, number))

        if number:
            self.store.setEnabled(False)
            self.jobs.run(self, work, self._offer_patients, self._fail)

    def _store(self) -> None:
        try:
            day, result, side, size_mm, nodes, amends = self.form.typed()
        except BadInputError as error:
            self._fail(error)
            return
        patient, track = cast(Chart, self.patient.value).row_id, cast(str, self.lesion.value)
        filing = Filing(patient, day, result, track, side, size_mm, nodes, amends)
        write = Write(f"Row {self.row_id} of the pathology inbox was not settled", None, ("inbox", self.row_id), False)
        self.store.setEnabled(False)
        self.jobs.run(
            self,
            lambda _: lab_inbox.confirm(self.session, self.row_id, filing),
            lambda _: self.accept(),
            self._fail,
            write=write,
        )

    def _fail(self, error: Exception) -> None:
        self.problem.setText(describe(error))
        self._enable()
