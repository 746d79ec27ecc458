"""What all four networks make of one lesion: the features that decide its rating, and where their evidence lies."""

from dataclasses import dataclass

import cv2
import numpy as np

from cadx.models.ensemble import Ensemble, as_heat, pooled
from cadx.models.finder import Finder, PatchMaps
from cadx.models.odds import sigmoid
from cadx.models.preprocess import Array, cut, lesion_square
from cadx.models.targets import Target

# Of the bell that weights the square's cells, as a share of its side.
_SPREAD = 0.25
_HEAT_CELLS = 16


@dataclass(frozen=True, eq=False)
class LesionView:
    """Every map lies over the square around the lesion, and is weighted so that its plain mean is what counts."""

    member_maps: dict[str, Array]
    close_up: PatchMaps
    finder_map: Array
    # The finder's log odds of malignancy.
    evidence: float

    @classmethod
    def of(cls, target: Target, ensemble: Ensemble, finder: Finder, *, centre_weighted: bool = True) -> "LesionView":
        """Weighting by the centre keeps the square's corners and its black padding from counting as evidence."""
        maps, close_up = ensemble.feature_maps(target.scan, target.focus), finder.close_up(target.scan, target.focus)
        if centre_weighted:
            maps = {name: one * _cell_weights(target, len(one))[..., None] for name, one in maps.items()}
        weights = close_up.weights(sigmoid(close_up.mask)) * _cell_weights(target, len(close_up.evidence))
        finder_map = close_up.evidence * weights / weights.mean()
        looks = [finder_map.mean(), *([target.candidate.evidence] if target.candidate else [])]
        return cls(maps, close_up, finder_map, float(np.mean(looks)))

    @property
    def features(self) -> dict[str, Array]:
        return pooled(self.member_maps)

    def joint_heat(self, member_heats: list[Array], finder_weight: float) -> Array:
        """One map for the lesion, in which each network has the weight that it has in the figure."""
        own = as_heat(self.finder_map * np.sign(self.finder_map.mean()))
        *members, finder = (
            cv2.resize(one.astype(np.float32), (_HEAT_CELLS,) * 2, interpolation=cv2.INTER_CUBIC)
            for one in (*member_heats, own)
        )
        return as_heat((1 - finder_weight) * np.mean(members, 0) + finder_weight * finder)


def _cell_weights(target: Target, cells: int) -> Array:
    places = (np.arange(cells) + 0.5) / cells - 0.5
    bell = np.exp(-(places[:, None] ** 2 + places**2) / (2 * _SPREAD**2))
    weights = bell * cut(np.full_like(target.scan, 255), lesion_square(target.focus), cells)
    return np.asarray(weights / weights.mean(), np.float32)
