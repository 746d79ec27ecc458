"""The radiologist's word on a result, given with the lesion's key images beside it."""

from PySide6.QtCore import QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QSizePolicy, QWidget

from cadx.app.clinic import concordance, pathology_lists
from cadx.app.clinic.concordance import Pairing, Shown
from cadx.domain.clinic.lab_results import LabResult
from cadx.domain.clinic.lab_rows import one_line
from cadx.domain.clinic.outcomes import Result
from cadx.domain.dates import local_minute
from cadx.domain.errors import describe
from cadx.domain.progress import Progress
from cadx.ui import theme
from cadx.ui.clinic.list_buttons import ListButtons
from cadx.ui.clinic.pathology_form import RESULTS
from cadx.ui.clinic.pathology_table import ChordlessTable, DoublePress
from cadx.ui.failures import Write
from cadx.ui.jobs import Lane
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, row, to_qimage
from cadx.ui.widgets.keys import is_confirmation
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.table import Columns

_COLUMNS: Columns = {
    "Taken": lambda pairing: pairing.result.date,
    "Patient": lambda pairing: pairing.chart.patient.display_name,
    "ID": lambda pairing: pairing.chart.patient.patient_id,
    "Lesion": lambda pairing: pairing.reported.lesion.name,
    "Category": lambda pairing: pairing.reported.lesion.category,
    "Result": lambda pairing: pairing.result.result,
    "Diagnosis": lambda pairing: one_line(pairing.result.diagnosis),
}


def in_full(result: LabResult) -> str:
    """Put all that is stored of a result in words."""
    facts = [
        f"{RESULTS[Result(result.result)]}, taken on {result.date}",
        *(result.procedure, result.site, result.specimen and f"specimen {result.specimen}"),
        f"{result.size_mm:g} mm" if result.size_mm else "",
        "" if result.positive_nodes is None else f"{result.positive_nodes} positive nodes",
    ]
    lines = [" · ".join(filter(None, facts)), result.diagnosis]
    if result.concordance_at:
        word = "Concordant" if result.concordant else "Discordant"
        lines.append(f"{word}, by {result.concordance_by} on {local_minute(result.concordance_at)}.")
    lines += [f"Until {was.until}: {was.result} of {was.date}. {was.diagnosis}" for was in reversed(result.history)]
    return "\n".join(filter(None, lines))


