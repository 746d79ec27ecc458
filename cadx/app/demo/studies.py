"""The demo's studies: a dozen plainly fictional patients, on a scanner's screen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

import cv2
import numpy as np
from pydicom import Dataset
from pydicom.uid import generate_uid

from cadx.app.demo.phantom import CANCER, CYST, FIBROADENOMA, MM_PER_PIXEL, Mass, Phantom
from cadx.domain.calibration import Region
from cadx.domain.geometry import Box
from cadx.domain.lesion import Side
from cadx.domain.study import DEMO_ISSUER, Patient, StudyHeader
from cadx.imaging.picture import Array
from cadx.imaging.wrapping import ultrasound_dataset

_LEFT, _TOP, _RIGHT, _BOTTOM = 60, 64, 100, 36
_CLIP_FRAMES = 30


@dataclass(frozen=True)
class View:
    frames: Sequence[Array]
    side: Side
    box: Box | None
    mm_per_pixel: float | None


@dataclass(frozen=True)
class Subject:
    """One exam's images, and what its makers know to be in them."""

    patient: int
    views: Sequence[View]
    category: str
    days_ago: int = 0
    source: str = "SIMULATED"


@dataclass(frozen=True)
class DemoStudy:
    header: StudyHeader
    subject: Subject
    datasets: list[Dataset]


def simulated_subjects() -> Iterator[Subject]:
    grown = replace(FIBROADENOMA, width_mm=18, height_mm=9)
    exams: list[tuple[int, Mass | None, str, int]] = [
        (1, CYST, "2", 0),
        (2, FIBROADENOMA, "3", 182),
        (2, grown, "4A", 0),
        (3, CANCER, "5", 0),
        (4, None, "1", 0),
        (5, FIBROADENOMA, "3", 0),
        (6, None, "1", 365),
        (6, replace(CANCER, width_mm=8, height_mm=9), "4C", 0),
        (7, None, "1", 0),
        (8, replace(CYST, width_mm=6, height_mm=5), "2", 0),
        (9, replace(CANCER, width_mm=17, height_mm=14), "5", 0),
        (10, None, "1", 0),
    ]
    for number, (patient, mass, category, days_ago) in enumerate(exams):
        side, other = (Side.LEFT, Side.RIGHT) if patient % 2 else (Side.RIGHT, Side.LEFT)
        phantom, views = Phantom(3 * number, mass), []
        for shown, where, section in (
            (phantom, side, 1),
            (Phantom(3 * number + 1, mass), side, 0.9),
            (Phantom(3 * number + 2, None), other, 1),
        ):
            pixels, box = shown.frame(section)
            views.append(View([pixels], where, box, MM_PER_PIXEL))
        if patient in (5, 9):
            sections = np.sqrt(np.clip(1 - np.linspace(-1.3, 1.3, _CLIP_FRAMES) ** 2, 0, 1))
            views.append(View([phantom.frame(section)[0] for section in sections], side, None, MM_PER_PIXEL))
        yield Subject(patient, views, category, days_ago)


def box_on_screen(box: Box) -> Box:
    return box.moved(_LEFT, _TOP)


def as_study(subject: Subject, number: int, first_day: date) -> DemoStudy:
    """Make a subject's DICOM study. The UIDs depend on the arguments alone, so a second run meets the same studies."""
    code = f"{subject.source[0]}{subject.patient:03d}"
    born = date(1950 + 3 * subject.patient % 40, 1 + subject.patient % 12, 15)
    header = StudyHeader(
        uid=generate_uid(entropy_srcs=["cadx demo", subject.source, str(number), str(first_day)]),
        patient=Patient(f"DEMO-{code}", f"DEMO^Patient {code}", DEMO_ISSUER, born, "F"),
        date=first_day - timedelta(subject.days_ago),
        time=f"00{59 - number:02d}00",
        accession=f"{subject.source[0]}{number + 1:05d}",
        description=f"US breast {'screening' if subject.category == '1' else 'diagnostic'} ({subject.source.lower()})",
    )
    datasets = []
    for index, view in enumerate(subject.views, 1):
        height, width = view.frames[0].shape
        scan, scale = box_on_screen(Box(0, 0, width, height)), view.mm_per_pixel
        screens = [_screen(header, subject.source, view, scan) for _ in view.frames]
        for screen, frame in zip(screens, view.frames, strict=True):
            screen[scan.slices] = frame
        region = Region(scan, scale, scale) if scale else None
        dataset = ultrasound_dataset(screens, header, number=index, side=view.side, region=region, frames_per_second=15)
        dataset.Manufacturer, dataset.ManufacturerModelName = "cadx", "demo"
        dataset.SeriesNumber = 1 if view.side is subject.views[0].side else 2
        datasets.append(dataset)
    return DemoStudy(header, subject, datasets)


def _screen(header: StudyHeader, source: str, view: View, scan: Box) -> Array:
    screen = np.zeros((scan.bottom + _BOTTOM, scan.right + _RIGHT), np.uint8)
    screen[:44] = 38
    lines = {
        (10, 18): f"{header.patient.display_name}   {header.patient.patient_id}",
        (10, 37): f"{source} - NOT FOR DIAGNOSIS   {header.date}",
        (scan.x, scan.bottom + 24): f"{view.side.upper()} BREAST",
    }
    for place, words in lines.items():
        cv2.putText(screen, words, place, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 225, 1, cv2.LINE_AA)
    for depth in np.arange(scan.y, scan.bottom, 5 / view.mm_per_pixel) if view.mm_per_pixel else ():
        screen[int(depth), scan.right + 12 : scan.right + 20] = 200
    return screen
