"""Find and outline lesions in a scan: one look at the whole, then a close-up of each."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cadx.domain.geometry import SMALLEST_BOX, Box, Point
from cadx.models.card import Model
from cadx.models.odds import linear, sigmoid
from cadx.models.outline import Outline
from cadx.models.preprocess import Array, lesion_square, network_input
from cadx.models.runtime import Network

MOST_LESIONS = 4
# Under this chance the network has seen nothing at all.
_FAINTEST = 0.02
# Past this ratio of width to depth, a scan is wider than any that the network learned from.
_WIDE = 1.9
# Close-ups around a click, as shares of the scan's longer side.
_CLICK_SPANS = (0.2, 0.4, 0.7)


@dataclass(frozen=True, eq=False)
class Survey:
    """One look at a whole scan. The candidates are rough, and in order of confidence."""

    candidates: list[Outline]
    texture: Array


class Outliner:
    def __init__(self, model: Model, threads: int | None = None) -> None:
        self.network = Network(model.read("outline.onnx"), threads)
        self.heads = model.arrays("heads.npz")
        self.settings = model.settings

    def survey(self, scan: Array, *, mirrored: bool = True) -> Survey:
        chance, texture = self._look(scan, _whole(scan), mirrored)
        if tiles := _tiles(scan):
            closer, cover = np.zeros_like(chance), np.zeros_like(chance)
            for tile in tiles:
                # Each tile counts most at its middle, where no lesion is cut by its edge.
                weight = np.hanning(tile.w + 2)[1:-1]
                seen, texture = self._look(scan, tile, mirrored=False)
                closer[tile.slices] += seen * weight
                cover[tile.slices] += weight
            chance = np.maximum(chance, closer / cover)
        return Survey(_parts(chance)[:MOST_LESIONS], texture)

    def is_ultrasound(self, survey: Survey) -> bool:
        return bool(linear(survey.texture, self.heads["ultrasound"]) > self.settings["ultrasound"])

    def likely(self, survey: Survey) -> list[Outline]:
        return [rough for rough in survey.candidates if rough.confidence >= self.settings["faint"]]

    def is_plain(self, outline: Outline) -> bool:
        return bool(outline.confidence >= self.settings["plain"])

    def lesions(self, scan: Array, survey: Survey) -> list[Outline]:
        found: list[Outline] = []
        for rough in self.likely(survey):
            # A close-up often joins what the first look saw as two.
            if not any(_shared(rough, other) > 0.5 for other in found):
                outline = self.refined(scan, rough)
                found.append(rough if any(_shared(outline, other) > 0.5 for other in found) else outline)
        return found

    def refined(self, scan: Array, rough: Outline) -> Outline:
        window = _close_up(rough.box, scan)
        before = rough.within(window)
        chance, _ = self._look(scan, window, mirrored=True)
        parts = [part.moved(window.x, window.y) for part in _parts(chance)]
        best = max(parts, key=lambda part: int((part.within(window) & before).sum()), default=rough)
        return replace(best, confidence=rough.confidence) if _shared(best, rough) > 0.3 else rough

    def in_box(self, scan: Array, box: Box) -> Outline | None:
        """The reader says that a lesion is here, so a faint one is outlined too. A tight box may cut it a little."""
        window = _close_up(box, scan)
        allowed = box.grown(0.2 * box.w, 0.2 * box.h).overlap(window)
        chance, _ = self._look(scan, window, mirrored=False)
        parts = _parts(chance[allowed.moved(-window.x, -window.y).slices])
        placed = [part.moved(allowed.x, allowed.y) for part in parts]
        inside = [part for part in placed if part.within(box).any()]
        return max(inside, key=lambda part: part.confidence * part.within(box).sum(), default=None)

    def at_point(self, scan: Array, point: Point) -> Outline | None:
        whole = _whole(scan)
        spot = Box.between(*point, *point)
        near = spot.grown(*[max(2, 0.01 * max(scan.shape))] * 2)
        halves = [span * max(scan.shape) / 2 for span in _CLICK_SPANS]
        hits: list[Outline] = []
        for window in (whole, *(spot.grown(half, half).overlap(whole) for half in halves)):
            parts = (part.moved(window.x, window.y) for part in _parts(self._look(scan, window, mirrored=False)[0]))
            hits += [part for part in parts if part.within(near).any()]
            if window is whole and hits and self.is_plain(hits[0]):
                break
        return self.refined(scan, max(hits, key=lambda hit: hit.confidence)) if hits else None

    def _look(self, scan: Array, window: Box, mirrored: bool) -> tuple[Array, Array]:
        """Each pixel's chance of being lesion, and the trunk's pooled features."""
        view = network_input(scan, window, self.network.size)
        logits, texture = self.network.run(np.stack([view, view[:, ::-1]] if mirrored else [view]))
        chances = sigmoid(logits[..., 0])
        chance = (chances[0] + chances[1, :, ::-1]) / 2 if mirrored else chances[0]
        return cv2.resize(chance, (window.w, window.h), interpolation=cv2.INTER_LINEAR), texture[0]


def _whole(scan: Array) -> Box:
    return Box(0, 0, scan.shape[1], scan.shape[0])


def _tiles(scan: Array) -> list[Box]:
    """Overlapping windows along a wide or panoramic scan, in which a small lesion would be squeezed to nothing."""
    height, width = scan.shape
    if width < _WIDE * height:
        return []
    span = max(round(1.3 * height), width // 6)
    starts = np.linspace(0, width - span, 1 + math.ceil((width - span) / (0.6 * span)))
    return [Box(round(start), 0, span, height) for start in starts]


def _close_up(box: Box, scan: Array) -> Box:
    square = lesion_square(box)
    return square.grown(0.12 * square.w, 0.12 * square.w).overlap(_whole(scan))


def _shared(one: Outline, other: Outline) -> float:
    """The overlap, as a share of the smaller."""
    return float((one.within(other.box) & other.mask).sum() / min(one.mask.sum(), other.mask.sum()))


def _parts(chance: Array) -> list[Outline]:
    """The map's blobs, each with its mean chance as its confidence. A faint map is cut at half its peak."""
    peak = float(chance.max())
    if peak < _FAINTEST:
        return []
    _, labels, stats, _ = cv2.connectedComponentsWithStats((chance > 0.45 * peak).astype(np.uint8), connectivity=4)
    parts = []
    for label, (x, y, w, h, area) in enumerate(stats.tolist()[1:], 1):
        if min(w, h) >= SMALLEST_BOX and area >= chance.size / 2500:
            box = Box(x, y, w, h)
            mask = labels[box.slices] == label
            parts.append(Outline.of(mask, float(chance[box.slices][mask].mean())).moved(x, y))
    return sorted(parts, key=lambda part: -part.confidence)
