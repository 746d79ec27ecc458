"""The bar under every page that lists the user's failed work until it is settled."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QPushButton, QSizePolicy, QWidget

from cadx.ui.failures import Failure, Failures
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, row
from cadx.ui.widgets.dialogs import Question

_MOST_LINES = 3


class FailureBar(QFrame):
    study_chosen = Signal(int)

    def __init__(self, failures: Failures) -> None:
        super().__init__()
        self._failures = failures
        self._lines: list[QWidget] = []
        self.texts: list[str] = []
        self._layout = column(margin=6, spacing=4)
        self.setLayout(self._layout)
        self.setProperty("look", "alarm")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.hide()
        failures.changed.connect(self._show)

    def _show(self) -> None:
        shown = self._failures.shown
        for line in self._lines:
            line.hide()
            line.deleteLater()
        self.texts = [failure.text for failure in shown]
        self._lines = [self._line(failure) for failure in shown[:_MOST_LINES]]
        if len(shown) > _MOST_LINES:
            self._lines.append(label(f"{len(shown) - _MOST_LINES} more will show as these are settled.", "muted"))
        for line in self._lines:
            self._layout.addWidget(line)
        self.setVisible(bool(shown))

    def _line(self, failure: Failure) -> QWidget:
        acts: list[QPushButton] = []
        if study := failure.write.study:
            acts.append(button("Open the study", partial(self.study_chosen.emit, study.id), "primary"))
        if failure.may_pass:
            acts.append(button("Try again", failure.again))
        acts.append(button("Give up…" if failure.write.repeatable else "Dismiss", partial(self._give_up, failure)))
        words = label(failure.text[:400], "danger", wrap=True)
        return panel(row(words, *map(keyless, acts), wide=words))

    def _give_up(self, failure: Failure) -> None:
        def end(_: str = "") -> None:
            self._failures.end(failure.login, failure.write.key)

        if failure.write.repeatable:
            Question(self, "Give up what was not saved?", failure.text, "Give it up", end)
        else:
            end()
