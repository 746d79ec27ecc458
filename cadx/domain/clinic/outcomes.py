"""The narrow rows that statistics and follow-up work on: signed exams as last amended, their lesions, and pathology."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from enum import StrEnum
from typing import NamedTuple, TypeVar

from cadx.domain.categories import SUSPICIOUS

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class Result(StrEnum):
    BENIGN = "benign"
    HIGH_RISK = "high risk"
    DCIS = "dcis"
    INVASIVE = "invasive"
    # Lymphoma, sarcoma or a metastasis: malignant, but not a breast cancer in the audit.
    OTHER_MALIGNANT = "other malignant"


CANCERS = frozenset({Result.DCIS, Result.INVASIVE})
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


class Exam(NamedTuple):
    study: int
    patient: int
    date: datetime.date
    category: str
    indication: str | None
    biopsy_advised: bool
    reader: str
    examined: str | None = None
    age: int | None = None
    turnaround_hours: float | None = None
    scanner: str = ""
    first_category: str | None = None
    ai_category: str | None = None
    ai_model: str | None = None


class LesionRow(NamedTuple):
    study: int
    number: int
    track: str
    category: str
    biopsy_advised: bool
    side: str | None = None
    place: str | None = None
    diameter_mm: float | None = None
    # The descriptors as JSON, and the missing fields joined by commas. Few distinct values occur, so they count fast.
    terms: str = "{}"
    missing: str = ""

    @property
    def needs_tissue(self) -> bool:
        return self.biopsy_advised or self.category in SUSPICIOUS

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [f"lesion {self.number}", self.side, self.place]))


class Records(NamedTuple):
    exams: list[Exam]
    lesions: list[LesionRow]
    pathology: list[Pathology]


class StudySummary(NamedTuple):
    """A study as a list names it."""

    study: int
    patient_name: str
    patient_id: str
    date: datetime.date | None
    accession: str
    category: str | None
    reader: str | None


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
