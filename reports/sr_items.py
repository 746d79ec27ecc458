"""The content items that an SR's tree is built of."""

from collections.abc import Sequence
from datetime import date, datetime

from pydicom import Dataset
from pydicom.sr.coding import Code

from cadx.reports.instance import coded, item

CONTAINS, MODIFIER, PROPERTY = "CONTAINS", "HAS CONCEPT MOD", "HAS PROPERTIES"
_CONTROLS = dict.fromkeys([*range(0x20), 0x7F], " ")


def content(relationship: str, kind: str, name: Code, children: Sequence[Dataset] = (), **value: object) -> Dataset:
    made = item(RelationshipType=relationship, ValueType=kind, ConceptNameCodeSequence=coded(name), **value)
    if children:
        made.ContentSequence = list(children)
    return made


def container(name: Code, children: Sequence[Dataset]) -> Dataset:
    return content(CONTAINS, "CONTAINER", name, children, ContinuityOfContent="SEPARATE")


def code_item(relationship: str, name: Code, value: Code, children: Sequence[Dataset] = ()) -> Dataset:
    return content(relationship, "CODE", name, children, ConceptCodeSequence=coded(value))


def text_item(relationship: str, name: Code, words: str, children: Sequence[Dataset] = ()) -> Dataset:
    lines = "\r\n".join(line.translate(_CONTROLS) for line in words.splitlines())
    # DICOM allows no empty text.
    return content(relationship, "TEXT", name, children, TextValue=lines.strip() or "Not stated")


def length_item(relationship: str, name: Code, millimetres: float, children: Sequence[Dataset] = ()) -> Dataset:
    unit = coded(Code("mm", "UCUM", "millimeter"))
    value = item(NumericValue=f"{round(millimetres, 1):g}", MeasurementUnitsCodeSequence=unit)
    return content(relationship, "NUM", name, children, MeasuredValueSequence=[value])


def date_item(relationship: str, name: Code, day: date) -> Dataset:
    return content(relationship, "DATE", name, Date=day.isoformat().replace("-", ""))


def moment_item(relationship: str, name: Code, moment: datetime) -> Dataset:
    """Give a local time, as the prose does. DCMTK 3.6.7 refuses a whole report for an offset of +0000 here."""
    return content(relationship, "DATETIME", name, DateTime=f"{moment.astimezone():%Y%m%d%H%M%S}")
