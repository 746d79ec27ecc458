"""A study as the viewer holds it: the one being read, or another of the patient's beside it."""

from dataclasses import dataclass, field

from cadx.domain.exam import ExamAnswer
from cadx.domain.grouping import name_one_place
from cadx.domain.markup import Label
from cadx.domain.report import Report
from cadx.domain.study import Image, Study


@dataclass
class Adjustment:
    """The reader's zoom, brightness and contrast. They carry over to the study's other images, and no further."""

    zoom: float = 1.0
    brightness: float = 0.0
    contrast: float = 1.0

    @property
    def words(self) -> list[str]:
        """What is not at rest."""
        words = [
            self.zoom != 1 and f"Zoom {self.zoom:.0%}",
            self.brightness != 0 and f"Brightness {self.brightness / 255:+.0%}",
            self.contrast != 1 and f"Contrast {self.contrast:.0%}",
        ]
        return [word for word in words if word]


@dataclass(eq=False)
class ShownStudy:
    study: Study
    images: list[Image]
    is_prior: bool = False
    # A prior's holds only its labels.
    answer: ExamAnswer = field(default_factory=ExamAnswer)
    report: Report = field(default_factory=Report)
    adjustment: Adjustment = field(default_factory=Adjustment)

    def place_of(self, image: int) -> int | None:
        """The image's place in the order of the exam, from 0."""
        return next((place for place, one in enumerate(self.images) if one.id == image), None)

    def place_like(self, label: Label) -> int | None:
        """The place of the image that best shows where another study's was taken: one measured, in the same plane."""
        there = [one for one in self.answer.images if name_one_place(one.markup.label, label)]
        there.sort(key=lambda one: (not one.markup.measurements, one.markup.label.plane is not label.plane))
        return self.place_of(there[0].id) if there else None
