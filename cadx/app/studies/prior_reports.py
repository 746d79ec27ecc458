"""What was reported on an earlier study: here, or else in the documents that came with its images."""

import datetime
from dataclasses import dataclass

from cadx.app.session import Session
from cadx.app.studies.stored import original_header
from cadx.domain.access import Right
from cadx.domain.errors import BadInputError, WorkspaceError
from cadx.domain.study import Image, Study
from cadx.imaging.archived_report import is_final_report, may_be_report, read_report
from cadx.imaging.picture import Array
from cadx.storage.records import images, reports, studies
from cadx.storage.store import Store

_MOST_DOCUMENTS = 12
_SCREEN_DPI = 110


@dataclass(frozen=True)
class PriorReport:
    heading: str
    text: str
    # The instance that holds it, if it is a PDF, whose pages can be shown.
    pdf: int | None = None


def reports_on(session: Session, study_id: int) -> list[PriorReport]:
    """List the study's reports. Ours stands alone, since what the archive holds is a copy or an older version of it."""
    session.require(Right.VIEW)
    store = session.store
    study = studies.get(store, study_id)
    session.log("viewed a prior's report", study_id)
    if version := reports.state(store, study_id).latest:
        by = f"{version.signer} on {version.signed_at.astimezone().date()}"
        if version.kind == "withdrawal":
            return [PriorReport(f"The report was withdrawn by {by}", version.reason)]
        # The conclusion leads, since the panel is small.
        lead = "Impression" if "Impression" in dict(version.sections) else "Assessment"
        sections = sorted(version.sections, key=lambda section: section[0] != lead)
        return [PriorReport(f"Signed by {by}", "\n".join(f"{title}: {body}" for title, body in sections))]
    ranked = sorted((_read(store, study, image) for image in _documents(store, study_id)), key=lambda one: one[0])
    return [report for _, report in reversed(ranked)]


def pages_of(session: Session, image_id: int) -> list[Array]:
    """Draw the pages of a PDF that came with a study."""
    from cadx.imaging.paper import pdf_pages

    session.require(Right.VIEW)
    header = original_header(session.store, images.get(session.store, image_id))
    return pdf_pages(header.get("EncapsulatedDocument") or b"", _SCREEN_DPI)


def has_final_report(store: Store, study: int) -> bool:
    return any(is_final_report(original_header(store, image)) for image in _documents(store, study))


def _documents(store: Store, study: int) -> list[Image]:
    return [image for image in images.of_study(store, study) if may_be_report(image.sop_class)][-_MOST_DOCUMENTS:]


def _read(store: Store, study: Study, image: Image) -> tuple[tuple[bool, datetime.date, str], PriorReport]:
    """Gives the document behind its rank, by which final reports, and the newest of them, come first."""
    source = f"from {study.archive}" if study.archive else "imported"
    try:
        header = original_header(store, image)
        report = read_report(header)
    except (BadInputError, WorkspaceError) as error:
        return (False, datetime.date.min, ""), PriorReport(f"A document, {source}, cannot be read", str(error))
    facts = [report.title, report.date, source, "NOT VERIFIED" * report.is_preliminary]
    text = report.text or ("It holds no text. Open its pages." if report.is_pdf else "It holds no text.")
    shown = PriorReport(", ".join(map(str, filter(None, facts))), text, image.id if report.is_pdf else None)
    return (is_final_report(header), report.date or datetime.date.min, report.time), shown
