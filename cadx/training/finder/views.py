"""Random training views for the finder: whole scans, and close-ups of lesions and of what resembles them."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from cadx.domain.geometry import Box
from cadx.models.patches import CLOSE_UP, MASK_CELL, PATCH, WHOLE, as_patches, cells, grid_of
from cadx.models.preprocess import Array, cut, lesion_square, network_input
from cadx.models.shape import mask_box
from cadx.training import augment
from cadx.training.finder.scenes import Scene, rearranged, restyled
from cadx.training.photos.camera import as_photographed

# Leaving out some of a whole scan's patches saves a quarter of the time, and gives every view the same length.
KEPT = 192
View = tuple[Array, Array]


class Views:
    """Makes the patches of a view, and for each the truth that `finder_loss` takes."""

    def __init__(self, scenes: Sequence[Scene]) -> None:
        self._by_scanner: dict[str, list[Scene]] = {}
        for scene in scenes:
            self._by_scanner.setdefault(scene.scanner, []).append(scene)

    def whole(self, scene: Scene, rng: Generator) -> View:
        arranged = rearranged(scene, self._by_scanner[scene.scanner], rng)
        grey, mask = self._varied(arranged, scene, rng)
        height, width = grey.shape
        # Scanners differ in their depth setting and their probe's width.
        trim = 0.3 if width > 1.2 * height and rng.random() < 0.6 else 0.1
        left, right = rng.uniform(0, trim, 2)
        top, bottom = max(0, rng.uniform(-0.06, 0.05)), rng.uniform(0.62, 1.1)
        window = Box.between(left * width, top * height, (1 - right) * width, bottom * height).clipped(width, height)
        if mask[window.slices].sum() < 0.6 * mask.sum():
            window = Box(0, 0, width, height)
        columns, rows = grid_of(
            window.w * np.exp(rng.uniform(-0.1, 0.1)), window.h, int(rng.uniform(0.82, 1.1) * WHOLE)
        )
        patches, truth = _view(grey, mask, window, columns, rows, arranged.malignant)
        kept = np.resize(rng.permutation(len(patches)), KEPT)
        return patches[kept], truth[kept]

    def close_up(self, scene: Scene, rng: Generator, *, of_lesion: bool) -> View:
        decoys = [*scene.false_lesions * 3, *scene.dark_spots]
        boxes = (scene.lesions if of_lesion else []) or decoys or [Box(0, 0, *scene.grey.shape[::-1])]
        box = boxes[rng.integers(len(boxes))]
        around = box.grown(*[1.3 * max(box.w, box.h)] * 2).clipped(scene.grey.shape[1], scene.grey.shape[0])
        part = Scene(scene.grey[around.slices], scene.mask[around.slices])
        box = box.moved(-around.x, -around.y)
        grey = self._styled(part.grey, scene, rng)
        augment.annotate(grey, box, rng)
        window = lesion_square(augment.hand_drawn(box, rng))
        window = window.grown(*(rng.uniform(0, 0.2) + rng.uniform(-0.05, 0.05, 2)) * window.w)
        side = round(CLOSE_UP**0.5)
        outcome = scene.malignant if of_lesion else None
        return _view(grey, part.mask, window, side, side, outcome, turn=rng.uniform(-10, 10), mirror=rng.random() < 0.5)

    def _styled(self, grey: Array, own: Scene, rng: Generator) -> Array:
        others = list(self._by_scanner.values())[rng.integers(len(self._by_scanner))]
        grey = restyled(np.ascontiguousarray(grey), own, others[rng.integers(len(others))], rng)
        # The finder reads the panels of photographed reports too.
        return as_photographed(grey, rng) if rng.random() < 0.08 else augment.rescan(grey, rng)

    def _varied(self, scene: Scene, own: Scene, rng: Generator) -> View:
        grey, mask = augment.warp(np.ascontiguousarray(scene.grey), scene.mask, rng, turn=7, stretch=0.12)
        grey = self._styled(grey, own, rng)
        height, width = grey.shape
        if rng.random() < 0.08:
            augment.trapezoid(grey, mask, rng)
        # Calipers on plain tissue too, so that they do not come to mean "lesion".
        decoy = Box(int(rng.uniform(0, 0.7) * width), int(rng.uniform(0, 0.6) * height), width // 5, height // 8)
        augment.annotate(grey, mask_box(mask) if mask.any() and rng.random() < 0.4 else decoy, rng)
        if rng.random() < 0.15:
            # A body mark, which one scanner puts in a corner of all its images.
            side = height // 6
            corner = grey[-side:, -side:] if rng.random() < 0.5 else grey[-side:, :side]
            corner[:] = rng.integers(0, 160)
            cv2.circle(corner, (side // 2, side // 2), side // 3, 220)
        return grey, mask


def _view(
    grey: Array,
    mask: Array,
    window: Box,
    columns: int,
    rows: int,
    malignant: bool | None,
    turn: float = 0,
    mirror: bool = False,
) -> View:
    if turn:
        matrix = cv2.getRotationMatrix2D(window.centre, turn, 1)
        grey, mask = (
            cv2.warpAffine(one, matrix, grey.shape[::-1], borderMode=cv2.BORDER_REFLECT) for one in (grey, mask)
        )
    view = network_input(grey, window, (columns * PATCH, rows * PATCH))[..., 0]
    truth = cut(mask.astype(np.float32), window, (columns * MASK_CELL, rows * MASK_CELL))
    if mirror:
        view, truth = view[:, ::-1], truth[:, ::-1]
    outcome = np.full((columns * rows, 1), -1 if malignant is None else malignant, np.float32)
    return as_patches(view), np.hstack([cells(truth, MASK_CELL), outcome])
