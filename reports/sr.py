"""A report as a DICOM Structured Report: Breast Imaging Report, TID 4200."""

import re
from collections.abc import Iterator, Sequence

from pydicom import Dataset, uid
from pydicom.sr.coding import Code

from cadx.domain.categories import Category, Management
from cadx.domain.lesion import KeyImage, Lesion
from cadx.domain.report import Report
from cadx.imaging.dicom_file import number
from cadx.reports import sr_codes as codes
from cadx.reports.document import Document
from cadx.reports.instance import can_be_referenced, coded, item, new_instance, reference, references, single_line
from cadx.reports.sr_codes import dcm, sct

_CONTAINS, _MODIFIER, _PROPERTY = "CONTAINS", "HAS CONCEPT MOD", "HAS PROPERTIES"
_ILLUSTRATION = dcm("121080", "Best illustration of finding")
# Graphic Data has a 16-bit length.
_MOST_POINTS = 4000


def as_sr(document: Document, evidence: dict[int, Dataset]) -> Dataset:
    """Render a signed report as an SR.

    `evidence` holds the original header of each of the study's images, by image id.
    """
    version = document.version
    dataset = new_instance(document, evidence, uid.ComprehensiveSRStorage, series=9000)
    dataset.Modality, dataset.CompletionFlag, dataset.PreliminaryFlag = "SR", "COMPLETE", "FINAL"
    dataset.ReferencedPerformedProcedureStepSequence, dataset.PerformedProcedureCodeSequence = [], []
    signer = single_line(re.sub("[=^]", " ", version.signer)) or "Not stated"
    dataset.VerifyingObserverSequence = [
        item(
            VerifyingObserverName=f"{single_line(signer, 63)}^",
            VerifyingObserverIdentificationCodeSequence=[],
            VerifyingOrganization=single_line(document.institution) or "Not stated",
            VerificationDateTime=f"{version.signed_at:%Y%m%d%H%M%S%z}",
        )
    ]
    images = {image: header for image, header in evidence.items() if can_be_referenced(header)}
    if images:
        dataset.CurrentRequestedProcedureEvidenceSequence = references(images.values(), dataset.StudyInstanceUID)
    dataset.ValueType, dataset.ContinuityOfContent = "CONTAINER", "SEPARATE"
    dataset.ContentTemplateSequence = [item(MappingResource="DCMR", TemplateIdentifier="4200")]
    language = dcm("121049", "Language of Content Item and Descendants")
    dataset.ContentSequence = [_code(_MODIFIER, language, Code("en", "RFC5646", "English")), _narrative(document)]
    # A withdrawal carries no finding or category for another system to act on.
    if not document.withdrawn:
        dataset.ContentSequence.append(_supplement(version.report, images))
    return dataset


def _narrative(document: Document) -> Dataset:
    parts = []
    for heading, words in filter(None, [document.notice, *(() if document.withdrawn else document.body)]):
        title, name = codes.SECTIONS.get(heading, codes.OTHER_SECTION)
        lines = "\r\n".join(re.sub(r"[\x00-\x1f\x7f]", " ", line) for line in words.splitlines())
        parts.append(_container(title, [_content(_CONTAINS, "TEXT", name, TextValue=lines)]))
    return _container(dcm("111412", "Narrative Summary"), parts)


def _supplement(report: Report, images: dict[int, Dataset]) -> Dataset:
    # The composition stays in the narrative: its section, TID 4205, demands a mammographic density.
    parts = [_procedure(report)]
    findings = [_finding(lesion, images) for lesion in report.lesions]
    if report.overall is Category.NEGATIVE and not findings:
        findings = [_code(_CONTAINS, codes.FINDING, sct("169254007", "Ultrasound scan normal"))]
    if findings:
        parts.append(_container(dcm("121070", "Findings"), [_procedure(report), *findings]))
    if assessment := _assessment(_CONTAINS, report.overall, report.advice):
        parts.append(_container(codes.OVERALL, assessment))
    return _container(dcm("111414", "Supplementary Data"), parts)


