"""What printing does to a picture."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cadx.models.preprocess import Array

# A real printer puts at least this many dots across a picture.
_FEWEST_DOTS = 130


@dataclass(frozen=True, eq=False)
class Printer:
    tones: Array
    screen: str
    period: float
    angle: float
    strength: float
    banding: float

    @classmethod
    def drawn(cls, rng: Generator) -> "Printer":
        shades = np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.4, 0.45))
        shades += rng.uniform(-0.03, 0.08) * -np.sin(2 * np.pi * shades)
        black = np.clip(rng.uniform(0.02, 0.24) + rng.normal(0, 0.018, 3), 0, 1)
        return cls(
            tones=(255 * (black + np.clip(shades, 0, 1)[:, None] * (1 - black))).astype(np.uint8)[None],
            screen=str(rng.choice(["dots", "dots", "lines", "spray", "none"])),
            period=rng.uniform(2.4, 6),
            angle=rng.choice([0, np.pi / 4, rng.uniform(0, np.pi)]),
            strength=rng.uniform(0.25, 1),
            banding=rng.choice([0, rng.uniform(0, 0.05)]),
        )

    def printed(self, picture: Array, rng: Generator) -> Array:
        height, width = picture.shape[:2]
        shades: Array = picture.astype(np.float32)
        if self.screen != "none":
            dots = (shades > 255 * self._thresholds(height, width, rng)[..., None]) * np.float32(255)
            coarse = min(1, max(height, width) / self.period / _FEWEST_DOTS)
            mix = self.strength * coarse * (0.6 if self.screen == "spray" else 1)
            shades = cv2.GaussianBlur(shades + mix * (dots - shades), (0, 0), rng.uniform(0.4, 0.9))
        bands = np.sin(np.arange(height, dtype=np.float32) * rng.uniform(0.05, 0.8)) ** 9
        shades += (255 * self.banding * bands)[:, None, None]
        return cv2.LUT(np.clip(shades, 0, 255).astype(np.uint8), self.tones)

    def _thresholds(self, height: int, width: int, rng: Generator) -> Array:
        if self.screen == "spray":
            return rng.random((height, width), np.float32)
        down, across = np.mgrid[:height, :width].astype(np.float32) * np.float32(2 * np.pi / self.period)
        cos, sin = float(np.cos(self.angle)), float(np.sin(self.angle))
        first = np.cos(across * cos + down * sin)
        second = np.cos(down * cos - across * sin) if self.screen == "dots" else first
        return np.asarray(np.arccos(np.clip((first + second) / 2, -1, 1)) / np.pi)
