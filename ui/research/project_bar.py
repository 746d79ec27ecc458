"""The bar that says what a project releases, and opens its record and its link table."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from cadx.app.research import links
from cadx.app.research.history import History, Release, history_of
from cadx.app.research.scope import Scope
from cadx.domain.access import Right
from cadx.domain.dates import local_minute
from cadx.domain.errors import describe
from cadx.ui.jobs import Lane
from cadx.ui.research.form import ExportForm
from cadx.ui.widgets.blocks import button, label, row
from cadx.ui.widgets.dialogs import Notice, show_failures
from cadx.ui.widgets.page import Page

_NEW = "A new project. With no condition, its cohort is every study."
_KEPT = "With no condition, the cohort stays."


class ProjectBar(QWidget):
    def __init__(self, page: Page, form: ExportForm) -> None:
        super().__init__()
        self._page, self._form, self._history = page, form, History(None, [])
        self.words = label(wrap=True)
        self.record, self.link = button("Releases…", self._show_record), button("Link table…", self._choose_table)
        self.setLayout(row(self.words, self.record, self.link, wide=self.words))
        self.link.hide()
        page.jobs.run(self, lambda _: page.session.user.may(Right.ADMINISTER), self.link.setVisible)
        form.moved.connect(self.look_up)
        self._offer(self._history)

    def look_up(self) -> None:
        """Read what the form's project has released so far."""
        place = self._form.place

        def done(history: History) -> None:
            if place == self._form.place:
                self._offer(history)
                self._form.show_kept(history.scope or Scope())
                self.words.setText(f"So far: {_in_words(history.scope)} {_KEPT}" if history.scope else _NEW)

        def failed(error: Exception) -> None:
            if place == self._form.place:
                self.words.setText(describe(error))

        self.words.clear()
        self._offer(History(None, []))
        if place:
            self._page.jobs.run(self, lambda _: history_of(self._page.session, *place), done, failed)

    def show_prepared(self, scope: Scope) -> None:
        self._form.show_kept(scope)
        self.words.setText(f"To release: {_in_words(scope)}")

    def _offer(self, history: History) -> None:
        self._history = history
        self.record.setEnabled(bool(history.releases))
        self.link.setEnabled(history.scope is not None)

    def _show_record(self) -> None:
        entries = (f"{local_minute(at)}, by {login}{_told(one)}" for at, login, one in self._history.releases[::-1])
        Notice(self, "Releases of this project", "\n\n".join(entries))

    def _choose_table(self) -> None:
        kinds = "Tables (*.xlsx *.csv)"
        if name := QFileDialog.getSaveFileName(self, "Save the link table outside the export", "links.xlsx", kinds)[0]:
            self.write_table(Path(name))

    def write_table(self, target: Path) -> None:
        def done(linked: links.Linked) -> None:
            self._page.said.emit(f"The link table has {linked.patients} patients. Keep it from the researchers.")
            show_failures(self, "Left out", linked.failures)

        if place := self._form.place:
            session = self._page.session
            self._page.jobs.run(self, lambda _: links.write_link_table(session, *place, target), done, lane=Lane.LONG)


def _in_words(scope: Scope) -> str:
    return f"{scope.cohort}. Profile: {scope.profile}."


def _told(release: Release) -> str:
    lines = [
        "" if release.finished else " (not finished)",
        f"To {release.folder}",
        f"Cohort: {release.cohort}. Profile: {release.profile}.",
        f"Patients: {release.patients}. Studies: {release.studies}, of which {len(release.added)} were new.",
        *(f"Widened: {change}." for change in release.widened),
        *([f"Taken out: {', '.join(release.removed)}."] if release.removed else []),
    ]
    return "\n".join(lines)
