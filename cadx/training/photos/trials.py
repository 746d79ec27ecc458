"""Read simulated sheets as users' photos are read: to calibrate on validation patients, and to report on test ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cadx.domain.panels import PHOTO_METHODS
from cadx.domain.progress import Progress
from cadx.imaging.paper import upright_quad
from cadx.imaging.picture import Still
from cadx.imaging.quads import iou
from cadx.models.analyser import Analyser
from cadx.models.odds import sigmoid
from cadx.models.photos.rater import Rater
from cadx.models.photos.reader import PanelCutter
from cadx.models.preprocess import Array
from cadx.training.birads.calibrate import safety_cut
from cadx.training.datasets import Sample
from cadx.training.evaluation.metrics import Bootstrap
from cadx.training.linear_fits import platt_scaling
from cadx.training.photos.classifier import Classifier
from cadx.training.photos.layouts import Layout
from cadx.training.photos.sheets import dealt, simulated_sheet

# The overlap, over the union, at which a panel counts as found.
FOUND = 0.5
# A line's slope and offset, and the safety threshold.
Fitted = tuple[float, float, float]


@dataclass(frozen=True)
class Trial:
    """One printed panel. It has scores, by method, only if it was found and not declined."""

    sample: Sample
    overlap: float = 1.0
    upright: bool = True
    scores: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Reader:
    cutter: PanelCutter
    rater: Rater
    ablation: dict[str, Classifier]

    def scores(self, scan: Array) -> dict[str, float]:
        looks = self.rater.looks(scan)
        methods = {method: [self.rater.vote(look, method)[0] for look in looks] for method in PHOTO_METHODS}
        ablated = {
            name: [each.score(look.two_maps.mean((0, 1))) for look in looks] for name, each in self.ablation.items()
        }
        return {name: max(by_lesion) for name, by_lesion in (methods | ablated).items()}

    def trials(
        self, samples: Sequence[Sample], layouts: Sequence[Layout], seed: int, progress: Progress
    ) -> tuple[list[Trial], list[int]]:
        """Each sample once, in photos of 3 to 12 megapixels. Also gives each sheet's count of false panels."""
        rng, trials, false = np.random.default_rng(seed), [], []
        for hand in progress.track("Reading simulated sheets", dealt(samples, rng)):
            sheet = simulated_sheet(hand, layouts, int(rng.uniform(2000, 4032)), rng)
            cuttings = self.cutter.cut_all(sheet.shot.pixels)
            for panel in sheet.panels:
                overlaps = [iou(upright_quad(cutting.placement), panel.quad) for cutting in cuttings]
                if max(overlaps, default=0) < FOUND:
                    trials.append(Trial(panel.sample, 0.0, False))
                    continue
                cutting = cuttings.pop(int(np.argmax(overlaps)))
                upright = np.hypot(*(upright_quad(cutting.placement)[0] - panel.quad).T).argmin() == 0
                trials.append(
                    Trial(panel.sample, max(overlaps), upright, {} if cutting.reason else self.scores(cutting.scan))
                )
            false.append(len(cuttings))
        return trials, false


def rated(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.scores and trial.sample.malignant is not None]


def _columns(trials: Sequence[Trial], name: str) -> tuple[Array, Array]:
    return np.array([bool(t.sample.malignant) for t in trials]), np.array([t.scores[name] for t in trials])


def calibrated(trials: Sequence[Trial], name: str) -> Fitted:
    truth, scores = _columns(trials, name)
    slope, offset = platt_scaling(scores, truth)
    cut = safety_cut(scores[truth], [trial.sample.patient for trial in trials if trial.sample.malignant])
    return slope, offset, round(float(sigmoid(slope * cut + offset)), 4)


def verdict_figures(trials: Sequence[Trial], name: str, fitted: Fitted) -> dict[str, Any]:
    """At even odds, as the paper reports; and at the safety threshold, as the product calls."""
    (truth, scores), (slope, offset, threshold) = _columns(trials, name), fitted
    chances, bootstrap = sigmoid(slope * scores + offset), Bootstrap([trial.sample.patient for trial in trials])
    called, flagged = chances >= 0.5, chances >= threshold
    return {
        "auc": bootstrap.auc(truth, scores),
        "accuracy": bootstrap.share(called == truth),
        "recall": bootstrap.share(called, truth),
        "specificity": bootstrap.share(~called, ~truth),
        "f1": bootstrap.f1(truth, called),
        "cancers_suspicious": bootstrap.share(flagged, truth),
        "benign_spared": bootstrap.share(~flagged, ~truth),
    }


def finding_figures(trials: Sequence[Trial], false: Sequence[int]) -> dict[str, Any]:
    bootstrap, overlaps = Bootstrap([t.sample.patient for t in trials]), np.array([t.overlap for t in trials])
    found = overlaps >= FOUND
    return {
        "found": bootstrap.share(found),
        "overlap": bootstrap.mean(overlaps, found),
        "false_panels": f"{sum(false)} on {len(false)} sheets",
        "rotation": bootstrap.share(np.array([t.upright for t in trials]), found),
        "declined": bootstrap.share(np.array([not t.scores for t in trials]), found),
    }


def against_originals(trials: Sequence[Trial], method: str, analyser: Analyser, progress: Progress) -> dict[str, Any]:
    """The same images as electronic files, with no box. One with no outline ranks lowest."""
    pictures = (Still(trial.sample.pixels()) for trial in progress.track("Reading the originals", trials))
    originals = np.array([analyser.analyse(picture, progress).malignancy or 0 for picture in pictures])
    (truth, scores), bootstrap = _columns(trials, method), Bootstrap([trial.sample.patient for trial in trials])
    sources = np.array([trial.sample.source for trial in trials])
    parts = {"all": np.ones(len(trials), bool), **{str(source): sources == source for source in np.unique(sources)}}
    return {
        name: {
            "photos_auc": bootstrap.auc(truth, scores, among),
            "originals_auc": bootstrap.auc(truth, originals, among),
        }
        for name, among in parts.items()
    }
