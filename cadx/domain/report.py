"""A study's report, and its signed versions."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from cadx.domain.categories import PRESSING, WITHOUT_LESION, Category, Management, most_urgent
from cadx.domain.lesion import KeyImage, Lesion, Millimetres, Side, Text
from cadx.domain.lexicon import EDITION, LEXICONS, Descriptor, Lexicon, Terms
from cadx.domain.value import Value

# None means both breasts, "neither" an exam of the axilla alone, and "unstated" that nobody has said which.
Examined = Side | Literal["neither", "unstated"] | None
Sections = tuple[tuple[str, str], ...]
# The sections of the prose that a reader may put in her own words. The category and the management are in none.
Rewordable = Literal["Impression", "Indication", "Technique", "Comparison", "Composition", "Findings"]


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

    @field_validator("at")
    @classmethod
    def _with_its_zone(cls, at: datetime) -> datetime:
        if not 1970 < at.year < 3000:
            raise ValueError("the year is out of range")
        return at if at.tzinfo else at.astimezone()


class Rewording(Value):
    """A section of the prose in the reader's own words."""

    text: Text
    # What the fields said when it was written. If they now say otherwise, the rewording is out of step.
    # None takes it to be in step, for a script that sets the fields and the words together.
    basis: Text | None = None


class Report(Value):
    edition: str = EDITION
    indication: Indication | None = None
    history: Text = ""
    examined: Examined = None
    # Whether only a part of the breast was scanned.
    targeted: bool = False
    # A side that is left out is not stated. An axilla with a node among the lesions is described by that.
    axillae: dict[Side, Axilla] = {}
    # The fields that are still as the study's labels and description gave them.
    inferred: tuple[Literal["examined", "axillae"], ...] = ()
    composition: str | None = None
    # The lexicon's study descriptors.
    descriptors: Terms = {}
    comparison: Text = ""
    lesions: tuple[Lesion, ...] = Field(default=(), max_length=200)
    separations: tuple[Separation, ...] = ()
    # What is benign and not listed lesion by lesion, such as multiple cysts or implants.
    benign_findings: Text = ""
    # These two count only while there is no lesion.
    category: Category | None = None
    management: Management | None = None
    remarks: Text = ""
    told: Communication | None = None
    rewordings: dict[Rewordable, Rewording] = {}
    demonstration: bool = False

    @field_validator("examined", mode="before")
    @classmethod
    def _both_is_none(cls, examined: object) -> object:
        if examined not in (*Side, "both", "neither", "unstated", None):
            raise ValueError("it must be one of: left, right, both, neither, unstated")
        return None if examined == "both" else examined

    @model_validator(mode="after")
    def _in_the_lexicon(self) -> Self:
        if self.edition not in LEXICONS:
            raise ValueError(f"lexicon edition {self.edition} is unknown; choose from: {', '.join(LEXICONS)}")
        if self.composition not in (None, *self.lexicon.compositions):
            raise ValueError(f"the composition must be one of: {', '.join(self.lexicon.compositions)}")
        if self.category not in (None, *WITHOUT_LESION):
            raise ValueError("a study's own category is 0, 1 or 2; a higher one belongs to a lesion")
        if len({lesion.track for lesion in self.lesions}) < len(self.lesions):
            raise ValueError("two lesions are linked to the same earlier lesion")
        _check_terms(self.descriptors, self.lexicon.study_descriptors, f"a study in {self.lexicon.title}")
        for lesion in self.lesions:
            if lesion.kind not in self.lexicon.kinds:
                raise ValueError(f"the lexicon has no {lesion.kind} in {self.lexicon.title}")
            _check_terms(lesion.descriptors, self.lexicon.of(lesion.kind), f"a {lesion.kind} in {self.lexicon.title}")
        tracks = {lesion.track for lesion in self.lesions}
        if any(len(tracks & set(separation.tracks)) < 2 for separation in self.separations):
            raise ValueError("a separation needs the tracks of two of the report's lesions")
        return self

    def but(self, **changes: Any) -> Self:
        """Make a changed copy. A field that is set here is the reader's own from then on, and no longer inferred."""
        return super().but(**{"inferred": [name for name in self.inferred if name not in changes], **changes})

    @property
    def lexicon(self) -> Lexicon:
        return LEXICONS[self.edition]

    @property
    def breasts(self) -> tuple[Side, ...]:
        """The breasts that the report says were examined."""
        return tuple(side for side in Side if self.examined in (None, side))

    @property
    def overall(self) -> Category | None:
        """The study's category. None until the reader has assessed every lesion, or the study itself if it has none."""
        if not self.lesions:
            return self.category
        chosen = [lesion.category for lesion in self.lesions if lesion.category]
        return most_urgent(chosen) if len(chosen) == len(self.lesions) else None

    @property
    def advice(self) -> Management | None:
        """The most pressing management that is advised for any lesion."""
        if self.overall is None:
            return None
        if not self.lesions:
            return self.management or self.overall.management
        return max((lesion.advice for lesion in self.lesions if lesion.advice), key=PRESSING.index)

    @property
    def missing(self) -> list[Descriptor]:
        """The required study descriptors that were not assessed."""
        return [d for d in self.lexicon.of_study(self.overall) if d.required and d.name not in self.descriptors]

    def lesion_at(self, key_image: KeyImage) -> int | None:
        """The index of the lesion that has this view among its key images."""
        return next(
            (i for i, lesion in enumerate(self.lesions) if any(map(key_image.is_same_view, lesion.key_images))), None
        )

    def described(self, name: str, values: tuple[str, ...]) -> "Report":
        """Return a copy with one study descriptor set. No values means not assessed."""
        return self.but(descriptors={n: chosen for n, chosen in {**self.descriptors, name: values}.items() if chosen})

    def with_lesion(self, index: int, lesion: Lesion) -> "Report":
        """Replace the lesion at the index, or add one at the end, which ends any assessment of 'no lesion'.

        The lesion is put into the words of the report's edition, so it may come from the AI or a template.
        """
        renamed = {old.track: lesion.track for old in self.lesions[index : index + 1]}
        return self.but(
            lesions=(*self.lesions[:index], lesion.fitted(self.lexicon), *self.lesions[index + 1 :]),
            separations=[one.but(tracks=[renamed.get(t, t) for t in one.tracks]) for one in self.separations],
            category=None,
            management=None,
        )

    def without_lesion(self, index: int) -> "Report":
        return self.but(
            lesions=self.lesions[:index] + self.lesions[index + 1 :],
            separations=[one for one in self.separations if self.lesions[index].track not in one.tracks],
        )

    def separation(self, first: int, second: int) -> float | None:
        """The distance between the lesions at two indices, in millimetres."""
        pair = {self.lesions[first].track, self.lesions[second].track}
        return next((one.mm for one in self.separations if set(one.tracks) == pair), None)

    def separated(self, first: int, second: int, millimetres: float | None) -> "Report":
        tracks = (self.lesions[first].track, self.lesions[second].track)
        others = [one for one in self.separations if set(one.tracks) != set(tracks)]
        return self.but(separations=[*others, {"tracks": tracks, "mm": millimetres}] if millimetres else others)


def _check_terms(terms: Terms, descriptors: Iterable[Descriptor], subject: str) -> None:
    known = {descriptor.name: descriptor for descriptor in descriptors}
    for name, values in terms.items():
        if name not in known or not known[name].allows(values):
            choices = ", ".join(known[name].values if name in known else known) or "nothing"
            chosen = " and ".join(values) or "nothing"
            raise ValueError(f"the lexicon has no {name} of {chosen} for {subject}, which has: {choices}")


class Version(Value):
    """One signed step in a report's history. It never changes."""

    number: int
    kind: Literal["original", "addendum", "withdrawal"]
    report: Report
    # The prose as it was signed, since a later release may word it differently.
    sections: Sections
    signer: str
    # The signer's account. Empty with no accounts, and in versions that releases up to 0.3 signed.
    login: str = ""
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
    login: str = ""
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
