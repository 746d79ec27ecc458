import io
import re
import subprocess
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest
from pydicom import dcmread
from pydicom.sr._concepts_dict import concepts
from pydicom.sr.codedict import codes

from cadx.domain.categories import Category, Management
from cadx.domain.lesion import AREAS, Biopsy, KeyImage, Lesion
from cadx.domain.lexicon import LEXICONS, Descriptor
from cadx.domain.report import Report
from cadx.domain.study import Patient
from cadx.reports import sr_codes
from cadx.reports.encapsulated import as_encapsulated_pdf
from cadx.reports.sr import as_sr
from support.cleaned import cleaned_bytes
from support.reports import CANCER, GROWN, NORMAL, TWO_LESIONS, a_document
from support.samples import a_study, an_image, encoded

# PixelMed has no table for these context groups, so it rejects every code in them. pydicom's tables check them instead.
UNKNOWN_TO_PIXELMED = {"6018", "6020", "6152", "6154", "6155", "6157"}
PDF = b"%PDF-1.4 odd."
TOLD = {"to": "Dr Quillfeather", "at": datetime(2026, 3, 2, 14, 5, tzinfo=UTC)}
NODE = Lesion(
    track="node",
    kind="node",
    side="left",
    size_mm=(9, None, None),
    cortex_mm=5.6,
    descriptors={"station": ("axillary level II",), "cortex": ("focal",), "hilum": ("absent",)},
    category="4B",
    biopsy=Biopsy.ASPIRATION,
)
STAGED = Report(
    lesions=(CANCER.but(category="5", skin_mm=6, biopsy=Biopsy.CORE), GROWN, NODE),
    axillae={"right": "normal", "left": "normal"},
    separations=[{"tracks": ("cancer", "node"), "mm": 62}],
    told=TOLD,
)


def every_term(edition):
    """A report with each of the edition's terms, and each kind of place, category and advice."""
    lexicon, lesions = LEXICONS[edition], []
    for kind in lexicon.kinds:
        for turn in range(max(len(descriptor.values) for descriptor in lexicon.of(kind))):
            n = len(lesions)
            lesion = Lesion(
                kind=kind,
                side=("left", "right", None)[n % 3],
                clock=n + 1 if n < 12 else None,
                area=AREAS[n % len(AREAS)] if n >= 9 else None,
                category=list(Category)[n % 10],
                management=list(Management)[n % 5] if n >= 10 else None,
                descriptors={d.name: (d.values[turn],) for d in lexicon.of(kind) if turn < len(d.values)},
                key_images=[KeyImage(image=1)] if n == 0 else [],
            )
            lesions.append(lesion)
    return STAGED.but(
        edition=edition,
        indication="diagnostic",
        targeted=True,
        composition=lexicon.compositions[0],
        descriptors={d.name: d.values[:1] for d in lexicon.study_descriptors},
        lesions=(*STAGED.lesions, *lesions),
        remarks="Tab\there\nand a bell\a.",
        rewordings={"Technique": {"text": "Both breasts were scanned."}},
    )


@pytest.fixture
def evidence():
    study = a_study()
    return {1: an_image(study), 2: an_image(study, 2, frames=3), 3: an_image(study, 3)}


def both(document, evidence):
    return as_sr(document, evidence), as_encapsulated_pdf(document, PDF, evidence)


def items(content):
    for item in content.get("ContentSequence", []):
        yield item
        yield from items(item)


def named(content, name):
    return [i for i in items(content) if name in (one.CodeMeaning for one in i.get("ConceptNameCodeSequence", []))]


def values(content, name):
    return [i.ConceptCodeSequence[0].CodeValue for i in named(content, name) if i.ValueType == "CODE"]


def said(content):
    """What the items under one say, by their names."""
    found = {}
    for item in content.ContentSequence:
        value = item.get("TextValue") or item.get("Date") or item.get("DateTime")
        if item.ValueType == "CODE":
            value = item.ConceptCodeSequence[0].CodeMeaning
        elif item.ValueType == "NUM":
            value = item.MeasuredValueSequence[0].NumericValue
        found.setdefault(item.ConceptNameCodeSequence[0].CodeMeaning, []).append(value)
    return found


def coded_part(report):
    return as_sr(a_document(report), {}).ContentSequence[2]


def findings(report):
    return named(coded_part(report), "Finding")


