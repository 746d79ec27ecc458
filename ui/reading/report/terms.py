"""A lexicon's descriptors as menus, built from its data alone."""

import textwrap
from collections.abc import Callable, Collection, Sequence
from functools import partial

from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from cadx.domain.lexicon import Descriptor, Terms
from cadx.ui import theme
from cadx.ui.reading.report.fields import MenuButton

Described = Callable[[str, tuple[str, ...]], object]
# What fits on a button of half the report's width, in pixels, and on a line of its whole width, in characters.
_HALF_WIDTH, _LINE = 168, 52
# So few descriptors are all shown. Of more, those that are neither required nor assessed wait in a menu.
_FEW = 4


class TermButton(MenuButton):
    """One descriptor, as a menu. Where the lexicon allows several values, each can be ticked."""

    def __init__(self, descriptor: Descriptor, described: Described) -> None:
        super().__init__()
        self._descriptor, self._edited = descriptor, partial(described, descriptor.name)
        self._chosen: tuple[str, ...] = ()
        self._colour = ""
        self.entries.setTitle(descriptor.label)
        self.entries.addAction("not assessed", lambda: self._edited(()))
        self.ticks = {value: self.entries.addAction(value, partial(self._tick, value)) for value in descriptor.values}
        for tick in self.ticks.values():
            tick.setCheckable(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    @property
    def is_wide(self) -> bool:
        return self.fontMetrics().horizontalAdvance(self.text()) > _HALF_WIDTH

    def fill(self, chosen: tuple[str, ...], *, suggested: bool) -> None:
        self._chosen = chosen
        for value, tick in self.ticks.items():
            tick.setChecked(value in chosen)
        name = self._descriptor.label
        self.setText(textwrap.fill(f"{name}: {', '.join(chosen)}", _LINE) if chosen else f"{name}…")
        self.setToolTip("Accepted from the AI" * suggested)
        colour = theme.ACCENT if suggested else theme.TEXT if chosen else theme.MUTED
        if colour != self._colour:
            self._colour = colour
            self.setStyleSheet(f"QPushButton {{ text-align: left; padding: 3px 6px; color: {colour}; }}")

    def _tick(self, value: str) -> None:
        toggled = tuple(v for v in self._descriptor.values if (v in self._chosen) != (v == value))
        self._edited(toggled if not toggled or self._descriptor.allows(toggled) else (value,))


class TermGrid(QWidget):
    def __init__(self, described: Described) -> None:
        super().__init__()
        self._described = described
        self._descriptors: Sequence[Descriptor] = ()
        self._arranged: list[tuple[MenuButton, bool]] = []
        self.buttons: dict[str, TermButton] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        self._grid.setColumnStretch(0, 1)
        self._grid.setColumnStretch(1, 1)
        self.more = MenuButton("More descriptors…")
        self.more.setParent(self)
        self.more.setStyleSheet(f"QPushButton {{ text-align: left; padding: 3px 6px; color: {theme.MUTED}; }}")

    def fill(self, descriptors: Sequence[Descriptor], chosen: Terms, suggested: Collection[str] = ()) -> None:
        if descriptors != self._descriptors:
            self._rebuild(descriptors)
        for name, made in self.buttons.items():
            made.fill(chosen.get(name, ()), suggested=name in suggested)
        descriptors = sorted(descriptors, key=lambda descriptor: not descriptor.required)
        shown = [
            self.buttons[d.name] for d in descriptors if d.required or d.name in chosen or len(descriptors) <= _FEW
        ]
        arranged: list[tuple[MenuButton, bool]] = [(made, made.is_wide) for made in shown]
        if len(shown) < len(descriptors):
            arranged.append((self.more, False))
        if arranged != self._arranged:
            self._arrange(arranged)
        self.setVisible(bool(descriptors))

    def _rebuild(self, descriptors: Sequence[Descriptor]) -> None:
        self._arrange([])
        for made in self.buttons.values():
            made.deleteLater()
        self._descriptors = descriptors
        self.buttons = {descriptor.name: TermButton(descriptor, self._described) for descriptor in descriptors}
        for made in self.buttons.values():
            made.setParent(self)

    def _arrange(self, arranged: list[tuple[MenuButton, bool]]) -> None:
        self._arranged = arranged
        for made in (*self.buttons.values(), self.more):
            self._grid.removeWidget(made)
            made.hide()
        cell = 0
        for made, is_wide in arranged:
            cell += cell % 2 * is_wide
            self._grid.addWidget(made, *divmod(cell, 2), 1, 1 + is_wide)
            cell += 1 + is_wide
            made.show()
        self.more.entries.clear()
        for made in self.buttons.values():
            if made.isHidden():
                self.more.entries.addMenu(made.entries)
