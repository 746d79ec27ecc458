"""Simulated photos of paper reports, with the truth about each picture on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from cadx.domain.geometry import Box
from cadx.imaging.quads import mapped, quad_of
from cadx.models.preprocess import Array
from cadx.training.datasets import Sample
from cadx.training.photos.camera import Shot, photographed
from cadx.training.photos.figures import other_figure, scan_figure
from cadx.training.photos.layouts import Layout
from cadx.training.photos.pages import set_page
from cadx.training.photos.printer import Printer

MOST_PANELS = 8


@dataclass(frozen=True, eq=False)
class TruePanel:
    """Its quads start at the picture's own top left corner, however it lies in the photo."""

    sample: Sample
    quad: Array
    scan: Array


@dataclass(frozen=True, eq=False)
class Sheet:
    shot: Shot
    panels: list[TruePanel]
    # The pictures that are not ultrasound.
    others: list[Array]


def dealt(samples: Sequence[Sample], rng: Generator) -> list[list[Sample]]:
    """Every sample once, in hands of one to eight, and now and then an empty hand."""
    deck, hands = [samples[index] for index in rng.permutation(len(samples))], []
    while deck:
        count = int(rng.choice([0, 1, 1, 2, 2, 3, 4, 4, 4, 5, 6, 7, MOST_PANELS]))
        hands.append(deck[:count])
        del deck[:count]
    return hands


def simulated_sheet(
    samples: Sequence[Sample], layouts: Sequence[Layout], longer_side: int, rng: Generator, *, varied: bool = False
) -> Sheet:
    figures = [scan_figure(sample, rng, varied=varied) for sample in samples]
    extras = min(MOST_PANELS - len(figures), rng.choice([0, 0, 0, 1, 2] if figures else [0, 1, 2, 4]))
    for _ in range(extras):
        figures.insert(rng.integers(len(figures) + 1), other_figure(rng))
    flatbed = rng.random() < 0.15
    # Some flat pages are PDFs, which were never printed.
    printer = None if flatbed and rng.random() < 0.4 else Printer.drawn(rng)
    width = int(longer_side * rng.uniform(0.65, 0.9))
    page = set_page(figures, layouts[int(rng.integers(len(layouts)))], width, printer, rng)
    size = (longer_side, int(longer_side * rng.choice([0.75, 0.75, 0.75, 0.5625])))
    shot = photographed(page, size, rng, flatbed=flatbed)
    panels, others = [], []
    for figure, box in page.placed:
        quad = shot.pose.to_photo(quad_of(box))
        if figure.sample and figure.scan:
            whole = quad_of(Box(0, 0, figure.pixels.shape[1], figure.pixels.shape[0]))
            scan = shot.pose.to_photo(mapped(quad_of(figure.scan), whole, quad_of(box)))
            panels.append(TruePanel(figure.sample, quad, scan))
        elif np.all((quad >= 0) & (quad <= shot.pose.size)):
            others.append(quad)
    return Sheet(shot, panels, others)
