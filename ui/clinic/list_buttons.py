"""The buttons that print or save the rows that a table shows."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtPrintSupport import QPrinter
from PySide6.QtWidgets import QWidget

from cadx.app.clinic import lists
from cadx.app.clinic.lists import ClinicList
from cadx.ui.jobs import Lane
from cadx.ui.widgets.blocks import button, keyless, row
from cadx.ui.widgets.dialogs import ask_where_to_save
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.printing import ask_for_printer, print_apart
from cadx.ui.widgets.table import Table


class ListButtons(QWidget):
    def __init__(self, page: Page, table: Table, name: str, as_list: Callable[[Sequence[Any]], ClinicList]) -> None:
        """`name` is that of the file and the printer's job. `as_list` runs in a job."""
        super().__init__()
        self.page, self._table, self._name, self._as_list = page, table, name, as_list
        self.setLayout(row(keyless(button("Print list…", self._print)), keyless(button("Save list…", self._ask_file))))

    def save(self, path: Path) -> None:
        session, shown = self.page.session, self._table.rows
        self._run(lambda: lists.save_list(session, self._as_list(shown), path), f"Saved {path.name}.")

    def _ask_file(self) -> None:
        ask_where_to_save(self, "Save the list", self._name, ("xlsx", "csv", "pdf"), self.save)

    def _print(self) -> None:
        session, shown = self.page.session, self._table.rows

        def start(printer: QPrinter) -> None:
            self._run(
                lambda: print_apart(printer, [lists.list_to_print(session, self._as_list(shown))]),
                "The list went to the printer.",
            )

        ask_for_printer(self, self._name, start)

    def _run(self, work: Callable[[], None], said: str) -> None:
        self.page.jobs.run(self, lambda _: work(), lambda _: self.page.said.emit(said), lane=Lane.LONG)
