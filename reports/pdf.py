"""Set text and figures on A4 pages. Qt does it, because it shapes every script and finds a font for each."""

import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QBuffer, QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QGuiApplication,
    QImage,
    QPagedPaintDevice,
    QPageSize,
    QPainter,
    QPdfWriter,
    QPen,
    QTextCharFormat,
    QTextLayout,
    QTextOption,
)

from cadx.reports import report_layout
from cadx.reports.direction import is_right_to_left
from cadx.reports.document import Document
from cadx.reports.layout import GREY, RULE, WIDTH, Block, Figures, Illustration, Line, Printout, Text

_PAGE = (2100, 2970)
_LEFT, _TOP, _BOTTOM, _FOOT, _GUTTER = 180, 130, 2760, 2810, 30
# Around shaded text, and the most that a heading of one line takes.
_PADDING, _HEADING = 20, 70
# Pixels of a scan to a unit of the page: about 180 to the inch.
_SCAN_DENSITY = 0.7
_FAMILIES = ["Segoe UI", "Helvetica Neue", "Noto Sans", "DejaVu Sans"]
_CAPTION_LEAD = re.compile(r"[^:]+:")
_ONE_AT_A_TIME = threading.Lock()
_Stroke = Callable[[QPainter], None]


def as_pdf(document: Document, key_images: report_layout.KeyImages) -> bytes:
    """Render a signed report as a PDF.

    `key_images` holds 8-bit grey or RGB pixels by (image id, frame). One that is absent is noted in its place.
    """
    head, foot = report_layout.running_head(document), report_layout.running_foot(document)
    return typeset(document.title, head, foot, report_layout.blocks(document, key_images))


def typeset(title: str, head: Line, foot: Text, blocks: Iterable[Block]) -> bytes:
    with _ONE_AT_A_TIME, _fonts():
        return _write(title, [Printout([head], foot, blocks)], two_sided=False)


def typeset_apart(title: str, printouts: Iterable[Printout], *, two_sided: bool = False) -> bytes:
    """Set several documents in one PDF, so that no two share a sheet.

    With `two_sided`, each gets an even number of pages. Otherwise the PDF asks to be printed on one side.
    """
    with _ONE_AT_A_TIME, _fonts():
        pdf = _write(title, printouts, two_sided)
    return pdf if two_sided else _asking_for_one_side(pdf)


def paint(painter: QPainter, printer: QPagedPaintDevice, printouts: Iterable[Printout], *, two_sided: bool) -> None:
    """Set documents straight on a printer's pages, whatever its paper."""
    scale = min(printer.width() / _PAGE[0], printer.height() / _PAGE[1])
    painter.scale(scale, scale)
    with _ONE_AT_A_TIME:
        _paint(painter, printer, printouts, two_sided)


@contextmanager
def _fonts() -> Iterator[None]:
    """Provide the Qt application that fonts need.

    One made here is ended again, or the window could not make its own later.
    """
    if QGuiApplication.instance():
        yield
        return
    # On Windows the offscreen platform has no fonts, and the native one needs no display.
    application = QGuiApplication(["cadx"] if sys.platform == "win32" else ["cadx", "-platform", "offscreen"])
    try:
        yield
    finally:
        application.shutdown()


def _write(title: str, printouts: Iterable[Printout], two_sided: bool) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setCreator("cadx")
    writer.setResolution(254)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        _paint(painter, writer, printouts, two_sided)
    return bytes(buffer.data().data())


def _paint(painter: QPainter, device: QPagedPaintDevice, printouts: Iterable[Printout], two_sided: bool) -> None:
    pages = (page for printout in printouts for page in _pages(printout, two_sided))
    for index, strokes in enumerate(pages):
        if index:
            device.newPage()
        for stroke in strokes:
            stroke(painter)


def _pages(printout: Printout, two_sided: bool) -> list[list[_Stroke]]:
    flow, foot = _Flow(printout.head), printout.foot
    for block in printout.blocks:
        if isinstance(block, Line):
            flow.add_line(block)
        else:
            flow.add_figures(block)
    for number, strokes in enumerate(flow.pages, 1):
        for text in (foot, Text(f"Page {number} of {len(flow.pages)}", foot.size, colour=GREY, right=True)):
            strokes += [partial(draw, _LEFT, _FOOT) for _, draw in _lines(text, WIDTH)]
    return [*flow.pages, []] if two_sided and len(flow.pages) % 2 else flow.pages


