"""Ask an archive how it now files the studies that it was once asked for."""

import re
from collections.abc import Sequence

from cadx.dicom_services.association import associated
from cadx.dicom_services.contexts import FIND, VERIFICATION, plain_context
from cadx.dicom_services.query import ask
from cadx.domain.archive import Archive
from cadx.domain.progress import Progress
from cadx.domain.study import StudyHeader
from cadx.imaging.identity import read_study

_RETURN_KEYS = (
    "PatientName",
    "PatientID",
    "IssuerOfPatientID",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyDate",
    "StudyTime",
    "NumberOfStudyRelatedInstances",
)
_MOST_ANSWERS = 50
_UID = re.compile(r"[0-9A-Za-z._-]{1,128}")


def listings(archive: Archive, study_uids: Sequence[str], progress: Progress) -> dict[str, list[StudyHeader]] | None:
    """Give every answer for each Study UID, since an archive can have one UID under two patients.

    A study that it lacks has no answers, and one that it would not answer for is left out. None means that it offers no
    C-FIND.
    """
    found = {}
    # With Verification, an archive that only stores still accepts the association.
    with associated(archive, "C-FIND", [plain_context(FIND), plain_context(VERIFICATION)], progress) as requested:
        if not requested.accepts(FIND):
            return None
        # A wildcard would ask for the whole archive.
        for uid in filter(_UID.fullmatch, study_uids):
            said = ask(requested, "STUDY", _MOST_ANSWERS, StudyInstanceUID=uid, **dict.fromkeys(_RETURN_KEYS, ""))
            headers = [header for header in map(read_study, said.rows) if header.uid == uid]
            if headers or said.code == 0:
                found[uid] = headers
    return found
