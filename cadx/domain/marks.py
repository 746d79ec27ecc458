"""What a reader draws on an image."""

import hashlib
import math
from typing import Literal, Self

from pydantic import Field, model_validator

from cadx.domain.geometry import Box, Point
from cadx.domain.lesion import KeyImage, new_uuid
from cadx.domain.value import Value

# In pixels. On a shorter line, a slip of one pixel would put every size out by more than a twentieth.
SHORTEST_SCALE = 20


class Mark(Value):
    """A box or a caliper has two points; an outline has its contour; a spot is one click on a lesion.

    A dismissal is the box of a finding of the AI's that the reader says is no lesion. A scale is a line along the
    ruler of an image that has no scale of its own, with its length in `mm`.
    """

    key: str = Field(default_factory=new_uuid)
    kind: Literal["box", "caliper", "outline", "spot", "dismissal", "scale"]
    frame: int = 0
    points: tuple[Point, ...] = Field(min_length=1, max_length=20_000)
    mm: float | None = Field(default=None, ge=1, le=500)

    @model_validator(mode="after")
    def _has_its_points(self) -> Self:
        count = len(self.points)
        if not {"spot": count == 1, "outline": count >= 3}.get(self.kind, count == 2):
            raise ValueError("a spot has one point, an outline three or more, and any other mark two")
        if (self.kind == "scale") != (self.mm is not None):
            raise ValueError("a scale needs its length in millimetres, and no other mark has one")
        if self.kind == "scale" and math.dist(*self.points) < SHORTEST_SCALE:
            raise ValueError(f"a scale needs a line of at least {SHORTEST_SCALE} pixels")
        return self

    @classmethod
    def around(cls, box: Box, frame: int = 0, kind: Literal["box", "dismissal"] = "box") -> Self:
        return cls(kind=kind, frame=frame, points=((box.x, box.y), (box.right, box.bottom)))

    @property
    def digest(self) -> str:
        """Names what was drawn, whoever drew it and when. The AI's opinion on it is stored under this."""
        return hashlib.sha256(self.model_dump_json(exclude={"key"}, exclude_none=True).encode()).hexdigest()[:32]

    @property
    def box(self) -> Box:
        across, down = zip(*self.points, strict=True)
        return Box.between(min(across), min(down), max(across), max(down))

    @property
    def shows_lesion(self) -> bool:
        """Whether the reader says with it that a lesion is here, so that the AI gives its opinion."""
        return self.kind in ("box", "outline", "spot")

    def view_on(self, image: int) -> KeyImage:
        return KeyImage(
            image=image, frame=self.frame, box=self.box, contour=self.points if self.kind == "outline" else ()
        )
