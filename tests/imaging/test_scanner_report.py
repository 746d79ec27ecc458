"""Lesions in simulated structured reports, laid out as the templates and the vendors do."""

import pytest
from pydicom import Dataset

from cadx.imaging.markup.scanner_report import read_scanner_report


def dataset(**values):
    made = Dataset()
    made.update(values)
    return made


def code(meaning, value="1"):
    return [dataset(CodeValue=value, CodingSchemeDesignator="99TEST", CodeMeaning=meaning)]


def item(kind, name, *children, value="1", **values):
    return dataset(ValueType=kind, ConceptNameCodeSequence=code(name, value), ContentSequence=list(children), **values)


def group(name, *children, **values):
    return item("CONTAINER", name, *children, **values)


def coded(name, meaning, *children, **values):
    return item("CODE", name, *children, ConceptCodeSequence=code(meaning), **values)


def num(name, number, unit="mm", *children):
    measured = dataset(NumericValue=number, MeasurementUnitsCodeSequence=code(unit, unit))
    return item("NUM", name, *children, MeasuredValueSequence=[measured])


def image(uid):
    return item("IMAGE", "Source", ReferencedSOPSequence=[dataset(ReferencedSOPInstanceUID=uid)])


def line(source, points=(10, 20, 110, 25)):
    return item("SCOORD", "Path", source, GraphicType="POLYLINE", GraphicData=list(points))


def summary(report):
    return [(lesion.label.place, [m.mm for m, _ in lesion.measurements]) for lesion in read_scanner_report(report)]


def breast_report(*more, **values):
    first = coded(
        "Finding",
        "Mass",
        coded("Laterality", "Left breast"),
        coded("Clockface or region", "2 o'clock position"),
        num("Distance from nipple", 4, "cm"),
        num("Distance from skin", 6),
        num("Long axis", 1.24, "cm", line(image("1.2.3"))),
        num("Perpendicular Axis", 8.1, "mm", image("1.2.4")),
        num("Volume", 0.5, "cm3"),
    )
    second = coded("Finding", "Cyst", coded("Quadrant location", "Upper outer quadrant of breast"), num("Long axis", 5))
    return group(
        "Breast Imaging Report", group("Findings", coded("Laterality", "Right"), first, second), *more, **values
    )


def test_a_breast_report_gives_places_sizes_images_and_ends():
    assert summary(breast_report()) == [("Left 2:00, 4 cm", [12.4, 8.1]), ("Right upper outer", [5])]
    lengths = read_scanner_report(breast_report())[0].measurements
    assert [(length.ends, uid) for length, uid in lengths] == [(((10, 20), (110, 25)), "1.2.3"), (None, "1.2.4")]


def test_measurement_groups_are_joined_by_their_tracking_identifier():
    def measured(name, side, mm, site="Breast"):
        return group(
            "Measurement Group",
            item("TEXT", "Tracking Identifier", TextValue=name),
            coded("Finding Site", site, coded("Laterality", side)),
            num("Length", mm, "mm", line(dataset(ReferencedContentItemIdentifier=[1, 1, 1]))),
        )

    groups = [("A", "Right", 9), ("B", "Right", 4), ("A", "Right", 7), ("A", "Left", 3), ("C", "Left", 8, "Thyroid")]
    report = group(
        "Report", group("Image Library", image("1.2.9")), group("Measurements", *(measured(*g) for g in groups))
    )
    assert summary(report) == [("Right", [9, 7]), ("Right", [4]), ("Left", [3])]
    assert read_scanner_report(report)[0].measurements[0][1] == "1.2.9"


def test_a_flat_list_is_grouped_by_its_names_and_a_mean_replaces_its_repeats():
    report = group(
        "Ultrasound Report",
        num("Rt Breast Mass 1 L", 1.0, "cm"),
        num("Rt Breast Mass 1 L", 1.2, "cm"),
        num("Rt Breast Mass 1 L", 1.1, "cm", coded("Derivation", "Mean", value="121401")),
        num("Rt Breast Mass 1 H", 0.6, "cm"),
        num("Rt Breast Mass 1 Clock", 10, "1"),
        num("Rt Breast Mass 1 Nipple Distance", 30),
        num("Lt Breast Mass 1 L", 0.4, "cm"),
        num("Mass 2 L", 0.7, "cm"),
        num("PSV", 12, "cm/s"),
    )
    assert summary(report) == [("Right 10:00, 3 cm", [11, 6]), ("Left", [4]), ("", [7])]


def test_numbers_that_are_missing_or_absurd_are_passed_over():
    lost = line(dataset(ReferencedContentItemIdentifier=[1, 99]))
    numbers = [
        item("NUM", "Length"),
        num("Length", -3),
        num("Length", 0),
        num("Length", 9e6),
        num("Width", 4, "mm", lost),
    ]
    assert summary(group("Report", *numbers)) == [("", [4])]
    assert summary(Dataset()) == []


@pytest.mark.parametrize("values", [{"Manufacturer": "cadx"}, {"VerificationFlag": "VERIFIED"}])
def test_a_radiologists_signed_report_is_not_the_sonographers(values):
    assert summary(breast_report(coded("Assessment Category", "2 - Benign", value="111005"), **values)) == []
