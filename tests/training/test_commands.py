"""The train and evaluate commands, for real, on a few patients."""

import csv
import importlib.util
import json
import shutil

import numpy as np
import pytest

from cadx.domain.errors import BadInputError, CancelledError
from cadx.domain.progress import Progress
from cadx.models.card import SHIPPED, Model, version_of
from cadx.models.odds import linear
from cadx.models.runtime import Network, probe_input
from cadx.training.datasets import read_samples, split_of
from cadx.training.folders import Run
from cadx.training.video.clips import labelled_clips
from support.scans import BENIGN, CANCER, drifting, scan, scan_path, write_video
from support.shared import shared


@pytest.fixture(scope="module")
def samples():
    return read_samples([shared("data")])


@pytest.fixture(scope="module")
def export(samples, tmp_path_factory):
    """Ten patients in the layout of `cadx export`."""
    folder = tmp_path_factory.mktemp("export")
    with (folder / "labels.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["patient", "split", "png", "mask", "x", "y", "w", "h", "category", "pathology"])
        for pathology in ("malignant", "benign"):
            alike = {
                s.patient: s for s in samples if s.split == "validation" and s.malignant == (pathology == "malignant")
            }
            for split, sample in zip(("train", "train", "validation", "test", "test"), alike.values(), strict=False):
                for path in (sample.image, sample.mask):
                    shutil.copy(path, folder)
                table.writerow(
                    [sample.patient, split, sample.image.name, sample.mask.name, *sample.box, sample.birads, pathology]
                )
    return folder


def test_no_patient_is_in_two_splits(samples):
    assert len({(s.patient, s.split) for s in samples}) == len({s.patient for s in samples})
    test = [s for s in samples if s.source == "BUS-BRA" and s.split == "test"]
    assert (len(test), sum(s.malignant for s in test)) == (383, 121)


def test_evaluate_gives_figures_comparisons_and_plots(cadx, export, tmp_path):
    result = cadx("evaluate", "--data", export, "--compare", "vote", "phog", "--out", tmp_path, "--json")
    figures = json.loads(result.out)["export"]
    for method in ("vgg16", "resnet50", "densenet121", "average", "vote"):
        assert figures[method]["accuracy"]["n"] == 4
        assert set(figures[method]["class 4/5"]) == {"precision", "recall", "f1", "auc"}
    assert figures["no_box"]["sensitivity"]["n"] == 2
    assert figures["outline"]["dice_in_box"]["value"] > 0.7
    assert 0 <= figures["vote against phog"]["auc_delong_p"] <= 1
    assert {path.name for path in tmp_path.glob("*.png")} == {
        f"export-{kind}.png" for kind in ("roc", "confusion", "calibration")
    }


def test_adapting_makes_a_whole_new_folder_and_leaves_the_old(cadx, export, tmp_path):
    before = version_of(SHIPPED)
    result = cadx("train", "adapt", "--data", export, "--out", tmp_path)
    assert result.code == 0 and "OLD" in result.out and "NEW" in result.out and "cadx settings" in result.err
    assert version_of(tmp_path) != before == version_of(SHIPPED)
    old, new = (Model(folder, "birads").arrays("heads.npz")["vgg16"] for folder in (SHIPPED, tmp_path))
    assert 0 < np.abs(new - old).mean() < np.abs(old).mean()
    assert json.loads(cadx("analyse", scan_path(CANCER), "--models", tmp_path, "--json").out)["category"] == "4/5"


def test_phog_trains_without_keras(cadx, export, tmp_path):
    assert cadx("train", "phog", "--data", export, "--out", tmp_path).code == 0
    assert len(Model(tmp_path, "phog").arrays("neighbours.npz")["known"]) == 4


def test_video_trains_on_labelled_clips_by_patient(cadx, tmp_path):
    for outcome, name in (("Benign", BENIGN), ("malignant", CANCER)):
        patients = {split_of(f"{name}{number}"): f"{name}{number}" for number in range(40)}
        for patient in patients.values():
            (tmp_path / "clips" / outcome / patient).mkdir(parents=True)
            write_video(tmp_path / "clips" / outcome / patient / "1.mp4", drifting(scan(name)[0], 3))
    result = cadx("train", "video", "--data", tmp_path / "clips", "--out", tmp_path / "out", "--json")
    assert json.loads(result.out)["auc"]["clip"]["n"] == 2
    assert Model(tmp_path / "out", "video").settings["simulated"] is False
    assert len({(clip.patient, clip.split) for clip in labelled_clips(tmp_path / "clips")}) == 6

    (tmp_path / "clips" / "malignant" / "loose.mp4").touch()
    assert "not in a patient's folder" in cadx("train", "video", "--data", tmp_path / "clips", "--out", tmp_path).err


def test_training_says_what_it_lacks(cadx, tmp_path, monkeypatch):
    assert "holds neither" in cadx("train", "phog", "--data", tmp_path, "--out", tmp_path).err
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != "keras")
    result = cadx("train", "birads", "--data", tmp_path, "--out", tmp_path)
    assert result.code == 1 and "needs keras" in result.err and "[train]" in result.err


@pytest.mark.download
def test_a_stopped_run_resumes_to_the_same_weights(tmp_path):
    import keras

    from cadx.training.fit import Plan, fit

    def train(folder, progress, rate=0.01):
        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
        fit(
            model,
            Plan("line", 3, rate, 32, 0),
            losses={"loss": "mse"},
            batch=lambda indices, rng: (rng.random((len(indices), 3)), np.array(indices, float)),
            validate=lambda _: {},
            checkpoints=tmp_path / folder,
            progress=progress,
        )
        return model.get_weights()[0]

    stopping, steps = Progress(lambda _, done, total: done == 3 and stopping.cancel()), []
    with pytest.raises(CancelledError):
        train("stopped", stopping)
    resumed = train("stopped", Progress(lambda _, done, total: steps.append(done)))
    assert steps == [3, 4, 5, 6]
    assert resumed == pytest.approx(train("straight", Progress()), abs=1e-7)
    with pytest.raises(BadInputError, match="other data or settings"):
        train("stopped", Progress(), rate=0.02)


@pytest.mark.download
def test_a_member_trains_from_imagenet_and_its_export_matches_keras(export, tmp_path):
    from cadx.training.birads.train import trained_member

    run = Run(tmp_path, SHIPPED, tmp_path, Progress(), epochs=1)
    exported, head = trained_member("mobilenet", read_samples([export]), run)
    network = Network(exported.content)
    features = network.run(probe_input(network.size))[0].mean((0, 1, 2))
    assert linear(features, head) == pytest.approx(exported.check["probe"], abs=0.05)
