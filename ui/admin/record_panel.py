"""One patient's record with her studies, as the Patients page shows two of them side by side."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from cadx.app.admin.patient_search import PatientFile
from cadx.domain.study import Patient, Study
from cadx.ui import theme
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, restyle, row
from cadx.ui.widgets.table import Table

MERGE, CORRECT, OPT_OUT, UNDO, ERASE = "Keep this, and merge…", "Correct…", "Opt out", "Undo a merge…", "Erase…"
MOVE, REMOVE = "Move the study…", "Remove the study…"
_FACTS: dict[str, Callable[[Patient], object]] = {
    "ID": lambda person: person.patient_id,
    "Issuer": lambda person: person.issuer,
    "Born": lambda person: person.born,
    "Sex": lambda person: person.sex,
}


class RecordPanel(QWidget):
    def __init__(self, acts: Mapping[str, Callable[["RecordPanel"], object]], empty: str) -> None:
        """`acts` has what each button does. `empty` says what to do while no record is shown."""
        super().__init__()
        self.file: PatientFile | None = None
        self.name, self.notes = label(style="title"), label(style="muted", wrap=True)
        self.facts = {caption: label() for caption in _FACTS}
        self.buttons = {
            title: keyless(button(title, partial(act, self), {MERGE: "primary", ERASE: "danger"}.get(title, "")))
            for title, act in acts.items()
        }
        self.studies = Table(
            {
                "Study": lambda study: study.id,
                "Date": lambda study: study.date,
                "Name in the study": lambda study: study.patient.display_name,
                "Accession": lambda study: study.accession,
                "Status": _status,
            },
            "She has no studies.",
            self._colour,
        )
        self.studies.selected.connect(self._enable)
        facts = QGridLayout()
        for place, (caption, value) in enumerate(self.facts.items()):
            facts.addWidget(label(caption, "muted"), 0, place)
            facts.addWidget(value, 1, place)
        for text in (self.name, *self.facts.values()):
            text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        press = self.buttons
        self._body = panel(
            column(
                row(self.name, press[MERGE], wide=self.name),
                facts,
                self.notes,
                row(press[CORRECT], press[OPT_OUT], press[UNDO], None, press[ERASE]),
                self.studies,
                row(press[MOVE], press[REMOVE], None),
            )
        )
        self._empty = panel(column(None, label(empty, "muted", wrap=True), None, margin=40))
        self.setLayout(column(self._body, self._empty))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.show_file(None, None)

    def show_file(self, file: PatientFile | None, beside: PatientFile | None) -> None:
        """Show a record, with the facts marked that differ from those of the record beside it."""
        self.file = file
        self._body.setVisible(file is not None)
        self._empty.setVisible(file is None)
        if file is None:
            self.studies.show_rows([])
            return
        person = file.record.patient
        self.name.setText(f"P{file.record.id}  {person.display_name}")
        is_other_name = beside and not person.is_spelt_like(beside.record.patient)
        self.name.setStyleSheet(f"color: {theme.WARNING};" if is_other_name else "")
        for caption, fact in _FACTS.items():
            self.facts[caption].setText(str(fact(person) or "none"))
            restyle(self.facts[caption], "warning" if beside and fact(beside.record.patient) != fact(person) else "")
        self.notes.setText("\n".join(file.notes))
        self.notes.setVisible(bool(file.notes))
        self.buttons[MERGE].setVisible(beside is not None)
        self.buttons[UNDO].setVisible(bool(file.merges))
        self.buttons[OPT_OUT].setText("Lift the opt-out…" if file.record.opted_out else OPT_OUT)
        self.studies.show_rows(file.studies, lambda study: study.id)

    def _colour(self, study: Study) -> str | None:
        return theme.WARNING if study.blocked or (self.file and study.id in self.file.strangers) else None

    def _enable(self) -> None:
        for title in (MOVE, REMOVE):
            self.buttons[title].setEnabled(self.studies.current is not None)


def _status(study: Study) -> str:
    category = study.category and f"BI-RADS {study.category}"
    return ", ".join(filter(None, [study.status.capitalize(), category, study.blocked and "blocked"]))
