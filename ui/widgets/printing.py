"""Print a signed report."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QDialog, QWidget

from cadx.app.reporting import documents
from cadx.app.session import Session
from cadx.app.studies import worklist
from cadx.domain.errors import CadxError, describe
from cadx.imaging.picture import Array
from cadx.ui.failures import about
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.widgets.blocks import to_qimage


def print_report(
    parent: QWidget, session: Session, jobs: Jobs, study_id: int, printed: Callable[[], object] = lambda: None
) -> None:
    """Ask for a printer in the system's dialog, and send it the latest version's PDF from memory."""
    printer = QPrinter(QPrinter.PrinterMode.HighResolution)
    # Everyone who shares the printer can read its queue, so the job names nobody.
    printer.setDocName(f"report-{study_id:06d}")
    printer.setFullPage(True)
    dialog = QPrintDialog(printer, parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    # The whole report, and not to a file: Save as does that, and keeps it out of the workspace.
    dialog.setOptions(QPrintDialog.PrintDialogOption.PrintCollateCopies)

    def start() -> None:
        jobs.run(parent, lambda _: _print(printer, session, study_id), lambda _: printed(), lane=Lane.LONG)

    dialog.finished.connect(lambda result: start() if result == QPrintDialog.DialogCode.Accepted else None)
    # PySide hides the plain `open` behind one that takes a slot.
    QDialog.open(dialog)


def _print(printer: QPrinter, session: Session, study_id: int) -> None:
    study = worklist.get_study(session, study_id)
    try:
        _paint(printer, documents.pages_to_print(session, study_id))
    except Exception as error:
        # The reader may be with the next patient by now.
        raise CadxError(about(study, f"The report was not printed. {describe(error)}")) from error


def _paint(printer: QPrinter, pages: Sequence[Array]) -> None:
    painter = QPainter()
    if not painter.begin(printer):
        raise CadxError("The printer did not take it. Check that one is set up and switched on.")
    try:
        paper = QSizeF(printer.width(), printer.height())
        # Not every driver makes copies itself.
        copies = 1 if printer.supportsMultipleCopies() else printer.copyCount()
        for index, page in enumerate([*pages] * copies):
            if index:
                printer.newPage()
            image = to_qimage(page)
            size = QSizeF(image.size()).scaled(paper, Qt.AspectRatioMode.KeepAspectRatio)
            painter.drawImage(QRectF(QPointF((paper.width() - size.width()) / 2, 0), size), image)
    finally:
        painter.end()
    if printer.printerState() == QPrinter.PrinterState.Error:
        raise CadxError("The printer reported an error.")
