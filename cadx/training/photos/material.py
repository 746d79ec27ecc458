"""What the photo networks learn from: small copies of sheets, and each scan on them beside its original."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import cv2
import numpy as np

from cadx.domain.progress import Progress
from cadx.imaging.quads import area, flattened, grown, shrunk, sides
from cadx.models.preprocess import Array, to_grey
from cadx.training.datasets import Sample
from cadx.training.photos.layouts import TRAINING
from cadx.training.photos.sheets import Sheet, dealt, simulated_sheet

_SHEET_SIDE = 900
# A pair keeps a margin, so that it can be cut as inexactly as the detector cuts.
PAIR_SIDE, PAIR_MARGIN = 288, 0.06


@dataclass(frozen=True, eq=False)
class SmallSheet:
    grey: Array
    panels: list[Array]
    scans: list[Array]
    others: list[Array]


@dataclass(frozen=True, eq=False)
class Pair:
    """Upright grey squares. Blur is a sigma, as a share of the scan's side. A real photo counts as a good one."""

    sample: Sample
    photo: Array
    original: Array
    aspect: float
    blur: float = 0.003
    veil: Array = field(default_factory=lambda: np.zeros((32, 32), np.float32))


@dataclass(frozen=True)
class Material:
    sheets: list[SmallSheet]
    pairs: list[Pair]


def simulated_material(samples: Sequence[Sample], rounds: int, seed: int, progress: Progress) -> Material:
    """Each round prints every sample once."""
    hands = [hand for turn in range(rounds) for hand in dealt(samples, np.random.default_rng([seed, turn]))]

    def made(number: int) -> tuple[SmallSheet, list[Pair]]:
        progress.check()
        rng = np.random.default_rng([seed, rounds, number])
        side = int(rng.uniform(900, 1900) + 130 * len(hands[number]))
        sheet = simulated_sheet(hands[number], TRAINING, side, rng, varied=True)
        return _small(sheet), list(_pairs(sheet))

    material = Material([], [])
    with ThreadPoolExecutor(max(1, cv2.getNumThreads())) as pool:
        for sheet, pairs in pool.map(made, range(len(hands))):
            material.sheets.append(sheet)
            material.pairs.extend(pairs)
            progress.report("Simulating sheets", len(material.sheets), len(hands))
    return material


def _small(sheet: Sheet) -> SmallSheet:
    grey, zoom = shrunk(to_grey(sheet.shot.pixels), _SHEET_SIDE)
    return SmallSheet(
        grey,
        [panel.quad * zoom for panel in sheet.panels],
        [panel.scan * zoom for panel in sheet.panels],
        [quad * zoom for quad in sheet.others],
    )


def _pairs(sheet: Sheet) -> Iterator[Pair]:
    shot, grey = sheet.shot, to_grey(sheet.shot.pixels)
    for panel in sheet.panels:
        photo, original = (
            flattened(each, grown(panel.scan, PAIR_MARGIN), PAIR_SIDE, PAIR_SIDE) for each in (grey, shot.electronic)
        )
        veil = np.minimum(1, flattened(shot.veil, panel.scan * len(shot.veil) / shot.pose.size, 32, 32))
        width, height = sides(panel.scan)
        yield Pair(panel.sample, photo, original, width / height, shot.blur / np.sqrt(area(panel.scan)), veil)