def dciodvfy_errors(dataset, folder):
    dataset.save_as(path := folder / "report.dcm")
    output = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace").stderr
    assert re.search("^(ComprehensiveSR|EncapsulatedPDF)$", output, re.MULTILINE)
    return [line for line in output.splitlines() if line.startswith("Error")]


@pytest.mark.parametrize(
    "document",
    [
        lambda: a_document(NORMAL),
        lambda: a_document(NORMAL.but(examined="unstated")),
        lambda: a_document(TWO_LESIONS, withdrawn=True),
        *(lambda edition=edition: a_document(NORMAL, every_term(edition), signer="Ж" * 64) for edition in LEXICONS),
    ],
)
def test_dciodvfy_and_dsrdump_find_no_error(document, evidence, tmp_path):
    sr, pdf = both(document(), evidence)
    assert dciodvfy_errors(pdf, tmp_path) == dciodvfy_errors(sr, tmp_path) == []
    dumped = subprocess.run(["dsrdump", tmp_path / "report.dcm"], capture_output=True, text=True, errors="replace")
    # DCMTK 3.6.7 cannot check the lengths of UTF-8 text, and says so.
    complaints = [line for line in dumped.stderr.splitlines() if "ISO_IR 192" not in line]
    assert (dumped.returncode, complaints, "Narrative Summary" in dumped.stdout) == (0, [], True)


def test_a_study_with_no_images_keeps_its_identity(tmp_path):
    for dataset in both(a_document(TWO_LESIONS), {}):
        assert dciodvfy_errors(dataset, tmp_path) == []
        assert (dataset.PatientID, dataset.StudyInstanceUID, dataset.StudyDate) == ("0012345", "1.2.3.4", "20260302")


@pytest.mark.parametrize("edition", LEXICONS)
def test_pixelmed_finds_the_template_followed(edition, evidence, tmp_path):
    # PixelMed is slow on a long report, so it sees some lesions of each kind.
    report = every_term(edition)
    report = report.but(lesions=report.lesions[:3] + report.lesions[4::4])
    as_sr(a_document(NORMAL, report), evidence).save_as(path := tmp_path / "report.dcm")
    limits = [f"-Djdk.xml.xpath{name}Limit=0" for name in ("ExprGrp", "ExprOp", "TotalOp")]
    command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", *limits, "-cp", "/usr/share/java/pixelmed.jar"]
    output = subprocess.check_output([*command, "com.pixelmed.validate.DicomSRValidator", path], text=True)
    assert "Found Root Template TID_4200" in output and "IOD validation complete" in output
    for error in (line for line in output.splitlines() if line.startswith("Error")):
        alarm = re.search(r'Code \((\w+),(\w+),"[^"]*"\) not found in context group (\d+)$', error)
        assert alarm and alarm[3] in UNKNOWN_TO_PIXELMED, error
        members = getattr(codes, f"cid{alarm[3]}").concepts.values()
        assert alarm.group(1, 2) in {(code.value, code.scheme_designator) for code in members}


def test_the_coded_content(evidence):
    sr = as_sr(a_document(TWO_LESIONS), evidence)
    assert values(sr, "Assessment Category") == ["MA.II.A.5.4C", "397143007", "MA.II.A.5.4C"]
    assert values(sr, "Laterality")[-2:] == ["80248007", "73056007"]
    assert values(sr, "Clockface or region") == ["129773009", "129781005"]
    sizes = [item.MeasuredValueSequence[0].NumericValue for item in items(sr) if item.ValueType == "NUM"]
    assert sizes == [18.2, 14, 12.5, 45, 13, 7, 30]
    still, clip = (item.ReferencedSOPSequence[0] for item in items(sr) if item.ValueType == "IMAGE")
    assert still.ReferencedSOPInstanceUID == evidence[1].SOPInstanceUID and "ReferencedFrameNumber" not in still
    assert clip.ReferencedFrameNumber == 2
    assert values(as_sr(a_document(TWO_LESIONS, withdrawn=True), evidence), "Assessment Category") == []


