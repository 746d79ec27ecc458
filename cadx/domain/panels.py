"""The ultrasound pictures on a photographed report, and what the AI says about each."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, field_validator

from cadx.domain.geometry import Box, Point
from cadx.domain.value import Value

PHOTO_METHODS = ("combined", "ensemble", "two-input")
PAPER_SUFFIXES = (".jpg", ".jpeg", ".png", ".pdf", ".tif", ".tiff", ".bmp", ".heic")
PHOTOS_SIMULATED = "The reading of photos was tested on simulated photos only."
PHOTOGRAPHED = "Outside prior, photographed from paper, uncalibrated"
# The third value of such an image's DICOM Image Type.
PHOTOGRAPHED_TYPE = "PHOTOGRAPHED"
NO_PANEL = (
    "No ultrasound picture was found. Lay the page flat in even light, with no flash, fill the frame with its "
    "pictures, and hold the camera still."
)
_Coordinate = Annotated[float, Field(ge=0, le=100_000)]
_Corner = tuple[_Coordinate, _Coordinate]


class Placement(Value):
    """Where a panel lies: its corners in the photo as displayed, and the clockwise turn that puts it upright."""

    # So that a panel can be read back from what `cadx analyse` printed.
    model_config = ConfigDict(extra="ignore")

    page: int = Field(1, ge=1)
    corners: tuple[_Corner, _Corner, _Corner, _Corner]
    rotation: Literal[0, 90, 180, 270] = 0

    @field_validator("corners")
    @classmethod
    def _clockwise(cls, corners: tuple[Point, ...]) -> tuple[Point, ...]:
        for index, (x, y) in enumerate(corners):
            (x0, y0), (x1, y1) = corners[index - 2], corners[index - 1]
            if (x1 - x0) * (y - y1) - (y1 - y0) * (x - x1) < 16:
                raise ValueError("they must run clockwise around the panel, without crossing")
        return corners

    @property
    def placement(self) -> "Placement":
        return Placement(page=self.page, corners=self.corners, rotation=self.rotation)


class Placements(Value):
    model_config = ConfigDict(extra="ignore")

    panels: tuple[Placement, ...] = Field(max_length=1000)


class Panel(Placement):
    """One picture of a photo. It has a malignancy if a lesion was found, and a reason if it was not read."""

    malignancy: float | None = None
    # At or past the safety threshold.
    suspicious: bool | None = None
    reason: str | None = None
    # These three are in the pixels of the upright panel.
    contour: tuple[Point, ...] = ()
    heat_window: Box | None = None
    heat: tuple[tuple[int, ...], ...] = ()

    @property
    def status(self) -> Literal["ok", "no_lesion", "unsuitable"]:
        return "unsuitable" if self.reason else "no_lesion" if self.malignancy is None else "ok"
