"""What the models find with no box given: cancers caught, and false alarms for each image and each exam."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cadx.domain.progress import Progress
from cadx.domain.suggestion import Analysis, Opinion
from cadx.imaging.picture import Picture
from cadx.models.analyser import Analyser
from cadx.models.verdict import BIOPSY
from cadx.training.datasets import Sample
from cadx.training.evaluation.metrics import Bootstrap
from cadx.training.finder.presence import ON_LESION


@dataclass(frozen=True)
class Unaided:
    """The analysis of one labelled image."""

    sample: Sample
    analysis: Analysis
    # The findings under the threshold of presence, where they could change a free-response curve.
    passed_over: tuple[Opinion, ...] = ()

    @property
    def on_lesion(self) -> list[Opinion]:
        box = self.sample.box
        return [lesion for lesion in self.analysis.lesions if box and lesion.box.iou(box) > ON_LESION]

    @property
    def alarms(self) -> list[Opinion]:
        """The findings called 4/5. A cancer is caught only by one that lies on it."""
        counted = self.on_lesion if self.sample.malignant else self.analysis.lesions
        return [lesion for lesion in counted if lesion.category == BIOPSY]


def read_unaided(sample: Sample, picture: Picture, analyser: Analyser) -> Unaided:
    reading = Unaided(sample, analyser.analyse(picture, Progress()))
    if sample.is_normal or (sample.malignant and not reading.alarms):
        return replace(reading, passed_over=tuple(analyser.passed_over(picture)))
    return reading


def unaided_figures(readings: Sequence[Unaided]) -> dict[str, Any]:
    """An exam is all of one patient's images. A declined image has no alarm, so a cancer on it counts as missed."""
    patients = [reading.sample.patient for reading in readings]
    alarms = np.array([len(reading.alarms) for reading in readings])
    cancer, normal, doppler = (
        np.array([bool(getattr(reading.sample, name)) for reading in readings])
        for name in ("malignant", "is_normal", "doppler")
    )
    by_image, (names, exam) = Bootstrap(patients), np.unique(patients, return_inverse=True)
    by_exam = Bootstrap(list(names))
    has_cancer, has_normal = (np.bincount(exam, one) > 0 for one in (cancer, normal))
    figures = {
        "cancers_caught": by_image.share(alarms > 0, cancer),
        "exams_with_cancer_caught": by_exam.share(np.bincount(exam, alarms * cancer) > 0, has_cancer),
    }
    if doppler.any():
        figures["cancers_caught_in_b_mode"] = by_image.share(alarms > 0, cancer & ~doppler)
    if normal.any():
        false = np.bincount(exam, alarms * normal)
        figures |= {
            "normal_images_called_4/5": by_image.share(alarms > 0, normal),
            "normal_images_marked": by_image.share(np.array([bool(r.analysis.lesions) for r in readings]), normal),
            "false_alarms_per_image": by_image.mean(alarms, normal),
            "false_alarms_per_exam": by_exam.mean(false, has_normal),
            "exams_with_a_false_alarm": by_exam.share(false > 0, has_normal),
        }
    return figures


def free_response(readings: Sequence[Unaided]) -> tuple[list[float], list[float], int] | None:
    """Gives false alarms per normal image, and the share of cancers caught, as the threshold of presence falls.

    The third value is the index of the point that users get.
    """

    def presences(reading: Unaided) -> list[float]:
        every = reading.analysis.but(lesions=(*reading.analysis.lesions, *reading.passed_over))
        return [alarm.presence or 0 for alarm in replace(reading, analysis=every).alarms]

    cancers, normals = [r for r in readings if r.sample.malignant], [r for r in readings if r.sample.is_normal]
    if not (cancers and normals):
        return None
    best = np.array([max(presences(reading), default=-1) for reading in cancers])
    false = np.concatenate([presences(reading) for reading in normals])
    cuts = [2, *sorted({*best[best >= 0], *false}, reverse=True)]
    shown = min((alarm.presence or 0 for reading in (*cancers, *normals) for alarm in reading.alarms), default=2)
    alarms, caught = [float((false >= c).sum() / len(normals)) for c in cuts], [float((best >= c).mean()) for c in cuts]
    return alarms, caught, sum(cut >= shown for cut in cuts) - 1
