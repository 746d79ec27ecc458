"""`cadx pathology`: single results, and the radiologist's word on them."""

from datetime import datetime
from typing import Annotated, Literal

import typer

from cadx.cli import laboratories, pathology_inbox
from cadx.cli.context import AsJson, StudyId, open_session, say, show
from cadx.cli.lists import Out, save
from cadx.cli.pathology_inbox import LesionNumber, NoLesion, PositiveNodes, SizeMm
from cadx.domain.clinic.outcomes import Result

commands = typer.Typer()
group = typer.Typer(help="Tissue diagnoses, and the inbox of a laboratory's rows.", no_args_is_help=True)
commands.add_typer(group, name="pathology")
group.add_typer(pathology_inbox.group)
group.add_typer(laboratories.group, name="lab")

ResultId = Annotated[int, typer.Argument(metavar="ID", help="From `cadx pathology list`.")]
_LISTED = ("id", "patient_name", "patient_id", "date", "side", "result", "track", "diagnosis")
_DETAILS = (
    *("specimen", "code", "site", "procedure", "reported_on", "size_mm", "positive_nodes"),
    *("concordant", "concordance_by", "concordance_at"),
)


@group.command()
def add(
    study: StudyId,
    result: Annotated[Result, typer.Option(case_sensitive=False)],
    day: Annotated[datetime, typer.Option("--date", formats=["%Y-%m-%d"], help="When the tissue was taken.")],
    lesion: LesionNumber = None,
    no_lesion: NoLesion = False,
    side: Literal["left", "right"] | None = None,
    diagnosis: Annotated[str, typer.Option(help="The laboratory's own words.")] = "",
    specimen: Annotated[str, typer.Option(help="The laboratory's number.")] = "",
    procedure: Literal["core", "vacuum", "fna", "excision"] | None = None,
    size_mm: SizeMm = None,
    positive_nodes: PositiveNodes = None,
    amends: Annotated[int | None, typer.Option(metavar="ID", help="The result that this one replaces.")] = None,
) -> None:
    """Enter one result."""
    from cadx.app.clinic import pathology
    from cadx.domain.lesion import Side

    if no_lesion == (lesion is not None):
        raise typer.BadParameter("give either --lesion NUMBER or --no-lesion")
    with open_session() as session:
        track = "" if lesion is None else pathology.track_of(session, study, lesion)
        added = pathology.enter(
            *(session, study, track, day.date(), result, diagnosis, Side(side) if side else None),
            specimen=specimen,
            procedure=procedure or "",
            size_mm=size_mm,
            positive_nodes=positive_nodes,
            amends=amends,
        )
    say("Entered." if added else "This result was already entered.")


@group.command("list")
def list_results(out: Out = None, as_json: AsJson = False) -> None:
    """List the results, newest first. The JSON has their details, and what they said before an amendment."""
    from cadx.app.clinic import pathology, pathology_lists

    with open_session() as session:
        found = pathology.list_results(session)
        if out:
            save(session, pathology_lists.of_results(found), out)
    rows = [
        {
            "id": entry.id,
            "patient_name": patient.display_name,
            "patient_id": patient.patient_id,
            **{name: getattr(entry, name) for name in (*_LISTED[3:], *_DETAILS)},
            "history": [earlier._asdict() for earlier in entry.history],
        }
        for entry, patient in found
    ]
    if as_json or not out:
        show(rows, as_json, _LISTED, empty="No pathology yet. Use `cadx pathology add` or `cadx pathology import`.")


@group.command()
def remove(entry: ResultId) -> None:
    """Remove a wrong entry. A follow-up that it closed opens again, and its row goes back to the inbox."""
    from cadx.app.clinic import pathology

    with open_session() as session:
        pathology.remove(session, entry)


@group.command("concordance")
def list_awaiting(out: Out = None, as_json: AsJson = False) -> None:
    """List the results that await a radiologist's word on whether they explain the finding."""
    from cadx.app.clinic import concordance, pathology_lists

    with open_session() as session:
        found = concordance.awaiting(session)
        if out:
            save(session, pathology_lists.of_concordance(found), out)
    rows = [
        {
            "id": one.result.id,
            "patient_name": one.chart.patient.display_name,
            "patient_id": one.chart.patient.patient_id,
            "study": one.reported.lesion.study,
            "lesion": one.reported.lesion.name,
            "category": one.reported.lesion.category,
            **{name: getattr(one.result, name) for name in ("date", "result", "diagnosis")},
            "caution": one.caution,
        }
        for one in found
    ]
    if as_json or not out:
        show(rows, as_json, empty="No result awaits a radiologist's word.")


@group.command()
def concordant(entry: ResultId) -> None:
    """As a radiologist, say that a result explains the finding."""
    _sign_off(entry, concordant=True)


@group.command()
def discordant(entry: ResultId) -> None:
    """As a radiologist, say that a result does not explain the finding. That opens a follow-up."""
    _sign_off(entry, concordant=False)


def _sign_off(entry: int, *, concordant: bool) -> None:
    from cadx.app.clinic import concordance

    with open_session() as session:
        concordance.sign_off(session, entry, concordant)
        result, chart, seen, _ = concordance.pairing(session, entry)
    say(f"{chart}: {result.result} {'explains' if concordant else 'does not explain'} {seen}.")
