"""A prior's report, shown beside its images, and the patient's open follow-ups."""

from datetime import date
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QImage, QPixmap, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QDialog, QLabel, QPlainTextEdit, QScrollArea, QWidget

from cadx.app.studies import prior_reports
from cadx.app.studies.prior_reports import PriorReport
from cadx.app.studies.viewing import OpenStudy
from cadx.domain.errors import describe
from cadx.domain.progress import Progress
from cadx.domain.study import Study
from cadx.ui.jobs import Lane
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, row, to_qimage

_MOST_FOLLOW_UPS = 4
_PAGE_WIDTH = 900


def follow_up_lines(opened: OpenStudy) -> list[str]:
    """Say what the patient still waits for, soonest due first."""
    dates = {study.id: study.date for study in (opened.study, *(other.study for other in opened.others))}
    return [
        f"{one.awaited[0].upper()}{one.awaited[1:]}: {one.about},"
        + f" category {one.category} on {dates.get(one.study) or 'an undated exam'}," * bool(one.category)
        + f" {'overdue since' if one.due < date.today() else 'due'} {one.due}"
        for one in opened.follow_ups
    ]


class PriorPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._annotations: StudyAnnotations | None = None
        self._shown: tuple[Study, int] | None = None
        self._pdfs: list[int] = []
        self.follow_ups, self.title = label(style="warning", wrap=True), label(style="heading", wrap=True)
        self.text = keyless(QPlainTextEdit(readOnly=True))
        self.pages = keyless(button("Pages…", self._open_pages))
        top = row(self.title, self.pages)
        top.setStretch(0, 1)
        self.setLayout(column(self.follow_ups, top, self.text, spacing=3))
        self.show_prior(None, None)

    def show_prior(self, annotations: StudyAnnotations | None, prior: int | None) -> None:
        """Show the follow-ups, and the report on one of the patient's other studies. With neither, the panel hides."""
        lines = follow_up_lines(annotations.opened) if annotations else []
        more = [f"and {len(lines) - _MOST_FOLLOW_UPS} more"] * (len(lines) > _MOST_FOLLOW_UPS)
        self.follow_ups.setText("\n".join([*(f"Open follow-up. {line}" for line in lines[:_MOST_FOLLOW_UPS]), *more]))
        self.follow_ups.setVisible(bool(lines))
        others = annotations.opened.others if annotations else []
        shown = next(((one.study, one.report.revision) for one in others if one.study.id == prior), None)
        self.title.setVisible(shown is not None)
        self.text.setVisible(shown is not None)
        if self.parentWidget():
            self.setVisible(bool(lines or shown))
        if (annotations, shown) != (self._annotations, self._shown):
            self._annotations, self._shown = annotations, shown
            self._load()

    def _load(self) -> None:
        annotations, shown = self._annotations, self._shown
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        self._fill([])
        self.title.clear()
        if not (annotations and shown):
            return
        study = shown[0]

        def loaded(found: list[PriorReport] | Exception) -> None:
            if (annotations, shown) != (self._annotations, self._shown):
                return
            if isinstance(found, Exception):
                self._fill([PriorReport("The report cannot be shown", describe(found))])
            else:
                partial_note = "" if study.complete else "Not all of this study has arrived."
                self._fill(found or [PriorReport("There is no report on this study here.", partial_note)])

        self.title.setText(" · ".join(filter(None, [f"Study of {study.date or 'no date'}", study.description])))
        annotations.jobs.run(
            annotations,
            lambda _: prior_reports.reports_on(annotations.session, study.id),
            loaded,
            loaded,
            lane=Lane.THUMBNAILS,
        )

    def _fill(self, reports: list[PriorReport]) -> None:
        self._pdfs = [report.pdf for report in reports if report.pdf]
        self.pages.setVisible(bool(self._pdfs))
        self.text.clear()
        cursor, bold = QTextCursor(self.text.document()), QTextCharFormat()
        bold.setFontWeight(QFont.Weight.DemiBold)
        for place, report in enumerate(reports):
            cursor.insertText("\n\n" * bool(place) + report.heading, bold)
            cursor.insertText(f"\n{report.text}", QTextCharFormat())
        self.text.moveCursor(QTextCursor.MoveOperation.Start)

    def _open_pages(self) -> None:
        annotations, shown, pdfs = self._annotations, self._shown, self._pdfs
        if not (annotations and shown):
            return

        def draw(progress: Progress) -> list[QImage]:
            return [
                to_qimage(page).scaled(
                    _PAGE_WIDTH,
                    3 * _PAGE_WIDTH,
                    Qt.AspectRatioMode.KeepAspectRatio,
                    Qt.TransformationMode.SmoothTransformation,
                )
                for pdf in progress.track("Drawing the report", pdfs)
                for page in prior_reports.pages_of(annotations.session, pdf)
            ]

        annotations.jobs.run(annotations, draw, partial(self._show_pages, shown), lane=Lane.THUMBNAILS)

    def _show_pages(self, shown: tuple[Study, int], pages: list[QImage]) -> None:
        if shown != self._shown:
            return
        dialog, scroll, study = QDialog(self), QScrollArea(), shown[0]
        scroll.setWidget(panel(column(*(QLabel(pixmap=QPixmap.fromImage(page)) for page in pages))))
        whose = label(f"{study.patient.display_name}: the study of {study.date or 'no date'}", "heading")
        dialog.setLayout(column(whose, scroll, margin=8))
        dialog.setWindowTitle("Earlier report")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.resize(_PAGE_WIDTH + 40, self.window().height() - 60)
        dialog.show()