def _asking_for_one_side(pdf: bytes) -> bytes:
    """Add the preference that presets a viewer's print dialog to one side of the paper.

    Qt cannot write it, so it is appended as an incremental update of the catalog.
    """
    trailer, last_table = re.findall(rb"trailer\s*<<(.*?)>>\s*startxref\s*(\d+)", pdf[-1000:], re.DOTALL)[-1]
    number = re.findall(rb"/Root (\d+)", trailer)[0]
    start = pdf.rindex(b"\n%s 0 obj" % number) + 1
    catalog = pdf[start : pdf.index(b"endobj", start)].replace(
        b"<<", b"<< /ViewerPreferences << /Duplex /Simplex >>", 1
    )
    catalog += b"endobj\n"
    table = b"xref\n0 1\n0000000000 65535 f \n%s 1\n%010d 00000 n \n" % (number, len(pdf))
    ending = b"trailer\n<<%s/Prev %s >>\nstartxref\n%d\n%%%%EOF\n" % (trailer, last_table, len(pdf) + len(catalog))
    return pdf + catalog + table + ending


class _Flow:
    """Decides what goes on which page. Nothing is painted until the pages are counted."""

    def __init__(self, head: Sequence[Line]) -> None:
        self._head = head
        self.pages: list[list[_Stroke]] = []
        self._y = 0.0
        self._new_page()

    def add_line(self, line: Line) -> None:
        self._y += line.before
        self._make_room(line.needs)
        self._advance(_PADDING if line.shade else 0, line.shade)
        columns, x = [], float(_LEFT)
        for share, text in line.cells:
            columns.append((x, _lines(text, WIDTH * share - (0 if text.right or share == 1 else _GUTTER))))
            x += WIDTH * share
        for index in range(max(len(lines) for _, lines in columns)):
            level = [(x, *lines[index]) for x, lines in columns if index < len(lines)]
            # The longest column sets the pace, so that a heading beside it leaves no gap in a paragraph.
            _, height = max((len(lines), lines[index][0]) for _, lines in columns if index < len(lines))
            self._make_room(height)
            self.pages[-1] += [partial(draw, x, self._y) for x, _, draw in level]
            self._advance(height, line.shade)
        self._advance(_PADDING / 2 if line.shade else 0, line.shade)
        if line.ruled:
            self.pages[-1].append(partial(_rule, self._y))
        self._y += line.after

    def add_figures(self, row: Figures) -> None:
        width = (WIDTH - _GUTTER * (row.columns - 1)) / row.columns
        scales = [min(width / figure.size[0], row.height / figure.size[1]) for figure in row.figures]
        height = max(figure.size[1] * scale for figure, scale in zip(row.figures, scales, strict=True))
        captions = [Text(figure.caption, 26, lead=_CAPTION_LEAD) for figure in row.figures]
        below = 10 + max(sum(high for high, _ in _lines(text, width)) for text in captions)
        if row.heading:
            self.add_line(replace(row.heading, needs=round(_HEADING + height + below)))
        self._make_room(height + below)
        for index, (figure, scale) in enumerate(zip(row.figures, scales, strict=True)):
            indent = 0 if figure.caption else (width - figure.size[0] * scale) / 2
            x = _LEFT + index * (width + _GUTTER) + indent
            self.pages[-1].append(partial(_figure, figure, x, self._y, scale))
        self._y += height + 10
        share = (width + _GUTTER) / WIDTH
        if any(figure.caption for figure in row.figures):
            self.add_line(Line([(share, text) for text in captions], after=30))

    def _advance(self, height: float, shade: str) -> None:
        if shade:
            # Under all that is on the page, and overlapping the next band so that no seam shows.
            self.pages[-1].insert(0, partial(_band, self._y, height + 2, shade))
        self._y += height

    def _make_room(self, height: float) -> None:
        if self._y + height > _BOTTOM:
            self._new_page()

    def _new_page(self) -> None:
        self.pages.append([])
        self._y = _TOP
        for line in self._head:
            self.add_line(line)
        self._y += 30


