import pytest

from cadx.domain import templates
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Lesion
from cadx.domain.report import Report
from cadx.domain.templates import Phrasebook, fibroadenoma, simple_cyst
from support.reports import CANCER


@pytest.mark.parametrize("template", [simple_cyst, fibroadenoma])
@pytest.mark.parametrize(
    "lesion",
    [
        CANCER,
        CANCER.but(category=None),
        Lesion(category="4A"),
        Lesion(category="6"),
        fibroadenoma(Lesion()).but(category="5"),
        fibroadenoma(Lesion()).but(management="tissue diagnosis"),
        Lesion(descriptors={"associated": ["skin retraction"]}),
        Lesion(descriptors={"special": ["axillary node"]}),
        Lesion(kind="node", descriptors={"station": ["axillary"]}),
    ],
)
def test_no_template_makes_a_described_or_suspicious_lesion_benign(template, lesion):
    with pytest.raises(BadInputError, match="was not changed"):
        template(lesion)


def test_the_ais_terms_and_another_templates_give_way():
    suggested = CANCER.but(category=None, accepted=[*CANCER.descriptors, "size"])
    cyst = simple_cyst(suggested)
    assert (cyst.descriptors, cyst.category) == (simple_cyst(Lesion()).descriptors, "2")
    assert (cyst.size_mm, cyst.accepted, cyst.key_images) == (CANCER.size_mm, ("size",), CANCER.key_images)
    assert fibroadenoma(cyst).descriptors == fibroadenoma(Lesion()).descriptors
    assert simple_cyst(Lesion(descriptors={"vascularity": ["absent"]})).descriptors["vascularity"] == ("absent",)


def test_a_studys_template_lowers_no_category():
    implants = Phrasebook().template("Implants")
    drafts = [Report(), Report(category="1"), Report(category="0"), Report(lesions=[CANCER])]
    assert [implants.add_to(draft).overall for draft in drafts] == ["2", "2", "0", "4C"]
    once = implants.add_to(Report())
    assert implants.add_to(once) == templates.normal(once) == once


def test_a_lesion_is_put_into_the_reports_edition():
    terms = {"echo_pattern": ["complex cystic and solid"], "posterior": ["combined"], "shape": ["oval"]}
    report = Report(edition="2025").with_lesion(0, Lesion(descriptors=terms, accepted=list(terms)))
    (lesion,) = report.with_lesion(0, report.lesions[0].but(kind="non-mass")).lesions
    assert lesion.descriptors == {"echo_pattern": ("mixed solid and cystic",), "posterior": ("shadowing",)}
    assert lesion.accepted == ("echo_pattern", "posterior")
    with pytest.raises(BadInputError, match="no non-mass in 5th"):
        Report().with_lesion(0, lesion)


def test_a_separation_follows_its_lesions():
    report = Report(lesions=[CANCER, Lesion(), Lesion()]).separated(0, 2, 20)
    relinked = report.with_lesion(0, CANCER.but(track="a prior's"))
    assert (relinked.without_lesion(1).separation(1, 0), relinked.without_lesion(2).separations) == (20, ())
