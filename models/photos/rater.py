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
from cadx.models.odds import linear, sigmoid
from cadx.models.outline import Outline
from cadx.models.outliner import Outliner
from cadx.models.photos.two_input import classify
from cadx.models.photos.views import scan_input
from cadx.models.preprocess import Array, lesion_square, resized
from cadx.models.runtime import Network

SHARED_TRUNK = "resnet50"
_HEAT_CELLS = 8
# The two-input classifier, the ensemble and the specialist, which alone did best on validation.
_WEIGHTS = (1, 1, 2)
# A logit of malignancy, and maps of the evidence for it.
Vote = tuple[float, list[Array]]


@dataclass(frozen=True, eq=False)
class PanelLesion:
    """One lesion of a scan, or the whole scan where none was outlined. Feature maps are made when first needed."""

    ensemble: Ensemble
    scan: Array
    restored: Array
    outline: Outline | None

    @property
    def box(self) -> Box:
        height, width = self.scan.shape
        return self.outline.box if self.outline else Box(0, 0, width, height).grown(-0.2 * width, -0.2 * height)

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
    outline: Outline | None
    window: Box
    # Grad-CAM for the likelier of benign and malignant, over the window, in 0..255.
    heat: Array


class Rater:
    def __init__(self, model: Model, outliner: Outliner, ensemble: Ensemble, threads: int | None = None) -> None:
        self.settings, self._outliner, self._ensemble = model.settings, outliner, ensemble
        model.require_trunk(SHARED_TRUNK, self.settings["trunk_sha256"], "ResNet-50")
        self._generator, self._specialist = (
            Network(model.read(f"{n}.onnx"), threads) for n in ("generator", "specialist")
        )
        self.heads = {name: weights.astype(np.float32) for name, weights in model.arrays("heads.npz").items()}

    def rate(self, scan: Array, method: str | None = None) -> Rating:
        method = method or self.settings["default"]
        if method not in PHOTO_METHODS:
            raise BadInputError(f"Photos are read by one of: {', '.join(PHOTO_METHODS)}.")
        (score, maps), look = max(
            ((self.vote(look, method), look) for look in self.looks(scan)), key=lambda it: it[0][0]
        )
        slope, offset, threshold = self.settings["methods"][method]
        malignancy = float(sigmoid(slope * score + offset))
        heat = as_heat(np.sign(score) * np.mean([cv2.resize(one, (_HEAT_CELLS,) * 2) for one in maps], 0))
        return Rating(malignancy, malignancy >= threshold, look.outline, lesion_square(look.box), heat)

    def looks(self, scan: Array, *, quick: bool = False) -> list[PanelLesion]:
        """A quick one, for training, takes the first outline as it comes."""
        (made,) = self._generator.run(scan_input(scan, self._generator.size)[None])
        restored = resized((made[0, ..., 0].clip(0, 1) * 255).astype(np.uint8), scan.shape[1], scan.shape[0])
        # The restoration has less glare and the photo has more detail, so lesions are sought in their mean.
        blend = cv2.addWeighted(cv2.normalize(scan, scan.copy(), 0, 255, cv2.NORM_MINMAX), 0.5, restored, 0.5, 0)
        survey = self._outliner.survey(blend, mirrored=not quick)
        outlines = [] if quick else self._outliner.lesions(blend, survey)
        # Printing dims a lesion, so where none is plain, the faintest trace of one is still read.
        looks = [PanelLesion(self._ensemble, scan, restored, outline) for outline in outlines or survey.candidates[:1]]
        return looks or [PanelLesion(self._ensemble, scan, restored, None)]

    def vote(self, look: PanelLesion, method: str) -> Vote:
        if method != "combined":
            return self._two_input(look) if method == "two-input" else self._members(look)
        votes = self._two_input(look), self._members(look), self._specialist_vote(look)
        score = np.average([score for score, _ in votes], weights=_WEIGHTS)
        return float(score), [one for _, maps in votes for one in maps]

    def _two_input(self, look: PanelLesion) -> Vote:
        score, slope = classify(self.heads, look.two_maps.mean((0, 1)))
        return score, [centred(SHARED_TRUNK, (look.two_maps - self.heads["mean"]) @ slope)]

    def _members(self, look: PanelLesion) -> Vote:
        maps = {name: linear(one, self._ensemble.heads[name][:, MALIGNANCY]) for name, one in look.member_maps.items()}
        return float(np.mean([one.mean() for one in maps.values()])), [centred(*each) for each in maps.items()]

    def _specialist_vote(self, look: PanelLesion) -> Vote:
        """A DenseNet that learned from printed and photographed lesions."""
        evidence = linear(mean_map(self._specialist, look.scan, look.box, (1, -1)), self.heads["specialist"])
        return float(evidence.mean()), [evidence]
