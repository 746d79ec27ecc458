"""The report's input fields. Each tells of the reader's edits only, never of being filled."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from PySide6.QtCore import QRegularExpression
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QLineEdit, QMenu, QPlainTextEdit, QPushButton, QSizePolicy, QWidget

from cadx.domain.categories import Category
from cadx.domain.lexicon import Descriptor
from cadx.ui import theme
from cadx.ui.widgets.blocks import Choice, button, keyless, row


def optional_choice(empty: str, values: Iterable[object], edited: Callable[[object], object]) -> Choice:
    made = Choice([(empty, None), *((str(value), value) for value in values)])
    made.setMinimumContentsLength(4)
    made.activated.connect(lambda: edited(made.value))
    return made


class Number(QLineEdit):
    """A field for a number, which takes a decimal comma too."""

    def __init__(self, hint: str, digits: int, edited: Callable[[float | None], object]) -> None:
        super().__init__(placeholderText=hint)
        self.setValidator(QRegularExpressionValidator(QRegularExpression(rf"\d{{0,{digits}}}([.,]\d?)?"), self))
        self.setFixedWidth(53)
        self.textEdited.connect(lambda: edited(self.value))

    @property
    def value(self) -> float | None:
        text = self.text().replace(",", ".")
        return float(text) if text.strip(".") else None

    def fill(self, value: float | None) -> None:
        # A size of 0 is stored as none, and must stay on screen while "0.8" is being typed.
        if value != self.value and not (value is None and self.value == 0 and self.hasFocus()):
            self.setText("" if value is None else f"{value:g}")


class Words(QPlainTextEdit):
    def __init__(self, hint: str, lines: int, edited: Callable[[str], object]) -> None:
        super().__init__(placeholderText=hint, tabChangesFocus=True)
        self.setFixedHeight(lines * 18 + 16)
        self.textChanged.connect(lambda: edited(self.toPlainText()))

    def fill(self, text: str) -> None:
        if text != self.toPlainText():
            self.blockSignals(True)
            self.setPlainText(text)
            self.blockSignals(False)


class Terms(QPushButton):
    """One descriptor, as a menu. Where the lexicon allows several values, each can be ticked."""

    def __init__(self, descriptor: Descriptor, edited: Callable[[tuple[str, ...]], object]) -> None:
        super().__init__()
        self._descriptor, self._edited = descriptor, edited
        self._chosen: tuple[str, ...] = ()
        self._colour = ""
        menu = QMenu(self)
        menu.addAction("not assessed", lambda: edited(()))
        self.ticks = {value: menu.addAction(value, partial(self._tick, value)) for value in descriptor.values}
        for tick in self.ticks.values():
            tick.setCheckable(True)
        self.setMenu(menu)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def fill(self, chosen: tuple[str, ...], *, suggested: bool) -> None:
        self._chosen = chosen
        for value, tick in self.ticks.items():
            tick.setChecked(value in chosen)
        name, values = self._descriptor.label, ", ".join(chosen)
        speaks_for_itself = self._descriptor.name in ("shape", "orientation", "margin", "echo_pattern", "special")
        self.setText(f"{name}…" if not chosen else values if speaks_for_itself else f"{name}: {values}")
        self.setToolTip(f"{name}: {values or 'not assessed'}{' (accepted from the AI)' * suggested}")
        colour = theme.ACCENT if suggested else theme.TEXT if chosen else theme.MUTED
        if colour != self._colour:
            self._colour = colour
            self.setStyleSheet(f"QPushButton {{ text-align: left; padding: 3px 6px; color: {colour}; }}")

    def _tick(self, value: str) -> None:
        toggled = tuple(v for v in self._descriptor.values if (v in self._chosen) != (v == value))
        self._edited(toggled if not toggled or self._descriptor.allows(toggled) else (value,))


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
