"""The reading page: one study's patient, images, AI panel and report."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QDialog, QSizePolicy

from cadx.app.session import Session
from cadx.app.studies import viewing
from cadx.app.studies.viewing import OpenStudy
from cadx.domain.dates import age_on
from cadx.domain.errors import BadInputError, describe
from cadx.domain.lesion import KeyImage
from cadx.domain.study import Image
from cadx.ui.clinic.pathology_dialog import PathologyDialog
from cadx.ui.jobs import Jobs
from cadx.ui.reading import report_keys
from cadx.ui.reading.ai_panel import AiPanel
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.priors import offer_priors
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.report.panel import ReportPanel
from cadx.ui.reading.report.signing import SigningBar
from cadx.ui.reading.shortcuts import KEYS
from cadx.ui.reading.viewer.pane import Pane
from cadx.ui.reading.viewer.panes import LAYOUTS, TOOLS, Viewer
from cadx.ui.widgets.blocks import button, column, label, panel, row
from cadx.ui.widgets.page import Page

_NOTHING_OPEN = "No study is open. Choose one on the Worklist and press Enter."
_REPORT_KEYS: dict[str, Callable[[Draft, Pane], None]] = {
    "normal": report_keys.normal,
    "accept": report_keys.accept,
    "cyst": report_keys.cyst,
    "fibroadenoma": report_keys.fibroadenoma,
    "lesion": report_keys.new_lesion,
    "key_image": report_keys.add_key_image,
    "dimension": report_keys.use_caliper,
}


class ReadingPage(Page):
    # The reader is done with this study, and wants the next.
    finished = Signal(int)
    left = Signal()
    signed = Signal()
    looking_at = Signal()

    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__(session, jobs)
        self.annotations: StudyAnnotations | None = None
        self.draft: Draft | None = None
        self._opening: int | None = None
        self.patient, self.facts, self.alert = label(style="title"), label(), label(style="warning")
        self.facts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.viewer, self.ai, self.report, self.bar = Viewer(), AiPanel(), ReportPanel(), SigningBar(session, jobs)
        self.prior, self.find_priors = (
            button("Prior  P", self._show_prior),
            button("Priors on the PACS…", self._find_priors),
        )
        side = column(self.ai, self.report, self.bar)
        side.setStretch(1, 1)
        self._side = panel(side)
        self._side.setFixedWidth(410)
        top = row(self.patient, self.facts, self.alert, self.prior, self.find_priors, spacing=12)
        top.setStretch(1, 1)
        self.setLayout(column(top, row(self.viewer, self._side, spacing=8), margin=6))
        self._connect()
        self._bind_keys()
        self._clear(_NOTHING_OPEN)

    @property
    def study_id(self) -> int | None:
        return self.annotations.opened.study.id if self.annotations else None

    @property
    def unsaved(self) -> bool:
        return self.draft is not None and self.draft.unsaved

    def open(self, study: int) -> None:
        """Open a study once the last save has ended. Keys rest meanwhile, so that none acts on the study being left."""

        def ended(outcome: OpenStudy | Exception) -> None:
            if self._opening != study:
                return
            self._opening = None
            if self.unsaved:
                self.complained.emit("This draft is not saved, so it stays open. See the message under the report.")
            elif isinstance(outcome, Exception):
                self._clear(describe(outcome))
            else:
                self._show(outcome)

        self._opening = study
        self.viewer.setFocus()
        self.jobs.run(self, lambda _: viewing.open_study(self.session, study), ended, ended)
        if not self.unsaved:
            self._clear("")

    def refresh(self) -> None:
        self.viewer.setFocus()

    def study_changed(self, study: int) -> None:
        annotations = self.annotations

        def update(opened: OpenStudy) -> None:
            if annotations and annotations is self.annotations:
                annotations.opened = opened
                self.viewer.reopen()
                self._show_patient(opened)
                self._draft_changed()
                annotations.analyse_all()

        if annotations and study == self.study_id:
            self.jobs.run(annotations, lambda _: viewing.reload_study(self.session, study), update)

    def forget_patient(self, patient: int) -> None:
        if self.annotations and self.annotations.opened.study.patient_row_id == patient:
            self.release()

    def release(self) -> None:
        self._clear(_NOTHING_OPEN)

    def _clear(self, message: str) -> None:
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        if self.annotations:
            self.annotations.close()
        if self.draft:
            self.draft.blockSignals(True)
        self.annotations = self.draft = None
        self.viewer.show_annotations(None, message)
        for text in (self.patient, self.facts, self.alert):
            text.clear()
        for widget in (self.ai, self.report, self.bar, self.prior, self.find_priors):
            widget.hide()

    def _show(self, opened: OpenStudy) -> None:
        self._clear("")
        self.looking_at.emit()
        annotations = self.annotations = StudyAnnotations(self, self.session, self.jobs, opened)
        draft = self.draft = Draft(annotations, self.session, self.jobs, opened)
        annotations.changed.connect(self._annotations_changed)
        annotations.redrawn.connect(partial(report_keys.follow_redrawn, draft))
        draft.changed.connect(self._draft_changed)
        draft.settled.connect(self._draft_settled)
        self._show_patient(opened)
        self.viewer.show_annotations(annotations)
        self._draft_changed()
        for widget in (self.ai, self.report, self.bar, self.find_priors):
            widget.show()
        self.viewer.setFocus()
        annotations.analyse_all()

    def _show_patient(self, opened: OpenStudy) -> None:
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
        late = f"{study.late_images} images arrived after signing" if study.late_images else ""
        self.alert.setText(late if study.complete else "PARTIAL STUDY")
        self.prior.setText(f"{len(opened.priors)} prior{'s' * (len(opened.priors) > 1)}  P")
        self.prior.setVisible(bool(opened.priors))

    def _annotations_changed(self) -> None:
        self.viewer.refresh()
        self._show_opinion()

    def _show_opinion(self) -> None:
        pane = self.viewer.active
        key_image = pane.lesion_annotation and pane.lesion_annotation.key_image
        index = self.draft.report.lesion_at(key_image) if self.draft and key_image else None
        self.ai.show_pane(pane, self.draft.report.lesions[index] if self.draft and index is not None else None)

    def _draft_changed(self) -> None:
        if self.draft and self.annotations:
            self.report.show_draft(self.draft, self.annotations.opened)
            self.bar.show_draft(self.draft, may_report=self.annotations.opened.may_report)
            self.viewer.refresh(self.draft.report)
            self._show_opinion()

    def _draft_settled(self) -> None:
        if self.draft and self.annotations:
            self.bar.show_draft(self.draft, may_report=self.annotations.opened.may_report)
            if self.draft.report.overall and not self.draft.unsaved:
                self.annotations.reveal()

    def _connect(self) -> None:
        self.viewer.changed.connect(self._show_opinion)
        self.viewer.kept.connect(self._keep_frame)
        self.ai.accepted.connect(lambda: self.act("accept"))
        self.report.asked.connect(self.act)
        self.report.complained.connect(self.complained)
        self.report.lesion_picked.connect(lambda: self._show_key_image(None))
        self.report.lesion_form.key_image_chosen.connect(self._show_key_image)
        self.report.lesion_form.pathology_asked.connect(self._enter_pathology)
        self.bar.said.connect(self.said)
        self.bar.complained.connect(self.complained)
        self.bar.signed.connect(self._signed)

    def _bind_keys(self) -> None:
        for key in (key for group in KEYS.values() for key in group):
            for place, sequence in enumerate(key.keys):
                shortcut = QShortcut(QKeySequence(sequence), self, partial(self.act, key.act, place))
                # A held key must not report or sign the studies that follow.
                shortcut.setAutoRepeat(key.act in ("image", "frame"))

    def act(self, name: str, place: int = 0) -> None:
        """Carry out a shortcut's act. `place` tells which of its keys was pressed."""
        viewer, pane, annotations = self.viewer, self.viewer.active, self.annotations
        if name == "escape":
            typing = self._side.isAncestorOf(QApplication.focusWidget() or self)
            viewer.setFocus() if typing else self.left.emit()
        elif annotations is None or self._opening is not None:
            return
        elif name == "category":
            self._write(partial(report_keys.choose_category, digit=place))
        elif name in _REPORT_KEYS:
            self._write(_REPORT_KEYS[name])
        else:
            acts: dict[str, Callable[[], object]] = {
                "sign": self.bar.sign,
                "copy": self.bar.copy,
                "skip": lambda: self.finished.emit(annotations.opened.study.id),
                "image": lambda: viewer.step_image(2 * place - 1),
                "play": pane.toggle_play,
                "frame": lambda: pane.step_frame(2 * place - 1),
                "tool": lambda: viewer.use(list(TOOLS)[place]),
                "delete": pane.delete_selected,
                "history": lambda: annotations.step_history(forward=bool(place)),
                "heat": viewer.toggle_heat,
                "bare": viewer.toggle_drawings,
                "reset": pane.canvas.reset,
                "panes": lambda: viewer.split(LAYOUTS[place]),
                "prior": self._show_prior,
            }
            acts[name]()

    def _write(self, change: Callable[[Draft, Pane], None]) -> None:
        if self.draft is None or self.draft.busy:
            return
        if not self.draft.editable:
            self.complained.emit(
                "This report is signed: start an addendum."
                if self.draft.state.locked
                else "Only a radiologist reports."
            )
            return
        try:
            change(self.draft, self.viewer.active)
        except BadInputError as error:
            self.complained.emit(str(error))
        self.report.show_lesion()

    def _keep_frame(self, image: Image, frame: int) -> None:
        if annotations := self.annotations:
            self._write(lambda draft, _: report_keys.keep_frame(draft, annotations, image, frame))

    def _signed(self, is_done: bool) -> None:
        self.signed.emit()
        self.report.show_text()
        if self.study_id is not None:
            self.finished.emit(self.study_id) if is_done else self.study_changed(self.study_id)

    def _show_key_image(self, key_image: KeyImage | None) -> None:
        lesion = self.draft.lesion if self.draft else None
        if self.draft and lesion and (key_image := key_image or next(iter(lesion.key_images), None)):
            self.viewer.show_study(self.draft.study, self.viewer.panes[0], key_image)

    def _show_prior(self) -> None:
        """Show a prior beside the study: the last to show the selected lesion, at its key image, else the newest."""
        if not (self.annotations and self.draft and (priors := self.annotations.opened.priors)):
            self.said.emit("This workspace holds no earlier study of this patient. Try Priors on the PACS.")
            return
        track = self.draft.lesion and self.draft.lesion.track
        seen = [(prior, old) for prior in priors for old, _ in prior.lesions]
        linked = [pair for pair in seen if pair[1].track == track] or [pair for pair in seen if pair[0] is priors[0]]
        prior, key_images = (linked[0][0], linked[0][1].key_images) if linked else (priors[0], ())
        self.viewer.show_beside(prior.study, next(iter(key_images), None))

    def _find_priors(self) -> None:
        if annotations := self.annotations:
            offer_priors(self, annotations, self.said.emit, lambda: self.study_changed(annotations.opened.study.id))

    def _enter_pathology(self) -> None:
        if self.draft and self.draft.lesion:
            PathologyDialog(self, self.session, self.jobs, self.draft.study.id, self.draft.lesion.track)
