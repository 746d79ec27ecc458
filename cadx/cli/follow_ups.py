"""Work on follow-ups."""

from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cadx.cli.context import AsJson, open_session, show

if TYPE_CHECKING:
    from cadx.app.clinic.follow_ups import Action, Entry

commands = typer.Typer()
follow_up = typer.Typer(help="Patients who await pathology, a recheck or more imaging.", no_args_is_help=True)
commands.add_typer(follow_up, name="follow-up")

FollowUpId = Annotated[str, typer.Argument(metavar="ID", help="From `cadx follow-up list`.")]
COLUMNS = ("due", "state", "patient_name", "patient_id", "category", "about", "awaited", "id")


def as_row(entry: "Entry") -> dict[str, Any]:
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
        show([as_row(entry) for entry in follow_ups.list_follow_ups(session, closed=closed)], as_json, COLUMNS)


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
