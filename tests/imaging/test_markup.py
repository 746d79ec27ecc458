"""Labels and calipers read from pixels, overlays and tags. The labels are simulated unless a test says otherwise."""

import csv
import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from pydicom import Dataset

from cadx.app.demo.exams import build_exam
from cadx.app.demo.phantom import CYST, Phantom
from cadx.app.demo.views import lesion_views, place
from cadx.domain.calibration import Calibration, Region
from cadx.domain.geometry import Box
from cadx.domain.lesion import Side
from cadx.domain.markup import Label, Markup, Source, without_stale_series
from cadx.imaging.dicom_file import read_dicom
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.markup.calipers import measurements
from cadx.imaging.markup.header_label import with_header
from cadx.imaging.markup.reader import read_markup
from cadx.imaging.picture import Still
from cadx.imaging.regions import read_calibration
from support import phantoms
from support.markup import SCAN_ORIGIN, TUNING, Style, marked_up, with_banner
from support.samples import a_study
from support.scans import tinted
from support.shared import shared

PLACE = Label(side="left", site="breast", clock=2, distance_cm=4, plane="antiradial")
LINES = (((330, 150), (470, 166)), ((404, 122), (396, 196)))


@cache
def tissue():
    return cv2.resize(phantoms.tissue(), (640, 440))


