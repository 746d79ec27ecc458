"""An SR's coded part, TID 4208. It holds what the reader entered, and infers no diagnosis from it."""

from collections.abc import Iterable, Iterator
from datetime import date

from pydicom import Dataset
from pydicom.sr.coding import Code

from cadx.domain.categories import Category, Management
from cadx.domain.dates import add_months
from cadx.domain.lesion import Biopsy, KeyImage, Lesion, Side
from cadx.domain.lexicon import Descriptor, Kind, Terms
from cadx.domain.report import Axilla, Report
from cadx.imaging.dicom_file import number
from cadx.reports import sr_codes as codes
from cadx.reports.instance import item, reference
from cadx.reports.sr_codes import dcm, own, sct
from cadx.reports.sr_items import (
    CONTAINS,
    MODIFIER,
    PROPERTY,
    code_item,
    container,
    content,
    date_item,
    length_item,
    moment_item,
    text_item,
)

_ILLUSTRATION = dcm("121080", "Best illustration of finding")
_IDENTIFIER = dcm("121151", "Lesion Identifier")
# Graphic Data has a 16-bit length.
_MOST_POINTS = 4000


def supplement(report: Report, exam_date: date | None, images: dict[int, Dataset]) -> Dataset | None:
    """Give the coded part, or None if the report names no side, without which the template allows none."""
    if not _sides(report):
        return None
    findings = [_finding(report, index, exam_date, images) for index in range(len(report.lesions))]
    if report.overall is Category.NEGATIVE and not (findings or report.benign_findings.strip()):
        findings = [code_item(CONTAINS, codes.FINDING, sct("169254007", "Ultrasound scan normal"))]
    parts = [_procedure(report)]
    if findings:
        parts.append(container(dcm("121070", "Findings"), [_procedure(report), *findings]))
    if overall := list(_overall(report, exam_date)):
        parts.append(container(codes.OVERALL, overall))
    return container(dcm("111414", "Supplementary Data"), [*parts, *_about_the_study(report)])


def _sides(report: Report) -> set[Side]:
    """Give the breasts examined or, where there is none, the sides that the report speaks of."""
    axillae = {side for side, axilla in report.axillae.items() if axilla is Axilla.NORMAL}
    return set(report.breasts) or axillae | {lesion.side for lesion in report.lesions if lesion.side}


def _procedure(report: Report) -> Dataset:
    side, *other = _sides(report)
    details = [code_item(MODIFIER, dcm("111464", "Procedure Modifier"), dcm("111127", "Targeted"))] * report.targeted
    details.append(_side(None if other else side))
    if report.indication:
        reason = dcm("111401", "Reason for procedure")
        details.append(code_item(PROPERTY, reason, codes.INDICATIONS[report.indication]))
    if not report.breasts:
        details.append(_own_term(PROPERTY, "Breasts examined", str(report.examined)))
    return code_item(CONTAINS, codes.PROCEDURE, sct("47079000", "Ultrasonography of breast"), details)


def _about_the_study(report: Report) -> Iterator[Dataset]:
    yield _own_term(CONTAINS, "BI-RADS edition", report.lexicon.title)
    if report.composition:
        # Not in TID 4205, which demands a mammographic density.
        yield _term(CONTAINS, "composition", "Tissue composition", report.composition)
    yield from _terms(CONTAINS, report.lexicon.of_study(report.overall), report.descriptors)
    for side in Side:
        if any(lesion.in_axilla and lesion.side is side for lesion in report.lesions):
            yield _own_term(CONTAINS, f"{side.title()} axilla", "see the findings")
        elif side in report.axillae:
            yield _own_term(CONTAINS, f"{side.title()} axilla", report.axillae[side])
    numbers = {lesion.track: str(count) for count, lesion in enumerate(report.lesions, 1)}
    for separation in report.separations:
        pair = [text_item(PROPERTY, _IDENTIFIER, numbers[track]) for track in separation.tracks]
        yield length_item(CONTAINS, own("Distance between lesions"), separation.mm, pair)
    if told := report.told:
        yield text_item(CONTAINS, own("Result told to"), told.to, [moment_item(PROPERTY, own("Told at"), told.at)])
    # Where the reader's words and the fields differ, her words count.
    yield from (_own_term(CONTAINS, "Section in the reader's own words", heading) for heading in report.rewordings)


