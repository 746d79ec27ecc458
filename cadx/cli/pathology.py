"""`cadx pathology`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from cadx.cli.context import AsJson, StudyId, finish, open_session, progress_bar, say, show
from cadx.domain.clinic.outcomes import Result

commands = typer.Typer()
group = typer.Typer(help="Tissue diagnoses.", no_args_is_help=True)
commands.add_typer(group, name="pathology")


@group.command()
def add(
    study: StudyId,
    result: Annotated[Result, typer.Option(case_sensitive=False)],
    day: Annotated[datetime, typer.Option("--date", formats=["%Y-%m-%d"], help="When the tissue was taken.")],
    lesion: Annotated[int | None, typer.Option(help="Its number in the study's signed report.")] = None,
    no_lesion: Annotated[bool, typer.Option("--no-lesion", help="It belongs to no reported lesion.")] = False,
    side: Literal["left", "right"] | None = None,
    diagnosis: Annotated[str, typer.Option(help="The laboratory's own words.")] = "",
) -> None:
    """Enter one result."""
    from cadx.app.clinic import pathology
    from cadx.domain.lesion import Side

    if no_lesion == (lesion is not None):
        raise typer.BadParameter("give either --lesion NUMBER or --no-lesion")
    with open_session() as session:
        track = "" if lesion is None else pathology.track_of(session, study, lesion)
        added = pathology.enter(session, study, track, day.date(), result, diagnosis, Side(side) if side else None)
    say("Entered." if added else "This result was already entered.")


@group.command("list")
def list_results(as_json: AsJson = False) -> None:
    """List the results, newest first."""
    from cadx.app.clinic import pathology

    with open_session() as session:
        found = pathology.list_results(session)
    rows = [
        {
            "id": entry.id,
            "patient_name": patient.display_name,
            "patient_id": patient.patient_id,
            **{name: getattr(entry, name) for name in ("date", "side", "result", "track", "diagnosis")},
        }
        for entry, patient in found
    ]
    show(rows, as_json, empty="No pathology yet. Use `cadx pathology add` or `cadx pathology import`.")


@group.command()
def remove(entry: Annotated[int, typer.Argument(metavar="ID", help="From `cadx pathology list`.")]) -> None:
    """Remove a wrong entry. A follow-up that it had closed opens again."""
    from cadx.app.clinic import pathology

    with open_session() as session:
        pathology.remove(session, entry)


@group.command("import")
def import_table(
    file: Path,
    preview: Annotated[bool, typer.Option("--preview", help="Show what would happen, and store nothing.")] = False,
    dates: Annotated[Literal["day-first", "month-first"] | None, typer.Option(help="How to read 03/04/2026.")] = None,
    as_json: AsJson = False,
) -> None:
    """Import the rows of a laboratory's CSV or xlsx file that match for certain."""
    from cadx.app.clinic import pathology
    from cadx.domain.clinic.lab_words import DateOrder

    with open_session() as session:
        with progress_bar() as progress:
            matches = pathology.preview(session, file, DateOrder(dates) if dates else None, progress)
        added = None if preview else pathology.import_matches(session, matches)
    rows = [
        {
            "row": match.row,
            "fit": match.fit,
            "patient_id": match.cells["patient id"],
            **{name: getattr(match.result, name, None) for name in ("date", "side", "result")},
            "why": match.why,
        }
        for match in matches
    ]
    show(rows, as_json)
    say("A preview: nothing was stored." if added is None else f"Stored {added} of {len(matches)} rows.")
    finish([f"{match.row}, {match.fit}: {match.why}" for match in matches if not match.settled])
