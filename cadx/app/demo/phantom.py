"""Simulated breast ultrasound: scatterers in layers of tissue, blurred by a beam into speckle."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cadx.domain.geometry import Box
from cadx.imaging.picture import Array

WIDTH, HEIGHT, MM_PER_PIXEL = 480, 400, 0.08


@dataclass(frozen=True)
class Mass:
    width_mm: float
    height_mm: float
    # Its echo against fat's, how ragged its margin is, and the gain in the tissue behind it.
    echo: float
    raggedness: float
    behind: float


CYST = Mass(10, 7, 0.03, 0.0, 2.0)
FIBROADENOMA = Mass(14, 7, 0.42, 0.025, 1.2)
CANCER = Mass(11, 12, 0.16, 0.2, 0.35)


def _smooth(rng: Generator, across: int, down: int) -> Array:
    coarse = rng.standard_normal((down, across)).astype(np.float32)
    return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


class Phantom:
    def __init__(self, seed: int, mass: Mass | None) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self._mass = mass
        self._y, self._x = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
        depth = self._y / HEIGHT + 0.022 * _smooth(rng, 6, 4) * np.minimum(1, self._y / 90)
        # Skin, fat, gland, the fat behind it, and muscle.
        edges = [0, 0.04, 0.055, 0.17, 0.21, 0.62, 0.66, 0.72, 0.735, 0.75, 1]
        layers = np.interp(depth, edges, [2.3, 2.0, 1.0, 0.95, 2.1, 1.8, 0.9, 0.9, 2.4, 0.8, 0.55])
        strands = np.exp(0.24 * _smooth(rng, 16, 70) + 0.15 * _smooth(rng, 40, 110) + 0.1 * _smooth(rng, 10, 18))
        self._tissue = (layers * strands).astype(np.float32)
        self._centre = (WIDTH * rng.uniform(0.38, 0.62), HEIGHT * rng.uniform(0.36, 0.42))
        angle = np.arctan2(self._y - self._centre[1], self._x - self._centre[0])
        waves = (np.cos(k * angle + rng.uniform(0, 7)) * rng.uniform(0.5, 1) / k**0.6 for k in (3, 4, 5, 7, 9, 13, 17))
        self._margin = np.sum(list(waves), axis=0)
        self._scatter = rng.standard_normal((HEIGHT, WIDTH, 2), np.float32)

    def frame(self, section: float = 1.0) -> tuple[Array, Box | None]:
        """Simulate one frame, and return it with the mass's box.

        `section` is the mass's size in this plane, from 0 to 1. The speckle drifts from call to call.
        """
        echo, box = self._tissue, None
        if self._mass and section > 0.15:
            mass = self._mass
            across, down = (section * size / 2 / MM_PER_PIXEL for size in (mass.width_mm, mass.height_mm))
            reach = np.hypot((self._x - self._centre[0]) / across, (self._y - self._centre[1]) / down)
            inside = (reach < 1 + mass.raggedness * self._margin).astype(np.float32)
            box = Box(*cv2.boundingRect(inside.astype(np.uint8)))
            passed = cv2.GaussianBlur(np.cumsum(inside, axis=0) / (2 * down), (0, 0), 5)
            soft = cv2.GaussianBlur(inside, (0, 0), 1 + 14 * mass.raggedness)
            echo = (echo * (1 - soft) + mass.echo * soft) * mass.behind**passed
        self._scatter = 0.94 * self._scatter + 0.34 * self._rng.standard_normal(self._scatter.shape, np.float32)
        field = cv2.GaussianBlur(self._scatter * echo[..., None].astype(np.float32), (0, 0), sigmaX=1.9, sigmaY=0.8)
        envelope = cv2.GaussianBlur(np.linalg.norm(field, axis=2), (0, 0), 0.8) * np.exp(-0.5 * self._y / HEIGHT)
        return (255 * np.clip(np.log1p(envelope * 7) / 2.6, 0, 1) ** 1.4).astype(np.uint8), box
