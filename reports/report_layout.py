"""The printed report: who, the words, the clock faces and the key images."""

import math
from collections.abc import Iterator
from itertools import zip_longest

from cadx.domain.geometry import Point
from cadx.domain.lesion import KeyImage, Lesion, Side
from cadx.imaging.picture import Array
from cadx.reports.document import Document
from cadx.reports.layout import (
    ACCENT,
    ALERT,
    GREY,
    MARK,
    RULE,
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
_MARGIN = 0.2
_RADIUS, _EDGE_CM = 170, 10


def running_head(document: Document) -> Line:
    facts = dict(document.identity)
    second = f"ID {facts['Patient ID']}" if document.study.patient.patient_id else facts.get("Accession")
    cells = [
        (0.45, Text(facts["Patient"][:200], 28, bold=True)),
        (0.35, Text((second or facts["Study UID"])[:140], 28)),
        (0.2, Text(f"Exam {facts['Exam date']}", 28, right=True)),
    ]
    return Line(cells, ruled=True)


def running_foot(document: Document) -> Text:
    marked = document.withdrawn or document.version.report.demonstration
    prefix = "DEMONSTRATION · " if document.version.report.demonstration else ""
    return Text(f"{prefix}{document.title} · version {document.version.number}", 26, marked, ALERT if marked else GREY)


def blocks(document: Document, key_images: KeyImages) -> Iterator[Block]:
    if document.institution:
        yield paragraph(Text(document.institution, 34, colour=GREY), after=0)
    yield paragraph(Text(document.title, 60, True, ALERT if document.withdrawn else ACCENT), after=20)
    patient, *facts = document.identity
    yield Line([(_MARGIN, Text(patient[0], colour=GREY)), (1 - _MARGIN, Text(patient[1], bold=True))], after=4)
    for (label, value), (other_label, other) in zip_longest(facts[::2], facts[1::2], fillvalue=("", "")):
        cells = [Text(label, colour=GREY), Text(value), Text(other_label, colour=GREY), Text(other)]
        yield Line(list(zip((_MARGIN, 0.35, 0.17, 0.28), cells, strict=True)), after=4)
    yield paragraph(Text("", 10), after=30, ruled=True)
    if document.notice:
        yield _section(*document.notice, alert=True)
    for heading, words in document.body:
        yield _section(heading, words, alert=heading.startswith("Demonstration"))
    yield paragraph(Text("", 10), after=20, ruled=True, needs=140)
    yield from (paragraph(Text(signature, 30), after=4) for signature in document.signatures)
    if not document.withdrawn:
        yield from _illustrations(document.version.report.lesions, key_images)


def _section(heading: str, words: str, alert: bool) -> Line:
    text = Text(words, bold=True, colour=ALERT) if alert else Text(words, bold=heading == "Assessment")
    return Line([(_MARGIN, Text(heading, 32, True, ALERT if alert else ACCENT)), (1 - _MARGIN, text)], needs=110)


def _illustrations(lesions: tuple[Lesion, ...], key_images: KeyImages) -> Iterator[Block]:
    if lesions:
        yield paragraph(Text("Location", 32, True, ACCENT), before=30, needs=560)
        yield Figures([_clock_face(side, lesions) for side in Side], columns=2, height=480)
    if unplaced := [
        str(n) for n, lesion in enumerate(lesions, 1) if not (lesion.side and (lesion.clock or lesion.area))
    ]:
        yield paragraph(Text(f"Not drawn, since no place was stated: lesion {', '.join(unplaced)}.", 28, colour=GREY))
    figures, absent = [], []
    for number, lesion in enumerate(lesions, 1):
        caption = "; ".join(filter(None, [f"Lesion {number}: {place_phrase(lesion)}", size_phrase(lesion)]))
        for key_image in lesion.key_images:
            if (pixels := key_images.get((key_image.image, key_image.frame))) is None:
                absent.append(f"A key image of lesion {number} is not available here; see the archive.")
            else:
                figures.append(_key_image_figure(key_image, pixels, caption))
    if figures or absent:
        yield paragraph(Text("Key images", 32, True, ACCENT), before=30, needs=860 if figures else 120)
    for start in range(0, len(figures), 2):
        yield Figures(figures[start : start + 2], columns=2, height=640)
    yield from (paragraph(Text(note, 28, colour=GREY)) for note in dict.fromkeys(absent))


def _key_image_figure(key_image: KeyImage, pixels: Array, caption: str) -> Illustration:
    points = key_image.contour
    if points and key_image.outlined_by == "model":
        caption += ". Outline drawn by the AI"
    if not points and (box := key_image.box):
        points = ((box.x, box.y), (box.right, box.y), (box.right, box.bottom), (box.x, box.bottom))
    outlines = [Outline(points, MARK)] if points else []
    return Illustration((pixels.shape[1], pixels.shape[0]), pixels, outlines, caption=f"{caption}.")


def _clock_face(side: Side, lesions: tuple[Lesion, ...]) -> Illustration:
    """Draw one breast's lesions on a clock face, as the examiner faces the patient."""
    outlines = [Outline([_at(hour, _RADIUS), _at(hour + 6, _RADIUS)], RULE) for hour in (0, 3)]
    outlines += [Outline(_circle(_at(0, 0), radius), colour) for radius, colour in ((_RADIUS, GREY), (22, GREY))]
    outlines.append(Outline(_circle(_at(0, 0), _RADIUS / 2), RULE))
    labels = [(_at(hour, _RADIUS + 24), Text(str(hour), 22, colour=GREY)) for hour in range(1, 13)]
    labels.append(((320, 20), Text(f"{side.title()} breast", 28, bold=True)))
    taken: list[Point] = []
    for number, lesion in enumerate(lesions, 1):
        if lesion.side is side and (centre := lesion_centre(lesion)):
            # Lesions at one place sit side by side, so that none hides another.
            while any(math.dist(centre, other) < 30 for other in taken):
                centre = (centre[0] + 12, centre[1])
            taken.append(centre)
            colour = ALERT if lesion.category and lesion.category.suspicious_or_proven else ACCENT
            outlines.append(Outline(_circle(centre, 18), colour, filled=True))
            labels.append((centre, Text(str(number), 22, True, "white")))
    return Illustration((640, 480), None, outlines, labels)


def lesion_centre(lesion: Lesion) -> Point | None:
    if lesion.area == "axillary tail":
        return _at(10.5 if lesion.side is Side.RIGHT else 1.5, _RADIUS * 1.3)
    if lesion.clock is None:
        return _at(0, 0) if lesion.area else None
    centimetres = (1 if lesion.area else _EDGE_CM / 2) if lesion.distance_cm is None else lesion.distance_cm
    return _at(lesion.clock, _RADIUS * min(centimetres / _EDGE_CM, 0.95))


def _at(hour: float, radius: float) -> Point:
    return 320 + radius * math.sin(hour * math.pi / 6), 260 - radius * math.cos(hour * math.pi / 6)


def _circle(centre: Point, radius: float) -> list[Point]:
    turns = [step * math.tau / 96 for step in range(96)]
    return [(centre[0] + radius * math.cos(turn), centre[1] + radius * math.sin(turn)) for turn in turns]
