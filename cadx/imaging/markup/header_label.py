"""What an image's header says of the place, and how that is weighed against the text on the image."""

import re

from pydicom import Dataset

from cadx.domain.label_parser import label_of, merged, parse_label
from cadx.domain.label_tokens import tokens
from cadx.domain.lesion import Side
from cadx.domain.markup import Label, Markup
from cadx.imaging.dicom_file import text

_NAMES = (
    "PatientName",
    "OperatorsName",
    "PerformingPhysicianName",
    "ReferringPhysicianName",
    "InstitutionName",
)
_CODED = ("AnatomicRegionSequence", "PrimaryAnatomicStructureSequence")
_MODIFIERS = ("AnatomicRegionModifierSequence", "PrimaryAnatomicStructureModifierSequence")
_LATERALITY = {"R": Side.RIGHT, "L": Side.LEFT}
# SNOMED's codes for a side and for that side's breast, and the older ones that scanners still write.
_SIDE_CODES = {
    **dict.fromkeys(("24028007", "G-A100", "73056007", "T-04020"), "right"),
    **dict.fromkeys(("7771000", "G-A101", "80248007", "T-04030"), "left"),
}


def names_in(header: Dataset) -> set[str]:
    return {word for keyword in _NAMES for word in re.findall(r"[^\W\d_]+", text(header, keyword))}


def code_words(code: Dataset) -> str:
    """A code's meaning, with the side in English whatever its language."""
    return f"{_SIDE_CODES.get(text(code, 'CodeValue'), '')} {text(code, 'CodeMeaning')}"


def with_header(seen: Label, header: Dataset) -> Markup:
    """Complete the label that was seen on an image.

    A tag or comment that contradicts it is a conflict. A series description is often left over from the exam's first
    image, so it only stands in for an image that names no side.
    """
    label = seen
    for source, stated in _statements(header):
        # After a conflict, no further tag may settle it.
        label = label if label.conflicts else _checked(label, stated, source, seen)
    series = parse_label(text(header, "SeriesDescription"))
    if label.side or label.both_sides or label.conflicts or not series.side:
        return Markup(label=label, stale_series=bool(series.side and label.side not in (None, series.side)))
    return Markup(label=series if label == Label() else label.but(side=series.side), own_label=label)


def _statements(header: Dataset) -> list[tuple[str, Label]]:
    codes = [code for keyword in _CODED for code in header.get(keyword) or ()]
    codes += [modifier for code in [header, *codes] for keyword in _MODIFIERS for modifier in code.get(keyword) or ()]
    anatomy = label_of([meaning for code in codes for meaning in tokens(code_words(code))])
    return [
        ("The image's laterality tag", Label(side=_LATERALITY.get(text(header, "ImageLaterality").upper()))),
        ("The series' laterality tag", Label(side=_LATERALITY.get(text(header, "Laterality").upper()))),
        ("The anatomy code", Label() if anatomy.both_sides else anatomy),
        ("The image's comment", parse_label(text(header, "ImageComments"))),
    ]


def _checked(label: Label, stated: Label, source: str, seen: Label) -> Label:
    conflicts = []
    if label.side and stated.side not in (None, label.side):
        other = "the text on the image" if seen.side else "another tag"
        conflicts.append(f"{source} says {stated.side}, but {other} says {label.side}.")
    if label.clock and stated.clock not in (None, label.clock):
        conflicts.append(f"{source} says {stated.clock}:00, but the label says {label.clock}:00.")
    return merged([label, stated]).but(both_sides=label.both_sides or stated.both_sides, conflicts=conflicts)
