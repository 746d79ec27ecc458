"""The preview of a laboratory's file, before anything is stored."""

from collections import Counter
from pathlib import Path
from typing import cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from cadx.app.clinic import lab_import, laboratories
from cadx.app.clinic.lab_import import Line
from cadx.app.session import Session
from cadx.domain.clinic.lab_matching import Fit, Match
from cadx.domain.clinic.lab_profile import Laboratory
from cadx.domain.errors import describe
from cadx.ui import theme
from cadx.ui.clinic.pathology_laboratory import DATE_ORDERS, LaboratoryDialog
from cadx.ui.clinic.pathology_table import ChordlessTable
from cadx.ui.failures import Write
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, row
from cadx.ui.widgets.dialogs import ConfirmingDialog
from cadx.ui.widgets.table import Columns

_COLUMNS: Columns = {
    "Row": lambda match: match.specimen.row.label,
    "Fit": lambda match: match.fit,
    "ID": lambda match: match.specimen.row["patient id"],
    "Patient": lambda match: match.whose.chart and match.whose.chart.patient.display_name,
    "Taken": lambda match: match.filing.date or match.specimen.row.written_date,
    "Side": lambda match: match.filing.side,
    "Result": lambda match: "" if match.fit.waits else match.filing.result,
    "The laboratory's words": lambda match: match.specimen.row.brief,
}


def _colour(match: Match) -> str | None:
    if match.fit.waits:
        return theme.DANGER if match.specimen.reading.may_be_cancer else theme.WARNING
    return None if match.fit in (Fit.MATCHED, Fit.AMENDED) else theme.MUTED


def _counts(lines: list[Line]) -> tuple[int, int]:
    """Count the rows that are stored, and those that wait."""
    fits = Counter(line.match.fit for line in lines)
    return fits[Fit.MATCHED] + fits[Fit.AMENDED], sum(count for fit, count in fits.items() if fit.waits)


class PathologyImport(ConfirmingDialog):
    # Says what was done.
    imported = Signal(str)

    def __init__(self, parent: QWidget, session: Session, jobs: Jobs, path: Path) -> None:
        super().__init__(parent)
        self.session, self.jobs, self.path = session, jobs, path
        self.setWindowTitle("Import pathology")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1200, 600)
        self.table = ChordlessTable(_COLUMNS, colour=_colour)
        self.counts, self.detail = label(wrap=True), label(wrap=True)
        self.laboratory, self.order = keyless(Choice()), keyless(Choice(DATE_ORDERS))
        self.laboratory.setMinimumContentsLength(18)
        self.order.setMinimumContentsLength(15)
        self.store = keyless(button("Import (Ctrl+Enter)", self._store, "primary"))
        self.table.selected.connect(self._describe)
        self.laboratory.activated.connect(self._preview)
        self.order.activated.connect(self._preview)
        whose = (label("Laboratory", "muted"), self.laboratory, keyless(button("Set up…", self._set_up)))
        top = row(label(path.name, "heading"), None, *whose, label("Dates", "muted"), self.order)
        foot = row(None, keyless(button("Cancel", self.reject)), self.store)
        self.setLayout(column(top, self.counts, self.table, self.detail, foot, margin=14, spacing=8))
        self._load()
        self.confirming = self.store
        self.open()

    @property
    def _chosen(self) -> Laboratory:
        laboratory = cast(Laboratory | None, self.laboratory.value) or Laboratory()
        return laboratory.but(dates=self.order.value or laboratory.dates)

    def _load(self) -> None:
        def offer(kept: list[Laboratory]) -> None:
            self.laboratory.offer([("None", Laboratory()), *((one.name, one) for one in kept)])
            same = (place for place, one in enumerate(kept, 1) if one.name == name or len(kept) == 1)
            self.laboratory.setCurrentIndex(next(same, 0))
            self._preview()

        name = self._chosen.name
        self._wait("Reading…")
        self.jobs.run(self, lambda _: laboratories.list_laboratories(self.session), offer, self._fail)

    def _set_up(self) -> None:
        LaboratoryDialog(self, self.session, self.jobs, self._chosen.name).accepted.connect(self._load)

    def _wait(self, text: str) -> None:
        self.counts.setText(text)
        for part in (self.store, self.laboratory, self.order):
            part.setEnabled(False)

    def _preview(self) -> None:
        session, path, laboratory = self.session, self.path, self._chosen
        self.table.show_rows([])
        self._wait("Reading…")
        self.jobs.run(
            self, lambda p: lab_import.preview(session, path, laboratory, p), self._show, self._fail, lane=Lane.LONG
        )

    def _show(self, lines: list[Line]) -> None:
        stored, waiting = _counts(lines)
        self.counts.setText(
            f"To store: {stored:,}. To wait in the inbox for a person: {waiting:,}. "
            f"Known already: {len(lines) - stored - waiting:,}. Nothing is stored yet."
        )
        for part in (self.store, self.laboratory, self.order):
            part.setEnabled(True)
        matches = (line.match for line in lines)
        self.table.show_rows(
            sorted(matches, key=lambda one: (not one.fit.waits, not one.specimen.reading.may_be_cancer))
        )

    def _describe(self) -> None:
        match: Match | None = self.table.current
        self.detail.setText(f"{match.specimen.row.words[:600]}\n{match.why}" if match else "")

    def _store(self) -> None:
        def done(lines: list[Line]) -> None:
            self.imported.emit("Pathology results stored: {:,}. Waiting in the inbox: {:,}.".format(*_counts(lines)))
            self.accept()

        session, path, laboratory = self.session, self.path, self._chosen
        self._wait("Importing…")
        write = Write("The laboratory's file was not imported", None, ("pathology file", path), repeatable=False)
        self.jobs.run(
            self,
            lambda p: lab_import.import_file(session, path, laboratory, p),
            done,
            self._fail,
            lane=Lane.LONG,
            write=write,
        )

    def _fail(self, error: Exception) -> None:
        self.counts.setText(describe(error))
        self.laboratory.setEnabled(True)
        self.order.setEnabled(True)
