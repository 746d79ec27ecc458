"""Commands that mark a stored image and ask the AI about it."""

from typing import Annotated, Any, Literal

import typer

from cadx.cli.context import open_session, print_json, progress_bar

commands = typer.Typer()
mark = typer.Typer(help="Draw on a stored image.", no_args_is_help=True)
commands.add_typer(mark, name="mark")

Kind = Literal["box", "caliper", "outline", "spot", "dismissal", "scale"]
ImageId = Annotated[int, typer.Argument(metavar="IMAGE", help="The image's id, from `cadx images`.")]


@mark.command()
def add(
    image: ImageId,
    kind: Annotated[Kind, typer.Argument(metavar="KIND")],
    points: Annotated[
        list[str], typer.Argument(metavar="X,Y...", help="One for a spot, many for an outline, else two.")
    ],
    frame: int = 0,
    mm: Annotated[float | None, typer.Option(help="For a scale: the line's length on the ruler.")] = None,
) -> None:
    """Save a mark, and print it as JSON.

    A dismissal says that a finding is no lesion. A scale calibrates an image that has none, by a line along its ruler.
    """
    from cadx.app.studies import viewing
    from cadx.domain.marks import Mark

    if (kind == "scale") != (mm is not None):
        raise typer.BadParameter("A scale needs --mm, and no other mark takes it.")
    drawn = Mark.parse({"kind": kind, "frame": frame, "points": [point.split(",") for point in points], "mm": mm})
    with open_session() as session, viewing.open_image(session, image) as picture:
        if kind in ("box", "outline", "dismissal"):
            drawn.box.checked(picture.width, picture.height)
        marks = viewing.list_marks(session, image)
        if kind == "scale" and (earlier := next((one for one in reversed(marks) if one.kind == "scale"), None)):
            drawn = drawn.but(key=earlier.key)
        viewing.save_mark(session, image, drawn)
        calibration = picture.calibration.with_scale([*marks, drawn], picture.width, picture.height)
        length = vars(calibration.measure(*drawn.points)) if kind == "caliper" else None
    print_json({**drawn.model_dump(mode="json"), "length": length, "by_readers_scale": calibration.by_reader})


@mark.command()
def remove(image: ImageId, key: str) -> None:
    """Remove the mark with this key."""
    from cadx.app.studies import viewing

    with open_session() as session:
        viewing.remove_mark(session, image, key)


@commands.command()
def suggest(image: ImageId) -> None:
    """Print, as JSON, the AI's opinion on a stored image and on each of its marks."""
    from cadx.app.studies import suggestions, viewing

    no_heat: dict[str, Any] = {"members": {"__all__": {"heat"}}, "heat": True, "heat_window": True}
    with open_session() as session, progress_bar() as progress:
        analysis = suggestions.analyse_image(session, image, progress)
        marks = {
            drawn.key: suggestions.assess_mark(session, image, drawn).model_dump(mode="json", exclude=no_heat)
            for drawn in viewing.list_marks(session, image)
            if drawn.shows_lesion
        }
    left_out: dict[str, Any] = {"lesions": {"__all__": no_heat}, "panels": {"__all__": {"heat", "heat_window"}}}
    print_json({**analysis.model_dump(mode="json", exclude=left_out), "marks": marks})
