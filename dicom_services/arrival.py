"""Hand the instances of one study to their keeper, and keep the count."""

import io
import math
import time
from collections import Counter
from dataclasses import dataclass
from typing import BinaryIO, cast

from pynetdicom import evt
from pynetdicom.dimse_primitives import C_STORE

from cadx.dicom_services.keeper import Keeper
from cadx.domain.errors import CadxError
from cadx.imaging.dicom_file import DicomFile, file_start, read_dicom, text
from cadx.imaging.joined import Joined, Span
from cadx.imaging.spool import Spool

SUCCESS, NOT_AUTHORISED, OUT_OF_RESOURCES, NOT_UNDERSTOOD = 0x0000, 0x0124, 0xA700, 0xC000
_MOST_REPEATS = 100


@dataclass(frozen=True)
class Transfer:
    expected: int | None
    # Distinct instances that the sink took.
    received: int
    # Empty only if the study is known to be whole.
    failures: list[str]


class Arrival:
    def __init__(self, study_uid: str, keeper: Keeper) -> None:
        self.study_uid, self._keeper = study_uid, keeper
        # The UID of each instance that came, kept or not, with how often it did.
        self.offered: Counter[str] = Counter()
        # Why instances could not be read.
        self.faults: Counter[str] = Counter()
        self._is_holding_back = False
        self._last_active = 0.0

    def last_active(self) -> float:
        """Return when the archive was last heard. Time that it waits for us is not its silence."""
        return time.monotonic() if self._is_holding_back else self._last_active

    def touch(self) -> None:
        self._last_active = time.monotonic()

    def note(self, uid: str) -> None:
        self.offered[uid] += 1
        self.touch()

    @property
    def expected(self) -> int | None:
        return self._keeper.expected

    @property
    def is_answered(self) -> bool:
        """Whether as many instances came as the archive promised, kept or not."""
        return self.offered.total() >= (self.expected or math.inf)

    @property
    def is_looping(self) -> bool:
        """Whether the archive sends the same instances again and again."""
        return self.offered.total() > len(self.offered) + (self.expected or 0) + _MOST_REPEATS

    def expect(self, count: int | None) -> None:
        self._keeper.expected = max(self.expected or 0, count or 0) or None

    def take(self, file: DicomFile, uid: str) -> int:
        self._is_holding_back = True
        is_taken = self._keeper.put(file)
        self.note(uid)
        self._is_holding_back = False
        return SUCCESS if is_taken else OUT_OF_RESOURCES


def deliver(event: evt.Event, awaited: list[Arrival]) -> int:
    """Hand a C-STORE's instance to the study that awaits it, and return the status to answer with."""
    uid = str(cast(C_STORE, event.request).AffectedSOPInstanceUID)
    try:
        file = read_dicom(_as_file(event))
    except CadxError as error:
        status, fault = NOT_UNDERSTOOD, str(error)
    else:
        for arrival in awaited:
            if arrival.study_uid == text(file.header, "StudyInstanceUID"):
                return arrival.take(file, uid)
        status, fault = NOT_AUTHORISED, ""
    # With several studies on their way, the count shows which one lacks it.
    if fault and len(awaited) == 1:
        awaited[0].faults[fault] += 1
        awaited[0].note(uid)
    return status


def _as_file(event: evt.Event) -> BinaryIO:
    """The received bytes behind a file header, without a copy of them."""
    request = cast(C_STORE, event.request)
    uids = {2: request.AffectedSOPClassUID, 3: request.AffectedSOPInstanceUID, 0x10: event.context.transfer_syntax}
    head = file_start({element: str(uid) for element, uid in uids.items()})
    body = cast(Spool, request.DataSet).reader()
    size = body.seek(0, io.SEEK_END)
    return io.BufferedReader(Joined([(io.BytesIO(head), Span(0, len(head))), (body, Span(0, size))]))
