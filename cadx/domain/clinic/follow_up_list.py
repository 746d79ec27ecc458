"""Work out every follow-up from the records. That is done afresh each time, so none can go stale."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter

from cadx.domain.clinic import follow_up_exams, follow_up_results
from cadx.domain.clinic.follow_up import Action, Ending, FollowUp, History, Kind, Note, Standing, Withdrawn, standing
from cadx.domain.clinic.outcomes import Pathology, Result, grouped
from cadx.domain.clinic.timeline import Sighting, Timeline

_SOONEST_FIRST = attrgetter("follow_up.due", "follow_up.study", "follow_up.about", "follow_up.kind")


def work_out(history: History, *, closed: bool | None = False) -> list[Standing]:
    """List the open follow-ups, the closed ones, or with None both, soonest due first."""
    records, found = history.records, []
    exams = grouped(records.exams, attrgetter("patient"))
    lesions = grouped(records.lesions, attrgetter("study"))
    results = grouped(sorted(records.pathology, key=_gravest_of_a_day_first), attrgetter("patient"))
    withdrawn = grouped(history.withdrawn, attrgetter("exam.patient"))
    questioned = {result.patient for result in records.pathology if result.id in history.questioned}
    for patient in exams.keys() | results.keys() | history.notes.keys() | withdrawn.keys():
        timeline, notes = Timeline(exams.get(patient, ()), lesions, records.blocked), history.notes.get(patient, ())
        hers = list(_asked_for(timeline, results.get(patient, ())))
        if patient in questioned:
            hers = _while_questioned(timeline, hers, results[patient], history.questioned)
        for report in withdrawn.get(patient, ()):
            hers += _of_withdrawn(timeline, report, results.get(patient, ()))
        if notes:
            hers += _of_notes(patient, notes)
        for follow_up in hers:
            if notes or closed in (None, bool(follow_up.endings)):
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
            yield from _of_results(timeline, history, own)
    for own in of_breast.values():
        yield from _of_results(timeline, (), own)


def _of_results(timeline: Timeline, history: Sequence[Sighting], results: Sequence[Pathology]) -> Iterable[FollowUp]:
    asked = follow_up_results.of_results(timeline, history, results)
    if not any(result.history for result in results):
        return asked
    by_id = {follow_up.id: follow_up for follow_up in asked}
    for follow_up in follow_up_results.taken_back(timeline, history, results):
        by_id.setdefault(follow_up.id, follow_up)
    return by_id.values()


def _while_questioned(
    timeline: Timeline, asked: Sequence[FollowUp], results: Sequence[Pathology], rows: Mapping[int, int]
) -> list[FollowUp]:
    """Let no result end a follow-up while a row of the inbox may overturn it. What it asks for still stands."""
    doubts = " and ".join(sorted({f"row {rows[result.id]}" for result in results if result.id in rows}))
    by_id = {follow_up.id: follow_up for follow_up in asked}
    for follow_up in _asked_for(timeline, [result for result in results if result.id not in rows]):
        if (trusting := by_id.get(follow_up.id)) and trusting.endings and not follow_up.endings:
            awaited = f"{follow_up.awaited} ({doubts} waits in the pathology inbox)"
            by_id[follow_up.id] = trusting._replace(awaited=awaited, endings=())
    return list(by_id.values())


def _of_withdrawn(timeline: Timeline, report: Withdrawn, results: Sequence[Pathology]) -> Iterator[FollowUp]:
    """Yield what a report asked for, each ended by its withdrawal. What its results ask for does not depend on it."""
    ending = Ending(report.day, f"the withdrawal of its report on {report.day}")
    for follow_up in _asked_for(timeline.with_exam(report.exam, report.lesions), results):
        if follow_up.study == report.exam.study and not follow_up.result:
            yield follow_up._replace(endings=sorted([ending, *follow_up.endings]))


def _of_notes(patient: int, notes: Sequence[Note]) -> Iterable[FollowUp]:
    """Give those that only a note stands for: the ones that were opened by hand, and the ones that have lapsed."""
    found = {}
    for note in notes:
        if note.action == Action.OPENED:
            about, awaited, endings = "opened by hand", note.text, []
        elif note.action == Action.LAPSED:
            about, awaited = "a result that was removed", "the right result"
            endings = [Ending(note.at.astimezone().date(), note.text)]
        else:
            continue
        if note.study and note.day:
            facts = Kind(note.kind), note.study, patient, note.track, "", note.day, about, awaited, endings
            found[note.study, note.kind, note.track] = FollowUp(*facts, from_records=False)
    return found.values()
