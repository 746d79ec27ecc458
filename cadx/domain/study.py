"""Patients, studies and images as the workspace lists them."""

import datetime
from dataclasses import dataclass, replace

from cadx.domain import names
from cadx.domain.lesion import Side
from cadx.domain.names import folded as folded
from cadx.domain.placeholders import loose_id, real_birth_date
from cadx.domain.report import Status

# The issuer of every simulated patient's ID. Reports on them are marked as demonstrations.
DEMO_ISSUER = "CADX-DEMO"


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

    @property
    def has_id(self) -> bool:
        """Whether her ID can identify her, which an empty one or a placeholder such as 0 cannot."""
        return bool(loose_id(self.patient_id))

    @property
    def real_birth_date(self) -> datetime.date | None:
        """Her birth date, unless it is a placeholder such as 1900-01-01."""
        return real_birth_date(self.born)

    def named(self, name: str) -> "Patient":
        return replace(self, name=name)

    def is_same_person(self, other: "Patient") -> bool:
        """Tell whether two records name one person.

        An ID from one issuer is needed but not enough: discs from two hospitals can carry the same number.
        """
        same_id = self.has_id and (self.patient_id, self.issuer) == (other.patient_id, other.issuer)
        return same_id and self.has_name_and_birth_of(other)

    def has_name_and_birth_of(self, other: "Patient") -> bool:
        """Tell whether name and birth date agree. Only beside a real birth date may the surname have changed."""
        mine, theirs = self.real_birth_date, other.real_birth_date
        if mine and theirs:
            return mine == theirs and names.fit_one_woman(self.name, other.name)
        return names.are_equal(self.name, other.name)

    def may_be(self, other: "Patient") -> bool:
        """Tell whether another hospital's file may be hers: its ID means nothing, but name and birth date must fit."""
        if self._has_other_birth_date(other):
            return False
        is_shorter = names.is_part_of(self.name, other.name) or names.is_part_of(other.name, self.name)
        return not names.spellings(self.name) or is_shorter or self.has_name_and_birth_of(other)

    def is_same_in_one_study(self, other: "Patient") -> bool:
        """Tell whether two files or answers of one study name one person.

        Under one Study Instance UID, no ID is needed, and an archive may have added the issuer to some files.
        """
        return self.differs_from(other) is None

    def is_spelt_like(self, other: "Patient") -> bool:
        """Tell whether two names differ only in case, accents, padding, or what an archive's Latin-1 cannot carry."""
        return names.are_equal(self.name, other.name) or names.are_equal(
            *names.as_far_as_carried(self.name, other.name)
        )

    def is_named_by(self, answer: "Patient") -> bool:
        """Tell whether an archive's answer about some other study, such as a prior, names her."""
        if not self.has_id or self.differs_from(answer):
            return False
        carried = names.as_far_as_carried(self.name, answer.name)
        return names.fit_one_woman(self.name, answer.name) or names.fit_one_woman(*carried)

    def differs_from(self, before: "Patient") -> str | None:
        """Say how the patient that a source now gives for a study is not the one that it gave before, if so.

        Either may be an answer that has lost letters to Latin-1. The words name no patient, so they may be logged.
        """
        if len(set(map(_plain, names.as_far_as_carried(self.patient_id, before.patient_id)))) > 1:
            return "another patient ID"
        if self._has_other_issuer(before):
            return "another issuer of the patient ID"
        if self._has_other_birth_date(before):
            return "another birth date"
        # A real ID and birth date vouch for a name of which one part was corrected.
        is_vouched_for = self.has_id and self.real_birth_date and before.real_birth_date
        pairs = (self.name, before.name), names.as_far_as_carried(self.name, before.name)
        is_respelled = is_vouched_for and any(names.share_a_word(*pair) for pair in pairs)
        return None if is_respelled or self.is_spelt_like(before) else "another name"

    def _has_other_issuer(self, other: "Patient") -> bool:
        issuers = set(map(_plain, names.as_far_as_carried(self.issuer, other.issuer)))
        return len(issuers - {""}) > 1

    def _has_other_birth_date(self, other: "Patient") -> bool:
        return len({self.real_birth_date, other.real_birth_date} - {None}) > 1


def _plain(text: str) -> str:
    return text.strip(" \0").casefold()


@dataclass(frozen=True)
class PatientRecord:
    """A patient as the workspace lists her. Admins know the record by its number, such as P7."""

    id: int
    patient: Patient
    opted_out: bool
    studies: int
    last_exam: datetime.date | None

    @property
    def label(self) -> str:
        """Name the record in a message. The words identify her, so they are never logged."""
        person = self.patient
        issuer, born = f" of {person.issuer}" * bool(person.issuer), f", born {person.born}" * bool(person.born)
        return f"P{self.id} {person.display_name} (ID {person.patient_id or 'none'}{issuer}{born})"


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
