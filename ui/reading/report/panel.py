"""The report: the study's own fields, a tab for each lesion, and the prose that they make."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QPlainTextEdit, QScrollArea, QSizePolicy, QStackedWidget, QTabBar, QWidget

from cadx.app.reporting import drafts
from cadx.app.studies.viewing import OpenStudy
from cadx.domain.categories import WITHOUT_LESION, Management
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Side
from cadx.domain.lexicon import LEXICON
from cadx.domain.report import Indication
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.report.fields import Categories, Words, optional_choice
from cadx.ui.reading.report.lesion_form import LesionForm
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, row

_STUDY, _LESION, _TEXT = range(3)


class ReportPanel(QWidget):
    complained = Signal(str)
    # The name of one of the reading page's acts.
    asked = Signal(str)
    lesion_picked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._draft: Draft | None = None
        self._opened: OpenStudy | None = None
        self.indication = optional_choice("not stated", Indication, lambda value: self._set(indication=value))
        self.examined = optional_choice("both breasts", Side, lambda value: self._set(examined=value))
        self.composition = optional_choice(
            "not assessed", LEXICON.compositions, lambda value: self._set(composition=value)
        )
        self.history = Words("Clinical history", 2, lambda text: self._set(history=text))
        self.comparison = Words("Comparison", 1, lambda text: self._set(comparison=text))
        self.remarks = Words("Other findings and correlation", 3, lambda text: self._set(remarks=text))
        self.category = Categories(WITHOUT_LESION, lambda value: self._set(category=value, management=None))
        self.management = optional_choice("Management…", Management, lambda value: self._set(management=value))
        self._no_lesion = panel(row(label("With no lesion", "muted"), self.category, self.management))
        choices = QFormLayout(verticalSpacing=4)
        for title, field in (
            ("Indication", self.indication),
            ("Examined", self.examined),
            ("Composition", self.composition),
        ):
            choices.addRow(label(title, "muted"), field)
        self._study_form = panel(
            column(choices, self.history, self.comparison, self.remarks, self._no_lesion, None, spacing=5)
        )
        self.lesion_form = LesionForm()
        self.lesion_form.complained.connect(self.complained)
        self.text = keyless(QPlainTextEdit(readOnly=True))

        self._pages = QStackedWidget()
        for form in (self._study_form, self.lesion_form):
            scroll = keyless(QScrollArea(widgetResizable=True))
            scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            form.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            scroll.setWidget(form)
            self._pages.addWidget(scroll)
        self._pages.addWidget(self.text)
        self.tabs = keyless(QTabBar(expanding=False, drawBase=False))
        self.tabs.tabBarClicked.connect(self._tab_picked)
        acts = {"normal": "Normal  N", "cyst": "Cyst  C", "fibroadenoma": "Fibroadenoma  F", "lesion": "Lesion  L"}
        buttons = [keyless(button(title, partial(self.asked.emit, act), "tight")) for act, title in acts.items()]
        self._templates = panel(row(*buttons, spacing=3))
        self.setLayout(column(self._templates, self.tabs, self._pages, spacing=4))

    def show_draft(self, draft: Draft, opened: OpenStudy) -> None:
        is_new, self._draft, self._opened = draft is not self._draft, draft, opened
        report = draft.report
        if is_new:
            self._pages.setCurrentIndex(_TEXT if draft.state.locked else _LESION)
        if self._pages.currentIndex() == _LESION and not report.lesions:
            self._pages.setCurrentIndex(_STUDY)
        self._study_form.setEnabled(draft.editable)
        self._templates.setVisible(not draft.state.locked and opened.may_report)
        self._no_lesion.setVisible(not report.lesions)
        for name in ("indication", "examined", "composition"):
            getattr(self, name).choose(getattr(report, name))
        for name in ("history", "comparison", "remarks", "category"):
            getattr(self, name).fill(getattr(report, name))
        self.management.choose(report.advice)
        self.lesion_form.show_draft(draft, opened)
        self._show_tabs(draft)
        if is_new or self._pages.currentIndex() == _TEXT:
            self._show_text(draft)

    def show_lesion(self) -> None:
        self._turn_to(_LESION)

    def show_text(self) -> None:
        self._turn_to(_TEXT)

    def _turn_to(self, page: int) -> None:
        self._pages.setCurrentIndex(page)
        if self._draft and self._opened:
            self.show_draft(self._draft, self._opened)

    def _show_tabs(self, draft: Draft) -> None:
        lesions = draft.report.lesions
        word = "Lesion " if len(lesions) < 3 else "L"
        titles = ["Study", *(f"{word}{n}: {lesion.category or '?'}" for n, lesion in enumerate(lesions, 1)), "Text"]
        while self.tabs.count() > len(titles):
            self.tabs.removeTab(0)
        for place, title in enumerate(titles):
            self.tabs.setTabText(place, title) if place < self.tabs.count() else self.tabs.addTab(title)
        self.tabs.setCurrentIndex((0, 1 + draft.selected, len(titles) - 1)[self._pages.currentIndex()])

    def _show_text(self, draft: Draft) -> None:
        signed = draft.state.latest if draft.state.locked else None
        sections = signed.sections if signed else drafts.preview(draft.report, draft.study)
        if signed and signed.kind == "withdrawal":
            sections = (("Withdrawn", f"Do not act on this report. Reason: {signed.reason}"), *sections)
        text = "\n\n".join(f"{heading.upper()}\n{words}" for heading, words in sections)
        if text != self.text.toPlainText():
            self.text.setPlainText(text)

    def _tab_picked(self, place: int) -> None:
        if self._draft is None or place < 0:
            return
        if 0 < place <= len(self._draft.report.lesions):
            self._draft.select(place - 1)
            self._turn_to(_LESION)
            self.lesion_picked.emit()
        else:
            self._turn_to(_TEXT if place else _STUDY)

    def _set(self, **fields: object) -> None:
        if draft := self._draft:
            try:
                draft.edit(draft.report.but(**fields))
            except BadInputError as error:
                self.complained.emit(str(error))
                draft.changed.emit()
