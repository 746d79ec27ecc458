"""The reading page: one study's patient, findings, images, verdict and report."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QDialog

from cadx.app.session import Session
from cadx.app.studies import corrections, exam, viewing
from cadx.app.studies.viewing import OpenStudy
from cadx.domain.checks import Seen
from cadx.domain.errors import describe
from cadx.domain.exam import ExamAnswer, Finding
from cadx.domain.lesion import KeyImage
from cadx.domain.study import Image
from cadx.ui.clinic.pathology_dialog import PathologyDialog
from cadx.ui.failures import Write, about
from cadx.ui.jobs import Jobs
from cadx.ui.reading import report_keys
from cadx.ui.reading.acts import Acts
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.banner import Banner
from cadx.ui.reading.findings_list import FindingsList
from cadx.ui.reading.keyboard import Keyboard
from cadx.ui.reading.navigator import Navigator
from cadx.ui.reading.priors_panel import PriorPanel
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.report.panel import ReportPanel
from cadx.ui.reading.report.signing import SigningBar
from cadx.ui.reading.shortcuts import hint
from cadx.ui.reading.verdict_panel import VerdictPanel
from cadx.ui.reading.viewer.panes import Viewer
from cadx.ui.widgets.blocks import column, panel, row
from cadx.ui.widgets.keys import is_plain
from cadx.ui.widgets.page import Page
from cadx.ui.worklist.settling import offer_to_settle

_NOTHING_OPEN = "No study is open. Choose one on the Worklist and press Enter."
_WIDE = 1700


class ReadingPage(Page):
    # The reader is done with this study, and wants the next.
    finished = Signal(int)
    left = Signal()
    looking_at = Signal()

    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__(session, jobs)
        self.annotations: StudyAnnotations | None = None
        self.draft: Draft | None = None
        self.navigator: Navigator | None = None
        self._acts: Acts | None = None
        self._opening: int | None = None
        self._awaits_image = False
        self.banner, self.findings, self.viewer = Banner(), FindingsList(), Viewer()
        self.verdict, self.report, self.bar = VerdictPanel(), ReportPanel(), SigningBar(session, jobs)
        self.prior_panel, self.keyboard = PriorPanel(), Keyboard(self)
        self.prior_panel.setMaximumHeight(190)
        left = column(self.findings, self.viewer.contact_sheet, spacing=8)
        middle, right = column(self.viewer, self.prior_panel), column(self.verdict, self.report, self.bar)
        for layout, growing in ((left, 1), (middle, 0), (right, 1)):
            layout.setStretch(growing, 1)
        self._left, self._right = panel(left), panel(right)
        page = column(self.banner, row(self._left, middle, self._right, spacing=8), margin=6)
        page.setStretch(1, 1)
        self.setLayout(page)
        self._connect()
        self._clear(_NOTHING_OPEN)

    @property
    def study_id(self) -> int | None:
        return self.annotations.opened.study.id if self.annotations else None

    def open(self, study: int) -> None:
        """Open a study once the last save has ended. Keys rest meanwhile, and for a moment after."""

        def load(_: object) -> tuple[OpenStudy, ExamAnswer]:
            return viewing.open_study(self.session, study), exam.exam_answer(self.session, study)

        def ended(outcome: tuple[OpenStudy, ExamAnswer] | Exception) -> None:
            if self._opening != study:
                return
            self._opening = None
            if self.draft and self.draft.unsaved:
                self.complain("This draft is not saved, so it stays open. See the message under the report.")
            elif isinstance(outcome, Exception):
                self._clear(describe(outcome))
            else:
                self._show(*outcome)

        self._opening = study
        self.viewer.setFocus()
        self.jobs.run(self, load, ended, ended)
        if not (self.draft and self.draft.unsaved):
            self._clear("")

    def refresh(self) -> None:
        self.viewer.setFocus()
        if self.annotations:
            # The settings may have changed what the AI shows.
            self.annotations.feed.refresh()

    def study_changed(self, study: int) -> None:
        annotations = self.annotations

        def update(opened: OpenStudy) -> None:
            if not (annotations and annotations is self.annotations):
                return
            if _is_overtaken(annotations.opened, opened) and not (self.draft and self.draft.error):
                self.open(opened.study.id)
            else:
                annotations.reopen(opened)
                self.viewer.reopen()
                self.banner.show_study(opened)
                self._draft_changed()

        if annotations and study in (self.study_id, *(other.study.id for other in annotations.opened.others)):
            own = annotations.opened.study.id
            self.jobs.run(annotations, lambda _: viewing.reload_study(self.session, own), update)

    def forget_patient(self, patient: int) -> None:
        if self.annotations and self.annotations.opened.study.patient_row_id == patient:
            self.release()

    def release(self) -> None:
        self._clear(_NOTHING_OPEN)

    def say(self, text: str) -> None:
        self.said.emit(self._named(text))

    def complain(self, text: str) -> None:
        self.complained.emit(self._named(text))

    def act(self, name: str, place: int = 0) -> None:
        """Carry out one of the acts of the table of keys, or of a button. `place` tells which key was pressed."""
        if name == "escape":
            self.viewer.leave_full_screen()
            self.viewer.setFocus()
        elif self._opening is not None or self.keyboard.swallows():
            return
        elif name == "leave":
            self.left.emit()
        elif name == "settle" and self.study_id:
            offer_to_settle(self, self.study_id, lambda _: self.release())
        elif name == "take_note":
            self._take_note()
        elif self._acts:
            self._acts.carry_out(name, place)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Take what no field took. Text goes on in the field that it was going into, and is never an act."""
        if event.key() == Qt.Key.Key_Delete and self.annotations:
            self.say(f"{hint('delete')} deletes the selected mark.")
        elif not is_plain(event):
            event.ignore()
        elif self.annotations and self._opening is None and not self.report.continue_typing(event):
            self.complain("What you type is not being kept. Click a field to write in it; F1 lists the keys.")

    def focusNextPrevChild(self, forward: bool) -> bool:
        """On the images, Tab is text like any other. It must not lead to a button for the next Space to press."""
        return not self.viewer.hasFocus() and super().focusNextPrevChild(forward)

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self.width() >= _WIDE
        self._left.setFixedWidth(310 if is_wide else 236)
        self._right.setFixedWidth(450 if is_wide else 410)

    def _take_note(self) -> None:
        if self.annotations and (shown := self.annotations.opened.corrections):
            session, study, last = self.session, self.annotations.opened.study, shown[-1].id
            write = Write("Your note of the corrections was not saved", study, ("noted", study.id))
            work = partial(corrections.take_note, session, study.id, last)
            self.jobs.run(self, lambda _: work(), lambda _: self.study_arrived.emit(study.id), write=write)

    def _named(self, text: str) -> str:
        study = self.annotations.opened.study if self.annotations else None
        return text if not text or text.startswith(about(study, "")) else about(study, text)

    def _connect(self) -> None:
        self.keyboard.bind(self, self.viewer)
        self.keyboard.pressed.connect(self.act)
        for source in (self.banner, self.findings, self.verdict, self.report):
            source.asked.connect(self.act)
        self.findings.chosen.connect(self._show_finding)
        self.viewer.detached.connect(self.keyboard.bind)
        self.viewer.kept.connect(self._keep_frame)
        self.said.connect(self.viewer.say)
        self.complained.connect(self.viewer.say)
        self.report.complained.connect(self.complain)
        self.report.lesion_picked.connect(self._show_lesion)
        self.report.lesion_form.key_image_chosen.connect(self._show_lesion)
        self.report.lesion_form.pathology_asked.connect(self._enter_pathology)
        self.bar.said.connect(self.say)
        self.bar.complained.connect(self.complain)
        self.bar.signed.connect(self._signed)
        self.bar.unviewed_asked.connect(self.viewer.show_unviewed)
        self.bar.seen = self._seen

    def _clear(self, message: str) -> None:
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        if self.annotations and self.draft and self.navigator:
            self.navigator.close()
            self.draft.blockSignals(True)
            self.annotations.close()
        self.annotations = self.draft = self.navigator = self._acts = None
        self.viewer.show_annotations(None, message)
        self.prior_panel.show_prior(None, None)
        self.banner.clear()
        self._left.hide()
        self._right.hide()

    def _show(self, opened: OpenStudy, answer: ExamAnswer) -> None:
        self._clear("")
        self.looking_at.emit()
        annotations = self.annotations = StudyAnnotations(self, self.session, self.jobs, opened, answer)
        draft = self.draft = Draft(annotations, self.session, self.jobs, opened, annotations.history)
        draft.follow(answer)
        annotations.changed.connect(self._annotations_changed)
        annotations.redrawn.connect(partial(report_keys.follow_redrawn, draft))
        draft.changed.connect(self._draft_changed)
        draft.settled.connect(self._draft_settled)
        self.banner.show_study(opened)
        self.viewer.show_annotations(annotations)
        self._draft_changed()
        navigator = self.navigator = Navigator(annotations, draft, self.viewer)
        navigator.changed.connect(self._moved)
        self._acts = Acts(self, navigator)
        self._left.show()
        self._right.show()
        navigator.begin()
        if not opened.study.for_comparison:
            annotations.feed.read()
        self._moved()
        self.viewer.setFocus()
        self._awaits_image = True
        self.keyboard.begin_rest()

    def _annotations_changed(self) -> None:
        if self.annotations and self.draft:
            self.draft.follow(self.annotations.answer)
            self.viewer.refresh()

    def _moved(self) -> None:
        if self._awaits_image and self.viewer.active.canvas.has_image:
            self._awaits_image = False
            self.keyboard.begin_rest()
        if self.navigator:
            self.findings.refresh(self.navigator)
            self.verdict.refresh(self.navigator)
            self.report.follow_screen(is_elsewhere=self.navigator.is_elsewhere)
            panes = (self.viewer.active, *self.viewer.panes)
            prior = next((pane.study.id for pane in panes if pane.is_prior and pane.study), None)
            self.prior_panel.show_prior(self.annotations if prior else None, prior)
            self.banner.follow_ups.setVisible(prior is None and bool(self.banner.follow_ups.text()))

    def _draft_changed(self) -> None:
        if self.draft and self.annotations:
            self.report.show_draft(self.draft, self.annotations.opened)
            self.bar.show_draft(self.draft, self.annotations.opened)
            self.viewer.refresh(self.draft.report)

    def _draft_settled(self) -> None:
        if self.draft and self.annotations:
            self.bar.show_draft(self.draft, self.annotations.opened)
            if self.annotations.hidden and self.draft.report.overall and not self.draft.unsaved:
                self.annotations.feed.refresh()

    def _seen(self) -> Seen | None:
        if self.annotations is None:
            return None
        listed = frozenset(image.id for image in self.annotations.opened.images)
        return Seen(listed, self.viewer.viewed, self.annotations.answer.model)

    def _show_finding(self, finding: Finding) -> None:
        if self.navigator:
            self.viewer.setFocus()
            self.navigator.show(finding)

    def _show_lesion(self, key_image: KeyImage | None = None) -> None:
        if self.navigator:
            self.navigator.show_lesion(key_image)

    def _keep_frame(self, image: Image, frame: int) -> None:
        if self._acts:
            self._acts.write(partial(report_keys.keep_frame, image=image, frame=frame))

    def _signed(self, is_done: bool) -> None:
        self.report.show_text()
        if self.study_id is not None:
            self.finished.emit(self.study_id) if is_done else self.study_changed(self.study_id)

    def _enter_pathology(self) -> None:
        if self.draft and self.draft.lesion:
            PathologyDialog(self, self.session, self.jobs, self.draft.study.id, self.draft.lesion.track)


def _is_overtaken(shown: OpenStudy, stored: OpenStudy) -> bool:
    """Tell whether something on screen is no longer hers: the study itself, one of its images, or a prior."""
    files = {image.id: image.file for image in stored.images}
    is_corrected = any(image.id not in files or image.file not in (None, files[image.id]) for image in shown.images)
    lost_a_prior = {one.study.id for one in shown.others} - {one.study.id for one in stored.others}
    return is_corrected or bool(lost_a_prior) or shown.study.patient != stored.study.patient
