"""Read the lesions that a scanner's own structured report measures.

Vendors follow TID 4200, 1500 or 5000 loosely, or list plain numbers under their own codes. So no template is assumed:
each length belongs to the lesion and the place that its name and the items above it state.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from pydicom import Dataset, uid

from cadx.domain.geometry import Point
from cadx.domain.label_parser import label_of, merged, only
from cadx.domain.label_tokens import plain, tokens
from cadx.domain.markup import Label, Measurement, ReportedLesion, Source
from cadx.imaging.dicom_file import number, text
from cadx.imaging.markup.header_label import code_words

_MILLIMETRES = {"mm": 1, "cm": 10, "m": 1000}
_LONGEST_MM, _FARTHEST_MM = 500, 400
_COMPUTED = (uid.MammographyCADSRStorage, uid.ChestCADSRStorage, uid.ColonCADSRStorage)
# Concepts, by the code's value or meaning. Only a reader writes the first kind.
_OPINION = re.compile(r"^(?:111412|111413|111005|121073|121077) |IMPRESSION|CONCLUSION")
_IDENTIFIER = re.compile(r"^(?:125010|112039|112040) |IDENTIFIER|(?:LESION|MASS|FINDING) (?:ID|NUMBER)")
_SITE = re.compile(r"^(?:363698007|G-C0E3) |FINDING SITE")
_PLACE = re.compile(r"^(?:272741003|G-C171|111014|111048) |LATERAL|SIDE|SITE|CLOCK|QUADRANT|LOCATION|POSITION|PLANE")
_FROM_NIPPLE = re.compile(r"^121242 |NIPPLE|MAMILL|MAMELON|PEZON")
_NO_SIZE = re.compile(r"SKIN|CHEST|DEPTH|CIRCUMF|PERIMET|THICK|CORTEX|CORTICAL|RADIUS|MARGIN|SAMPLE")
_CHOSEN = re.compile(r"^(?:121401|121404) ")
_NUMBERED = re.compile(r"(?:LESION|MASS|CYST|NODULE|NODE|FINDING|TUMOU?R) ?#?(\d+|[A-F]\b)")
_IN_THE_BREAST = {"breast", "axilla", "axillary_tail", "retroareolar", "nipple", "oclock", "lesion", "upper", "lower"}


@dataclass(frozen=True)
class _Context:
    """What the items above a length say of it."""

    label: Label
    # What tells its lesion from others, once that is known.
    lesion: Hashable = None
    image: str | None = None


def read_scanner_report(header: Dataset) -> list[ReportedLesion]:
    """List the measured lesions. A radiologist's signed report, ours or another's, has none."""
    signed = text(header, "VerificationFlag") == "VERIFIED" and any(_OPINION.search(_name(i)) for i in _all(header))
    if signed or text(header, "Manufacturer") == "cadx" or text(header, "SOPClassUID") in _COMPUTED:
        return []
    lesions: dict[Hashable, list[tuple[Dataset, _Context]]] = {}
    for item, context in _numbers(header, _Context(Label()), id(header)):
        lesions.setdefault((context.lesion, context.label.side), []).append((item, context))
    reported = (_lesion(items, header) for items in lesions.values())
    return [lesion for lesion in reported if lesion.measurements]


def _lesion(items: list[tuple[Dataset, _Context]], root: Dataset) -> ReportedLesion:
    # A repeated measurement comes with the mean or the value that the sonographer chose.
    chosen = {_name(item): item for item, _ in items if any(_CHOSEN.search(_name(c)) for c in _children(item))}
    lengths = []
    for item, context in items:
        mm, name = _mm(item), _name(item)
        is_size = not (_NO_SIZE.search(name) or _FROM_NIPPLE.search(name))
        if mm and mm <= _LONGEST_MM and is_size and chosen.get(name, item) is item:
            image = _image(item, root) or context.image
            ends = _ends(item, root) if image else None
            lengths.append((Measurement(mm=mm, ends=ends, source=Source.SCANNER_REPORT), image))
    label = merged([part for item, context in items for part in (context.label, _stated_by(item))])
    return ReportedLesion(label=label, measurements=tuple(lengths))


def _numbers(item: Dataset, above: _Context, parent: int) -> Iterator[tuple[Dataset, _Context]]:
    children = _children(item)
    sites = [_value(child) for child in children if _SITE.search(_name(child))]
    if sites and not any(_IN_THE_BREAST & set(tokens(site)) for site in sites):
        return
    is_number = text(item, "ValueType") == "NUM"
    # In a flat list, a number that is named after its lesion says nothing of the others.
    details = [child for child in children if not _NUMBERED.search(_name(child)) and not _named_place(child).side]
    details += [modifier for child in details if _SITE.search(_name(child)) for modifier in _children(child)]
    own = merged([_named_place(item), *map(_stated_by, details)])
    inherited = Label() if own.side and above.label.side not in (None, own.side) else above.label
    label = inherited.but(**own.model_dump(exclude_defaults=True)).but(both_sides=False)
    names = [_value(child) for child in children if _IDENTIFIER.search(_name(child))] + _NUMBERED.findall(_name(item))
    is_lesion = not is_number and (own.clock or own.area or text(item, "ValueType") == "CODE")
    lesion = names[0] if names else above.lesion or (id(item) if is_lesion and "SOPClassUID" not in item else None)
    if is_number:
        yield item, _Context(label, lesion or (parent, own.clock, own.area), above.image)
        return
    image = only(_referenced_image(child) for child in children)
    for child in children:
        yield from _numbers(child, _Context(label, lesion, image or above.image), id(item))


def _named_place(item: Dataset) -> Label:
    """Read an item's own name, such as "Left Breast Mass 1". A lone letter there is an axis, and a number no hour."""
    meanings = tokens(_NUMBERED.sub("LESION", _name(item).partition(" ")[2]))
    return label_of([meaning for meaning in meanings if not meaning.startswith("maybe_")])


