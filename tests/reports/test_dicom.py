import io
import re
import subprocess

import pytest
from pydicom import dcmread
from pydicom.sr.codedict import codes

from cadx.domain.categories import Category
from cadx.domain.lesion import AREAS, KeyImage, Lesion
from cadx.domain.lexicon import LEXICON
from cadx.domain.report import Report
from cadx.domain.study import Patient
from cadx.reports.encapsulated import as_encapsulated_pdf
from cadx.reports.sr import as_sr
from support.reports import NORMAL, TWO_LESIONS, a_document
from support.samples import a_study, an_image, encoded

# PixelMed has no table for these context groups, so it rejects every code in them. pydicom's tables check them instead.
UNKNOWN_TO_PIXELMED = {"6018", "6020", "6152", "6154", "6155", "6157"}
PDF = b"%PDF-1.4 odd."


def every_term():
    lesions = [
        Lesion(
            side=("left", "right")[n % 2],
            clock=n + 1 if n < 12 else None,
            area=AREAS[n - 12] if n >= 12 else None,
            category=list(Category)[n % 10],
            descriptors={
                name: (d.values[n % len(d.values)],) for name, d in LEXICON.descriptors.items() if n < 10 or d.required
            },
            key_images=[KeyImage(image=1)] if n == 0 else [],
        )
        for n in range(15)
    ]
    return TWO_LESIONS.but(lesions=(*TWO_LESIONS.lesions, *lesions), remarks="Tab\there\nand a bell\a.")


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


def values(content, meaning):
    named = (i for i in items(content) if "ConceptNameCodeSequence" in i and "ConceptCodeSequence" in i)
    return [i.ConceptCodeSequence[0].CodeValue for i in named if i.ConceptNameCodeSequence[0].CodeMeaning == meaning]


def dciodvfy_errors(dataset, folder):
    dataset.save_as(path := folder / "report.dcm")
    said = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace").stderr
    assert re.search("^(ComprehensiveSR|EncapsulatedPDF)$", said, re.MULTILINE)
    return [line for line in said.splitlines() if line.startswith("Error")]


@pytest.mark.parametrize(
    "document",
    [a_document(NORMAL), a_document(NORMAL, every_term(), signer="Ж" * 64), a_document(TWO_LESIONS, withdrawn=True)],
)
def test_dciodvfy_finds_no_error(document, evidence, tmp_path):
    for dataset in both(document, evidence):
        assert dciodvfy_errors(dataset, tmp_path) == []


def test_a_study_with_no_images_keeps_its_identity(tmp_path):
    for dataset in both(a_document(TWO_LESIONS), {}):
        assert dciodvfy_errors(dataset, tmp_path) == []
        assert (dataset.PatientID, dataset.StudyInstanceUID, dataset.StudyDate) == ("0012345", "1.2.3.4", "20260302")


def test_pixelmed_finds_the_template_followed(evidence, tmp_path):
    as_sr(a_document(NORMAL, every_term()), evidence).save_as(path := tmp_path / "report.dcm")
    limits = [f"-Djdk.xml.xpath{name}Limit=0" for name in ("ExprGrp", "ExprOp", "TotalOp")]
    command = ["java", "-XX:TieredStopAtLevel=1", *limits, "-cp", "/usr/share/java/pixelmed.jar"]
    said = subprocess.check_output([*command, "com.pixelmed.validate.DicomSRValidator", path], text=True)
    assert "Found Root Template TID_4200" in said and "IOD validation complete" in said
    for error in (line for line in said.splitlines() if line.startswith("Error")):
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
    assert values(as_sr(a_document(Report(category="0")), evidence), "Annotation") == []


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
