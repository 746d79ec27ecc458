import json
import random
import re

import pytest

from cadx.domain import templates
from cadx.domain.categories import Category, Management
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import AREAS, Earlier, Lesion
from cadx.domain.lexicon import LEXICONS
from cadx.domain.report import Report
from cadx.reports import prose
from cadx.reports.document import as_json, as_text
from cadx.reports.prose import place_phrase, sections
from support.reports import CANCER, EXAM, GROWN, NORMAL, TWO_LESIONS, a_document

NODE = Lesion(
    kind="node",
    side="left",
    size_mm=(16, 11, None),
    cortex_mm=5.24,
    descriptors={"station": ["axillary level I"], "cortex": ["focal"], "hilum": ["absent"]},
    category="4C",
    biopsy="fine-needle aspiration",
)


def parts(*lesions, before=None, **fields):
    return dict(sections(Report(lesions=lesions, **fields), EXAM, before))


def findings(*lesions, **fields):
    return parts(*lesions, **fields)["Findings"]


def test_a_two_lesion_cancer_with_a_node():
    second = Lesion(track="second", side="left", clock=3, size_mm=(6.5, None, None), category="4B")
    said = parts(
        second,
        CANCER.but(category="5", skin_mm=6.4, biopsy="core needle biopsy"),
        NODE,
        axillae={"left": "normal", "right": "normal"},
        separations=[{"tracks": ["cancer", "second"], "mm": 22.4}],
        told={"to": "the surgeon", "at": "2026-03-02T14:10"},
    )
    assert list(said) == ["Impression", "Technique", "Findings", "Assessment", "Management", "Communication"]
    assert said["Impression"].splitlines() == [
        "BI-RADS 5, highly suggestive of malignancy. Tissue diagnosis is recommended.",
        "Lesion 2: 18 mm mass in the left breast at 2 o'clock (upper outer quadrant), 4.5 cm from the nipple. "
        "BI-RADS 5. Tissue diagnosis by core needle biopsy is recommended.",
        "Lesion 3: 16 mm lymph node in the left axilla at level I, with a cortex of 5.2 mm. BI-RADS 4C. "
        "Tissue diagnosis by fine-needle aspiration is recommended.",
        "Lesion 1: 7 mm finding in the left breast at 3 o'clock. BI-RADS 4B. Tissue diagnosis is recommended.",
        "Lesions 1 and 2 lie 22 mm apart.",
    ]
    lines = said["Findings"].splitlines()
    assert [re.split("[:.]", line)[0] for line in lines] == [
        *("Right breast", "Left breast", "Lesion 1", "Lesion 2", "Lesions 1 and 2 lie 22 mm apart"),
        *("Right axilla", "Left axilla", "Lesion 3"),
    ]
    assert "spiculated margin, measuring 18 × 14 × 13 mm." in lines[3] and "6 mm from the skin" in lines[3]
    assert lines[-1].endswith("Its cortex is focally thickened and measures up to 5.2 mm. Its fatty hilum is absent.")
    assert said["Findings"].count("No abnormal lymph node") == 1
    assert said["Communication"] == "The result was told to the surgeon on 2026-03-02 at 14:10."
    assert sections(NORMAL.but(demonstration=True), None)[0][0] == "Demonstration"


def test_five_cysts_are_one_line_of_the_impression():
    sides = ["right", "right", "left", "left", "left"]
    cysts = [templates.simple_cyst(Lesion(side=side, size_mm=(n, None, None))) for n, side in enumerate(sides, 4)]
    assert parts(*cysts)["Impression"].splitlines()[1:] == [
        "Five simple cysts, two on the right and three on the left, the largest 8 mm."
    ]


def test_a_node_that_was_entered_as_a_special_case():
    node = Lesion(side="left", size_mm=(9, None, None), descriptors={"special": ["axillary node"]}, category="2")
    assert "Lesion 1. In the left axilla, there is a lymph node, measuring 9 mm." in findings(node)
    assert node.missing(LEXICONS["5"]) == []
    inside = node.but(clock=2, descriptors={"special": ["intramammary node"]})
    assert "left breast at 2 o'clock (upper outer quadrant), there is an intramammary lymph node" in findings(inside)


def test_nothing_is_called_normal_that_may_not_be():
    assert findings(category="1", examined="left", targeted=True, axillae={"left": "not examined"}).splitlines() == [
        "Right breast: Not examined.",
        "Left breast: No mass or other sonographic abnormality is seen in the area examined.",
        "Right axilla: Not reported.",
        "Left axilla: Not examined.",
    ]
    assert "No mass" not in findings() + findings(CANCER.but(side=None)) + findings(CANCER, examined="unstated")
    assert "No mass" not in findings(CANCER, benign_findings="There are multiple simple cysts.")
    assert "No abnormal" not in findings(NODE.but(side=None), axillae={"left": "normal"})
    assert "The left axilla is not reported." in parts(CANCER)["Impression"]


def test_growth_and_its_flag():
    assert "from 10 to 13 mm (+30% in 6 months). This exceeds 20%" in findings(GROWN)
    assert "(+10% in 6 months).\n" in findings(GROWN.sized(0, 11))
    assert "unchanged at 10 mm" in findings(GROWN.sized(0, 10.3))


def test_overridden_advice_does_not_contradict_itself():
    assert not re.search("biopsy|tissue diagnosis", " ".join(parts(GROWN).values()), re.IGNORECASE)
    said = parts(CANCER.but(management="routine screening", biopsy="core needle biopsy"), GROWN)
    assert not re.search("biopsy|tissue diagnosis|routine", " ".join(said.values()), re.IGNORECASE)
    assert "departs from the usual management of BI-RADS 4C" in said["Management"]


