"""The preview of a laboratory's file, in which ambiguous rows can be settled before anything is stored."""

from collections import Counter
from pathlib import Path
from typing import cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QWidget

from cadx.app.clinic import pathology
from cadx.app.session import Session
from cadx.domain.clinic.lab_matching import Fit, Match, Reported
from cadx.domain.clinic.lab_words import DateOrder
from cadx.domain.errors import describe
from cadx.ui import theme
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, row
from cadx.ui.widgets.table import Columns, Table

_COLOURS = {Fit.MATCHED: theme.GOOD, Fit.KNOWN: theme.MUTED, Fit.AMBIGUOUS: theme.WARNING}
_COLUMNS: Columns = {
    "Row": lambda match: match.row,
    "Fit": lambda match: match.fit,
    "ID": lambda match: match.cells["patient id"],
    "Patient": lambda match: match.patient and match.patient.display_name,
    "Taken": lambda match: match.result.date if match.result else match.cells["biopsy date"],
    "Side": lambda match: match.result.side if match.result else match.cells["side"],
    "Result": lambda match: match.result.result if match.result else "",
    "Lesion, or why not": lambda match: match.why,
}


class PathologyImport(QDialog):
    imported = Signal(int)

    def __init__(self, parent: QWidget, session: Session, jobs: Jobs, path: Path) -> None:
        super().__init__(parent)
        self.session, self.jobs, self.path = session, jobs, path
        self.setWindowTitle("Import pathology")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1120, 600)
        self.matches: list[Match] = []
        self.table = Table(_COLUMNS, colour=lambda match: _COLOURS.get(match.fit, theme.DANGER))
        self.counts, self.detail = label(wrap=True), label(wrap=True)
        self.order = Choice([("Not said", None), *((order.capitalize(), order) for order in DateOrder)])
        self.lesion = Choice()
        self.lesion.setMinimumContentsLength(44)
        self.store = keyless(button("Import", self._store, "primary"))
        self.table.selected.connect(self._offer)
        self.order.activated.connect(self._preview)
        self.lesion.activated.connect(self._settle)
        top = row(label(path.name, "heading"), None, label("Dates such as 03/04/2026 are", "muted"), self.order)
        foot = row(self.lesion, None, button("Cancel", self.reject), self.store)
        self.setLayout(column(top, self.counts, self.table, self.detail, foot, margin=14, spacing=8))
        self._preview()
        self.open()

    def _preview(self) -> None:
        order = cast(DateOrder | None, self.order.value)
        self._show([])
        self.counts.setText("Reading…")
        self.order.setEnabled(False)
        self.jobs.run(
            self, lambda p: pathology.preview(self.session, self.path, order, p), self._show, self._fail, lane=Lane.LONG
        )

    def _show(self, matches: list[Match]) -> None:
        self.matches, counts = matches, Counter(match.fit for match in matches)
        found = ", ".join(f"{counts[fit]:,} {fit}" for fit in Fit if counts[fit])
        self.counts.setText(f"{found}. Only matched rows are imported; nothing is stored yet.")
        self.store.setText(f"Import {counts[Fit.MATCHED]:,} matched")
        self.store.setEnabled(counts[Fit.MATCHED] > 0)
        self.order.setEnabled(True)
        self.table.show_rows(sorted(matches, key=lambda match: match.settled), row_id=lambda match: match.row)

    def _offer(self) -> None:
        match: Match | None = self.table.current
        words = (match.why, match.cells["diagnosis"][:400]) if match else ()
        self.detail.setText("\n".join(filter(None, words)))
        self.lesion.setVisible(bool(match and match.result and match.fit is not Fit.KNOWN))
        choices = ((str(choice), choice) for choice in (match.choices if match else ()))
        self.lesion.offer([("File this result under…", ""), *choices, ("no reported lesion", None)])

    def _settle(self) -> None:
        chosen, match = self.lesion.value, self.table.current
        if chosen is None or isinstance(chosen, Reported):
            self._show([match.filed_under(chosen) if other is match else other for other in self.matches])

    def _store(self) -> None:
        def done(added: int) -> None:
            self.imported.emit(added)
            self.accept()

        matches = self.matches
        self.store.setEnabled(False)
        self.jobs.run(self, lambda _: pathology.import_matches(self.session, matches), done, self._fail)

    def _fail(self, error: Exception) -> None:
        self.counts.setText(describe(error))
        self.order.setEnabled(True)