class _KeyImages(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.take([], "")

    def take(self, shown: list[Shown], otherwise: str) -> None:
        self.images, self._otherwise = [(to_qimage(one.pixels), one.box) for one in shown], otherwise
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setPen(QColor(theme.ACCENT if self.images else theme.MUTED))
            if not self.images:
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self._otherwise)
            across, down = min(2, len(self.images)), (len(self.images) + 1) // 2
            for place, (image, box) in enumerate(self.images):
                width, height = self.width() / across, self.height() / down
                cell = QRectF(place % 2 * width, place // 2 * height, width - 2, height - 2)
                area = QRectF(
                    cell.topLeft(), QSizeF(image.size()).scaled(cell.size(), Qt.AspectRatioMode.KeepAspectRatio)
                )
                area.moveCenter(cell.center())
                painter.drawImage(area, image)
                if box:
                    x, y, w, h = (
                        share * size for share, size in zip(box, 2 * (area.width(), area.height()), strict=True)
                    )
                    # Clear of the margin, which she is here to judge.
                    painter.drawRect(QRectF(area.x() + x, area.y() + y, w, h).adjusted(-6, -6, 6, 6))


class ConcordancePanel(QWidget):
    """Shows one result beside its images. Her word can be given only once those are on screen."""

    signed = Signal()

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page = page
        self.pairing: Pairing | None = None
        self._wanted: int | None = None
        self._press = DoublePress()
        self.patient, self.lesion, self.note = (
            label(style="title", wrap=True),
            label(wrap=True),
            label("", "warning", wrap=True),
        )
        self.words, self.images = keyless(QPlainTextEdit(readOnly=True)), _KeyImages()
        self.yes = keyless(button("Concordant (Ctrl+Enter)", lambda: self._sign(concordant=True), "primary"))
        self.no = keyless(button("Discordant (Ctrl+D)", lambda: self._sign(concordant=False), "danger"))
        self.open = keyless(button("Open study", self._open_study))
        side = panel(column(self.patient, self.lesion, self.words, self.note, row(self.open, None, self.no, self.yes)))
        side.setFixedWidth(470)
        self.setLayout(row(self.images, side, spacing=12))
        self.load(None)

    def load(self, result: int | None) -> None:
        session = self.page.session

        def work(_: Progress) -> tuple[Pairing, list[Shown], bool]:
            pairing = concordance.pairing(session, result or 0)
            lesion = pairing.reported.lesion
            return (
                pairing,
                concordance.key_images(session, lesion.study, lesion.track),
                concordance.may_sign_off(session),
            )

        self._wanted, self.pairing = result, None
        for part in (self.patient, self.lesion, self.note, self.words):
            part.clear()
        for action in (self.yes, self.no, self.open):
            action.setEnabled(False)
        self.images.take([], "")
        if result:
            self.page.jobs.run(self, work, lambda found: self._show(*found), self._fail, lane=Lane.THUMBNAILS)

    def takes(self, event: QKeyEvent) -> bool:
        """Act on a key if it is one of this panel's, and say whether it was."""
        is_no = (event.key(), event.modifiers()) == (Qt.Key.Key_D, Qt.KeyboardModifier.ControlModifier)
        if is_confirmation(event) or (is_no and not event.isAutoRepeat()):
            (self.no if is_no else self.yes).click()
            return True
        return False

    def _show(self, pairing: Pairing, shown: list[Shown], may_sign: bool) -> None:
        if pairing.result.id != self._wanted:
            return
        self.pairing = pairing
        self.patient.setText(str(pairing.chart))
        self.lesion.setText(f"Does this result explain {pairing.reported}?")
        self.words.setPlainText(in_full(pairing.result))
        self.images.take(shown, "The report has no key image here to show. Open the study to see its images.")
        self.note.setText(pairing.caution if may_sign else f"{pairing.caution} Only a radiologist may say.".strip())
        self.open.setEnabled(True)
        self.yes.setEnabled(may_sign)
        self.no.setEnabled(may_sign)

    def _open_study(self) -> None:
        if self.pairing:
            self.page.study_chosen.emit(self.pairing.reported.lesion.study)

    def _sign(self, *, concordant: bool) -> None:
        assert self.pairing
        if self._press.is_second():
            return
        result, chart, session = self.pairing.result, self.pairing.chart, self.page.session

        def done(_: None) -> None:
            self.page.said.emit(f"{chart.patient.display_name}: {'concordant' if concordant else 'discordant'}.")
            self.signed.emit()

        self.yes.setEnabled(False)
        self.no.setEnabled(False)
        failure = f"{chart.patient.display_name}: your word on the result was not saved"
        write = Write(failure, None, ("concordance", result.id), repeatable=False)
        self.page.jobs.run(
            self,
            lambda _: concordance.sign_off(session, result.id, concordant, result.result),
            done,
            self._fail,
            write=write,
        )

    def _fail(self, error: Exception) -> None:
        self.note.setText(describe(error))


class ConcordanceTab(QWidget):
    counted = Signal(int)

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page = page
        empty = "No result awaits a radiologist's word. Each one that is not a cancer appears here."
        self.table = ChordlessTable(_COLUMNS, empty, lambda pairing: theme.WARNING if pairing.caution else None)
        self.table.setFixedHeight(170)
        self.panel = ConcordancePanel(page)
        self.table.selected.connect(self._describe)
        self.panel.signed.connect(page.refresh)
        self.lists = ListButtons(page, self.table, "concordance", pathology_lists.of_concordance)
        self.setLayout(column(row(None, self.lists), self.table, self.panel, margin=10, spacing=8))
        self.setFocusProxy(self.table)

    def refresh(self) -> None:
        def done(found: list[Pairing]) -> None:
            self.table.show_rows(found, row_id=lambda pairing: pairing.result.id)
            self.counted.emit(len(found))

        self.page.jobs.run(self, lambda _: concordance.awaiting(self.page.session), done, lane=Lane.LONG)

    def _describe(self) -> None:
        # Showing images is logged, so a hidden tab loads none.
        self.panel.load(self.table.current.result.id if self.table.current and self.isVisible() else None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.panel.takes(event):
            super().keyPressEvent(event)


class ConcordanceDialog(QDialog):
    """The same for any stored result, to give or change the word on it. Opens itself."""

    def __init__(self, page: Page, result: int) -> None:
        super().__init__(page)
        self.setWindowTitle("Concordance")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1200, 560)
        self.panel = ConcordancePanel(page)
        self.panel.signed.connect(self.accept)
        self.panel.open.clicked.connect(self.reject)
        self.setLayout(column(self.panel, margin=14))
        self.panel.load(result)
        self.open()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.panel.takes(event):
            super().keyPressEvent(event)
