"""Training scans for the finder, rearranged so that every scanner shows both lesions and plain tissue.

Nearly all public normal images come from one scanner. A network that sees a lesion on every image of the others learns
to tell the scanners apart, and then finds a lesion in any image from a scanner that it does not know.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from cadx.domain.calibration import Calibration
from cadx.domain.geometry import Box
from cadx.models.outliner import Outliner
from cadx.models.preprocess import Array
from cadx.models.scan_area import scan_areas
from cadx.models.shape import mask_box
from cadx.training.datasets import Sample

_LONGEST_SIDE = 560
_LEVELS = np.linspace(0, 100, 17)
# The narrowest strip of plain tissue that is used, as a share of the scan's depth.
_NARROWEST = 0.2


@dataclass(frozen=True, eq=False)
class Scene:
    """A scan, with the mask of its lesions."""

    grey: Array
    mask: Array
    malignant: bool | None = None
    # Scenes with the same name look alike enough to be joined side by side.
    scanner: str = ""
    # On a normal image, what the outline network takes for lesions.
    false_lesions: tuple[Box, ...] = ()

    @cached_property
    def levels(self) -> Array:
        """The quantiles of its grey values."""
        return np.asarray(np.percentile(self.grey[::3, ::3], _LEVELS))

    @cached_property
    def lesions(self) -> list[Box]:
        _, _, stats, _ = cv2.connectedComponentsWithStats(self.mask)
        return [Box(*row[:4]) for row in stats.tolist()[1:] if min(row[2:4]) >= 5]

    @cached_property
    def plain_strips(self) -> list[Array]:
        """The full-depth tissue on either side of the lesions, clear of their shadows."""
        if not self.mask.any():
            return [self.grey]
        box = mask_box(self.mask)
        gap = 6 + box.w // 8
        sides = self.grey[:, : max(0, box.x - gap)], self.grey[:, box.right + gap :]
        return [side for side in sides if side.shape[1] > _NARROWEST * len(side)]

    @cached_property
    def dark_spots(self) -> list[Box]:
        """The places that look most like a lesion and are none: fat lobules, ducts, ribs and shadows."""
        zoom = 96 / max(self.grey.shape)
        small = np.sqrt(cv2.resize(self.grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), dtype=np.float32)
        spots = []
        for radius in (4, 6.5, 10):
            inner, outer = (
                cv2.GaussianBlur(small, (0, 0), r * 1.3, sigmaY=r * 0.8) for r in (radius / 1.5, radius * 1.5)
            )
            contrast = outer - inner
            for y, x in np.argwhere((contrast == cv2.dilate(contrast, np.ones((7, 7)))) & (contrast > 0)):
                box = Box.between(*(np.array([x, y, x, y]) + np.array([-1.5, -1, 1.5, 1]) * radius) / zoom)
                box = box.clipped(self.grey.shape[1], self.grey.shape[0])
                inside = 3 < y < 0.75 * len(small) and 0.1 < x / small.shape[1] < 0.9
                if inside and min(box.w, box.h) >= 8 and not self.mask[box.slices].any():
                    spots.append((float(contrast[y, x]) * radius**0.5, box))
        return [box for _, box in sorted(spots, reverse=True)[:4]]


def scenes_of(sample: Sample, outliner: Outliner | None = None) -> list[Scene]:
    """Cuts an image's scans from its screen, as serving does."""
    grey = sample.grey()
    mask = sample.all_masks(grey.shape)
    boxes = [area.box for area in scan_areas(grey, Calibration())]
    if not boxes or sum(int(mask[box.slices].sum()) for box in boxes) < 0.95 * mask.sum():
        boxes = [Box(0, 0, grey.shape[1], grey.shape[0])]
    scenes = []
    for box in boxes:
        zoom = min(1, _LONGEST_SIDE / max(box.w, box.h))
        size = (round(box.w * zoom), round(box.h * zoom))
        scan, lesions = (cv2.resize(one[box.slices], size, interpolation=cv2.INTER_AREA) for one in (grey, mask))
        false = tuple(one.box for one in outliner.survey(scan).candidates) if outliner and not mask.any() else ()
        scenes.append(Scene(scan, lesions, sample.malignant, f"{sample.source} {sample.scanner}", false))
    return scenes


