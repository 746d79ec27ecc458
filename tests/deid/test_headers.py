import csv
import io
import random
import subprocess
import sys
from datetime import date, datetime

import numpy as np
import pytest
from pydicom import Dataset, dcmread, uid
from pydicom.datadict import DicomDictionary
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_dataset

from cadx.deid import PLAIN, Options, arrival
from cadx.deid.profile import TEXT, table
from cadx.deid.pseudonyms import Pseudonyms
from cadx.domain.errors import BadInputError
from cadx.domain.study import Patient
from cadx.imaging.dicom_file import read_dicom
from cadx.imaging.dicom_picture import DicomPicture
from cadx.reports.sr import as_sr
from support.cleaned import KEY, cleaned, cleaned_bytes, validator_errors
from support.markers import left_in, plant
from support.reports import TWO_LESIONS, a_document
from support.samples import ANNA, a_study, an_image, encoded
from support.shared import shared

BLANK = np.zeros((16, 16), np.uint8)
SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian]


def blank(study=None, **attributes):
    dataset = an_image(study, pixels=BLANK)
    dataset.update(attributes)
    return dataset


def stored(content):
    file = read_dicom(io.BytesIO(content))
    parts = arrival.split(file, Pseudonyms(KEY))
    return file, parts, read_dicom(io.BytesIO(parts.head + file.read(file.element)))


