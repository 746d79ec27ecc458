"""Decide which boxes to erase from a still or a clip."""

import math

import cv2
import numpy as np

from cadx.deid.barcodes import barcodes_in
from cadx.deid.cores import brightest, widened
from cadx.deid.identifiers import Identifiers
from cadx.deid.lines import Kind, Line, find_lines, find_white_lines
from cadx.deid.views import painted_over, strokes_of, views_of
from cadx.deid.white_ink import ink_views, lengthened
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.imaging.dicom_file import number, text
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.picture import Array

# Small images are enlarged towards the first size, which finds small type. Huge ones shrink to the second.
_SMALL, _HUGE, _MOST_ENLARGED = 400_000, 2_500_000, 1.5
_SECOND_LOOK = 0.55
_BRIGHTENED = (np.sqrt(np.arange(256) / 255) * 255).round().astype(np.uint8)
# A clip is watched for new strokes in cells of this size, and read whole every so many frames regardless.
_CELL_WIDTH, _CELL_HEIGHT, _EVERY = 32, 16, 60
_WHITE_EVERY = 10


def boxes_to_erase(picture: DicomPicture, known: Identifiers, progress: Progress) -> tuple[Box, ...]:
    """Find the boxes of burned-in text and barcodes. What is found on any frame is erased from all."""
    search = _Search(picture, known)
    for index in range(picture.frames):
        progress.check()
        views = views_of(picture, index)
        if index == 0:
            search.first(views[0])
            search.again(views[0])
        whole = index % _EVERY == 0 or index == picture.frames - 1
        for view, rgb in enumerate(views):
            if index or view:
                search.later(rgb, view, whole)
            # White on white adds too few strokes to be noticed as a change.
            if index % _WHITE_EVERY == 0 and not whole:
                search.look_for_white(rgb)
    return tuple(search.boxes)


