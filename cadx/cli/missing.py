"""`cadx missing`, and work on follow-ups."""

from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cadx.cli.context import AsJson, open_session, print_json, show

if TYPE_CHECKING:
    from cadx.app.clinic.follow_ups import Action, Entry

commands = typer.Typer()
follow_up = typer.Typer(help="Patients who await pathology, a recheck or more imaging.", no_args_is_help=True)
commands.add_typer(follow_up, name="follow-up")

FollowUpId = Annotated[str, typer.Argument(metavar="ID", help="From `cadx follow-up list`.")]
_FOLLOW_UP_COLUMNS = ("due", "state", "patient_name", "patient_id", "category", "about", "awaited", "id")


@commands.command()
def missing(as_json: AsJson = False) -> None:
    """Missing data and open follow-ups."""
    from cadx.app.clinic import follow_ups
    from cadx.app.clinic.missing import check

    with open_session() as session:
        found, waiting = check(session), [_row(entry) for entry in follow_ups.list_follow_ups(session)]
    gaps = [{"kind": gap.kind, **gap.case._asdict(), "detail": gap.detail, "fields": gap.fields} for gap in found.gaps]
    counts = {"by_kind": found.by_kind, "by_field": found.by_field, "by_reader": found.by_reader}
    if as_json:
        print_json({"format": 1, **counts, "missing": gaps, "follow_ups": waiting})
        return
    print(f"Open follow-ups: {len(waiting)}")
    show(waiting, False, _FOLLOW_UP_COLUMNS)
    print(f"\nMissing data: {len(gaps)}")
    show(gaps, False, ("kind", "study", "date", "patient_name", "patient_id", "reader", "detail"))
    for name, numbers in counts.items():
        if any(numbers.values()):
            print()
            show([{name: label, "count": number} for label, number in numbers.items()], False)


def _row(entry: "Entry") -> dict[str, Any]:
    asked = entry.follow_up
    return {
        "id": asked.id,
        "kind": asked.kind,
        **entry.case._asdict(),
        **{name: getattr(asked, name) for name in ("category", "about", "awaited", "due")},
        "state": "closed" if entry.closed else asked.state(date.today()),
        "notes": [{name: getattr(note, name) for name in ("at", "author", "action", "text")} for note in entry.notes],
    }


@follow_up.command("list")
def list_follow_ups(
    closed: Annotated[bool, typer.Option("--closed", help="Those closed by hand.")] = False, as_json: AsJson = False
) -> None:
    """List follow-ups, soonest due first. The JSON has their notes."""
    from cadx.app.clinic import follow_ups

    with open_session() as session:
        show([_row(entry) for entry in follow_ups.list_follow_ups(session, closed=closed)], as_json, _FOLLOW_UP_COLUMNS)


@follow_up.command()
def note(which: FollowUpId, text: str) -> None:
    """Note a contact with the patient or her doctor."""
    _add(which, text, "contact")


@follow_up.command()
def close(which: FollowUpId, reason: Annotated[str, typer.Option()]) -> None:
    """Close a follow-up whose result will not arrive here."""
    _add(which, reason, "closed")


@follow_up.command()
def reopen(which: FollowUpId, reason: Annotated[str, typer.Option()]) -> None:
    """Open a follow-up that was closed by hand."""
    _add(which, reason, "reopened")


def _add(which: str, text: str, action: "Action") -> None:
    from cadx.app.clinic import follow_ups

    with open_session() as session:
        follow_ups.add_note(session, which, text, action)