def test_the_table_is_the_standards():
    with shared("dicom/ps3.15_table_e1-1.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["tag"] != "PRIVATE" and "x" not in row["tag"]]
    assert {tag: action for tag, (action, _) in table().items()} == {int(r["tag"], 16): r["basic"] for r in rows}


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_the_plain_profile_leaves_no_marker_at_any_depth(syntax):
    dataset = blank()
    dataset.file_meta.TransferSyntaxUID = syntax
    markers = plant(dataset, table())
    assert len(left_in(encoded(dataset), markers)) > 600
    assert not left_in(cleaned_bytes(dataset, PLAIN), markers)


def test_the_default_options_and_arrival_leave_only_what_they_retain():
    dataset = blank()
    markers = plant(dataset, table())
    left = left_in(cleaned_bytes(dataset), markers)
    assert left
    assert all(vr == "TM" or DicomDictionary[tag][4] in ("PatientSize", "PatientWeight") for tag, vr in left)
    assert {vr for _, vr in left_in(stored(encoded(dataset))[1].head, markers)} == {"TM"}


def test_no_text_outside_the_table_leaves_but_the_equipments_name():
    dataset = blank()
    wordy = [tag for tag, (vr, *_) in DicomDictionary.items() if vr in (*TEXT, "CS", "DA", "DT") and tag not in table()]
    markers = plant(dataset, wordy)
    content = cleaned_bytes(dataset, Options(pixels=False))
    left = {DicomDictionary[tag][4] for tag, _ in left_in(content, markers)}
    assert left == {"Manufacturer", "ManufacturerModelName", "SoftwareVersions"}


def test_private_unknown_and_overlay_data_the_preamble_and_the_file_meta_go():
    inner, buffer = Dataset(), DicomBytesIO()
    inner.PatientName = "SECRET^UN"
    buffer.is_implicit_VR = buffer.is_little_endian = True
    write_dataset(buffer, inner)
    item = b"\xfe\xff\x00\xe0" + len(buffer.getvalue()).to_bytes(4, "little") + buffer.getvalue()
    dataset = blank(IconImageSequence=[inner], ICCProfile=b"SECRET", DataSetTrailingPadding=b"SECRET")
    dataset.preamble, dataset.file_meta.SourceApplicationEntityTitle = b"SECRET".ljust(128), "SECRET"
    dataset.private_block(0x0011, "SECRET", create=True).add_new(1, "UN", item)
    for tag, vr, value in [(0x00189FFE, "LO", "SECRET"), (0x60023000, "OW", b"SECRET"), (0x50002500, "LO", "SECRET")]:
        dataset.add_new(tag, vr, value)
    dataset.add_new(0x00082218, "OB", item)
    content = encoded(dataset).replace(b"\x08\x00\x18\x22OB", b"\x08\x00\x18\x22UN")
    assert b"SECRET" not in cleaned_bytes(content) + stored(content)[1].head


def test_the_last_pass_finds_identifiers_as_whole_words():
    study = a_study(Patient("7001234", "Mass^Ann", born=date(1970, 1, 2)))
    codes = [Dataset(), Dataset()]
    codes[0].CodeMeaning, codes[1].CodeMeaning = "Mass", "Biopsy of Ann"
    result = cleaned(
        blank(
            study,
            Manufacturer="Scanner Ltd",
            ManufacturerModelName="ANN's",
            SeriesNumber=7001234,
            ImageType=["ORIGINAL", "PRIMARY", "ACC7731"],
            ProcedureCodeSequence=codes,
        )
    )
    assert (result.Manufacturer, result.ManufacturerModelName, result.SeriesNumber) == ("Scanner Ltd", "REMOVED", 0)
    assert "ACC7731" not in result.ImageType
    assert [code.CodeMeaning for code in result.ProcedureCodeSequence] == ["Mass", "REMOVED"]


def test_dates_keep_their_intervals_ages_are_pooled_and_the_method_is_recorded():
    first = cleaned(blank(a_study(day=date(2025, 1, 1)), PatientAge="093Y", AcquisitionDateTime="20250101093000+0100"))
    second = cleaned(blank(a_study(day=date(2025, 7, 1)), PatientAge="089Y", SeriesDate="Anna"))
    one, other = (datetime.strptime(result.StudyDate, "%Y%m%d") for result in (first, second))
    assert one.year < 2024
    assert (other - one).days == 181
    assert first.AcquisitionDateTime == f"{first.StudyDate}093000"
    assert (first.PatientAge, second.PatientAge, second.SeriesDate) == ("090Y", "089Y", "19000101")
    assert (first.PatientID, first.PatientBirthDate, first.PatientSex) == (second.PatientID, "", "F")
    assert [code.CodeValue for code in first.DeidentificationMethodCodeSequence] == [
        "113100",
        "113101",
        "113107",
        "113108",
    ]
    assert (first.PatientIdentityRemoved, first.BurnedInAnnotation) == ("YES", "NO")
    plain = cleaned(blank(PatientAge="050Y"), PLAIN)
    assert (plain.StudyDate, plain.PatientSex, plain.get("PatientAge")) == ("", "", None)


def test_only_cleaned_pixels_claim_that_identity_is_removed():
    dataset = blank(PatientIdentityRemoved="YES", BurnedInAnnotation="NO")
    headers_only = cleaned(dataset, Options(pixels=False))
    assert (headers_only.PatientIdentityRemoved, headers_only.get("BurnedInAnnotation")) == ("NO", None)
    assert "PatientIdentityRemoved" not in stored(encoded(dataset))[2].header


def test_a_pseudonym_is_shared_only_by_one_person():
    rng, pseudonyms = random.Random(4), Pseudonyms(KEY)
    names = ["Ng^Anna", "Roy^Anna", "Ng^Eve", "Roy^Eve", "Anna", "Eve Ng", "", "=王^芳", "NG^ANNA^B"]
    people = [
        Patient(rng.choice(["", "1", "2"]), rng.choice(names), rng.choice(["", "B"]), rng.choice([None, ANNA.born]))
        for _ in range(150)
    ]
    aliases = [pseudonyms.patient(person, str(study)) for study, person in enumerate(people)]
    pairs = [(people[i], people[j]) for i in range(150) for j in range(i) if aliases[i].name == aliases[j].name]
    assert pairs
    assert all(one.is_same_person(other) for one, other in pairs)
    unknown = [Patient("0", name, born=date(1900, 1, 1)) for name in ("Ng^Anna", "Roy^Anna")]
    assert pseudonyms.patient(unknown[0], "1") != pseudonyms.patient(unknown[1], "2")
    married = Patient(ANNA.patient_id, "Nováková^ANNA", born=ANNA.born)
    assert pseudonyms.patient(married, "1") == pseudonyms.patient(ANNA, "2") != Pseudonyms(b"x").patient(ANNA, "2")
    assert uid.UID(pseudonyms.uid("1.2.3")).is_valid


def test_arrival_keeps_the_picture_and_gives_the_original_back():
    paths = [path for path in sorted(shared("dicom/files").iterdir()) if "stray" not in path.name]
    paths += [path for path in sorted(shared("cases/files").glob("*.dcm")) if "swapped" not in path.name]
    for path in paths:
        file, parts, kept = stored(path.read_bytes())
        assert arrival.original(kept, parts.removed).read() == path.read_bytes()
        assert file.header.SOPInstanceUID.encode() not in parts.head
        assert file.header == read_dicom(io.BytesIO(path.read_bytes())).header
        if "jpegxl" not in path.name:
            before, after = DicomPicture(file), DicomPicture(kept)
            assert np.array_equal(before.frame(0), after.frame(0))
            assert (before.calibration, before.frames_per_second) == (after.calibration, after.frames_per_second)


def test_no_vendor_header_keeps_a_name_a_number_a_date_or_a_uid():
    searched = 0
    for path in (path for path in shared("dicom/files").iterdir() if "stray" not in path.name):
        source, result = dcmread(path), cleaned(path.read_bytes(), Options(pixels=False))
        kept = {str(element.value) for element in [*result.iterall(), *result.file_meta] if element.VR != "OB"}
        # A procedure's description is often the meaning of its code, which stays if it is all technical terms.
        kept -= {"US CHEST WALL/SOFT TISSUE"}
        for element in source.iterall():
            if element.tag in table() and element.VR in (*TEXT, "DA", "UI") and len(str(element.value or "")) > 4:
                searched += 1
                assert str(element.value) not in kept, (path.name, element.keyword)
    assert searched > 150


def test_arrival_does_not_load_the_text_reader():
    code = "import sys, cadx.deid.arrival; sys.exit(bool({'cv2', 'onnxruntime'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_report_keeps_its_codes_and_loses_its_words(tmp_path):
    report = TWO_LESIONS.but(history="Anna Testerova, sent by Dr Okafor on 3 March 2026, has a lump.")
    source = as_sr(a_document(report), {1: blank(), 2: blank()})
    (tmp_path / "sr.dcm").write_bytes(content := cleaned_bytes(source))
    assert not validator_errors(tmp_path / "sr.dcm")
    assert b"Spiculated" in content.title()
    assert b"lump" not in content
    assert dcmread(tmp_path / "sr.dcm").CurrentRequestedProcedureEvidenceSequence[0].StudyInstanceUID != "1.2.3.4"
    with_text = cleaned_bytes(source, Options(free_text=True))
    assert b"has a lump" in with_text
    assert not [word for word in (b"Anna", b"Tester", b"Okafor", b"March", b"Test Reader") if word in with_text]


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"SOPClassUID": uid.EncapsulatedPDFStorage}, "embedded document"),
        ({"SOPClassUID": "1.2.3.4.5"}, "unknown class"),
        ({"SOPClassUID": uid.VLPhotographicImageStorage}, "Photographic"),
        ({"SOPClassUID": uid.BasicTextSRStorage}, "cannot be cleaned"),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage, "ConversionType": "SD"}, "scanned document"),
    ],
)
def test_what_cannot_be_cleaned_is_refused(attributes, reason):
    with pytest.raises(BadInputError, match=reason):
        cleaned(blank(**attributes))