def _overall(report: Report, exam_date: date | None) -> Iterator[Dataset]:
    if report.overall is None or report.advice is None:
        return
    deciding = [lesion for lesion in report.lesions if lesion.advice is report.advice]
    # A study with no lesion is advised on as one bare lesion would be.
    deciding = deciding or [Lesion(category=report.overall, management=report.advice)]
    yield from _assessment(CONTAINS, report.overall, deciding, report, exam_date)


def _assessment(
    relationship: str, category: Category, advised: list[Lesion], report: Report, exam_date: date | None
) -> Iterator[Dataset]:
    yield code_item(relationship, dcm("111005", "Assessment Category"), codes.CATEGORIES[category])
    follow_ups = dict.fromkeys(code for lesion in advised for code in _follow_ups(lesion, report, exam_date))
    yield from (code_item(relationship, dcm("111053", "Recommended Follow-up"), code) for code in follow_ups)
    if due := min(filter(None, (lesion.recheck_due(exam_date) for lesion in advised if report.lesions)), default=None):
        yield date_item(relationship, dcm("111054", "Recommended Follow-up Date"), due)
    # The standard's codes say more or less than this, so it is also given as the reader chose it.
    yield _own_term(relationship, "Management", str(advised[0].advice))
    biopsies = dict.fromkeys(lesion.biopsy for lesion in advised if lesion.advice is Management.BIOPSY)
    yield from (_own_term(relationship, "Kind of biopsy", biopsy) for biopsy in biopsies if biopsy)


def _follow_ups(lesion: Lesion, report: Report, exam_date: date | None) -> Iterator[Code]:
    """Give the codes of CID 6028 that are true of the advice. Some name a category or an interval, so none may fit."""
    match lesion.advice:
        case Management.ROUTINE:
            yield dcm("111140", "Normal interval follow-up")
        case Management.MORE_IMAGING:
            needs = report.descriptors.get("needs", ()) if report.overall is Category.INCOMPLETE else ()
            yield from [codes.NEEDS[need] for need in needs if need in codes.NEEDS] or [codes.NEEDS["more imaging"]]
        case Management.RECHECK:
            due = lesion.recheck_due(exam_date)
            if due and exam_date and due < add_months(exam_date, 12):
                yield dcm("111142", "Follow-up at short interval (1-11 months)")
        case Management.BIOPSY | Management.TREATMENT if lesion.category is Category.HIGHLY_SUGGESTIVE:
            yield dcm("111149", "Highly suggestive of malignancy - take appropriate action")
        case Management.BIOPSY:
            yield dcm("111143", "Biopsy should be considered")
        case Management.TREATMENT if lesion.category is Category.PROVEN:
            yield dcm("111122", "Known biopsy proven malignancy - take appropriate action")
    if lesion.advice is Management.BIOPSY and lesion.biopsy is Biopsy.CORE:
        yield dcm("111145", "Histology using core biopsy")


def _finding(report: Report, index: int, exam_date: date | None, images: dict[int, Dataset]) -> Dataset:
    lesion = report.lesions[index]
    details = [text_item("HAS OBS CONTEXT", _IDENTIFIER, str(index + 1))]
    if lesion.side:
        details.append(_side(lesion.side))
    if lesion.category:
        details += _assessment(PROPERTY, lesion.category, [lesion], report, exam_date)
    details += [*_place(lesion), *_sizes(lesion), *_terms(PROPERTY, report.lexicon.of(lesion.kind), lesion.descriptors)]
    details += _distances(lesion)
    # Mass is the kind that a lesion has until the reader says otherwise, so by itself it is not her word.
    if lesion.kind is not Kind.MASS or (lesion.descriptors and "special" not in lesion.descriptors):
        details.append(_own_term(PROPERTY, "Kind of finding", lesion.kind))
    details += (_illustration(key, images[key.image]) for key in lesion.key_images if key.image in images)
    return code_item(CONTAINS, codes.FINDING, _what(lesion), details)


