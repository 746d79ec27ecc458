"""Outline a lesion whose place is known, from the finder or from a reader, and tell ultrasound from other pictures."""

from dataclasses import dataclass

import cv2
import numpy as np

from cadx.domain.geometry import Box, Point
from cadx.models.card import Model
from cadx.models.finder import MOST_LESIONS, Candidate
from cadx.models.odds import linear, sigmoid
from cadx.models.outline import Outline, blobs
from cadx.models.preprocess import Array, network_input, outlining_square, padded
from cadx.models.runtime import Network

# Close-ups around a click, as shares of the scan's longer side.
_CLICK_SPANS = (0.2, 0.4, 0.7)
# The whole scan's outline of a clicked lesion needs no second opinion from this confidence on.
_PLAIN = 0.8


@dataclass(frozen=True, eq=False)
class Survey:
    """One look at a whole scan. The candidates are rough and in order of confidence; many are normal tissue."""

    candidates: list[Outline]
    texture: Array


class Outliner:
    def __init__(self, model: Model, threads: int | None = None) -> None:
        self.network = Network(model.read("outline.onnx"), threads)
        self.heads = model.arrays("heads.npz")
        self.settings = model.settings

    def survey(self, scan: Array, *, mirrored: bool = True) -> Survey:
        chance, texture = self._chances(scan, _whole(scan), mirrored)
        return Survey(blobs(chance)[:MOST_LESIONS], texture)

    def is_ultrasound(self, scan: Array) -> bool:
        """Judges a panorama by its end, since the network has seen none."""
        height, width = scan.shape
        start = width - round(1.3 * height) if width > 1.9 * height else 0
        _, texture = self._chances(scan, Box(start, 0, width - start, height), mirrored=False)
        return bool(linear(texture, self.heads["ultrasound"]) > self.settings["ultrasound"])

    def of_candidate(self, scan: Array, candidate: Candidate) -> Outline:
        """Draws what the finder found, from both networks' close-ups."""
        window, theirs = _close_up(candidate.outline.box, scan), candidate.close_up
        ours, _ = self._chances(scan, window, mirrored=True)
        both = 0.6 * ours + 0.4 * padded(theirs.chance(), window.moved(-theirs.window.x, -theirs.window.y))
        return candidate.outline.redrawn(both, window)

    def in_box(self, scan: Array, box: Box) -> Outline | None:
        """The reader says that a lesion is here, so a faint one is outlined too. A tight box may cut it a little."""
        window = _close_up(box, scan)
        allowed = box.grown(0.2 * box.w, 0.2 * box.h).overlap(window)
        chance, _ = self._chances(scan, window, mirrored=False)
        parts = blobs(chance[allowed.moved(-window.x, -window.y).slices])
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
            parts = (part.moved(window.x, window.y) for part in blobs(self._chances(scan, window, mirrored=False)[0]))
            hits += [part for part in parts if part.within(near).any()]
            if window is whole and hits and hits[0].confidence >= _PLAIN:
                break
        if not hits:
            return None
        rough = max(hits, key=lambda hit: hit.confidence)
        window = _close_up(rough.box, scan)
        return rough.redrawn(self._chances(scan, window, mirrored=True)[0], window)

    def _chances(self, scan: Array, window: Box, mirrored: bool) -> tuple[Array, Array]:
        """Each pixel's chance of being lesion, and the trunk's pooled features."""
        view = network_input(scan, window, self.network.size)
        logits, texture = self.network.run(np.stack([view, view[:, ::-1]] if mirrored else [view]))
        chances = sigmoid(logits[..., 0])
        chance = (chances[0] + chances[1, :, ::-1]) / 2 if mirrored else chances[0]
        return cv2.resize(chance, (window.w, window.h), interpolation=cv2.INTER_LINEAR), texture[0]


def _whole(scan: Array) -> Box:
    return Box(0, 0, scan.shape[1], scan.shape[0])


def _close_up(box: Box, scan: Array) -> Box:
    return outlining_square(box).overlap(_whole(scan))
