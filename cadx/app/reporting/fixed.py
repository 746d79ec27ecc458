"""Make each document of a signed version once, from what was so at its signing, and keep it.

Signing records only the basis, which is quick and needs no image file or font, so it cannot cost the signature.
These check no right: the use case that calls them does.
"""

import datetime
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cadx.app.studies.stored import original_header, stored_file
from cadx.domain.errors import BadInputError, NotFoundError
from cadx.domain.report import Report, Version
from cadx.domain.study import Image, Patient, Study
from cadx.domain.value import Value
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.picture import Array
from cadx.reports.document import Document, as_json, as_text
from cadx.storage.errors import UnreadableError
from cadx.storage.records import documents, images, reports, studies
from cadx.storage.store import Store

# "pdf" is the Encapsulated PDF object, which holds the PDF.
FORMS = ("txt", "json", "sr", "pdf")
_BASIS = "basis"
# More than are signed between two rounds of delivery. An older version is rendered when it is asked for.
_LATEST = 50


class Basis(Value):
    """What a version's documents say that the version itself does not hold."""

    patient: Patient
    uid: str
    date: datetime.date | None
    accession: str
    institution: str
    # The pictures that the study had.
    images: tuple[int, ...]


def record_basis(store: Store, study: Study, versions: Sequence[Version], institution: str) -> None:
    """Record the basis of the last version, in the transaction that signs it. `study` is as it was just before."""
    # Signing ends the count of late images, which is all that tells an earlier version's pictures from later ones.
    for earlier in versions[:-1]:
        _basis(store, study, versions[:-1], earlier, institution)
    _keep_basis(store, study, versions[-1], institution, _pictures(store, study))


def unfinished(store: Store) -> list[tuple[int, int]]:
    """List the study and number of each lately signed version whose documents are not all made."""
    return documents.lacking(store, FORMS[-1], _BASIS, _LATEST)


def content(store: Store, study_id: int, number: int, form: str, institution: str) -> bytes:
    """Give a version's document, which is rendered only the first time.

    `institution` counts only for a version that was signed with no basis.
    """
    if (kept := documents.get(store, study_id, number, form)) is not None:
        return kept
    with store.transaction():
        study, versions = studies.get(store, study_id), reports.state(store, study_id).versions
        basis = _basis(store, study, versions, versions[number - 1], institution)
    as_signed = replace(study, patient=basis.patient, uid=basis.uid, date=basis.date, accession=basis.accession)
    rendered = _render(store, Document(as_signed, versions[:number], basis.institution), basis, form)
    return documents.keep_first(store, study_id, number, form, rendered)


def _basis(store: Store, study: Study, versions: Sequence[Version], version: Version, institution: str) -> Basis:
    """Give a version's basis. Releases up to 0.2 recorded none, so theirs is worked out at first use."""
    kept = documents.get(store, study.id, version.number, _BASIS)
    return Basis.parse(
        kept or _keep_basis(store, study, version, institution, _pictures_at(store, study, version, versions[-1]))
    )


def _keep_basis(store: Store, study: Study, version: Version, institution: str, pictures: list[Image]) -> bytes:
    basis = Basis(
        patient=study.patient,
        uid=study.uid,
        date=study.date,
        accession=study.accession,
        institution=institution,
        images=tuple(image.id for image in pictures),
    )
    return documents.keep_first(store, study.id, version.number, _BASIS, basis.model_dump_json().encode())


def _pictures(store: Store, study: Study) -> list[Image]:
    """List the study's pictures in the order of their arrival."""
    return sorted((image for image in images.of_study(store, study.id) if image.frames), key=lambda image: image.id)


def _pictures_at(store: Store, study: Study, version: Version, latest: Version) -> list[Image]:
    """Work out which pictures the study had when a version was signed.

    Those since the latest signing were counted. For others there is only the time of their files, which a restore
    resets, so it is believed only if the first file is older than the version.
    """
    pictures = _pictures(store, study)
    del pictures[max(0, len(pictures) - study.late_images) :]
    is_counted = version is latest and latest.kind != "withdrawal"
    if is_counted or not pictures or _written_after(store, pictures[0], version):
        return pictures
    shown = {key_image.image for lesion in version.report.lesions for key_image in lesion.key_images}
    while pictures[-1].id not in shown and _written_after(store, pictures[-1], version):
        pictures.pop()
    return pictures


def _written_after(store: Store, image: Image, version: Version) -> bool:
    with suppress(OSError):
        # A version's time is cut to the second.
        return bool(image.file and store.vault.path(image.file).stat().st_mtime >= version.signed_at.timestamp() + 1)
    return False


def _render(store: Store, document: Document, basis: Basis, form: str) -> bytes:
    if form in ("txt", "json"):
        return (as_text if form == "txt" else as_json)(document).encode()
    evidence = {}
    for image in images.of_study(store, document.study.id):
        with suppress(UnreadableError):
            if image.id in basis.images:
                evidence[image.id] = original_header(store, image)
    if form == "sr":
        from cadx.reports.sr import as_sr

        dataset = as_sr(document, evidence)
    else:
        from cadx.reports.encapsulated import as_encapsulated_pdf
        from cadx.reports.pdf import as_pdf

        dataset = as_encapsulated_pdf(document, as_pdf(document, _key_frames(store, document.version.report)), evidence)
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def _key_frames(store: Store, report: Report) -> dict[tuple[int, int], Array]:
    frames = {}
    for image, frame in {(key.image, key.frame) for lesion in report.lesions for key in lesion.key_images}:
        # The report must still leave when a key image is lost or damaged; the PDF says that it is absent.
        with (
            suppress(NotFoundError, BadInputError, UnreadableError),
            stored_file(store, images.get(store, image)) as file,
        ):
            frames[image, frame] = DicomPicture(file).frame(frame)
    return frames
