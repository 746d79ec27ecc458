"""`cadx stats` and its saved runs."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cadx.cli.context import AsJson, open_session, print_json, say, show

if TYPE_CHECKING:
    from cadx.domain.clinic.figures import Figure, Statistics

commands = typer.Typer()
runs = typer.Typer(help="Saved runs of the statistics. `cadx stats --run ID` reopens one.", no_args_is_help=True)
commands.add_typer(runs, name="runs")
_DAY = ["%Y-%m-%d"]


@commands.command()
def stats(
    start: Annotated[datetime | None, typer.Option("--from", formats=_DAY, help="First exam date.")] = None,
    end: Annotated[datetime | None, typer.Option("--to", formats=_DAY, help="Last exam date.")] = None,
    reader: Annotated[str | None, typer.Option(help="One reader's exams: her name, or her login.")] = None,
    indication: Literal["screening", "diagnostic"] | None = None,
    run: Annotated[int | None, typer.Option(metavar="ID", help="Reopen a saved run.")] = None,
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Save this run in the database.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write an .xlsx, .csv or .pdf file.")] = None,
    cases: Annotated[
        tuple[str, str, str] | None, typer.Option(metavar="TABLE ROW COLUMN", help="List the cases of one figure.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Statistics and the outcome audit, by episode."""
    from cadx.app.clinic import statistics
    from cadx.domain.clinic.figures import Selection

    if run is not None and (start or end or reader or indication):
        raise typer.BadParameter("a saved run cannot be filtered again", param_hint="--run")
    chosen = {"start": start and start.date(), "end": end and end.date(), "reader": reader, "indication": indication}
    with open_session() as session:
        found = statistics.run(session, Selection.parse(chosen)) if run is None else statistics.open_run(session, run)
        if save is not None:
            say(f"Saved as run {statistics.save_run(session, found, save)}.")
        if out:
            statistics.export(session, found, out)
            say(f"Wrote {out}.")
        if cases:
            show([case._asdict() for case in statistics.cases(session, _figure(found, *cases))], as_json)
        elif as_json:
            print_json(found.as_dict())
        elif not out:
            _print(found)


def _figure(found: "Statistics", key: str, row: str, column: str) -> "Figure":
    from cadx.domain.clinic.figures import Figure

    try:
        cell = found.table(key).cell(row, column) if column in found.table(key).columns[1:] else None
    except KeyError:
        cell = None
    if not isinstance(cell, Figure):
        raise typer.BadParameter("no such figure; `cadx stats` prints each table's [key]", param_hint="--cases")
    return cell


def _print(found: "Statistics") -> None:
    print(found.summary)
    for table in found.tables if found.exams else ():
        if table.rows:
            print("\n".join(filter(None, [f"\n{table.section}: {table.title} [{table.key}]", table.note])))
            show([dict(zip(table.columns, [label, *cells], strict=True)) for label, cells in table.rows], False)


@runs.command("list")
def list_runs(as_json: AsJson = False) -> None:
    """List the saved runs."""
    from cadx.app.clinic import statistics

    with open_session() as session:
        saved = [run._asdict() for run in statistics.list_runs(session)]
    show(saved, as_json, empty="No run is saved. `cadx stats --save NAME` saves one.")


@runs.command()
def delete(run: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Delete a saved run."""
    from cadx.app.clinic import statistics

    with open_session() as session:
        statistics.delete_run(session, run)
