"""Set a simulated report's page: pictures among text, rules and bars."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from cadx.domain.geometry import Box
from cadx.models.preprocess import Array, resized, to_grey
from cadx.training.photos.figures import PrintedPicture, any_colour, other_figure, write
from cadx.training.photos.layouts import Layout
from cadx.training.photos.printer import Printer


@dataclass(frozen=True, eq=False)
class Page:
    pixels: Array
    # The same pictures in the same places, as they were before printing.
    electronic: Array
    placed: list[tuple[PrintedPicture, Box]]


def set_page(
    figures: list[PrintedPicture], layout: Layout, width: int, printer: Printer | None, rng: Generator
) -> Page:
    height = int(width * rng.choice([1.414, 1.414, 1.294, 0.75]))
    pixels = np.full((height, width, 3), 255, np.uint8)
    _typeset(pixels, rng)
    margin, top, bottom = width * rng.uniform(0.03, 0.1), rng.uniform(0.13, 0.28), rng.uniform(0.7, 0.96)
    area = Box.between(margin, top * height, width - margin, bottom * height)
    placed = _placed(figures, layout, area, rng) if figures else []
    for left in rng.permutation([0.05, 0.42, 0.78])[: rng.integers(0, 3)]:
        corner = Box.between(left * width, 0.015 * height, (left + 0.18) * width, (top - 0.02) * height)
        logo = other_figure(rng)
        placed.append((logo, _fitted(logo, corner, rng.random())))

    ink, clear, framed = any_colour(rng), width * rng.uniform(0.004, 0.04), rng.random() < 0.2
    for _, box in placed:
        pixels[box.grown(clear, clear).clipped(width, height).slices] = 255
    for _, box in placed if framed else ():
        cv2.rectangle(pixels, tuple(box.grown(*[int(clear) // 3] * 2)), ink, max(1, width // 700))
    electronic = np.full((height, width), 255, np.uint8)
    for figure, box in placed:
        picture = resized(figure.pixels, box.w, box.h)
        electronic[box.slices] = to_grey(picture)
        pixels[box.slices] = printer.printed(picture, rng) if printer else picture
    return Page(pixels, electronic, placed)


def _typeset(page: Array, rng: Generator) -> None:
    height, width = page.shape[:2]
    ink, letter = (int(rng.integers(0, 90)),) * 3, width * rng.uniform(0.009, 0.02)
    edges = np.sort([0.02, *rng.random(5), 0.98]) * height
    for upper, lower in pairwise(edges):
        block, kind = Box.between(0.06 * width, upper, 0.94 * width, lower), rng.random()
        if kind < 0.12:
            bar = Box.between(rng.choice([0, block.x]), upper, width, min(lower, upper + 0.08 * height))
            page[bar.slices] = any_colour(rng)
            write(page, bar.moved(block.x, 0), 1.8 * letter, (255, 255, 255), rng)
        elif kind < 0.8:
            write(page, block, letter, ink, rng)
        for y in range(block.y, block.bottom, int(3 * letter)) if rng.random() < 0.15 else ():
            cv2.rectangle(page, (block.x, y, block.w // int(rng.integers(1, 4)), int(3 * letter)), ink)


def _placed(
    figures: list[PrintedPicture], layout: Layout, area: Box, rng: Generator
) -> list[tuple[PrintedPicture, Box]]:
    gap, align = area.w * rng.choice([0.001, rng.uniform(0.002, 0.008), *rng.uniform(0.008, 0.025, 3)]), rng.random()
    # Some report templates stretch every picture to fill its cell.
    stretch = 1.35 if rng.random() < 0.3 else 1
    placed = []
    for figure, (x, y, w, h) in zip(figures, layout(len(figures), rng), strict=True):
        cell = Box.between(x * area.w, y * area.h, (x + w) * area.w, (y + h) * area.h).moved(area.x, area.y)
        placed.append((figure, _fitted(figure, cell.grown(-gap, -gap), align, stretch)))
    return placed


def _fitted(figure: PrintedPicture, cell: Box, align: float, stretch: float = 1) -> Box:
    height, width = figure.pixels.shape[:2]
    zoom = stretch * min(cell.w / width, cell.h / height)
    w, h = min(cell.w, round(width * zoom)), min(cell.h, round(height * zoom))
    return Box(cell.x + int((cell.w - w) * align), cell.y + int((cell.h - h) * align), w, h)
