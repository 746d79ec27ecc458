"""A lesion as a report describes it."""

import datetime
import uuid
from enum import StrEnum
from typing import Annotated, Literal, get_args

from pydantic import Field

from cadx.domain.categories import Category, Management
from cadx.domain.dates import add_months
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box, Point
from cadx.domain.lexicon import NODE_CASES, Kind, Lexicon, Terms
from cadx.domain.value import Value

Millimetres = Annotated[float, Field(gt=0, le=500)]
Text = Annotated[str, Field(max_length=100_000)]
Sizes = tuple[Millimetres | None, Millimetres | None, Millimetres | None]
# A place that has no clock position.
Area = Literal["retroareolar", "central", "axillary tail", "upper outer", "upper inner", "lower outer", "lower inner"]
AREAS: tuple[Area, ...] = get_args(Area)
# What `quadrant` calls 12, 6, 3 and 9 o'clock.
BOUNDARIES = ("upper", "lower", "outer", "inner")
GROWTH_LIMIT = 0.2
# A node's cortex is thickened above this.
CORTEX_LIMIT_MM = 3
RECHECK_MONTHS = (6, 12, 24)
# A recheck that comes this much before its time is still that recheck.
EARLY_MONTHS = 2


class Side(StrEnum):
    RIGHT = "right"
    LEFT = "left"


class Biopsy(StrEnum):
    CORE = "core needle biopsy"
    VACUUM = "vacuum-assisted biopsy"
    ASPIRATION = "fine-needle aspiration"
    EXCISION = "surgical excision"


class KeyImage(Value):
    image: int
    frame: int = Field(default=0, ge=0)
    box: Box | None = None
    contour: tuple[Point, ...] = ()
    outlined_by: Literal["reader", "model"] = "reader"

    def is_same_view(self, other: "KeyImage") -> bool:
        """Tell whether both show one lesion in one frame, however drawn.

        A frame with nothing drawn matches any of it.
        """
        if (self.image, self.frame) != (other.image, other.frame):
            return False
        return self.box is None or other.box is None or self.box.iou(other.box) > 0.3


class Earlier(Value):
    """The same lesion in a prior report."""

    date: datetime.date
    diameter_mm: Millimetres | None
    by_readers_scale: bool = False
    # None where the reader measured it on a prior that was not reported here.
    category: Category | None = None
    # When it was first called category 3, if that was before this prior.
    watched_since: datetime.date | None = None

    @property
    def first_watched(self) -> datetime.date | None:
        return (self.watched_since or self.date) if self.category is Category.PROBABLY_BENIGN else None


class Growth(Value):
    change: float
    months: float
    flagged: bool


def new_uuid() -> str:
    return uuid.uuid4().hex


