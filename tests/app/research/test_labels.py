"""The outcome, the columns about a frame, and the layouts for training."""

import json
from datetime import date, timedelta
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from cadx.app.clinic import pathology
from cadx.app.research.confounders import has_calipers, is_doppler_frame
from cadx.app.research.project import Project
from cadx.domain.calibration import Calibration, Region
from cadx.domain.clinic.outcomes import Result
from cadx.domain.geometry import Box
from cadx.domain.lesion import KeyImage
from cadx.domain.report import Report
from cadx.domain.study import Patient
from cadx.imaging.dicom_file import read_dicom
from cadx.imaging.dicom_picture import DicomPicture
from cadx.training.datasets import read_samples
from support.cleaned import tissue
from support.cohort import add_plain_study, files, is_whole, labels
from support.reports import CANCER, NORMAL
from support.samples import a_study, an_image, saved
from support.workspaces import signed


def woman(number):
    return Patient(f"77{number}", f"Case{'abc'[number]}^Test", born=date(1950 + number, 1, 1))


def test_a_missed_cancer_is_no_normal_and_a_recent_exam_is_no_true_negative(session, export, out, tmp_path):
    days = date(2021, 3, 2), date(2021, 3, 2), date.today() - timedelta(30)
    missed, *_ = held = [add_plain_study(session, tmp_path, a_study(woman(n), day)) for n, day in enumerate(days)]
    for study in held:
        signed(session, study.id, NORMAL)
    pathology.enter(session, missed.id, None, date(2021, 9, 1), Result.INVASIVE, "Carcinoma", side="left")
    export("--layout", "coco,nnunet")
    columns = ("outcome", "outcome_left", "outcome_right", "cancer_within_year", "indication")
    rows = sorted(labels(out), key=lambda row: row["outcome"])
    assert [tuple(row[name] for name in columns) for row in rows] == [
        ("false negative", "false negative", "true negative", "yes", "screening"),
        ("pending", "pending", "pending", "", "screening"),
        ("true negative", "true negative", "true negative", "no", "screening"),
    ]
    normal = {row["png"] for row in rows[1:]}
    assert {sample.image for sample in read_samples([out])} == {out / png for png in normal}
    assert {one["file_name"] for path in out.glob("coco/*") for one in json.loads(path.read_text())["images"]} == normal
    assert {path.name for path in out.glob("nnunet/*/labels*/*")} == {Path(png).name for png in normal}


@pytest.mark.parametrize(("split", "part"), [("validation", "Tr"), ("test", "Ts")])
def test_every_layout_shows_non_square_pixels_in_their_true_shape(
    session, export, out, tmp_path, monkeypatch, split, part
):
    monkeypatch.setattr(Project, "split", lambda *_: split)
    header, pixels = a_study(), tissue(48, 64)
    pixels[10:30, 20:40] = 20
    image = an_image(header, pixels=pixels, region=Region(Box(0, 0, 64, 48), 0.2, 0.1))
    image.Manufacturer, image.ManufacturerModelName = "Acme", "Sono 9"
    study = add_plain_study(session, tmp_path, header, image)
    view = KeyImage(image=study.image, box=Box(20, 10, 20, 20), contour=((20, 10), (39.5, 10), (39.5, 29), (20, 29)))
    signed(session, study.id, Report(indication="diagnostic", lesions=[CANCER.but(key_images=[view])]))
    export("--layout", "nnunet", "--layout", "coco")

    (row,) = labels(out)
    told = [row[name] for name in (*"xywh", "width", "height", "stretch_x", "mm_per_pixel", "scanner", "doppler")]
    assert told == ["40", "10", "40", "20", "128", "48", "2.0", "0.1", "Acme Sono 9", "no"]
    assert np.array_equal(dcmread(out / row["dicom"]).pixel_array, pixels)
    picture, mask = (np.asarray(Image.open(out / row[name])) for name in ("png", "mask"))
    assert (cv2.boundingRect(mask), np.median(picture[mask > 0])) == ((40, 10, 40, 20), 20)

    (dataset,), case = (out / "nnunet").iterdir(), Path(row["png"]).stem
    assert np.array_equal(Image.open(dataset / f"images{part}/{case}_0000.png"), picture)
    assert np.array_equal(Image.open(dataset / f"labels{part}/{case}.png"), mask // 255)
    trained = [case] if part == "Tr" else []
    assert json.loads((dataset / "dataset.json").read_text())["numTraining"] == len(trained)
    assert json.loads((dataset / "splits_final.json").read_text()) == [{"train": [], "val": trained}]
    coco = json.loads((out / f"coco/{split}.json").read_text())
    (shown,), (lesion,) = coco["images"], coco["annotations"]
    assert (shown["file_name"], shown["width"], shown["id"]) == (row["png"], 128, lesion["image_id"])
    assert (lesion["bbox"], lesion["area"]) == ([40, 10, 40, 20], 800)
    assert lesion["segmentation"] == [[40, 10, 40, 30, 80, 30, 80, 10]]
    assert json.loads((out / f"coco/outlines_{split}.json").read_text()) == coco

    assert is_whole(out) and export("--layout", "none")["written"] == 0
    assert not [name for name in files(out) if name.startswith(("nnunet", "coco"))]


def test_a_lesion_with_only_a_box_is_kept_from_the_files_for_segmentation(session, export, out, tmp_path):
    study = add_plain_study(session, tmp_path, a_study())
    boxed = CANCER.but(key_images=[KeyImage(image=study.image, box=Box(20, 10, 20, 20))])
    signed(session, study.id, Report(indication="diagnostic", lesions=[boxed]))
    export("--layout", "coco")
    name = f"{labels(out)[0]['split']}.json"
    counts = [len(json.loads((out / f"coco/{kind}{name}").read_text())["images"]) for kind in ("", "outlines_")]
    assert counts == [1, 0]


def test_doppler_and_calipers_are_unknown_where_a_frame_does_not_tell(tmp_path):
    def doppler(pixels, image_type=("ORIGINAL", "PRIMARY"), **options):
        dataset = an_image(pixels=pixels, **options)
        dataset.ImageType = list(image_type)
        with saved(dataset, tmp_path / "one.dcm").open("rb") as stream:
            return is_doppler_frame(pixels, DicomPicture(read_dicom(stream)))

    grey = tissue()
    flow, empty_box = (cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB) for _ in range(2))
    cv2.circle(flow, (160, 120), 12, (230, 30, 10), cv2.FILLED)
    cv2.rectangle(empty_box, (60, 40), (260, 200), (60, 220, 90))
    assert [doppler(pixels) for pixels in (grey, flow, empty_box)] == [False, True, None]
    assert doppler(empty_box, region=Region(Box(0, 0, 320, 240), 0.1, 0.1)) is False
    assert doppler(grey, ("ORIGINAL", "PRIMARY", "BREAST", "0011")) is True

    answers = [has_calipers(grey, Calibration())]
    for at in ((100, 120), (200, 130)):
        answers.append(has_calipers(cv2.drawMarker(grey, at, 255, markerSize=12), Calibration()))
    assert answers == [False, None, True]
