from datetime import date

import pytest

from cadx.domain import checks, exam_checks
from cadx.domain.checks import Notice
from cadx.domain.exam import ExamAnswer, ExamImage, Finding, View
from cadx.domain.lesion import Earlier, KeyImage, Lesion
from cadx.domain.linking import proposed_link
from cadx.domain.marks import Mark
from cadx.domain.report import Report

LABEL = {"side": "left", "clock": 2, "distance_cm": 4}
IMAGES = [ExamImage(id=100 + number, number=number, markup={"label": LABEL}) for number in range(1, 13)]
VIEWS = [KeyImage(image=100 + number, box=(10, 10, 40, 30)) for number in range(8, 12)]
CANCER = Lesion(side="left", clock=2, category="5")


def a_finding(origin="model", malignancy=0.9, **fields):
    verdict = {"category": "4/5" if malignancy > 0.05 else "2", "malignancy": malignancy}
    views = [View(key_image=view, origin=origin) for view in VIEWS]
    return Finding(views=views, label=LABEL, verdict=verdict, **fields)


def told(said):
    return [("notice: " if isinstance(words, Notice) else "warning: ") + words for words in said]


@pytest.mark.parametrize(
    ("finding", "lesions", "expected"),
    [
        (a_finding(), [], "warning: The suspicious finding on images 8 to 11 (Left 2:00, 4 cm) is neither accepted"),
        (a_finding(), [Lesion(side="right", clock=2, category="5")], "warning: The suspicious"),
        (a_finding(), [Lesion(side="left", clock=8, category="5")], "warning: The suspicious"),
        (a_finding(), [Lesion(side="left", clock=3, category="5")], None),
        (a_finding(), [Lesion(key_images=VIEWS[1:2], category="4A")], None),
        (a_finding(), [Lesion(key_images=VIEWS[1:2], category="2")], "warning: Lesion 1 is category 2, and the AI's"),
        (a_finding(malignancy=0.2), [Lesion(key_images=VIEWS[1:2], category="2")], "notice: Lesion 1 is category 2"),
        (a_finding(malignancy=0.2), [Lesion(key_images=VIEWS[1:2], category="3")], None),
        (
            a_finding(measured=True, size_mm=(15, 12, None)),
            [CANCER.but(size_mm=(1.5, 1.2, None))],
            "warning: Lesion 1 is reported as 1.5 mm",
        ),
        (a_finding(measured=True, size_mm=(15, 12, None)), [CANCER.but(size_mm=(20, 12, None))], None),
        (
            a_finding().but(label={"clock": 2, "conflicts": ["The tag says right."]}),
            [CANCER],
            "warning: Check the place",
        ),
        (a_finding(dismissed=True), [], "notice: The finding of high suspicion"),
        (a_finding(dismissed=True, measured=True), [], "warning: The finding on images 8 to 11"),
        (a_finding(malignancy=0.2, dismissed=True, measured=True), [], "notice: The measured finding"),
        (a_finding(), [CANCER.but(category="3")], "warning: Lesion 1 is category 3"),
        (a_finding("reader", 0.01), [], "warning: Your own mark on images 8 to 11"),
        (a_finding("sonographer", 0.01, measured=True), [], "notice: What the sonographer measured"),
        (a_finding(malignancy=0.01), [], None),
    ],
)
def test_a_finding_against_the_report(finding, lesions, expected):
    answer = ExamAnswer(images=IMAGES, findings=[finding])
    said = told(exam_checks.of_findings(Report(lesions=lesions), answer, {}))
    said = [words for words in said if "has no key image" not in words]
    assert [words[: len(expected or "")] for words in said] == ([expected] if expected else [])


def test_several_undecided_findings_are_one_warning():
    other = a_finding().but(label={}, views=[View(key_image=KeyImage(image=102), origin="model")])
    said = exam_checks.of_findings(Report(category="1"), ExamAnswer(images=IMAGES, findings=[a_finding(), other]), {})
    assert list(said) == [
        "2 suspicious findings are neither accepted nor dismissed: on images 8 to 11 (Left 2:00, 4 cm); on image 2."
    ]


