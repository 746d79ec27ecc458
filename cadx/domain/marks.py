"""What a reader draws on an image."""

import hashlib
from typing import Literal, Self

from pydantic import Field, model_validator

from cadx.domain.geometry import Box, Point
from cadx.domain.lesion import KeyImage, new_uuid
from cadx.domain.value import Value


class Mark(Value):
    """A box or a caliper has two points; an outline has its contour; a spot is one click on a lesion.

    A dismissal is the box of a finding of the AI's that the reader says is no lesion.
    """

    key: str = Field(default_factory=new_uuid)
    kind: Literal["box", "caliper", "outline", "spot", "dismissal"]
    frame: int = 0
    points: tuple[Point, ...] = Field(min_length=1, max_length=20_000)

    @model_validator(mode="after")
    def _has_its_points(self) -> Self:
        count = len(self.points)
        if not {"spot": count == 1, "outline": count >= 3}.get(self.kind, count == 2):
            raise ValueError("a spot has one point, a box, a caliper or a dismissal two, and an outline three or more")
        return self

    @classmethod
    def around(cls, box: Box, frame: int = 0, kind: Literal["box", "dismissal"] = "box") -> Self:
        return cls(kind=kind, frame=frame, points=((box.x, box.y), (box.right, box.bottom)))

    @property
    def digest(self) -> str:
        """Names what was drawn, whoever drew it and when. The AI's opinion on it is stored under this."""
        return hashlib.sha256(self.model_dump_json(exclude={"key"}).encode()).hexdigest()[:32]

    @property
    def box(self) -> Box:
        across, down = zip(*self.points, strict=True)
        return Box.between(min(across), min(down), max(across), max(down))

    @property
    def shows_lesion(self) -> bool:
        """Whether the reader says with it that a lesion is here, so that the AI gives its opinion."""
        return self.kind not in ("caliper", "dismissal")

    def view_on(self, image: int) -> KeyImage:
        return KeyImage(
            image=image, frame=self.frame, box=self.box, contour=self.points if self.kind == "outline" else ()
        )
