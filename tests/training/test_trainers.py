"""Each shipped network's trainer, from its pretrained weights to a served file, for one epoch on simulated images."""

import json

import numpy as np
import pytest

from cadx.domain.progress import Progress
from cadx.models.card import SHIPPED, Model
from cadx.models.odds import linear
from cadx.models.runtime import Network, probe_input
from cadx.training.datasets import read_samples
from cadx.training.folders import Run
from support.labelled import small_export
from support.phantoms import CANCER, scan, scan_path

pytestmark = [pytest.mark.download, pytest.mark.timeout(900)]


@pytest.fixture(autouse=True)
def eagerly():
    """Compiling a graph for a single step would take minutes."""
    import tensorflow as tf

    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return small_export(tmp_path_factory.mktemp("export"))


@pytest.mark.parametrize("task", ["outline", "finder", "birads"])
def test_a_new_network_is_served_with_a_threshold_that_was_set_for_it(cadx, export, tmp_path, task):
    trained = cadx("train", task, "--data", export, "--out", tmp_path, "--epochs", 1)
    assert trained.code == 0, trained.err
    new, shipped, ensemble = Model(tmp_path, task), Model(SHIPPED, task), Model(tmp_path, "birads")
    assert all(new.card["sha256"][name] != sha256 for name, sha256 in shipped.card["sha256"].items())
    assert ensemble.changed_dependencies() == [] and ensemble.settings != Model(SHIPPED, "birads").settings
    assert "cadx train photo" in trained.err

    box = ",".join(map(str, scan(CANCER)[1]))
    answer = json.loads(cadx("analyse", scan_path(CANCER), "--roi", box, "--models", tmp_path, "--json").out)
    assert answer["status"] == "ok"


def test_the_photo_networks_train_and_their_exports_match_keras(export, tmp_path):
    from cadx.training.photos.material import simulated_material
    from cadx.training.photos.train import trained_networks

    samples, run = read_samples([export]), Run(tmp_path, SHIPPED, tmp_path, Progress(), epochs=1)
    material = simulated_material(samples[:4], 1, 0, Progress())
    exports = trained_networks(material, material, run)
    assert list(exports) == ["detector", "inspector", "generator"]
    for exported in exports.values():
        network, recorded = Network(exported.content), exported.check["probe"]
        answer = network.run(probe_input(network.size))[0]
        assert answer.reshape(-1, len(recorded)).mean(0) == pytest.approx(recorded, rel=0.05, abs=0.1)


def test_the_photo_specialist_and_classifiers_train(export, tmp_path):
    from cadx.training.birads.members import train_member
    from cadx.training.photos.camera import as_photographed
    from cadx.training.photos.classifier import SHIPPED_VARIANT, fit_classifiers
    from cadx.training.photos.material import simulated_material
    from support.scans import analyser

    samples, run = read_samples([export]), Run(tmp_path, SHIPPED, tmp_path, Progress(), epochs=1)
    # Its export is that of the ensemble's DenseNet.
    train_member("photo_densenet121", samples, tmp_path, Progress(), seed=0, epochs=1, degrade=as_photographed)
    (epoch,) = json.loads((tmp_path / "photo_densenet121.json").read_text())["epochs"]
    assert np.isfinite(epoch["loss"])
    classifiers = fit_classifiers(simulated_material(samples[:4], 1, 0, Progress()).pairs, analyser().rater, run)
    assert classifiers[SHIPPED_VARIANT].head.keys() == analyser().rater.heads.keys() - {"specialist"}


def test_the_light_video_backbone_trains_and_its_export_matches_keras(export, tmp_path):
    from cadx.training.birads.train import trained_member

    run = Run(tmp_path, SHIPPED, tmp_path, Progress(), epochs=1)
    exported, head = trained_member("mobilenet", read_samples([export]), run)
    network = Network(exported.content)
    features = network.run(probe_input(network.size))[0].mean((0, 1, 2))
    assert linear(features, head) == pytest.approx(exported.check["probe"], abs=0.05)
