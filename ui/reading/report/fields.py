"""The report's input fields. Each tells of the reader's edits only, never of being filled.

A coded field never takes the keyboard by itself, so that no text can change it.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import cast

from PySide6.QtCore import QDateTime, QEvent, QRegularExpression, Qt
from PySide6.QtGui import QRegularExpressionValidator, QTextCursor
from PySide6.QtWidgets import QDateTimeEdit, QLineEdit, QMenu, QPushButton, QSizePolicy, QTextEdit, QWidget

from cadx.domain.categories import Category
from cadx.ui.reading.report.guards import NumberGuard, PopupGuard, is_the_pages
from cadx.ui.widgets.blocks import Choice, button, keyless, row

Options = Iterable[tuple[str, object]]


class CodedChoice(Choice):
    def __init__(self, options: Options, edited: Callable[[object], object]) -> None:
        self._options = list(options)
        super().__init__(self._options)
        keyless(self)
        PopupGuard(self.view())
        self.setMinimumContentsLength(4)
        self.setMaxVisibleItems(22)
        self.activated.connect(lambda: edited(self.value))

    def fill(self, options: Options, value: object) -> None:
        if (offered := list(options)) != self._options:
            self._options = offered
            self.offer(offered)
        self.choose(value)


def optional(empty: str, values: Iterable[object]) -> Options:
    return [(empty, None), *((str(value), value) for value in values)]


class Menu(QMenu):
    def __init__(self, parent: QWidget, title: str = "") -> None:
        super().__init__(title, parent)
        PopupGuard(self)

    def offer(self, text: str, act: Callable[[], object]) -> None:
        """Add an entry whose text may be a user's, in which & is no accelerator."""
        self.addAction(text.replace("&", "&&"), act)


class MenuButton(QPushButton):
    def __init__(self, text: str = "") -> None:
        super().__init__(text)
        self.entries = Menu(self)
        self.setMenu(self.entries)
        keyless(self)


class Number(QLineEdit):
    """A field for a number, which takes a decimal comma too."""

    def __init__(self, hint: str, digits: int, edited: Callable[[float | None], object]) -> None:
        super().__init__(placeholderText=hint)
        self.setValidator(QRegularExpressionValidator(QRegularExpression(rf"\d{{0,{digits}}}([.,]\d?)?"), self))
        self.setFixedWidth(53)
        self.guard = NumberGuard(self, "0123456789.,")
        self.textEdited.connect(lambda: edited(self.value))

    @property
    def value(self) -> float | None:
        text = self.text().replace(",", ".")
        return float(text) if text.strip(".") else None

    def fill(self, value: float | None) -> None:
        # A size of 0 is stored as none, and must stay on screen while "0.8" is being typed.
        if value != self.value and not (value is None and self.value == 0 and self.hasFocus()):
            self.setText("" if value is None else f"{round(value, 1):g}")


class Moment(QDateTimeEdit):
    def __init__(self, edited: Callable[[datetime], object]) -> None:
        super().__init__()
        self.setDisplayFormat("yyyy-MM-dd HH:mm")
        self.setButtonSymbols(QDateTimeEdit.ButtonSymbols.NoButtons)
        NumberGuard(self, "0123456789-:")
        self.dateTimeChanged.connect(lambda moment: edited(cast(datetime, moment.toPython())))

    def fill(self, value: datetime) -> None:
        if (moment := QDateTime.fromSecsSinceEpoch(int(value.timestamp()))) != self.dateTime():
            self.blockSignals(True)
            self.setDateTime(moment)
            self.blockSignals(False)


class Words(QTextEdit):
    """A field for prose, which grows with its text."""

    def __init__(self, hint: str, edited: Callable[[str], object]) -> None:
        super().__init__(placeholderText=hint, tabChangesFocus=True, acceptRichText=False, undoRedoEnabled=False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.document().setDocumentMargin(2)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.textChanged.connect(lambda: edited(self.toPlainText()))
        self._fit()

    def fill(self, text: str) -> None:
        if text != self.toPlainText():
            self.blockSignals(True)
            self.setPlainText(text)
            self.moveCursor(QTextCursor.MoveOperation.End)
            self.blockSignals(False)

    def event(self, event: QEvent) -> bool:
        if is_the_pages(event):
            event.ignore()
            return False
        return super().event(event)

    def _fit(self) -> None:
        self.setFixedHeight(max(20, int(self.document().size().height())) + 7)


class Categories(QWidget):
    def __init__(self, offered: Sequence[Category], edited: Callable[[Category], object]) -> None:
        super().__init__()
        self.buttons = {category: self._button(category, edited) for category in offered}
        self.setLayout(row(*self.buttons.values(), spacing=2))

    def fill(self, chosen: Category | None) -> None:
        for category, made in self.buttons.items():
            made.setChecked(category is chosen)

    @staticmethod
    def _button(category: Category, edited: Callable[[Category], object]) -> QPushButton:
        made = button(category, lambda: edited(category), "tight")
        made.setCheckable(True)
        made.setToolTip(category.meaning)
        return keyless(made)
