"""Set up what a laboratory does in its own way."""

from collections.abc import Callable
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from cadx.app.clinic import laboratories
from cadx.app.session import Session
from cadx.domain.clinic.lab_phrases import MEANINGS
from cadx.domain.clinic.lab_profile import COLUMNS, IGNORED, Laboratory, with_pairs
from cadx.domain.errors import describe
from cadx.domain.written_dates import DateOrder
from cadx.ui.jobs import Jobs
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, row
from cadx.ui.widgets.dialogs import ConfirmingDialog, Question

DATE_ORDERS = [("As the file shows", None), *((order.capitalize(), order) for order in DateOrder)]


class LaboratoryDialog(ConfirmingDialog):
    """Opens itself, on the laboratory that is named or else on the first."""

    def __init__(self, parent: QWidget, session: Session, jobs: Jobs, name: str = "") -> None:
        super().__init__(parent)
        self.session, self.jobs = session, jobs
        self.setWindowTitle("Laboratories")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(760, 620)
        self.which, self.dates = Choice(), Choice(DATE_ORDERS)
        self.name, self.encoding = QLineEdit(), QLineEdit(placeholderText="Such as UTF-8, windows-1252 or UTF-16")
        self.columns = QPlainTextEdit(placeholderText="One on each line, such as\nBefund = diagnosis")
        self.words = QPlainTextEdit(placeholderText="One on each line, such as\ngutartig = benign")
        self.problem = label(style="danger", wrap=True)
        self.save = keyless(button("Save", self._save, "primary"))
        self.remove = keyless(button("Remove…", self._ask_remove, "danger"))
        form = QFormLayout()
        form.addRow("Laboratory", self.which)
        form.addRow("Name", self.name)
        form.addRow("Encoding of its CSV", self.encoding)
        form.addRow("Dates such as 03/04/2026", self.dates)
        form.addRow("Its headings", self.columns)
        form.addRow("", label(f"After = comes one of: {', '.join([*COLUMNS, IGNORED])}.", "muted", wrap=True))
        form.addRow("Its words", self.words)
        form.addRow("", label(f"After = comes one of: {', '.join(MEANINGS)}.", "muted", wrap=True))
        buttons = row(
            self.remove, None, label("Ctrl+Enter saves", "muted"), keyless(button("Cancel", self.reject)), self.save
        )
        self.setLayout(column(form, self.problem, buttons, margin=16, spacing=8))
        self.which.currentIndexChanged.connect(self._fill)
        jobs.run(
            self, lambda _: laboratories.list_laboratories(session), lambda kept: self._offer(kept, name), self._fail
        )
        self.confirming = self.save
        self.open()

    def _offer(self, kept: list[Laboratory], name: str) -> None:
        self.which.offer([*((one.name, one) for one in kept), ("A new laboratory", Laboratory())])
        self.which.setCurrentIndex(next((place for place, one in enumerate(kept) if one.name == name), 0))

    def _fill(self) -> None:
        laboratory = cast(Laboratory | None, self.which.value) or Laboratory()
        self.name.setText(laboratory.name)
        self.name.setReadOnly(bool(laboratory.name))
        self.remove.setEnabled(bool(laboratory.name))
        self.encoding.setText(laboratory.encoding)
        self.dates.choose(laboratory.dates)
        for box, pairs in ((self.columns, laboratory.columns), (self.words, laboratory.words)):
            box.setPlainText("\n".join(f"{theirs} = {ours}" for theirs, ours in pairs.items()))

    def _save(self) -> None:
        fields = {
            "name": self.name.text(),
            "encoding": self.encoding.text().strip() or "UTF-8",
            "dates": self.dates.value,
        }
        lines = {"columns": self.columns.toPlainText().splitlines(), "words": self.words.toPlainText().splitlines()}

        def work() -> None:
            pairs = {name: with_pairs({}, typed) for name, typed in lines.items()}
            laboratories.save(self.session, Laboratory.parse(fields | pairs))

        self._run(work)

    def _ask_remove(self) -> None:
        name = self.name.text()

        def remove(_: str) -> None:
            self._run(lambda: laboratories.remove(self.session, name))

        Question(
            self, "Remove this laboratory?", f"The headings and words of {name} go. Its results stay.", "Remove", remove
        )

    def _run(self, work: Callable[[], None]) -> None:
        self.jobs.run(self, lambda _: work(), lambda _: self.accept(), self._fail)

    def _fail(self, error: Exception) -> None:
        self.problem.setText(describe(error))
