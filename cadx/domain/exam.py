"""The answer for a whole exam: where each image was taken, and the findings that its views add up to."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from cadx.domain.calibration import Calibration
from cadx.domain.geometry import Box
from cadx.domain.lesion import KeyImage, Lesion, Side, Sizes
from cadx.domain.lexicon import Kind
from cadx.domain.marks import Mark
from cadx.domain.markup import Label, Markup, Plane, Site, Source
from cadx.domain.report import Report
from cadx.domain.suggestion import Verdict, highest_class
from cadx.domain.value import Value

# Each is one finding's views, as a reader grouped them.
Groups = tuple[tuple[KeyImage, ...], ...]
MOST_KEY_IMAGES = 3


class Origin(StrEnum):
    """Why a view belongs to a finding."""

    READER = "reader"
    SONOGRAPHER = "sonographer"
    MODEL = "model"
    # The image has the finding's label, and nothing is drawn on it. Doppler views are mostly such.
    LABEL = "label"


class View(Value):
    """One lesion in one frame. Its key image has no box where nothing was outlined."""

    key_image: KeyImage
    origin: Origin
    plane: Plane | None = None
    verdict: Verdict | None = None

    @property
    def image(self) -> int:
        return self.key_image.image


class Finding(Value):
    """One thing that an exam shows, with all its views, the most telling first."""

    views: tuple[View, ...]
    label: Label = Label()
    size_mm: Sizes = (None, None, None)
    size_source: Source | None = None
    # Whether the sonographer measured it.
    measured: bool = False
    descriptors: dict[str, str] = {}
    verdict: Verdict | None = None
    # What qualifies the verdict, or why there is none.
    caveats: tuple[str, ...] = ()
    # Whether a reader said that it is no lesion.
    dismissed: bool = False

    @property
    def images(self) -> list[int]:
        return list(dict.fromkeys(view.image for view in self.views))

    @property
    def drawn(self) -> list[View]:
        """The views that tell it from other findings, which may share those that have only its label."""
        return [view for view in self.views if view.origin is not Origin.LABEL] or list(self.views)

    @property
    def is_suspicious(self) -> bool:
        return self.verdict is not None and self.verdict.is_suspicious

    @property
    def key_images(self) -> list[KeyImage]:
        """The views that go into a report: the most telling of each plane, then the next best."""
        drawn = self.drawn
        firsts = sorted({view.plane: place for place, view in reversed(list(enumerate(drawn)))}.values())
        chosen = list(dict.fromkeys([*firsts, *range(len(drawn))]))[: max(2, len(firsts))]
        return [drawn[place].key_image for place in chosen[:MOST_KEY_IMAGES]]

    def shows(self, key_image: KeyImage) -> bool:
        return any(view.key_image.is_same_view(key_image) for view in self.views)

    def lesion_in(self, report: Report) -> int | None:
        """The index of the report's lesion that has one of this finding's views as a key image."""
        return next((index for view in self.drawn if (index := report.lesion_at(view.key_image)) is not None), None)

    def accepted_into(self, lesion: Lesion) -> Lesion:
        """Fill what the reader left empty, and record that it was suggested. The category stays the reader's."""
        label, lesion = self.label, lesion.without_accepted()
        if label.site is Site.AXILLA and not (lesion.descriptors or lesion.key_images or lesion.clock or lesion.area):
            lesion = lesion.but(kind=Kind.NODE, descriptors={"station": ("axillary",)})
        # Another side's place would be no place of this lesion.
        if lesion.side in (None, label.side):
            lesion = lesion.but(side=label.side)
            if not (lesion.clock or lesion.area):
                distance = label.distance_cm if lesion.distance_cm is None else lesion.distance_cm
                lesion = lesion.but(clock=label.clock, area=None if label.clock else label.area, distance_cm=distance)
        suggested = self.descriptors if lesion.kind is Kind.MASS else {}
        terms = {name: (value,) for name, value in suggested.items() if name not in lesion.descriptors}
        lesion = lesion.but(descriptors={**lesion.descriptors, **terms}, accepted=list(terms))
        if any(self.size_mm) and not any(lesion.size_mm):
            scaled = range(len(self.size_mm)) if self.size_source is Source.READERS_SCALE else ()
            lesion = lesion.but(size_mm=self.size_mm, scaled_axes=scaled, accepted=[*lesion.accepted, "size"])
        for key_image in self.key_images:
            lesion = lesion.with_key_image(key_image)
        return lesion


class ExamImage(Value):
    id: int
    # The Instance Number.
    number: int
    width: int = 0
    height: int = 0
    # The file's own.
    calibration: Calibration = Calibration()
    markup: Markup = Markup()
    # Why the AI gave no opinion on it, once it has tried.
    declined: str | None = None


class ExamAnswer(Value):
    """Complete once the study is whole and every image has been read. Findings come most suspicious first."""

    complete: bool = False
    model: str | None = None
    images: tuple[ExamImage, ...] = ()
    findings: tuple[Finding, ...] = ()
    # What the AI saw in one view only, and is not sure enough of to raise.
    faint: tuple[View, ...] = ()
    # What the reader should know and that belongs to no finding.
    notes: tuple[str, ...] = ()
    groups: Groups = ()
    # How many images still wait to be read.
    waiting: int = 0
    # Why it will stay incomplete until someone acts.
    problems: tuple[str, ...] = ()
    # Why the AI's verdicts, and the findings that only it saw, are left out.
    withheld: str | None = None

    @property
    def category(self) -> str | None:
        """The AI's own call, which a reader's dismissal does not change."""
        return highest_class(finding.verdict.category for finding in self.findings if finding.verdict)

    @property
    def examined(self) -> list[Side]:
        return sides_in((image.markup.label for image in self.images), *Site)

    def label_of(self, image: int) -> Label:
        return next((one.markup.label for one in self.images if one.id == image), Label())

    def finding_at(self, key_image: KeyImage) -> Finding | None:
        return next((finding for finding in self.findings if finding.shows(key_image)), None)

    def dismissals(self, finding: Finding) -> list[tuple[int, Mark]]:
        """The marks that dismiss a finding, each with its image. A view with no box is dismissed whole."""
        whole = {image.id: Box(0, 0, image.width, image.height) for image in self.images}
        views = [view.key_image for view in finding.drawn]
        return [(view.image, Mark.around(view.box or whole[view.image], view.frame, "dismissal")) for view in views]


def sides_in(labels: Iterable[Label], *sites: Site) -> list[Side]:
    """The sides that the labels name, at those sites. A label with no site is of the breast."""
    chosen = [label for label in labels if (label.site or Site.BREAST) in sites]
    return sorted(side for side in Side if any(label.both_sides or label.side is side for label in chosen))


def merged(groups: Groups, *findings: Finding) -> Groups:
    """The reader's groups, with these findings as one."""
    return _regrouped(groups, [[view for finding in findings for view in finding.views]])


def split(groups: Groups, finding: Finding, views: Sequence[View]) -> Groups:
    """The reader's groups, with these views of a finding as a finding of their own."""
    return _regrouped(groups, [views, [view for view in finding.views if view not in views]])


def _regrouped(groups: Groups, new: Sequence[Sequence[View]]) -> Groups:
    made = [tuple(view.key_image.but(contour=()) for view in views) for views in new]
    moved = [view for group in made for view in group]
    kept = [tuple(view for view in group if not any(map(view.is_same_view, moved))) for group in groups]
    return tuple(filter(None, [*kept, *made]))
