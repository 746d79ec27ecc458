"""`cadx export`, and the steps of reviewing one."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cadx.cli.context import AsJson, finish, open_session, print_json, progress_bar, say
from cadx.cli.deid import FreeText, Plain, ProjectName, print_texts

commands = typer.Typer()
review = typer.Typer(help="Correct an export. The next `cadx export` applies it.", no_args_is_help=True)
commands.add_typer(review, name="review")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The export's folder.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="From the contact sheet, or the file's name.")]


@commands.command()
def export(
    folder: Folder,
    project: ProjectName = None,
    date: Annotated[str, typer.Option(metavar="FROM-TO", help="A day or a range: 20250101-20251231.")] = "",
    category: Annotated[list[str] | None, typer.Option(help="BI-RADS categories, such as 3,4,5.")] = None,
    pathology: Annotated[str | None, typer.Option(help="benign, malignant or any.")] = None,
    accessions: Annotated[Path | None, typer.Option(help="A CSV or xlsx with an accession column.")] = None,
    pacs: Annotated[
        str | None, typer.Option(metavar="NAME", help="The archive to pull the listed studies from.")
    ] = None,
    plain: Plain = False,
    free_text: FreeText = False,
    sheets: Annotated[
        Path | None, typer.Option("--review", metavar="DIR", help="Only draw contact sheets there. Release nothing.")
    ] = None,
    reviewed: Annotated[bool, typer.Option("--reviewed", help="The free text has been read, so do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a de-identified research data set. Run it again to add what is new."""
    from cadx.app.research import releasing, reviewing
    from cadx.app.research.cohort import Cohort, parse_categories
    from cadx.deid.profile import Options
    from cadx.domain.archive import date_range
    from cadx.domain.errors import RefusedError

    categories = parse_categories(" ".join(category or ()))
    cohort = Cohort(*date_range(date), categories, pathology and pathology.lower(), accessions, pacs)
    with open_session(create=False) as session:
        with progress_bar() as progress:
            prepared = reviewing.prepare(
                session, folder, project, cohort, Options(not plain, not plain, free_text), progress
            )
            unshown = releasing.write_sheets(session, prepared, sheets, progress) if sheets else []
        texts = {item.name: item.texts for item in prepared.items if item.texts and not item.held}
        if sheets:
            if as_json:
                print_json({"format": 1, "items": [item.name for item in prepared.items], "free_text": texts})
            else:
                print_texts(texts)
            say(f"Nothing was released. Look through the sheets in {sheets}, and correct with `cadx review`.")
            finish(prepared.failures + unshown)
            return
        if texts and not reviewed:
            print_texts(texts)
            if not (sys.stdin.isatty() and typer.confirm("Is this text free of identities?", err=True)):
                raise RefusedError(
                    "Nothing was released. Read the text, hold back what names anyone, then add --reviewed."
                )
        with progress_bar() as progress:
            result = releasing.release(session, prepared, progress)
    if as_json:
        print_json({"format": 1, **vars(result)})
    else:
        print(result.summary)
    finish(result.failures)


@review.command()
def box(
    folder: Folder,
    name: Name,
    place: Annotated[str, typer.Argument(metavar="X,Y,W,H", help="In the image's pixels.")],
    project: ProjectName = None,
) -> None:
    """Erase one more box from an image."""
    from cadx.app.analyse_files import parse_box
    from cadx.app.research import reviewing

    with open_session(create=False) as session:
        reviewing.add_box(session, reviewing.named(session, folder, project, name), parse_box(place.split(",")))


@review.command()
def hold(folder: Folder, name: Name, project: ProjectName = None) -> None:
    """Keep an image or a report out of every export."""
    from cadx.app.research import reviewing

    with open_session(create=False) as session:
        reviewing.hold_back(session, reviewing.named(session, folder, project, name))


@review.command()
def undo(folder: Folder, name: Name, project: ProjectName = None) -> None:
    """Lift a hold, or else take off the last added box."""
    from cadx.app.research import reviewing

    with open_session(create=False) as session:
        reviewing.undo(session, reviewing.named(session, folder, project, name))