def test_each_standard_code_means_what_pydicom_says():
    reports = [NORMAL, Report(edition="2025", category="0", descriptors={"needs": ("prior studies",)})]
    used = {
        (code.CodingSchemeDesignator, code.CodeValue, code.CodeMeaning.lower())
        for report in (*reports, *map(every_term, LEXICONS))
        for item in items(as_sr(a_document(NORMAL, report), {}))
        for code in (*item.get("ConceptNameCodeSequence", []), *item.get("ConceptCodeSequence", []))
        if code.CodingSchemeDesignator in ("DCM", "SCT", "LN")
    }
    known = {
        (scheme, value, meaning.lower())
        for scheme, by_keyword in concepts.items()
        for entries in by_keyword.values()
        for value, (meaning, _) in entries.items()
    }
    # pydicom's table of the categories is empty, and it has SNOMED's long names for two concepts that PixelMed checks.
    others = {"107644003", "246090004", *(code.value for code in sr_codes.CATEGORIES.values())}
    assert len(used) > 100 and [code for code in used - known if code[1] not in others] == []


@pytest.mark.parametrize("edition", LEXICONS)
def test_every_term_that_was_chosen_is_coded_and_no_other(edition):
    report = every_term(edition)
    for lesion, finding in zip(report.lesions, findings(report), strict=True):
        coded = said(finding)
        for descriptor in report.lexicon.of(lesion.kind):
            name = sr_codes.DESCRIPTORS.get(descriptor.name, [sr_codes.own(descriptor.label)])[0].meaning
            count = sum(len(coded.get(one, [])) for one in {name, descriptor.label})
            assert count == len(lesion.descriptors.get(descriptor.name, ())), descriptor.name


def test_a_new_edition_needs_no_code(monkeypatch, tmp_path):
    glow = Descriptor("glow", "Glow of the tissue " * 5, ("none", "très vif"))
    shape = replace(LEXICONS["5"].descriptors["shape"], values=("oval", "star"))
    monkeypatch.setitem(LEXICONS, "6", replace(LEXICONS["5"], title="6th", descriptors={"glow": glow, "shape": shape}))
    report = Report(
        edition="6", lesions=[Lesion(category="3", descriptors={"glow": ("très vif",), "shape": ("star",)})]
    )
    assert dciodvfy_errors(as_sr(a_document(report), {}), tmp_path) == []
    (finding,) = findings(report)
    assert (said(finding)["Shape"], said(finding)[glow.label[:64].strip()]) == (["star"], ["très vif"])
    (star,) = named(finding, "Shape")
    assert star.ConceptNameCodeSequence[0].CodingSchemeDesignator == "99CADX"
    assert said(coded_part(report))["BI-RADS edition"] == ["6th"]


@pytest.mark.parametrize(
    ("terms", "what", "kind"),
    [
        ({}, "Selected region", None),
        ({"echo_pattern": ("hypoechoic",)}, "Selected region", ["mass"]),
        ({"echo_pattern": ("complex cystic and solid",)}, "Selected region", ["mass"]),
        ({"special": ("foreign body or implant",)}, "Selected region", None),
        ({"special": ("simple cyst",)}, "Cyst of breast", None),
        ({"special": ("axillary node",)}, "Axillary lymph node", None),
    ],
)
def test_no_diagnosis_is_inferred(terms, what, kind):
    (finding,) = findings(Report(lesions=[Lesion(category="2", descriptors=terms)]))
    assert (finding.ConceptCodeSequence[0].CodeMeaning, said(finding).get("Kind of finding")) == (what, kind)
    assert "Laterality" not in said(finding)


@pytest.mark.parametrize(
    ("category", "fields", "follow_ups"),
    [
        ("5", {}, ["111149"]),
        ("5", {"management": Management.TREATMENT}, ["111149"]),
        ("5", {"management": Management.RECHECK, "biopsy": Biopsy.CORE}, ["111142"]),
        ("4", {}, ["111143"]),
        ("4C", {"biopsy": Biopsy.CORE}, ["111143", "111145"]),
        ("4C", {"management": Management.TREATMENT}, []),
        ("6", {}, ["111122"]),
        ("3", {"management": Management.BIOPSY}, ["111143"]),
        ("3", {"recheck_on": date(2027, 3, 2)}, []),
    ],
)
def test_the_advice_is_coded_as_it_was_given(category, fields, follow_ups):
    lesion = Lesion(side="left", category=category, **fields)
    part = coded_part(Report(lesions=[lesion]))
    for assessed in (*named(part, "Finding"), *named(part, "Overall Assessment")):
        assert values(assessed, "Recommended Follow-up") == follow_ups
        assert said(assessed)["Assessment Category"][0].startswith(f"{category} - ")
        assert said(assessed)["Management"] == [lesion.advice]
        assert ("Kind of biopsy" in said(assessed)) == ("111145" in follow_ups)


