"""`cadx deid`."""

from pathlib import Path
from typing import Annotated

import typer

from cadx.cli.context import AsJson, finish, print_json, progress_bar, say

commands = typer.Typer()

ProjectName = Annotated[
    str | None, typer.Option(metavar="NAME", help="Gives the same pseudonyms in any folder. Default: the folder's own.")
]
Plain = Annotated[bool, typer.Option("--plain", help="The plain Basic Profile: no dates, age, sex or weight.")]
FreeText = Annotated[
    bool, typer.Option("--free-text", help="Keep reports' free text, scrubbed, and print it to review.")
]


@commands.command()
def deid(
    source: Annotated[Path, typer.Argument(metavar="SRC", help="A DICOM file or a tree. It is never changed.")],
    destination: Annotated[Path, typer.Argument(metavar="DST", help="The folder to write.")],
    project: ProjectName = None,
    plain: Plain = False,
    free_text: FreeText = False,
    headers_only: Annotated[
        bool, typer.Option("--headers-only", help="Copy the pixels as they are, with any name in them.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """De-identify DICOM files, headers and pixels. Run it again to resume."""
    from cadx.app.deidentify import deidentify_tree
    from cadx.deid.profile import Options

    options = Options(not plain, not plain, free_text, pixels=not headers_only)
    failures, texts, done, new = [], {}, 0, 0
    with progress_bar() as progress:
        for outcome in deidentify_tree(source, destination, project, options, progress):
            if outcome.written is None:
                failures.append(f"{outcome.source} was set aside. {outcome.reason}")
                continue
            done, new = done + 1, new + outcome.new
            if outcome.texts:
                texts[outcome.written.relative_to(destination).as_posix()] = outcome.texts
    if as_json:
        print_json({"format": 1, "files": done, "written": new, "set_aside": failures, "free_text": texts})
    else:
        print_texts(texts)
        print(f"De-identified: {done} ({done - new} done earlier). Set aside: {len(failures)}.")
    if headers_only:
        say("The pixels were not cleaned, so these files may still show who the patient is.")
    finish(failures)


def print_texts(texts: dict[str, tuple[str, ...]]) -> None:
    for name, passages in texts.items():
        print(f"Free text to review in {name}:")
        for line in "\n".join(passages).splitlines():
            print("   ", "".join(filter(str.isprintable, line)))
