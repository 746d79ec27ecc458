"""The pathology inbox: the laboratory's rows that wait for a person, each with a proposal that is made afresh."""

from dataclasses import replace
from typing import NamedTuple

from cadx.app.clinic.lab_import import matcher_for, read_again
from cadx.app.clinic.pathology import record
from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.clinic.lab_matching import Filing, Match
from cadx.domain.clinic.lab_patients import Chart
from cadx.domain.errors import BadInputError, ConflictError, NotFoundError
from cadx.storage.records import pathology, pathology_inbox, studies
from cadx.storage.records.pathology_inbox import Received

__all__ = ["Received", "Waiting", "confirm", "dismiss", "dismissed", "propose", "reopen", "waiting"]

LONGEST_REASON = 2_000


class Waiting(NamedTuple):
    received: Received
    match: Match

    @property
    def why(self) -> str:
        is_ready = not self.match.fit.waits
        return self.received.reopened or ("Nothing speaks against it any more." if is_ready else self.match.why)

    @property
    def chart(self) -> Chart | None:
        """The proposed patient's chart."""
        return self.match.whose.chart if self.match.filing.patient else None

    @property
    def lesion(self) -> str:
        """The proposed lesion, in words."""
        track = self.match.filing.track
        named = (str(one) for one in (self.chart.latest if self.chart else ()) if one.lesion.track == track)
        return next(named, "no reported lesion" if track == "" else "")


def waiting(session: Session) -> list[Waiting]:
    """List the rows that wait: possible cancers first, then the oldest."""
    session.require(Right.FOLLOW_UP)
    if not (received := pathology_inbox.waiting(session.store)):
        return []
    specimens, matcher = read_again(session, received), matcher_for(session.store, [one.row for one in received])
    for specimen in specimens:
        matcher.note_doubt(specimen)
    return [Waiting(one, matcher.match(specimen)) for one, specimen in zip(received, specimens, strict=True)]


def propose(session: Session, row_id: int, study: int | None = None) -> Waiting:
    """Work out one row's proposal: for the patient of a study if a person names one, or else for whom it fits."""
    session.require(Right.FOLLOW_UP)
    store, received = session.store, _still_waiting(session, row_id)
    chosen = None if study is None else _chart(session, studies.get(store, study).patient_row_id)
    (specimen,) = read_again(session, [received])
    return Waiting(received, matcher_for(store, [received.row]).match(specimen, chosen))


def confirm(session: Session, row_id: int, filing: Filing) -> int:
    """Store a row as a person has seen it filed, and give the result's id."""
    user = session.require(Right.FOLLOW_UP)
    if filing.patient is None or filing.lacking:
        raise BadInputError(
            f"Row {row_id} is not stored yet. Choose its {' and '.join(filing.lacking)}, or dismiss it."
        )
    with session.store.transaction():
        (specimen,) = read_again(session, [_still_waiting(session, row_id)])
        chart = _chart(session, filing.patient)
        # A lesion that a person chose decides the side, whatever the laboratory wrote.
        sides = (one.lesion.side for one in chart.latest if one.lesion.track == filing.track)
        filing = replace(filing, side=next(sides, None) or filing.side)
        result, _ = record(session, filing.of(specimen, chart), filing.replaces)
        pathology_inbox.settle(session.store, row_id, user.login, chart.row_id, result)
    return result


def dismiss(session: Session, row_id: int, reason: str) -> None:
    """Settle a row without storing it. It stays dismissed when its file is imported again."""
    user = session.require(Right.FOLLOW_UP)
    if not 0 < len(reason.strip()) <= LONGEST_REASON:
        raise BadInputError(f"Give a reason, of at most {LONGEST_REASON:,} characters.")
    with session.store.transaction():
        _still_waiting(session, row_id)
        pathology_inbox.dismiss(session.store, row_id, user.login, reason.strip())
        session.log("dismissed a pathology row", detail=f"row {row_id}")


def dismissed(session: Session) -> list[Received]:
    session.require(Right.FOLLOW_UP)
    return pathology_inbox.dismissed(session.store)


def reopen(session: Session, row_id: int) -> None:
    session.require(Right.FOLLOW_UP)
    with session.store.transaction():
        if not pathology_inbox.get(session.store, row_id).dismissal:
            raise ConflictError(f"Row {row_id} is not dismissed.")
        pathology_inbox.reopen(session.store, row_id)
        session.log("reopened a pathology row", detail=f"row {row_id}")


def _still_waiting(session: Session, row_id: int) -> Received:
    received = pathology_inbox.get(session.store, row_id)
    if received.settled_at:
        how = f"stored as result {received.result}" if received.result else "dismissed"
        raise ConflictError(f"Row {row_id} was already {how}, by {received.settled_by}.")
    return received


def _chart(session: Session, patient: int) -> Chart:
    if not (found := pathology.charts(session.store, [patient])):
        raise NotFoundError("The patient was erased or merged meanwhile.")
    return found[patient]
