"""Read a report that came from an archive, as a structured report or an encapsulated PDF, into plain text."""

import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pydicom import Dataset, uid

from cadx.domain import limits
from cadx.domain.dates import dicom_date
from cadx.imaging.dicom_file import text

LONGEST_TEXT = 50_000
SR_CLASSES = "1.2.840.10008.5.1.4.1.1.88."
# Key images, dose and other records that share the structured reports' root.
_NO_REPORTS = (uid.KeyObjectSelectionDocumentStorage, uid.XRayRadiationDoseSRStorage, uid.ProcedureLogStorage)
# Impression, conclusion, assessment category and recommended follow-up, in the codes of DICOM and LOINC.
_VERDICTS = {"121072", "121073", "121076", "121077", "111005", "111053", "19005-8", "55110-1"}
_REPORT_TITLES = {"18748-4", "11528-7", "25061-3", "24601-7", "111400"}
_VALUES = ("TextValue", "PersonName", "Date", "Time", "DateTime")


@dataclass(frozen=True)
class ArchivedReport:
    title: str
    date: datetime.date | None
    time: str
    # Empty for a PDF that holds only pictures.
    text: str
    is_pdf: bool
    # Whether it says of itself that it is not finished or not verified.
    is_preliminary: bool


def may_be_report(sop_class: str) -> bool:
    return sop_class == uid.EncapsulatedPDFStorage or (
        sop_class.startswith(SR_CLASSES) and sop_class not in _NO_REPORTS
    )


def is_final_report(header: Dataset) -> bool:
    """Tell whether a radiologist has surely reported. A scanned request or a scanner's measurements must not pass."""
    if _is_preliminary(header):
        return False
    if "EncapsulatedDocument" in header:
        return _code(header) in _REPORT_TITLES
    is_prose = text(header, "SOPClassUID") == uid.BasicTextSRStorage and _code(header) in _REPORT_TITLES
    has_verdict = any(_code(item) in _VERDICTS for _, item in _items(header))
    return text(header, "VerificationFlag") == "VERIFIED" and (is_prose or has_verdict)


def read_report(header: Dataset) -> ArchivedReport:
    from cadx.imaging.paper import pdf_text

    is_pdf = "EncapsulatedDocument" in header
    body = pdf_text(header.EncapsulatedDocument or b"") if is_pdf else "\n".join(_lines(header))
    body = re.sub(r"[\x00-\x08\x0b-\x1f\x7f\ufffe]", "", re.sub(r"\r\n?", "\n", body)).strip()
    if len(body) > LONGEST_TEXT:
        body = f"{body[:LONGEST_TEXT]}\n[The rest is too long to show here.]"
    title = text(header, "DocumentTitle") or _meaning(header) or text(header, "SeriesDescription") or "Untitled"
    date, time = dicom_date(text(header, "ContentDate")), text(header, "ContentTime")
    return ArchivedReport(title[:120], date, time, body, is_pdf, _is_preliminary(header))


def _is_preliminary(header: Dataset) -> bool:
    flags = {text(header, keyword) for keyword in ("VerificationFlag", "CompletionFlag", "PreliminaryFlag")}
    return bool(flags & {"UNVERIFIED", "PARTIAL", "PRELIMINARY"})


def _items(parent: Dataset, depth: int = 0) -> Iterator[tuple[int, Dataset]]:
    for item in (parent.get("ContentSequence") or ()) if depth < limits.NESTING else ():
        yield depth, item
        yield from _items(item, depth + 1)


def _lines(header: Dataset) -> Iterator[str]:
    heading = ""
    for depth, item in _items(header):
        name, value = _meaning(item), _value(item)
        if text(item, "ValueType") == "CONTAINER":
            heading = name
            yield "\n" * (not depth) + "  " * depth + name
        elif value and not name.startswith(("Language of", "Country of", "Observer Type")):
            # A "Finding" under "Findings" needs no name of its own.
            yield "  " * depth + (value if not name or heading in (name, f"{name}s") else f"{name}: {value}")
    for observer in header.get("VerifyingObserverSequence") or ():
        yield f"\nVerified by {text(observer, 'VerifyingObserverName').replace('^', ' ')}"


def _value(item: Dataset) -> str:
    for measured in item.get("MeasuredValueSequence") or ():
        unit = _code(measured, "MeasurementUnitsCodeSequence")
        return f"{text(measured, 'NumericValue')} {'' if unit == '1' else unit}".strip()
    return _meaning(item, "ConceptCodeSequence") or next((str(item.get(key)) for key in _VALUES if item.get(key)), "")


def _code(item: Dataset, sequence: str = "ConceptNameCodeSequence") -> str:
    return next((text(code, "CodeValue") for code in item.get(sequence) or ()), "")


def _meaning(item: Dataset, sequence: str = "ConceptNameCodeSequence") -> str:
    return next((text(code, "CodeMeaning") for code in item.get(sequence) or ()), "")
