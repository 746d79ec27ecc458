"""The settings command."""

from typing import Annotated

import typer

from cadx.cli.context import AsJson, open_session, print_json, show

commands = typer.Typer()


@commands.command()
def settings(
    changes: Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...")] = None, as_json: AsJson = False
) -> None:
    """Show the workspace's settings, after making any changes."""
    from cadx.domain.access import Right

    if any("=" not in change for change in changes or ()):
        raise typer.BadParameter("Write each change as NAME=VALUE.")
    pairs = (change.split("=", 1) for change in changes or ())
    with open_session() as session:
        session.require(*Right)
        if changes:
            session.change_settings(**{name.strip().lower().replace("-", "_"): value for name, value in pairs})
        current = session.settings
    if as_json:
        print_json(current.model_dump(mode="json"))
        return
    fields = type(current).model_fields
    show([{"name": name, "meaning": fields[name].description, "value": value} for name, value in current], False)
