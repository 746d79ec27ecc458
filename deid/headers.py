"""Build a de-identified copy of a header. The source is left as it is, and most of it is never decoded."""

import copy
import re
from collections.abc import Callable
from datetime import date
from typing import Any

from pydicom import DataElement, Dataset
from pydicom.charset import convert_encodings
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_dataset
from pydicom.tag import BaseTag
from pydicom.uid import UID

from cadx import __version__
from cadx.deid.profile import DUMMY, EMPTY, KEEP, NEW_UID, REMOVE, SHIFT, TEXT, Options, rule, table
from cadx.deid.pseudonyms import Alias, Pseudonyms
from cadx.domain.dates import dicom_date
from cadx.imaging.dicom_file import file_start, number, padded, text

REMOVED = "REMOVED"
OLDEST_AGE = 90
_UTF8 = "ISO_IR 192"
IMPLEMENTATION = UID("2.25.168043287510944839720318806531974412207")
_DUMMIES: dict[str, Any] = {
    **dict.fromkeys([*TEXT, "CS"], REMOVED),
    "PN": f"{REMOVED}^",
    "AS": "000Y",
    "DA": "19000101",
    "DT": "19000101000000",
    "TM": "000000",
    "OB": bytes(8),
    "UN": bytes(8),
}
_CONTENT, _TEXT_VALUE = 0x0040A730, 0x0040A160
_SUBJECT_BIRTH_DATE, _SUBJECT_AGE = "121031", "121033"
_NUMERALS = re.compile(rb"[-+0-9eE. \\\0]*")
_TIME = re.compile(r"\d\d(\d\d(\d\d(\.\d{1,6})?)?)?")

Element = DataElement | RawDataElement


class HeaderCleaner:
    """Applies the profile to one patient's headers.

    `narrate` sees a report's free text, which is left out without it.
    """

    def __init__(
        self,
        pseudonyms: Pseudonyms,
        alias: Alias,
        options: Options,
        narrate: Callable[[str], str] | None = None,
    ) -> None:
        self._pseudonyms, self._alias, self._options = pseudonyms, alias, options
        self._narrate = narrate

    def clean(self, header: Dataset) -> Dataset:
        self._encoding: tuple[Any, Any] = header.original_encoding
        self._is_report = text(header, "ValueType") == "CONTAINER"
        clean = self._dataset(header, blank=False)
        clean.SpecificCharacterSet = _UTF8
        clean.PatientName, clean.PatientID = f"{self._alias.name}^", self._alias.name
        return clean

    def _dataset(self, source: Dataset, blank: bool) -> Dataset:
        """Clean one dataset or sequence item.

        In a sequence that the profile replaces, `blank` keeps the structure and no words: a code can be a name.
        """
        elements = {}
        for tag, element in list(source.items()):
            action, vr = rule(int(tag), self._options)
            if action != REMOVE and (kept := self._element(source, element, action, vr, blank)) is not None:
                elements[tag] = kept
        clean = Dataset(elements, parent_encoding=convert_encodings(_UTF8))
        clean.set_original_encoding(*self._encoding, convert_encodings(_UTF8))
        if self._is_report and "ConceptNameCodeSequence" in clean:
            _hide_age(clean, self._options)
        return clean

    def _element(self, source: Dataset, element: Element, action: str, vr: str, blank: bool) -> Element | None:
        tag = BaseTag(element.tag)
        if action == EMPTY or element.value is None or (vr != "SQ" and element.value in (b"", "")):
            return DataElement(tag, vr, []) if vr == "SQ" else self._encoded(tag, vr.split()[0], [])
        if vr == "SQ":
            if source[tag].VR != "SQ":
                return None
            blank = blank or (action != KEEP and not (tag == _CONTENT and self._is_report))
            return DataElement(tag, vr, [self._dataset(item, blank) for item in source[tag].value])
        if tag == _TEXT_VALUE and self._narrate and not blank:
            return DataElement(tag, vr, self._narrate("\\".join(_strings(source, tag))))
        if action == DUMMY or (blank and vr in TEXT):
            return DataElement(tag, vr, _DUMMIES.get(vr))
        if action == NEW_UID:
            return self._encoded(tag, vr, [self._pseudonyms.uid(value) for value in _strings(source, tag)])
        if action == SHIFT:
            moved = [self._moment(value, vr) for value in _strings(source, tag)]
            if all(moved):
                return DataElement(tag, vr, moved)
            basic = table().get(tag, (DUMMY,))[0][-1]
            return None if basic == REMOVE else DataElement(tag, vr, _DUMMIES[vr] if basic == DUMMY else None)
        if vr == "AS":
            return DataElement(tag, vr, _pooled(_strings(source, tag)[0]))
        if vr in TEXT or vr == "CS":
            return self._encoded(tag, vr, _strings(source, tag))
        return _numbers(source, element, vr)

    def _encoded(self, tag: BaseTag, vr: str, values: list[str]) -> RawDataElement:
        """Make an element that is ready to be written, which spares pydicom's slow checking and encoding."""
        content = padded("\\".join(values), vr)
        return RawDataElement(tag, vr, len(content), content, 0, *map(bool, self._encoding))

    def _moment(self, value: str, vr: str) -> str | None:
        """Shift a date, and keep a time. Return None for a value that is neither, since it could be anything."""
        if vr == "TM":
            value = value.replace(":", "")
            return value if _TIME.fullmatch(value) else None
        # The offset from UTC hints at the place.
        stamp = re.sub(r"[-+]\d{4}$", "", value) if vr == "DT" else value
        day, time = (dicom_date(stamp[:8]), stamp[8:]) if vr == "DT" else (dicom_date(stamp), "")
        moved: date | None = day and self._alias.shifted(day)
        return moved.isoformat().replace("-", "") + time if moved and (not time or _TIME.fullmatch(time)) else None


