from datetime import date, timedelta

import numpy as np
import pytest
from pydicom import Dataset, dcmread
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from cadx.deid import PLAIN, Options
from cadx.reports.instance import coded
from cadx.reports.sr import as_sr
from cadx.reports.sr_items import CONTAINS, code_item, date_item, length_item
from support.cleaned import cleaned, cleaned_bytes, validator_errors
from support.reports import TWO_LESIONS, a_document
from support.samples import an_image

HEADERS = Options(pixels=False)
LOCAL = Code("STBRENDAN7", "99STBRENDAN", "US breast St Brendan's, Okafor list", "BRENDAN")


def an_image_with(**attributes):
    dataset = an_image(pixels=np.zeros((16, 16), np.uint8))
    dataset.update(attributes)
    return dataset


def a_report():
    return as_sr(a_document(TWO_LESIONS), {1: an_image_with(), 2: an_image_with()})


def codes_in(dataset):
    items = [item for element in dataset.iterall() if element.VR == "SQ" for item in element.value]
    return [(item.CodingSchemeDesignator, item.CodeValue, item.CodeMeaning) for item in items if "CodeValue" in item]


def test_of_the_patient_only_age_sex_size_and_weight_stay():
    source = an_image_with(
        PatientAge="055Y",
        PatientSize=1.7,
        PatientWeight=60,
        EthnicGroup="Samoan",
        EthnicGroupCodeSequence=coded(codes.SCT.AsianRace),
        PregnancyStatus=3,
        SmokingStatus="YES",
        LastMenstrualDate="20260201",
        PatientBodyMassIndex=21,
        PatientSizeCodeSequence=coded(LOCAL),
        PatientSexNeutered="ALTERED",
        ResponsiblePersonRole="PARENT",
    )
    kept = {element.keyword for element in cleaned(source) if element.tag.group == 0x10 and not element.is_empty}
    assert kept == {"PatientName", "PatientID", "PatientAge", "PatientSex", "PatientSize", "PatientWeight"}


def test_local_codes_and_typed_code_strings_go_and_standard_ones_stay():
    reworded = Code("76752008", "SCT", "Brust, Klinik Okafor")
    source = an_image_with(
        ProcedureCodeSequence=coded(LOCAL),
        RequestedProcedureCodeSequence=coded(LOCAL),
        PerformedProtocolCodeSequence=coded(Code("OKAFOR1", "DCM", "US breast left")),
        AnatomicRegionSequence=coded(reworded),
        ViewCodeSequence=coded(Code("T-04030", "SRT", "Okafor's view")),
        BodyPartExamined="BRENDAN BREAST",
        ImageType=["ORIGINAL", "PRIMARY", "OKAFOR", "0001"],
        ManufacturerModelName="LOGIQ of Dr Okafor",
    )
    source.AnatomicRegionSequence[0].update({"ContextIdentifier": "BRENDAN", "EquivalentCodeSequence": coded(LOCAL)})
    assert not [word for word in (b"BRENDAN", b"OKAFOR") if word in cleaned_bytes(source, HEADERS).upper()]
    result = cleaned(source, HEADERS)
    assert result.ImageType == ["ORIGINAL", "PRIMARY", "REMOVED", "0001"]
    assert set(codes_in(result)) >= {
        ("SCT", "76752008", "Breast"),
        ("SRT", "T-04030", "Left breast"),
        ("REMOVED", "REMOVED", "US breast left"),
    }


def test_a_date_that_anyone_can_know_does_not_give_the_shift_away():
    region = Dataset()
    region.ContextGroupVersion = "20020904"
    source = an_image_with(AnatomicRegionSequence=[region], InstanceCoercionDateTime="20261231", SeriesDate="20260302")
    source.InstanceCreationDate = "20261230"
    result = cleaned(source, HEADERS)
    assert {str(element.value)[:8] for element in result.iterall() if element.VR in ("DA", "DT")} == {
        "",
        "19000101",
        result.StudyDate,
    }


@pytest.mark.parametrize("days", [0, 1])
def test_a_report_does_not_tell_when_it_was_signed_even_by_the_next_day(days):
    source = a_report()
    signed = date.fromisoformat(source.StudyDate) + timedelta(days)
    source.ContentDate, source.ContentTime = f"{signed:%Y%m%d}", "081317"
    source.VerifyingObserverSequence[0].VerificationDateTime = f"{signed:%Y%m%d}081317"
    source.ContentSequence.append(date_item(CONTAINS, codes.DCM.StudyDate, signed))
    result = cleaned(source)
    assert (result.ContentDate, result.ContentTime) == (result.StudyDate, "000000")
    assert result.VerifyingObserverSequence[0].VerificationDateTime == f"{result.StudyDate}000000"
    assert result.ContentSequence[-1].Date == "19000101"


def test_the_ids_digits_the_exams_date_and_the_hospitals_short_name_go_from_other_fields():
    planted = {"AcquisitionNumber": 4455661, "SeriesNumber": 260302, "ManufacturerModelName": "Sono 9 Brendan"}
    source = an_image_with(PatientID="MRN004455661", InstitutionName="St Brendan's Acme Imaging Centre", **planted)
    source.Manufacturer, source.SoftwareVersions, source.InstanceCreationDate = "Acme", "Imaging 2", "20260303"
    result = cleaned(source, HEADERS)
    assert [result[keyword].value for keyword in planted] == [0, 0, "REMOVED"]
    kept = result.Manufacturer, result.SoftwareVersions, result.InstanceCreationDate
    assert kept == ("Acme", "Imaging 2", "19000101")


def test_our_own_report_keeps_every_code_as_it_is():
    source = a_report()
    ours = codes_in(source)
    assert len(ours) > 50
    assert [code for code in codes_in(cleaned(source)) if not code[1].startswith("1131")] == ours


@pytest.mark.parametrize("options", [Options(), PLAIN])
def test_a_report_does_not_tell_what_the_header_may_not(options, tmp_path):
    source, yes = a_report(), codes.SCT.Yes
    source.ContentSequence += [
        code_item(CONTAINS, Code("415229000", "SCT", "Rasse"), codes.SCT.AsianRace),
        code_item(CONTAINS, Code("L7", "99LOCAL", "Current smoker?"), yes),
        code_item(CONTAINS, codes.DCM.Finding, Code("77386006", "SCT", "Gravide")),
        date_item(CONTAINS, codes.LN.LMP, date(2026, 2, 1)),
        length_item(CONTAINS, Code("8302-2", "LN", "Patient Height"), 1701),
    ]
    (tmp_path / "sr.dcm").write_bytes(cleaned_bytes(source, options))
    kinds = [item.ValueType for item in dcmread(tmp_path / "sr.dcm").ContentSequence[-5:]]
    assert kinds == ["TEXT"] * 4 + ["NUM" if options.patient_characteristics else "TEXT"]
    assert not validator_errors(tmp_path / "sr.dcm")
