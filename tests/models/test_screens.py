"""Finding the scan, and declining."""

import csv

import cv2
import numpy as np
import pytest
import skimage.data

from cadx.domain.calibration import Calibration, Region
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.imaging.files import open_picture
from cadx.imaging.picture import Still
from cadx.models.scan_area import scan_areas
from cadx.models.suitability import COLOUR_MAP, DOPPLER, why_coloured
from support.phantoms import BENIGN, CANCER, scan
from support.scans import analyser, on_screen, tinted, with_flow
from support.shared import shared


def jpeg(pixels):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], cv2.IMREAD_UNCHANGED)


@pytest.mark.parametrize("background", [0, 24])
def test_the_scan_is_found_among_text_and_bars(background):
    grey, _ = scan(CANCER)
    (area,) = scan_areas(jpeg(on_screen(grey, background=background)), Calibration())
    assert area.box.iou(Box(170, 90, *grey.shape[::-1])) > 0.85


@pytest.mark.parametrize("gap", [0, 6, 40])
def test_a_split_screen_is_two_scans(gap):
    left = scan(CANCER)[0]
    right = cv2.resize(scan(BENIGN)[0], left.shape[::-1])
    first, second = scan_areas(np.hstack([left, np.zeros((len(left), gap), np.uint8), right]), Calibration())
    assert left.shape[1] - 6 <= first.box.right <= second.box.x <= left.shape[1] + gap + 6


def test_regions_split_a_screen_that_shows_no_seam():
    grey, _ = scan(CANCER)
    height, width = grey.shape
    halves = [Box(0, 0, width, height), Box(width, 0, width, height)]
    calibration = Calibration(tuple(Region(half, 0.1, 0.1) for half in halves))
    assert [area.box for area in scan_areas(np.hstack([grey, grey[:, ::-1]]), calibration)] == halves


@pytest.mark.parametrize("colour", [(1, 1, 1), (1, 0.8, 0.5), (0.55, 0.75, 1), (1, 0.6, 0.15), (0.9, 0.7, 1)])
@pytest.mark.parametrize("ink", [(255, 255, 0), (0, 255, 0), (255, 0, 0), (0, 90, 255), (255, 150, 0)])
def test_tints_calipers_text_and_body_marks_are_not_doppler(colour, ink):
    grey, box = scan(CANCER)
    pixels = tinted(grey, colour)
    x, y = map(int, box.centre)
    for point in ((box.x, y), (box.right, y), (x, box.y), (x, box.bottom)):
        cv2.drawMarker(pixels, point, ink, cv2.MARKER_CROSS, 12, 2)
    cv2.line(pixels, (box.x, y), (box.right, y), ink)
    cv2.putText(pixels, "RT 10:00 8.6mm", (40, len(grey) * 2 // 3), cv2.FONT_HERSHEY_SIMPLEX, 0.6, ink, 2)
    cv2.circle(pixels, (grey.shape[1] - 30, len(grey) - 30), 22, ink, -1)
    assert why_coloured(pixels) is None
    assert why_coloured(jpeg(pixels)) is None


def test_flow_and_stiffness_maps_are_declined():
    grey, box = scan(CANCER)
    assert why_coloured(jpeg(with_flow(grey, box))) == DOPPLER
    stiffness = cv2.applyColorMap(cv2.equalizeHist(cv2.GaussianBlur(grey[::-1], (0, 0), 9)), cv2.COLORMAP_JET)
    pixels, window = tinted(grey), box.grown(40, 40).clipped(*grey.shape[::-1]).slices
    pixels[window] = pixels[window] // 2 + stiffness[window] // 2
    assert why_coloured(pixels) == COLOUR_MAP


def test_real_doppler_is_declined_and_real_b_mode_is_not():
    folder, declined = shared("data/BUS-UCLM"), {"Yes": [], "No": []}
    with (folder / "INFO.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, delimiter=";"))
        # Neighbouring images of one exam are much alike.
        for row in [row for row in rows if row["Doppler"] == "Yes"] + [row for row in rows if row["Doppler"] == "No"][
            ::4
        ]:
            (path,) = (folder / "images").glob(f"{row['Image'].partition('.')[0]}.*")
            declined[row["Doppler"]].append(bool(why_coloured(cv2.imread(str(path))[..., ::-1])))
    assert np.mean(declined["Yes"]) > 0.9
    assert len(declined["No"]) > 100 and not any(declined["No"])


@pytest.mark.parametrize(
    ("pixels", "reason"),
    [
        (np.zeros((300, 400), np.uint8), "blank"),
        (np.full((300, 400, 3), 255, np.uint8), "blank"),
        (np.zeros((1, 1), np.uint8), "too small"),
        (np.random.default_rng(0).integers(0, 255, (3, 4000), np.uint8), "too small"),
        (np.random.default_rng(0).integers(0, 255, (300, 400), np.uint8), "not look like ultrasound"),
        (skimage.data.camera(), "not look like ultrasound"),
        (skimage.data.page(), "not look like ultrasound"),
        (skimage.data.astronaut(), "colour"),
    ],
)
def test_other_pictures_are_declined_with_a_reason(pixels, reason):
    analysis = analyser().analyse(Still(pixels), Progress())
    assert (analysis.status, analysis.malignancy, analysis.lesions) == ("unsuitable", None, ())
    assert reason in analysis.reason


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("philips_jpegll_mono", "sector"),
        ("ge_rgb", "Doppler"),
        ("philips_palette", "blank"),
        ("acme_palette_rle_cine", "Doppler"),
    ],
)
def test_vendor_files_that_are_not_breast_b_mode_are_declined(name, reason):
    with open_picture(shared(f"dicom/files/{name}.dcm")) as picture:
        analysis = analyser().analyse(picture, Progress())
    assert analysis.status == "unsuitable"
    assert reason in analysis.reason