def _procedure(report: Report) -> Dataset:
    details = [_side(report.examined)]
    if report.indication:
        details.append(_code(_PROPERTY, dcm("111401", "Reason for procedure"), codes.INDICATIONS[report.indication]))
    return _code(_CONTAINS, codes.PROCEDURE, sct("47079000", "Ultrasonography of breast"), details)


def _side(side: str | None) -> Dataset:
    return _code(_MODIFIER, sct("272741003", "Laterality"), codes.SIDES[side])


def _assessment(relationship: str, category: Category | None, advice: Management | None) -> list[Dataset]:
    if category is None or advice is None:
        return []
    return [
        _code(relationship, dcm("111005", "Assessment Category"), codes.CATEGORIES[category]),
        _code(relationship, dcm("111053", "Recommended Follow-up"), codes.MANAGEMENT[advice]),
    ]


def _finding(lesion: Lesion, images: dict[int, Dataset]) -> Dataset:
    terms = lesion.descriptors.get("special") or lesion.descriptors.get("echo_pattern") or ("",)
    details = [
        *([_side(lesion.side)] if lesion.side else []),
        *_assessment(_PROPERTY, lesion.category, lesion.advice),
        *_properties(lesion),
        *(
            _illustration(key_image, images[key_image.image])
            for key_image in lesion.key_images
            if key_image.image in images
        ),
    ]
    return _code(_CONTAINS, codes.FINDING, codes.KINDS.get(terms[0], codes.REGION), details)


def _properties(lesion: Lesion) -> Iterator[Dataset]:
    if place := codes.PLACES.get(lesion.clock or lesion.area):
        yield _code(_PROPERTY, dcm("111014", "Clockface or region"), place)
    if quadrant := codes.QUADRANTS.get(lesion.quadrant):
        yield _code(_PROPERTY, dcm("111048", "Quadrant location"), quadrant)
    for rank, size in enumerate(sorted(filter(None, lesion.size_mm), reverse=True)):
        yield _length(sct("131189007", "Perpendicular Axis") if rank else sct("103339001", "Long axis"), size)
    for name, (concept, values) in codes.DESCRIPTORS.items():
        yield from (_code(_PROPERTY, concept, values[v]) for v in lesion.descriptors.get(name, ()) if v in values)
    if lesion.distance_cm is not None:
        yield _length(dcm("121242", "Distance from nipple"), lesion.distance_cm * 10)


def _length(name: Code, millimetres: float) -> Dataset:
    value = item(
        NumericValue=f"{round(millimetres, 1):g}", MeasurementUnitsCodeSequence=coded(Code("mm", "UCUM", "millimeter"))
    )
    return _content(_PROPERTY, "NUM", name, MeasuredValueSequence=[value])


def _illustration(key_image: KeyImage, header: Dataset) -> Dataset:
    image = reference(header)
    if (number(header, "NumberOfFrames") or 1) > 1:
        image.ReferencedFrameNumber = key_image.frame + 1
    outline = key_image.contour[:: 1 + len(key_image.contour) // _MOST_POINTS]
    if not outline and (box := key_image.box):
        outline = ((box.x, box.y), (box.right, box.y), (box.right, box.bottom), (box.x, box.bottom))
    if not outline:
        return _content("INFERRED FROM", "IMAGE", _ILLUSTRATION, ReferencedSOPSequence=[image])
    source = item(RelationshipType="SELECTED FROM", ValueType="IMAGE", ReferencedSOPSequence=[image])
    points = [float(value) for point in (*outline, outline[0]) for value in point]
    return _content("INFERRED FROM", "SCOORD", _ILLUSTRATION, [source], GraphicType="POLYLINE", GraphicData=points)


def _container(name: Code, children: Sequence[Dataset]) -> Dataset:
    return _content(_CONTAINS, "CONTAINER", name, children, ContinuityOfContent="SEPARATE")


def _code(relationship: str, name: Code, value: Code, children: Sequence[Dataset] = ()) -> Dataset:
    return _content(relationship, "CODE", name, children, ConceptCodeSequence=coded(value))


def _content(relationship: str, kind: str, name: Code, children: Sequence[Dataset] = (), **value: object) -> Dataset:
    content = item(RelationshipType=relationship, ValueType=kind, ConceptNameCodeSequence=coded(name), **value)
    if children:
        content.ContentSequence = list(children)
    return content
