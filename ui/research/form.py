"""What to export, and where."""

from pathlib import Path
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QWidget

from cadx.app.research.cohort import Cohort, parse_categories
from cadx.deid.profile import Options
from cadx.domain.archive import date_range
from cadx.domain.errors import BadInputError
from cadx.ui.widgets.blocks import Choice, Part, button, column, label, row


class ExportForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setFixedWidth(260)
        self.folder = QLineEdit(placeholderText="An empty folder, or an earlier export")
        self.project = QLineEdit(placeholderText="Optional")
        self.dates = QLineEdit(placeholderText="All, or 20250101-20251231")
        self.categories = QLineEdit(placeholderText="All, or 3, 4, 5")
        self.accessions = QLineEdit(placeholderText="Optional: CSV or xlsx")
        self.pathology = Choice(
            [("With or without", None), ("Any result", "any"), ("Benign", "benign"), ("Malignant", "malignant")]
        )
        self.archive = Choice([("Only studies already here", None)])
        self.plain = QCheckBox("Leave out dates, age and sex")
        self.free_text = QCheckBox("Keep reports' free text, to review")
        fields: dict[str, Part] = {
            "Folder": row(self.folder, button("…", self._choose_folder)),
            "Project name": self.project,
            "Exam dates": self.dates,
            "Categories": self.categories,
            "Pathology": self.pathology,
            "Accession list": row(self.accessions, button("…", self._choose_list)),
            "Pull listed studies from": self.archive,
        }
        parts = (column(label(name, "muted"), part, spacing=2) for name, part in fields.items())
        self.setLayout(column(*parts, self.plain, self.free_text, spacing=9))
        for line in (self.folder, self.project, self.dates, self.categories, self.accessions):
            line.textChanged.connect(self.changed)
        for signal in (self.pathology.activated, self.archive.activated, self.plain.toggled, self.free_text.toggled):
            signal.connect(self.changed)

    def offer_archives(self, names: list[str]) -> None:
        chosen = self.archive.value
        self.archive.offer([("Only studies already here", None), *((name, name) for name in names)])
        self.archive.choose(chosen if chosen in names else None)

    def request(self) -> tuple[Path, str | None, Cohort, Options]:
        folder, listed = self.folder.text().strip(), self.accessions.text().strip()
        if not folder:
            raise BadInputError("Choose a folder for the export.")
        cohort = Cohort(
            *date_range(self.dates.text()),
            parse_categories(self.categories.text()),
            cast(str | None, self.pathology.value),
            Path(listed).expanduser() if listed else None,
            cast(str | None, self.archive.value),
        )
        retain = not self.plain.isChecked()
        options = Options(retain, retain, self.free_text.isChecked())
        return Path(folder).expanduser(), self.project.text().strip() or None, cohort, options

    def _choose_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Export to"):
            self.folder.setText(chosen)

    def _choose_list(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self, "Accession list", filter="Tables (*.csv *.txt *.xlsx)")[0]:
            self.accessions.setText(chosen)