def _font(text: Text) -> QFont:
    font = QFont(_FAMILIES)
    font.setPixelSize(text.size)
    font.setBold(text.bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


def _lines(text: Text, width: float) -> list[tuple[float, Callable[[float, float, QPainter], None]]]:
    """Each line's height, and what draws it at a place."""
    lines: list[tuple[float, Callable[[float, float, QPainter], None]]] = []
    for place, words in enumerate(text.words.splitlines() or [""]):
        layout = _paragraph(words, replace(text, bold=True) if text.headline and not place else text)
        layout.beginLayout()
        while (line := layout.createLine()).isValid():
            line.setLineWidth(width)
        layout.endLayout()
        for index in range(count := layout.lineCount()):
            lines.append((text.size * (1.6 if index == count - 1 else 1.4), partial(_line, layout, index, text)))
    return lines


def _paragraph(words: str, text: Text) -> QTextLayout:
    leftwards = is_right_to_left(words)
    edge = Qt.AlignmentFlag.AlignRight if text.right or leftwards else Qt.AlignmentFlag.AlignLeft
    option = QTextOption(edge | Qt.AlignmentFlag.AlignAbsolute)
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    option.setTextDirection(Qt.LayoutDirection.RightToLeft if leftwards else Qt.LayoutDirection.LeftToRight)
    option.setUseDesignMetrics(True)
    layout = QTextLayout(words, _font(text))
    layout.setTextOption(option)
    layout.setCacheEnabled(True)
    if text.lead and (lead := text.lead.match(words)):
        bold, style = QTextLayout.FormatRange(), QTextCharFormat()
        style.setFontWeight(QFont.Weight.Bold)
        bold.start, bold.length, bold.format = 0, lead.end(), style
        layout.setFormats([bold])
    return layout


def _line(layout: QTextLayout, index: int, text: Text, x: float, y: float, painter: QPainter) -> None:
    line = layout.lineAt(index)
    painter.setPen(QColor(text.colour))
    # By the baseline, since a fallback font is often taller.
    line.draw(painter, QPointF(x, y + text.size - line.ascent()))


def _rule(y: float, painter: QPainter) -> None:
    painter.setPen(QPen(QColor(RULE), 2))
    painter.drawLine(QPointF(_LEFT, y), QPointF(_LEFT + WIDTH, y))


def _band(y: float, height: float, colour: str, painter: QPainter) -> None:
    painter.fillRect(QRectF(_LEFT - _PADDING, y, WIDTH + 2 * _PADDING, height), QColor(colour))


def _figure(figure: Illustration, x: float, y: float, scale: float, painter: QPainter) -> None:
    painter.save()
    painter.translate(x, y)
    painter.scale(scale, scale)
    frame = QRectF(0, 0, *figure.size)
    painter.setClipRect(frame)
    if figure.pixels is not None:
        pixels = np.ascontiguousarray(figure.pixels)
        kind = QImage.Format.Format_RGB888 if pixels.ndim == 3 else QImage.Format.Format_Grayscale8
        image = QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels[0].size, kind).copy()
        if figure.is_scan and (dots := round(figure.size[0] * scale * _SCAN_DENSITY)) < image.width():
            image = image.scaledToWidth(max(1, dots), Qt.TransformationMode.SmoothTransformation)
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering, not figure.is_scan)
        painter.drawImage(frame, image)
    for outline in figure.outlines:
        painter.setPen(QPen(QColor(outline.colour), 3 / scale))
        painter.setBrush(QColor(outline.colour) if outline.filled else Qt.BrushStyle.NoBrush)
        painter.drawPolygon([QPointF(*point) for point in outline.points])
    for (across, down), text in figure.labels:
        painter.setFont(_font(text))
        painter.setPen(QColor(text.colour))
        painter.drawText(QRectF(across - 200, down - 50, 400, 100), Qt.AlignmentFlag.AlignCenter, text.words)
    painter.restore()
