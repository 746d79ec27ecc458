"""The shape of pixels, millimetres, and the imaging mode, as a header gives them."""

import pytest
from pydicom import Dataset, uid

from cadx.domain.calibration import Region
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.marks import Mark
from support.samples import an_image, changed, picture_of

WHOLE = Box(0, 0, 128, 96)


def item(**attributes):
    return changed(Dataset(), **attributes)


def measures(*spacing):
    return item(PixelMeasuresSequence=[item(PixelSpacing=list(spacing))])


def with_region(dataset, layout, kind, units, top, bottom=95):
    place = {"MinX0": 0, "MinY0": top, "MaxX1": 127, "MaxY1": bottom}
    region = item(RegionSpatialFormat=layout, RegionDataType=kind, PhysicalDeltaX=0.01, PhysicalDeltaY=0.01)
    region.PhysicalUnitsXDirection, region.PhysicalUnitsYDirection = units
    region.update({f"RegionLocation{name}": value for name, value in place.items()})
    dataset.SequenceOfUltrasoundRegions = [region, *dataset.get("SequenceOfUltrasoundRegions", ())]
    return dataset


@pytest.mark.parametrize(
    ("region", "attributes", "stretch", "mm"),
    [
        (Region(WHOLE, 0.1, 0.15), {}, (1, 1.5), 7.5),
        (Region(WHOLE, 0.1, 0.1), {"PixelAspectRatio": [3, 2]}, (1, 1), 5),
        (Region(WHOLE, 0.1, 0.101), {}, (1, 1), 5.05),
        (None, {"PixelAspectRatio": [2, 3]}, (1.5, 1), None),
        (None, {"PixelAspectRatio": [0, 0]}, (1, 1), None),
        (None, {"PixelSpacing": [0.2, 0.1]}, (1, 2), 10),
        (None, {"PixelSpacing": [1, 1], "PixelAspectRatio": [3, 2]}, (1, 1.5), None),
        (None, {"PixelSpacing": [0.26, 0.26], "SOPClassUID": uid.SecondaryCaptureImageStorage}, (1, 1), None),
        (Region(Box(0, 0, 640, 480), 0.1, 0.1), {"PixelSpacing": [0.1, 0.1]}, (1, 1), None),
        (None, {"SharedFunctionalGroupsSequence": [measures(0.1, 0.2)]}, (2, 1), 5),
        (None, {"PerFrameFunctionalGroupsSequence": [measures(0.1, 0.1), measures(0.1, 0.1)]}, (1, 1), 5),
        (None, {"PerFrameFunctionalGroupsSequence": [measures(0.1, 0.1), measures(0.2, 0.2)]}, (1, 1), None),
    ],
)
def test_the_shape_and_the_scale_come_from_the_most_trusted_attribute(region, attributes, stretch, mm):
    calibration = picture_of(changed(an_image(region=region), **attributes)).calibration
    assert calibration.stretch == pytest.approx(stretch)
    assert calibration.measure((10, 10), (10, 60)).mm == pytest.approx(mm)


def test_a_shape_that_cannot_be_true_is_not_drawn_or_rated():
    picture = picture_of(changed(an_image(), PixelAspectRatio=[60000, 1]))
    assert picture.calibration.stretch == (1, 1) and "60000 to 1" in picture.unsuitable


@pytest.mark.parametrize(("layout", "kind", "units"), [(3, 3, (4, 7)), (3, 4, (3, 3)), (2, 1, (4, 3)), (0, 0, (4, 5))])
def test_a_trace_over_the_scan_has_no_millimetres(layout, kind, units):
    dataset = with_region(an_image(region=Region(WHOLE, 0.1, 0.1)), layout, kind, units, 40, 60)
    calibration = picture_of(dataset).calibration
    for line in (((10, 50), (110, 50)), ((10, 10), (10, 50)), ((10, 10), (10, 90))):
        assert calibration.measure(*line).mm is None and "trace" in calibration.measure(*line).reason
    assert calibration.measure((10, 20), (110, 20)).mm == pytest.approx(10)
    assert calibration.clear_of_traces(WHOLE) == Box(0, 0, 128, 40)


@pytest.mark.parametrize(("layout", "kind", "units"), [(4, 10, (4, 0)), (0, 0, (0, 0)), (3, 3, (4, 7))])
def test_an_ecg_a_blank_region_or_a_trace_behind_an_inset_takes_no_millimetres_away(layout, kind, units):
    dataset = with_region(an_image(region=Region(Box(20, 0, 80, 40), 0.1, 0.1)), layout, kind, units, 0)
    assert picture_of(dataset).calibration.measure((30, 20), (80, 20)).mm == pytest.approx(5)


def test_a_readers_scale_follows_the_true_shape_and_never_displaces_the_files():
    scale = Mark(kind="scale", points=((5, 10), (5, 50)), mm=12)
    bare = picture_of(changed(an_image(), PixelAspectRatio=[3, 2])).calibration
    scaled = bare.with_scale([scale], 128, 96)
    assert scaled.by_reader and scaled.measure((0, 5), (50, 5)).mm == pytest.approx(10)
    with pytest.raises(BadInputError, match="leaves the image"):
        bare.check_scale(scale.but(points=((5, 10), (5, 500))), 128, 96)
    own = picture_of(an_image(region=Region(WHOLE, 0.1, 0.1))).calibration
    assert own.with_scale([scale], 128, 96) == own
    with pytest.raises(BadInputError, match="of its own"):
        own.check_scale(scale, 128, 96)


def coded(value, meaning, scheme="SCT"):
    return {"AnatomicRegionSequence": [item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]}


def test_the_breast_is_known_in_the_usual_languages_and_codes():
    names = ["SMALL_PARTS", "Small Parts", "SEIN", "SEIN_GAUCHE", "MAMA", "MAMA DER", "MAMMELLA", "BRUST", "AXILA", ""]
    headers = [{"BodyPartExamined": name} for name in names]
    headers += [coded("80248007", "Vasen") | {"BodyPartExamined": "X1"}, coded("T-04000", "?", "SRT")]
    headers += [coded("L77", "Raum 2", "99SITE") | {"BodyPartExamined": ""}]
    for name in ("乳腺", "МОЛОЧНАЯ ЖЕЛЕЗА", "PIERŚ", "유방"):
        headers.append({"BodyPartExamined": name.encode().decode("latin-1")})
    assert [header for header in headers if picture_of(changed(an_image(), **header)).unsuitable] == []


def test_other_organs_are_declined():
    headers = [{"BodyPartExamined": name} for name in ("THYROID", "ABDOMEN", "HIGADO", "NIERE", "PROSTATE", "VESSIE")]
    for header in [*headers, coded("69748006", "Thyroid") | {"BodyPartExamined": ""}]:
        assert "not the breast" in picture_of(changed(an_image(), **header)).unsuitable


@pytest.mark.parametrize(
    ("flags", "kind"), [("0011", "colour"), ("0101", "colour"), ("0009", "spectral"), ("0001", None), ("2D", None)]
)
def test_image_types_doppler_flag(flags, kind):
    unsuitable = picture_of(changed(an_image(), ImageType=["ORIGINAL", "PRIMARY", "BREAST", flags])).unsuitable
    assert unsuitable == (kind and f"This is {kind} Doppler. The AI reads plain B-mode only.")
