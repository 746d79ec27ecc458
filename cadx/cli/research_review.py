"""`cadx review`: the steps of reviewing an export."""

from typing import Annotated

import typer

from cadx.cli.context import AsJson, open_session, print_json, say, show
from cadx.cli.deid import ProjectName
from cadx.cli.research import Folder

commands = typer.Typer()
review = typer.Typer(help="Correct an export. The next `cadx export` applies it.", no_args_is_help=True)
commands.add_typer(review, name="review")

Name = Annotated[str, typer.Argument(metavar="NAME", help="From the contact sheet, or the file's name.")]
Place = Annotated[str, typer.Argument(metavar="X,Y,W,H", help="In the DICOM image's pixels.")]


@review.command("show")
def show_steps(folder: Folder, name: Name, project: ProjectName = None, as_json: AsJson = False) -> None:
    """List the boxes that were taken for text in an image, and those that reviewers added or put back."""
    from cadx.app.research import review_steps

    with open_session(create=False) as session:
        steps = review_steps.steps(session, review_steps.named(session, folder, project, name))
    boxes = [
        *({"kind": "found", **box._asdict(), "by": None} for box in steps.found),
        *({"kind": "added", **box._asdict(), "by": login} for box, login in steps.added),
        *({"kind": "restored", **box._asdict(), "by": login} for box, login, _ in steps.restored),
    ]
    if as_json:
        print_json({"format": 1, "held_by": steps.held_by, "boxes": boxes})
        return
    show(boxes, False, empty="Nothing is erased.")
    if steps.held_by is not None:
        print(f"Held back by {steps.held_by}.")


@review.command()
def box(folder: Folder, name: Name, place: Place, project: ProjectName = None) -> None:
    """Erase one more box from an image."""
    from cadx.app.analyse_files import parse_box
    from cadx.app.research import review_steps

    with open_session(create=False) as session:
        review_steps.add_box(session, review_steps.named(session, folder, project, name), parse_box(place.split(",")))


@review.command()
def restore(folder: Folder, name: Name, place: Place, project: ProjectName = None) -> None:
    """Put back the tissue that was taken for text within a box. Where writing may lie beneath, only admins can."""
    from cadx.app.analyse_files import parse_box
    from cadx.app.research import review_steps

    with open_session(create=False) as session:
        review_steps.restore(session, review_steps.named(session, folder, project, name), parse_box(place.split(",")))
    say("Look at the image with `cadx export --review` before it is released.")


@review.command()
def hold(folder: Folder, name: Name, project: ProjectName = None) -> None:
    """Keep an image or a report out of every export."""
    from cadx.app.research import review_steps

    with open_session(create=False) as session:
        review_steps.hold_back(session, review_steps.named(session, folder, project, name))


@review.command()
def undo(folder: Folder, name: Name, project: ProjectName = None) -> None:
    """Lift a hold, or else take back the last box that was added or put back."""
    from cadx.app.research import review_steps

    with open_session(create=False) as session:
        review_steps.undo(session, review_steps.named(session, folder, project, name))
