"""The pictures that a simulated report prints: scans, bare or on a scanner's screen, and things that are not scans."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cadx.domain.geometry import Box
from cadx.models.preprocess import Array
from cadx.training import augment
from cadx.training.datasets import Sample
from cadx.training.outline.not_ultrasound import other_picture

_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX, cv2.FONT_HERSHEY_TRIPLEX)
_LETTERS = np.array(list("aabcdeeeghiilmnnoorrssttuABDLMRS0123.:       "))
Colour = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class PrintedPicture:
    """RGB. Only an ultrasound picture has a sample and a scan."""

    pixels: Array
    sample: Sample | None = None
    scan: Box | None = None


def write(canvas: Array, block: Box, height: float, ink: Colour, rng: Generator) -> None:
    """Fills the block with lines of random letters."""
    part = canvas[block.clipped(canvas.shape[1], canvas.shape[0]).slices]
    font, weight = _FONTS[rng.integers(len(_FONTS))], 1 + int(height > 18 and rng.random() < 0.5)
    for y in np.arange(height, part.shape[0] if part.size else 0, height * rng.uniform(1.4, 2.4)):
        line = "".join(rng.choice(_LETTERS, 1 + int(1.6 * block.w / height * min(1, rng.uniform(0.3, 1.8)))))
        cv2.putText(part, line, (0, int(y)), font, height / 26, ink, weight, cv2.LINE_AA)


def any_colour(rng: Generator) -> Colour:
    return tuple(np.clip(rng.uniform(0, 230) + rng.normal(0, rng.choice([3, 50]), 3), 0, 255).astype(int).tolist())


def scan_figure(sample: Sample, rng: Generator, *, varied: bool) -> PrintedPicture:
    """`varied` makes it look like another scanner's, for training."""
    pixels = _as_another_scanner(sample.grey(), rng) if varied else sample.pixels()
    height, width = pixels.shape[:2]
    if rng.random() < 0.65:
        return PrintedPicture(pixels, sample, Box(0, 0, width, height))
    screen_height = int(height * rng.uniform(1.08, 1.5))
    screen_width = int(max(width * rng.uniform(1.06, 1.4), screen_height * rng.uniform(0.9, 1.45)))
    spare_x, spare_y = screen_width - width, screen_height - height
    scan = Box(int(spare_x * rng.uniform(0.25, 0.7)), int(spare_y * rng.uniform(0.3, 0.9)), width, height)
    screen = _screen(screen_width, screen_height, scan, rng)
    screen[scan.slices] = pixels
    return PrintedPicture(screen, sample, scan)


def _as_another_scanner(grey: Array, rng: Generator) -> Array:
    grey = augment.rescan(grey[:, :: rng.choice([-1, 1])], rng)
    height, width = grey.shape
    if rng.random() < 0.3:
        # Many scanners show depths from which no echo returns.
        fade = np.clip((rng.uniform(0.75, 1.2) - np.linspace(0, 1, height)) / 0.3, 0, 1)
        grey = (grey * fade[:, None]).astype(np.uint8)
    if rng.random() < 0.25:
        grey = np.pad(grey, ((0, 0), (int(rng.uniform(0, 0.4) * width), int(rng.uniform(0, 0.4) * width))), "reflect")
    augment.annotate(grey, Box(int(rng.uniform(0, 0.6) * width), height // 4, width // 4, height // 6), rng)
    tint = rng.uniform(0.75, 1, 3) if rng.random() < 0.2 else np.ones(3)
    return np.asarray(grey[..., None] * tint.astype(np.float32), np.uint8)


def _screen(width: int, height: int, scan: Box, rng: Generator) -> Array:
    screen = np.full((height, width, 3), rng.choice([0, 0, 0, 15, 35]), np.uint8)
    ink, letter = (int(rng.integers(170, 256)),) * 3, height * rng.uniform(0.016, 0.03)
    banner = Box(0, 0, width, int(scan.y * rng.uniform(0.5, 1)))
    if rng.random() < 0.5:
        screen[banner.slices] = np.array(any_colour(rng)) // 2
    left, right = Box(4, scan.y, scan.x * 2 // 3, scan.h), Box(scan.right + 12, scan.y, width - scan.right, scan.h // 2)
    for block in (banner, left, right, Box(scan.x, scan.bottom + 4, width // 2, height - scan.bottom)):
        if rng.random() < 0.7:
            write(screen, block, letter, ink, rng)
    if rng.random() < 0.6:
        bar = screen[scan.y : scan.y + scan.h // 2, max(0, scan.x - 22) : max(0, scan.x - 8)]
        bar[:] = np.linspace(255, 0, len(bar))[:, None, None]
    for y in range(scan.y, scan.bottom, scan.h // 8) if rng.random() < 0.6 else ():
        cv2.line(screen, (scan.right + 3, y), (scan.right + 9, y), ink, 2)
    return screen


def other_figure(rng: Generator) -> PrintedPicture:
    maker = (_picture, _picture, _picture, _logo, _code, _breast_diagram, _text_box)[rng.integers(7)]
    return PrintedPicture(maker(rng))


def _picture(rng: Generator) -> Array:
    shades = (other_picture(rng) / 255) ** np.exp(rng.uniform(-0.3, 1))
    return np.asarray(shades[..., None] * rng.uniform(rng.choice([120, 250]), 255, 3), np.uint8)


def _logo(rng: Generator) -> Array:
    logo = np.full((200, int(rng.integers(200, 400)), 3), any_colour(rng) if rng.random() < 0.6 else 255, np.uint8)
    for _ in range(rng.integers(1, 4)):
        cv2.circle(logo, (100, 100), int(rng.integers(20, 95)), any_colour(rng), int(rng.choice([-1, 8])))
        cv2.fillPoly(logo, [rng.integers(30, 170, (3, 2), np.int32)], any_colour(rng))
    write(logo, Box(60, 70, 340, 70), 40, any_colour(rng), rng)
    return logo


def _code(rng: Generator) -> Array:
    """A QR code or a bar code."""
    cells = int(rng.integers(21, 60))
    bits = rng.integers(0, 2, (cells if rng.random() < 0.6 else 1, cells, 1), np.uint8).repeat(3, 2) * 255
    return np.asarray(cv2.resize(bits, (240, 240 if len(bits) > 1 else 110), interpolation=cv2.INTER_NEAREST))


def _breast_diagram(rng: Generator) -> Array:
    diagram, ink = np.full((220, 420, 3), rng.choice([255, 255, 200]), np.uint8), any_colour(rng)
    for x in (110, 310):
        cv2.circle(diagram, (x, 110), 90, any_colour(rng) if rng.random() < 0.4 else (255, 255, 255), -1)
        for radius in (90, 55, 12):
            cv2.circle(diagram, (x, 110), radius, ink, 2)
        cv2.drawMarker(diagram, (x, 110), ink, cv2.MARKER_STAR, 150, 1)
    return diagram


def _text_box(rng: Generator) -> Array:
    box = np.full((300, int(rng.integers(250, 500)), 3), np.array(any_colour(rng)) // rng.integers(1, 8), np.uint8)
    write(box, Box(15, 10, 500, int(rng.integers(0, 290))), rng.uniform(10, 30), (240, 240, 240), rng)
    return box
