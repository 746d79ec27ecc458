"""What the sonographer put on an image: the label that says where it was taken, and the measurements."""

from collections.abc import Sequence
from enum import StrEnum

from pydantic import Field

from cadx.domain.geometry import Point
from cadx.domain.lesion import Area, Millimetres, Side
from cadx.domain.value import Value


class Site(StrEnum):
    BREAST = "breast"
    AXILLA = "axilla"


class Plane(StrEnum):
    RADIAL = "radial"
    ANTIRADIAL = "antiradial"
    TRANSVERSE = "transverse"
    SAGITTAL = "sagittal"


class Label(Value):
    """Where an image was taken. What was not read, or is in doubt, is None."""

    side: Side | None = None
    site: Site | None = None
    clock: int | None = Field(default=None, ge=1, le=12)
    area: Area | None = None
    distance_cm: float | None = Field(default=None, ge=0, le=40)
    plane: Plane | None = None
    # A split screen that compares the right with the left. It has no side.
    both_sides: bool = False
    # Sentences for the reader, where a tag and the text disagree. The field in dispute is None.
    conflicts: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        """The place in a few words, such as "Left 2:00, 4 cm". It is empty if nothing was read."""
        side = "both sides" if self.both_sides else self.side
        where = "axilla" if self.site is Site.AXILLA else f"{self.clock}:00" if self.clock else self.area
        distance = None if self.distance_cm is None else f"{self.distance_cm:g} cm"
        return ", ".join(filter(None, [" ".join(filter(None, [side, where])), distance])).capitalize()


class Source(StrEnum):
    """Where a size comes from, the most trusted first."""

    SCANNER_REPORT = "scanner's report"
    PRINTED = "printed value"
    CALIPERS = "calipers"
    OUTLINE = "outline"
    READERS_SCALE = "outline, by the reader's scale"


class Measurement(Value):
    """One length. A printed value may have no calipers that were found, and calipers no value or scale."""

    mm: Millimetres | None = None
    ends: tuple[Point, Point] | None = None
    source: Source


class Markup(Value):
    label: Label = Label()
    # In the order in which the scanner numbers them.
    measurements: tuple[Measurement, ...] = ()
    # Where the image names no side and its series description does: the label without that description.
    own_label: Label | None = None
    # The image names one side and its series description the other.
    stale_series: bool = False


def without_stale_series(markups: Sequence[Markup]) -> list[Markup]:
    """Take back what an exam's images have from series descriptions, if any image shows one to be stale."""
    if not any(markup.stale_series for markup in markups):
        return list(markups)
    return [markup.but(label=markup.own_label or markup.label) for markup in markups]


class ReportedLesion(Value):
    """A lesion in the scanner's own structured report."""

    label: Label = Label()
    # Each with the SOP Instance UID of the image that it was taken on, where the report names one.
    measurements: tuple[tuple[Measurement, str | None], ...]
