"""A stored result with all that its laboratory said, and how two results of one patient relate."""

import datetime
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from cadx.domain.clinic.outcomes import CANCERS, MALIGNANT, Result
from cadx.domain.errors import BadInputError

LONGEST_DIAGNOSIS = 100_000
LARGEST_TUMOUR_MM = 500
MOST_NODES = 100
PROCEDURES = ("core", "vacuum", "fna", "excision")
POSSIBLE_CANCERS = MALIGNANT | {Result.SUSPICIOUS}
# From the result that leaves least to chase.
SEVERITY: tuple[str, ...] = (
    Result.BENIGN,
    Result.INADEQUATE,
    Result.HIGH_RISK,
    Result.SUSPICIOUS,
    Result.MALIGNANT,
    Result.OTHER_MALIGNANT,
    Result.DCIS,
    Result.INVASIVE,
)
_REPORTING_DAYS = 14
# Some laboratories start their numbers again each year.
_SPECIMEN_DAYS = 180
_DETAILS = ("diagnosis", "specimen", "code", "site", "procedure", "reported_on", "size_mm", "positive_nodes")


class Superseded(NamedTuple):
    """What a result said until it was amended."""

    until: str
    date: str
    result: str
    side: str | None
    diagnosis: str


@dataclass(frozen=True)
class LabResult:
    """A whole row of pathology. Statistics and follow-ups read its narrow form, `Pathology`."""

    patient: int
    # When the tissue was taken, or failing that, reported.
    date: datetime.date
    result: str
    track: str | None = None
    side: str | None = None
    diagnosis: str = ""
    id: int = 0
    concordant: bool | None = None
    specimen: str = ""
    procedure: str = ""
    size_mm: float | None = None
    positive_nodes: int | None = None
    code: str = ""
    site: str = ""
    reported_on: datetime.date | None = None
    concordance_by: str | None = None
    concordance_at: datetime.datetime | None = None
    history: tuple[Superseded, ...] = ()

    def check(self, today: datetime.date) -> None:
        if self.date > today:
            raise BadInputError(f"The date {self.date} is in the future.")
        if max(len(self.diagnosis), len(self.specimen)) > LONGEST_DIAGNOSIS:
            raise BadInputError(f"The diagnosis or specimen number is over {LONGEST_DIAGNOSIS:,} characters.")
        if self.procedure not in ("", *PROCEDURES):
            raise BadInputError(f"The procedure must be one of: {', '.join(PROCEDURES)}.")
        if self.size_mm is not None and not 0 < self.size_mm <= LARGEST_TUMOUR_MM:
            raise BadInputError(f"The tumour size must be above 0 and at most {LARGEST_TUMOUR_MM} mm.")
        if self.positive_nodes is not None and not 0 <= self.positive_nodes <= MOST_NODES:
            raise BadInputError(f"The number of positive nodes must be from 0 to {MOST_NODES}.")
        if self.result not in MALIGNANT and (self.size_mm or self.positive_nodes is not None):
            raise BadInputError("Tumour size and nodes are only for a malignant result.")

    def is_milder_than(self, other: "LabResult") -> bool:
        return SEVERITY.index(self.result) < SEVERITY.index(other.result)

    def says_the_same_as(self, earlier: "LabResult") -> bool:
        """Tell whether it repeats an earlier result. A bare "malignant" repeats any breast cancer."""
        return self.result == earlier.result or (self.result == Result.MALIGNANT and earlier.result in CANCERS)

    def has_specimen_of(self, other: "LabResult") -> bool:
        is_near = abs((self.date - other.date).days) <= _SPECIMEN_DAYS
        return bool(self.specimen) and specimen_key(self.specimen) == specimen_key(other.specimen) and is_near

    def is_same_biopsy(self, other: "LabResult") -> bool:
        """Tell whether two results of one lesion are of one biopsy, although one may bear the date of its report."""
        if self.specimen and other.specimen:
            return self.has_specimen_of(other)
        if self.procedure and other.procedure and self.procedure != other.procedure:
            return False
        earlier, later = sorted((self, other), key=lambda result: result.date)
        is_late = later.date == later.reported_on and (later.date - earlier.date).days <= _REPORTING_DAYS
        return is_late or later.date in (earlier.date, earlier.reported_on)

    def is_copy_of(self, earlier: "LabResult") -> bool:
        """Tell whether it records an earlier result of hers again, perhaps now with its lesion."""
        is_in_place = earlier.track in (None, self.track) and earlier.side in (None, self.side)
        return is_in_place and self.says_the_same_as(earlier) and self.is_same_biopsy(earlier)

    def has_other_measures_than(self, other: "LabResult") -> bool:
        measures = ((self.size_mm, other.size_mm), (self.positive_nodes, other.positive_nodes))
        return any(None not in pair and pair[0] != pair[1] for pair in measures)

    def completed_by(self, copy: "LabResult") -> "LabResult":
        """Fill what this result lacks from another record of the same biopsy."""
        lacking = {name: getattr(copy, name) for name in _DETAILS if getattr(self, name) in ("", None)}
        lacking |= {"track": self.track or copy.track, "side": self.side or copy.side}
        if self.diagnosis and copy.diagnosis.casefold() not in self.diagnosis.casefold():
            lacking["diagnosis"] = f"{self.diagnosis}\n{copy.diagnosis}"
        return replace(self, date=min(self.date, copy.date), **lacking)

    def amended_by(self, new: "LabResult", today: datetime.date) -> "LabResult":
        """Take a new result in place of this one. The radiologist's word lapses if what she judged has changed."""
        was = Superseded(str(today), str(self.date), self.result, self.side, self.diagnosis)
        amended = replace(new, id=self.id, history=(*self.history, was))
        if new.date == new.reported_on:
            amended = replace(amended, date=min(self.date, new.date))
        if (new.result, new.track) != (self.result, self.track):
            return replace(
                amended, **{name: getattr(new, name) or getattr(self, name) for name in ("specimen", "site")}
            )
        signed = {name: getattr(self, name) for name in ("concordant", "concordance_by", "concordance_at")}
        return replace(
            amended.completed_by(self), date=amended.date, diagnosis=new.diagnosis or self.diagnosis, **signed
        )


def specimen_key(specimen: str) -> str:
    return re.sub(r"[\W_]+", "", specimen.casefold())
