"""From the members' scores to a category and a calibrated chance of malignancy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cadx.domain.suggestion import CLASSES, Opinion, Verdict
from cadx.domain.value import Value
from cadx.models.ensemble import CATEGORY, MALIGNANCY
from cadx.models.odds import logit, sigmoid, softmax
from cadx.models.preprocess import Array

COMBINATIONS = ("average", "vote")
BIOPSY = CLASSES[-1]

PlattScaling = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Prediction:
    """One member's answer, or the ensemble's."""

    probabilities: Array
    malignancy: float

    @property
    def likeliest(self) -> str:
        """A tie, such as three different votes, goes to the more suspicious class."""
        return CLASSES[::-1][int(self.probabilities[::-1].argmax())]


def vote_shares(votes: Sequence[str]) -> Array:
    return np.array([votes.count(name) / len(votes) for name in CLASSES])


def joint_score(scores: Array, evidence: Array | float, finder_weight: float) -> Array:
    """Joins the members' scores, a row each, and the finder's evidence into one score of malignancy."""
    return np.asarray((1 - finder_weight) * scores[..., MALIGNANCY].mean(-1) + finder_weight * evidence)


class Calibrator(Value):
    """What was fitted on validation patients. A line is the slope and offset that calibrate a malignancy score."""

    class_bias: tuple[float, float, float]
    member_lines: tuple[PlattScaling, ...]
    line: PlattScaling
    threshold: float
    # The finder's share of the malignancy score. The three members have the rest.
    finder_weight: float = 0.0
    # Whether the scores that this was fitted on came from `LesionView`'s weighted maps.
    centre_weighted: bool = False

    def members(self, scores: Array) -> list[Prediction]:
        return [
            Prediction(softmax(row[CATEGORY] + self.class_bias), float(sigmoid(slope * row[MALIGNANCY] + offset)))
            for row, (slope, offset) in zip(scores, self.member_lines, strict=True)
        ]

    def combine(self, scores: Array, evidence: float, combine: str) -> Prediction:
        """Malignancy is the same for both ways of combining, so the threshold guards a vote as well."""
        members = self.members(scores)
        if combine == "vote":
            shares = vote_shares([member.likeliest for member in members])
        else:
            shares = np.mean([member.probabilities for member in members], 0)
        slope, offset = self.line
        return Prediction(shares, float(sigmoid(slope * joint_score(scores, evidence, self.finder_weight) + offset)))

    def suggested(self, prediction: Prediction) -> str:
        return BIOPSY if prediction.malignancy >= self.threshold else prediction.likeliest

    def of_views(self, views: Sequence[Opinion]) -> Verdict:
        """The views' mean. A view that the members themselves called 4/5 is never averaged away."""
        shares = np.mean([[view.probabilities[name] for name in CLASSES] for view in views], 0)
        prediction = Prediction(shares, float(sigmoid(logit([view.malignancy for view in views]).mean())))
        called = any(view.category == BIOPSY and not view.raised for view in views)
        lifted = called or all(view.category == BIOPSY for view in views)
        return Verdict(
            category=BIOPSY if lifted else self.suggested(prediction), malignancy=round(prediction.malignancy, 4)
        )
