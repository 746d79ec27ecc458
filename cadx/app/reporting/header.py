"""The clinical history, as the order put it into the images' headers. This checks no right."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.sequence import Sequence as Items

from cadx.app.studies.stored import original_header
from cadx.domain.errors import BadInputError
from cadx.domain.study import Image, folded
from cadx.imaging.dicom_file import malformed_as_error
from cadx.reports.wording import ended
from cadx.storage.errors import UnreadableError
from cadx.storage.store import Store

_KEYWORDS = (
    "ReasonForTheRequestedProcedure",
    "ReasonForRequestedProcedureCodeSequence",
    "RequestAttributesSequence",
    "ReasonForStudy",
    "ReasonForVisit",
    "AdmittingDiagnosesDescription",
    "AdmittingDiagnosesCodeSequence",
    "AdditionalPatientHistory",
    "CodeMeaning",
)
_SAYS_NOTHING = ("", "none", "unknown", "n a", "na", "null", "not specified")
# A scanner repeats the order in every image, so one of each of the first series is enough.
_MOST_SERIES = 4
_LONGEST = 10_240


def clinical_history(store: Store, pictures: Sequence[Image]) -> str:
    said: dict[str, str] = {}
    for image in list({image.series_uid: image for image in pictures}.values())[:_MOST_SERIES]:
        with suppress(UnreadableError):
            for text in _texts(original_header(store, image)):
                said.setdefault(folded(text), text)
    return " ".join(ended(text) for words, text in said.items() if words not in _SAYS_NOTHING)[:_LONGEST]


def _texts(dataset: Dataset) -> Iterator[str]:
    for keyword in _KEYWORDS:
        value = None
        # A malformed history must not keep the study from opening.
        with suppress(BadInputError), malformed_as_error():
            value = dataset.get(keyword)
        for part in value if isinstance(value, Items | MultiValue) else [value]:
            if isinstance(part, Dataset):
                yield from _texts(part)
            elif isinstance(part, str):
                yield " ".join("".join(c if c >= " " else " " for c in part).split())
