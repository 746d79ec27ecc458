"""The demo's studies: a morning's exams of plainly fictional patients, and two of their priors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from pydicom.uid import generate_uid

from cadx.app.demo.exams import SIMULATED, Exam, View, build_exam
from cadx.app.demo.outside_report import outside_report
from cadx.app.demo.phantom import CANCER, CYST, FIBROADENOMA, Mass
from cadx.app.demo.screen import STYLES
from cadx.app.demo.views import ORTHOGONAL, RADIAL, lesion_views, normal_view, place, survey_labels
from cadx.domain import templates
from cadx.domain.categories import Category
from cadx.domain.lesion import Lesion, Side
from cadx.domain.markup import Label
from cadx.domain.study import DEMO_ISSUER, Patient, StudyHeader

_NORMAL_REPORT = {
    "Findings": "Simulated. No mass, distortion or abnormal lymph node in either breast or axilla.",
    "Impression": "Simulated. BI-RADS 1: negative. Routine screening.",
}


@dataclass(frozen=True)
class Subject:
    """One exam's views, and the lesions that its makers know to be in them, each at the place in its views' labels."""

    patient: int
    views: Sequence[View]
    lesions: Sequence[Lesion] = ()
    days_ago: int = 0
    source: str = SIMULATED
    # Whether the archive holds another system's report, which calls it normal.
    reported_elsewhere: bool = False


@dataclass(frozen=True)
class _Planted:
    mass: Mass
    label: Label
    category: str
    seed: int
    doppler: bool = False
    clip: bool = False


def lesion_at(label: Label, category: str) -> Lesion:
    return Lesion(side=label.side, clock=label.clock, distance_cm=label.distance_cm, category=Category(category))


def simulated_subjects() -> Iterator[Subject]:
    left, right = Side.LEFT, Side.RIGHT
    yield _subject(101, _Planted(CANCER, place(left, 2, 4), "5", 1, doppler=True))
    yield replace(_subject(101), days_ago=371, reported_elsewhere=True)
    yield _subject(102)
    cysts = ((right, 1, 3, 10), (right, 5, 5, 7), (right, 7, 2, 12), (left, 1, 4, 9), (left, 7, 6, 14))
    yield _subject(
        103,
        *(
            _Planted(replace(CYST, width_mm=mm, height_mm=0.65 * mm), place(side, clock, cm), "2", 10 + number)
            for number, (side, clock, cm, mm) in enumerate(cysts)
        ),
    )
    yield _subject(
        104,
        _Planted(replace(CANCER, width_mm=15, height_mm=14), place(right, 10, 5), "4C", 20, doppler=True, clip=True),
        _Planted(FIBROADENOMA, place(left, 5, 3), "3", 21),
    )
    watched = _Planted(replace(FIBROADENOMA, width_mm=12, height_mm=6), place(right, 9, 3), "3", 30)
    grown = replace(watched, mass=replace(FIBROADENOMA, width_mm=18, height_mm=9), category="4A", seed=31, doppler=True)
    yield _subject(105, grown)
    yield replace(_subject(105, watched), days_ago=182)


def _subject(patient: int, *planted: _Planted) -> Subject:
    """Survey the right breast and then the left, and document each lesion in its turn."""
    planes = ORTHOGONAL if patient % 2 == 0 else RADIAL
    stops: list[list[View]] = []
    for side in (Side.RIGHT, Side.LEFT):
        here = [one for one in planted if one.label.side is side]
        survey = [label for label in survey_labels(side, planes[0]) if label.clock not in [p.label.clock for p in here]]
        turn = [[normal_view(label, patient + len(stops) + number)] for number, label in enumerate(survey)]
        turn += [lesion_views(p.mass, p.label, p.seed, planes=planes, doppler=p.doppler, clip=p.clip) for p in here]
        stops += sorted(turn, key=lambda views: views[0].label.clock % 12 if views[0].label.clock else 12)
    return Subject(patient, [view for views in stops for view in views], list(map(_described, planted)))


def _described(planted: _Planted) -> Lesion:
    lesion = lesion_at(planted.label, planted.category)
    if planted.mass.raggedness > FIBROADENOMA.raggedness:
        terms = {"shape": "irregular", "margin": "indistinct", "echo_pattern": "hypoechoic", "posterior": "shadowing"}
        return lesion.but(descriptors={name: (term,) for name, term in terms.items()})
    template = templates.simple_cyst if planted.mass.echo == CYST.echo else templates.fibroadenoma
    return template(lesion.but(category=None)).but(category=lesion.category)


def as_exam(subject: Subject, number: int, first_day: date) -> Exam:
    """Make a subject's DICOM study. The UIDs depend on the arguments alone, so a second run meets the same studies."""
    code = f"{subject.source[0]}{subject.patient:03d}"
    born = date(1950 + 7 * subject.patient % 35, 1 + subject.patient % 12, 15)
    header = StudyHeader(
        uid=generate_uid(entropy_srcs=["cadx demo", subject.source, code, str(number), str(first_day)]),
        patient=Patient(f"DEMO-{code}", f"DEMO^Patient {code}", DEMO_ISSUER, born, "F"),
        date=first_day - timedelta(subject.days_ago),
        time=f"00{59 - number:02d}00",
        accession=f"{code}-{number + 1:02d}",
        description=f"US breast {'diagnostic' if subject.lesions else 'screening'} ({subject.source.lower()})",
    )
    exam = build_exam(subject.views, header, STYLES[subject.patient % len(STYLES)], subject.source)
    if subject.reported_elsewhere:
        exam.datasets.append(outside_report(exam.datasets[0], _NORMAL_REPORT))
    return exam
