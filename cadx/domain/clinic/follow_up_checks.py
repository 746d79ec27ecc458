"""Say which follow-ups a report would end, before it is signed."""

from collections.abc import Iterator, Mapping
from datetime import date

from cadx.domain.checks import Notice
from cadx.domain.clinic.follow_up import FollowUp, History, Kind
from cadx.domain.clinic.follow_up_list import work_out
from cadx.domain.clinic.outcomes import Records, exam_row, lesion_rows
from cadx.domain.report import Report
from cadx.domain.study import Study


def of_signing(report: Report, study: Study, clock: str, history: History, moved: Mapping[str, str]) -> Iterator[str]:
    """Name the open follow-ups that signing would end.

    `clock` is the study's time of day, and `moved` has the tracks that signing would rename.
    """
    if report.overall is None:
        return
    records, exam = history.records, exam_row(study, report, date.today(), "")._replace(time=clock)
    signed = Records(
        [*(other for other in records.exams if other.study != study.id), exam],
        [*(row for row in records.lesions if row.study != study.id), *lesion_rows(study, report)],
        [result._replace(track=moved.get(result.track or "", result.track)) for result in records.pathology],
    )
    withdrawn = [other for other in history.withdrawn if other.exam.study != study.id]
    remaining = {_subject(one.follow_up, {}) for one in work_out(history._replace(records=signed, withdrawn=withdrawn))}
    days = {other.study: other.date for other in (*records.exams, *(one.exam for one in history.withdrawn))}
    for follow_up in (one.follow_up for one in work_out(history)):
        if _subject(follow_up, moved) not in remaining:
            yield _ending(follow_up, days.get(follow_up.study), report, moved.get(follow_up.track, follow_up.track))


def _subject(follow_up: FollowUp, moved: Mapping[str, str]) -> object:
    """Say what is followed. It has not ended while anything is still asked for it."""
    if follow_up.result or not follow_up.from_records:
        return follow_up.id
    return moved.get(follow_up.track, follow_up.track) or follow_up.study


def _ending(follow_up: FollowUp, day: date | None, report: Report, track: str) -> str:
    assessed = f"category {follow_up.category} on {day}, " if follow_up.category else ""
    said = f"This report ends the follow-up of {follow_up.about} ({assessed}awaiting {follow_up.awaited})"
    for number, lesion in enumerate(report.lesions, 1):
        if lesion.track == track:
            return Notice(f"{said}: it is lesion {number} here, category {lesion.category}.")
    if follow_up.kind is Kind.INCOMPLETE or not track:
        return Notice(f"{said}.")
    return f"{said}, and does not mention that lesion."
