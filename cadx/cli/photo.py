"""`cadx photo`: keep the panels of a photographed report as a patient's outside prior."""

from pathlib import Path
from typing import Annotated

import typer

from cadx.cli.context import AsJson, StudyId, finish, open_session, progress_bar, say, show
from cadx.cli.json_files import read_object
from cadx.cli.studies import study_fields

commands = typer.Typer()
photo = typer.Typer(help="Keep the pictures of a paper report as an outside prior.", no_args_is_help=True)
commands.add_typer(photo, name="photo")


@photo.command()
def attach(
    study: StudyId,
    file: Annotated[Path, typer.Argument(help="A photo, a scan, a PDF or a DICOM capture.")],
    day: Annotated[str, typer.Option("--date", help="The day of the outside exam.")],
    panels: Annotated[
        Path | None,
        typer.Option(metavar="JSON", help="What `cadx analyse --photo --json` printed, as you corrected it."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Attach the panels to the patient of a study. The page is not kept."""
    from cadx.app.studies import photos
    from cadx.domain.panels import Placement, Placements
    from cadx.imaging.paper import open_paper

    exam, paper = photos.exam_day(day), open_paper(file)
    with open_session() as session, progress_bar() as progress:
        if panels:
            placements: tuple[Placement, ...] = Placements.parse(read_object(panels)).panels
        else:
            analysis = photos.read_paper(session, paper, None, progress)
            if not (placements := analysis.panels):
                finish([str(analysis.reason)])
            for number, panel in enumerate(analysis.panels, 1):
                if panel.reason:
                    say(f"Panel {number}: {panel.reason}")
        prior = photos.attach(session, study, paper, placements, exam)
    show([study_fields(prior)], as_json, ("id", "date", "patient_name", "patient_id", "instances", "description"))


@photo.command()
def detach(study: StudyId) -> None:
    """Remove a photographed prior, as when it went to the wrong patient."""
    from cadx.app.studies import photos

    with open_session() as session:
        photos.detach(session, study)
    say(f"Removed study {study}.")
