"""cadx corrections."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from cadx.cli.context import AsJson, StudyId, open_session, say, show

if TYPE_CHECKING:
    from cadx.domain.filing import Correction
    from cadx.domain.study import Study

commands = typer.Typer()
corrections = typer.Typer(help="See what archives have corrected, and settle a blocked study.", no_args_is_help=True)
commands.add_typer(corrections, name="corrections")


def _fields(correction: "Correction") -> dict[str, Any]:
    change = correction.change
    return {
        "id": correction.study,
        "kind": correction.kind,
        "open": correction.settled_at is None,
        "was": change.before and str(change.before),
        "now": change.after and str(change.after),
        "image": change.image,
        "text": correction.text,
        "noticed_at": correction.noticed_at.isoformat(),
        "settled_by": correction.settled_by,
    }


@corrections.command("list")
def list_(
    study: Annotated[int | None, typer.Argument(metavar="[ID]", help="One study's, settled ones too.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the corrections that wait for a person."""
    from cadx.app.studies.corrections import list_corrections
    from cadx.domain.filing import DOUBTS

    with open_session(create=False) as session:
        rows = list(map(_fields, list_corrections(session, study)))
    show(rows, as_json, ("id", "open", "text", "was", "now"), "No corrections.")
    if not as_json and any(row["open"] and row["kind"] in DOUBTS for row in rows):
        say("Settle a blocked study with `cadx corrections follow ID` or `cadx corrections keep ID`, or remove it.")


@corrections.command()
def follow(study: StudyId) -> None:
    """Move a blocked study to the patient whom the archive names, with its draft, follow-ups and pathology."""
    from cadx.app.studies.corrections import follow_archive
    from cadx.domain.filing import HAVE_IT_DELETED

    with open_session(create=False) as session:
        _settled(moved := follow_archive(session, study))
    if moved.blocked:
        say(HAVE_IT_DELETED)


@corrections.command()
def keep(study: StudyId) -> None:
    """Leave a blocked study with its patient. Its report waits while the archive has it under another."""
    from cadx.app.studies.corrections import keep_as_filed

    with open_session(create=False) as session:
        _settled(keep_as_filed(session, study))


def _settled(study: "Study") -> None:
    from cadx.domain.filing import blocked_message

    say(f"Study {study.id} is filed under {study.patient.display_name}, ID {study.patient.patient_id or 'none'}.")
    if study.blocked:
        say(blocked_message(study))


@corrections.command()
def note(study: StudyId) -> None:
    """As a radiologist, take note of a study's corrected images, name or accession number."""
    from cadx.app.studies.corrections import take_note

    with open_session(create=False) as session:
        count = take_note(session, study)
    say(f"Took note of {count} correction{'s' * (count != 1)}.")
