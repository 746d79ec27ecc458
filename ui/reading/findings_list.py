"""The list of an exam's findings, with how far the exam has been read."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QWidget

from cadx.domain.exam import Finding
from cadx.domain.markup import Source
from cadx.reports.wording import whole_mm
from cadx.ui import theme
from cadx.ui.reading.grades import grade_colour, grade_words
from cadx.ui.reading.navigator import Navigator, is_same
from cadx.ui.reading.shortcuts import hint
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, restyle, row

NONE_RAISED = "The AI raised nothing. That does not make the exam normal: look through the images."


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def size_words(finding: Finding) -> str:
    sizes = [str(whole_mm(size)) for size in finding.size_mm if size]
    own = " (reader's scale)" * (finding.size_source is Source.READERS_SCALE)
    return f"{' × '.join(sizes)} mm{own}" if sizes else ""


class Line(NamedTuple):
    """What a row says."""

    place: str
    state: str
    grade: str
    colour: str
    sizes: str
    conflicts: str
    is_current: bool


def _line(navigator: Navigator, finding: Finding) -> Line:
    index, verdict, conflicts = navigator.lesion_of(finding), finding.verdict, list(finding.label.conflicts)
    state = "Dismissed" if finding.dismissed else "Open"
    if index is not None:
        lesion = navigator.draft.report.lesions[index]
        state = f"Lesion {index + 1} ({lesion.category or '?'})"
        if lesion.side and finding.label.side and lesion.side is not finding.label.side:
            conflicts.append(f"The report has it on the {lesion.side}.")
        if finding.is_suspicious and lesion.category and lesion.category.reassuring:
            conflicts.append(f"Reported as {lesion.category.meaning}, against the AI.")
    grade = grade_words(verdict) if verdict else "Measured" if finding.measured else "Marked"
    grade, verdict = ("Faint mark", None) if navigator.is_faint(finding) else (grade, verdict)
    colour = grade_colour(None if finding.dismissed and index is None else verdict)
    is_current = is_same(finding, navigator.current)
    return Line(navigator.name_of(finding), state, grade, colour, size_words(finding), " ".join(conflicts), is_current)


class Row(QFrame):
    clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("finding")
        self.line: Line | None = None
        self._place, self._state, self._grade = label(style="heading"), label(), label()
        self._sizes, self._conflicts = label(wrap=True), label(style="warning", wrap=True)
        self._sizes.setAlignment(Qt.AlignmentFlag.AlignRight)
        self._grade.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._place.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        top = row(self._place, self._state)
        top.setStretch(0, 1)
        layout = column(top, row(self._grade, self._sizes, wide=self._sizes), self._conflicts, spacing=0)
        layout.setContentsMargins(6, 3, 6, 3)
        self.setLayout(layout)

    def fill(self, line: Line) -> None:
        if line == self.line:
            return
        self.line = line
        self._place.setText(line.place)
        self._state.setText(line.state)
        self._grade.setText(line.grade)
        self._sizes.setText(line.sizes)
        self._conflicts.setText(line.conflicts)
        self._conflicts.setVisible(bool(line.conflicts))
        self._grade.setStyleSheet(f"color: {line.colour}")
        quiet = theme.TEXT if line.is_current else theme.MUTED
        self._sizes.setStyleSheet(f"color: {quiet}")
        self._state.setStyleSheet(f"color: {theme.TEXT if line.state == 'Open' else quiet}")
        ground = theme.SELECTED if line.is_current else theme.PANEL
        self.setStyleSheet(f"#finding {{ background: {ground}; border-left: 3px solid {line.colour}; }}")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit()


class FindingsList(QWidget):
    chosen = Signal(object)
    # The name of one of the reading page's acts.
    asked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self._findings: list[Finding] = []
        self._current: Row | None = None
        self.title, self.status = label(style="heading"), label(wrap=True)
        self.notes, self.problems = label(style="muted", wrap=True), label(style="muted", wrap=True)
        self.read_on, self.split, self.merge, self.faint = (
            keyless(button(title, partial(self.asked.emit, act), "tight"))
            for title, act in (("Read again", "read"), ("Split", "split"), ("Merge", "merge"), ("", "faint"))
        )
        self.split.setToolTip(f"Make the view on screen a finding of its own  {hint('split')}")
        self.faint.setToolTip(f"What the AI saw in one view only, and doubts  {hint('faint')}")
        self._rows = column(spacing=2)
        self._content = panel(column(self._rows, self.problems, None, spacing=4))
        self._scroll = keyless(QScrollArea(widgetResizable=True))
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setWidget(self._content)
        self._keys = label(f"{hint('previous_finding')}  {hint('next_finding')}", "muted")
        # The layout must have taken in new rows before their height is known.
        self._fitting = QTimer(self, singleShot=True, interval=0)
        self._fitting.timeout.connect(self._fit)
        tools = row(self.split, self.merge, self.faint, spacing=3)
        top = row(self.title, None, self._keys)
        self.setLayout(column(top, self.status, self.read_on, self._scroll, self.notes, tools, spacing=4))

    @property
    def lines(self) -> list[Line]:
        return [one.line for one in self.rows[: len(self._findings)] if one.line]

    def refresh(self, navigator: Navigator) -> None:
        answer, self._findings = navigator.annotations.answer, navigator.rows
        while len(self.rows) < len(self._findings):
            self.rows.append(made := Row())
            made.clicked.connect(partial(self._clicked, len(self.rows) - 1))
            self._rows.addWidget(made)
        for place, one in enumerate(self.rows):
            if place < len(self._findings):
                one.fill(_line(navigator, self._findings[place]))
            one.setVisible(place < len(self._findings))
        count, due = len(answer.findings), sum(map(navigator.is_open, answer.findings))
        self.title.setText(counted(count, "finding") + f" · {due} open" * bool(due) if count else "Findings")
        self._keys.setVisible(bool(self._findings))
        self._show_status(navigator)
        may_regroup = not navigator.draft.state.locked and navigator.annotations.opened.may_report
        self.split.setVisible(may_regroup and bool(self._findings))
        self.merge.setVisible(may_regroup and bool(self._findings))
        self.split.setEnabled(navigator.current is not None and len(navigator.current.views) > 1)
        before = navigator.before if navigator.current else None
        self.merge.setEnabled(before is not None)
        partner = navigator.name_of(before) if before else "the finding shown before it"
        self.merge.setToolTip(f"Merge this finding with {partner}  {hint('merge')}")
        self.faint.setText(counted(len(answer.faint), "faint mark"))
        self.faint.setVisible(bool(answer.faint))
        self._fitting.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fitting.start()

    def _show_status(self, navigator: Navigator) -> None:
        feed, answer = navigator.annotations.feed, navigator.annotations.answer
        declined = [str(navigator.number_of(image.id)) for image in answer.images if image.declined]
        notes = [*filter(None, [answer.withheld]), *answer.notes]
        if declined and not answer.withheld:
            which = f"image{'s' * (len(declined) > 1)} {', '.join(declined)}"
            notes.append(
                f"The AI gave no opinion on {which if len(declined) < 8 else counted(len(declined), 'image')}."
            )
        if answer.complete:
            status = "" if answer.findings or answer.withheld else NONE_RAISED
        elif feed.is_reading:
            left = f": {counted(answer.waiting, 'image')} to go" * bool(answer.waiting)
            status = f"Still reading{left}. The list may change."
        else:
            unread = f"{counted(answer.waiting, 'image')} not read." * bool(answer.waiting)
            status = " ".join(filter(None, ["This list is incomplete.", feed.stopped, unread]))
        self.status.setText(status)
        self.status.setVisible(bool(status))
        restyle(self.status, "" if answer.complete else "warning")
        self.read_on.setVisible(not (answer.complete or feed.is_reading))
        self.notes.setText("\n".join(notes))
        self.notes.setVisible(bool(notes))
        restyle(self.notes, "warning" if answer.notes else "muted")
        self.problems.setText("\n".join(answer.problems))
        self.problems.setVisible(bool(answer.problems))

    def _fit(self) -> None:
        """Take the height that the rows need, but leave half of the column to the contact sheet."""
        width, column_height = self._scroll.viewport().width(), (self.parentWidget() or self).height()
        needed = (
            self._content.heightForWidth(width)
            if self._content.hasHeightForWidth()
            else self._content.sizeHint().height()
        )
        self._scroll.setFixedHeight(min(needed, int(0.42 * column_height)))
        current = next((one for one in self.rows if one.isVisible() and one.line and one.line.is_current), None)
        if current and current is not self._current:
            self._scroll.ensureWidgetVisible(current, 0, 0)
        self._current = current

    def _clicked(self, place: int) -> None:
        self.chosen.emit(self._findings[place])
