"""Commands on a site's own phrases and templates."""

from pathlib import Path
from typing import Annotated

import typer

from cadx.cli.context import AsJson, open_session, print_json, say, show
from cadx.cli.json_files import read_object

commands = typer.Typer()
phrases = typer.Typer(help="The site's own phrases and report templates.", no_args_is_help=True)
commands.add_typer(phrases, name="phrases")


@phrases.command("list")
def list_phrases(as_json: AsJson = False) -> None:
    """List the phrases and templates. The JSON has the site's own, as `import` reads them."""
    from cadx.app.reporting.phrases import phrasebook

    with open_session() as session:
        book = phrasebook(session)
    if as_json:
        print_json(book.model_dump(mode="json"))
        return
    rows = [{"name": name, "is": "phrase", "says": text} for name, text in book.phrases.items()]
    for template in book.offered:
        terms = ", ".join(term for values in template.descriptors.values() for term in values)
        says = "; ".join(filter(None, [terms, template.category and f"BI-RADS {template.category}", template.text]))
        rows.append(
            {"name": template.name, "is": f"{'lesion' if template.of_lesion else 'study'} template", "says": says}
        )
    show(rows, False)


@phrases.command()
def add(name: str, text: str) -> None:
    """Add a phrase, or replace the one of that name."""
    from cadx.app.reporting.phrases import save_phrase

    with open_session() as session:
        save_phrase(session, name, text)


@phrases.command("import")
def import_phrases(file: Annotated[Path, typer.Argument(help="A JSON object of phrases and templates.")]) -> None:
    """Add a file's phrases and templates. Each replaces any of the same name."""
    from cadx.app.reporting import phrases as site
    from cadx.domain.templates import Phrasebook

    given = Phrasebook.parse(read_object(file))
    with open_session() as session:
        site.add(session, given)
    say(f"Saved. Phrases: {len(given.phrases)}. Templates: {len(given.templates)}.")


@phrases.command()
def remove(name: str) -> None:
    """Remove one of the site's phrases or templates."""
    from cadx.app.reporting import phrases as site

    with open_session() as session:
        site.remove(session, name)
