import numpy as np
import pytest

from cadx.models.patches import EVIDENCE, MASK, PATCH
from cadx.training.finder.scenes import Scene, rearranged
from cadx.training.finder.views import Views


def a_scene(rng):
    """Its lesion is black, and nothing else is."""
    mask = np.zeros((200, int(rng.integers(200, 400))), np.uint8)
    x, y = rng.integers(10, 110, 2)
    mask[y : y + 50, x : x + 70] = 1
    return Scene(np.where(mask, 0, rng.integers(120, 200, mask.shape)).astype(np.uint8), mask, True, "one scanner")


def test_a_rearranged_scenes_mask_holds_its_lesion_and_no_other_scenes():
    rng = np.random.default_rng(0)
    scenes, with_lesion = [a_scene(rng) for _ in range(8)], 0
    for number in range(200):
        made = rearranged(scenes[number % 8], scenes, rng)
        assert np.array_equal(made.grey == 0, made.mask > 0) and made.mask.sum() in (0, 50 * 70)
        assert made.malignant == (True if made.mask.any() else None)
        with_lesion += made.mask.any()
    assert 120 < with_lesion < 180


@pytest.mark.parametrize("seed", range(10))
def test_a_views_truth_lies_on_its_lesion(seed):
    rng = np.random.default_rng(seed)
    scene = a_scene(rng)
    patches, truth = Views([scene]).close_up(scene, rng, of_lesion=True)
    cover, brightness = truth[:, MASK].mean(1), patches[:, : PATCH**2].mean(1)
    assert np.median(brightness[cover > 0.9]) < np.percentile(brightness[cover == 0], 90) / 2
    assert set(truth[:, EVIDENCE]) == {1}
