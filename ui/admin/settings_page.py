"""Archives, the workspace's settings, and the site's phrases and templates."""

from collections.abc import Callable

from PySide6.QtWidgets import QLabel, QScrollArea, QTabWidget

from cadx.app.session import Session
from cadx.app.studies import archives
from cadx.domain.archive import Archive
from cadx.domain.errors import describe
from cadx.domain.lexicon import LEXICONS
from cadx.domain.settings import Settings
from cadx.ui.admin.phrasebook import PhrasebookEditor
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.widgets.blocks import Choice, button, column, label, panel, restyle, row
from cadx.ui.widgets.dialogs import Question
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.value_form import ValueForm


class SettingsPage(Page):
    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__(session, jobs)
        self.archive, self.archive_form = Choice(), ValueForm(Archive)
        editions = [(lexicon.title, edition) for edition, lexicon in LEXICONS.items()]
        self.settings_form = ValueForm(Settings, edition=editions)
        self.phrasebook = PhrasebookEditor(session, jobs)
        self.archive.setMinimumContentsLength(20)
        self.archive.currentIndexChanged.connect(self._show_archive)
        self.archive_note, self.settings_note = label(wrap=True), label(wrap=True)
        self.test, self.save = button("Test connection", self._test), button("Save", self._save_archive, "primary")
        self._remove = button("Remove", self._ask_to_remove, "danger")
        self.apply = button("Save", self._save_settings, "primary")
        scroll = QScrollArea(widgetResizable=True)
        scroll.setWidget(panel(column(self.archive_form, None)))
        left = column(
            row(label("Archives", "title"), self.archive, None, self._remove, self.test, self.save),
            self.archive_note,
            scroll,
        )
        right = column(row(label("Workspace", "title"), None, self.apply), self.settings_note, self.settings_form, None)
        layout = row(left, right, margin=14, spacing=36)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.tabs = QTabWidget()
        self.tabs.addTab(panel(layout), "Archives and workspace")
        self.tabs.addTab(self.phrasebook, "Phrases and templates")
        self.setLayout(column(self.tabs))

    def refresh(self) -> None:
        self.jobs.run(self, lambda _: self.session.settings, self.settings_form.fill)
        self._load_archives("")
        self.phrasebook.refresh()

    def _load_archives(self, chosen: str) -> None:
        def offer(known: list[Archive]) -> None:
            self.archive.offer([*((archive.name, archive) for archive in known), ("New archive", None)])
            self.archive.setCurrentIndex(next((i for i, archive in enumerate(known) if archive.name == chosen), 0))

        self.jobs.run(self, lambda _: archives.list_archives(self.session), offer)

    def _show_archive(self) -> None:
        chosen = self.archive.value
        self.archive_form.fill(chosen if isinstance(chosen, Archive) else None)
        self._remove.setEnabled(chosen is not None)

    def _test(self) -> None:
        entered = self.archive_form.entered()
        self._attempt(
            self.archive_note,
            lambda: archives.check_connection(self.session, Archive.parse(entered)),
            "The archive answered.",
            Lane.SEARCH,
        )

    def _save_archive(self) -> None:
        entered = self.archive_form.entered()
        self._attempt(
            self.archive_note,
            lambda: archives.save_archive(self.session, Archive.parse(entered)),
            "Saved.",
            then=lambda: self._load_archives(str(entered["name"])),
        )

    def _ask_to_remove(self) -> None:
        name = self.archive.currentText()

        def remove(_: str) -> None:
            self._attempt(
                self.archive_note, lambda: archives.remove_archive(self.session, name), "Removed.", then=self.refresh
            )

        Question(self, "Remove this archive?", f"Studies already retrieved from {name} stay.", "Remove", remove)

    def _save_settings(self) -> None:
        entered = self.settings_form.entered()
        self._attempt(self.settings_note, lambda: self.session.change_settings(**entered), "Saved.")

    def _attempt(
        self,
        note: QLabel,
        work: Callable[[], None],
        success: str,
        lane: Lane = Lane.RECORDS,
        then: Callable[[], None] | None = None,
    ) -> None:
        def tell(text: str, style: str) -> None:
            restyle(note, style)
            note.setText(text)

        def done(_: None) -> None:
            tell(success, "")
            if then:
                then()

        tell("Working…", "muted")
        self.jobs.run(self, lambda _: work(), done, lambda error: tell(describe(error), "danger"), lane=lane)
