"""Sweeps simulated from a patient's stills, for want of labelled clips."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cadx.domain.geometry import Box
from cadx.imaging.picture import Picture
from cadx.models.preprocess import Array, resized
from cadx.models.shape import mask_box
from cadx.models.tracking import EXAMINED_PER_SECOND
from cadx.training.datasets import Sample
from cadx.training.outline.views import lesion_free

_LONGEST_SIDE = 400


class Frames(Picture):
    def __init__(self, frames: Sequence[Array], frames_per_second: float = EXAMINED_PER_SECOND) -> None:
        self.all, self.frames, self.frames_per_second = list(frames), len(frames), frames_per_second
        self.height, self.width = frames[0].shape[:2]

    def frame(self, index: int) -> Array:
        return self.all[index]


@dataclass(frozen=True)
class SimulatedSweep:
    clip: Frames
    # Where the lesion is in each frame, if it is in the plane.
    boxes: list[Box | None]
    # The stills that the physician chose, with their boxes.
    stills: list[tuple[Array, Box]]


def simulate(views: Sequence[Sample], rng: Generator, steps: int = 5) -> SimulatedSweep:
    """The probe passes over the lesion once for each view, with lesion-free stretches before, between and after."""
    shape = views[0].grey().shape
    zoom = min(1.0, _LONGEST_SIDE / max(shape))
    width, height = round(shape[1] * zoom), round(shape[0] * zoom)
    frames, boxes, stills = [], [], []
    for view in views[:2]:
        grey = resized(view.grey(), width, height)
        mask = (resized(view.own_mask() * 255, width, height) > 127).astype(np.uint8)
        stills.append((grey, mask_box(mask)))
        tissue = lesion_free(grey, mask, width, rng)
        # The distance from the lesion's middle, in radii. No frame lies on the physician's own plane.
        depths = [-2.0, *(np.linspace(-0.7, 0.7, steps) + rng.uniform(0.03, 0.15) * rng.choice([-1, 1])), 2.0]
        drift = np.cumsum(rng.normal(0, 0.012, (len(depths), 3)), 0)
        for depth, motion in zip(depths, drift - drift.mean(0), strict=True):
            if abs(depth) < 1:
                section, inside = _section(grey, mask, tissue, float(np.sqrt(1 - depth**2)))
            elif tissue is None:
                continue
            else:
                section, inside = tissue, np.zeros_like(mask)
            section, inside = _moved(section, inside, motion, rng)
            frames.append(section)
            boxes.append(mask_box(inside) if inside.any() else None)
    return SimulatedSweep(Frames(frames), boxes, stills)


def _section(grey: Array, mask: Array, tissue: Array | None, scale: float) -> tuple[Array, Array]:
    """Off its middle the lesion is smaller, and fades into the tissue that shares the beam with it."""
    box = mask_box(mask)
    x, y = box.centre
    down, across = np.indices(grey.shape, np.float32)
    reach = np.exp(-(((across - x) / (1.2 * box.w)) ** 2) - ((down - y) / (1.2 * box.h)) ** 2)
    spread = 1 + (1 / scale - 1) * reach
    places = ((x + (across - x) * spread).astype(np.float32), (y + (down - y) * spread).astype(np.float32))
    section = cv2.remap(grey, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    fade = 0.7 * (1 - scale)
    if tissue is not None:
        section = cv2.addWeighted(section, 1 - fade, np.ascontiguousarray(tissue), fade, 0)
    return section, cv2.remap(mask, *places, cv2.INTER_NEAREST)


def _moved(grey: Array, mask: Array, motion: Array, rng: Generator) -> tuple[Array, Array]:
    """The probe slides, rocks and presses, and the speckle changes."""
    height, width = grey.shape
    slide, rock, press = motion
    matrix = cv2.getRotationMatrix2D((width / 2, 0), 80 * rock, 1)
    matrix[0, 2] += slide * width
    matrix[1] *= 1 + press
    moved = cv2.warpAffine(np.ascontiguousarray(grey), matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
    grain = cv2.resize(rng.standard_normal((height // 2, width // 4), np.float32), (width, height))
    speckled = np.clip(moved * (rng.uniform(0.94, 1.06) + 0.08 * grain), 0, 255).astype(np.uint8)
    return speckled, cv2.warpAffine(mask, matrix, (width, height), flags=cv2.INTER_NEAREST)
