"""What a reader draws on an image."""

from typing import Literal, Self

from pydantic import Field, model_validator

from cadx.domain.geometry import Box, Point
from cadx.domain.lesion import new_uuid
from cadx.domain.value import Value


class Mark(Value):
    """A box or a caliper has two points; an outline has its contour; a spot is one click on a lesion."""

    key: str = Field(default_factory=new_uuid)
    kind: Literal["box", "caliper", "outline", "spot"]
    frame: int = 0
    points: tuple[Point, ...] = Field(min_length=1, max_length=20_000)

    @model_validator(mode="after")
    def _has_its_points(self) -> Self:
        count = len(self.points)
        if not {"spot": count == 1, "outline": count >= 3}.get(self.kind, count == 2):
            raise ValueError("a spot has one point, a box or a caliper two, and an outline three or more")
        return self

    @property
    def box(self) -> Box:
        across, down = zip(*self.points, strict=True)
        return Box.between(min(across), min(down), max(across), max(down))
