"""Work on follow-ups."""

from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cadx.cli.context import AsJson, StudyId, open_session, print_json, say, show
from cadx.cli.lists import Out, save

if TYPE_CHECKING:
    from cadx.app.clinic.follow_ups import Entry

commands = typer.Typer()
follow_up = typer.Typer(help="Patients who await a biopsy, a result, a recheck or more imaging.", no_args_is_help=True)
commands.add_typer(follow_up, name="follow-up")

FollowUpId = Annotated[str, typer.Argument(metavar="ID", help="From `cadx follow-up list`.")]
Reason = Annotated[str, typer.Option(help="Why. It is kept with the follow-up.")]
KindName = Literal[
    "malignant", "suspicious", "discordant", "high-risk", "inadequate", "biopsy", "incomplete", "recheck", "manual"
]
_ABOUT = ("patient_name", "patient_id", "category", "about", "awaited")
COLUMNS = ("due", "state", *_ABOUT, "booked", "id")
_CLOSED_COLUMNS = ("closed_on", *_ABOUT, "closed_by", "reason", "id")


def as_row(entry: "Entry") -> dict[str, Any]:
    standing, case = entry
    asked, closing = standing.follow_up, standing.closing
    return {
        "id": asked.id,
        "kind": asked.kind,
        **case._asdict(),
        "study": case.study or None,
        "category": asked.category,
        "about": standing.about,
        "awaited": asked.awaited,
        "due": asked.due,
        "state": standing.state(date.today()),
        "booked": standing.booked,
        "blocked": standing.blocked,
        "result": asked.result and asked.result.id,
        "closed_on": closing and closing.day,
        "closed_by": closing and (closing.author or "the records"),
        "reason": closing and closing.why,
        "notes": [{name: getattr(note, name) for name in ("at", "author", "action", "text")} for note in entry.notes],
    }


@follow_up.command("list")
def list_follow_ups(
    closed: Annotated[bool, typer.Option("--closed", help="The closed ones, each with what closed it.")] = False,
    kind: Annotated[KindName | None, typer.Option(help="Only this kind.")] = None,
    due: Annotated[bool, typer.Option("--due", help="Only those that are due or overdue, and not booked.")] = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """List follow-ups, soonest due first. The JSON has their notes."""
    from cadx.app.clinic import follow_ups

    with open_session() as session:
        entries = [
            entry
            for entry in follow_ups.list_follow_ups(session, closed=closed)
            if kind in (None, entry.follow_up.kind) and (not due or entry.standing.is_due(date.today()))
        ]
        if out:
            from cadx.app.clinic.follow_up_lists import of_follow_ups

            save(session, of_follow_ups(session, entries, closed=closed), out)
    if as_json or not out:
        show(list(map(as_row, entries)), as_json, _CLOSED_COLUMNS if closed else COLUMNS)


@follow_up.command("show")
def show_follow_up(which: FollowUpId, as_json: AsJson = False) -> None:
    """Show one follow-up with its record of contacts."""
    from cadx.app.clinic import follow_ups

    with open_session() as session:
        row = as_row(follow_ups.get_follow_up(session, which))
    if as_json:
        print_json(row)
        return
    show([row], False, _CLOSED_COLUMNS if row["closed_on"] else COLUMNS)
    print()
    show(row["notes"], False, empty="No contact is noted.")


@follow_up.command("open")
def open_by_hand(
    study: StudyId,
    reason: Annotated[str, typer.Option(help="What is awaited, such as an MRI.")],
    due: Annotated[str, typer.Option(metavar="DAY", help="When it is due.")],
) -> None:
    """Open a follow-up that no report or result asks for, and print its id."""
    from cadx.app.clinic import follow_ups
    from cadx.domain.written_dates import read_date

    with open_session() as session:
        print(follow_ups.open_follow_up(session, study, reason, read_date(due)))


@follow_up.command()
def book(
    which: FollowUpId,
    day: Annotated[str, typer.Argument(metavar="DAY", help='The day of her appointment, or "none" to cancel it.')],
    note: Annotated[str, typer.Option(help="Such as where.")] = "",
) -> None:
    """Record the day for which it is booked."""
    from cadx.app.clinic import follow_ups
    from cadx.domain.written_dates import read_date

    with open_session() as session:
        follow_ups.book(session, which, None if day.casefold() == "none" else read_date(day), note)


@follow_up.command()
def note(which: FollowUpId, text: str) -> None:
    """Note a contact with the patient or her doctor."""
    _add(which, text, "contact")


@follow_up.command()
def close(which: FollowUpId, reason: Reason) -> None:
    """Close a follow-up that the records will not, as when she was told and referred, or went elsewhere."""
    _add(which, reason, "closed")


@follow_up.command()
def reopen(which: FollowUpId, reason: Reason) -> None:
    """Open a closed follow-up again, whoever or whatever closed it."""
    _add(which, reason, "reopened")


@follow_up.command("close-old")
def close_old(
    kind: Annotated[KindName, typer.Option()],
    before: Annotated[str, typer.Option(metavar="DAY", help="At least a year ago.")],
    reason: Reason,
    yes: Annotated[bool, typer.Option("--yes", help="Close them. Without this, they are only listed.")] = False,
    as_json: AsJson = False,
) -> None:
    """Close all of a kind that fell due before a day, as after an import of past years."""
    from cadx.app.clinic import follow_ups
    from cadx.domain.clinic.follow_up import Kind
    from cadx.domain.written_dates import read_date

    with open_session() as session:
        entries = follow_ups.due_before(session, Kind(kind), read_date(before))
        if yes:
            follow_ups.close_all(session, entries, reason)
    show(list(map(as_row, entries)), as_json, COLUMNS)
    say(f"Closed: {len(entries):,}." if yes else f"Nothing was closed. To close these {len(entries):,}, add --yes.")


def _add(which: str, text: str, action: str) -> None:
    from cadx.app.clinic import follow_ups
    from cadx.domain.clinic.follow_up import Action

    with open_session() as session:
        follow_ups.add_note(session, which, text, Action(action))
