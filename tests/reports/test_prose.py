import json
import random

from cadx.domain.categories import Category
from cadx.domain.lesion import AREAS, Lesion
from cadx.domain.lexicon import LEXICON
from cadx.domain.report import Report
from cadx.domain.templates import simple_cyst
from cadx.reports.document import as_json, as_text
from cadx.reports.prose import place_phrase, sections
from support.reports import EXAM, GROWN, NORMAL, TWO_LESIONS, a_document


def findings(*lesions):
    return dict(sections(Report(lesions=lesions), EXAM))["Findings"]


def test_a_full_report():
    parts = dict(sections(TWO_LESIONS, EXAM))
    assert list(parts) == [
        "Indication",
        "Technique",
        "Comparison",
        "Composition",
        "Findings",
        "Assessment",
        "Management",
    ]
    assert parts["Findings"].startswith(
        "Lesion 1. In the left breast at 2 o'clock (upper outer quadrant), 4.5 cm from the nipple, there is an "
        "irregular, non-parallel, hypoechoic mass with an angular and spiculated margin, measuring 18.2 × 14 × 12.5 mm."
    )
    assert parts["Assessment"].startswith("Overall: BI-RADS 4C")
    assert "anechoic simple cyst" in findings(simple_cyst(Lesion()))
    assert sections(NORMAL.but(demonstration=True), None)[0][0] == "Demonstration"


def test_growth_and_its_flag():
    assert "from 10 to 13 mm (+30% in 6 months). This exceeds 20%" in findings(GROWN)
    assert findings(GROWN.sized(0, 11)).endswith("(+10% in 6 months).")
    assert "unchanged at 10 mm" in findings(GROWN.sized(0, 10))


def test_not_assessed_is_never_written_as_absent():
    assert "no posterior features" in findings(GROWN) and "alcif" not in findings(GROWN)
    assert "No calcifications" in findings(GROWN.described("calcifications", ("none",)))
    unassessed = findings(GROWN.described("posterior", ()))
    assert "Not assessed: posterior features" in unassessed and "no posterior" not in unassessed
    assert "No mass" not in findings()


def test_places():
    assert place_phrase(Lesion(side="right", clock=2)) == "right breast at 2 o'clock (upper inner quadrant)"
    assert (
        place_phrase(Lesion(side="left", clock=12, distance_cm=0)) == "left breast at 12 o'clock, 0 cm from the nipple"
    )
    assert place_phrase(Lesion(side="left", area="axillary tail")) == "axillary tail of the left breast"


def test_any_draft_reads_cleanly_and_every_term_changes_the_words():
    chance = random.Random(1)
    for _ in range(200):
        lesion = Lesion(
            side=chance.choice([None, "left"]),
            clock=chance.choice([None, 3, 7]),
            area=chance.choice([None, *AREAS]),
            size_mm=[chance.choice([None, 8]) for _ in range(3)],
            category=chance.choice([None, *Category]),
            earlier=chance.choice([None, GROWN.earlier]),
            descriptors={
                n: (chance.choice(d.values),) for n, d in LEXICON.descriptors.items() if chance.random() < 0.4
            },
        )
        text = " ".join(words for _, words in sections(Report(lesions=(lesion,)), chance.choice([None, EXAM])))
        assert not [fault for fault in ("None,", "None ,", "  ", " ,", "..", "_", " a o", " a i") if fault in text]
    terms = [(name, value) for name, descriptor in LEXICON.descriptors.items() for value in descriptor.values]
    assert len({findings(Lesion(descriptors={name: (value,)})) for name, value in terms}) == len(terms)


def test_text_and_json_use_the_signed_words_and_show_the_history():
    amended = a_document(NORMAL, TWO_LESIONS)
    text = as_text(amended)
    for words in ("Testerová, Anna", "0012345", "2026-03-02", "Test Reader", "from BI-RADS 1 to BI-RADS 4C"):
        assert words in text
    content = json.loads(as_json(amended))
    assert (content["status"], content["category"], len(content["history"])) == ("amended", "4C", 1)

    frozen = amended.versions[0].but(sections=(("Findings", "As worded then."),))
    assert "As worded then." in as_text(type(amended)(amended.study, (frozen,), ""))

    withdrawn = a_document(NORMAL, withdrawn=True)
    assert "Do not act on it. Reason: Wrong patient." in as_text(withdrawn)
    assert json.loads(as_json(withdrawn))["category"] is None
