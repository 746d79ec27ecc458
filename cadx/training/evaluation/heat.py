"""How often a heat map peaks on the lesion or in its shadow."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from cadx.domain.suggestion import Opinion
from cadx.models.preprocess import Array, cut
from cadx.training.evaluation.metrics import Bootstrap

# The window enlarges a map smoothly to this size before it draws it.
_SIDE = 64


def heat_peaks(opinion: Opinion, mask: Array) -> dict[str, float]:
    """Whether each map's peak lies in the published mask or straight below it, and the chance of that for any point."""
    lesion = cut(mask * 255, opinion.heat_window, _SIDE) > 127
    allowed = np.maximum.accumulate(lesion, 0) & (cut(np.full_like(mask, 255), opinion.heat_window, _SIDE) > 127)
    maps = {"joint": opinion.heat, **{name: member.heat for name, member in opinion.members.items()}}
    peaks = {
        name: cv2.resize(np.array(heat, np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC).argmax()
        for name, heat in maps.items()
    }
    hits = {name: float(allowed.flat[peak]) for name, peak in peaks.items()}
    return {**hits, "joint_on_the_lesion_itself": float(lesion.flat[peaks["joint"]]), "chance": float(allowed.mean())}


def heat_figures(patients: Sequence[str], peaks: Sequence[dict[str, float]]) -> dict[str, Any]:
    if not peaks:
        return {}
    bootstrap, columns = Bootstrap(patients), {name: np.array([one[name] for one in peaks]) for name in peaks[0]}
    chance = bootstrap.mean(columns.pop("chance"))
    return {**{name: bootstrap.share(hits > 0) for name, hits in columns.items()}, "chance": chance}