def test_not_assessed_is_left_out_and_never_written_as_absent():
    assert "no posterior features" in findings(GROWN) and "alcif" not in findings(GROWN)
    assert "No calcifications" in findings(GROWN.described("calcifications", ("none",)))
    assert not re.search("posterior|assessed", " ".join(parts(GROWN.described("posterior", ())).values()))


def test_places():
    assert place_phrase(Lesion(side="right", clock=2)) == "right breast at 2 o'clock (upper inner quadrant)"
    assert (
        place_phrase(Lesion(side="left", clock=12, distance_cm=0)) == "left breast at 12 o'clock, 0 cm from the nipple"
    )
    assert place_phrase(Lesion(side="left", area="axillary tail")) == "axillary tail of the left breast"
    assert place_phrase(Lesion(side="left", area="upper outer")) == "upper outer quadrant of the left breast"


def test_an_addendum_lists_what_changed():
    moved = CANCER.but(track="entered again", side="right", category="5")
    said = parts(NODE, moved, before=TWO_LESIONS.but(history=""), indication="diagnostic", composition="heterogeneous")
    assert said["Changes"].splitlines() == [
        "Overall category: BI-RADS 5 (was BI-RADS 4C).",
        "Lesion 1 (left, axillary level I) is added: a lymph node, BI-RADS 4C.",
        "Lesion 2 (right, 2 o'clock) was lesion 1.",
        "Lesion 2 (right, 2 o'clock), category: BI-RADS 5 (was BI-RADS 4C).",
        f"Lesion 2 (right, 2 o'clock), place: {place_phrase(moved)} (was {place_phrase(CANCER)}).",
        "Lesion 2 (right, 10 o'clock) of the earlier version, BI-RADS 3, is removed.",
    ]


def test_a_rewording_keeps_the_verdict_and_is_flagged_when_it_leaves_the_fields():
    report = Report(lesions=[CANCER])
    written = prose.editable(report, EXAM)["Findings"]

    def flags(heading, text, **changes):
        edited = prose.reworded(report, EXAM, heading, text).but(**changes)
        return " ".join(prose.rewording_warnings(edited, EXAM))

    assert flags("Findings", "A 1.8 cm spiculated mass in the left breast at 2:00.") == ""
    assert "says right 2 o'clock" in flags("Findings", written.replace("the left breast at", "the right breast at"))
    assert "says 8 mm" in flags("Findings", written.replace("18 ×", "8 ×"))
    assert "speaks of the right side" in flags("Findings", f"{written} Right breast biopsy booked.")
    assert flags("Findings", f"{written} The right breast is clear.") == ""
    report = report.but(examined="left")
    assert "says both breasts" in flags("Technique", "Bilateral ultrasound.")
    assert "says BI-RADS 2" in flags("Impression", "Left mass, BI-RADS 2.")
    assert "leaves out the side and size of lesion 1" in flags("Findings", "Unremarkable.")
    assert "fields have changed since" in flags("Findings", f"{written} Tender.", lesions=[CANCER.but(clock=3)])
    edited = prose.reworded(report, EXAM, "Impression", "Nothing of note.")
    assert re.fullmatch(r"BI-RADS 4C.*Tissue diagnosis.*\nNothing of note.", dict(sections(edited, EXAM))["Impression"])
    assert prose.reworded(edited, EXAM, "Impression", " ") == report
    with pytest.raises(BadInputError):
        prose.reworded(report, EXAM, "Management", "None.")


@pytest.mark.parametrize("edition", LEXICONS)
def test_any_draft_reads_cleanly_and_every_term_changes_the_words(edition):
    chance, lexicon = random.Random(1), LEXICONS[edition]

    def a_lesion():
        kind = chance.choice(lexicon.kinds)
        return Lesion(
            kind=kind,
            side=chance.choice([None, "left", "right"]),
            clock=chance.choice([None, 3, 7]),
            area=chance.choice([None, *AREAS]),
            size_mm=[chance.choice([None, 0.3, 8.4]) for _ in range(3)],
            skin_mm=chance.choice([None, 0, 4.4]),
            category=chance.choice([None, *Category]),
            management=chance.choice([None, None, *Management]),
            earlier=chance.choice([None, GROWN.earlier, Earlier(date=GROWN.earlier.date, diameter_mm=None)]),
            descriptors={d.name: (chance.choice(d.values),) for d in lexicon.of(kind) if chance.random() < 0.4},
        )

    before = None
    for _ in range(200):
        lesions = [a_lesion() for _ in range(chance.randint(0, 3))]
        examined = chance.choice([None, "left", "neither", "unstated"])
        report = Report(edition=edition, lesions=lesions, examined=examined, category=chance.choice("012"))
        said = dict(sections(report, chance.choice([None, EXAM]), before))
        assert not re.findall(r"None\b|  | ,|\.\.|_| a [aeiou]|\d\.\d mm|\b0 mm\.", " ".join(said.values()))
        assert all(said["Findings"].count(f"Lesion {number}. ") == 1 for number in range(1, len(lesions) + 1))
        before = report if report.overall else before
    for kind in lexicon.kinds:
        terms = [{d.name: (value,)} for d in lexicon.of(kind) for value in d.values]
        written = {findings(Lesion(kind=kind, descriptors=one), edition=edition) for one in terms}
        assert len(written) == len(terms)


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
