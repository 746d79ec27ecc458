"""Decide where the ensemble looks: at what the finder finds, or at what a reader marked."""

from dataclasses import dataclass, field

from cadx.domain.calibration import Calibration
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.marks import Mark
from cadx.imaging.picture import Picture
from cadx.models.finder import Candidate, Finder
from cadx.models.outline import Outline, polygon_mask
from cadx.models.outliner import Outliner
from cadx.models.preprocess import Array, to_grey
from cadx.models.scan_area import scan_areas
from cadx.models.suitability import BLANK, NOT_ULTRASOUND, why_unsuitable


@dataclass(frozen=True, eq=False)
class Target:
    """One lesion. The area is where its scan lies in the image; the box and the outline are in the scan's pixels."""

    scan: Array
    area: Box
    box: Box
    outline: Outline | None
    # What the finder saw, unless a reader marked the lesion.
    candidate: Candidate | None = None

    @property
    def placed(self) -> Box:
        """The box in the whole image's pixels."""
        return self.box.moved(self.area.x, self.area.y)

    @property
    def focus(self) -> Box:
        """Halfway from the box to the outline, which steadies a loose or crooked box without overruling it."""
        if not self.outline or self.outline.box.iou(self.box) < 0.2:
            return self.box
        return Box(*((given + found + 1) // 2 for given, found in zip(self.box, self.outline.box, strict=True)))


@dataclass(frozen=True)
class Scans:
    """The scans of one screen that the networks can read, each with its place, and why any other was declined."""

    readable: list[tuple[Array, Box]] = field(default_factory=list)
    declined: list[str] = field(default_factory=list)


def scans_of(pixels: Array, calibration: Calibration, outliner: Outliner | None) -> Scans:
    """With no outliner, the picture is taken to be ultrasound."""
    grey = to_grey(pixels)
    areas = scan_areas(grey, calibration)
    scans = Scans(declined=[] if areas else [BLANK])
    for area in areas:
        scan = grey[area.box.slices]
        if reason := why_unsuitable(pixels, area):
            scans.declined.append(reason)
        elif outliner and not outliner.is_ultrasound(scan):
            scans.declined.append(NOT_ULTRASOUND)
        else:
            scans.readable.append((scan, area.box))
    return scans


def found(scan: Array, area: Box, candidate: Candidate, outliner: Outliner) -> Target:
    outline = outliner.of_candidate(scan, candidate)
    return Target(scan, area, outline.box, outline, candidate)


def search(scans: Scans, finder: Finder, outliner: Outliner) -> list[Target]:
    return [found(scan, area, one, outliner) for scan, area in scans.readable for one in finder.lesions(scan)]


def marked(picture: Picture, mark: Mark, outliner: Outliner) -> Target:
    """Whatever the image is, what a reader marks is analysed."""
    if not mark.shows_lesion:
        raise BadInputError(f"The AI reads a box, an outline or one click, not a {mark.kind}.")
    if not 0 <= mark.frame < picture.frames:
        raise BadInputError(f"There is no frame {mark.frame}: the image has {picture.frames}.")
    whole = Box(0, 0, picture.width, picture.height)
    if mark.kind == "spot" and not whole.holds(mark.points[0]):
        raise BadInputError("The click lies outside the image.")
    box = mark.box if mark.kind == "spot" else mark.box.checked(picture.width, picture.height)
    grey = to_grey(picture.frame(mark.frame))
    areas = (area.box for area in scan_areas(grey, picture.calibration))
    area = next((a for a in areas if a.holds(box.centre) and a.overlap(box).area >= 0.7 * box.area), whole)
    scan, box = grey[area.slices], box.moved(-area.x, -area.y)

    if mark.kind == "box":
        return Target(scan, area, box, outliner.in_box(scan, box))
    if mark.kind == "outline":
        drawn = polygon_mask(mark.points, picture.width, picture.height)
        if not drawn[area.slices].any():
            raise BadInputError("The outline encloses no part of the scan.")
        return Target(scan, area, box, Outline.of(drawn).moved(-area.x, -area.y))
    if outline := outliner.at_point(scan, box.centre):
        return Target(scan, area, outline.box, outline)
    raise BadInputError("The AI can outline nothing at this spot. Draw a box around the lesion.")
