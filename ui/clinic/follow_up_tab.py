"""The list of follow-ups, and what can be done about one."""

from collections.abc import Callable, Sequence
from datetime import date

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QLineEdit, QMenu, QPlainTextEdit, QPushButton, QWidget

from cadx.app.clinic import contacts, follow_up_lists, follow_ups
from cadx.app.clinic.follow_ups import Entry
from cadx.app.clinic.lists import ClinicList
from cadx.domain.clinic.contact_details import ContactDetails
from cadx.domain.clinic.follow_up import Action, Kind
from cadx.domain.dates import local_minute
from cadx.domain.names import folded
from cadx.ui import theme
from cadx.ui.clinic import follow_up_forms
from cadx.ui.clinic.follow_up_forms import KINDS, naming
from cadx.ui.clinic.letters_dialog import LettersDialog
from cadx.ui.clinic.list_buttons import ListButtons
from cadx.ui.clinic.pathology_dialog import PathologyDialog
from cadx.ui.clinic.templates_dialog import TemplatesDialog
from cadx.ui.failures import Write
from cadx.ui.jobs import Lane
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, row
from cadx.ui.widgets.dialogs import Question
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.table import Columns, Table

_QUESTIONS = {
    Action.CONTACT: ("Note a contact", "Add note", "Who was reached, and what was agreed"),
    Action.CLOSED: ("Close this follow-up?", "Close follow-up", "Reason, such as biopsy done elsewhere"),
    Action.REOPENED: ("Reopen this follow-up?", "Reopen", "Reason"),
}
_CLOSING_PROMPTS = {
    Kind.MALIGNANT: "Who told her and when, and to whom she was referred",
    Kind.HIGH_RISK: "Who decided against excision and why, or where it was done",
}
_NONE_OPEN = "None. A report of category 0, 3, 4 or 5 opens one, and so does a result that is not plainly benign."


def _state(entry: Entry) -> str:
    return entry.standing.state(date.today())


_COLUMNS: Columns = {
    "Due": lambda entry: entry.follow_up.due,
    "State": lambda entry: f"booked {entry.standing.booked}" if _state(entry) == "booked" else _state(entry),
    "Patient": lambda entry: entry.case.patient_name,
    "ID": lambda entry: entry.case.patient_id,
    "Exam": lambda entry: entry.case.date,
    "Category": lambda entry: entry.follow_up.category,
    "Finding": lambda entry: entry.standing.about,
    "Reader": lambda entry: entry.case.reader,
    "Notes": lambda entry: len(entry.notes) or None,
    "Awaited, or what closed it": lambda entry: _closing(entry) or entry.follow_up.awaited,
}


def _closing(entry: Entry) -> str:
    if not (closing := entry.standing.closing):
        return ""
    return (
        f"Closed on {closing.day} by {closing.author}: {closing.why}" if closing.author else f"Closed by {closing.why}"
    )


def _keyed(text: str, key: str, act: Callable[[], object]) -> QPushButton:
    made = keyless(button(f"{text}  {key}", act))
    made.setShortcut(QKeySequence(key))
    return made


