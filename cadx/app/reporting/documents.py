"""A signed report as text, JSON, PDF or DICOM."""

import io
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydicom import Dataset

from cadx.app.session import Session
from cadx.app.studies.stored import original_header, stored_file
from cadx.domain.access import Right
from cadx.domain.errors import BadInputError, CadxError, NotFoundError, describe
from cadx.domain.progress import Progress
from cadx.durable import whole_file
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.picture import Array
from cadx.reports.document import Document, as_json, as_text
from cadx.storage.errors import UnreadableError
from cadx.storage.records import images, reports, studies

SUFFIXES = {"pdf": ".pdf", "sr": ".dcm", "json": ".json", "txt": ".txt"}


def read(session: Session, study: int, version: int | None = None) -> str:
    """Give a report as text: its latest version, unless one is named."""
    document = _document(session, study, version)
    session.log("viewed a report", study)
    return as_text(document)


def render(session: Session, study: int, form: str) -> bytes:
    if form not in SUFFIXES:
        raise BadInputError(f"The format must be one of: {', '.join(SUFFIXES)}.")
    document = _document(session, study, None)
    session.log("exported a report", study, form)
    if form == "pdf":
        return _pdf(session, document)
    if form == "sr":
        from cadx.reports.sr import as_sr

        stream = io.BytesIO()
        as_sr(document, _evidence(session, study)).save_as(stream, enforce_file_format=True)
        return stream.getvalue()
    return (as_text if form == "txt" else as_json)(document).encode()


def save(session: Session, study: int, form: str, path: Path) -> None:
    _check_place(session, path)
    content = render(session, study, form)
    with whole_file(path) as file:
        file.write(content)


def save_all(session: Session, chosen: Sequence[int], form: str, folder: Path, progress: Progress) -> list[str]:
    """Write each report to a file, named by the study's number so that a listing shows no name. Give the failures."""
    _check_place(session, folder)
    failures = []
    for study in progress.track("Writing reports", chosen):
        try:
            save(session, study, form, folder / f"report-{study:06d}{SUFFIXES[form]}")
        except (CadxError, OSError) as error:
            failures.append(f"Study {study}: {describe(error)}")
    return failures


def _check_place(session: Session, path: Path) -> None:
    session.require(Right.VIEW)
    if session.store.contains(path):
        raise BadInputError(
            "Saved reports are not encrypted, so they cannot lie inside the workspace. Choose another folder."
        )


def dicom_objects(session: Session, study: int, version: int) -> list[Dataset]:
    """Make the SR and the encapsulated PDF, under the original patient and study."""
    from cadx.reports.encapsulated import as_encapsulated_pdf
    from cadx.reports.sr import as_sr

    document, evidence = _document(session, study, version), _evidence(session, study)
    return [as_sr(document, evidence), as_encapsulated_pdf(document, _pdf(session, document), evidence)]


def _document(session: Session, study_id: int, version: int | None) -> Document:
    session.require(Right.VIEW)
    study, versions = studies.get(session.store, study_id), reports.state(session.store, study_id).versions
    if not versions:
        raise NotFoundError(f"Study {study_id} has no signed report.")
    if version is not None and not 1 <= version <= len(versions):
        raise NotFoundError(f"The report of study {study_id} has no version {version}.")
    return Document(study, versions[:version], session.settings.institution)


def _evidence(session: Session, study: int) -> dict[int, Dataset]:
    evidence = {}
    for image in images.of_study(session.store, study):
        with suppress(UnreadableError):
            if image.frames:
                evidence[image.id] = original_header(session.store, image)
    return evidence


def _pdf(session: Session, document: Document) -> bytes:
    from cadx.reports.pdf import as_pdf

    frames: dict[tuple[int, int], Array] = {}
    for key_image in (key_image for lesion in document.version.report.lesions for key_image in lesion.key_images):
        # The report must still leave when a key image was dropped or is damaged; the PDF says that it is absent.
        with (
            suppress(NotFoundError, BadInputError, UnreadableError),
            stored_file(session.store, images.get(session.store, key_image.image)) as file,
        ):
            frames[key_image.image, key_image.frame] = DicomPicture(file).frame(key_image.frame)
    return as_pdf(document, frames)