def _strings(source: Dataset, tag: BaseTag) -> list[str]:
    value = source.get_item(tag).value
    if isinstance(value, bytes) and value.isascii() and b"\x1b" not in value:
        return [part.strip(" \0") for part in value.decode().split("\\")]
    value = source[tag].value
    return [str(part).strip(" \0") for part in (value if hasattr(value, "append") else [value])]


def _numbers(source: Dataset, element: Element, vr: str) -> Element | None:
    """Keep an element of numbers or a lookup table as it is, or return None if it is really text."""
    if element.VR in TEXT:
        return None
    if isinstance(element, DataElement):
        # An untidy number is decoded as text or as bytes, and the copy keeps later changes from the source.
        return None if element.VR == "UN" or type(element.value) is str else copy.copy(element)
    if vr in ("DS", "IS") and not _NUMERALS.fullmatch(element.value or b""):
        return None
    if element.VR not in (None, "UN"):
        return element
    return copy.copy(source[element.tag]) if " or " in vr else element._replace(VR=vr)


def _pooled(age: str) -> str | None:
    match = re.fullmatch(r"(\d{1,3}) ?([DWMY]?)", age.upper())
    if not match:
        return None
    unit = match[2] or "Y"
    return f"{min(int(match[1]), OLDEST_AGE) if unit == 'Y' else int(match[1]):03}{unit}"


def _hide_age(item: Dataset, options: Options) -> None:
    """Hide a birth date or an age that a report states as content, where the profile's tags do not reach."""
    for concept in item.ConceptNameCodeSequence:
        code, meaning = text(concept, "CodeValue"), text(concept, "CodeMeaning").lower()
        if code == _SUBJECT_BIRTH_DATE or "birth" in meaning:
            for keyword, vr in (("Date", "DA"), ("DateTime", "DT")):
                if keyword in item:
                    item.add_new(keyword, vr, _DUMMIES[vr])
        if code == _SUBJECT_AGE or meaning in ("age", "patient age"):
            for measured in item.get("MeasuredValueSequence") or ():
                age = min(number(measured, "NumericValue") or 0, OLDEST_AGE)
                measured.add_new("NumericValue", "DS", f"{age if options.patient_characteristics else 0:g}")
                measured.pop("FloatingPointValue", None)


def file_head(clean: Dataset, syntax: UID, implicit: bool, little: bool) -> bytes:
    """All of a file up to its pixels: an empty preamble, file meta of our own, and the header."""
    ours = {0x10: syntax, 0x12: IMPLEMENTATION, 0x13: f"CADX {__version__}"[:16]}
    stream = DicomBytesIO()
    stream.write(file_start({2: text(clean, "SOPClassUID"), 3: text(clean, "SOPInstanceUID"), **ours}))
    stream.is_implicit_VR, stream.is_little_endian = implicit, little
    write_dataset(stream, clean)
    return stream.getvalue()
