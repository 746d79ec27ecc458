"""The Patients page: find a record, hold it beside another, and mend who is who."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QSplitter

from cadx.app.admin import opt_out_register, patient_search
from cadx.app.admin.opt_out_register import Register
from cadx.app.admin.patient_search import PatientFile
from cadx.app.session import Session
from cadx.domain.dates import local_minute
from cadx.domain.errors import NotFoundError
from cadx.domain.names import folded
from cadx.domain.progress import Progress
from cadx.domain.study import PatientRecord
from cadx.ui.admin import record_panel
from cadx.ui.admin.patient_dialogs import PatientDialogs
from cadx.ui.admin.record_panel import RecordPanel
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, panel, row
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.table import Table

ALL, DUPLICATES, MIXED, OPTED_OUT = "All patients", "Likely duplicates", "Records that may mix women", "Opted out"
_EMPTY = {
    ALL: "No patient matches. Search by parts of a name, ID or accession number, or by a birth date.",
    DUPLICATES: "No two records look like one woman's.",
    MIXED: "No record seems to hold two women's studies.",
    OPTED_OUT: "Nobody here matches who has opted out. Add opt-outs from a table, or on a patient's record.",
}
_TYPING_MS = 200


class _Line(NamedTuple):
    record: PatientRecord
    # The record to show beside it.
    other: int | None = None
    note: str = ""


class PatientsPage(Page):
    # Told before a record changes, so that none of her studies stays open under its old identity.
    changing = Signal(int)
    erasing = Signal(int)

    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__(session, jobs)
        self.dialogs = PatientDialogs(self)
        # The record that stays on the right while others are looked up.
        self._held: int | None = None
        self.view = Choice((title, title) for title in _EMPTY)
        self.view.setMinimumContentsLength(max(map(len, _EMPTY)) - 4)
        self.view.activated.connect(lambda _: self.refresh())
        self.search = QLineEdit(placeholderText="Name, ID, accession number or birth date  (Ctrl+F)", maxLength=200)
        typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        typing.timeout.connect(self.refresh)
        self.search.textEdited.connect(lambda _: typing.start())
        self.search.returnPressed.connect(self.refresh)
        self.count, self.restored = label(style="muted"), label(style="warning", wrap=True)
        confirm = button("Confirm…", self.dialogs.confirm_opt_outs, "primary")
        self._banner = panel(row(self.restored, confirm, wide=self.restored))
        self._banner.hide()
        self.table = Table(
            {
                "Record": lambda line: f"P{line.record.id}",
                "Name": lambda line: line.record.patient.display_name,
                "ID": lambda line: line.record.patient.patient_id,
                "Issuer": lambda line: line.record.patient.issuer,
                "Born": lambda line: line.record.patient.born,
                "Studies": lambda line: line.record.studies,
                "Last exam": lambda line: line.record.last_exam,
                "Note": lambda line: line.note or "Opted out" * line.record.opted_out,
            }
        )
        self.table.selected.connect(self._load_records)
        self.left = self._panel("Choose a patient in the list.")
        self.right = self._panel(
            "No other record looks like hers. To compare any two, hold this one on the right, and then find the other."
        )
        self.hold = keyless(button("", self._switch_hold))
        self.distinct = keyless(button("These are different people  Ctrl+D", self._mark_distinct))
        records = column(row(self.hold, self.distinct, None), row(self.left, self.right, spacing=24), spacing=10)
        halves = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        halves.addWidget(self.table)
        halves.addWidget(panel(records))
        halves.setSizes([230, 420])
        add = button("Add opt-outs…", self.dialogs.load_opt_outs)
        layout = column(self._banner, row(self.view, self.search, self.count, add, wide=self.search), halves, margin=8)
        layout.setStretchFactor(halves, 1)
        self.setLayout(layout)
        keys: dict[str, Callable[[], object]] = {
            "Ctrl+F": self.search.setFocus,
            "Ctrl+K": self._switch_hold,
            "Ctrl+D": self._mark_distinct,
            "Ctrl+M": lambda: self._merge(self.left),
        }
        for key, act in keys.items():
            QShortcut(QKeySequence(key), self, act).setAutoRepeat(False)
        self.left.buttons[record_panel.MERGE].setText(f"{record_panel.MERGE}  Ctrl+M")
        self._show_records((None, None))

    def _panel(self, empty: str) -> RecordPanel:
        def on_file(act: Callable[[PatientFile, RecordPanel], object]) -> Callable[[RecordPanel], object]:
            return lambda shown: shown.file and act(shown.file, shown)

        ask = self.dialogs
        acts = {
            record_panel.MERGE: self._merge,
            record_panel.CORRECT: on_file(lambda file, shown: ask.correct(file, shown.studies.current)),
            record_panel.OPT_OUT: on_file(lambda file, _: ask.switch_opt_out(file)),
            record_panel.UNDO: on_file(lambda file, _: ask.undo_merge(file)),
            record_panel.ERASE: on_file(lambda file, _: ask.erase(file)),
            record_panel.MOVE: on_file(lambda file, shown: ask.move(file, shown.studies.current, self._beside(shown))),
            record_panel.REMOVE: on_file(lambda file, shown: ask.remove(file, shown.studies.current)),
        }
        made = RecordPanel(acts, empty)
        made.studies.opened.connect(lambda study: self.study_chosen.emit(study.id))
        return made

    def _beside(self, shown: RecordPanel) -> PatientFile | None:
        return (self.right if shown is self.left else self.left).file

    def show_record(self, record: int) -> None:
        self.view.choose(ALL)
        self.search.setText(f"P{record}")
        self.refresh()

    def let_go(self) -> None:
        """Stop holding a record on the right."""
        self._held = None

    def refresh(self) -> None:
        view, text = str(self.view.value), self.search.text()

        def show(found: tuple[list[_Line], Register]) -> None:
            lines, register = found
            self.table.empty, place = _EMPTY[view], self.table.currentIndex().row()
            was = self.table.current
            self.table.show_rows(lines, lambda line: (line.record.id, line.other))
            # Once a pair is settled, the next takes its place.
            if view == DUPLICATES and was and was.other and lines and self.table.current.other != was.other:
                self.table.selectRow(min(place, len(lines) - 1))
            is_cut = view in (ALL, OPTED_OUT) and len(lines) == patient_search.MOST_LISTED
            self.count.setText(f"{'The newest ' * is_cut}{len(lines):,} listed · IDs opted out: {register.ids:,}")
            self._banner.setVisible(register.restored_from is not None)
            if register.restored_from:
                self.restored.setText(
                    f"This workspace was restored from a backup of {local_minute(register.restored_from)}. Nothing is "
                    "exported or trained on until you have entered the opt-outs and erasures since, and confirmed."
                )

        def read(progress: Progress) -> tuple[list[_Line], Register]:
            return self._lines(view, text, progress), opt_out_register.register(self.session)

        self.jobs.run(self, read, show, lane=Lane.SEARCH)

    def _lines(self, view: str, text: str, progress: Progress) -> list[_Line]:
        if view == ALL:
            return list(map(_Line, patient_search.search(self.session, text)))
        if view == OPTED_OUT:
            barred = patient_search.search(self.session, text, opted_out=True)
            return [_Line(record, note="" if record.opted_out else "May have opted out") for record in barred]
        if view == DUPLICATES:
            pairs = patient_search.duplicates(self.session)
            lines = [_Line(one, other.id, f"Like {other.label}: {why}") for one, other, why in pairs]
        else:
            mixed = patient_search.mixed(self.session, progress)
            lines = [_Line(record, note=f"Studies in doubt: {len(doubtful)}") for record, doubtful in mixed]
        words = folded(text).split()
        return [line for line in lines if all(word in folded(f"{line.record.label} {line.note}") for word in words)]

    def _load_records(self) -> None:
        line, held = self.table.current, self._held

        def file_of(record: int | None) -> PatientFile | None:
            # Someone may have erased her since the list was made.
            with suppress(NotFoundError):
                return patient_search.patient_file(self.session, f"P{record}") if record else None
            return None

        def read(_: Progress) -> tuple[PatientFile | None, PatientFile | None]:
            first = file_of(line and line.record.id)
            alike = first.alike[0].second.id if first and first.alike else None
            return first, file_of(held or (line and line.other) or alike)

        self.jobs.run(self, read, self._show_records, lane=Lane.SEARCH)

    def _show_records(self, files: tuple[PatientFile | None, PatientFile | None]) -> None:
        first, second = files
        if first and second and first.record.id == second.record.id:
            first = None
        self.left.show_file(first, second)
        self.right.show_file(second, first)
        self.right.setVisible(any(files))
        self.hold.setText("Let go of the right  Ctrl+K" if self._held else "Hold this record on the right  Ctrl+K")
        self.hold.setVisible(bool(first or self._held))
        self.distinct.setVisible(bool(first and second))

    def _switch_hold(self) -> None:
        self._held = self.left.file.record.id if self.left.file and not self._held else None
        self._load_records()
        self.search.setFocus()
        self.search.selectAll()

    def _merge(self, kept: RecordPanel) -> None:
        if kept.file and (other := self._beside(kept)):
            self.dialogs.merge(kept.file, other)

    def _mark_distinct(self) -> None:
        if self.left.file and self.right.file:
            self.dialogs.mark_distinct(self.left.file, self.right.file)
