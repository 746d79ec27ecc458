import itertools

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score

from cadx.models.forest import forest_arrays, forest_chance
from cadx.models.phog import BINS, local_svm_score, phog
from cadx.training.evaluation.metrics import Bootstrap, delong, mcnemar, youden
from cadx.training.linear_fits import folds, platt_scaling
from cadx.training.phog.feature_selection import select_features


def test_figures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels, guesses = rng.integers(0, 3, (2, 90))
    truth, scores = labels == 2, (labels + rng.normal(size=90)).round()
    bootstrap = Bootstrap(list(map(str, range(90))))
    assert bootstrap.auc(truth, scores)["value"] == round(roc_auc_score(truth, scores), 3)
    assert bootstrap.f1(truth, guesses == 2)["value"] == round(f1_score(truth, guesses == 2), 3)
    balanced = bootstrap.balanced_accuracy(labels, guesses, labels >= 0)
    assert balanced["value"] == round(balanced_accuracy_score(labels, guesses), 3)


def test_more_views_of_the_same_patients_do_not_narrow_an_interval():
    hits, patients = np.arange(40) % 4 > 0, list(map(str, range(40)))
    once, thrice = Bootstrap(patients).share(hits), Bootstrap(patients * 3).share(np.tile(hits, 3))
    assert (once["low"], once["high"], 3 * once["hits"]) == (thrice["low"], thrice["high"], thrice["hits"])
    assert Bootstrap(patients).share(np.ones(40, bool))["low"] == pytest.approx(0.912, abs=1e-3)
    assert Bootstrap(patients).share(hits, np.zeros(40, bool)) is None


def test_delong_keeps_its_error_rate_and_sees_a_real_difference():
    rng = np.random.default_rng(0)
    truth = np.arange(120) < 40
    alike = [delong(truth, *(truth + rng.normal(size=120) + rng.normal(size=(2, 120)))) for _ in range(600)]
    assert 0.025 < np.mean(np.array(alike) < 0.05) < 0.08
    assert delong(truth, 3 * truth + rng.normal(size=120), rng.normal(size=120)) < 1e-6


def test_mcnemar_and_youden_on_worked_cases():
    first = np.arange(20) < 9
    assert mcnemar(first, np.arange(20) == 19) == pytest.approx(2 * 11 / 1024)
    assert mcnemar(first, first) == 1
    assert youden(np.array([0, 0, 1, 0, 1, 1, 1], bool), np.arange(7.0)) == 4


def test_calibration_recovers_the_true_line():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 3, 4000)
    truth = rng.random(4000) < 1 / (1 + np.exp(1 - 0.5 * scores))
    assert platt_scaling(scores, truth) == pytest.approx((0.5, -1), abs=0.1)


def test_folds_keep_a_patient_together():
    patients = np.array([str(number % 23) for number in range(70)])
    held = list(folds(list(patients), 10))
    assert (np.sum(held, 0) == 1).all()
    assert not any(set(patients[out]) & set(patients[~out]) for out in held)


@pytest.mark.parametrize("seed", range(5))
def test_feature_selection_finds_the_subset_of_highest_merit(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random(200) < 0.4
    features = rng.normal(size=(200, 7)) + truth[:, None] * rng.uniform(0, 1.2, 7)
    features[:, 1] = features[:, 0] + rng.normal(0, 0.2, 200)
    correlation = np.abs(np.corrcoef(features.T, truth))

    def merit(subset):
        return correlation[-1, subset].sum() / np.sqrt(correlation[np.ix_(subset, subset)].sum())

    subsets = [list(each) for size in range(1, 8) for each in itertools.combinations(range(7), size)]
    assert select_features(features, truth) == max(subsets, key=merit)


def test_phog_places_an_edge_by_direction_and_cell():
    picture = np.zeros((256, 256), np.uint8)
    picture[:, 32:] = 200
    values = phog(picture)
    assert values.shape == (630,)
    cells = values[5 * BINS :].reshape(4, 4, BINS)
    assert (cells[:, 0, 0] > 0.4).all() and not cells[:, 1:].any() and not cells[..., 1:].any()


def test_a_local_svm_solves_what_one_line_cannot():
    rng = np.random.default_rng(0)
    known = rng.uniform(-1, 1, (600, 2))
    corners = np.array([(0.3, 0.4), (-0.4, -0.3), (0.3, -0.4), (-0.4, 0.3)])
    calls = [local_svm_score(known, known.prod(1) > 0, corner, 60, 10) > 0 for corner in corners]
    assert calls == [True, True, False, False]


def test_the_forest_as_arrays_answers_as_scikit_learns():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(120, 9)).astype(np.float32)
    forest = RandomForestClassifier(20, max_depth=5, random_state=0).fit(features[:90], features[:90, :3].sum(1) > 0)
    arrays = forest_arrays([tree.tree_ for tree in forest.estimators_])
    chances = [forest_chance(arrays, row) for row in features[90:]]
    assert chances == pytest.approx(forest.predict_proba(features[90:])[:, 1], abs=1e-5)
