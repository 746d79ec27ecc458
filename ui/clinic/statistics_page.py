"""Statistics and the outcome audit."""

from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QDate, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QDateEdit,
    QHeaderView,
    QListWidget,
    QListWidgetItem,
    QTableWidget,
    QTableWidgetItem,
)

from cadx.app.clinic import statistics
from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.clinic import figures
from cadx.domain.clinic.figures import Cell, Figure, Selection, Statistics
from cadx.domain.dates import add_months, local_minute
from cadx.domain.errors import describe
from cadx.domain.progress import Progress
from cadx.domain.report import Indication
from cadx.ui import theme
from cadx.ui.clinic.cases_dialog import CasesDialog
from cadx.ui.clinic.chart import ChartView
from cadx.ui.clinic.past_reports_dialog import PastReportsDialog
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.widgets.blocks import Choice, button, column, label, row
from cadx.ui.widgets.dialogs import Question, ask_where_to_save
from cadx.ui.widgets.page import Page

_TABLE_NAME = Qt.ItemDataRole.UserRole
_OWN_DATES = "Choose dates"


class _Options(NamedTuple):
    readers: list[str]
    runs: list[statistics.SavedRun]
    rights: frozenset[Right]


def _periods(today: date) -> dict[str, tuple[date | None, date | None]]:
    year_ago, last_year = add_months(today, -12), today.year - 1
    return {
        "All dates": (None, None),
        "Last 12 months": (year_ago + timedelta(1), today),
        "The 12 months before": (add_months(today, -24) + timedelta(1), year_ago),
        "This year": (date(today.year, 1, 1), today),
        "Last year": (date(last_year, 1, 1), date(last_year, 12, 31)),
    }


