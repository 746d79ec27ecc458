"""The option by which a command writes its list to a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cadx.cli.context import say

if TYPE_CHECKING:
    from cadx.app.clinic.lists import ClinicList
    from cadx.app.session import Session

Out = Annotated[Path | None, typer.Option(help="Write the list to a .csv, .xlsx or .pdf file.")]


def save(session: "Session", shown: "ClinicList", out: Path) -> None:
    from cadx.app.clinic.lists import save_list

    save_list(session, shown, out)
    say(f"{shown.title} written to {out}: {len(shown.rows):,}.")
