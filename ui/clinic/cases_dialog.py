"""The studies behind one figure of the statistics."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog

from cadx.domain.clinic.outcomes import StudySummary
from cadx.ui.widgets.blocks import button, column, label, row
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.table import Columns, Table

_CASE_COLUMNS: Columns = {
    "Exam": lambda case: case.date,
    "Patient": lambda case: case.patient_name,
    "ID": lambda case: case.patient_id,
    "Accession": lambda case: case.accession,
    "Category": lambda case: case.category,
    "Reader": lambda case: case.reader,
}


class CasesDialog(QDialog):
    def __init__(self, page: Page, title: str, cases: list[StudySummary]) -> None:
        super().__init__(page)
        self.setWindowTitle("Cases")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(820, 480)
        self.table = Table(_CASE_COLUMNS, "These patients were erased since the count.")
        self.table.show_rows(cases)
        self.table.opened.connect(self.accept)
        self.table.opened.connect(lambda case: page.study_chosen.emit(case.study))
        foot = row(label(f"{len(cases):,} studies. Enter opens one.", "muted"), None, button("Close", self.reject))
        self.setLayout(column(label(title, "heading"), self.table, foot, margin=12))
        self.open()
