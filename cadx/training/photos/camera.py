"""Photograph a simulated page: folds, perspective, a background, light, glare, the lens and the sensor."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cadx.domain.geometry import Box
from cadx.imaging.quads import UNIT, area, mapped, quad_of
from cadx.models.preprocess import Array, to_grey
from cadx.training.outline.not_ultrasound import other_picture
from cadx.training.photos.figures import any_colour
from cadx.training.photos.pages import Page
from cadx.training.photos.printer import Printer

# Light and folds are smooth, so they are worked out at this size and enlarged.
_COARSE = 256
# Its normal, its offset along that, how far it reaches, and how it shifts the paper.
Fold = tuple[Array, float, float, Array]


@dataclass(frozen=True, eq=False)
class Pose:
    """Where each point of the page lands in the photo."""

    page: Array
    seen: Array
    size: tuple[int, int]
    folds: list[Fold]

    def to_photo(self, points: Array) -> Array:
        bent = points - self._lift(points - self._lift(points))
        return mapped(bent, self.page, self.seen)

    def to_page(self, points: Array) -> Array:
        flat = mapped(points, self.seen, self.page)
        return np.asarray(flat + self._lift(flat), np.float32)

    def _lift(self, points: Array) -> Array:
        lifted = np.zeros_like(points)
        for normal, offset, reach, lift in self.folds:
            lifted += np.exp(-np.abs(points @ normal - offset) / reach)[:, None] * lift
        return lifted


@dataclass(frozen=True, eq=False)
class Shot:
    pixels: Array
    electronic: Array
    pose: Pose
    # The share of the light that is glare, coarsely; and the blur's sigma in pixels.
    veil: Array
    blur: float


def photographed(page: Page, size: tuple[int, int], rng: Generator, *, flatbed: bool) -> Shot:
    pose = _pose(page, size, rng, flatbed)
    size = pose.size
    centres = (np.mgrid[:_COARSE, :_COARSE].T.reshape(-1, 2) + 0.5) * size / _COARSE
    on_page = pose.to_page(centres).reshape(_COARSE, _COARSE, 2)
    lookup = cv2.resize(on_page - 0.5, size)
    pixels = np.full((size[1], size[0], 3), 255, np.uint8) if flatbed else _background(size, rng)
    cv2.remap(page.pixels, lookup, None, cv2.INTER_LINEAR, pixels, cv2.BORDER_TRANSPARENT)
    electronic = cv2.remap(page.electronic, lookup, None, cv2.INTER_LINEAR)
    veil = np.zeros((_COARSE, _COARSE), np.float32)
    if not flatbed:
        veil = _veil(rng.choice([0, 0, 1, 1, 2, 3]), 0.22, rng)
        pixels = _lit(pixels, _light(pose.folds, on_page, rng), veil, rng)
    blur = max(size) / 2000 * (0.4 if flatbed else np.exp(rng.uniform(-0.7, 0.8)))
    enlarged = np.sqrt(area(pose.seen) / area(pose.page))
    return Shot(_captured(blurred(pixels, blur, rng), rng), electronic, pose, veil, np.hypot(blur, 0.55 * enlarged))


def as_photographed(grey: Array, rng: Generator) -> Array:
    """One scan printed and photographed where it lies, so that its mask still fits. One in six is left as it is."""
    if rng.random() < 1 / 6:
        return grey
    pixels = Printer.drawn(rng).printed(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), rng)
    pixels = _lit(pixels, _light([], UNIT, rng), _veil(rng.choice([0, 0, 1]), 0.6, rng), rng)
    return to_grey(_captured(blurred(pixels, np.sqrt(grey.size) * np.exp(rng.uniform(-6.8, -4.7)), rng), rng))


def _veil(spots: int, widest: float, rng: Generator) -> Array:
    veil: Array = np.zeros((_COARSE, _COARSE), np.float32)
    for _ in range(spots):
        veil = 1 - (1 - veil) * (1 - rng.uniform(0.1, 0.75) * glare_spot(_COARSE, rng.uniform(0.02, widest), rng))
    return veil


def _lit(pixels: Array, light: Array, veil: Array, rng: Generator) -> Array:
    size = pixels.shape[1::-1]
    gain = (np.clip(light * (1 - veil[..., None]), 0, 1.27) * 200).astype(np.uint8)
    glare = (veil[..., None] * rng.uniform(235, 255, 3)).astype(np.uint8)
    return cv2.add(cv2.multiply(pixels, cv2.resize(gain, size), scale=1 / 200), cv2.resize(glare, size))


def glare_spot(size: int, radius: float, rng: Generator) -> Array:
    """A lamp or a window in glossy paper, peaking at 1. The radius is a share of the size."""
    down, across = np.mgrid[:size, :size].astype(np.float32) / size - rng.uniform(0.15, 0.85, (2, 1, 1))
    angle, length = rng.uniform(0, np.pi), np.exp(rng.uniform(0, 0.9))
    along, athwart = across * np.cos(angle) + down * np.sin(angle), down * np.cos(angle) - across * np.sin(angle)
    distance = np.hypot(along / length, athwart * length) / radius
    return np.asarray(np.exp(-np.minimum(distance ** rng.choice([1.5, 2, 2, 5]), 40) / 2), np.float32)


def blurred(pixels: Array, sigma: float, rng: Generator) -> Array:
    """Out of focus, or shaken along a line."""
    if sigma < 1 or rng.random() < 0.7:
        return cv2.GaussianBlur(pixels, (0, 0), sigma)
    reach, angle = int(2.4 * sigma + 0.5), rng.uniform(0, np.pi)
    kernel, end = np.zeros((2 * reach + 1,) * 2, np.uint8), np.round(reach * np.array([np.cos(angle), np.sin(angle)]))
    cv2.line(kernel, (reach - end).astype(int).tolist(), (reach + end).astype(int).tolist(), 255, 1, cv2.LINE_AA)
    return cv2.filter2D(pixels, -1, kernel / kernel.sum())


def _pose(page: Page, size: tuple[int, int], rng: Generator, flatbed: bool) -> Pose:
    height, width = page.electronic.shape
    sheet = quad_of(Box(0, 0, width, height))
    tilt = rng.uniform(-45, 45) if rng.random() < 0.2 else rng.normal(0, 5)
    angle = np.deg2rad(90 * rng.choice([0, 0, 1, 2, 3]) + (0.05 * tilt if flatbed else tilt))
    seen = sheet + rng.uniform(-1, 1, (4, 2)) * width * (0 if flatbed else rng.uniform(0.01, 0.14))
    seen = seen @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    scans = [quad_of(box) for figure, box in page.placed if figure.scan]
    wanted = mapped(np.vstack(scans), sheet, seen) if scans and rng.random() < 0.35 else seen
    extent = np.ptp(wanted, axis=0)
    if (extent[0] > extent[1]) != (size[0] > size[1]) and rng.random() < 0.85:
        size = size[::-1]
    zoom = min(size / extent) * (1 if flatbed and wanted is seen else rng.uniform(0.72, 0.96))
    seen = (seen - wanted.min(0)) * zoom + (size - extent * zoom) * rng.uniform(0.3, 0.7, 2)
    folds = []
    for _ in range(0 if flatbed else rng.choice([0, 0, 1, 2, 3])):
        direction = rng.choice([0, np.pi / 2, np.pi / 2, rng.uniform(0, np.pi)]) + rng.normal(0, 0.02)
        normal = np.array([np.cos(direction), np.sin(direction)])
        offset = float(normal @ (rng.uniform(0.25, 0.75, 2) * (width, height)))
        folds.append((normal, offset, width * rng.uniform(0.1, 0.4), rng.uniform(-0.014, 0.014, 2) * width))
    return Pose(sheet, seen, size, folds)


def _background(size: tuple[int, int], rng: Generator) -> Array:
    """A plain desk, cloth, wood or clutter."""
    texture = other_picture(rng)
    if rng.random() < 0.25:
        texture = cv2.resize(texture[:, :8], (300, 300))
    shades = 1 + (texture[..., None] / np.float32(128) - 1) * rng.choice([0.04, 0.2, 0.5, 1])
    return np.asarray(cv2.resize(np.clip(shades * any_colour(rng), 0, 255).astype(np.uint8), size))


def _light(folds: list[Fold], on_page: Array, rng: Generator) -> Array:
    shape = (_COARSE, _COARSE)
    light = cv2.resize(rng.uniform(rng.uniform(0.6, 0.95), 1, (3, 3)), shape, interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.choice([0, 0, 1, 2])):
        shadow = np.zeros(shape, np.float32)
        cv2.fillPoly(
            shadow,
            [((UNIT * 0.5 + rng.uniform(-0.3, 0.8, 2) + rng.normal(0, 0.15, (4, 2))) * _COARSE).astype(np.int32)],
            1,
        )
        light *= 1 - rng.uniform(0.1, 0.5) * cv2.GaussianBlur(shadow, (0, 0), rng.uniform(1, 14))
    for normal, offset, reach, _ in folds:
        distance = (on_page @ normal - offset) / reach
        light *= 1 + rng.uniform(-0.12, 0.12) * np.sign(distance) * np.exp(-np.abs(distance))
        light *= 1 + rng.uniform(-0.3, 0.4) * np.exp(-((distance / 0.015) ** 2))
    warmth = rng.normal(0.03, 0.08)
    cast = np.exp(np.array([warmth, rng.normal(0, 0.025), -warmth]))
    return np.asarray(light[..., None] * cast / cast.max() * rng.uniform(0.68, 1.15))


def _captured(pixels: Array, rng: Generator) -> Array:
    height, width = pixels.shape[:2]
    grain = rng.normal(128, rng.uniform(0.5, 7), (251, 241, 3)).astype(np.uint8)
    grain = np.tile(grain, (height // 251 + 1, width // 241 + 1, 1))[:height, :width]
    pixels = cv2.addWeighted(pixels, 1, grain, 1, -128)
    if rng.random() < 0.3:
        sharpening = rng.uniform(0.2, 1)
        pixels = cv2.addWeighted(pixels, 1 + sharpening, cv2.blur(pixels, (5, 5)), -sharpening, 0)
    pixels = cv2.LUT(pixels, (255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.25, 0.25))).astype(np.uint8))
    _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
