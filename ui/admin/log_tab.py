"""The audit log."""

from PySide6.QtWidgets import QLineEdit

from cadx.app.admin.accounts import Entry, LogFilter, read_log
from cadx.app.session import Session
from cadx.domain.archive import date_range
from cadx.domain.dates import local_minute
from cadx.domain.errors import BadInputError
from cadx.ui.jobs import Jobs
from cadx.ui.widgets.blocks import button, column, label, row
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.table import Table


class LogTab(Page):
    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__(session, jobs)
        hints = ("Login", "Action, such as export", "Study id", "Day, or FROM-TO")
        self.filters = [QLineEdit(placeholderText=hint, maxLength=64) for hint in hints]
        for line in self.filters:
            line.setMaximumWidth(220)
            line.returnPressed.connect(self.refresh)
        self.table = Table(
            {
                "When": lambda entry: local_minute(entry.at),
                "Who": lambda entry: entry.login,
                "Action": lambda entry: entry.action,
                "Study": lambda entry: entry.study,
                "Detail": lambda entry: entry.detail,
            },
            "No entries match. Clear a filter and press Enter.",
        )
        self.table.opened.connect(lambda entry: self.study_chosen.emit(entry.study) if entry.study else None)
        self._count = label(style="muted")
        filters = row(*self.filters, button("Filter", self.refresh), None, self._count)
        self.setLayout(column(filters, self.table, margin=10))

    def refresh(self) -> None:
        login, action, study, days = (line.text().strip() for line in self.filters)

        def read(_: object) -> list[Entry]:
            if study and not study.isdecimal():
                raise BadInputError("A study's id is a whole number.")
            return read_log(self.session, LogFilter(login, action, int(study) if study else None, *date_range(days)))

        self.jobs.run(self, read, self._show)

    def _show(self, entries: list[Entry]) -> None:
        self.table.show_rows(entries)
        is_cut = len(entries) == LogFilter.limit
        self._count.setText(f"The newest {len(entries):,} entries" if is_cut else f"{len(entries)} entries")
