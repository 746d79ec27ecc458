"""The narrow rows that statistics and follow-up work on: signed exams as last amended, their lesions, and pathology."""

import datetime
from enum import StrEnum
from typing import NamedTuple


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
