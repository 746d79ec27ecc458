"""`cadx pathology lab`."""

from typing import Annotated, Literal

import typer

from cadx.cli.context import AsJson, open_session, say, show

group = typer.Typer(
    help="What a laboratory does in its own way: headings, words, dates, encoding.", no_args_is_help=True
)

Dates = Annotated[
    Literal["day-first", "month-first", "year-first"] | None, typer.Option(help="How to read 03/04/2026.")
]
Encoding = Annotated[str | None, typer.Option(help="Of a CSV file that is not UTF-8, such as windows-1252.")]


@group.command("set")
def set_laboratory(
    name: str,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADING=COLUMN", help='Such as "Befund=diagnosis" or "Site=ignored". "Befund=" forgets.'),
    ] = None,
    word: Annotated[
        list[str] | None,
        typer.Option(metavar="WORDS=MEANING", help='Such as "gutartig=benign" or "Stanze=core". "Stanze=" forgets.'),
    ] = None,
    dates: Dates = None,
    encoding: Encoding = None,
) -> None:
    """Set up a laboratory, or add to one. Every later import uses it."""
    from cadx.app.clinic import laboratories
    from cadx.domain.clinic.lab_profile import Laboratory, with_pairs

    with open_session() as session:
        named = (one for one in laboratories.list_laboratories(session) if one.name.casefold() == name.casefold())
        old = next(named, Laboratory())
        laboratory = old.but(
            name=old.name or name,
            columns=with_pairs(old.columns, column or ()),
            words=with_pairs(old.words, word or ()),
            dates=dates or old.dates,
            encoding=encoding or old.encoding,
        )
        laboratories.save(session, laboratory)
    say(f"Kept {laboratory.name}, with {len(laboratory.columns)} headings and {len(laboratory.words)} words.")


@group.command("list")
def list_laboratories(as_json: AsJson = False) -> None:
    """List the laboratories that are kept."""
    from cadx.app.clinic import laboratories

    with open_session() as session:
        rows = [one.model_dump(mode="json") for one in laboratories.list_laboratories(session)]
    show(rows, as_json, empty="None. A table in English and UTF-8 needs none.")


@group.command()
def remove(name: str) -> None:
    """Forget a laboratory's ways. Its results stay."""
    from cadx.app.clinic import laboratories

    with open_session() as session:
        laboratories.remove(session, name)