def test_what_a_surgeon_needs_is_coded():
    part = coded_part(STAGED)
    cancer, watched, node = map(said, named(part, "Finding"))
    assert (cancer["Distance from skin"], cancer["Kind of biopsy"]) == ([6], ["core needle biopsy"])
    assert watched["Recommended Follow-up Date"] == ["20260901"]
    assert {
        "Lesion Identifier": ["3"],
        "Kind of finding": ["node"],
        "Clockface or region": ["Axilla region"],
        "Station": ["axillary level II"],
        "Diameter": [9],
        "Cortical thickness": [5.6],
        "Cortex": ["focal"],
        "Hilum": ["absent"],
    }.items() <= node.items()
    study = said(part)
    assert (study["Right axilla"], study["Left axilla"]) == (["normal"], ["see the findings"])
    assert (study["Result told to"], study["Distance between lesions"]) == (["Dr Quillfeather"], [62])
    assert said(*named(part, "Distance between lesions")) == {"Lesion Identifier": ["1", "3"]}
    assert said(*named(part, "Result told to")) == {"Told at": [f"{TOLD['at'].astimezone():%Y%m%d%H%M%S}"]}
    assert "Left axilla" not in said(coded_part(NORMAL.but(axillae={})))


def test_no_breast_is_claimed_that_was_not_examined():
    assert values(coded_part(NORMAL.but(examined="left")), "Laterality") == ["80248007"] * 2
    axilla = coded_part(NORMAL.but(examined="neither", axillae={"right": "normal", "left": "not examined"}))
    procedure = said(axilla.ContentSequence[0])
    assert (procedure["Laterality"], procedure["Breasts examined"]) == (["Right breast"], ["neither"])
    assert named(as_sr(a_document(NORMAL.but(examined="unstated", axillae={})), {}), "Laterality") == []


def test_only_the_impression_is_titled_so():
    document = a_document(NORMAL.but(remarks="She was anxious.", demonstration=True))
    narrative = as_sr(document, {}).ContentSequence[1]
    assert [item.TextValue.splitlines() for item in named(narrative, "Impression")] == [
        dict(document.body)["Impression"].splitlines()
    ]
    assert named(narrative, "Finding")[-1].TextValue == "Correlation and remarks: She was anxious."


def test_research_keeps_the_terms_and_loses_who_was_told_and_when():
    content = cleaned_bytes(as_sr(a_document(STAGED), {}))
    assert b"axillary level II" in content
    assert [secret for secret in (b"Quillfeather", b"20260302", b"20260901") if secret in content] == []


def test_a_resend_is_the_same_object_and_an_addendum_names_its_predecessor(evidence):
    first, again, amended = (both(a_document(*r), evidence) for r in ([NORMAL], [NORMAL], [NORMAL, TWO_LESIONS]))
    assert list(map(encoded, first)) == list(map(encoded, again))
    assert len({dataset.SOPInstanceUID for dataset in (*first, *amended)}) == 4
    for before, after in zip(first, amended, strict=True):
        series = after.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
        assert series.SeriesInstanceUID == before.SeriesInstanceUID
        assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == before.SOPInstanceUID
    assert first[1].EncapsulatedDocument[: first[1].EncapsulatedDocumentLength] == PDF


@pytest.mark.parametrize(
    ("characters", "name"),
    [(["", "ISO 2022 IR 87"], "Yamada^Hanako=山田^花子"), ("ISO_IR 144", "Иванова^Мария")],
)
def test_an_untidy_original_in_another_character_set(characters, name, tmp_path):
    image = an_image(a_study(Patient("007", "", "HOSP")))
    image.SpecificCharacterSet, image.PatientName = characters, name
    image.StudyDate, image.StudyTime, image.PatientSex = "2026.03.02", "09:30:00", "female"
    del image.StudyID, image.PatientBirthDate
    for dataset in both(a_document(NORMAL), {1: dcmread(io.BytesIO(encoded(image)))}):
        assert dciodvfy_errors(dataset, tmp_path) == []
        back = dcmread(tmp_path / "report.dcm")
        assert (back.PatientName, back.PatientID, back.IssuerOfPatientID) == (name, "007", "HOSP")
        assert (back.StudyInstanceUID, back.StudyDate) == (image.StudyInstanceUID, "20260302")
