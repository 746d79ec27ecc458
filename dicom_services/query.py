"""Search an archive by C-FIND."""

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
_KEY_LETTERS = 64


@dataclass(frozen=True)
class Found:
    studies: list[StudyHeader]
    # There may be more: the archive, or our own limit, stopped the search.
    cut_short: bool


@dataclass(frozen=True)
class Instance:
    uid: str
    series_uid: str
    # Not every archive says.
    sop_class: str


@dataclass(frozen=True)
class Answers:
    rows: list[Dataset]
    # The final status, or None where we stopped listening.
    code: int | None


def identifier(level: str, **keys: str) -> Dataset:
    dataset = Dataset()
    dataset.QueryRetrieveLevel = level
    for keyword, value in keys.items():
        setattr(dataset, keyword, value)
    return dataset


def ask(requested: RequestedAssociation, level: str, most: int = 100_000, /, **keys: str) -> Answers:
    question = identifier(level, **keys)
    question.SpecificCharacterSet = _character_set(requested.archive, "".join(keys.values()))
    rows: list[Dataset] = []
    stopped = False
    for status, row in requested.association.send_c_find(question, FIND):
        code = requested.code(status, "C-FIND")
        if code not in PENDING or stopped:
            continue
        if row is None:
            raise ArchiveError(f"{requested.archive.name}: an answer to C-FIND is malformed.")
        if stopped := len(rows) == most:
            requested.association.send_c_cancel(1, query_model=FIND)
        else:
            rows.append(_decoded(row, requested.archive))
    return Answers(rows, None if stopped else code)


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


def _decoded(row: Dataset, archive: Archive) -> Dataset:
    if not row.get("SpecificCharacterSet") and archive.character_set != "default":
        implicit, little = row.original_encoding
        row.set_original_encoding(implicit, little, convert_encodings(archive.character_set.split("\\")))
    return row


def series_of(requested: RequestedAssociation, study_uid: str) -> Answers:
    return ask(requested, "SERIES", StudyInstanceUID=study_uid, SeriesInstanceUID="", Modality="")


def instances_of(requested: RequestedAssociation, study_uid: str, series_uid: str, **more_keys: str) -> list[Dataset]:
    keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": series_uid, "SOPInstanceUID": ""}
    return ask(requested, "IMAGE", **keys, **more_keys).rows


def held_instances(archive: Archive, study_uid: str, series_uids: Iterable[str], progress: Progress) -> set[str]:
    """The SOP Instance UIDs that the archive lists, and does not call unavailable."""
    with associated(archive, "C-FIND", [plain_context(FIND)], progress) as requested:
        rows = [
            row for series in series_uids for row in instances_of(requested, study_uid, series, InstanceAvailability="")
        ]
    return {text(row, "SOPInstanceUID") for row in rows if text(row, "InstanceAvailability") != "UNAVAILABLE"}


def instances(archive: Archive, study_uid: str, progress: Progress) -> list[Instance] | None:
    """List a study's instances, or give None if the archive does not list them to the end."""
    with associated(archive, "C-FIND", [plain_context(FIND)], progress) as requested:
        return list_instances(requested, study_uid)


def list_instances(requested: RequestedAssociation, study_uid: str) -> list[Instance] | None:
    series, found = series_of(requested, study_uid), []
    for row in series.rows if series.code == 0 else ():
        keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": text(row, "SeriesInstanceUID")}
        said = ask(requested, "IMAGE", **keys, SOPInstanceUID="", SOPClassUID="")
        if said.code != 0 or not said.rows:
            return None
        found += [
            Instance(text(one, "SOPInstanceUID"), keys["SeriesInstanceUID"], text(one, "SOPClassUID"))
            for one in said.rows
        ]
    return found if series.code == 0 and all(instance.uid for instance in found) else None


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
    studies: dict[str, StudyHeader] = {}
    cut_short = False
    progress.report(activity)
    with associated(archive, "C-FIND", [plain_context(FIND)], progress) as requested:
        for name in name_keys(query.name):
            said = ask(requested, "STUDY", archive.answer_limit, PatientName=name, **keys)
            if said.code != 0 and not said.rows:
                raise ArchiveError(
                    f"{archive.name}: C-FIND failed with status 0x{said.code:04X}. Narrow the search, or ask the PACS "
                    f"administrator to allow queries from {requested.registration}."
                )
            found = [read_study(row) for row in said.rows]
            studies |= {study.uid: study for study in found if study.uid and answers(study, query)}
            cut_short = cut_short or said.code != 0 or len(found) == archive.answer_limit
            ignores_case = any(answers(study, query) and not fits(study.patient.name, name) for study in found)
            if ignores_case:
                break
        if query.modality:
            for study in progress.track(activity, [study for study in studies.values() if not study.modalities]):
                modalities = {text(row, "Modality") for row in series_of(requested, study.uid).rows} - {""}
                studies[study.uid] = replace(study, modalities=tuple(sorted(modalities)))
    matches = [study for study in studies.values() if answers(study, query)]
    matches.sort(key=lambda study: (str(study.date or ""), study.time, study.uid), reverse=True)
    return Found(matches, cut_short)
