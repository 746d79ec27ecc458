"""Commands on the studies in the workspace."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cadx.cli.context import AsJson, StudyId, finish, open_session, progress_bar, say, show

if TYPE_CHECKING:
    from cadx.app.studies.news import News
    from cadx.domain.study import Study

commands = typer.Typer()

Search = Annotated[str, typer.Option(help="Words from the name, ID, accession, description or signed report.")]


def study_fields(study: "Study") -> dict[str, Any]:
    return {
        "id": study.id,
        "study_uid": study.uid,
        "date": study.date,
        "patient_name": study.patient.name,
        "patient_id": study.patient.patient_id,
        "issuer": study.patient.issuer,
        "patient": study.patient_row_id,
        **{
            name: getattr(study, name)
            for name in ("accession", "description", "archive", "instances", "complete", "late_images")
        },
        "status": "prior" if study.is_prior and study.for_comparison else study.status,
        **{name: getattr(study, name) for name in ("category", "reader", "opted_out", "photographed")},
        "prior": study.for_comparison,
        "blocked": study.blocked,
        "corrected_images": study.corrected_images,
    }


def as_listed(study: "Study", as_json: bool) -> dict[str, Any]:
    """Give a study's fields. In a table, its status also says what needs a person."""
    fields = study_fields(study)
    flags = ["BLOCKED"] * bool(study.blocked) + ["corrected"] * bool(study.corrected_images)
    return fields if as_json else fields | {"status": ", ".join([fields["status"], *flags])}


def tell(news: "News") -> list[str]:
    """Print the corrections that were taken, and give the blocked studies, which count as failures."""
    for line in news.corrected:
        say(line)
    return news.blocked


@commands.command("import")
def import_files(paths: Annotated[list[Path], typer.Argument(metavar="PATH...")]) -> None:
    """Import DICOM files, folders, zips and DICOMDIR discs."""
    from cadx.app.studies.importing import import_paths

    with open_session() as session, progress_bar() as progress:
        result = import_paths(session, paths, progress)
    say(str(result))
    finish([*tell(result.news), *result.failures])


@commands.command()
def studies(
    search: Search = "",
    status: Literal["unread", "draft", "signed", "withdrawn", "prior"] | None = None,
    as_json: AsJson = False,
) -> None:
    """List the studies in the workspace, newest first."""
    from cadx.app.studies.worklist import list_studies
    from cadx.domain.report import Status
    from cadx.domain.study import StudyFilter

    statuses = (Status(status),) if status and status != "prior" else ()
    with open_session() as session:
        found = list_studies(session, StudyFilter(search, statuses, limit=None, only_priors=status == "prior"))
    columns = ("id", "date", "patient_name", "patient_id", "accession", "instances", "complete", "status", "category")
    show(
        [as_listed(study, as_json) for study in found],
        as_json,
        columns,
        "No studies. Use `cadx retrieve` or `cadx import`.",
    )


@commands.command()
def prior(
    study: StudyId, undo: Annotated[bool, typer.Option("--undo", help="Put it on the list to read.")] = False
) -> None:
    """Hold an unread study for comparison only, so that nobody is asked to report on it."""
    from cadx.app.studies.priors import set_prior

    with open_session(create=False) as session:
        set_prior(session, study, not undo)
    say(f"Study {study} is {'on the list to read' if undo else 'held as a prior'}.")


@commands.command()
def images(
    study: StudyId,
    retired: Annotated[bool, typer.Option("--retired", help="Those that were replaced or rejected instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """List a study's images and the marks on them."""
    from cadx.app.studies import viewing

    with open_session() as session:
        live = viewing.open_study(session, study).images
        rows = [
            {
                **{name: getattr(image, name) for name in ("id", "frames", "side", "problem", *["retired"] * retired)},
                "dropped": image.file is None,
                "marks": [mark.model_dump(mode="json") for mark in viewing.list_marks(session, image.id)],
            }
            for image in (viewing.retired_images(session, study) if retired else live)
        ]
    show(rows if as_json else [{**row, "marks": len(row["marks"])} for row in rows], as_json)


@commands.command()
def fetch(day: Annotated[str, typer.Option("--date", help="Default: today.")] = "") -> None:
    """Retrieve a day's new breast ultrasound and its patients' latest priors, and take the archives' corrections."""
    from datetime import date

    from cadx.app.studies.archives import fetch_day
    from cadx.app.studies.priors import fetch_latest_prior
    from cadx.domain.archive import date_range

    since, until = date_range(day)
    if since != until:
        raise typer.BadParameter("Give one day.", param_hint="--date")
    with open_session() as session, progress_bar() as progress:
        result = fetch_day(session, since or date.today(), progress)
        earlier = [one for study in result.studies if (one := fetch_latest_prior(session, study, progress))]
    count = sum(len(one.studies) for one in earlier)
    say(f"Retrieved {len(result.studies)} studies{f', and {count} earlier ones of their patients' * bool(count)}.")
    finish(list(dict.fromkeys(failure for one in (result, *earlier) for failure in (*tell(one.news), *one.failures))))
