"""The fields of a result, which entering one and filing a laboratory's row share."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple, cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from cadx.domain.clinic.lab_results import LabResult
from cadx.domain.clinic.lab_rows import read_nodes, read_size
from cadx.domain.clinic.outcomes import MALIGNANT, Result
from cadx.domain.lesion import Side
from cadx.domain.written_dates import read_date
from cadx.ui.widgets.blocks import Choice, label, row

RESULTS = {
    Result.INADEQUATE: "Normal tissue or inadequate (B1)",
    Result.BENIGN: "Benign (B2)",
    Result.HIGH_RISK: "High risk: atypia, LCIS, radial scar (B3)",
    Result.SUSPICIOUS: "Suspicious (B4)",
    Result.DCIS: "Ductal carcinoma in situ (B5a)",
    Result.INVASIVE: "Invasive carcinoma (B5b)",
    Result.MALIGNANT: "Malignant, invasion not assessable (B5c)",
    Result.OTHER_MALIGNANT: "Other malignancy: lymphoma, sarcoma, metastasis",
}


class Typed(NamedTuple):
    day: date
    result: Result
    side: Side | None
    size_mm: float | None
    positive_nodes: int | None
    amends: int | None


class ResultForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        # Neither has a default: a result or date that nobody chose would close a follow-up.
        self.outcome = Choice([("Choose…", None), *((words, result) for result, words in RESULTS.items())])
        self.day = QLineEdit(placeholderText="YYYY-MM-DD")
        self.side = Choice([("Not known", None), *((side.title(), side) for side in Side)])
        self.size_mm, self.nodes = QLineEdit(placeholderText="Optional"), QLineEdit(placeholderText="Such as 0 or 2/14")
        self.amends = Choice()
        self.rows = QFormLayout(self)
        self.rows.setContentsMargins(0, 0, 0, 0)
        self.rows.addRow("Tissue taken on", self.day)
        self.rows.addRow("Result", self.outcome)
        self.rows.addRow("Side", self.side)
        self.rows.addRow("Tumour size in mm", row(self.size_mm, label("Positive nodes"), self.nodes))
        self.rows.addRow("It is", self.amends)
        self.outcome.currentIndexChanged.connect(self._take_change)
        self.day.textChanged.connect(self._take_change)
        self.offer_to_amend([])
        self._take_change()

    @property
    def is_filled(self) -> bool:
        return bool(self.outcome.value and self.day.text().strip())

    def offer_to_amend(self, results: Sequence[LabResult]) -> None:
        earlier = ((f"An amendment of {one.result}, {one.side or 'no side'}, of {one.date}", one.id) for one in results)
        self.amends.offer([("A result of its own", None), *earlier])
        self.rows.setRowVisible(self.amends, bool(results))

    def typed(self) -> Typed:
        """Read the fields, or raise BadInputError."""
        size, is_cancer = self.size_mm.text().strip(), self.outcome.value in MALIGNANT
        return Typed(
            read_date(self.day.text()),
            cast(Result, self.outcome.value),
            cast(Side | None, self.side.value),
            read_size(f"{size} mm" if size[-1:].isdigit() else size) if is_cancer else None,
            read_nodes(self.nodes.text().strip()) if is_cancer else None,
            cast(int | None, self.amends.value),
        )

    def clear(self) -> None:
        for line in self.findChildren(QLineEdit):
            line.clear()
        for choice in self.findChildren(Choice):
            choice.setCurrentIndex(0)

    def _take_change(self) -> None:
        for line in (self.size_mm, self.nodes):
            line.setEnabled(self.outcome.value in MALIGNANT)
        self.changed.emit()
