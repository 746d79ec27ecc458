"""Search an archive by C-FIND."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pydicom import Dataset
from pydicom.charset import convert_encodings

from cadx.dicom_services.association import PENDING, RequestedAssociation, associated
from cadx.dicom_services.contexts import FIND, plain_context
from cadx.dicom_services.matching import answers, fits, name_keys
from cadx.domain.archive import Archive, Query
from cadx.domain.errors import ArchiveError, BadInputError
from cadx.domain.progress import Progress
from cadx.domain.study import StudyHeader
from cadx.imaging.character_sets import in_character_set
from cadx.imaging.dicom_file import text
from cadx.imaging.identity import read_study

_RETURN_KEYS = (
    "IssuerOfPatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyTime",
    "StudyDescription",
    "NumberOfStudyRelatedInstances",
)
_LOST_LETTERS = "The archive leaves some letters out of the names and IDs in this list. A retrieved study has them all."
_KEY_LETTERS = 64
_UID_KEYS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
# How long an archive has to obey a cancel, in seconds, and to end a search, in time-outs.
_CANCEL_SECONDS, _SEARCH_TIMEOUTS = 2, 10


@dataclass(frozen=True)
class Found:
    studies: list[StudyHeader]
    # There may be more: the archive, or our own limit, stopped the search.
    cut_short: bool
    # Answers that fit, but that nothing can be retrieved by.
    without_uid: int = 0
    # Whether some answers fit only without the letters that the archive cannot write.
    lost_letters: bool = False

    @property
    def notes(self) -> list[str]:
        return [_LOST_LETTERS] if self.lost_letters else []

    @property
    def warnings(self) -> list[str]:
        """Why the list may lack studies."""
        warnings = []
        if self.cut_short:
            warnings.append("The search was cut short, so there may be more studies.")
        if self.without_uid:
            warnings.append(
                f"{self.without_uid} of the archive's answers have no Study Instance UID, and are not listed."
            )
        return warnings


@dataclass(frozen=True)
class Answers:
    rows: list[Dataset]
    # The final status, or None where we stopped listening.
    code: int | None


def identifier(level: str, **keys: str) -> Dataset:
    dataset = Dataset()
    dataset.QueryRetrieveLevel = level
    for keyword, value in keys.items():
        setattr(dataset, keyword, value or None)
    return dataset


def ask(requested: RequestedAssociation, level: str, most: int = 100_000, /, **keys: str) -> Answers:
    """Ask one question. It is cancelled after `most` answers, or once they bring nothing new."""
    if requested.is_aborted:
        raise requested.lost("C-FIND")
    archive, question = requested.archive, identifier(level, **keys)
    question.SpecificCharacterSet = _character_set(archive, "".join(keys.values()))
    rows: list[Dataset] = []
    seen: set[tuple[str, ...]] = set()
    began = advanced = time.monotonic()
    responses = requested.association.send_c_find(question, FIND)
    for status, row in responses:
        if (code := requested.code(status, "C-FIND")) not in PENDING:
            return Answers(rows, code)
        if row is None:
            raise ArchiveError(f"{archive.name}: an answer to C-FIND is malformed.")
        moment = time.monotonic()
        if len(rows) == most or moment > min(advanced + archive.timeout, began + _SEARCH_TIMEOUTS * archive.timeout):
            break
        rows.append(in_character_set(row, archive.character_set))
        if (uids := tuple(text(row, keyword) for keyword in _UID_KEYS)) not in seen:
            seen.add(uids)
            advanced = moment
    _cancel(requested, responses)
    return Answers(rows, None)


def _cancel(requested: RequestedAssociation, responses: Iterable[tuple[Dataset, Dataset | None]]) -> None:
    """Stop a search. An archive that does not obey is hung up on."""
    requested.deadline = time.monotonic() + _CANCEL_SECONDS
    requested.association.send_c_cancel(1, query_model=FIND)
    for status, _ in responses:
        if "Status" not in status or time.monotonic() > requested.deadline:
            requested.abort()
            break
    requested.deadline = math.inf
    requested.progress.check()


def _character_set(archive: Archive, typed: str) -> list[str]:
    """Choose a query's Specific Character Set.

    Even when empty it is sent, since some archives name their answers' set only when asked.
    """
    if typed.isascii():
        return []
    terms = ("ISO_IR 192" if archive.character_set == "default" else archive.character_set).split("\\")
    encodings = convert_encodings(terms)
    if not all(any(letter.encode(encoding, "ignore") for encoding in encodings) for letter in typed):
        raise BadInputError(f"The search cannot be written in {archive.name}'s character set, {terms[-1]}.")
    return terms


def series_of(requested: RequestedAssociation, study_uid: str) -> Answers:
    return ask(requested, "SERIES", StudyInstanceUID=study_uid, SeriesInstanceUID="", Modality="", Laterality="")


def instances_of(requested: RequestedAssociation, study_uid: str, series_uid: str, **more_keys: str) -> Answers:
    keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": series_uid, "SOPInstanceUID": ""}
    return ask(requested, "IMAGE", **keys, **more_keys)


def held_instances(archive: Archive, study_uid: str, series_uids: Iterable[str], progress: Progress) -> set[str]:
    """The SOP Instance UIDs that the archive lists, and does not call unavailable."""
    with associated(archive, "C-FIND", [plain_context(FIND)], progress) as requested:
        rows = [
            row
            for series in series_uids
            for row in instances_of(requested, study_uid, series, InstanceAvailability="").rows
        ]
    return {text(row, "SOPInstanceUID") for row in rows if text(row, "InstanceAvailability") != "UNAVAILABLE"}


def body_parts(archive: Archive, study_uid: str, progress: Progress) -> list[str]:
    """What the study's series say that they show. Not every archive knows."""
    keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": "", "BodyPartExamined": "", "SeriesDescription": ""}
    with associated(archive, "C-FIND", [plain_context(FIND)], progress) as requested:
        rows = ask(requested, "SERIES", **keys).rows
    return [text(row, "BodyPartExamined") or text(row, "SeriesDescription") for row in rows]


