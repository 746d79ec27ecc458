"""Take images out of a study, and tell its reader. These check no right: the use case that calls them does."""

from contextlib import suppress

from pydicom.uid import ComprehensiveSRStorage, EncapsulatedPDFStorage

from cadx.app.studies import filing
from cadx.app.studies.stored import original_header
from cadx.domain.errors import BadInputError
from cadx.domain.filing import NOTED, Change, Kind
from cadx.domain.report import Status
from cadx.domain.study import Image
from cadx.imaging.rejection import NOTE_CLASS, rejected_uids
from cadx.storage.errors import UnreadableError
from cadx.storage.records import accounts, corrections, images, reports, studies
from cadx.storage.store import Store


def retire(store: Store, image: Image, why: Kind, login: str, *, told: bool = True) -> None:
    """Take an image out of its study. It keeps its file and its marks, for the reports that were signed on it."""
    with store.transaction():
        filing.keep_as_signed(store, studies.get(store, image.study))
        if images.retire(store, image, why):
            tell(store, image, why, login, told=told)


def bring_back(store: Store, image: Image, login: str) -> None:
    """Put a retired image back. If no reader has taken note that it had gone, there is nothing to tell."""
    with store.transaction():
        if not images.bring_back(store, image):
            return
        unnoted = [one for one in corrections.unsettled(store, image.study, NOTED) if one.change.image == image.id]
        for correction in unnoted:
            corrections.remove(store, correction)
        tell(store, image, Kind.RETURNED, login, told=not unnoted)


def tell(store: Store, image: Image, kind: Kind, login: str, *, told: bool = True) -> None:
    """Record a correction of an image. Unless it is to be `told`, it needs no reader's note."""
    subject = f"The image with Instance Number {image.number}" if image.frames else "A document"
    change = Change(
        image=image.id, subject=subject, under_report=studies.get(store, image.study).status is not Status.UNREAD
    )
    corrections.add(store, image.study, kind, change, settled_by=None if told else login)
    accounts.log(store, login, "took a correction", image.study, f"image {image.id} {kind}")


def rejected_by(store: Store, held: list[Image]) -> set[str]:
    """List the UIDs that the rejection notes among some images reject."""
    rejected: set[str] = set()
    for note in (image for image in held if image.sop_class == NOTE_CLASS and not image.retired):
        with suppress(BadInputError, UnreadableError):
            rejected |= rejected_uids(original_header(store, note)) - {note.uid}
    return rejected


def own_uids(store: Store, study: int) -> set[str]:
    """List the UIDs of the objects that our reports on a study put into an archive."""
    versions = reports.state(store, study).versions
    if not versions:
        return set()
    # It loads the standard's code tables, which a retrieve otherwise has no use for.
    from cadx.reports.instance import names_of

    classes = (ComprehensiveSRStorage, EncapsulatedPDFStorage, NOTE_CLASS)
    return {names_of(version, sop_class).SOPInstanceUID for version in versions for sop_class in classes}
