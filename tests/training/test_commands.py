"""The train and evaluate commands, for real, on a few simulated patients."""

import importlib.util
import json

import numpy as np
import pytest

from cadx.domain.errors import BadInputError, CancelledError
from cadx.domain.progress import Progress
from cadx.models.card import SHIPPED, Model
from cadx.training.datasets import read_samples, split_of
from cadx.training.video.clips import labelled_clips
from support.labelled import small_export
from support.phantoms import BENIGN, CANCER, scan
from support.scans import drifting, write_video
from support.shared import shared


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return small_export(tmp_path_factory.mktemp("export"))


def test_no_patient_is_in_two_splits():
    samples = read_samples([shared("data")])
    assert len({(s.patient, s.split) for s in samples}) == len({s.patient for s in samples})
    test = [s for s in samples if s.source == "BUS-BRA" and s.split == "test"]
    assert (len(test), sum(s.malignant for s in test)) == (383, 121)
    exams = [s for s in samples if s.source == "BUS-UCLM"]
    assert (len(exams), sum(s.is_normal for s in exams), sum(s.malignant for s in exams)) == (470, 277, 57)
    assert {s.patient[-4:] for s in exams if s.split == "test"} == {"ANAT", "ASSC", "CHSP", "ELCO", "FUHI", "OSCU"}


def test_evaluate_gives_figures_comparisons_and_plots(cadx, export, tmp_path):
    result = cadx("evaluate", "--data", export, "--compare", "vote", "phog", "--out", tmp_path, "--json")
    figures = json.loads(result.out)["export"]
    for method in ("vgg16", "resnet50", "densenet121", "average", "vote"):
        assert figures[method]["accuracy"]["n"] == 4
        assert set(figures[method]["class 4/5"]) == {"precision", "recall", "f1", "auc"}
    assert figures["no_box"]["sensitivity"]["n"] == 2
    assert figures["outline"]["dice_in_box"]["value"] > 0.7
    assert 0 <= figures["vote against phog"]["auc_delong_p"] <= 1
    assert (
        figures["unaided"]["false_alarms_per_image"]["n"] == 2 and figures["unaided"]["false_alarms_per_exam"]["n"] == 1
    )
    assert figures["heat_peaks"]["joint"]["n"] == 4
    assert {path.name for path in tmp_path.glob("*.png")} - {"free-response.png"} == {
        f"export-{kind}.png" for kind in ("roc", "confusion", "calibration")
    }
    assert (tmp_path / "free-response.png").exists()


def test_thresholds_are_fitted_again_without_keras(cadx, export, tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != "keras")
    assert cadx("train", "finder", "--keep-networks", "--data", export, "--out", tmp_path).code == 0
    for task in ("finder", "birads"):
        new, shipped = Model(tmp_path, task).checked(), Model(SHIPPED, task)
        assert new.settings["threshold"] != shipped.settings["threshold"] and "figures" not in new.card
    assert Model(tmp_path, "finder").read("finder.onnx") == Model(SHIPPED, "finder").read("finder.onnx")


def test_the_photo_model_is_calibrated_and_measured_on_simulated_sheets(cadx, export, tmp_path):
    figures = json.loads(cadx("train", "photo", "--keep-networks", "--data", export, "--out", tmp_path, "--json").out)
    assert figures["panels"]["found"]["n"] == 6 and figures["lesions"]["normal_panels_suspicious"]["hits"] == 0
    assert Model(tmp_path, "photo").checked().settings != Model(SHIPPED, "photo").settings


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
