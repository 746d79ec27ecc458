"""Tell lesions from normal tissue: one look at the whole scan proposes candidates, and a close-up weighs each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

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
# What a later look sees more faintly than this is never shown, and not worth a close-up.
_FAINTEST_AGAIN = 0.3
_LOOKS = 3
# From these log odds on the whole scan, a candidate can hide another.
_PLAIN = 1.0
# The narrowest strip that the network learned from, as a share of the scan's depth.
_NARROWEST = 0.2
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
    # How many looks at the scan came before the one that saw it.
    look: int = 0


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
        """Looks again without what was plain, since a network that learned from single lesions stops at the first.

        A quick search, for the frames of a clip, is one look with no mirror image.
        """
        found: list[Candidate] = []
        columns = np.ones(scan.shape[1], bool)
        for look in range(1 if quick else _LOOKS):
            before = list(found)
            for rough, score, features, evidence in self._survey(scan, columns, mirrored=not (quick or look)):
                # A close-up often joins what the first look saw as two.
                rivals = [other for other in found if rough.shared_with(other.outline) > 0.5]
                if any(other not in before or other.scores[0] >= min(score, _PLAIN) for other in rivals):
                    continue
                found = [other for other in found if other not in rivals]
                outline, maps, close_score = self._examined(scan, rough)
                if any(outline.shared_with(other.outline) > 0.5 for other in found):
                    outline = rough
                found.append(Candidate(outline, maps, np.array([score, close_score]), features, evidence, look))
            plain = [one.outline.box for one in found if one not in before and one.scores[0] >= _PLAIN]
            for box in plain:
                columns[max(0, box.x - 4 - box.w // 16) : box.right + 4 + box.w // 16] = False
            if not plain or columns.sum() < _NARROWEST * len(scan):
                break
        return found

    def close_up(self, scan: Array, box: Box) -> PatchMaps:
        """The maps over the square that the ensemble's members see."""
        return self._maps(scan, lesion_square(box), CLOSE_UP, (1, -1))

    def _survey(self, scan: Array, columns: Array, *, mirrored: bool) -> Iterator[tuple[Outline, float, Array, float]]:
        """Looks at those columns, closed up. Gives each blob with its log odds, its features and its evidence."""
        rest, whole = np.ascontiguousarray(scan[:, columns]), Box(0, 0, scan.shape[1], scan.shape[0])
        tiles = _tiles(rest)
        patches = max(CLOSE_UP, round(WHOLE * min(1, tiles[0].w / _tiles(scan)[0].w)))
        surveys = [self._maps(rest, tile, patches, (1, -1) if mirrored and len(tiles) == 1 else (1,)) for tile in tiles]
        chance = np.zeros(scan.shape, np.float32)
        chance[:, columns] = _joined(surveys)
        for rough in blobs(chance, _FAINTEST if columns.all() else _FAINTEST_AGAIN)[:MOST_LESIONS]:
            middle = columns[: round(rough.box.centre[0])].sum()
            survey = min(surveys, key=lambda maps: abs(maps.window.centre[0] - middle))
            mask = rough.within(whole)[:, columns][survey.window.slices]
            evidence = float((survey.weights(mask) * survey.evidence).sum())
            yield rough, _core(chance[rough.box.slices], rough.mask), survey.pooled(mask), evidence

    def _examined(self, scan: Array, rough: Outline) -> tuple[Outline, PatchMaps, float]:
        maps = self._maps(scan, outlining_square(rough.box), CLOSE_UP, (1,))
        window, chance = maps.window, maps.chance()
        inside = window.clipped(scan.shape[1], scan.shape[0])
        outline = rough.redrawn(chance[inside.moved(-window.x, -window.y).slices], inside)
        return outline, maps, _core(chance, outline.within(window))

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
