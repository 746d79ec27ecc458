"""Carry marks to a picture's true shape, where the networks look, and their opinions back to the file's own pixels."""

from cadx.domain.geometry import SQUARE, Stretch
from cadx.domain.marks import Mark
from cadx.domain.suggestion import Analysis, Opinion
from cadx.imaging.picture import Picture, Squared


def squared(picture: Picture) -> Picture:
    return picture if picture.calibration.stretch == SQUARE else Squared(picture)


def mark_on_squared(mark: Mark, picture: Picture) -> Mark:
    stretch = picture.calibration.stretch
    if stretch != SQUARE and mark.kind in ("box", "outline"):
        # A refusal must name the pixels that the user gave.
        mark.box.checked(picture.width, picture.height)
    return mark.but(points=stretch.points(mark.points))


def analysis_in_file(analysis: Analysis, picture: Picture) -> Analysis:
    return analysis.but(lesions=[opinion_in_file(lesion, picture) for lesion in analysis.lesions])


def opinion_in_file(opinion: Opinion, picture: Picture) -> Opinion:
    stretch = picture.calibration.stretch
    return opinion if stretch == SQUARE else _stretched(opinion, stretch.inverse)


def _stretched(opinion: Opinion, stretch: Stretch) -> Opinion:
    return opinion.but(
        box=stretch.box(opinion.box),
        scan=opinion.scan and stretch.box(opinion.scan),
        heat_window=stretch.box(opinion.heat_window),
        contour=[(round(x, 1), round(y, 1)) for x, y in stretch.points(opinion.contour)],
        size_px=opinion.size_px and [round(side, 1) for side in stretch.point(opinion.size_px)],
    )
