"""Ask an archive how it now files the studies that it was once asked for, and what they hold."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cadx.dicom_services.association import RequestedAssociation, associated
from cadx.dicom_services.contexts import FIND, VERIFICATION, plain_context, retrieval_of
from cadx.dicom_services.query import ask, instances_of, series_of
from cadx.domain.archive import Archive
from cadx.domain.progress import Progress
from cadx.domain.study import StudyHeader
from cadx.imaging.dicom_file import text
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
_DETAILS = (
    "InstanceNumber",
    "Rows",
    "Columns",
    "ImageLaterality",
    "ContentDate",
    "ContentTime",
    "InstanceCreationDate",
    "InstanceCreationTime",
    "ImageComments",
)
_MOST_ANSWERS = 50
_UID = re.compile(r"[0-9A-Za-z._-]{1,128}")


@dataclass(frozen=True)
class Instance:
    uid: str
    series_uid: str
    # Not every archive says.
    sop_class: str
    # What else the archive says of it, by keyword, which may show that it was replaced.
    details: Mapping[str, str]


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


def instances(archive: Archive, study_uid: str, progress: Progress) -> list[Instance] | None:
    """List a study's instances, or give None if the archive does not list them to the end."""
    with associated(archive, "C-FIND", [plain_context(FIND), plain_context(retrieval_of(archive))], progress) as asked:
        return _instances(asked, study_uid) if asked.accepts(FIND) else None


def _instances(requested: RequestedAssociation, study_uid: str) -> list[Instance] | None:
    listed, found = series_of(requested, study_uid), []
    for series in listed.rows if listed.code == 0 else ():
        series_uid = text(series, "SeriesInstanceUID")
        said = instances_of(requested, study_uid, series_uid, SOPClassUID="", **dict.fromkeys(_DETAILS, ""))
        if said.code != 0 or not said.rows:
            return None
        for row in said.rows:
            details = {keyword: text(row, keyword) for keyword in _DETAILS} | {"Laterality": text(series, "Laterality")}
            stated = {keyword: value for keyword, value in details.items() if value}
            found.append(Instance(text(row, "SOPInstanceUID"), series_uid, text(row, "SOPClassUID"), stated))
    return found if listed.code == 0 and all(instance.uid for instance in found) else None
