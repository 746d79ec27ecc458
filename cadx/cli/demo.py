"""The demo command."""

from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from cadx.cli import context
from cadx.cli.context import AsJson, finish, open_session, progress_bar, say, show

commands = typer.Typer()


@commands.command()
def demo(
    headless: Annotated[bool, typer.Option("--headless", help="Run the whole job and print the results.")] = False,
    data: Annotated[Path | None, typer.Option(help="Make the studies from BUS-BRA or BrEaST test images.")] = None,
    as_json: AsJson = False,
) -> None:
    """Try cadx on an embedded PACS with sample studies. It has a workspace of its own, unless --workspace is given."""
    from cadx.app.demo.stage import demo_workspace, staged
    from cadx.app.demo.studies import simulated_subjects
    from cadx.app.demo.walkthrough import walk_through
    from cadx.app.studies.archives import fetch_day
    from cadx.training.demo_subjects import real_subjects
    from cadx.ui.launch import has_display, open_window

    workspace = context.chosen_workspace = context.chosen_workspace or demo_workspace()
    with open_session() as session, ExitStack() as stage:
        with progress_bar() as progress:
            made = stage.enter_context(staged(session, real_subjects(data) if data else simulated_subjects(), progress))
            walked = walk_through(session, made, progress) if headless or not has_display() else None
            if walked is None:
                fetch_day(session, made[0].header.date or date.today(), progress)
        if walked is None:
            open_window(workspace)
            return
    show(walked.rows, as_json)
    images = "public test-split images" if data else "simulated images, on which the AI's figures mean little"
    say(f"These are {images}. The reports are marked as demonstrations. The workspace is {workspace}")
    finish(walked.failures)
