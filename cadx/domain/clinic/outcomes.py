"""The narrow rows that statistics and follow-up work on: signed exams as last amended, their lesions, and pathology."""

import datetime
import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from enum import StrEnum
from typing import NamedTuple, TypeVar

from cadx.domain.categories import SUSPICIOUS, Category, Management
from cadx.domain.dates import age_on
from cadx.domain.lesion import AREAS, BOUNDARIES, Lesion
from cadx.domain.lexicon import EDITION, Kind
from cadx.domain.report import Report
from cadx.domain.study import Study

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class Result(StrEnum):
    # Normal tissue, or too little of it: B1.
    INADEQUATE = "inadequate"
    BENIGN = "benign"
    HIGH_RISK = "high risk"
    SUSPICIOUS = "suspicious"
    DCIS = "dcis"
    INVASIVE = "invasive"
    # A breast cancer that is not known to be in situ or invasive: B5c, or a bare B5.
    MALIGNANT = "malignant"
    # Lymphoma, sarcoma or a metastasis: malignant, but not a breast cancer in the audit.
    OTHER_MALIGNANT = "other malignant"


CANCERS = frozenset({Result.DCIS, Result.INVASIVE, Result.MALIGNANT})
MALIGNANT = CANCERS | {Result.OTHER_MALIGNANT}


class Pathology(NamedTuple):
    patient: int
    date: datetime.date
    result: str
    # None for a result that belongs to no reported lesion, such as a cancer found elsewhere.
    track: str | None = None
    side: str | None = None
    diagnosis: str = ""
    id: int = 0
    # The radiologist's word on whether it explains the finding. None until she has given it.
    concordant: bool | None = None
    # The laboratory's number.
    specimen: str = ""
    # "core", "vacuum", "fna" or "excision", where that is known.
    procedure: str = ""
    size_mm: float | None = None
    positive_nodes: int | None = None
    # For an amended result, what it said before and until when, as JSON.
    history: str | None = None

    @property
    def superseded(self) -> list[tuple[datetime.date, str]]:
        """The other results that it gave before, oldest first, each with the day on which it was amended."""
        earlier = (one for one in json.loads(self.history or "[]") if one["result"] != self.result)
        return [(datetime.date.fromisoformat(one["until"]), one["result"]) for one in earlier]


class Exam(NamedTuple):
    study: int
    patient: int
    date: datetime.date
    category: str
    indication: str | None
    biopsy_advised: bool
    reader: str
    examined: str | None = None
    # As DICOM writes it. Empty where the study does not say.
    time: str = ""
    # False for a study with no date, which has that of its signing here.
    dated: bool = True
    # The most pressing management that the report advises.
    advice: str | None = None
    age: int | None = None
    turnaround_hours: float | None = None
    scanner: str = ""
    first_category: str | None = None
    ai_category: str | None = None
    ai_model: str | None = None
    edition: str = EDITION
    # The reader's account.
    login: str = ""
    # For an amended report, what each version assessed and when, as `amendments` writes it.
    history: str | None = None
    # The composition and the other study descriptors, as JSON.
    terms: str = "{}"


class LesionRow(NamedTuple):
    study: int
    number: int
    track: str
    category: str
    biopsy_advised: bool
    side: str | None = None
    # A quadrant or an area, or a node's station.
    place: str | None = None
    kind: str = Kind.MASS.value
    # The date that the report gives. None leaves it to the schedule of category 3.
    recheck_on: datetime.date | None = None
    diameter_mm: float | None = None
    # The descriptors as JSON, and the missing fields joined by commas. Few distinct values occur, so they count fast.
    terms: str = "{}"
    missing: str = ""

    @property
    def needs_tissue(self) -> bool:
        return self.biopsy_advised or self.category in SUSPICIOUS

    @property
    def in_breast(self) -> bool:
        return self.kind != Kind.NODE or self.place in (*AREAS, *BOUNDARIES, "intramammary")

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [f"lesion {self.number}", self.side, self.place]))


class Records(NamedTuple):
    exams: list[Exam]
    lesions: list[LesionRow]
    pathology: list[Pathology]
    # The studies whose patient is in doubt.
    blocked: frozenset[int] = frozenset()
    # The studies with an advised biopsy whose follow-up was closed by hand, as when it was done elsewhere.
    biopsy_closed: frozenset[int] = frozenset()


class StudySummary(NamedTuple):
    """A study as a list names it."""

    study: int
    patient_name: str
    patient_id: str
    date: datetime.date | None
    accession: str
    category: str | None
    reader: str | None


def exam_row(study: Study, report: Report, signed_on: datetime.date, reader: str) -> Exam:
    composition = {"composition": [report.composition]} if report.composition else {}
    return Exam(
        study=study.id,
        patient=study.patient_row_id,
        date=study.date or signed_on,
        category=str(report.overall),
        indication=report.indication,
        biopsy_advised=report.advice is Management.BIOPSY,
        reader=reader,
        examined=report.examined,
        dated=study.date is not None,
        advice=report.advice,
        age=age_on(study.date, study.patient.real_birth_date),
        scanner=study.scanner,
        edition=report.edition,
        terms=json.dumps({**composition, **report.descriptors}, sort_keys=True),
    )


def lesion_rows(study: Study, report: Report) -> list[LesionRow]:
    return [
        LesionRow(
            study=study.id,
            number=number,
            track=lesion.track,
            category=str(lesion.category),
            biopsy_advised=lesion.advice is Management.BIOPSY,
            side=lesion.side,
            place=(lesion.in_breast and (lesion.area or lesion.quadrant)) or lesion.station,
            kind=Kind.NODE if lesion.is_node else lesion.kind,
            recheck_on=None if _starts_the_schedule(lesion) else lesion.recheck_due(study.date),
            diameter_mm=lesion.diameter_mm,
            terms=json.dumps(lesion.descriptors, sort_keys=True),
            missing=",".join(lesion.missing(report.lexicon)),
        )
        for number, lesion in enumerate(report.lesions, 1)
    ]


def _starts_the_schedule(lesion: Lesion) -> bool:
    return lesion.category is Category.PROBABLY_BENIGN and not (lesion.recheck_on or lesion.earlier)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
