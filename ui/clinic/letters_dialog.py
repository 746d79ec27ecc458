"""Read letters over, then print or save them."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtPrintSupport import QPrinter
from PySide6.QtWidgets import QCheckBox, QDialog, QPlainTextEdit

from cadx.app.clinic import letters
from cadx.app.clinic.letters import Mailing
from cadx.domain.clinic.letters import Recipient
from cadx.domain.errors import describe
from cadx.ui.failures import Write
from cadx.ui.jobs import Lane
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, row
from cadx.ui.widgets.dialogs import ask_where_to_save
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.printing import ask_for_printer, print_apart


class LettersDialog(QDialog):
    """The letters for the chosen follow-ups, or with none for all that are due. It opens itself."""

    def __init__(self, page: Page, chosen: Sequence[str], made: Callable[[], object]) -> None:
        super().__init__(page)
        self.setWindowTitle(title := "Letter" if chosen else "Letters that are due")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(820, 640)
        self._page, self._chosen, self._made = page, chosen, made
        self._mailing = Mailing(Recipient.PATIENT)
        self._loads = 0
        self.recipient = Choice([("To the patient", Recipient.PATIENT), ("To the referrer", Recipient.REFERRER)])
        self.recipient.setMinimumContentsLength(14)
        self.again, self.without_address = QCheckBox("Repeat letters"), QCheckBox("Also those with no address")
        self.two_sided = QCheckBox("Blank backs in the PDF, for two-sided printing")
        self.summary, self.text = label(wrap=True), QPlainTextEdit(readOnly=True)
        self.left_out = QPlainTextEdit(readOnly=True)
        self.left_out.setFixedHeight(96)
        self.print = keyless(button("Print…", lambda: ask_for_printer(self, "letters", self.print_on), "primary"))
        self.save = keyless(button("Save as PDF…", self._ask_file))
        for signal in (self.recipient.activated, self.again.toggled, self.without_address.toggled):
            signal.connect(self._load)
        options = row(self.recipient, self.again, self.without_address, None)
        buttons = row(self.two_sided, None, button("Cancel", self.reject), self.save, self.print)
        parts = label(title, "heading"), options, self.summary, self.left_out, self.text, buttons
        self.setLayout(column(*parts, margin=16, spacing=10))
        self.without_address.setVisible(not chosen)
        self._load()
        self.open()

    def _load(self) -> None:
        recipient = Recipient(str(self.recipient.value))
        options = {"again": self.again.isChecked(), "without_address": self.without_address.isChecked()}
        prepare = partial(letters.prepare, self._page.session, recipient, self._chosen, **options)
        self._loads = load = self._loads + 1
        self._show(Mailing(recipient))
        self.summary.setText("Writing…")
        self._page.jobs.run(
            self,
            lambda _: prepare(),
            lambda mailing: self._show(mailing) if load == self._loads else None,
            lambda error: self.summary.setText(describe(error)),
            lane=Lane.LONG,
        )

    def _show(self, mailing: Mailing) -> None:
        self._mailing, count = mailing, len(mailing.letters)
        said = f"{count:,} letter{'s' * (count != 1)}." + " Printing or saving notes each as a contact." * bool(count)
        self.summary.setText(said + f" Had this letter before: {mailing.repeats:,}." * bool(mailing.repeats))
        left_out = [*(f"No letter for {cause}" for cause in mailing.skipped), *mailing.warnings]
        self.left_out.setPlainText("\n".join(left_out))
        self.left_out.setVisible(bool(left_out))
        self.text.setPlainText(mailing.as_text())
        for action in (self.print, self.save):
            action.setEnabled(bool(count))

    def _ask_file(self) -> None:
        ask_where_to_save(self, "Save the letters", f"letters-{datetime.now():%Y%m%d-%H%M}", ["pdf"], self.save_to)

    def save_to(self, path: Path) -> None:
        # The file dialog has asked before replacing a file.
        options = {"two_sided": self.two_sided.isChecked(), "replace": True}
        self._make(partial(letters.save_letters, self._page.session, self._mailing, path, **options), "saved")

    def print_on(self, printer: QPrinter) -> None:
        put_out = partial(print_apart, printer)
        self._make(partial(letters.make_letters, self._page.session, self._mailing, put_out), "printed")

    def _make(self, work: Callable[[], object], verb: str) -> None:
        success, made = f"Letters {verb} and noted: {len(self._mailing.letters):,}.", self._made
        write = Write(f"The letters were not all {verb} and noted", None, "letters", repeatable=False, success=success)
        self._page.jobs.run(self._page, lambda _: work(), lambda _: made(), lane=Lane.LONG, write=write)
        self.accept()
