"""Which SOP classes and transfer syntaxes are proposed and accepted."""

from collections.abc import Sequence

from pydicom import uid
from pydicom.uid import UID
from pynetdicom import build_context, register_uid
from pynetdicom.presentation import PresentationContext
from pynetdicom.service_class import ServiceClass, StorageServiceClass
from pynetdicom.sop_class import uid_to_service_class

from cadx.domain.archive import Archive
from cadx.imaging.syntaxes import NATIVE, PLUGINS, undecodable

VERIFICATION = UID("1.2.840.10008.1.1")
FIND, MOVE, GET = (UID(f"1.2.840.10008.5.1.4.1.2.2.{number}") for number in (1, 2, 3))
MOST_CONTEXTS = 128

_LOSSLESS = [uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless, uid.JPEGLosslessSV1, uid.JPEGLossless]
_UNALTERED = _LOSSLESS + NATIVE
# For C-GET from an archive that will not say what a study holds. The last two are retired ultrasound classes.
USUAL_CLASSES = [
    uid.UltrasoundImageStorage,
    uid.UltrasoundMultiFrameImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
    uid.BasicTextSRStorage,
    uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage,
    uid.EncapsulatedPDFStorage,
    uid.KeyObjectSelectionDocumentStorage,
    uid.GrayscaleSoftcopyPresentationStateStorage,
    UID("1.2.840.10008.5.1.4.1.1.6"),
    UID("1.2.840.10008.5.1.4.1.1.3"),
]


def retrieval_of(archive: Archive) -> UID:
    return MOVE if archive.method == "move" else GET


def plain_context(sop_class: UID) -> PresentationContext:
    return build_context(sop_class, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])


def get_contexts(classes: Sequence[UID]) -> list[PresentationContext]:
    """A context for each compression, so that the archive can send every instance as it is stored."""
    contexts = [plain_context(one) for one in (GET, *classes)]
    pictures = [one for one in classes if "Image" in one.name or one.is_private]
    clips = [one for one in pictures if "Multi-frame" in one.name or "Video" in one.name or one.is_private]
    contexts += [build_context(one, syntax) for syntax in PLUGINS for one in pictures]
    contexts += [build_context(one, syntax) for one in clips for syntax in uid.MPEGTransferSyntaxes]
    return contexts[:MOST_CONTEXTS]


def _best(offered: list[UID]) -> UID:
    """Choose one of the offered transfer syntaxes.

    Lossy only as the sender's own first choice: picked from further down, it could be made just for us.
    """
    usable = [syntax for syntax in offered if not undecodable(syntax)] or offered
    if usable[0] == offered[0] and usable[0] not in NATIVE:
        return usable[0]
    return next((syntax for syntax in _UNALTERED if syntax in usable), usable[0])


def accept_storage(proposed: list[PresentationContext]) -> list[PresentationContext]:
    """Narrows each proposed context to one syntax, and gives the contexts to support.

    Retired and private classes are taken too: without them the study could never be whole.
    """
    chosen: dict[UID, list[UID]] = {}
    for context in proposed:
        if not (context.abstract_syntax and context.transfer_syntax):
            continue
        sop_class, syntax = context.abstract_syntax, _best(context.transfer_syntax)
        context.transfer_syntax = [syntax]
        if uid_to_service_class(sop_class) is ServiceClass and sop_class.is_valid:
            register_uid(sop_class, "Storage_" + sop_class.replace(".", "_"), StorageServiceClass)
        if uid_to_service_class(sop_class) is StorageServiceClass or sop_class == VERIFICATION:
            chosen.setdefault(sop_class, []).append(syntax)
    # What cannot be shown is declined where the archive has another way to send it.
    return [
        build_context(sop_class, [syntax for syntax in syntaxes if not undecodable(syntax)] or [*syntaxes])
        for sop_class, syntaxes in chosen.items()
    ]
