"""What is drawn on one frame, and what each thing is called."""

from dataclasses import dataclass

from cadx.domain.exam import ExamAnswer, Finding, Origin, View
from cadx.domain.geometry import Point
from cadx.domain.lesion import KeyImage
from cadx.domain.marks import Mark
from cadx.domain.report import Report
from cadx.ui.reading.annotations import Annotation
from cadx.ui.reading.viewer.shown_study import ShownStudy


@dataclass(frozen=True)
class Overlay:
    """A reader's mark, an outline of the AI's, a place that the sonographer measured, or a report's key image."""

    annotation: Annotation
    # None for a caliper or a dismissal, and for a click that has no outline yet.
    key_image: KeyImage | None = None
    finding: Finding | None = None
    title: str = ""
    is_faint: bool = False

    @property
    def mark(self) -> Mark | None:
        return self.annotation.mark

    @property
    def outline(self) -> tuple[Point, ...]:
        if self.mark and self.mark.kind == "outline":
            return self.mark.points
        return self.key_image.contour if self.key_image else ()

    def is_same(self, other: "Overlay") -> bool:
        """Tell whether both are one thing, whatever was learned of it in between."""
        if self.mark or other.mark:
            return self.mark == other.mark
        return bool(self.key_image and other.key_image and _coincide(self.key_image, other.key_image))

    def is_of(self, finding: Finding | None) -> bool:
        """Tell whether it shows that finding, which may have gained or lost views since."""
        if not (finding and self.finding):
            return False
        return any(_coincide(one, other) for one in finding.key_images for other in self.finding.key_images)


def overlays_on(shown: ShownStudy, image: int, frame: int, annotations: list[Annotation]) -> list[Overlay]:
    """Gives the annotations first, then what only the exam's answer or the report knows of, and the faint last."""
    answer = shown.answer
    views = [(view, finding) for finding in answer.findings for view in finding.views if view.image == image]
    made = [_annotated(shown, one, views) for one in annotations if one.mark or not answer.withheld]
    dismissed = [one.mark.view_on(image) for one in made if one.mark and one.mark.kind == "dismissal"]

    def is_missing(key_image: KeyImage) -> bool:
        drawn = [*dismissed, *(one.key_image for one in made if one.key_image)]
        is_here = (key_image.image, key_image.frame) == (image, frame)
        return is_here and not any(_coincide(key_image, other) for other in drawn)

    blank = Annotation(image, None, None)
    for view, finding in views:
        # The answer lags behind a mark that the reader has just moved or deleted.
        if view.origin is not Origin.READER and not finding.dismissed and is_missing(view.key_image):
            made.append(Overlay(blank, view.key_image, finding, _title(shown, view.key_image, finding, view)))
    for key_image in (key_image for lesion in shown.report.lesions for key_image in lesion.key_images):
        if key_image.box and is_missing(key_image):
            made.append(Overlay(blank, key_image, title=_title(shown, key_image)))
    made += [Overlay(blank, view.key_image, is_faint=True) for view in answer.faint if is_missing(view.key_image)]
    return sorted(made, key=lambda overlay: overlay.is_faint)


def _annotated(shown: ShownStudy, annotation: Annotation, views: list[tuple[View, Finding]]) -> Overlay:
    key_image, opinion = annotation.key_image, annotation.opinion
    if key_image is None:
        return Overlay(annotation)
    same = [finding for view, finding in views if _coincide(view.key_image, key_image)]
    # One frame stands for all of a clip's frames of a lesion, and they share its verdict.
    same += [
        finding
        for view, finding in views
        if opinion and view.key_image.frame != key_image.frame and view.verdict == opinion.verdict
    ]
    finding = next(iter(same), None)
    title = _title(shown, key_image, finding)
    is_faint = not (title or annotation.mark) and _is_faint(shown.answer, key_image)
    return Overlay(annotation, key_image, finding, title, is_faint)


def _title(shown: ShownStudy, key_image: KeyImage, finding: Finding | None = None, view: View | None = None) -> str:
    index = _lesion(shown.report, key_image, finding)
    words = [] if index is None else [f"{'earlier ' * shown.is_prior}lesion {index + 1}"]
    if finding and finding.verdict:
        words.append(finding.verdict.grade)
    if view and not key_image.contour:
        words.append("same place, not outlined" if view.origin is Origin.LABEL else "measured, not outlined")
    elif finding and not words and finding.measured:
        words.append("measured")
    return " · ".join(words).capitalize()


def _lesion(report: Report, key_image: KeyImage, finding: Finding | None) -> int | None:
    index = report.lesion_at(key_image) if key_image.box else None
    return finding.lesion_in(report) if index is None and finding else index


def _is_faint(answer: ExamAnswer, key_image: KeyImage) -> bool:
    return any(_coincide(view.key_image, key_image) for view in answer.faint)


def _coincide(one: KeyImage, other: KeyImage) -> bool:
    """Like `is_same_view`, except that a frame with nothing drawn is not the same as a lesion in it."""
    return (one.box is None) == (other.box is None) and one.is_same_view(other)