def rearranged(scene: Scene, same_scanner: Sequence[Scene], rng: Generator) -> Scene:
    """Gives the scene as it is, with its lesion cut away, or joined to plain tissue.

    Joins appear as often with a lesion as without, so that a seam says nothing.
    """
    kind = rng.choice(["as it is", "joined", "plain", "plain and joined"], p=[0.56, 0.18, 0.1, 0.16])
    if kind.startswith("plain") and scene.mask.any():
        if not scene.plain_strips:
            return scene
        strip = max(scene.plain_strips, key=lambda strip: strip.shape[1] * rng.uniform(0.5, 1))
        scene = replace(scene, grey=strip, mask=np.zeros_like(strip), malignant=None)
    if not kind.endswith("joined"):
        return scene
    if scene.mask.any():
        box = mask_box(scene.mask)
        left, right = (int(rng.uniform(0.3, 1.2) * box.w + 20) for _ in range(2))
        columns = slice(max(0, box.x - left), box.right + right)
        scene = replace(scene, grey=scene.grey[:, columns], mask=scene.mask[:, columns])
    wanted = rng.uniform(0.9, 1.6) * len(scene.grey)
    for _ in range(6):
        # Of a few scans, the one whose brightness runs most alike with depth.
        strips = [
            strip for index in rng.integers(len(same_scanner), size=6) for strip in same_scanner[index].plain_strips
        ]
        if strips and scene.grey.shape[1] < wanted:
            profile = _profile(scene.grey)
            scene = _joined(scene, max(strips, key=lambda strip: float(_profile(strip) @ profile)), rng)
    return scene


def _profile(grey: Array) -> Array:
    rows = cv2.resize(grey[::4, ::4], (1, 12), interpolation=cv2.INTER_AREA).ravel().astype(np.float32)
    return np.asarray((rows - rows.mean()) / (rows.std() + 1))


def _joined(scene: Scene, strip: Array, rng: Generator) -> Scene:
    """Adds the strip at one side, brought to the scene's brightness and faded in."""
    way = int(rng.choice([-1, 1]))
    grey, mask = scene.grey[:, ::way], scene.mask[:, ::way]
    height = len(grey)
    width = round(strip.shape[1] * height / len(strip) * rng.uniform(1, 1.3))
    added = cv2.resize(strip, (width, height))[:, :: rng.choice([-1, 1])][:, : int(0.8 * height)].astype(np.float32)
    fade = min(max(4, height // 14), added.shape[1] // 2, grey.shape[1] // 2)
    if mask[:, -fade:].any():
        return scene
    ours, theirs = (cv2.GaussianBlur(one.mean(1, keepdims=True), (0, 0), height / 10) for one in (grey, added))
    added *= np.clip((ours + 5) / (theirs + 5), 0.5, 2)
    ramp = np.linspace(0, 1, fade)
    seam = grey[:, -fade:] * (1 - ramp) + added[:, :fade] * ramp
    wider = np.hstack([grey[:, :-fade], seam, added[:, fade:]]).clip(0, 255).astype(np.uint8)
    return replace(scene, grey=wider, mask=np.pad(mask, ((0, 0), (0, added.shape[1] - fade))))


def restyled(grey: Array, own: Scene, other: Scene, rng: Generator) -> Array:
    """Gives a scan another scanner's grey map, and some scanner's speckle and far field."""
    if rng.random() < 0.6:
        theirs = np.interp(np.arange(256), own.levels + np.linspace(0, 0.1, len(_LEVELS)), other.levels)
        share = rng.uniform(0.4, 1)
        grey = cv2.LUT(grey, (share * theirs + (1 - share) * np.arange(256)).astype(np.uint8))
    image: Array = grey.astype(np.float32)
    speckle = rng.random()
    if speckle < 0.2:
        # Speckle reduction, which keeps edges.
        image = cv2.medianBlur(grey, int(rng.choice([3, 5]))).astype(np.float32)
    elif speckle < 0.4:
        # An older probe: a wide beam and coarse speckle.
        cell = (rng.uniform(3, 8), rng.uniform(1.5, 3))
        grain = rng.standard_normal((int(len(grey) / cell[1]) + 2, int(grey.shape[1] / cell[0]) + 2), np.float32)
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(1, 3), sigmaY=rng.uniform(0.3, 1))
        image *= 1 + rng.uniform(0.05, 0.25) * cv2.resize(grain, grey.shape[::-1], interpolation=cv2.INTER_CUBIC)
    elif speckle < 0.55:
        # Stronger or weaker contrast between the layers of tissue.
        broad = cv2.blur(image, (25, 25))
        image = broad + rng.uniform(0.7, 1.6) * (image - broad)
    if rng.random() < 0.25:
        depth = np.linspace(0, 1, len(grey), dtype=np.float32)[:, None]
        image *= 1 - rng.uniform(0.5, 0.95) / (1 + np.exp((rng.uniform(0.5, 0.9) - depth) * rng.uniform(8, 25)))
    return np.asarray(image.clip(0, 255), np.uint8)
