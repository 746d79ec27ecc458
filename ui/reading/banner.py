"""The top of the reading page: who the patient is, and what the reader must know before she reports."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from cadx.app.studies.viewing import OpenStudy
from cadx.domain.dates import age_on
from cadx.domain.filing import DOUBTS, NOTED
from cadx.ui.reading.findings_list import counted
from cadx.ui.reading.priors_panel import follow_up_lines
from cadx.ui.reading.shortcuts import hint
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, restyle, row

_MOST_CORRECTIONS = 3


class Banner(QWidget):
    # The name of one of the reading page's acts.
    asked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.patient, self.facts, self.alert = label(style="title"), label(), label(style="warning")
        self.facts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.follow_ups = label(style="warning", wrap=True)
        self.read, self.prior, self.find_priors = (
            keyless(button(title, partial(self.asked.emit, act)))
            for title, act in (
                ("Read this study…", "read_prior"),
                ("", "prior"),
                ("Priors on the PACS…", "find_priors"),
            )
        )
        top = row(self.patient, self.facts, self.alert, self.read, self.prior, self.find_priors, spacing=12)
        top.setStretch(1, 1)
        self.corrections = label(wrap=True)
        self.settle = keyless(button("Settle…", partial(self.asked.emit, "settle"), "primary"))
        self.noted = keyless(button("Noted", partial(self.asked.emit, "take_note")))
        self._corrected = panel(row(self.corrections, self.settle, self.noted, wide=self.corrections))
        self.setLayout(column(top, self._corrected, self.follow_ups, spacing=0))

    def clear(self) -> None:
        for text in (self.patient, self.facts, self.alert, self.follow_ups, self.corrections):
            text.clear()
        for widget in (self.read, self.prior, self.find_priors, self.follow_ups, self._corrected):
            widget.hide()

    def show_study(self, opened: OpenStudy) -> None:
        study, patient = opened.study, opened.study.patient
        age = age_on(study.date, patient.born)
        facts = [
            f"ID {patient.patient_id}" if patient.patient_id else "No ID",
            patient.born and f"born {patient.born}" + ("" if age is None else f" ({age})"),
            patient.sex,
            study.date and f"exam {study.date}",
            study.accession,
            study.description,
        ]
        self.patient.setText(patient.display_name[:70])
        self.facts.setText("  ·  ".join(map(str, filter(None, facts))))
        alerts = {
            "PAST REPORT, with no images": study.from_table,
            "PRIOR, held for comparison": study.for_comparison and not study.from_table,
            "PARTIAL STUDY": not study.complete,
            f"{counted(study.late_images, 'image')} arrived after signing": study.late_images,
        }
        self.alert.setText("  ·  ".join(text for text, applies in alerts.items() if applies))
        self.read.setVisible(study.for_comparison and study.is_prior and not study.from_table)
        self._show_corrections(opened)
        self.prior.setText(f"{counted(len(opened.priors), 'prior')}  {hint('prior')}")
        self.prior.setVisible(bool(opened.priors))
        self.find_priors.show()
        lines = follow_up_lines(opened)
        more = f", and {len(lines) - 2} more" * (len(lines) > 2)
        self.follow_ups.setText(f"Open follow-up{'s' * (len(lines) > 1)}. {'; '.join(lines[:2])}{more}." * bool(lines))
        self.follow_ups.setVisible(bool(lines))

    def _show_corrections(self, opened: OpenStudy) -> None:
        blocked = opened.study.blocked
        doubt = next((one for one in opened.corrections if one.kind in DOUBTS), None)
        to_note = [one.text for one in opened.corrections if one.kind in NOTED]
        if blocked:
            other = f" The other patient is {doubt.other}." if doubt and doubt.other else ""
            text = f"BLOCKED. {blocked}{other}"
        else:
            more = [f"And {len(to_note) - _MOST_CORRECTIONS} more."] * (len(to_note) > _MOST_CORRECTIONS)
            text = " ".join(["CORRECTED.", *to_note[:_MOST_CORRECTIONS], *more])
        self.corrections.setText(text)
        restyle(self.corrections, "danger" if blocked else "warning")
        self.settle.setVisible(doubt is not None)
        self.noted.setVisible(not blocked and opened.may_report)
        self._corrected.setVisible(bool(blocked or to_note))
