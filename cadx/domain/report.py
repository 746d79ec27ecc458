"""A study's report, and its signed versions."""

from datetime import datetime
from enum import StrEnum
from typing import Literal, Self

from pydantic import Field, model_validator

from cadx.domain.categories import WITHOUT_LESION, Category, Management, most_urgent
from cadx.domain.lesion import KeyImage, Lesion, Millimetres, Side, Text
from cadx.domain.lexicon import EDITION, LEXICONS, Lexicon
from cadx.domain.value import Value


class Indication(StrEnum):
    SCREENING = "screening"
    DIAGNOSTIC = "diagnostic"


class Status(StrEnum):
    UNREAD = "unread"
    DRAFT = "draft"
    SIGNED = "signed"
    WITHDRAWN = "withdrawn"


class Axilla(StrEnum):
    NORMAL = "normal"
    NOT_EXAMINED = "not examined"


class Separation(Value):
    """The distance between two lesions, which are named by their tracks."""

    tracks: tuple[str, str]
    mm: Millimetres


class Communication(Value):
    """To whom, and when, an urgent result was told."""

    to: str = Field(min_length=1, max_length=200)
    at: datetime


class Rewording(Value):
    """A section of the prose in the reader's own words."""

    text: Text
    # What the fields said when it was written. If they now say otherwise, the rewording is out of step.
    basis: Text


class Report(Value):
    edition: str = EDITION
    indication: Indication | None = None
    history: Text = ""
    # None means both breasts, and "unstated" that neither the study nor the reader has said which.
    examined: Side | Literal["unstated"] | None = None
    # A side that is left out is not stated. An axilla with a node among the lesions is described by that.
    axillae: dict[Side, Axilla] = {}
    composition: str | None = None
    # The lexicon's study descriptors.
    descriptors: dict[str, tuple[str, ...]] = {}
    comparison: Text = ""
    lesions: tuple[Lesion, ...] = Field(default=(), max_length=200)
    separations: tuple[Separation, ...] = ()
    # These two count only while there is no lesion.
    category: Category | None = None
    management: Management | None = None
    remarks: Text = ""
    told: Communication | None = None
    # By the section's heading.
    rewordings: dict[str, Rewording] = {}
    demonstration: bool = False

    @model_validator(mode="after")
    def _in_the_lexicon(self) -> Self:
        if self.edition not in LEXICONS:
            raise ValueError(f"lexicon edition {self.edition} is unknown")
        if self.composition not in (None, *self.lexicon.compositions):
            raise ValueError(f"the composition must be one of: {', '.join(self.lexicon.compositions)}")
        if self.category not in (None, *WITHOUT_LESION):
            raise ValueError("a study's own category is 0, 1 or 2; a higher one belongs to a lesion")
        if len({lesion.track for lesion in self.lesions}) < len(self.lesions):
            raise ValueError("two lesions are linked to the same earlier lesion")
        for lesion in self.lesions:
            for name, values in lesion.descriptors.items():
                if name not in self.lexicon.descriptors or not self.lexicon.descriptors[name].allows(values):
                    raise ValueError(f"the lexicon has no {name} of {' and '.join(values) or 'nothing'}")
        return self

    @property
    def lexicon(self) -> Lexicon:
        return LEXICONS[self.edition]

    @property
    def overall(self) -> Category | None:
        """The study's category. None until the reader has assessed every lesion, or the study itself if it has none."""
        if not self.lesions:
            return self.category
        chosen = [lesion.category for lesion in self.lesions if lesion.category]
        return most_urgent(chosen) if len(chosen) == len(self.lesions) else None

    @property
    def advice(self) -> Management | None:
        """The most pressing management: a biopsy advised for any lesion, else that of the deciding one."""
        if self.overall is None:
            return None
        if not self.lesions:
            return self.management or self.overall.management
        if any(lesion.advice is Management.BIOPSY for lesion in self.lesions):
            return Management.BIOPSY
        return next(lesion.advice for lesion in self.lesions if lesion.category is self.overall)

    def lesion_at(self, key_image: KeyImage) -> int | None:
        """The index of the lesion that has this view among its key images."""
        return next(
            (i for i, lesion in enumerate(self.lesions) if any(map(key_image.is_same_view, lesion.key_images))), None
        )

    def with_lesion(self, index: int, lesion: Lesion) -> "Report":
        """Replaces the lesion at the index, or adds one at the end, which ends any assessment of 'no lesion'."""
        return self.but(
            lesions=(*self.lesions[:index], lesion, *self.lesions[index + 1 :]), category=None, management=None
        )

    def without_lesion(self, index: int) -> "Report":
        return self.but(lesions=self.lesions[:index] + self.lesions[index + 1 :])


class Version(Value):
    """One signed step in a report's history. It never changes."""

    number: int
    kind: Literal["original", "addendum", "withdrawal"]
    report: Report
    # The prose as it was signed, since a later release may word it differently.
    sections: tuple[tuple[str, str], ...]
    signer: str
    signed_at: datetime
    reason: str = ""
    warnings: tuple[str, ...] = ()
    override: str = ""
    first_category: Category | None = None
    ai_category: str | None = None
    ai_model: str | None = None
    # Seeds the UIDs of the documents, so that sending twice stores one copy.
    document_key: str


class ReportState(Value):
    """A study's report as stored. A save must quote the revision that it started from."""

    study: int
    revision: int = 0
    draft: Report | None = None
    # Who saved last.
    author: str = ""
    versions: tuple[Version, ...] = ()

    @property
    def latest(self) -> Version | None:
        return self.versions[-1] if self.versions else None

    @property
    def status(self) -> Status:
        if self.latest:
            return Status.WITHDRAWN if self.latest.kind == "withdrawal" else Status.SIGNED
        return Status.DRAFT if self.draft else Status.UNREAD

    @property
    def locked(self) -> bool:
        return bool(self.versions) and self.draft is None