class StatisticsPage(Page):
    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__(session, jobs)
        self.statistics: Statistics | None = None
        self._table: figures.Table | None = None
        self._loading = Progress()
        self.period = Choice((name, name) for name in [*_periods(date.today()), _OWN_DATES])
        self.start, self.end = (QDateEdit(QDate.currentDate().addYears(years)) for years in (-1, 0))
        self.reader = Choice([("All readers", None)])
        self.indication = Choice([("All indications", None), *((kind.title(), kind) for kind in Indication)])
        self.runs = Choice([("Current figures", None)])
        for edit in (self.start, self.end):
            edit.setDisplayFormat("yyyy-MM-dd")
            edit.setCalendarPopup(True)
            edit.setKeyboardTracking(False)
            edit.dateChanged.connect(self._load)
        for choice in (self.period, self.reader, self.indication, self.runs):
            choice.setMinimumContentsLength(15)
            choice.activated.connect(self._load)
        self.save, self.delete = button("Save run…", self._ask_name), button("Delete run…", self._ask_delete)
        self.export = button("Export…", self._ask_file)
        self.past = button("Past reports…", self._open_past_reports)

        self.contents = QListWidget()
        self.contents.setFixedWidth(230)
        self.contents.currentItemChanged.connect(self._show_table)
        self.summary, self.title, self.note = label(wrap=True), label(style="title"), label(style="muted", wrap=True)
        self.chart = ChartView(jobs)
        self.chart.picked.connect(self._list_cases)
        self.grid = QTableWidget()
        self.grid.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.grid.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.grid.setShowGrid(False)
        self.grid.verticalHeader().hide()
        self.grid.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.grid.cellClicked.connect(lambda down, across: self._list_cases(down, across - 1))

        filters = (self.period, self.start, self.end, self.reader, self.indication)
        self.hint = label("Click a figure, a bar or a point to list its cases.", "muted")
        body = column(row(self.title, None, self.hint), self.note, self.chart, self.grid)
        body.setStretch(2, 1)
        body.setStretch(3, 1)
        top = row(*filters, None, self.runs, self.save, self.delete, self.export)
        about = row(self.summary, self.past, wide=self.summary)
        self.setLayout(column(top, about, row(self.contents, body, spacing=14), margin=12, spacing=8))
        self._offer(_Options([], [], frozenset()), None)

    def refresh(self) -> None:
        self._reload(self.runs.value)

    def _reload(self, run: object) -> None:
        def work(_: Progress) -> _Options:
            rights = frozenset(filter(session.user.may, Right))
            return _Options(statistics.readers(session), statistics.list_runs(session), rights)

        def done(options: _Options) -> None:
            self._offer(options, run)
            self._load()

        session = self.session
        self.jobs.run(self, work, done, lane=Lane.LONG)

    def _offer(self, options: _Options, run: object) -> None:
        reader, (readers, runs, self._rights) = self.reader.value, options
        self.past.setVisible(Right.FOLLOW_UP in self._rights)
        self.reader.offer([("All readers", None), *((name, name) for name in readers)])
        self.reader.choose(reader if reader in readers else None)
        self.runs.offer([("Current figures", None), *((f"{r.name} ({local_minute(r.saved_at)})", r.id) for r in runs)])
        self.runs.choose(run if run in self.runs.values else None)
        self._enable(False)

    def _enable(self, loaded: bool) -> None:
        live = self.runs.value is None
        for widget in (self.period, self.start, self.end, self.reader, self.indication):
            widget.setEnabled(live)
        for edit in (self.start, self.end):
            edit.setVisible(self.period.value == _OWN_DATES)
        self.save.setVisible(live)
        self.delete.setVisible(not live)
        for shown in (self.save, self.export, self.grid, self.chart):
            shown.setEnabled(loaded)

    def _load(self) -> None:
        self._loading.cancel()
        self._enable(False)
        self.summary.setText("Counting…")
        own = (self.start.date().toPython(), self.end.date().toPython())
        start, end = _periods(date.today()).get(str(self.period.value), own)
        chosen = {"start": start, "end": end, "reader": self.reader.value, "indication": self.indication.value}
        session, run = self.session, self.runs.value

        def work(_: Progress) -> Statistics:
            if isinstance(run, int):
                return statistics.open_run(session, run)
            return statistics.run(session, Selection.parse(chosen))

        def failed(error: Exception) -> None:
            if not loading.cancelled:
                self.summary.setText(describe(error))

        def done(found: Statistics) -> None:
            if not loading.cancelled:
                self._show(found)

        self._loading = loading = self.jobs.run(self, work, done, failed, lane=Lane.LONG)

    def _show(self, found: Statistics) -> None:
        self.statistics, kept = found, self._table.key if self._table else "volume"
        self.summary.setText(found.summary if self.runs.value is None else f"As saved: {found.summary}")
        self._enable(True)
        self.contents.clear()
        section = ""
        for table in found.tables:
            if table.section != section:
                heading = QListWidgetItem((section := table.section).upper(), self.contents)
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
                heading.setForeground(QColor(theme.MUTED))
            item = QListWidgetItem(f"   {table.title}", self.contents)
            item.setData(_TABLE_NAME, table.key)
            if table.key == kept:
                self.contents.setCurrentItem(item)

    def _show_table(self, item: QListWidgetItem | None) -> None:
        if item is None or self.statistics is None or not item.data(_TABLE_NAME):
            return
        self._table = table = self.statistics.table(item.data(_TABLE_NAME))
        self.title.setText(table.title)
        self.note.setText(table.note)
        self.hint.setVisible(any(isinstance(c, Figure) and c.cases for _, cells in table.rows for c in cells))
        self.grid.clear()
        self.grid.setColumnCount(len(table.columns))
        self.grid.setRowCount(len(table.rows))
        self.grid.setHorizontalHeaderLabels(list(table.columns))
        for down, (name, cells) in enumerate(table.rows):
            for across, cell in enumerate([f"{name}     ", *cells]):
                self.grid.setItem(down, across, _item(cell))
        self.grid.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.grid.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.grid.verticalHeader().setDefaultSectionSize(44 if table.chart in ("rates", "ranges") else 26)
        self.chart.show_table(table)

    def _list_cases(self, down: int, across: int) -> None:
        if self._table and across >= 0 and isinstance(figure := self._table.rows[down][1][across], Figure):
            title = f"{self._table.title}: {self._table.rows[down][0]}, {self._table.columns[across + 1]}"
            if figure.count:
                self.jobs.run(self, lambda _: statistics.cases(self.session, figure), partial(CasesDialog, self, title))

    def _open_past_reports(self) -> None:
        PastReportsDialog(self, self.session, self.jobs, Right.ADMINISTER in self._rights).changed.connect(self.refresh)

    def _ask_name(self) -> None:
        def save(found: Statistics, name: str) -> None:
            self.jobs.run(self, lambda _: statistics.save_run(self.session, found, name), self._reload)

        if self.statistics:
            text = "Keeps these figures as they stand today, without their cases."
            Question(
                self, "Save this run", text, "Save", partial(save, self.statistics), prompt="Name, such as Annual audit"
            )

    def _ask_delete(self) -> None:
        def delete(run: int, _: str) -> None:
            self.jobs.run(self, lambda _: statistics.delete_run(self.session, run), self._reload)

        if isinstance(run := self.runs.value, int):
            Question(self, "Delete this saved run?", self.runs.currentText(), "Delete", partial(delete, run))

    def _ask_file(self) -> None:
        ask_where_to_save(self, "Export statistics", "statistics", ("pdf", "xlsx", "csv"), self.export_to)

    def export_to(self, path: Path) -> None:
        def work(found: Statistics, progress: Progress) -> None:
            progress.report("Exporting statistics")
            statistics.export(self.session, found, path)

        if self.statistics:
            job = partial(work, self.statistics)
            self.jobs.run(self, job, lambda _: self.said.emit(f"Wrote {path.name}."), lane=Lane.LONG)


def _item(cell: Cell) -> QTableWidgetItem:
    if not isinstance(cell, Figure):
        return QTableWidgetItem("" if cell is None else str(cell))
    value, *rest = cell.parts
    item = QTableWidgetItem(f"{value}  ({rest[0]})\n{''.join(rest[1:])}" if rest else value)
    item.setForeground(QColor(theme.TEXT if cell.count or cell.of else theme.MUTED))
    return item