class FollowUpTab(QWidget):
    counted = Signal(int)

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page = page
        self._entries: list[Entry] = []
        # What the table holds, which lags behind the choice while the list loads.
        self._shows_closed = False
        self.which = Choice([("Open", False), ("Closed", True)])
        self.kind = Choice([("All kinds", None), *((words, kind) for kind, words in KINDS.items())])
        self.kind.setMinimumContentsLength(18)
        self.search = QLineEdit(placeholderText="Name or ID", clearButtonEnabled=True)
        self.search.setFixedWidth(170)
        self.counts = label(style="muted")
        colours = {"overdue": theme.DANGER, "due": theme.WARNING}
        self.table = Table(_COLUMNS, _NONE_OPEN, lambda entry: colours.get(_state(entry)))
        self.details, self.notes = QPlainTextEdit(readOnly=True), QPlainTextEdit(readOnly=True)
        self.details.setFixedSize(330, 120)
        self.notes.setFixedHeight(120)
        self.open = keyless(button("Open study  Enter", self._open_study))
        self.pathology = _keyed("Enter pathology…", "Alt+P", self._enter_pathology)
        self.contact = _keyed("Note a contact…", "Alt+N", lambda: self._ask(Action.CONTACT))
        self.book = _keyed("Book…", "Alt+B", lambda: follow_up_forms.book(page, self.table.current, self.refresh))
        self.letter = _keyed("Letter…", "Alt+L", lambda: self._letters([self.table.current.follow_up.id]))
        self.address = _keyed("Contact details…", "Alt+D", self._edit_details)
        self.end = _keyed("Close…", "Alt+C", lambda: self._ask(Action.CLOSED))
        self.reopen = _keyed("Reopen…", "Alt+R", lambda: self._ask(Action.REOPENED))
        self.letters = button("Letters that are due…", lambda: self._letters([]), "primary")
        self.which.activated.connect(self.refresh)
        self.kind.activated.connect(self._filter)
        self.search.textChanged.connect(self._filter)
        self.table.selected.connect(self._describe)
        self.table.opened.connect(self._open_study)
        self.lists = ListButtons(page, self.table, "follow-ups", self._as_list)
        top = row(self.which, self.kind, self.search, self.counts, None, self.letters, self.lists, self._more())
        acts = self.open, self.pathology, self.contact, self.book, self.letter, self.address
        below = row(*acts, None, self.end, self.reopen), row(self.details, self.notes)
        self.setLayout(column(top, self.table, *below, margin=10))
        self._describe()

    def _more(self) -> QPushButton:
        more, page = QPushButton("More"), self.page
        menu = QMenu(more)
        menu.addAction("Open a follow-up by hand…", lambda: follow_up_forms.open_by_hand(page, self.refresh))
        menu.addAction("Import contact details…", lambda: follow_up_forms.import_details(page, self._describe))
        menu.addAction("Letter templates…", lambda: TemplatesDialog(page))
        menu.addAction("Close old follow-ups…", lambda: follow_up_forms.close_old(page, self.refresh))
        more.setMenu(menu)
        return more

    def refresh(self) -> None:
        session, closed = self.page.session, bool(self.which.value)

        def done(entries: list[Entry]) -> None:
            self._entries, self._shows_closed = entries, closed
            self._filter()
            if not closed:
                self.counted.emit(len(entries))

        self.page.jobs.run(self, lambda _: follow_ups.list_follow_ups(session, closed=closed), done, lane=Lane.LONG)

    def _filter(self) -> None:
        kind, words = self.kind.value, folded(self.search.text()).split()
        shown = [entry for entry in self._entries if kind in (None, entry.follow_up.kind)]
        for word in words:
            shown = [entry for entry in shown if word in folded(f"{entry.case.patient_name} {entry.case.patient_id}")]
        states = list(map(_state, shown))
        self.counts.setText(", ".join(f"{states.count(state):,} {state}" for state in dict.fromkeys(states)))
        self.table.empty = "None fits." if self._entries else "None is closed." if self._shows_closed else _NONE_OPEN
        self.table.show_rows(shown, row_id=lambda entry: entry.follow_up.id)

    def _describe(self) -> None:
        entry: Entry | None = self.table.current
        for action in (self.contact, self.address, self.reopen):
            action.setEnabled(entry is not None)
        for action in (self.open, self.pathology):
            action.setEnabled(bool(entry and entry.case.study))
        for action in (self.book, self.letter, self.end):
            action.setEnabled(bool(entry and not entry.standing.closing))
        self.end.setVisible(not self._shows_closed)
        self.reopen.setVisible(self._shows_closed)
        self.details.clear()
        self.notes.clear()
        if entry:
            notes = [f"{local_minute(n.at)} · {n.author} · {n.action}: {n.text}" for n in reversed(entry.notes)]
            said = filter(None, [f"Awaits {entry.follow_up.awaited}.", _closing(entry)])
            self.notes.setPlainText("\n".join([*said, *(notes or ["No contact is noted."])]))
            self._with_details(entry, lambda details: self._show_details(entry, details))

    def _with_details(self, entry: Entry, done: Callable[[ContactDetails], object]) -> None:
        session = self.page.session
        self.page.jobs.run(self, lambda _: contacts.get_details(session, entry.follow_up.patient), done)

    def _show_details(self, entry: Entry, details: ContactDetails) -> None:
        if entry is self.table.current:
            address = ", ".join(details.address.splitlines()) or "No address. Add one with Alt+D."
            lines = [f"{entry.case.patient_name} · {entry.case.patient_id}", details.phone, details.email, address]
            self.details.setPlainText("\n".join(filter(None, lines)))

    def _edit_details(self) -> None:
        entry = self.table.current
        self._with_details(entry, lambda found: follow_up_forms.edit_details(self.page, entry, found, self._describe))

    def _open_study(self) -> None:
        if study := self.table.current.case.study:
            self.page.study_chosen.emit(study)

    def _enter_pathology(self) -> None:
        asked = self.table.current.follow_up
        track = asked.track if asked.from_records else ""
        PathologyDialog(self, self.page.session, self.page.jobs, asked.study, track).finished.connect(self.refresh)

    def _letters(self, chosen: list[str]) -> None:
        LettersDialog(self.page, chosen, self.refresh)

    def _ask(self, action: Action) -> None:
        entry, session = self.table.current, self.page.session
        asked = entry.follow_up

        def note(text: str) -> None:
            failure = f"{entry.case.patient_name}: the follow-up's note was not saved"
            self.page.jobs.run(
                self,
                lambda _: follow_ups.add_note(session, asked.id, text, action),
                lambda _: self.refresh(),
                write=Write(failure, None, asked.id, repeatable=False),
            )

        title, verb, prompt = _QUESTIONS[action]
        prompt = _CLOSING_PROMPTS.get(asked.kind, prompt) if action is Action.CLOSED else prompt
        Question(self, title, naming(entry), verb, note, prompt=prompt)

    def _as_list(self, shown: Sequence[Entry]) -> ClinicList:
        return follow_up_lists.of_follow_ups(self.page.session, shown, closed=self._shows_closed)
