"""What to export, and where."""

from pathlib import Path
from typing import NamedTuple, cast

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QWidget

from cadx.app.research.cohort import Cohort, parse_categories, parse_dates
from cadx.app.research.scope import Layout, Scope
from cadx.domain.errors import BadInputError
from cadx.ui.widgets.blocks import Choice, Part, button, column, label, row


class Request(NamedTuple):
    """What the form asks for. None leaves a choice as the project has it."""

    cohort: Cohort | None
    plain: bool | None
    free_text: bool | None
    nnunet: bool | None
    coco: bool | None

    def layouts(self, kept: Scope) -> list[Layout]:
        asked = {Layout.NNUNET: self.nnunet, Layout.COCO: self.coco}
        return [layout for layout, wanted in asked.items() if wanted or (wanted is None and layout in kept.layouts)]


class ExportForm(QWidget):
    changed = Signal()
    # Another folder or project was named.
    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setFixedWidth(260)
        self.folder = QLineEdit(placeholderText="An empty folder, or an earlier export")
        self.project = QLineEdit(placeholderText="Optional")
        self.dates = QLineEdit(placeholderText="Such as 20250101-20251231")
        self.categories = QLineEdit(placeholderText="Such as 3, 4, 5")
        self.accessions = QLineEdit(placeholderText="CSV or xlsx")
        self.pathology = Choice(
            [("With or without", None), ("Any result", "any"), ("Benign", "benign"), ("Malignant", "malignant")]
        )
        self.archive = Choice([("Only studies already here", None)])
        self.everything = QCheckBox("Every study in the workspace")
        self.plain = QCheckBox("Leave out dates, age and sex")
        self.free_text = QCheckBox("Keep reports' free text, to review")
        self.nnunet, self.coco = QCheckBox("nnU-Net layout"), QCheckBox("COCO layout")
        self._kept = (self.plain, self.free_text, self.nnunet, self.coco)
        self._touched: set[QCheckBox] = set()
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
        boxes = (self.everything, self.plain, self.free_text, row(self.nnunet, self.coco))
        self.setLayout(column(*parts, *boxes, spacing=8))
        for line in (self.folder, self.project, self.dates, self.categories, self.accessions):
            line.textChanged.connect(self.changed)
        for line in (self.folder, self.project):
            line.editingFinished.connect(self.moved)
        for signal in (self.pathology.activated, self.archive.activated, self.everything.toggled):
            signal.connect(self.changed)
        for box in self._kept:
            box.toggled.connect(self._touch)

    def _touch(self) -> None:
        self._touched.add(cast(QCheckBox, self.sender()))
        self.changed.emit()

    def show_kept(self, scope: Scope) -> None:
        """Tick the boxes as a project has them, but for those that the user has set herself."""
        ticks = (not scope.modified_dates, scope.free_text, *(layout in scope.layouts for layout in Layout))
        for box, tick in zip(self._kept, ticks, strict=True):
            if box not in self._touched:
                with QSignalBlocker(box):
                    box.setChecked(tick)

    def offer_archives(self, names: list[str]) -> None:
        chosen = self.archive.value
        self.archive.offer([("Only studies already here", None), *((name, name) for name in names)])
        self.archive.choose(chosen if chosen in names else None)

    @property
    def place(self) -> tuple[Path, str | None] | None:
        """The folder and the project's name, once a folder is given."""
        folder = self.folder.text().strip()
        return (Path(folder).expanduser(), self.project.text().strip() or None) if folder else None

    def request(self) -> Request:
        dates, categories, listed = (line.text().strip() for line in (self.dates, self.categories, self.accessions))
        cohort = Cohort(
            *(parse_dates(dates) if dates else (None, None)),
            parse_categories(categories) if categories else (),
            cast(str | None, self.pathology.value),
            Path(listed).expanduser() if listed else None,
            cast(str | None, self.archive.value),
        )
        is_narrowed = cohort != Cohort()
        if is_narrowed and self.everything.isChecked():
            raise BadInputError("Every study is ticked, but a condition is given too. Clear one of them.")
        ticks = (box.isChecked() if box in self._touched else None for box in self._kept)
        return Request(cohort if is_narrowed or self.everything.isChecked() else None, *ticks)

    def _choose_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Export to"):
            self.folder.setText(chosen)
            self.moved.emit()

    def _choose_list(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self, "Accession list", filter="Tables (*.csv *.txt *.xlsx)")[0]:
            self.accessions.setText(chosen)
