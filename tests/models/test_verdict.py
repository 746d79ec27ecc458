import numpy as np
import pytest

from cadx.domain.geometry import Box
from cadx.domain.suggestion import Opinion
from cadx.models.clip import agreed
from cadx.models.verdict import COMBINATIONS, Calibrator
from cadx.training.birads.calibrate import safety_cut

CALIBRATOR = Calibrator(class_bias=(0, 0, 0), member_lines=((1, 0),) * 3, line=(1, 0), threshold=0.1)


def scores(votes, malignancy):
    return np.column_stack([3 * np.eye(3)[list(votes)], np.full(3, malignancy)])


def view(category, malignancy, raised=False):
    shares = {"2": 0.6, "3": 0.3, "4/5": 0.1} if raised or category == "2" else {"2": 0.3, "3": 0.3, "4/5": 0.4}
    box = Box(0, 0, 9, 9)
    return Opinion(
        box=box,
        heat_window=box,
        category=category,
        probabilities=shares,
        malignancy=malignancy,
        raised=raised,
        members={},
    )


@pytest.mark.parametrize("combine", COMBINATIONS)
def test_the_threshold_overrules_three_benign_members(combine):
    assert CALIBRATOR.suggested(CALIBRATOR.combine(scores((0, 0, 0), -3), 0, combine)) == "2"
    assert CALIBRATOR.suggested(CALIBRATOR.combine(scores((0, 0, 0), -2), 0, combine)) == "4/5"


def test_a_vote_follows_the_majority_and_a_three_way_tie_asks_for_biopsy():
    assert CALIBRATOR.suggested(CALIBRATOR.combine(scores((1, 2, 1), -5), 0, "vote")) == "3"
    assert CALIBRATOR.suggested(CALIBRATOR.combine(scores((0, 1, 2), -5), 0, "vote")) == "4/5"


def test_views_are_averaged_but_a_members_call_for_biopsy_stands():
    assert CALIBRATOR.of_views([view("2", 0.2), view("2", 0.8)]).malignancy == pytest.approx(0.5)
    assert CALIBRATOR.of_views([view("2", 0.01), view("4/5", 0.12, raised=True)]).category == "2"
    assert CALIBRATOR.of_views([view("2", 0.01), view("4/5", 0.12)]).category == "4/5"


@pytest.mark.parametrize("cancers", [5, 20, 60])
def test_the_safety_cut_usually_catches_95_percent_of_unseen_cancers(cancers):
    rng = np.random.default_rng(cancers)
    cuts = np.array([safety_cut(rng.normal(size=cancers), list(map(str, range(cancers)))) for _ in range(60)])
    assert (cuts <= -1.645).mean() >= 0.7
    assert np.median(cuts) > -3


def test_the_finder_has_its_share_of_the_figure():
    shared = CALIBRATOR.but(finder_weight=0.25)
    assert shared.combine(scores((0, 0, 0), -1), 3, "average").malignancy == pytest.approx(0.5)


@pytest.mark.parametrize("seed", range(30))
def test_a_clips_figure_and_category_agree_on_every_key_frame(seed):
    rng = np.random.default_rng(seed)
    from_video, *stills = rng.uniform(0.1, 1, 4) ** 5
    rated = agreed(from_video, [view(rng.choice(["2", "4/5"]), float(still)) for still in stills], 0.1)
    ((malignancy, category),) = {(one.malignancy, one.category) for one in rated}
    assert (category == "4/5") == (malignancy >= 0.1)
    assert min(from_video, *stills) - 1e-4 <= malignancy <= max(from_video, *stills)