def test_a_lesion_with_no_key_image_stands_for_one_finding_and_not_for_the_cancer_beside_it():
    mass = a_finding(malignancy=0.01, size_mm=(11, 5, None)).but(
        views=[{"key_image": {"image": 102}, "origin": "model"}]
    )
    answer = ExamAnswer(images=IMAGES, findings=[a_finding(size_mm=(15, 12, None)), mass])
    reported = Lesion(side="left", clock=2, size_mm=(11, 5, None), category="3")
    (said,) = told(exam_checks.of_findings(Report(lesions=[reported]), answer, {}))
    assert said.startswith("warning: The suspicious finding on images 8 to 11")
    assert list(exam_checks.of_findings(Report(lesions=[reported, CANCER]), answer, {})) == []


def test_a_declined_image_outside_every_finding_is_named():
    images = [image.but(declined="Doppler") if image.number in (3, 9) else image for image in IMAGES]
    said = exam_checks.of_findings(Report(lesions=[CANCER]), ExamAnswer(images=images, findings=[a_finding()]), {})
    assert told(said) == ["notice: The AI gave no opinion on image 3, and nothing there is part of a finding."]


@pytest.mark.parametrize(
    ("place", "fault"),
    [
        ({"area": "lower inner"}, "not in the lower inner quadrant"),
        ({"distance_cm": 40}, "may be millimetres"),
        ({"area": "upper outer", "clock": 12, "distance_cm": 9}, None),
    ],
)
def test_a_place_that_cannot_be(place, fault):
    said = checks.of_report(Report(indication="diagnostic", lesions=[CANCER.but(**place)]), None)
    assert [fault in words for words in said if "lacks" not in words] == [True] * bool(fault)


def test_a_readers_caliper_on_a_normal_study():
    marks = {103: [Mark(kind="caliper", points=[(0, 0), (9, 9)])]}
    said = exam_checks.of_findings(Report(category="1"), ExamAnswer(images=IMAGES), marks)
    assert list(said) == ["Your own mark on image 3 is not in the report."]


def test_sides_against_the_labels():
    def said(**fields):
        return " ".join(exam_checks.of_sides(Report(**fields), ExamAnswer(images=IMAGES)))

    assert said(examined="left") == said(examined="unstated") == ""
    assert "Both breasts are reported" in said() and "images of the other" in said(examined="right")
    assert "labelled left" in said(examined="left", lesions=[Lesion(side="right", key_images=VIEWS)])


def test_a_lesion_in_the_breast_against_an_image_of_the_axilla():
    answer = ExamAnswer(images=[IMAGES[7].but(markup={"label": {"side": "left", "site": "axilla"}})])
    (said,) = exam_checks.of_sides(Report(lesions=[Lesion(side="left", key_images=VIEWS)]), answer)
    assert said.endswith("labelled axilla.")


def test_what_a_report_shows_by_itself():
    def said(*lesions, **fields):
        report = Report(indication="diagnostic", examined="left", lesions=lesions, **fields)
        return " ".join(checks.of_report(report, date(2026, 3, 2)))

    node = Lesion(kind="node", side="right", size_mm=(9, None, None), descriptors={"station": ["axillary"]})
    assert said(node.but(category="2", cortex_mm=3)) == said(category="0") == ""
    assert "suspicious descriptors: cortex 4 mm" in said(node.but(category="2", cortex_mm=4))
    assert "lacks: cortex" in said(node.but(category="4"))
    assert "Category 0 needs" in said(category="0", edition="2025")
    assert "not since the exam" in said(category="1", told={"to": "Ward", "at": "2026-03-01T10:00"})


@pytest.mark.parametrize(
    ("place", "track"),
    [
        ({"clock": 12, "distance_cm": 4}, "near"),
        ({"clock": 2, "distance_cm": 8}, "far"),
        ({"clock": 3, "distance_cm": 3}, None),
        ({"area": "lower inner"}, None),
        ({"area": "retroareolar"}, None),
        ({"clock": 1, "side": "right"}, None),
        ({}, None),
    ],
)
def test_which_earlier_lesion_is_proposed(place, track):
    then = Earlier(date=date(2025, 9, 1), diameter_mm=10, category="3")
    olds = [Lesion(track=name, side="left", clock=1, distance_cm=cm) for name, cm in (("near", 3), ("far", 7))]
    lesion, earlier = Lesion(**{"side": "left", **place}), [(old, then) for old in olds]
    link = proposed_link(lesion, earlier)
    assert (link and link[0].track) == track
    assert proposed_link(lesion, earlier, olds) is None
