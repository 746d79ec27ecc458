"""The editor of a site's phrases and templates."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from cadx.app.reporting import phrases
from cadx.app.session import Session
from cadx.domain.categories import Category
from cadx.domain.errors import BadInputError, describe
from cadx.domain.lexicon import EDITION, LEXICONS, Kind, Lexicon, Terms
from cadx.domain.templates import Phrasebook, Template
from cadx.ui.jobs import Jobs
from cadx.ui.reading.report.fields import CodedChoice
from cadx.ui.reading.report.terms import TermGrid
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, restyle, row
from cadx.ui.widgets.dialogs import Question
from cadx.ui.widgets.table import Table

_PHRASE, _STUDY = "phrase, to insert into a text", "benign finding of the whole study"
_CATEGORIES = [("Category left to the reader", None), *((f"Category {category}", category) for category in Category)]
# A phrase is its name and its text.
_Entry = Template | tuple[str, str]


def _name(entry: _Entry) -> str:
    return entry.name if isinstance(entry, Template) else entry[0]


def _text(entry: _Entry) -> str:
    return entry.text if isinstance(entry, Template) else entry[1]


def _use(entry: _Entry) -> str:
    return _PHRASE if isinstance(entry, tuple) else entry.kind if entry.of_lesion else _STUDY


class PhrasebookEditor(QWidget):
    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__()
        self._session, self._jobs = session, jobs
        self._book, self._lexicon = Phrasebook(), LEXICONS[EDITION]
        self._terms: Terms = {}
        self.table = Table({"Name": _name, "What it is": _use})
        self.table.selected.connect(lambda: self._fill(self.table.current))
        self.name, self.text = QLineEdit(), QPlainTextEdit(tabChangesFocus=True)
        self.text.setMaximumHeight(110)
        self.use = CodedChoice((), lambda _: self._show_terms())
        self.terms = TermGrid(self._described)
        self.category = CodedChoice(_CATEGORIES, lambda _: None)
        self.note = label(wrap=True)
        self.remove = keyless(button("Remove", self._ask_to_remove, "danger"))
        fields = QFormLayout()
        for caption, field in (("Name", self.name), ("What it is", self.use), ("Text", self.text)):
            fields.addRow(caption, field)
        new, save = button("New", self._begin), button("Save", self._save, "primary")
        acts = row(keyless(new), None, self.remove, keyless(save))
        shared = label("Every reader of this workspace sees these, so name no patient.", "muted", wrap=True)
        form = panel(column(fields, self.terms, self.category, acts, self.note, shared, None))
        form.setFixedWidth(440)
        self.table.setMaximumWidth(560)
        self.setLayout(row(self.table, form, None, margin=14, spacing=18, wide=self.table))

    def refresh(self) -> None:
        def read(_: object) -> tuple[Phrasebook, Lexicon]:
            return phrases.phrasebook(self._session), LEXICONS[self._session.settings.edition]

        def show(both: tuple[Phrasebook, Lexicon]) -> None:
            book, self._lexicon = both
            self._list(book)

        self._jobs.run(self, read, show)

    def _list(self, book: Phrasebook, chosen: str = "") -> None:
        self._book = book
        entries: list[_Entry] = [*book.offered, *book.phrases.items()]
        self.table.show_rows(entries)
        self.table.selectRow(next((i for i, entry in enumerate(entries) if _name(entry) == chosen), 0))

    def _begin(self) -> None:
        self.table.clearSelection()
        self._fill(None)
        self.name.setFocus()

    def _fill(self, entry: _Entry | None) -> None:
        template = entry if isinstance(entry, Template) else None
        entry = entry or ("", "")
        self.name.setText(_name(entry))
        self.text.setPlainText(_text(entry))
        uses = dict.fromkeys([_PHRASE, _STUDY, *self._lexicon.kinds, _use(entry)])
        self.use.fill(((use, use) for use in uses), _use(entry))
        self._terms = dict(template.descriptors) if template else {}
        self.category.choose(template and template.category)
        self.remove.setEnabled(entry in (*self._book.templates, *self._book.phrases.items()))
        self.note.clear()
        self._show_terms()

    def _show_terms(self) -> None:
        kind = self.use.value
        if isinstance(kind, Kind):
            self.terms.fill(self._lexicon.of(kind), self._lexicon.translated(kind, self._terms))
        else:
            self.terms.fill((), {})
        self.category.setVisible(isinstance(kind, Kind))

    def _described(self, name: str, values: tuple[str, ...]) -> None:
        self._terms[name] = values
        self._show_terms()

    def _save(self) -> None:
        name, text, use = self.name.text(), self.text.toPlainText(), self.use.value
        fields: dict[str, object] = {"name": name, "text": text}
        if isinstance(use, Kind):
            terms = self._lexicon.translated(use, self._terms)
            fields |= {"kind": use, "descriptors": terms, "category": self.category.value}

        def save() -> Phrasebook:
            if not name.strip():
                raise BadInputError("Give it a name.")
            if fields.get("descriptors") == {}:
                raise BadInputError(f"Choose at least one descriptor of the {use}.")
            if use == _PHRASE:
                return phrases.save_phrase(self._session, name, text)
            return phrases.save_template(self._session, Template.parse(fields))

        self._store(save, name.strip(), "Saved.")

    def _ask_to_remove(self) -> None:
        name = _name(self.table.current)

        def remove(_: str) -> None:
            self._store(lambda: phrases.remove(self._session, name), "", "Removed.")

        Question(self, "Remove it for every reader?", name, "Remove", remove)

    def _store(self, work: Callable[[], Phrasebook], chosen: str, success: str) -> None:
        def ended(outcome: Phrasebook | Exception) -> None:
            if isinstance(outcome, Phrasebook):
                self._list(outcome, chosen)
            self.note.setText(describe(outcome) if isinstance(outcome, Exception) else success)
            restyle(self.note, "danger" if isinstance(outcome, Exception) else "")

        self._jobs.run(self, lambda _: work(), ended, ended)


class PhrasebookDialog(QDialog):
    """The editor for a radiologist, who has no Settings page."""

    def __init__(self, parent: QWidget, session: Session, jobs: Jobs) -> None:
        super().__init__(parent)
        self.setWindowTitle("Phrases and templates")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(940, 520)
        self.editor = PhrasebookEditor(session, jobs)
        self.editor.refresh()
        self.setLayout(column(self.editor, row(None, keyless(button("Close", self.accept)), margin=14), spacing=0))
        self.open()
