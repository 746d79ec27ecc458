"""C-MOVE and C-GET of one study, and the verdict on whether it is whole."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from pydicom import Dataset
from pydicom.uid import UID
from pynetdicom import build_role, evt

from cadx.dicom_services.arrival import Arrival, Sink, Transfer, deliver
from cadx.dicom_services.association import PENDING, RequestedAssociation, associated
from cadx.dicom_services.contexts import FIND, GET, MOVE, USUAL_CLASSES, get_contexts, plain_context
from cadx.dicom_services.query import ask, identifier, instances_of, series_of
from cadx.dicom_services.receiver import awaiting
from cadx.domain.archive import Archive
from cadx.domain.errors import ArchiveError
from cadx.domain.progress import Progress
from cadx.imaging.dicom_file import number, text

_COUNTS = [f"NumberOf{kind}Suboperations" for kind in ("Remaining", "Completed", "Failed", "Warning")]
_UNKNOWN_DESTINATION, _SOME_FAILED_OR_WARNED = 0xA801, 0xB000


@dataclass
class _Contents:
    """What the archive says of a study before it is asked to send it."""

    absent: bool = False
    count: int | None = None
    series: list[str] = field(default_factory=list)
    classes: list[UID] = field(default_factory=list)


def retrieve(archive: Archive, study_uid: str, sink: Sink, progress: Progress) -> Transfer:
    # An empty UID or a wildcard would ask for the whole archive.
    if not re.fullmatch(r"[0-9][0-9A-Za-z._-]{0,127}", study_uid):
        raise ArchiveError(f"{archive.name} was not asked: '{study_uid[:80]}' is not a study UID.")
    arrival = Arrival(study_uid, sink, progress)
    failures: list[str] = []
    progress.report("Retrieving")
    try:
        (_move if archive.method == "move" else _get)(archive, arrival, progress, failures)
    except ArchiveError as error:
        failures.append(str(error))
    finally:
        arrival.close()
    if arrival.crash:
        raise arrival.crash
    progress.check()
    failures[:0] = [f"{count} not kept: {fault}" for fault, count in arrival.faults.items()]
    received, expected = len(arrival.taken), arrival.expected
    if not received:
        raise ArchiveError(" ".join(failures))
    if expected is None:
        failures.append(f"{archive.name} does not say how many instances the study has, so some may be missing.")
    elif received < expected:
        failures.append(f"Only {received} of {expected} instances arrived. Retrieve the study again.")
    return Transfer(expected and max(expected, received), received, failures)


def _move(archive: Archive, arrival: Arrival, progress: Progress, failures: list[str]) -> None:
    with associated(archive, "C-MOVE", [plain_context(MOVE), plain_context(FIND)], progress) as requested:
        if not requested.accepts(MOVE):
            raise requested.not_offered("C-MOVE")
        contents = _contents(requested, arrival.study_uid)
        with awaiting(requested, arrival) as awaited:
            move = partial(requested.association.send_c_move, move_aet=archive.local_aet, query_model=MOVE)
            codes = _request(requested, arrival, contents, move)
        advice = awaited.turned_away or (
            f"Ask the PACS administrator to register {requested.registration} as a destination, and check that no "
            "firewall closes that port. Or retrieve by C-GET, or series by series."
        )
        if awaited.sockets and _UNKNOWN_DESTINATION not in codes:
            advice = ""
        failures += _verdict(archive, arrival, contents, codes, advice)


def _get(archive: Archive, arrival: Arrival, progress: Progress, failures: list[str]) -> None:
    # The classes must be proposed before anything is sent, so finding them takes an association of its own.
    with associated(archive, "C-GET", [plain_context(GET), plain_context(FIND)], progress) as requested:
        if not requested.accepts(GET):
            raise requested.not_offered("C-GET")
        contents = _contents(requested, arrival.study_uid)
    classes = (contents.classes or USUAL_CLASSES)[:100]
    roles = [build_role(sop_class, scp_role=True) for sop_class in classes]
    with associated(archive, "C-GET", get_contexts(classes), progress, roles) as requested:
        requested.active_elsewhere = arrival.last_active
        requested.association.bind(evt.EVT_C_STORE, deliver, [[arrival]])
        codes = _request(requested, arrival, contents, lambda keys: requested.association.send_c_get(keys, GET))
    advice = f"Ask the PACS administrator whether AE title {archive.local_aet} may use C-GET."
    failures += _verdict(archive, arrival, contents, codes, advice)


def _contents(requested: RequestedAssociation, study_uid: str) -> _Contents:
    archive, contents = requested.archive, _Contents()
    if not requested.accepts(FIND):
        if archive.by_series:
            raise requested.not_offered("C-FIND, which retrieving series by series needs")
        return contents
    keys = {"SOPClassesInStudy": ""} if archive.method == "get" else {}
    said = ask(requested, "STUDY", 1, StudyInstanceUID=study_uid, NumberOfStudyRelatedInstances="", **keys)
    contents.absent = said.code == 0 and not said.rows
    classes: list[str] = []
    for row in said.rows:
        if text(row, "StudyInstanceUID") == study_uid:
            contents.count = int(number(row, "NumberOfStudyRelatedInstances") or 0) or None
            classes = text(row, "SOPClassesInStudy").split("\\")
    must_list = not contents.count or (archive.method == "get" and not any(classes))
    if must_list or archive.by_series:
        listed = series_of(requested, study_uid)
        contents.series = list(dict.fromkeys(filter(None, (text(row, "SeriesInstanceUID") for row in listed.rows))))
        if archive.by_series and listed.code != 0:
            raise ArchiveError(f"{archive.name} would not list the study's series. Retrieve it as a whole.")
    if must_list:
        rows = [row for series in contents.series for row in instances_of(requested, study_uid, series, SOPClassUID="")]
        contents.count = contents.count or len({text(row, "SOPInstanceUID") for row in rows}) or None
        classes += [text(row, "SOPClassUID") for row in rows]
    contents.classes = [UID(one) for one in dict.fromkeys(classes) if one and UID(one).is_valid]
    return contents


def _request(
    requested: RequestedAssociation,
    arrival: Arrival,
    contents: _Contents,
    send: Callable[[Dataset], Iterator[tuple[Dataset, Dataset | None]]],
) -> list[int]:
    """Asks for the study or for each series, and gives the statuses that tell of a failure."""
    service, study = f"C-{requested.archive.method.upper()}", arrival.study_uid
    requests = [identifier("STUDY", StudyInstanceUID=study)]
    if requested.archive.by_series:
        requests = [identifier("SERIES", StudyInstanceUID=study, SeriesInstanceUID=one) for one in contents.series]
    arrival.expect(contents.count)
    codes, earlier = [], 0
    for keys in requests:
        total = 0
        for status, _ in send(keys):
            code = requested.code(status, service)
            total = max(total, sum(status.get(count) or 0 for count in _COUNTS))
            arrival.expect(earlier + total)
        earlier += total
        only_warned = code == _SOME_FAILED_OR_WARNED and status.get("NumberOfFailedSuboperations") == 0
        if code not in (0, *PENDING) and not only_warned:
            codes.append(code)
    return codes


def _verdict(archive: Archive, arrival: Arrival, contents: _Contents, codes: list[int], advice: str) -> list[str]:
    statuses = ", ".join(f"0x{code:04X}" for code in dict.fromkeys(codes))
    if arrival.taken or arrival.faults:
        return [f"{archive.name} could not send everything (status {statuses})."] if codes else []
    if contents.absent:
        return [f"{archive.name} does not hold that study."]
    answer = f"failed with status {statuses}" if codes else "answered Success"
    return [f"{archive.name}: C-{archive.method.upper()} {answer}, and no instance of the study came. {advice}".strip()]