def _stated_by(item: Dataset) -> Label:
    name, value = _name(item), _measured(item)[0]
    if text(item, "ValueType") != "NUM":
        words = _value(item) if _PLACE.search(name) or _IDENTIFIER.search(name) else ""
        words = {"R": "right", "L": "left"}.get(words, words)
        return label_of(tokens(f"{words} h" if "CLOCK" in name and words.isdigit() else words), beside_a_label=True)
    if _FROM_NIPPLE.search(name) and (mm := _mm(item)) is not None and mm <= _FARTHEST_MM:
        return Label(distance_cm=mm / 10)
    if "CLOCK" in name and value is not None and 1 <= value < 13:
        return Label(clock=int(value))
    return Label()


def _children(item: Dataset) -> list[Dataset]:
    return list(item.get("ContentSequence") or ())


def _all(item: Dataset, root: Dataset | None = None) -> Iterator[Dataset]:
    """Walk the items below one. With `root`, also those that they refer to by position."""
    for child in _children(item):
        target = _referred_to(child, root) if root else None
        yield from [target, *_all(target)] if target else [child, *_all(child, root)]


def _referred_to(item: Dataset, root: Dataset) -> Dataset | None:
    positions = re.findall(r"\d+", text(item, "ReferencedContentItemIdentifier"))[1:]
    for position in map(int, positions):
        if not 0 < position <= len(_children(root)):
            return None
        root = _children(root)[position - 1]
    return root if positions else None


def _first(item: Dataset, keyword: str) -> Dataset:
    return next(iter(item.get(keyword) or ()), Dataset())


def _name(item: Dataset) -> str:
    code = _first(item, "ConceptNameCodeSequence")
    return plain(f"{text(code, 'CodeValue').replace(' ', '_')} {text(code, 'CodeMeaning')}")


def _value(item: Dataset) -> str:
    coded = code_words(_first(item, "ConceptCodeSequence")).strip()
    return (
        coded
        or text(item, "TextValue")
        or text(item, "UID")
        or text(_first(item, "MeasuredValueSequence"), "NumericValue")
    )


def _measured(item: Dataset) -> tuple[float | None, str]:
    measured = _first(item, "MeasuredValueSequence")
    return number(measured, "NumericValue"), text(_first(measured, "MeasurementUnitsCodeSequence"), "CodeValue")


def _mm(item: Dataset) -> float | None:
    value, unit = _measured(item)
    return round(value * _MILLIMETRES[unit], 2) if value is not None and value >= 0 and unit in _MILLIMETRES else None


def _referenced_image(item: Dataset) -> str | None:
    return text(_first(item, "ReferencedSOPSequence"), "ReferencedSOPInstanceUID") or None


def _image(item: Dataset, root: Dataset) -> str | None:
    return only(map(_referenced_image, _all(item, root)))


def _ends(item: Dataset, root: Dataset) -> tuple[Point, Point] | None:
    for child in _all(item, root):
        points = child.get("GraphicData")
        is_line = text(child, "ValueType") == "SCOORD" and text(child, "GraphicType") in ("POLYLINE", "MULTIPOINT")
        if is_line and isinstance(points, Sequence) and len(points) == 4 and all(0 <= value < 1e5 for value in points):
            return (points[0], points[1]), (points[2], points[3])
    return None
