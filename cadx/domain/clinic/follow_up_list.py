"""Work out every follow-up from the records. That is done afresh each time, so none can go stale."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from cadx.domain.clinic import follow_up_exams, follow_up_results
from cadx.domain.clinic.follow_up import Action, FollowUp, History, Kind, Note, Standing, standing
from cadx.domain.clinic.outcomes import Pathology, Result, grouped
from cadx.domain.clinic.timeline import Timeline

_SOONEST_FIRST = attrgetter("follow_up.due", "follow_up.study", "follow_up.about", "follow_up.kind")


def work_out(history: History, *, closed: bool | None = False) -> list[Standing]:
    """List the open follow-ups, the closed ones, or with None both, soonest due first."""
    records, found = history.records, []
    exams = grouped(records.exams, attrgetter("patient"))
    lesions = grouped(records.lesions, attrgetter("study"))
    results = grouped(sorted(records.pathology, key=_gravest_of_a_day_first), attrgetter("patient"))
    for patient in exams.keys() | results.keys() | history.notes.keys():
        timeline, notes = Timeline(exams.get(patient, ()), lesions, records.blocked), history.notes.get(patient, ())
        for follow_up in (*_asked_for(timeline, results.get(patient, ())), *_opened_by_hand(patient, notes)):
            if notes or closed is not False or not follow_up.endings:
                found.append(standing(follow_up, notes, follow_up.study in records.blocked))
    return sorted((one for one in found if closed in (None, bool(one.closing))), key=_SOONEST_FIRST)


def _gravest_of_a_day_first(result: Pathology) -> tuple[object, ...]:
    return result.date, result.result == Result.BENIGN, result.id


def _asked_for(timeline: Timeline, results: Sequence[Pathology]) -> Iterator[FollowUp]:
    of_lesion: dict[str, list[Pathology]] = {}
    of_breast: dict[object, list[Pathology]] = {}
    for result in results:
        history = timeline.tracks.get(result.track or "", [])
        if any(None in (result.side, lesion.side) or result.side == lesion.side for _, lesion in history):
            of_lesion.setdefault(history[0].lesion.track, []).append(result)
        else:
            # A result of unknown side answers no other.
            of_breast.setdefault(result.side or result.id, []).append(result)
    for exam in timeline.exams:
        if follow_up := follow_up_exams.of_exam(timeline, exam, results):
            yield follow_up
        if exam.history:
            yield from follow_up_exams.taken_back(timeline, exam, results)
    for track, history in timeline.tracks.items():
        own = of_lesion.get(track, ())
        yield from follow_up_exams.of_lesion(timeline, history, own)
        if own:
            yield from follow_up_results.of_results(timeline, history, own)
    for own in of_breast.values():
        yield from follow_up_results.of_results(timeline, (), own)


def _opened_by_hand(patient: int, notes: Sequence[Note]) -> Iterator[FollowUp]:
    for note in notes:
        if note.action == Action.OPENED and note.study and note.day:
            yield FollowUp(Kind.MANUAL, note.study, patient, note.track, "", note.day, "opened by hand", note.text)
