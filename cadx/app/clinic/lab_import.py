"""Import a laboratory's table: store the rows that are plain, and keep all others in the inbox."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

from cadx.app.clinic.lab_tables import read_rows
from cadx.app.clinic.laboratories import list_laboratories
from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.clinic.lab_matching import Fit, Match, Matcher
from cadx.domain.clinic.lab_patients import written_id
from cadx.domain.clinic.lab_phrases import Vocabulary
from cadx.domain.clinic.lab_profile import Laboratory
from cadx.domain.clinic.lab_rows import LabRow, Specimen
from cadx.domain.clinic.lab_words import BUILT_IN
from cadx.domain.placeholders import loose_id
from cadx.domain.progress import Progress
from cadx.domain.written_dates import readings
from cadx.storage.records import merges, pathology, pathology_inbox
from cadx.storage.records.erasure import Erased
from cadx.storage.records.pathology_inbox import Received
from cadx.storage.store import Store

_ERASED = "Its patient was erased, so it is not kept."


class Line(NamedTuple):
    """What became of one row of a file, or would."""

    match: Match
    digest: str
    # Whether it was settled before this import.
    is_old: bool = False
    # Its id in the inbox, once it is there.
    inbox: int | None = None


def preview(session: Session, path: Path, laboratory: Laboratory, progress: Progress) -> list[Line]:
    """Say what an import would do with each row. Nothing is stored."""
    session.require(Right.FOLLOW_UP)
    specimens = _read(path, laboratory, progress)
    return [line for _, line in sorted(_matched(session, specimens, progress).items())]


def import_file(session: Session, path: Path, laboratory: Laboratory, progress: Progress) -> list[Line]:
    """Store each row of a file as a result or in the inbox, all or none."""
    user, store = session.require(Right.FOLLOW_UP), session.store
    specimens = _read(path, laboratory, progress)
    with store.transaction():
        lines, ids = _matched(session, specimens, progress), dict[int, int]()
        for place, line in progress.track("Storing pathology", list(lines.items())):
            if not line.is_old:
                lines[place] = line._replace(inbox=_store(store, line, user.login, ids))
        fits = [line.match.fit for line in lines.values()]
        counts = fits.count(Fit.MATCHED), fits.count(Fit.AMENDED), sum(fit.waits for fit in fits)
        if any(counts):
            session.log("imported pathology", detail="{} results, {} amended, {} wait in the inbox".format(*counts))
    return [line for _, line in sorted(lines.items())]


def read_again(session: Session, received: Iterable[Received]) -> list[Specimen]:
    """Read rows of the inbox with their laboratories' words as they are today."""
    vocabularies = {one.name: Vocabulary(one.words) for one in list_laboratories(session)}
    # A row that came before any laboratory was set up is that of the only one.
    unnamed = next(iter(vocabularies.values())) if len(vocabularies) == 1 else BUILT_IN
    return [Specimen(one.row, vocabularies.get(one.row.laboratory, unnamed), date.today()) for one in received]


def matcher_for(store: Store, rows: Sequence[LabRow]) -> Matcher:
    numbers = {loose_id(written_id(row)) for row in rows} - {""}
    born = {day for row in rows for day in readings(row["birth date"])}
    charts = pathology.charts(store, pathology.patients_like(store, numbers, born))
    return Matcher(list(charts.values()), pathology.numbered(store), date.today())


def _read(path: Path, laboratory: Laboratory, progress: Progress) -> list[Specimen]:
    vocabulary, today = Vocabulary(laboratory.words), date.today()
    return [
        Specimen(row, vocabulary, today) for row in progress.track("Reading pathology", read_rows(path, laboratory))
    ]


def _matched(session: Session, specimens: list[Specimen], progress: Progress) -> dict[int, Line]:
    """Give each row's line by its place in the file, in the order in which they are to be stored."""
    store, rows = session.store, [specimen.row for specimen in specimens]
    digests = pathology_inbox.digests(store, rows)
    known, matcher = pathology_inbox.with_digests(store, digests), matcher_for(store, rows)
    for specimen in read_again(session, (one for one in pathology_inbox.waiting(store) if one.digest not in known)):
        matcher.note_doubt(specimen)
    lines, new, erased = {}, [], Erased(store)
    for place, digest in enumerate(digests):
        before = known.get(digest)
        if before and (before.settled_at or before.reopened):
            lines[place] = _as_settled(matcher, specimens[place], before)
        elif not before and _is_erased(erased, matcher, specimens[place], digest):
            match = replace(matcher.match(specimens[place]), stored=None, fit=Fit.DISMISSED, why=_ERASED)
            lines[place] = Line(match, digest, is_old=True)
        else:
            new.append(place)
    for done, (index, match) in enumerate(matcher.take([specimens[place] for place in new])):
        progress.report("Matching pathology", done, len(new))
        lines[new[index]] = Line(match, digests[new[index]])
    return lines


def _is_erased(erased: Erased, matcher: Matcher, specimen: Specimen, digest: str) -> bool:
    """Tell whether a row was erased with its patient, or dates from before her erasure and can be nobody else's."""
    latest = specimen.date or max(readings(specimen.row.written_date), default=date.max)
    has_her_id = erased.had_id(written_id(specimen.row), latest)
    return erased.had_row(digest) or (has_her_id and not matcher.match(specimen).whose.candidates)


def _as_settled(matcher: Matcher, specimen: Specimen, before: Received) -> Line:
    match = replace(matcher.match(specimen), stored=None)
    if before.reopened:
        matcher.note_doubt(specimen)
        match = replace(match, fit=Fit.DOUBTFUL, why=before.reopened)
    elif before.result:
        matcher.claim(before.result)
        match = replace(match, fit=Fit.KNOWN, why="")
    else:
        match = replace(match, fit=Fit.DISMISSED, why=before.dismissal)
    return Line(match, before.digest, is_old=True, inbox=before.id)


def _store(store: Store, line: Line, login: str, ids: dict[int, int]) -> int:
    """Store one line, and give its id in the inbox. `ids` gathers the real ids of this file's new results."""
    row, chart, result = line.match.specimen.row, line.match.whose.chart, line.match.stored
    may_be_cancer = line.match.specimen.reading.may_be_cancer
    patient = chart.row_id if chart else None
    received = pathology_inbox.receive(store, line.digest, row, patient, may_be_cancer=may_be_cancer)
    is_alias = chart is not None and chart.record_of(row) != chart.row_id
    if chart and is_alias:
        merges.came_through(store, chart.record_of(row), "inbox", received)
    if chart and result:
        ids[result.id] = pathology.put(store, replace(result, id=ids.get(result.id, max(result.id, 0))))
        pathology_inbox.settle(store, received, login, chart.row_id, ids[result.id])
        if is_alias and result.id < 0 and not result.track:
            merges.came_through(store, chart.record_of(row), "pathology", ids[result.id])
    return received
