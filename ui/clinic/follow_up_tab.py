"""The list of open follow-ups."""

from datetime import date

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from cadx.app.clinic import follow_ups
from cadx.app.clinic.follow_ups import Action, Entry
from cadx.domain.clinic.follow_up import Kind
from cadx.domain.dates import local_minute
from cadx.ui import theme
from cadx.ui.clinic.pathology_dialog import PathologyDialog
from cadx.ui.failures import Write
from cadx.ui.jobs import Lane
from cadx.ui.widgets.blocks import Choice, button, column, label, row
from cadx.ui.widgets.dialogs import Question
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.table import Columns, Table

_KINDS = {
    Kind.BIOPSY: "Awaiting pathology",
    Kind.DISCORDANT: "Benign after 4C or 5",
    Kind.INCOMPLETE: "Category 0 unresolved",
    Kind.RECHECK: "Category 3 recheck",
}
_QUESTIONS: dict[Action, tuple[str, str, str]] = {
    "contact": ("Note a contact", "Add note", "Who was reached, and what was agreed"),
    "closed": ("Close without the result?", "Close follow-up", "Reason, such as biopsy done elsewhere"),
    "reopened": ("Reopen this follow-up?", "Reopen", "Reason"),
}


def _state(entry: Entry) -> str:
    return entry.standing.state(date.today())


_COLUMNS: Columns = {
    "Due": lambda entry: entry.follow_up.due,
    "State": _state,
    "Patient": lambda entry: entry.case.patient_name,
    "ID": lambda entry: entry.case.patient_id,
    "Exam": lambda entry: entry.case.date,
    "Category": lambda entry: entry.follow_up.category,
    "Finding": lambda entry: entry.follow_up.about,
    "Reader": lambda entry: entry.case.reader,
    "Notes": lambda entry: len(entry.notes) or None,
    "Awaited": lambda entry: entry.follow_up.awaited,
}


class FollowUpTab(QWidget):
    counted = Signal(int)

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page = page
        self._entries: list[Entry] = []
        self.which = Choice([("Open", False), ("Closed by hand", True)])
        self.kind = Choice([("All kinds", None), *((words, kind) for kind, words in _KINDS.items())])
        self.kind.setMinimumContentsLength(18)
        self.which.setMinimumContentsLength(13)
        self.counts = label(style="muted")
        colours = {"overdue": theme.DANGER, "due": theme.WARNING}
        empty = "None. Signing a report of category 0, 3, 4 or 5 opens one, and its result closes it."
        self.table = Table(_COLUMNS, empty, lambda entry: colours.get(_state(entry)))
        self.notes = QPlainTextEdit(readOnly=True, placeholderText="No contact is noted.")
        self.notes.setFixedHeight(90)
        self.open = button("Open study", lambda: page.study_chosen.emit(self.table.current.case.study))
        self.pathology = button("Enter pathology…", self._enter_pathology)
        self.contact = button("Note a contact…", lambda: self._ask("contact"))
        self.end = button("Close…", lambda: self._ask("reopened" if self.table.current.standing.closing else "closed"))
        self.which.activated.connect(self.refresh)
        self.kind.activated.connect(self._filter)
        self.table.selected.connect(self._describe)
        self.table.opened.connect(lambda entry: page.study_chosen.emit(entry.case.study))
        top = row(self.which, self.kind, self.counts, None, self.open, self.pathology, self.contact, self.end)
        self.setLayout(column(top, self.table, self.notes, margin=10))
        self._describe()

    def refresh(self) -> None:
        session, closed = self.page.session, bool(self.which.value)

        def done(entries: list[Entry]) -> None:
            self._entries = entries
            self._filter()
            if not closed:
                self.counted.emit(len(entries))

        self.page.jobs.run(self, lambda _: follow_ups.list_follow_ups(session, closed=closed), done, lane=Lane.LONG)

    def _filter(self) -> None:
        kind = self.kind.value
        shown = [entry for entry in self._entries if kind in (None, entry.follow_up.kind)]
        states = list(map(_state, shown))
        self.counts.setText(", ".join(f"{states.count(state):,} {state}" for state in dict.fromkeys(states)))
        self.table.show_rows(shown, row_id=lambda entry: entry.follow_up.id)

    def _describe(self) -> None:
        entry: Entry | None = self.table.current
        for action in (self.open, self.contact, self.end):
            action.setEnabled(entry is not None)
        self.pathology.setEnabled(bool(entry and entry.follow_up.track))
        self.end.setText("Reopen…" if entry and entry.standing.closing else "Close…")
        notes = reversed(entry.notes) if entry else ()
        self.notes.setPlainText("\n".join(f"{local_minute(n.at)} · {n.author} · {n.action}: {n.text}" for n in notes))

    def _enter_pathology(self) -> None:
        asked = self.table.current.follow_up
        dialog = PathologyDialog(self, self.page.session, self.page.jobs, asked.study, asked.track)
        dialog.finished.connect(self.refresh)

    def _ask(self, action: Action) -> None:
        asked, case = self.table.current.follow_up, self.table.current.case

        def note(text: str) -> None:
            session = self.page.session
            failure = f"{case.patient_name}: the follow-up's note was not saved"
            self.page.jobs.run(
                self,
                lambda _: follow_ups.add_note(session, asked.id, text, action),
                lambda _: self.refresh(),
                write=Write(failure, None, asked.id, repeatable=False),
            )

        title, verb, prompt = _QUESTIONS[action]
        about = f"Category {asked.category}, {asked.about}: awaits {asked.awaited}."
        Question(self, title, f"{case.patient_name} · {case.patient_id}\n{about}", verb, note, prompt=prompt)
