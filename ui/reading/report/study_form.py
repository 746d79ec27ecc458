"""The fields of the whole study."""

from datetime import datetime
from functools import partial

from PySide6.QtWidgets import QCheckBox, QFormLayout

from cadx.domain.categories import WITHOUT_LESION, Management
from cadx.domain.dates import now
from cadx.domain.lesion import Side
from cadx.domain.report import Axilla, Examined, Indication, Report
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.report.fields import Categories, CodedChoice, Moment, Words, optional
from cadx.ui.reading.report.form import Form
from cadx.ui.reading.report.terms import TermGrid
from cadx.ui.widgets.blocks import column, keyless, label, panel, row

EXAMINED: dict[Examined, str] = {
    None: "both breasts",
    Side.RIGHT: "right breast",
    Side.LEFT: "left breast",
    "neither": "axilla only",
}


class StudyForm(Form):
    def __init__(self) -> None:
        super().__init__()
        self.indication = CodedChoice(optional("not stated", Indication), lambda value: self._set(indication=value))
        self.examined = CodedChoice((), lambda value: self._set(examined=value))
        self.targeted = keyless(QCheckBox("targeted"))
        self.targeted.clicked.connect(lambda ticked: self._set(targeted=ticked))
        self.axillae = {
            side: CodedChoice(
                [(f"{side}: {state or 'not stated'}", state) for state in (None, *Axilla)], partial(self._axilla, side)
            )
            for side in Side
        }
        self.composition = CodedChoice((), lambda value: self._set(composition=value))
        self.terms = TermGrid(lambda name, values: self.change(lambda report: report.described(name, values)))
        self.history = Words("Clinical history", partial(self._type, "history"))
        self.comparison = Words("Comparison", partial(self._type, "comparison"))
        self.benign_findings = Words("Benign findings", partial(self._type, "benign_findings"))
        self.remarks = Words("Correlation and remarks", partial(self._type, "remarks"))
        self.prose = self.history, self.comparison, self.benign_findings, self.remarks
        self.category = Categories(WITHOUT_LESION, lambda value: self._set(category=value, management=None))
        self.management = CodedChoice(optional("Management…", Management), lambda value: self._set(management=value))
        self.told_to, self.told_at = Words("Who was told the result", self._told_to), Moment(self._told_at)

        self._no_lesion = panel(
            row(label("With no lesion", "muted"), self.category, self.management, wide=self.management)
        )
        self._told = panel(row(label("Told to", "muted"), self.told_to, self.told_at, wide=self.told_to))
        choices = QFormLayout(verticalSpacing=4, horizontalSpacing=6)
        choices.addRow(label("Indication", "muted"), self.indication)
        choices.addRow(label("Examined", "muted"), row(self.examined, self.targeted, wide=self.examined))
        choices.addRow(label("Axillae", "muted"), row(*self.axillae.values(), spacing=3))
        choices.addRow(label("Composition", "muted"), self.composition)
        self.setLayout(column(choices, self.terms, self._no_lesion, *self.prose, self._told, None, spacing=5))

    def show_draft(self, draft: Draft) -> None:
        self.draft, report = draft, draft.report
        self.setEnabled(draft.editable)
        self.indication.choose(report.indication)
        unstated = [("not stated yet", "unstated")] * (report.examined == "unstated")
        self.examined.fill([*unstated, *((words, value) for value, words in EXAMINED.items())], report.examined)
        self.targeted.setChecked(report.targeted)
        for side, choice in self.axillae.items():
            choice.choose(report.axillae.get(side))
        self.composition.fill(optional("not assessed", report.lexicon.compositions), report.composition)
        self.terms.fill(report.lexicon.of_study(report.overall), report.descriptors)
        for name in ("history", "comparison", "benign_findings", "remarks", "category"):
            getattr(self, name).fill(getattr(report, name))
        self.benign_findings.setVisible(bool(report.benign_findings) or self.benign_findings.hasFocus())
        self._no_lesion.setVisible(not report.lesions)
        self.management.choose(report.advice)
        is_urgent = report.advice in (Management.BIOPSY, Management.TREATMENT, Management.MORE_IMAGING)
        self._told.setVisible(is_urgent or report.told is not None or bool(draft.state.versions))
        self.told_to.fill(report.told.to if report.told else "")
        self.told_at.setVisible(report.told is not None)
        if report.told:
            self.told_at.fill(report.told.at)

    def _set(self, **fields: object) -> None:
        self.change(lambda report: report.but(**fields))

    def _type(self, name: str, text: str) -> None:
        self.change(lambda report: report.but(**{name: text}), typed=name)

    def _axilla(self, side: Side, state: object) -> None:
        self.change(lambda report: report.but(axillae={s: v for s, v in {**report.axillae, side: state}.items() if v}))

    def _told_to(self, name: str) -> None:
        def tell(report: Report) -> Report:
            at = report.told.at if report.told else now().replace(second=0)
            return report.but(told={"to": name, "at": at} if name.strip() else None)

        self.change(tell, typed="told to")

    def _told_at(self, moment: datetime) -> None:
        self.change(lambda report: report.but(told=report.told and report.told.but(at=moment)), typed="told at")
