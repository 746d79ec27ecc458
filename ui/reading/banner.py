"""The top of the reading page: who the patient is, and what the reader must know before she reports."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from cadx.app.studies.viewing import OpenStudy
from cadx.domain.dates import age_on
from cadx.ui.reading.findings_list import counted
from cadx.ui.reading.priors_panel import follow_up_lines
from cadx.ui.reading.shortcuts import hint
from cadx.ui.widgets.blocks import button, column, keyless, label, row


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
        self.setLayout(column(top, self.follow_ups, spacing=0))

    def clear(self) -> None:
        for text in (self.patient, self.facts, self.alert, self.follow_ups):
            text.clear()
        for widget in (self.read, self.prior, self.find_priors, self.follow_ups):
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
            "PRIOR, held for comparison": study.for_comparison,
            "PARTIAL STUDY": not study.complete,
            f"{counted(study.late_images, 'image')} arrived after signing": study.late_images,
        }
        self.alert.setText("  ·  ".join(text for text, applies in alerts.items() if applies))
        self.read.setVisible(study.for_comparison and study.is_prior)
        self.prior.setText(f"{counted(len(opened.priors), 'prior')}  {hint('prior')}")
        self.prior.setVisible(bool(opened.priors))
        self.find_priors.show()
        lines = follow_up_lines(opened)
        more = f", and {len(lines) - 2} more" * (len(lines) > 2)
        self.follow_ups.setText(f"Open follow-up{'s' * (len(lines) > 1)}. {'; '.join(lines[:2])}{more}." * bool(lines))
        self.follow_ups.setVisible(bool(lines))
