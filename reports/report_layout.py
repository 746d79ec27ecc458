"""The printed report: who, the words with the impression set apart, the clock faces and the key images."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from cadx.domain.categories import Management
from cadx.domain.lesion import KeyImage, Lesion, Side
from cadx.domain.report import Report
from cadx.imaging.picture import Array
from cadx.reports.breast_diagram import EDGE_CM, clock_face, is_placed_exactly, lesion_centre
from cadx.reports.direction import isolated, with_isolated
from cadx.reports.document import Document
from cadx.reports.layout import (
    ACCENT,
    ALERT,
    GREY,
    INK,
    MARK,
    Block,
    Figures,
    Illustration,
    Line,
    Outline,
    Text,
    paragraph,
)
from cadx.reports.prose import place_phrase, size_phrase

KeyImages = dict[tuple[int, int], Array]
_MARGIN = 0.18
_CALM, _URGENT = "#eaf1f8", "#fbeceb"
_SUBJECT = re.compile(r"(Lesion \d+( \([^)]*\))?|(Right|Left) (breast|axilla)|Overall)[.:]")
# Up to this many key images are printed large.
_FEW = 4


def running_head(document: Document) -> Line:
    facts = dict(document.identity)
    second = ("ID", facts["Patient ID"]) if document.study.patient.patient_id else None
    second = second or next((label, facts[label]) for label in ("Accession", "Study UID") if label in facts)
    born = f" · born {facts['Date of birth']}" if "Date of birth" in facts else ""
    cells = [
        (0.4, Text(_name(facts["Patient"][:200]), 28, bold=True)),
        (0.42, Text(f"{second[0]} {isolated(second[1][:140])}{born}", 28)),
        (0.18, Text(f"Exam {facts['Exam date']}", 28, right=True)),
    ]
    return Line(cells, ruled=True)


def running_foot(document: Document) -> Text:
    marked = document.withdrawn or document.version.report.demonstration
    prefix = "DEMONSTRATION · " if document.version.report.demonstration else ""
    facts = f"version {document.version.number} · lexicon: {document.version.report.lexicon.title}"
    return Text(f"{prefix}{document.title} · {facts}", 26, marked, ALERT if marked else GREY)


def blocks(document: Document, key_images: KeyImages) -> Iterator[Block]:
    yield from _identity(document)
    yield from _words(document)
    if not document.withdrawn:
        yield from _illustrations(document.version.report, key_images)


def _name(display_name: str) -> str:
    """Isolate each spelling of a name, since they may run in different directions."""
    return " · ".join(map(isolated, display_name.split(" · ")))


def _identity(document: Document) -> Iterator[Block]:
    if document.institution:
        yield paragraph(Text(isolated(document.institution), 32, colour=GREY), after=0)
    yield paragraph(Text(document.title, 52, True, ALERT if document.withdrawn else ACCENT), after=10)
    (label, name), *facts = document.identity
    yield Line([(_MARGIN, Text(label, 32, colour=GREY)), (1 - _MARGIN, Text(_name(name), 36, bold=True))], after=0)
    for pair in zip_longest(facts[::2], facts[1::2], fillvalue=("", "")):
        cells = [text for label, value in pair for text in (Text(label, 32, colour=GREY), Text(isolated(value), 32))]
        yield Line(list(zip((_MARGIN, 0.37, 0.17, 0.28), cells, strict=True)), after=0)
    yield paragraph(Text("", 10), after=30, ruled=True)


def _words(document: Document) -> Iterator[Block]:
    typed, body = _typed(document), dict(document.body)
    if document.notice:
        yield _section(document.notice[0], Text(with_isolated(document.notice[1], typed), 32, True, ALERT), ALERT)
    # Releases up to 0.2 wrote no impression, and their assessment stands in for it.
    summary = "Impression" if "Impression" in body else "Assessment"
    for heading, words in document.body:
        words = _unbroken(with_isolated(words, typed))
        if heading == summary:
            yield _summary(heading, words, document.version.report)
        elif heading.startswith("Demonstration"):
            yield _section(heading, Text(words, 32, True, ALERT), ALERT)
        else:
            colour = ALERT if heading == "Changes" else ACCENT
            yield _section(heading, Text(words, 32, colour=GREY if document.withdrawn else INK, lead=_SUBJECT), colour)
    yield paragraph(Text("", 10), after=16, ruled=True, needs=90)
    yield from (paragraph(Text(with_isolated(line, typed), 30), after=0) for line in document.signatures)


def _unbroken(words: str) -> str:
    """Keep a size with its unit, and a category with its name, on one line."""
    words = re.sub(r"(?<=\d) (?=×|[cm]m\b|o'clock)|(?<=×) |(?<=BI-RADS) ", "\N{NO-BREAK SPACE}", words)
    return words.replace("BI-RADS", "BI-\N{WORD JOINER}RADS")


def _typed(document: Document) -> list[str]:
    """List what people typed, which the prose may quote in the middle of its English."""
    typed = []
    for version in document.versions:
        report = version.report
        typed += [version.signer, version.reason, report.told.to if report.told else ""]
        typed += [report.history, report.comparison, report.benign_findings, report.remarks]
        typed += [lesion.note for lesion in report.lesions]
        typed += [rewording.text for rewording in report.rewordings.values()]
    return typed


def _section(heading: str, text: Text, colour: str) -> Line:
    return Line([(_MARGIN, Text(heading, 30, True, colour)), (1 - _MARGIN, text)], after=12, needs=100)


def _summary(heading: str, words: str, report: Report) -> Line:
    is_urgent = report.overall and (report.overall.suspicious_or_proven or report.advice is Management.BIOPSY)
    colour, shade = (ALERT, _URGENT) if is_urgent else (ACCENT, _CALM)
    cells = [(_MARGIN, Text(heading, 32, True, colour)), (1 - _MARGIN, Text(words, 35, lead=_SUBJECT, headline=True))]
    return Line(cells, after=30, needs=200, shade=shade)


def _illustrations(report: Report, key_images: KeyImages) -> Iterator[Block]:
    drawn = [lesion for lesion in report.lesions if lesion_centre(lesion)]
    faces = [clock_face(side, report) for side in Side if any(lesion.side is side for lesion in drawn)]
    figures, notes = _key_images(report.lesions, key_images)
    legend = f"Facing the patient. The rings are {EDGE_CM // 2} and {EDGE_CM} cm from the nipple."
    if not all(map(is_placed_exactly, drawn)):
        legend += " An open marker gives only a region."
    if len(faces) == 1 and 0 < len(figures) < 3:
        # The usual report of one lesion then fits on one page.
        row = [replace(faces[0], caption=legend), *figures]
        yield Figures(row, len(row), 450, _heading("Location and key images"))
    else:
        if faces:
            yield Figures([clock_face(side, report) for side in Side], 2, 420, _heading("Location", legend))
        columns, height = (2, 640) if len(figures) <= _FEW else (3, 420)
        for start in range(0, len(figures), columns):
            yield Figures(figures[start : start + columns], columns, height, None if start else _heading("Key images"))
    if drawn and (unplaced := [str(n) for n, lesion in enumerate(report.lesions, 1) if lesion not in drawn]):
        notes.append(f"Not on the clock face, since no place was stated: lesion {', '.join(unplaced)}.")
    yield from (paragraph(Text(note, 26, colour=GREY)) for note in notes)


def _heading(title: str, legend: str = "") -> Line:
    if not legend:
        return paragraph(Text(title, 30, True, ACCENT), before=24)
    return Line([(_MARGIN, Text(title, 30, True, ACCENT)), (1 - _MARGIN, Text(legend, 26, colour=GREY))], before=24)


def _key_images(lesions: tuple[Lesion, ...], key_images: KeyImages) -> tuple[list[Illustration], list[str]]:
    """Give the key images with their captions, and notes on those that are left out."""
    figures, notes = [], []
    are_many = sum(len(lesion.key_images) for lesion in lesions) > _FEW
    for number, lesion in enumerate(lesions, 1):
        held = [key_image for key_image in lesion.key_images if (key_image.image, key_image.frame) in key_images]
        if len(held) < len(lesion.key_images):
            notes.append(f"A key image of lesion {number} is not available here; see the archive.")
        if are_many and len(held) > 1 and lesion.advice is Management.ROUTINE:
            held = held[:1]
            notes.append("One view is shown of each lesion that needs no work-up.")
        facts = [place_phrase(lesion), size_phrase(lesion), lesion.category and f"BI-RADS {lesion.category}"]
        caption = _unbroken(f"Lesion {number}: {'; '.join(filter(None, facts))}.")
        for key_image in held:
            figures.append(_key_image_figure(key_image, key_images[key_image.image, key_image.frame], caption))
            caption = f"Lesion {number}: another view."
    return figures, list(dict.fromkeys(notes))


def _key_image_figure(key_image: KeyImage, pixels: Array, caption: str) -> Illustration:
    points = key_image.contour
    if points and key_image.outlined_by == "model":
        caption += " Outline drawn by the AI."
    if not points and (box := key_image.box):
        points = ((box.x, box.y), (box.right, box.y), (box.right, box.bottom), (box.x, box.bottom))
    outlines = [Outline(points, MARK)] if points else []
    return Illustration((pixels.shape[1], pixels.shape[0]), pixels, outlines, caption=caption, is_scan=True)
