"""What one image shows: the AI's lesions, the sonographer's calipers and the reader's marks, joined where they meet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from cadx.domain.calibration import Calibration
from cadx.domain.exam import ExamImage, Origin, View
from cadx.domain.geometry import Box
from cadx.domain.lesion import KeyImage
from cadx.domain.marks import Mark
from cadx.domain.markup import Label, Measurement
from cadx.domain.suggestion import Analysis, Opinion

# A lesion that was measured one way only is taken to be this much as long the other way.
_ACROSS = 0.6
_LEAST_SIDE = 12


@dataclass(frozen=True)
class ReadImage:
    """An image with all that is known of it. The opinions are on its marks and calipers, by `Mark.digest`."""

    image: ExamImage
    analysis: Analysis | None = None
    marks: Sequence[Mark] = ()
    opinions: Mapping[str, Opinion] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Sighting:
    """One lesion in one image. `order` is the image's place in the exam."""

    key_image: KeyImage
    origin: Origin
    order: int
    label: Label
    opinion: Opinion | None = None
    measurements: tuple[Measurement, ...] = ()
    in_clip: bool = False
    dismissed: bool = False
    # The AI read the image, and outlined nothing here by itself.
    passed_over: bool = False
    # Its opinion's size is by a scale that the reader set.
    by_readers_scale: bool = False

    @property
    def view(self) -> View:
        verdict = self.opinion.verdict if self.opinion else None
        return View(key_image=self.key_image, origin=self.origin, plane=self.label.plane, verdict=verdict)

    @property
    def lengths(self) -> list[Measurement]:
        return [measurement for measurement in self.measurements if measurement.mm]


def caliper_marks(read: ReadImage) -> list[Mark]:
    """Boxes on the calipers where the AI outlined nothing by itself, so that it gives an opinion there too."""
    marks = [Mark.around(box) for box, _ in _measured_places(read.image)]
    found = read.analysis.lesions if read.analysis else ()
    return [mark for mark in marks if not any(_coincide(mark.view_on(0), one.key_image(0)) for one in found)]


def sightings_in(read: ReadImage, order: int) -> list[Sighting]:
    image = read.image
    blank = Sighting(KeyImage(image=image.id), Origin.LABEL, order, image.markup.label)
    found = [
        replace(blank, key_image=one.key_image(image.id), origin=Origin.MODEL, opinion=one, in_clip=_is_clip(read))
        for one in _lesions(read)
    ]
    for box, measurements in _measured_places(image):
        found = _with(found, _marked(blank, Mark.around(box), Origin.SONOGRAPHER, read), measurements)
    for mark in read.marks:
        if mark.shows_lesion and (mark.kind != "spot" or mark.digest in read.opinions):
            found = _with(found, _marked(blank, mark, Origin.READER, read))
    calibration = image.calibration.with_scale(read.marks, image.width, image.height)
    found = [_scaled(one, calibration) for one in found] if calibration.by_reader else found
    if printed := tuple(one for one in image.markup.measurements if not one.ends):
        own = _owner(printed, found) or blank
        found = [one for one in found if one is not own]
        origin = Origin.READER if own.origin is Origin.READER else Origin.SONOGRAPHER
        found.append(replace(own, origin=origin, measurements=own.measurements + printed))
    dismissals = [mark.view_on(image.id) for mark in read.marks if mark.kind == "dismissal"]
    # A lesion that the reader marks there after all overrules her dismissal.
    return [
        replace(one, dismissed=one.origin is not Origin.READER and any(map(one.key_image.is_same_view, dismissals)))
        for one in found
    ]


def _scaled(sighting: Sighting, calibration: Calibration) -> Sighting:
    opinion = sighting.opinion
    if not (opinion and opinion.size_px):
        return sighting
    outlined = Box.between(*opinion.box.centre, *opinion.box.centre).grown(*(side / 2 for side in opinion.size_px))
    size = calibration.size_of(outlined.overlap(calibration.regions[0].box))
    opinion = opinion.but(size_mm=size and [round(side, 1) for side in size])
    return replace(sighting, opinion=opinion, by_readers_scale=True)


def _owner(printed: Sequence[Measurement], found: Sequence[Sighting]) -> Sighting | None:
    """Find the lesion of values whose calipers were not found: the only one, or the only one of such a size."""
    largest = max(one.mm or 0 for one in printed)
    sizes = ((one, one.opinion.size_mm if one.opinion and one.opinion.size_mm else ()) for one in found)
    fitting = [one for one, own in sizes if any(0.75 * size <= largest <= size / 0.75 for size in own)]
    choices = (found, fitting, [one for one in found if one.measurements])
    return next((choice[0] for choice in choices if len(choice) == 1), None)


def _is_clip(read: ReadImage) -> bool:
    return read.analysis is not None and read.analysis.kind == "clip"


def _lesions(read: ReadImage) -> list[Opinion]:
    """A clip lists several key frames of one lesion, all with that lesion's figure. The first stands for them."""
    lesions = read.analysis.lesions if read.analysis else ()
    if _is_clip(read):
        return list({one.malignancy: one for one in reversed(lesions)}.values())[::-1]
    return list(lesions)


def _marked(blank: Sighting, mark: Mark, origin: Origin, read: ReadImage) -> Sighting:
    opinion = read.opinions.get(mark.digest)
    key_image = opinion.key_image(read.image.id) if opinion else mark.view_on(read.image.id)
    own = (lesion.key_image(read.image.id) for lesion in _lesions(read))
    is_read = read.analysis is not None and not read.image.declined and not _is_clip(read)
    passed_over = is_read and not any(_coincide(key_image, one) for one in own)
    return replace(blank, key_image=key_image, origin=origin, opinion=opinion, passed_over=passed_over)


def _with(found: list[Sighting], new: Sighting, measurements: tuple[Measurement, ...] = ()) -> list[Sighting]:
    """Adds a sighting in place of one that lies there already. Calipers keep the AI's own outline and opinion."""
    old = next((one for one in found if _coincide(one.key_image, new.key_image)), None)
    if old and new.origin is Origin.SONOGRAPHER:
        new = replace(old, origin=new.origin)
    measurements = (old.measurements if old else ()) + measurements
    return [*(one for one in found if one is not old), replace(new, measurements=measurements)]


def _coincide(one: KeyImage, other: KeyImage) -> bool:
    return bool(one.box and other.box) and one.is_same_view(other)


def _measured_places(image: ExamImage) -> list[tuple[Box, tuple[Measurement, ...]]]:
    """Gives a box for each set of calipers whose lines cross or nearly do."""
    places: list[tuple[Measurement, ...]] = []
    for measurement in (one for one in image.markup.measurements if one.ends):
        reach = _box_of([measurement])
        near = [place for place in places if _box_of(place).holds(reach.centre) or reach.holds(_box_of(place).centre)]
        places = [*(place for place in places if place not in near), (*sum(near, ()), measurement)]
    return [(_box_of(place).clipped(image.width, image.height), place) for place in places]


def _box_of(measurements: Sequence[Measurement]) -> Box:
    lines = [one.ends for one in measurements if one.ends]
    across, down = zip(*(end for line in lines for end in line), strict=True)
    box = Box.between(min(across), min(down), max(across), max(down))
    longest = max(math.dist(*line) for line in lines)
    crossed = min(box.w, box.h) > 0.2 * longest and len(lines) > 1
    least = max(_LEAST_SIDE, 0 if crossed else _ACROSS * longest)
    return box.grown(max(0, least - box.w) / 2, max(0, least - box.h) / 2)
