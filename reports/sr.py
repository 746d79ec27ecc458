"""A report as a DICOM Structured Report: Breast Imaging Report, TID 4200."""

import re

from pydicom import Dataset, uid
from pydicom.sr.coding import Code

from cadx.reports import sr_codes as codes
from cadx.reports.document import Document
from cadx.reports.instance import can_be_referenced, item, new_instance, references, single_line
from cadx.reports.sr_codes import dcm
from cadx.reports.sr_findings import supplement
from cadx.reports.sr_items import CONTAINS, MODIFIER, code_item, container, text_item


def as_sr(document: Document, evidence: dict[int, Dataset]) -> Dataset:
    """Render a signed report as an SR.

    `evidence` holds the original header of each image that the study had at signing, by image id.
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
    dataset.CodingSchemeIdentificationSequence = [
        item(CodingSchemeDesignator=codes.OWN_SCHEME, CodingSchemeName="cadx terms that have no standard code")
    ]
    dataset.ValueType, dataset.ContinuityOfContent = "CONTAINER", "SEPARATE"
    dataset.ContentTemplateSequence = [item(MappingResource="DCMR", TemplateIdentifier="4200")]
    language = dcm("121049", "Language of Content Item and Descendants")
    dataset.ContentSequence = [code_item(MODIFIER, language, Code("en", "RFC5646", "English")), _narrative(document)]
    # A withdrawal carries no finding or category for another system to act on.
    if not document.withdrawn and (coded := supplement(version.report, document.study.date, images)):
        dataset.ContentSequence.append(coded)
    return dataset


def _narrative(document: Document) -> Dataset:
    parts = []
    for heading, words in filter(None, [document.notice, *(() if document.withdrawn else document.body)]):
        title, name = codes.SECTIONS.get(heading, codes.SECTIONS["Findings"])
        # A section that DICOM has no title for keeps its own heading in its words.
        is_borrowed = heading not in codes.SECTIONS or heading in codes.BORROWED
        parts.append(container(title, [text_item(CONTAINS, name, f"{heading}: {words}" if is_borrowed else words)]))
    return container(dcm("111412", "Narrative Summary"), parts)