class Lesion(Value):
    # A lesion keeps its track from study to study, and pathology is filed under it.
    track: str = Field(default_factory=new_uuid, min_length=1, max_length=32)
    kind: Kind = Kind.MASS
    side: Side | None = None
    clock: int | None = Field(default=None, ge=1, le=12)
    area: Area | None = None
    distance_cm: float | None = Field(default=None, ge=0, le=40)
    # From the skin to its nearest edge.
    skin_mm: float | None = Field(default=None, ge=0, le=200)
    size_mm: Sizes = (None, None, None)
    # Which of the sizes were taken on an image whose scale the reader set herself.
    scaled_axes: tuple[Literal[0, 1, 2], ...] = ()
    # A node's cortex, where it is thickest.
    cortex_mm: float | None = Field(default=None, gt=0, le=100)
    descriptors: Terms = {}
    # The descriptors, and "size", that are still as the AI suggested them.
    accepted: tuple[str, ...] = ()
    category: Category | None = None
    management: Management | None = None
    biopsy: Biopsy | None = None
    # Where a recheck is advised. None stands for the usual interval.
    recheck_on: datetime.date | None = None
    key_images: tuple[KeyImage, ...] = ()
    earlier: Earlier | None = None
    note: Text = ""

    @property
    def diameter_mm(self) -> float | None:
        return max(filter(None, self.size_mm), default=None)

    @property
    def by_readers_scale(self) -> bool:
        return any(self.size_mm[axis] for axis in self.scaled_axes)

    @property
    def advice(self) -> Management | None:
        return self.management or (self.category.management if self.category else None)

    @property
    def quadrant(self) -> str | None:
        return quadrant(self.side, self.clock)

    @property
    def station(self) -> str | None:
        """Where a node lies, whether it was entered as a node or as a special case."""
        special = self.descriptors.get("special", ("",))[0]
        return next(iter(self.descriptors.get("station", ())), NODE_CASES.get(special))

    @property
    def is_node(self) -> bool:
        return self.kind is Kind.NODE or self.station is not None

    @property
    def in_axilla(self) -> bool:
        return (self.station or "").startswith("axillary")

    @property
    def in_breast(self) -> bool:
        return not self.is_node or self.station == "intramammary"

    def fitted(self, lexicon: Lexicon) -> "Lesion":
        """Return a copy in an edition's words, without the terms that the edition lacks for its kind."""
        kind, terms = self.kind, lexicon.translated(self.kind, self.descriptors)
        if kind is Kind.MASS and "special" in self.descriptors and "special" not in terms and self.station:
            kind = Kind.NODE
            terms = lexicon.translated(kind, {**self.descriptors, "station": (self.station,)})
        return self.but(kind=kind, descriptors=terms, accepted=[n for n in self.accepted if n in (*terms, "size")])

    def described(self, name: str, values: tuple[str, ...]) -> "Lesion":
        """Return a copy with the reader's own word on one descriptor. No values means not assessed."""
        descriptors = {field: chosen for field, chosen in {**self.descriptors, name: values}.items() if chosen}
        return self.but(descriptors=descriptors, accepted=[field for field in self.accepted if field != name])

    def sized(self, axis: int, millimetres: float | None, *, by_readers_scale: bool = False) -> "Lesion":
        sizes = [millimetres if index == axis else size for index, size in enumerate(self.size_mm)]
        scaled = [index for index in self.scaled_axes if index != axis] + [axis] * by_readers_scale
        accepted = [field for field in self.accepted if field != "size"]
        return self.but(size_mm=sizes, scaled_axes=sorted(scaled), accepted=accepted)

    def without_accepted(self) -> "Lesion":
        own = {name: values for name, values in self.descriptors.items() if name not in self.accepted}
        unsized = {"size_mm": [None] * 3, "scaled_axes": ()} if "size" in self.accepted else {}
        return self.but(descriptors=own, accepted=(), **unsized)

    def with_key_image(self, key_image: KeyImage) -> "Lesion":
        if any(key_image.is_same_view(old) for old in self.key_images):
            return self.but(
                key_images=[
                    key_image if key_image.box and key_image.is_same_view(old) else old for old in self.key_images
                ]
            )
        return self.but(key_images=[*self.key_images, key_image])

    def linked_to(self, old: "Lesion", earlier: Earlier) -> "Lesion":
        """Return a copy on an earlier lesion's track.

        It takes that lesion's place too, unless the reader has given one.
        """
        if self.side and old.side and self.side is not old.side:
            raise BadInputError(f"That lesion was in the {old.side} breast, and this one is in the {self.side}.")
        place = (
            {} if self.clock or self.area else {"clock": old.clock, "area": old.area, "distance_cm": old.distance_cm}
        )
        earlier = earlier.but(watched_since=old.earlier.first_watched if old.earlier else None)
        return self.but(track=old.track, earlier=earlier, side=self.side or old.side, **place)

    def missing(self, lexicon: Lexicon) -> list[str]:
        """Required fields that were not assessed. A special case is a diagnosis by itself and needs no descriptors."""
        basics = {
            "side": self.side,
            "place": self.clock or self.area or not self.in_breast,
            "size": self.diameter_mm or (self.is_node and self.cortex_mm),
        }
        lacking = [name for name, value in basics.items() if not value]
        if "special" not in self.descriptors:
            lacking += [d.name for d in lexicon.of(self.kind) if d.required and d.name not in self.descriptors]
        is_abnormal_node = self.kind is Kind.NODE and self.category and self.category.suspicious
        if is_abnormal_node and not (self.cortex_mm or self.descriptors.keys() & {"cortex", "hilum"}):
            lacking.append("cortex")
        return lacking

    def suspicious_terms(self, lexicon: Lexicon) -> list[str]:
        terms = [
            f"{descriptor.label.lower()} {value}"
            for descriptor in lexicon.of(self.kind)
            for value in self.descriptors.get(descriptor.name, ())
            if value in descriptor.suspicious
        ]
        if self.is_node and (self.cortex_mm or 0) > CORTEX_LIMIT_MM:
            terms.append(f"cortex {self.cortex_mm:g} mm")
        return terms

    def recheck_due(self, exam_date: datetime.date | None) -> datetime.date | None:
        """The date of an advised recheck. None if none is advised, or its 24 months are over."""
        if self.advice is not Management.RECHECK:
            return None
        if self.recheck_on or exam_date is None:
            return self.recheck_on
        first = self.earlier.first_watched if self.earlier and self.category is Category.PROBABLY_BENIGN else None
        months = next_recheck(first or exam_date, exam_date)
        return add_months(first or exam_date, months) if months else None

    def growth(self, exam_date: datetime.date | None) -> Growth | None:
        """The change in largest diameter. The limit is 20% in six months, and compounds over a longer wait."""
        if not (self.earlier and self.earlier.diameter_mm and self.diameter_mm and exam_date):
            return None
        ratio = self.diameter_mm / self.earlier.diameter_mm
        months = (exam_date - self.earlier.date).days / 30.44
        # A six-month recheck that comes up to two months late is still that recheck.
        allowed = (1 + GROWTH_LIMIT) ** (months / 6 if months > 8 else 1)
        watched = Category.PROBABLY_BENIGN in (self.category, self.earlier.category)
        return Growth(change=ratio - 1, months=months, flagged=watched and ratio > allowed + 1e-9)


def next_recheck(first: datetime.date, latest: datetime.date) -> int | None:
    """Give the next recheck after the latest exam, in months from the day when the lesion was first called 3."""
    return next((months for months in RECHECK_MONTHS if latest < add_months(first, months - EARLY_MONTHS)), None)


def quadrant(side: str | None, clock: int | None) -> str | None:
    """Name the quadrant of a clock position.

    The clock faces the examiner, so inner and outer swap between the sides. 12, 3, 6 and 9 are boundaries.
    """
    if side is None or clock is None:
        return None
    height = "" if clock in (3, 9) else "lower" if 3 < clock < 9 else "upper"
    across = "" if clock in (6, 12) else "inner" if (clock < 6) == (side == Side.RIGHT) else "outer"
    return f"{height} {across}".strip()
