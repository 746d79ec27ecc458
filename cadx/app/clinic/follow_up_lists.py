"""A list of follow-ups to print or to save, with each patient's telephone number."""

from collections.abc import Sequence
from datetime import date

from cadx.app.clinic.follow_ups import Entry
from cadx.app.clinic.lists import ClinicList
from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.clinic.contact_details import ContactDetails
from cadx.domain.dates import local_minute
from cadx.reports.spreadsheets import Cell
from cadx.storage.records import contact_details

_WHO = ("due", "state", "kind", "patient", "patient ID", "phone", "email", "address")
_WHAT = ("exam", "accession", "category", "finding", "awaited", "reader")
_OPEN = (*_WHO, *_WHAT, "booked", "notes", "last note", "id")
_CLOSED = (*_WHO, *_WHAT, "closed on", "closed by", "reason", "id")
_ON_PAPER = [(0.25, ("patient", "patient ID", "phone")), (0.12, ("exam", "category")), (0.29, ("finding", "awaited"))]
_OPEN_ON_PAPER = [(0.12, ("due", "state", "booked")), *_ON_PAPER, (0.22, ("last note",))]
_CLOSED_ON_PAPER = [(0.12, ("closed on",)), *_ON_PAPER, (0.22, ("closed by", "reason"))]


def of_follow_ups(session: Session, entries: Sequence[Entry], *, closed: bool = False) -> ClinicList:
    session.require(Right.FOLLOW_UP)
    details = contact_details.of_patients(session.store, (entry.follow_up.patient for entry in entries))
    today, nothing = date.today(), ContactDetails()
    rows = [_row(entry, details.get(entry.follow_up.patient, nothing), today) for entry in entries]
    if closed:
        return ClinicList("Closed follow-ups", _CLOSED, _CLOSED_ON_PAPER, rows)
    return ClinicList("Open follow-ups", _OPEN, _OPEN_ON_PAPER, rows)


def _row(entry: Entry, details: ContactDetails, today: date) -> dict[str, Cell]:
    standing, case = entry
    asked, closing, note = standing.follow_up, standing.closing, standing.notes[-1] if standing.notes else None
    return {
        "due": asked.due,
        "state": standing.state(today),
        "kind": asked.kind.value,
        "patient": case.patient_name,
        "patient ID": case.patient_id,
        "phone": details.phone,
        "email": details.email,
        "address": ", ".join(details.address.splitlines()),
        "exam": case.date,
        "accession": case.accession,
        "category": asked.category,
        "finding": standing.about,
        "awaited": asked.awaited,
        "reader": case.reader,
        "booked": standing.booked,
        "notes": len(standing.notes),
        "last note": note and f"{local_minute(note.at)}, {note.author}, {note.action}: {note.text}",
        "closed on": closing and closing.day,
        "closed by": closing and (closing.author or "the records"),
        "reason": closing and closing.why,
        "id": asked.id,
    }