class _Search:
    def __init__(self, picture: DicomPicture, known: Identifiers) -> None:
        self.boxes: list[Box] = []
        self._picture, self._known = picture, known
        self._erased = np.zeros((picture.height, picture.width), np.uint8)
        # The labels and signs that stay, each with its strokes, and those of them that were read for certain.
        self._kept: dict[Box, Array] = {}
        self._understood: list[Box] = []
        # For each view of the frames, the densest strokes that each cell had when it was read.
        self._seen: dict[int, Array] = {}
        area = self._erased.size
        self._scale = min(max(math.sqrt(_SMALL / area), 1), _MOST_ENLARGED, math.sqrt(_HUGE / area))

    def first(self, rgb: Array) -> None:
        width = self._picture.width
        top = _regions_top(self._picture)
        if top and _flat_share(rgb[:top]) < 0.5:
            top = 0
        # A line that straddles the banner's border has to be seen whole.
        self._erased[: max(np.flatnonzero(strokes_of(rgb[: top + 1])[:top].max(axis=1) < 8), default=0)] = 1
        lines = self._look(rgb, self._scale)
        if top:
            self.boxes.append(Box(0, 0, width, top))
            self._erased[:top] = 1
        if _is_document(self._picture, rgb, lines):
            raise BadInputError("This is a scanned document, whose handwriting cannot be cleaned.")
        # With no regions, the banner is the top rows that hold erased text and next to nothing else: a logo, say.
        lowest = min([self._picture.height // 7, *(box.y for box in self._kept)])
        for bottom in sorted({box.bottom for box in self.boxes if box.bottom <= lowest and not top}, reverse=True):
            if _flat_share(rgb[:bottom], self._erased[:bottom]) > 0.97:
                self._erase(Box(0, 0, width, bottom))
                break
        self.look_for_white(rgb)
        self._look_for_barcodes(rgb)
        self._seen[0] = self._energy(strokes_of(rgb))

    def again(self, rgb: Array) -> None:
        """Read the cleaned frame once more, smaller and brighter so that the blind spots are different ones."""
        self._look(rgb, self._scale * _SECOND_LOOK, brighten=True)

    def later(self, rgb: Array, view: int, whole: bool) -> None:
        """Read only the rows where strokes are denser than on any frame read so far, or where a label changed."""
        strokes, height = strokes_of(rgb), self._picture.height
        energy = self._energy(strokes)
        seen = self._seen.setdefault(view, np.zeros_like(energy))
        cells = np.asarray((energy > 1.3 * seen + 2.5).any(axis=1) | whole)
        changed = cells[np.arange(height) * len(cells) // height]
        for box, before in list(self._kept.items()) if view == 0 else ():
            if cv2.absdiff(strokes_of(rgb[box.slices]), before).sum() > 0.3 * before.sum():
                changed[box.y : box.bottom] = True
                del self._kept[box]
        band = widened(changed, 2 * _CELL_HEIGHT)
        for top, bottom in np.flatnonzero(np.diff(band, prepend=0, append=0)).reshape(-1, 2).tolist():
            count = len(self.boxes)
            self._look(rgb, self._scale, slice(top, bottom), changed)
            self.look_for_white(rgb, slice(top, bottom))
            if len(self.boxes) > count:
                self._look(rgb, self._scale * _SECOND_LOOK, slice(top, bottom), changed, brighten=True)
        self._look_for_barcodes(rgb, closely=bool(cells.any()))
        read = changed[(2 * np.arange(len(cells)) + 1) * height // (2 * len(cells))]
        seen[read] = np.maximum(seen, self._energy(strokes))[read]

    def _look(
        self,
        rgb: Array,
        scale: float,
        rows: slice = slice(0, None),
        wanted: Array | None = None,
        brighten: bool = False,
    ) -> list[Line]:
        erased = self._erased[rows]
        lines = find_lines(
            painted_over(rgb[rows], erased), scale, self._known, erased, _BRIGHTENED if brighten else None
        )
        for line in lines:
            box = line.box.moved(0, rows.start)
            if wanted is not None and not wanted[box.y : box.bottom].any():
                continue
            if line.kind is not Kind.TEXT:
                self._kept[box] = strokes_of(rgb[box.slices])
                if line.kind is not Kind.SIGN:
                    self._understood.append(box)
            elif not (brighten and self._was_understood(box)):
                self._erase(box)
        return lines

    def look_for_white(self, rgb: Array, rows: slice = slice(0, None)) -> None:
        settled = self._settled()
        for view in ink_views(rgb[rows], settled[rows]):
            for line in find_white_lines(view, self._scale, self._known):
                box = line.box.moved(0, rows.start)
                if line.kind is Kind.TEXT and not self._was_understood(box):
                    self._erase(lengthened(box, rgb))
                settled[box.slices] = 1

    def _look_for_barcodes(self, rgb: Array, closely: bool = True) -> None:
        for box in barcodes_in(rgb, self._settled(), self._picture.calibration.stretch, closely):
            self._erase(box)

    def _settled(self) -> Array:
        """Mark what is erased, and the labels that were read and have not changed since."""
        settled = self._erased.copy()
        for box in self._kept.keys() & self._understood:
            settled[box.slices] = 1
        return settled

    def _was_understood(self, box: Box) -> bool:
        """Tell whether the first look read this box and kept it.

        The second look is the coarser, so it does not overrule a reading of the very same strokes.
        """
        return any(
            box.overlap(kept.grown(3, 3)).area > 0.8 * box.area for kept in self._understood if kept in self._kept
        )

    def _erase(self, box: Box) -> None:
        if not self._erased[box.slices].all():
            self.boxes.append(box)
            self._erased[box.slices] = 1

    def _energy(self, strokes: Array) -> Array:
        cells = math.ceil(self._picture.width / _CELL_WIDTH), math.ceil(self._picture.height / _CELL_HEIGHT)
        return cv2.resize((strokes * (1 - self._erased)).astype(np.float32), cells, interpolation=cv2.INTER_AREA)


def _flat_share(rgb: Array, erased: Array | None = None) -> float:
    flat = brightest(cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))) <= 3
    return float((flat if erased is None else flat | (erased > 0)).mean())


def _regions_top(picture: DicomPicture) -> int:
    """Where the scan begins, unless the regions were written for an image of another size."""
    regions = picture.header.get("SequenceOfUltrasoundRegions") or ()
    if any((number(region, "RegionLocationMaxX1") or 0) > picture.width + 2 for region in regions):
        return 0
    top = int(min((number(region, "RegionLocationMinY0") or 0 for region in regions), default=0))
    return top if 0 < top < picture.height / 4 else 0


def _is_document(picture: DicomPicture, rgb: Array, lines: list[Line]) -> bool:
    """Tell whether the image shows a page of text. Paper is pale nearly all over, which no scan of tissue is."""
    from_scanner = "SequenceOfUltrasoundRegions" in picture.header or not text(
        picture.header, "SOPClassUID"
    ).startswith("1.2.840.10008.5.1.4.1.1.7")
    return float((rgb[::4, ::4].min(axis=2) > 170).mean()) > 0.7 and len(lines) >= (8 if from_scanner else 1)