def _keys(query: Query) -> dict[str, str]:
    for typed in (query.name, query.patient_id, query.accession, query.study_uid, query.modality):
        if len(typed) > _KEY_LETTERS or "\\" in typed or any(letter < " " for letter in typed.strip()):
            raise BadInputError(f"A search term has at most {_KEY_LETTERS} characters, on one line, and no backslash.")
    if not (query.study_uid + query.modality).isascii():
        raise BadInputError("A study UID or a modality has only ASCII characters.")
    since, until = (day.isoformat().replace("-", "") if day else "" for day in (query.since, query.until))
    return dict.fromkeys(_RETURN_KEYS, "") | {
        "PatientID": query.patient_id.strip(),
        "AccessionNumber": query.accession.strip(),
        "StudyInstanceUID": query.study_uid.strip(),
        "StudyDate": since if since == until else f"{since}-{until}",
        "ModalitiesInStudy": query.modality.strip().upper(),
    }


def find(archive: Archive, query: Query, progress: Progress) -> Found:
    keys, activity = _keys(query), f"Searching {archive.name}"
    # An archive that has corrected only some of a study's files lists it under both patients.
    studies: dict[tuple[str, str], StudyHeader] = {}
    cut_short, without_uid = False, 0
    progress.report(activity)
    with associated(archive, "C-FIND", [plain_context(FIND)], progress) as requested:
        for name in name_keys(query.name):
            said = ask(requested, "STUDY", archive.answer_limit, PatientName=name, **keys)
            if said.code is None and not said.rows:
                raise requested.stalled("C-FIND")
            if said.code != 0 and not said.rows:
                raise ArchiveError(
                    f"{archive.name}: C-FIND failed with status 0x{said.code:04X}. Narrow the search, or ask the PACS "
                    f"administrator to allow queries from {requested.registration}."
                )
            found = [study for row in said.rows if answers(study := read_study(row), query, _encodings(row))]
            studies |= {(study.uid, study.patient.patient_id): study for study in found if study.uid}
            without_uid = max(without_uid, sum(not study.uid for study in found))
            cut_short = cut_short or said.code != 0 or len(said.rows) == archive.answer_limit
            ignores_case = any(
                fits(study.patient.name.upper(), name.upper()) and not fits(study.patient.name, name) for study in found
            )
            if ignores_case or requested.is_aborted:
                break
        if query.modality and not requested.is_aborted:
            for study in progress.track(activity, [study for study in studies.values() if not study.modalities]):
                modalities = {text(row, "Modality") for row in series_of(requested, study.uid).rows} - {""}
                studies[study.uid, study.patient.patient_id] = replace(study, modalities=tuple(sorted(modalities)))
    matches = [study for study in studies.values() if answers(study, Query(modality=query.modality))]
    if without_uid and not matches:
        raise ArchiveError(
            f"{archive.name} found {without_uid} studies, but its answers have no Study Instance UID, so none can be "
            "retrieved. Ask the PACS administrator to return that key."
        )
    matches.sort(key=lambda study: (str(study.date or ""), study.time, study.uid), reverse=True)
    return Found(matches, cut_short, without_uid, not all(answers(study, query) for study in matches))


def _encodings(row: Dataset) -> list[str]:
    return convert_encodings(row.get("SpecificCharacterSet"))
