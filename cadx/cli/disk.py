"""cadx disk."""

from datetime import date, timedelta
from typing import Annotated

import typer

from cadx.cli.context import AsJson, finish, open_session, print_json, progress_bar

commands = typer.Typer()
disk = typer.Typer(help="Show disk use, and drop old images that an archive still holds.", no_args_is_help=True)
commands.add_typer(disk, name="disk")


@disk.command()
def use(as_json: AsJson = False) -> None:
    """Show how much disk the workspace takes."""
    from cadx.app.admin.disk import disk_use, size_text

    with open_session(create=False) as session:
        used = disk_use(session)
    if as_json:
        print_json(vars(used))
        return
    print(f"Images: {size_text(used.image_bytes)} in {used.images} files; {used.dropped_images} more were dropped")
    print(f"Database: {size_text(used.database_bytes)}\nFree: {size_text(used.free_bytes)}")


@disk.command()
def drop(
    older_than: Annotated[int, typer.Option(min=0, max=15000, metavar="DAYS", help="By the date of the study.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Ask the archives, but drop nothing.")] = False,
) -> None:
    """Drop old signed studies' images that their archive lists. Reports, marks and key images stay."""
    from cadx.app.admin.disk import drop_old_images

    with open_session(create=False) as session, progress_bar() as progress:
        dropped = drop_old_images(session, date.today() - timedelta(older_than), progress, dry_run=dry_run)
    print(f"{'Would drop' if dry_run else 'Dropped'} {dropped}.")
    finish(dropped.failures)
