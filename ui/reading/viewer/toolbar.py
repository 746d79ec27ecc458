"""The buttons over the images. None takes the keyboard, and each names its key."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QButtonGroup, QPushButton, QSizePolicy, QWidget

from cadx.ui.reading.shortcuts import hint
from cadx.ui.widgets.blocks import button, keyless, row

TOOLS = {"box": "Box", "caliper": "Measure", "outline": "Outline", "hand": "Hand"}
LAYOUTS = (1, 2, 4)


class Toolbar(QWidget):
    tool_chosen = Signal(str)
    layout_chosen = Signal(int)
    heat_asked = Signal()
    reset_asked = Signal()
    full_screen_asked = Signal()
    second_screen_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._hinted: list[tuple[QPushButton, str, str]] = []
        self.tools = {
            tool: self._button(title, tool, partial(self.tool_chosen.emit, tool)) for tool, title in TOOLS.items()
        }
        self.layouts = {n: keyless(button(str(n), partial(self.layout_chosen.emit, n))) for n in LAYOUTS}
        for made in self.layouts.values():
            made.setToolTip(f"One, two or four panes  {hint('panes')}")
        self.heat = self._button("Heat", "heat", self.heat_asked.emit)
        self.heat.setCheckable(True)
        self.reset = self._button("Reset", "reset", self.reset_asked.emit)
        self.full_screen = self._button("Full screen", "full_screen", self.full_screen_asked.emit)
        self.second_screen = self._button("2nd screen", "second_screen", self.second_screen_asked.emit)
        for buttons in (self.tools.values(), self.layouts.values()):
            group = QButtonGroup(self)
            for made in buttons:
                made.setCheckable(True)
                group.addButton(made)
        right = (self.reset, *self.layouts.values(), self.full_screen, self.second_screen)
        self.setLayout(row(*self.tools.values(), self.heat, None, *right, spacing=3))
        # The buttons give up their hints before the page has to grow.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Shows as many of the keys as fit, the tools' first. The tooltips have them all."""
        for made, title, _ in self._hinted:
            made.setText(title)
        room = self.width() - sum(made.sizeHint().width() + 3 for made in self.findChildren(QPushButton))
        for buttons in (self._hinted[: len(TOOLS)], self._hinted[len(TOOLS) :]):
            room -= sum(made.fontMetrics().horizontalAdvance(f"  {key}") for made, _, key in buttons)
            for made, title, key in buttons if room >= 0 else ():
                made.setText(f"{title}  {key}")

    def _button(self, title: str, act: str, do: Callable[[], object]) -> QPushButton:
        made = keyless(button(title, do))
        made.setToolTip(f"{title}  {hint(act)}")
        self._hinted.append((made, title, hint(act)))
        return made
