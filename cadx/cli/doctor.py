"""cadx doctor."""

from typing import Annotated

import typer

from cadx.cli import context
from cadx.cli.context import AsJson, open_session, progress_bar, show
from cadx.domain.errors import RefusedError, WorkspaceError, describe

commands = typer.Typer()


@commands.command()
def doctor(
    mend: Annotated[bool, typer.Option("--mend", help="Mark studies partial or whole; set strays aside.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check the installation, models, key, database and files, and say how to mend what is wrong."""
    from cadx.app.admin import doctor
    from cadx.app.admin.doctor import Finding

    workspace, models = context.chosen_workspace, ""
    findings = [doctor.check_key(workspace)]
    if absent := doctor.check_presence(workspace):
        findings.append(absent)
    else:
        try:
            with open_session(create=False) as session, progress_bar() as progress:
                models = session.settings.models
                findings += doctor.check_workspace(session, progress, mend=mend)
        except RefusedError as error:
            findings.append(Finding("database", "fault", f"Not checked. {error}", "Run this as an admin."))
        except (WorkspaceError, OSError) as error:
            if describe(error) == findings[0].text:
                findings.append(Finding("database", "fault", "It cannot be checked without the key."))
            else:
                remedy = "If the cause cannot be removed: `cadx --workspace NEW restore FILE`."
                findings.append(Finding("database", "fault", describe(error), remedy))
    findings = [*doctor.check_installation(), doctor.check_models(models), *findings]
    if as_json:
        show([vars(finding) for finding in findings], as_json)
    else:
        show([{"part": f.part, "state": f.state, "finding": f"{f.text} {f.remedy}"} for f in findings], as_json)
    if any(finding.state == "fault" for finding in findings):
        raise typer.Exit(1)
