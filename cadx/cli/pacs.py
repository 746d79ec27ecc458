"""cadx pacs, cadx find and cadx retrieve."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from cadx.cli.context import AsJson, finish, open_session, progress_bar, say, show
from cadx.cli.studies import tell

commands = typer.Typer()
pacs = typer.Typer(help="Set up and test archives.", no_args_is_help=True)
commands.add_typer(pacs, name="pacs")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The archive's name in cadx.")]


def _pem(meaning: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, resolve_path=True, help=f"{meaning}, as a PEM file.")


@pacs.command()
def add(
    name: Name,
    host: Annotated[str, typer.Option(help="The archive's host name or address.")],
    port: Annotated[int, typer.Option(help="The archive's port.")],
    aet: Annotated[str, typer.Option(help="The archive's AE title.")],
    local_aet: Annotated[str, typer.Option(help="This workstation's AE title.")] = "CADX",
    local_port: Annotated[int, typer.Option(help="This workstation's port, to which the archive sends.")] = 11112,
    method: Annotated[Literal["move", "get"], typer.Option(help="C-GET needs no port or registration.")] = "move",
    by_series: Annotated[bool, typer.Option("--by-series", help="Retrieve series by series.")] = False,
    timeout: Annotated[float, typer.Option(help="Seconds of silence before giving up.")] = 30,
    answer_limit: Annotated[int, typer.Option(help="The most studies in one search.")] = 1000,
    character_set: Annotated[
        str, typer.Option(help="Of searches, and of text that it calls Latin-1 or nothing, such as 'ISO_IR 144'.")
    ] = "default",
    reports: Annotated[
        Literal["both", "pdf", "sr"], typer.Option(help="The forms of a report that it takes.")
    ] = "both",
    other_aets: Annotated[str, typer.Option(help="Other AE titles that the archive sends from: A,B.")] = "",
    other_hosts: Annotated[str, typer.Option(help="Other hosts that the archive sends from: A,B.")] = "",
    tls: Annotated[bool, typer.Option("--tls", help="Use TLS, and check the archive's certificate.")] = False,
    ca_file: Annotated[Path | None, _pem("Certificates to trust in place of the system's")] = None,
    certificate_file: Annotated[Path | None, _pem("This workstation's certificate")] = None,
    key_file: Annotated[Path | None, _pem("This workstation's private key")] = None,
) -> None:
    """Add an archive, or replace the one of that name."""
    given = {field: str(value) if isinstance(value, Path) else value for field, value in locals().items()}
    from cadx.app.studies.archives import save_archive
    from cadx.domain.archive import Archive

    archive = Archive.parse({field: value for field, value in given.items() if value is not None})
    with open_session() as session:
        save_archive(session, archive)
    say(f"Saved {name}. Test it with `cadx pacs echo`.")


@pacs.command()
def echo(name: Name) -> None:
    """Test the connection. A failure names its step, and what to ask the PACS administrator."""
    from cadx.app.studies.archives import check_connection, get_archive

    with open_session() as session:
        check_connection(session, get_archive(session, name))
    print(f"{name} answers C-ECHO.")


@pacs.command("list")
def list_(as_json: AsJson = False) -> None:
    """List this workstation's archives."""
    from cadx.app.studies.archives import list_archives

    with open_session() as session:
        rows = [archive.model_dump() for archive in list_archives(session)]
    columns = ("name", "host", "port", "aet", "local_aet", "local_port", "method", "tls")
    show(rows, as_json, columns, "No archives. Add one with `cadx pacs add`.")


@pacs.command()
def remove(name: Name) -> None:
    """Forget an archive. Its studies stay."""
    from cadx.app.studies.archives import remove_archive

    with open_session() as session:
        remove_archive(session, name)
    say(f"Removed {name}.")


@commands.command()
def find(
    archive: Name,
    patient_id: Annotated[str, typer.Option(help="The whole ID, unless it has * or ?.")] = "",
    name: Annotated[str, typer.Option(help="The start of the name, family name first, unless it has * or ?.")] = "",
    date: Annotated[str, typer.Option(help="A day, or FROM-TO with either end open: 20260301-20260331.")] = "",
    accession: str = "",
    modality: Annotated[str, typer.Option(help="Such as US.")] = "",
    as_json: AsJson = False,
) -> None:
    """Search an archive for studies, newest first."""
    from cadx.app.studies.archives import search
    from cadx.domain.archive import Query, date_range

    since, until = date_range(date)
    with open_session() as session, progress_bar() as progress:
        found = search(session, archive, Query(name, patient_id, accession, "", since, until, modality), progress)
    rows = [
        {
            "study_uid": study.uid,
            "patient_id": study.patient.patient_id,
            "patient_name": study.patient.name,
            "issuer": study.patient.issuer,
            "born": study.patient.born,
            "date": study.date,
            "time": study.time,
            "accession": study.accession,
            "description": study.description,
            "modalities": list(study.modalities),
            "instances": study.expected,
        }
        for study in found.studies
    ]
    columns = ("date", "patient_name", "patient_id", "accession", "description", "instances", "study_uid")
    show(rows, as_json, columns, "No studies match.")
    for note in found.notes:
        say(note)
    finish(found.warnings)


@commands.command()
def retrieve(
    archive: Name,
    study: Annotated[list[str], typer.Option(metavar="UID...", help="Study UIDs, from `cadx find`.")],
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
) -> None:
    """Bring studies from an archive into the workspace."""
    from cadx.app.studies import archives
    from cadx.domain.priors import priors_note

    with open_session() as session, progress_bar() as progress:
        result = archives.retrieve(session, archive, [*study, *(more or ())], progress)
    say(f"Retrieved {result.instances} instances in {len(result.studies)} studies.{priors_note(result.priors)}")
    finish([*tell(result.news), *result.failures])
