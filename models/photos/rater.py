"""Rate one scan from a photo: restore it, outline its lesions, and ask the networks."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.panels import PHOTO_METHODS
from cadx.models.card import Model
from cadx.models.ensemble import MALIGNANCY, Ensemble, as_heat, centred, mean_map
from cadx.models.finder import Finder
from cadx.models.odds import linear, sigmoid
from cadx.models.outline import Outline
from cadx.models.outliner import Outliner
from cadx.models.photos.two_input import classify
from cadx.models.photos.views import scan_input
from cadx.models.preprocess import Array, cut, lesion_square, resized
from cadx.models.runtime import Network

SHARED_TRUNK = "resnet50"
_SURE = 0.7
_HEAT_CELLS = 8
# The two-input classifier, the ensemble and the specialist, which alone did best on validation.
_WEIGHTS = (1, 1, 2)
# A logit of malignancy, and maps of the evidence for it.
Vote = tuple[float, list[Array]]


@dataclass(frozen=True, eq=False)
class PanelLesion:
    """One lesion of a scan. Feature maps are made when first needed."""

    ensemble: Ensemble
    scan: Array
    restored: Array
    outline: Outline
    presence: float = 1.0

    @property
    def box(self) -> Box:
        return self.outline.box

    @cached_property
    def two_maps(self) -> Array:
        """The shared trunk's channels for the photo, then for its restoration."""
        seen = (
            self.ensemble.feature_maps(one, self.box, [SHARED_TRUNK])[SHARED_TRUNK]
            for one in (self.scan, self.restored)
        )
        return np.concatenate(list(seen), -1)

    @cached_property
    def member_maps(self) -> dict[str, Array]:
        others = self.ensemble.feature_maps(
            self.scan, self.box, [name for name in self.ensemble.networks if name != SHARED_TRUNK]
        )
        return {**others, SHARED_TRUNK: np.split(self.two_maps, 2, -1)[0]}


@dataclass(frozen=True, eq=False)
class Rating:
    malignancy: float
    suspicious: bool
    outline: Outline
    window: Box
    # Grad-CAM for the likelier of benign and malignant, over the window, in 0..255.
    heat: Array


class Rater:
    def __init__(
        self, model: Model, finder: Finder, outliner: Outliner, ensemble: Ensemble, threads: int | None = None
    ) -> None:
        self.settings, self._finder, self._outliner, self._ensemble = model.settings, finder, outliner, ensemble
        self._generator, self._specialist = (
            Network(model.read(f"{n}.onnx"), threads) for n in ("generator", "specialist")
        )
        self.heads = {name: weights.astype(np.float32) for name, weights in model.arrays("heads.npz").items()}

    def rate(self, scan: Array, method: str | None = None) -> Rating | None:
        """Rates the scan's worst lesion. A scan with none gets no figure."""
        method = method or self.settings["default"]
        if method not in PHOTO_METHODS:
            raise BadInputError(f"Photos are read by one of: {', '.join(PHOTO_METHODS)}.")
        # Printing dims a lesion, so photos have a threshold of their own.
        lesions = self.lesions(scan, self.settings.get("least_presence") or self._finder.settings["threshold"])
        if not lesions:
            return None
        (score, maps), lesion = max(((self.vote(one, method), one) for one in lesions), key=lambda it: it[0][0])
        slope, offset, threshold = self.settings["methods"][method]
        malignancy = float(sigmoid(slope * score + offset))
        evidence = np.mean([cv2.resize(one, (_HEAT_CELLS,) * 2) for one in maps], 0)
        on_scan = cut(np.ones(scan.shape, np.float32), lesion_square(lesion.box), _HEAT_CELLS)
        heat = as_heat(np.sign(score) * evidence * on_scan)
        return Rating(malignancy, malignancy >= threshold, lesion.outline, lesion_square(lesion.box), heat)

    def lesions(self, scan: Array, least_presence: float) -> list[PanelLesion]:
        restored, blend = self._restored(scan)
        # Print blurs a close-up, so only the whole scan weighs a candidate. At a threshold as low as a photo's, a later
        # look would add noise, so what it sees must be sure. What was learned of the site's own scanner is left out.
        weighed = [
            (one, float(sigmoid(one.scores[0])))
            for one in self._finder.candidates(blend)
            if not one.look or self._finder.presence(one, at_site=False) >= _SURE
        ]
        return [
            PanelLesion(self._ensemble, scan, restored, self._outliner.of_candidate(blend, one), presence)
            for one, presence in weighed
            if presence >= least_presence
        ]

    def likeliest_lesion(self, scan: Array) -> PanelLesion:
        """Takes the outline network's first guess, which is quick enough for training on thousands of panels."""
        restored, blend = self._restored(scan)
        height, width = scan.shape
        middle = Box(0, 0, width, height).grown(-0.2 * width, -0.2 * height)
        guesses = self._outliner.survey(blend, mirrored=False).candidates
        outline = guesses[0] if guesses else Outline(middle, np.ones((middle.h, middle.w), np.uint8))
        return PanelLesion(self._ensemble, scan, restored, outline)

    def _restored(self, scan: Array) -> tuple[Array, Array]:
        """The restoration, which has less glare, and its mean with the sharper photo, where lesions are sought."""
        (made,) = self._generator.run(scan_input(scan, self._generator.size)[None])
        restored = resized((made[0, ..., 0].clip(0, 1) * 255).astype(np.uint8), scan.shape[1], scan.shape[0])
        stretched = cv2.normalize(scan, scan.copy(), 0, 255, cv2.NORM_MINMAX)
        return restored, cv2.addWeighted(stretched, 0.5, restored, 0.5, 0)

    def vote(self, lesion: PanelLesion, method: str) -> Vote:
        if method != "combined":
            return self._two_input(lesion) if method == "two-input" else self._members(lesion)
        votes = self._two_input(lesion), self._members(lesion), self._specialist_vote(lesion)
        score = np.average([score for score, _ in votes], weights=_WEIGHTS)
        return float(score), [one for _, maps in votes for one in maps]

    def _two_input(self, lesion: PanelLesion) -> Vote:
        score, slope = classify(self.heads, lesion.two_maps.mean((0, 1)))
        return score, [centred(SHARED_TRUNK, (lesion.two_maps - self.heads["mean"]) @ slope)]

    def _members(self, lesion: PanelLesion) -> Vote:
        maps = {
            name: linear(one, self._ensemble.heads[name][:, MALIGNANCY]) for name, one in lesion.member_maps.items()
        }
        return float(np.mean([one.mean() for one in maps.values()])), [centred(*each) for each in maps.items()]

    def _specialist_vote(self, lesion: PanelLesion) -> Vote:
        """A DenseNet that learned from printed and photographed lesions."""
        evidence = linear(mean_map(self._specialist, lesion.scan, lesion.box, (1, -1)), self.heads["specialist"])
        return float(evidence.mean()), [evidence]
