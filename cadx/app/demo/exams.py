"""Make an exam as a scanner stores it: the place is typed into the pixels, and no tag names the side."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pydicom import Dataset

from cadx.app.demo.screen import LEFT, STYLES, TOP, Style, as_screens, scan_area
from cadx.domain.calibration import Region
from cadx.domain.geometry import Box, Point
from cadx.domain.markup import Label, Markup, Measurement, Source
from cadx.domain.study import StudyHeader
from cadx.imaging.picture import Array
from cadx.imaging.wrapping import ultrasound_dataset

SIMULATED = "SIMULATED"


@dataclass(frozen=True)
class View:
    """One still or clip of bare scan. The box and the calipers are in its pixels."""

    frames: Sequence[Array]
    label: Label
    box: Box | None = None
    calipers: tuple[tuple[Point, Point], ...] = ()
    mm_per_pixel: float | None = None
    # In place of the style's wording of the label.
    typed: str | None = None


@dataclass(frozen=True)
class Truth:
    """What one image holds, in the pixels of its data set."""

    markup: Markup
    box: Box | None


@dataclass(frozen=True)
class Exam:
    header: StudyHeader
    # Both are in the order of the views. Instance Numbers count from 1.
    datasets: list[Dataset]
    truths: list[Truth]


def build_exam(views: Sequence[View], header: StudyHeader, style: Style = STYLES[0], source: str = SIMULATED) -> Exam:
    """Make a data set of each view. The same arguments give the same instances. The banner names the source."""
    datasets, truths = [], []
    for number, view in enumerate(views, 1):
        scale, measurements = view.mm_per_pixel, tuple(_measured(ends, view.mm_per_pixel) for ends in view.calipers)
        banner = (
            f"{header.patient.display_name}   {header.patient.patient_id}",
            f"{source} - NOT FOR DIAGNOSIS   {header.date or ''}   09:{number % 60:02d}:00",
        )
        typed = style.typed(view.label) if view.typed is None else view.typed
        screens = as_screens(view.frames, banner, typed, measurements, style, scale)
        region = Region(scan_area(view.frames[0]), scale, scale) if scale else None
        dataset = ultrasound_dataset(screens, header, number=number, region=region, frames_per_second=10)
        dataset.Manufacturer, dataset.ManufacturerModelName, dataset.BurnedInAnnotation = "cadx", "demo", "YES"
        del dataset.Laterality
        datasets.append(dataset)
        truths.append(
            Truth(Markup(label=view.label, measurements=measurements), view.box and view.box.moved(LEFT, TOP))
        )
    return Exam(header, datasets, truths)


def _measured(ends: tuple[Point, Point], mm_per_pixel: float | None) -> Measurement:
    start, end = ((x + LEFT, y + TOP) for x, y in ends)
    mm = round(math.dist(start, end) * mm_per_pixel, 1) if mm_per_pixel else None
    return Measurement(mm=mm, ends=(start, end), source=Source.PRINTED if mm else Source.CALIPERS)
