"""Read, once, what the sonographer put on a stored image. These check no right: the use case that calls them does."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from cadx.app.studies.pictures import stored_picture
from cadx.app.studies.stored import original_header
from cadx.domain.exam import ExamImage
from cadx.domain.markup import Measurement, ReportedLesion, without_stale_series
from cadx.domain.study import Image
from cadx.imaging.archived_report import SR_CLASSES
from cadx.imaging.markup.reader import VERSION, read_markup
from cadx.imaging.markup.scanner_report import read_scanner_report
from cadx.storage.records import findings
from cadx.storage.store import Store

_SUBJECT = "markup"


def has_markup(image: Image) -> bool:
    return bool(image.frames) or image.sop_class.startswith(SR_CLASSES)


def stored(store: Store, study: int) -> dict[int, str]:
    """Load the study's readings, by image."""
    return {image: content for (image, _), content in findings.of_study(store, study, VERSION).items()}


def read(store: Store, image: Image) -> None:
    header = original_header(store, image)
    if image.frames:
        with stored_picture(store, image) as picture:
            markup = read_markup(picture, header)
        shown = ExamImage(id=image.id, number=image.number, width=picture.width, height=picture.height, markup=markup)
        content = shown.but(calibration=picture.calibration).model_dump_json()
    else:
        content = TypeAdapter(list[ReportedLesion]).dump_json(read_scanner_report(header)).decode()
    findings.put_suggestion(store, image.id, _SUBJECT, VERSION, content)


def parsed(images: Sequence[Image], readings: dict[int, str]) -> tuple[list[ExamImage], list[ReportedLesion]]:
    """Gives every picture, read or not, and the lesions of the scanner's latest report.

    A reported length whose calipers are known is also put on its image, so that the AI looks there.
    """
    reports = [readings[image.id] for image in images if not image.frames and image.id in readings]
    lesions = next(filter(None, map(TypeAdapter(list[ReportedLesion]).validate_json, reversed(reports))), [])
    pictures = []
    for image in (image for image in images if image.frames):
        picture = ExamImage(id=image.id, number=image.number)
        if image.id in readings:
            picture = ExamImage.model_validate_json(readings[image.id])
        elif image.side:
            picture = picture.but(markup={"label": {"side": image.side}})
        own = [length for lesion in lesions for length, uid in lesion.measurements if uid == image.uid]
        if own and picture.width:
            picture = picture.but(markup=picture.markup.but(measurements=_joined(own, picture.markup.measurements)))
        pictures.append(picture)
    trusted = without_stale_series([picture.markup for picture in pictures])
    return [picture.but(markup=markup) for picture, markup in zip(pictures, trusted, strict=True)], lesions


def _joined(reported: list[Measurement], seen: Sequence[Measurement]) -> list[Measurement]:
    """The report's own coordinates replace the calipers that were found. Without them it adds only what is new."""
    if all(length.ends for length in reported):
        return reported
    return [*seen, *(one for one in reported if not any(abs((m.mm or 0) - (one.mm or 0)) < 0.11 for m in seen))]
