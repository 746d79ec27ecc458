"""FEBrNet: from the frames that show a lesion to the responsible ones, and to one figure for the clip."""

from collections.abc import Sequence

import numpy as np

from cadx.domain.suggestion import Sweep
from cadx.models.card import Model
from cadx.models.forest import forest_chance
from cadx.models.frame_selection import entropy_matrix, responsible_frames
from cadx.models.odds import linear, logit, sigmoid
from cadx.models.preprocess import Array
from cadx.models.runtime import Network
from cadx.models.tracking import Followed, Sighting

KEY_FRAMES = 3
SHARED_BACKBONE = "densenet121"
# For a video model from before there was a finder.
_USUAL_EVIDENCE = 13.0


Voters = list[list[Sighting]]


def in_order(voters: Voters) -> list[Sighting]:
    return sorted((voter for lesion in voters for voter in lesion), key=lambda voter: voter.frame)


def stacked(voters: Sequence[Sighting]) -> Array:
    return np.array([voter.features for voter in voters], np.float32)


def pooled_evidence(features: Array, head: Array, frames: int | None) -> Array:
    """The video feature entropy matrix: for each class, the strongest evidence in its responsible frames, or in all."""
    pooled = np.zeros(features.shape[1], np.float32)
    for weights in (head[:-1], -head[:-1]):
        matrix = entropy_matrix(features, weights)
        pooled += matrix[responsible_frames(matrix, frames, 0) if frames else slice(None)].max(0)
    return pooled


class SweepReader:
    def __init__(self, model: Model, threads: int | None = None) -> None:
        self.settings, self.forest = model.settings, model.arrays("forest.npz")
        self.head = self.forest.pop("head")
        backbone = self.settings["backbone"]
        self.own_trunk = None if backbone == SHARED_BACKBONE else Network(model.read(f"{backbone}.onnx"), threads)

    def voters(self, followed: Followed) -> Voters:
        return followed.voters(self.settings.get("least_evidence", _USUAL_EVIDENCE))

    def malignancy(self, lesion: Sequence[Sighting]) -> float:
        slope, offset = self.settings["line"]
        return float(sigmoid(slope * lesion_score(lesion, self.head, self.forest, self.settings["frames"]) + offset))

    def ranked(self, voters: Sequence[Sighting], sign: int = 1) -> list[Sighting]:
        """The responsible frames for malignant, or with a sign of -1 for benign. A frame appears once."""
        rows = responsible_frames(entropy_matrix(stacked(voters), sign * self.head[:-1]), KEY_FRAMES)
        first: dict[int, Sighting] = {}
        for row in rows:
            first.setdefault(voters[row].frame, voters[row])
        return list(first.values())

    def sweep(self, by_lesion: Voters, key_frames: Sequence[int]) -> Sweep:
        voters = in_order(by_lesion)
        slope, offset = self.settings["frame_line"]
        curve: dict[int, float] = {}
        for voter, chance in zip(voters, sigmoid(slope * linear(stacked(voters), self.head) + offset), strict=True):
            curve[voter.frame] = max(curve.get(voter.frame, 0), round(float(chance), 3))
        return Sweep(
            key_frames=tuple(dict.fromkeys(key_frames)),
            benign_frames=tuple(voter.frame for voter in self.ranked(voters, -1)),
            largest_frame=max(voters, key=lambda voter: voter.section).frame,
            curve=tuple(curve.items()),
        )


def clip_score(voters: Voters, head: Array, forest: dict[str, Array], frames: int | None) -> float:
    """The worst lesion decides, so that a long look at a cyst cannot hide a short one at a cancer."""
    return max(lesion_score(lesion, head, forest, frames) for lesion in voters)


def lesion_score(lesion: Sequence[Sighting], head: Array, forest: dict[str, Array], frames: int | None) -> float:
    """The forest's log odds, steadied by the frames' mean: a maximum alone grows with a clip's length."""
    features = stacked(lesion)
    chance = np.clip(forest_chance(forest, pooled_evidence(features, head, frames)), 0.01, 0.99)
    return float(logit(chance) + linear(features, head).mean()) / 2
