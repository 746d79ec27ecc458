"""Commands on a patient as a whole."""

from typing import Annotated

import typer

from cadx.cli.context import StudyId, open_session, say

commands = typer.Typer()
patient = typer.Typer(help="Act on the patient of a study.", no_args_is_help=True)
commands.add_typer(patient, name="patient")


@patient.command("opt-out")
def opt_out(study: StudyId, undo: Annotated[bool, typer.Option("--undo", help="Lift the opt-out.")] = False) -> None:
    """Leave the patient out of research exports."""
    from cadx.app.studies.patients import set_opted_out

    with open_session() as session:
        set_opted_out(session, study, not undo)


@patient.command()
def erase(study: StudyId, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Erase the patient with all her studies, images, reports and pathology."""
    from cadx.app.studies.patients import erase_patient
    from cadx.app.studies.worklist import get_study

    with open_session() as session:
        person = get_study(session, study).patient
        if not yes:
            typer.confirm(f"Erase {person.display_name} (ID {person.patient_id}) for good?", abort=True, err=True)
        say(f"Erased the patient and {erase_patient(session, study)} studies.")
