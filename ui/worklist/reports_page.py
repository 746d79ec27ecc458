"""Saved reports, and those still on their way to an archive."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMenu, QPlainTextEdit, QPushButton, QSplitter

from cadx.app.reporting import delivery, documents
from cadx.app.session import Session
from cadx.app.studies import archives
from cadx.domain.archive import Archive
from cadx.domain.report import Status
from cadx.domain.study import Study, StudyFilter
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.widgets.blocks import button, column, label, panel, row
from cadx.ui.widgets.clipboard import copy_report
from cadx.ui.widgets.dialogs import show_failures
from cadx.ui.widgets.table import Table
from cadx.ui.worklist.study_list import StudyList

_FILTERS = {
    "All reports": StudyFilter(statuses=(Status.DRAFT, Status.SIGNED, Status.WITHDRAWN)),
    **{
        status.capitalize(): StudyFilter(statuses=(status,))
        for status in (Status.SIGNED, Status.DRAFT, Status.WITHDRAWN)
    },
}
_FORMS = {"PDF": "pdf", "DICOM SR": "sr", "JSON": "json", "Text": "txt"}


class ReportsPage(StudyList):
    def __init__(self, session: Session, jobs: Jobs) -> None:
        titles = ["Date", "Patient", "ID", "Status", "BI-RADS", "Reader"]
        super().__init__(
            session, jobs, _FILTERS, titles, "No reports yet. Open a study from the worklist to write one."
        )
        self.text = QPlainTextEdit(readOnly=True)
        self.table.selected.connect(self._preview)
        save_menu, self._send_menu = QMenu(self), QMenu(self)
        for title, form in _FORMS.items():
            save_menu.addAction(title, partial(self._save, form))
        save, self._send = QPushButton("Save as"), QPushButton("Send to")
        save.setMenu(save_menu)
        self._send.setMenu(self._send_menu)
        self._acts = panel(row(button("Copy text", self._copy), save, self._send, None))
        self._shown: Study | None = None

        self.queue = Table(
            {
                "Patient": lambda entry: entry[1].patient.display_name,
                "Date": lambda entry: entry[1].date,
                "Archive": lambda entry: entry[0].archive,
                "Tries": lambda entry: entry[0].attempts,
                "Last error": lambda entry: entry[0].error,
            }
        )
        self.queue.setMaximumHeight(130)
        self.queue.opened.connect(lambda entry: self.study_chosen.emit(entry[1].id))
        self.retry = button("Retry now", self._retry)
        self._outbox = panel(column(row(label("Waiting to be sent", "warning"), None, self.retry), self.queue))
        self._outbox.hide()

        split = QSplitter()
        split.addWidget(panel(column(row(self.filter, self.search, self.count), self.table)))
        split.addWidget(panel(column(self._acts, self.text)))
        split.setSizes([800, 560])
        layout = column(split, self._outbox, margin=8)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        self._shown = None
        super().refresh()
        self.jobs.run(self, lambda _: archives.list_archives(self.session), self._offer_archives)
        self._load_queue()

    def _load_queue(self) -> None:
        def show(waiting: Sequence[object]) -> None:
            self.queue.show_rows(waiting)
            self._outbox.setVisible(bool(waiting))

        self.jobs.run(self, lambda _: delivery.waiting(self.session), show)

    def _offer_archives(self, known: list[Archive]) -> None:
        self._send_menu.clear()
        for archive in known:
            self._send_menu.addAction(archive.name.replace("&", "&&"), partial(self._send_to, archive.name))
        self._send.setEnabled(bool(known))

    def _preview(self) -> None:
        study = self.table.current
        if study is not None and study == self._shown:
            return
        self._shown = study
        signed = study is not None and study.status is not Status.DRAFT
        self._acts.setEnabled(signed)
        self.text.setPlainText("This is an unsigned draft. Press Enter to open it." if study and not signed else "")
        if signed:
            self.jobs.run(
                self, lambda _: documents.read(self.session, study.id), lambda text: self._show_text(study, text)
            )

    def _show_text(self, study: Study, text: str) -> None:
        if study == self._shown:
            self.text.setPlainText(text)

    def _copy(self) -> None:
        copy_report(self, self.session, self.jobs, self.table.current.id, self.said.emit)

    def _save(self, form: str) -> None:
        study, suffix = self.table.current.id, documents.SUFFIXES[form]
        if name := QFileDialog.getSaveFileName(self, "Save the report", f"report-{study:06d}{suffix}", f"*{suffix}")[0]:
            self.jobs.run(
                self,
                lambda _: documents.save(self.session, study, form, Path(name)),
                lambda _: self.said.emit("Saved."),
                lane=Lane.LONG,
            )

    def _send_to(self, archive: str) -> None:
        study = self.table.current.id
        self.jobs.run(
            self,
            lambda _: delivery.send(self.session, study, archive),
            lambda _: self.said.emit("Sent."),
            lane=Lane.DELIVERY,
        )
        self.jobs.run(self, lambda _: None, lambda _: self._load_queue(), lane=Lane.DELIVERY)

    def _retry(self) -> None:
        def done(failures: list[str]) -> None:
            self._load_queue()
            show_failures(self, "Some reports are still waiting", failures)

        self.jobs.run(self, lambda progress: delivery.send_waiting(self.session, progress), done, lane=Lane.DELIVERY)
