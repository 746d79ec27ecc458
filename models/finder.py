"""Tell lesions from normal tissue: one look at the whole scan proposes candidates, and a close-up weighs each."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cadx.domain.geometry import Box
from cadx.models.card import Model
from cadx.models.odds import linear, logit, sigmoid
from cadx.models.outline import Outline, blobs
from cadx.models.patches import CLOSE_UP, EVIDENCE, MASK, MASK_CELL, PATCH, WHOLE, as_patches, grid_of, laid_out
from cadx.models.preprocess import Array, lesion_square, network_input, outlining_square
from cadx.models.runtime import Network

MOST_LESIONS = 4
# Under this chance the network has seen nothing at all.
_FAINTEST = 0.05
# Past this ratio of width to depth, a scan is wider than any that the network learned from.
_WIDE = 2.3


@dataclass(frozen=True, eq=False)
class PatchMaps:
    """The network's answers over one window. The mask has several values for each patch, and the others one."""

    window: Box
    mask: Array
    evidence: Array
    features: Array

    def chance(self) -> Array:
        """Each of the window's pixels' chance of being lesion."""
        return sigmoid(cv2.resize(self.mask, (self.window.w, self.window.h), interpolation=cv2.INTER_LINEAR))

    def weights(self, mask: Array) -> Array:
        """Each patch's share of a mask that lies over the window."""
        cover = cv2.resize(mask.astype(np.float32), self.evidence.shape[::-1], interpolation=cv2.INTER_AREA) + 1e-6
        return np.asarray(cover / cover.sum())

    def pooled(self, mask: Array) -> Array:
        return np.tensordot(self.weights(mask), self.features)


@dataclass(frozen=True, eq=False)
class Candidate:
    """Something that may be a lesion. Its outline is in the scan's pixels."""

    outline: Outline
    close_up: PatchMaps
    # The log odds of its mask, on the whole scan and in the close-up.
    scores: Array
    # From the whole scan: its pooled features, and the log odds that it is a cancer if it is a lesion.
    features: Array
    evidence: float


class Finder:
    def __init__(self, model: Model, threads: int | None = None) -> None:
        self.network = Network(model.read("finder.onnx"), threads)
        self.heads = model.arrays("heads.npz")
        self.settings = model.settings

    def lesions(self, scan: Array, *, quick: bool = False) -> list[Candidate]:
        """The candidates that are likely enough to be lesions. How bad they would be has no say in that."""
        return [one for one in self.candidates(scan, quick=quick) if self.presence(one) >= self.settings["threshold"]]

    def presence(self, candidate: Candidate, *, at_site: bool = True) -> float:
        """The chance that the candidate is a lesion. What was learned of a site's scanner suits its own images only."""
        site = self.heads.get("site") if at_site else None
        return float(sigmoid(presence_score(candidate, self.heads["presence"], site)))

    def candidates(self, scan: Array, *, quick: bool = False) -> list[Candidate]:
        """A quick search, for the frames of a clip, leaves out the mirror images."""
        tiles = _tiles(scan)
        surveys = [self._maps(scan, tile, WHOLE, (1,) if quick or len(tiles) > 1 else (1, -1)) for tile in tiles]
        chance = _joined(surveys)
        found: list[Candidate] = []
        for rough in blobs(chance, _FAINTEST)[:MOST_LESIONS]:
            # A close-up often joins what the first look saw as two.
            if not any(rough.shared_with(other.outline) > 0.5 for other in found):
                survey = min(surveys, key=lambda maps: abs(maps.window.centre[0] - rough.box.centre[0]))
                candidate = self._examined(scan, rough, _core(chance[rough.box.slices], rough.mask), survey)
                if any(candidate.outline.shared_with(other.outline) > 0.5 for other in found):
                    candidate = replace(candidate, outline=rough)
                found.append(candidate)
        return found

    def close_up(self, scan: Array, box: Box) -> PatchMaps:
        """The maps over the square that the ensemble's members see."""
        return self._maps(scan, lesion_square(box), CLOSE_UP, (1, -1))

    def _examined(self, scan: Array, rough: Outline, score: float, survey: PatchMaps) -> Candidate:
        maps = self._maps(scan, outlining_square(rough.box), CLOSE_UP, (1,))
        window, chance = maps.window, maps.chance()
        inside = window.clipped(scan.shape[1], scan.shape[0])
        outline = rough.redrawn(chance[inside.moved(-window.x, -window.y).slices], inside)
        scores, mask = np.array([score, _core(chance, outline.within(window))]), rough.within(survey.window)
        return Candidate(
            outline, maps, scores, survey.pooled(mask), float((survey.weights(mask) * survey.evidence).sum())
        )

    def _maps(self, scan: Array, window: Box, patches: int, views: tuple[int, ...]) -> PatchMaps:
        """Averages over the views: 1 as scanned, -1 mirrored."""
        columns, rows = grid_of(window.w, window.h, patches)
        view = network_input(scan, window, (columns * PATCH, rows * PATCH))[..., 0]
        answers, features = self.network.run(np.stack([as_patches(view[:, ::way]) for way in views]))
        parts = (
            [laid_out(one[:, MASK], columns, MASK_CELL) for one in answers],
            answers[..., EVIDENCE].reshape(-1, rows, columns),
            features.reshape(len(views), rows, columns, -1),
        )
        return PatchMaps(
            window, *(np.mean([one[:, ::way] for one, way in zip(part, views, strict=True)], 0) for part in parts)
        )


def presence_score(candidate: Candidate, general: Array, site: Array | None) -> float:
    """The log odds that the candidate is a lesion: from its masks, and at a site from its features too."""
    return float(linear(candidate.scores, general) + (0 if site is None else linear(candidate.features, site)))


def _core(chance: Array, mask: Array) -> float:
    """The log odds in a blob's surest part. Its mean would be held down by its rim, however plain the lesion."""
    return float(logit(np.percentile(chance[mask > 0], 90)))


def _joined(surveys: list[PatchMaps]) -> Array:
    """Each pixel's chance of being lesion. A tile counts most at its middle, where no lesion is cut by its edge."""
    last = surveys[-1].window
    total, cover = np.zeros((last.h, last.right), np.float32), np.zeros(last.right, np.float32)
    for maps in surveys:
        weight, columns = np.hanning(maps.window.w + 2)[1:-1], maps.window.slices[1]
        total[:, columns] += maps.chance() * weight
        cover[columns] += weight
    return total / cover


def _tiles(scan: Array) -> list[Box]:
    """The whole scan, or overlapping windows along a panorama, in which a small lesion would shrink to nothing."""
    height, width = scan.shape
    if width < _WIDE * height:
        return [Box(0, 0, width, height)]
    span = max(round(1.5 * height), width // 6)
    starts = np.linspace(0, width - span, 1 + math.ceil((width - span) / (0.6 * span)))
    return [Box(round(start), 0, span, height) for start in starts]
