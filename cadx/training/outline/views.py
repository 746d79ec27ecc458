"""Training views for the outline network: whole scans, close-ups, wide scans, and scans with no lesion."""

import cv2
import numpy as np
from numpy.random import Generator

from cadx.domain.geometry import Box
from cadx.models.preprocess import Array, cut, lesion_square, network_input
from cadx.models.shape import mask_box
from cadx.training import augment

View = tuple[Array, Array]


def lesion_free(grey: Array, mask: Array, width: int, rng: Generator) -> Array | None:
    """Full-depth tissue from beside the lesion, mirrored out to the width. None where the lesion leaves no room."""
    if not mask.any():
        strip = grey
    else:
        box = mask_box(mask)
        gap = 6 + box.w // 8
        sides = [side for side in (grey[:, : max(0, box.x - gap)], grey[:, box.right + gap :]) if side.shape[1] > 55]
        if not sides:
            return None
        strip = sides[rng.integers(len(sides))]
    strip = cv2.resize(strip, None, fx=rng.uniform(1, 1.6), fy=1)
    missing = max(0, width - strip.shape[1])
    before = int(rng.integers(missing + 1))
    return np.pad(strip, ((0, 0), (before, missing - before)), mode="reflect")[:, :width]


def _widened(grey: Array, mask: Array, rng: Generator) -> View:
    """Add tissue at the sides, as a wider probe would see. It also keeps mirror seams from meaning 'no lesion'."""
    box, width = mask_box(mask), grey.shape[1]
    for side, room in enumerate((box.x, width - box.right)):
        clear = room - 6 - box.w // 8
        if clear < 30:
            continue
        extra = int(rng.uniform(0, 0.6) * width)
        if side == 0:
            tissue = np.pad(grey[:, :clear], ((0, 0), (extra, 0)), mode="reflect")[:, :extra]
            grey, mask = np.hstack([tissue, grey]), np.pad(mask, ((0, 0), (extra, 0)))
        else:
            tissue = np.pad(grey[:, -clear:], ((0, 0), (0, extra)), mode="reflect")[:, clear:]
            grey, mask = np.hstack([grey, tissue]), np.pad(mask, ((0, 0), (0, extra)))
    return grey, mask


def training_view(grey: Array, mask: Array, size: int, rng: Generator) -> View:
    """One random input, and its mask at half the size."""
    kind = rng.choice(["whole", "wide", "close", "empty"], p=[0.42, 0.17, 0.26, 0.15]) if mask.any() else "empty"
    if (
        kind == "empty"
        and (tissue := lesion_free(grey, mask, int(grey.shape[1] * rng.uniform(0.7, 1.5)), rng)) is not None
    ):
        grey, mask = tissue, np.zeros_like(tissue)
    elif kind == "wide":
        grey, mask = _widened(grey, mask, rng)
    grey, mask = augment.warp(grey, mask, rng, turn=9, stretch=0.15)
    grey = augment.rescan(grey, rng)
    height, width = grey.shape
    if rng.random() < 0.1:
        augment.trapezoid(grey, mask, rng)
    # Calipers on plain tissue too, so that they do not come to mean "lesion".
    decoy = Box(int(rng.uniform(0, 0.7) * width), int(rng.uniform(0, 0.6) * height), width // 5, height // 8)
    augment.annotate(grey, mask_box(mask) if mask.any() and rng.random() < 0.5 else decoy, rng)

    if kind == "close":
        window = lesion_square(augment.hand_drawn(mask_box(mask), rng))
        window = window.grown(*(rng.uniform(0, 0.25, 2) * window.w)).clipped(width, height)
    else:
        left, right, top = rng.uniform(-0.05, 0.12, 3)
        window = Box.between(left * width, top * height / 2, (1 - right) * width, rng.uniform(0.72, 1.08) * height)
    return network_input(grey, window, size), cut(mask.astype(np.float32), window, size // 2)[..., None]
