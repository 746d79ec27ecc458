"""Import a laboratory's table: store the rows that are plain, and keep all others in the inbox."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

from cadx.app.clinic.lab_tables import read_rows
from cadx.app.clinic.laboratories import list_laboratories
from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.clinic.lab_matching import Fit, Match, Matcher
from cadx.domain.clinic.lab_patients import Chart, written_id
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
# So many rows are stored in one transaction, which holds other writers up for about a second.
BATCH_ROWS = 1_000
# SQLite has no queue: a writer that waits tries again every tenth of a second.
_PAUSE_SECONDS = 0.12


class Line(NamedTuple):
    """What became of one row of a file, or would."""

    match: Match
    digest: str
    # Whether it was settled before this import.
    is_old: bool = False
    # Its id in the inbox, once it is there.
    inbox: int | None = None


class _Plan(NamedTuple):
    # By their places in the file, in the order in which they are to be stored.
    lines: dict[int, Line]
    # What they were worked out from.
    charts: dict[int, Chart]
    known: dict[str, Received]


def preview(session: Session, path: Path, laboratory: Laboratory, progress: Progress) -> list[Line]:
    """Say what an import would do with each row. Nothing is stored."""
    session.require(Right.FOLLOW_UP)
    return [line for _, line in sorted(_plan_file(session, path, laboratory, progress).lines.items())]


def import_file(session: Session, path: Path, laboratory: Laboratory, progress: Progress) -> list[Line]:
    """Store each row of a file as a result or in the inbox.

    A patient's rows are stored all or none. If the import is stopped, running it again stores the rest.
    """
    user = session.require(Right.FOLLOW_UP)
    plan = _plan_file(session, path, laboratory, progress)
    lines = dict(plan.lines)
    for number, batch in enumerate(progress.track("Storing pathology", list(_batches(plan.lines)))):
        if number:
            time.sleep(_PAUSE_SECONDS)
        with session.store.transaction():
            lines |= _store_batch(session, _up_to_date(session, plan, batch, progress.quiet()), user.login)
    return [line for _, line in sorted(lines.items())]


def read_again(session: Session, received: Iterable[Received]) -> list[Specimen]:
    """Read rows of the inbox with their laboratories' words as they are today."""
    vocabularies = {one.name: Vocabulary(one.words) for one in list_laboratories(session)}
    # A row that came before any laboratory was set up is that of the only one.
    unnamed = next(iter(vocabularies.values())) if len(vocabularies) == 1 else BUILT_IN
    return [Specimen(one.row, vocabularies.get(one.row.laboratory, unnamed), date.today()) for one in received]


def matcher_for(store: Store, rows: Sequence[LabRow]) -> Matcher:
    return Matcher(list(_charts_for(store, rows).values()), pathology.numbered(store), date.today())


def _charts_for(store: Store, rows: Sequence[LabRow]) -> dict[int, Chart]:
    numbers = {loose_id(written_id(row)) for row in rows} - {""}
    born = {day for row in rows for day in readings(row["birth date"])}
    return pathology.charts(store, pathology.patients_like(store, numbers, born))


def _plan_file(session: Session, path: Path, laboratory: Laboratory, progress: Progress) -> _Plan:
    vocabulary, today, rows = Vocabulary(laboratory.words), date.today(), read_rows(path, laboratory)
    specimens = [Specimen(row, vocabulary, today) for row in progress.track("Reading pathology", rows)]
    return _plan(session, specimens, pathology_inbox.digests(session.store, rows), progress)


def _plan(session: Session, specimens: list[Specimen], digests: list[str], progress: Progress) -> _Plan:
    store = session.store
    known, charts = pathology_inbox.with_digests(store, digests), _charts_for(store, [one.row for one in specimens])
    # The matcher adds to its charts what it would store.
    matcher = Matcher([replace(chart) for chart in charts.values()], pathology.numbered(store), date.today())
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
        progress.check()
        progress.report("Matching pathology", done, len(new))
        lines[new[index]] = Line(match, digests[new[index]])
    return _Plan(lines, charts, known)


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


def _batches(lines: Mapping[int, Line]) -> Iterator[list[int]]:
    """Group the places of the rows that are new, each patient's together.

    Those of no patient come first, since one of them may be what holds a patient's benign row back.
    """
    unowned: list[list[int]] = []
    owned: dict[int, list[int]] = {}
    for place, line in lines.items():
        if line.is_old:
            continue
        if chart := line.match.whose.chart:
            owned.setdefault(chart.row_id, []).append(place)
        else:
            unowned.append([place])
    batch: list[int] = []
    turns = {place: turn for turn, place in enumerate(lines)}
    for places in (*unowned, *owned.values()):
        batch += places
        if len(batch) >= BATCH_ROWS:
            yield sorted(batch, key=turns.__getitem__)
            batch = []
    if batch:
        yield sorted(batch, key=turns.__getitem__)


def _up_to_date(session: Session, plan: _Plan, batch: list[int], progress: Progress) -> dict[int, Line]:
    """Give a batch's lines, matched again if someone has changed its patients or its rows since the plan was made."""
    lines = {place: plan.lines[place] for place in batch}
    patients = {chart.row_id for line in lines.values() for chart in line.match.whose.candidates}
    digests = {line.digest for line in lines.values()}
    charts, known = pathology.charts(session.store, patients), pathology_inbox.with_digests(session.store, [*digests])
    is_same = all(charts.get(patient) == plan.charts[patient] for patient in patients)
    if is_same and all(known.get(digest) == plan.known.get(digest) for digest in digests):
        return lines
    # With her settled rows, which say what each of her results answers for.
    hers = (one for one, line in plan.lines.items() if line.is_old and line.match.filing.patient in patients)
    places = sorted({*batch, *hers})
    again = [plan.lines[place] for place in places]
    new = _plan(session, [line.match.specimen for line in again], [line.digest for line in again], progress)
    return {places[index]: line for index, line in new.lines.items()}


def _store_batch(session: Session, lines: Mapping[int, Line], login: str) -> dict[int, Line]:
    ids: dict[int, int] = {}
    stored = {
        place: line._replace(inbox=_store(session.store, line, login, ids))
        for place, line in lines.items()
        if not line.is_old
    }
    fits = [line.match.fit for line in stored.values()]
    counts = fits.count(Fit.MATCHED), fits.count(Fit.AMENDED), sum(fit.waits for fit in fits)
    if any(counts):
        session.log("imported pathology", detail="{} results, {} amended, {} wait in the inbox".format(*counts))
    return {**lines, **stored}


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
