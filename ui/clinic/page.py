"""Running the clinic: follow-ups, missing data and pathology."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from cadx.app.clinic import missing, pathology_lists
from cadx.app.session import Session
from cadx.ui import theme
from cadx.ui.clinic.follow_up_tab import FollowUpTab
from cadx.ui.clinic.list_buttons import ListButtons
from cadx.ui.clinic.pathology_concordance import ConcordanceTab
from cadx.ui.clinic.pathology_inbox import InboxTab
from cadx.ui.clinic.pathology_results import ResultsTab
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.widgets.blocks import column, label, row
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.table import Columns, Table

_TITLES = ("Follow-ups", "Pathology inbox", "Concordance", "Missing data", "Pathology")
_URGENT = {"possible cancer": theme.DANGER, "blocked": theme.DANGER}
_GAP_COLUMNS: Columns = {
    "Kind": lambda gap: gap.kind,
    "Exam": lambda gap: gap.case.date,
    "Patient": lambda gap: gap.case.patient_name,
    "ID": lambda gap: gap.case.patient_id,
    "Accession": lambda gap: gap.case.accession,
    "Reader": lambda gap: gap.case.reader,
    "What is missing": lambda gap: gap.detail,
}


class ClinicPage(Page):
    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__(session, jobs)
        self.follow_ups, self.inbox, self.concordance = FollowUpTab(self), InboxTab(self), ConcordanceTab(self)
        self.missing, self.pathology = MissingTab(self), ResultsTab(self)
        self.tabs = QTabWidget()
        self._parts = (self.follow_ups, self.inbox, self.concordance, self.missing, self.pathology)
        for part, title in zip(self._parts, _TITLES, strict=True):
            self.tabs.addTab(part, title)
        counts = (self.follow_ups.counted, self.inbox.counted, self.concordance.counted, self.missing.counted)
        for place, counted in enumerate(counts):
            counted.connect(partial(self._count, place))
        self.missing.inbox_asked.connect(lambda: self.tabs.setCurrentWidget(self.inbox))
        self.tabs.currentChanged.connect(self._turn_to)
        self.setLayout(column(self.tabs))

    def refresh(self) -> None:
        for part in self._parts:
            part.refresh()

    def _turn_to(self, place: int) -> None:
        part = self._parts[place]
        part.refresh()
        # The keys of these two work only while they have the focus.
        if part in (self.inbox, self.concordance):
            part.setFocus()

    def _count(self, place: int, count: int) -> None:
        cancers = self.inbox.possible_cancers if self._parts[place] is self.inbox else 0
        self.tabs.setTabText(place, f"{_TITLES[place]} ({count:,}{f', {cancers:,} may be cancer' * bool(cancers)})")


class MissingTab(QWidget):
    counted = Signal(int)
    inbox_asked = Signal()

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page = page
        self._gaps: list[missing.Gap] = []
        self.table = Table(_GAP_COLUMNS, "Nothing is missing.", lambda gap: _URGENT.get(gap.kind))
        self.table.opened.connect(self._open)
        # Each count is also a filter.
        self.counts = Table({"Count": lambda count: count[2], "Show": lambda count: ": ".join(filter(None, count[:2]))})
        self.counts.setFixedWidth(310)
        self.counts.selected.connect(self._filter)
        hint = label('Enter or a double click opens the study. "Absent" is an answer, and is never listed.', "muted")
        self.lists = ListButtons(page, self.table, "missing-data", pathology_lists.of_missing)
        self.setLayout(column(row(hint, None, self.lists), row(self.counts, self.table, spacing=10), margin=10))

    def refresh(self) -> None:
        self.page.jobs.run(self, lambda _: missing.check(self.page.session), self._show, lane=Lane.LONG)

    def _open(self, gap: missing.Gap) -> None:
        if gap.kind in missing.INBOX_KINDS:
            self.inbox_asked.emit()
        else:
            self.page.study_chosen.emit(gap.case.study)

    def _show(self, found: missing.Missing) -> None:
        self._gaps = found.gaps
        groups = {"": found.by_kind, "Field": found.by_field, "Reader": found.by_reader}
        counts = [(group, name, str(n)) for group, numbers in groups.items() for name, n in numbers.items()]
        self.counts.show_rows([("Everything", "", str(len(found.gaps))), *counts], row_id=lambda count: count[:2])
        self.counted.emit(len(found.gaps))

    def _filter(self) -> None:
        group, name, _ = self.counts.current or ("Everything", "", "")

        def wanted(gap: missing.Gap) -> bool:
            if group == "Reader":
                return name == missing.reader_of(gap)
            return name in gap.fields if group == "Field" else name in ("", gap.kind)

        self.table.show_rows(list(filter(wanted, self._gaps)), row_id=lambda gap: (gap.case.study, gap.detail))