def _what(lesion: Lesion) -> Code:
    if lesion.is_node:
        return codes.NODES.get("axillary" if lesion.in_axilla else lesion.station, codes.NODES[None])
    return codes.SPECIAL_CASES.get(lesion.descriptors.get("special", ("",))[0], codes.REGION)


def _place(lesion: Lesion) -> Iterator[Dataset]:
    """Give the place. The template has room for one clock position or region, so a second is a term of our own."""
    place = "axilla" if lesion.in_axilla else lesion.clock or lesion.area
    if place in codes.PLACES:
        yield code_item(PROPERTY, dcm("111014", "Clockface or region"), codes.PLACES[place])
    if quadrant := codes.QUADRANTS.get(lesion.area or lesion.quadrant if lesion.in_breast else None):
        yield code_item(PROPERTY, dcm("111048", "Quadrant location"), quadrant)
    elif lesion.area and lesion.area != place:
        yield _own_term(PROPERTY, "Region", lesion.area)


def _sizes(lesion: Lesion) -> Iterator[Dataset]:
    sizes = sorted(filter(None, lesion.size_mm), reverse=True)
    # One size may be any axis: of a node it is often the short one.
    first = sct("103339001", "Long axis") if len(sizes) > 1 else sct("81827009", "Diameter")
    for rank, size in enumerate(sizes):
        yield length_item(PROPERTY, sct("131189007", "Perpendicular Axis") if rank else first, size)
    if lesion.by_readers_scale:
        yield _own_term(PROPERTY, "Scale", "Set by the reader")


def _distances(lesion: Lesion) -> Iterator[Dataset]:
    if lesion.distance_cm is not None:
        yield length_item(PROPERTY, dcm("121242", "Distance from nipple"), lesion.distance_cm * 10)
    if lesion.skin_mm is not None:
        yield length_item(PROPERTY, dcm("121243", "Distance from skin"), lesion.skin_mm)
    if lesion.cortex_mm and lesion.is_node:
        yield length_item(PROPERTY, own("Cortical thickness"), lesion.cortex_mm)


def _terms(relationship: str, descriptors: Iterable[Descriptor], terms: Terms) -> Iterator[Dataset]:
    """Give each term that was chosen, those of the template first and in its order. Not assessed gives nothing."""
    rank = {name: place for place, name in enumerate(codes.DESCRIPTORS)}
    for descriptor in sorted(descriptors, key=lambda descriptor: rank.get(descriptor.name, len(rank))):
        for value in terms.get(descriptor.name, ()):
            yield _term(relationship, descriptor.name, descriptor.label, value)


def _term(relationship: str, name: str, label: str, value: str) -> Dataset:
    if name in codes.DESCRIPTORS and value in (standard := codes.DESCRIPTORS[name])[1]:
        return code_item(relationship, standard[0], standard[1][value])
    return _own_term(relationship, label, value)


def _own_term(relationship: str, label: str, value: str) -> Dataset:
    """Code a term that the standard lacks. Its name is ours too, since a standard name allows only its own values."""
    return code_item(relationship, own(label), own(value))


def _side(side: Side | None) -> Dataset:
    return code_item(MODIFIER, sct("272741003", "Laterality"), codes.SIDES[side])


def _illustration(key_image: KeyImage, header: Dataset) -> Dataset:
    image = reference(header)
    if (number(header, "NumberOfFrames") or 1) > 1:
        image.ReferencedFrameNumber = key_image.frame + 1
    outline = key_image.contour[:: 1 + len(key_image.contour) // _MOST_POINTS]
    if not outline and (box := key_image.box):
        outline = ((box.x, box.y), (box.right, box.y), (box.right, box.bottom), (box.x, box.bottom))
    if not outline:
        return content("INFERRED FROM", "IMAGE", _ILLUSTRATION, ReferencedSOPSequence=[image])
    source = item(RelationshipType="SELECTED FROM", ValueType="IMAGE", ReferencedSOPSequence=[image])
    points = [float(value) for point in (*outline, outline[0]) for value in point]
    return content("INFERRED FROM", "SCOORD", _ILLUSTRATION, [source], GraphicType="POLYLINE", GraphicData=points)
