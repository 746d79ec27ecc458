"""Patients, studies and images as the workspace lists them."""

import datetime
import re
import unicodedata
from dataclasses import dataclass, replace

from cadx.domain.lesion import Side
from cadx.domain.report import Status

# The issuer of every simulated patient's ID. Reports on them are marked as demonstrations.
DEMO_ISSUER = "CADX-DEMO"


def folded(text: str) -> str:
    """Strip text of case, accents and punctuation, for searching and comparing."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", letters))


@dataclass(frozen=True)
class Patient:
    patient_id: str
    # As DICOM spells it: Family^Given, with other scripts after "=".
    name: str
    issuer: str = ""
    born: datetime.date | None = None
    sex: str = ""

    @property
    def display_name(self) -> str:
        spellings = []
        for spelling in self.name.split("="):
            family, *others = spelling.split("^")
            spellings.append(", ".join(filter(None, [family.strip(), " ".join(filter(None, others)).strip()])))
        return " · ".join(filter(None, spellings)) or "(no name)"

    def is_same_person(self, other: "Patient") -> bool:
        """Tell whether two records name one person.

        An ID from one issuer is needed but not enough: discs from two hospitals can carry the same number.
        """
        if not self.patient_id or (self.patient_id, self.issuer) != (other.patient_id, other.issuer):
            return False
        mine, theirs = set(folded(self.name).split()), set(folded(other.name).split())
        if self.born and other.born:
            # A shared part is enough beside the birth date, since surnames change.
            return self.born == other.born and (mine == theirs or bool(mine & theirs))
        return mine == theirs

    def may_be(self, other: "Patient") -> bool:
        """Tell whether another hospital's file may be hers: its ID means nothing, but name and birth date must fit."""
        mine, theirs = set(folded(self.name).split()), set(folded(other.name).split())
        if self.born and other.born:
            return self.born == other.born and (not mine or bool(mine & theirs))
        return mine <= theirs or (bool(theirs) and theirs <= mine)

    def is_same_in_one_study(self, other: "Patient") -> bool:
        """Tell whether two files of one study name one person.

        Under one Study Instance UID, no ID is needed, and an archive may have added the issuer to some files.
        """
        if self.patient_id != other.patient_id or (self.issuer and other.issuer and self.issuer != other.issuer):
            return False
        return replace(self, patient_id="-", issuer="").is_same_person(replace(other, patient_id="-", issuer=""))


@dataclass(frozen=True)
class StudyHeader:
    """A study as an archive or a file describes it."""

    uid: str
    patient: Patient
    date: datetime.date | None = None
    time: str = ""
    accession: str = ""
    description: str = ""
    modalities: tuple[str, ...] = ()
    expected: int | None = None


@dataclass(frozen=True)
class Study:
    id: int
    patient_row_id: int
    patient: Patient
    uid: str
    date: datetime.date | None
    accession: str
    description: str
    scanner: str
    archive: str | None
    instances: int
    expected: int | None
    complete: bool
    status: Status
    category: str | None
    reader: str | None
    first_category: str | None
    opted_out: bool
    # Pictures that arrived after the report was last signed.
    late_images: int = 0
    # An outside prior from paper. Nobody is asked to report on it, and it is not exported.
    photographed: bool = False
    # Held for comparison only, so nobody is asked to report on it.
    is_prior: bool = False
    # A past report from a table, with no images.
    from_table: bool = False
    # Why its patient is in doubt. Until that is settled, no report on it is signed or sent, and it is not exported.
    blocked: str | None = None
    # Images that were replaced or rejected since a reader last took note.
    corrected_images: int = 0

    @property
    def for_comparison(self) -> bool:
        """Whether it is a prior, from DICOM or from paper, that nobody has begun to report on here."""
        return (self.is_prior or self.photographed) and self.status is Status.UNREAD


@dataclass(frozen=True)
class Image:
    id: int
    study: int
    uid: str
    series_uid: str
    sop_class: str
    # 0 for an object that holds no picture, such as a report.
    frames: int
    side: Side | None
    size: int
    # None once the file was dropped to save disk.
    file: str | None
    problem: str | None
    # The Instance Number.
    number: int = 0
    # Of the file as it arrived.
    digest: str | None = None
    # Why it is no longer part of its study.
    retired: str | None = None


@dataclass(frozen=True)
class StudyFilter:
    text: str = ""
    statuses: tuple[Status, ...] = ()
    # Besides those statuses, signed studies that have gained images since.
    or_late: bool = False
    patient_row_id: int | None = None
    order: str = "date"
    descending: bool = True
    limit: int | None = 500
    only_priors: bool = False