def header(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def read(pixels, dataset=None, mm_per_pixel=None):
    picture = Still(pixels)
    if mm_per_pixel:
        picture.calibration = Calibration((Region(Box(0, 0, picture.width, picture.height), *[mm_per_pixel] * 2),))
    return read_markup(picture, dataset or Dataset())


def assert_measured(markup, lines, millimetres, source):
    assert [(length.mm, length.source) for length in markup.measurements] == [(mm, source) for mm in millimetres]
    for length, ends in zip(markup.measurements, lines, strict=True):
        assert np.allclose(length.ends, sorted(map(tuple, ends)), atol=2)


@pytest.mark.parametrize("style", TUNING)
def test_a_label_and_its_calipers_are_read_among_a_banner_and_settings(style):
    markup = read(with_banner(marked_up(tissue(), TUNING[style], PLACE, LINES)), mm_per_pixel=0.1)
    assert markup.label == PLACE
    assert_measured(markup, np.add(LINES, SCAN_ORIGIN), [14.1, 7.4], Source.PRINTED)


def test_a_banner_and_settings_alone_say_nothing():
    assert read(with_banner(tissue()), mm_per_pixel=0.1) == Markup()


@pytest.mark.parametrize(("at", "side"), [((-0.08, 0.5), "right"), ((-0.17, 0.5), None), ((0.5, 1.015), "right")])
def test_a_label_cut_by_the_edge_gives_what_is_left_of_it(at, side):
    label = read(marked_up(tissue(), Style(at=at), "RIGHT BREAST 9:00 5 CM FN RADIAL")).label
    assert (label.side, label.clock, label.distance_cm) == (side, 9, 5)


def test_calipers_with_no_value_take_the_scale_and_without_one_have_no_length():
    pixels = marked_up(tissue(), Style(signs="++", value=""), lines=LINES)
    assert_measured(read(pixels, mm_per_pixel=0.2), LINES, [28.2, 14.9], Source.CALIPERS)
    assert_measured(read(pixels), LINES, [None, None], Source.CALIPERS)


def test_values_find_their_calipers_by_proportion_where_there_is_no_scale():
    assert_measured(read(marked_up(tissue(), Style(), lines=LINES[::-1])), LINES[::-1], [7.4, 14.1], Source.PRINTED)


def test_two_lesions_are_paired_by_their_dots_and_have_no_length_if_nothing_pairs_them():
    lines = (((100, 100), (220, 100)), ((260, 170), (355, 180)))
    style = Style(signs="+", value="")
    dotted = read(marked_up(tissue(), replace(style, dotted=True), lines=lines), mm_per_pixel=0.1)
    assert_measured(dotted, lines, [12.0, 9.6], Source.CALIPERS)
    bare = read(marked_up(tissue(), style, lines=lines), mm_per_pixel=0.1)
    assert [length.mm for length in bare.measurements] == [None, None]


def test_the_crosses_that_coarse_speckle_forms_are_no_calipers():
    found = [measurements(tinted(Phantom(seed, None).frame()[0]), [], [], Calibration()) for seed in range(12)]
    assert found == [()] * 12


def test_crosses_in_text_and_on_a_ruler_are_no_calipers():
    ruler = [((620, y), (620, y + 80)) for y in (40, 200)]
    pixels = marked_up(tissue(), Style(signs="+", value=""), "RT AXILLA N+3\nLT AXILLA N+3", ruler)
    assert read(pixels).measurements == ()


def test_an_overlay_plane_is_read_where_it_lies_and_a_damaged_one_is_passed_over():
    ink = marked_up(np.zeros((400, 600), np.uint8), Style(smooth=False), PLACE, LINES)[..., 0] > 0
    dataset = Dataset()
    values = {0x10: 400, 0x11: 600, 0x100: 1, 0x102: 0}
    for group, data in ((0x6000, b"\0\0"), (0x6002, np.packbits(ink, bitorder="little").tobytes())):
        for element, value in values.items():
            dataset.add_new((group, element), "US", value)
        dataset.add_new((group, 0x50), "SS", [11, 21])
        dataset.add_new((group, 0x3000), "OW", data)
    markup = read(tissue(), dataset)
    assert markup.label == PLACE
    assert_measured(markup, np.add(LINES, (20, 10)), [14.1, 7.4], Source.PRINTED)


def test_a_clip_whose_label_changes_keeps_only_what_holds_throughout():
    class Clip(Still):
        frames = 30

        def frame(self, index):
            return marked_up(tissue(), Style(), "LT 2:00" if index < 20 else "LT 5:00")

    assert read_markup(Clip(tissue()), Dataset()).label == Label(side="left", site="breast")


def coded(value, meaning, **more):
    return [header(CodeValue=value, CodeMeaning=meaning, **more)]


@pytest.mark.parametrize(
    "tags",
    [
        {"ImageLaterality": "R"},
        {"Laterality": "R"},
        {"ImageComments": "RT BREAST"},
        {"AnatomicRegionSequence": coded("76752008", "Breast", AnatomicRegionModifierSequence=coded("G-A100", "右"))},
    ],
)
def test_a_tag_gives_the_side_and_is_a_conflict_against_the_text(tags):
    assert with_header(Label(), header(**tags)).label.side == "right"
    label = with_header(PLACE, header(**tags, SeriesDescription="LT BREAST")).label
    assert label.but(conflicts=()) == PLACE.but(side=None)
    assert [sentence.partition(" says ")[2] for sentence in label.conflicts] == [
        "right, but the text on the image says left."
    ]


def test_a_series_description_stands_in_until_an_image_shows_it_to_be_stale():
    series = header(SeriesDescription="RT BREAST 10:00")
    bare, agreeing, contrary = (with_header(label, series) for label in (Label(), PLACE.but(side="right"), PLACE))
    assert [markup.label.place for markup in without_stale_series([bare, agreeing])] == [
        "Right 10:00",
        "Right 2:00, 4 cm",
    ]
    assert [markup.label for markup in without_stale_series([bare, contrary])] == [Label(), PLACE]
    assert with_header(Label(), header(SeriesDescription="US BREAST BILATERAL")) == Markup()


@pytest.mark.parametrize(
    ("name", "mm", "ends"),
    [("philips_palette", 10.6, ((460, 291), (499, 302))), ("philips_jpegll_mono", 33, ((629, 319), (689, 435)))],
)
def test_a_real_scanners_calipers_have_their_printed_value(name, mm, ends):
    with shared(f"dicom/files/{name}.dcm").open("rb") as stream:
        picture = DicomPicture(read_dicom(stream))
        markup = read_markup(picture, picture.header)
    assert markup.label == Label()
    assert_measured(markup, [ends], [mm], Source.PRINTED)


def test_real_calipers_lie_at_their_lesion_and_real_normal_tissue_has_none():
    folder = shared("data/BUS-UCLM")
    with (folder / "INFO.csv").open(encoding="utf-8-sig") as file:
        normal = [row["Image"][:8] for row in csv.DictReader(file, delimiter=";") if row["Label"] == "Normal"]

    def markup(name):
        return read(cv2.imread(str(next((folder / "images").glob(f"{name}.*"))), cv2.IMREAD_COLOR_RGB))

    assert [markup(name) for name in normal[:6]] == [Markup()] * 6
    # Bright echoes cross the sides of these Doppler boxes.
    assert markup("ALWI_019") == markup("DAPA_020") == Markup()
    left, _, width, _ = cv2.boundingRect(cv2.imread(str(folder / "masks/ALWI_000.png"), cv2.IMREAD_GRAYSCALE))
    (length,) = markup("ALWI_000").measurements
    assert math.dist([x for x, _ in length.ends], (left, left + width)) < 25


def test_an_end_that_bright_tissue_hides_is_not_paired_with_speckle():
    dataset = build_exam(lesion_views(CYST, place(Side.LEFT, 12, 6), 3, bare=False), a_study()).datasets[0]
    picture = Still(dataset.pixel_array)
    picture.calibration = read_calibration(dataset)
    assert [length.mm for length in read_markup(picture, dataset).measurements] == [10, 7]
