"""cadx backup and cadx restore."""

from pathlib import Path
from typing import Annotated

import typer

from cadx.cli import context
from cadx.cli.context import finish, open_session, progress_bar, say
from cadx.cli.passwords import secret

commands = typer.Typer()
_PASSPHRASE = "CADX_BACKUP_PASSPHRASE"


@commands.command()
def backup(
    file: Path,
    without_images: Annotated[
        bool, typer.Option("--without-images", help="If the images are lost: write the rest beside FILE.")
    ] = False,
) -> None:
    """Write the database, images and key to one file. The passphrase comes from a prompt or CADX_BACKUP_PASSPHRASE."""
    from cadx.app.admin.backup import make_backup

    with open_session(create=False, needs_images=not without_images) as session:
        passphrase = secret(_PASSPHRASE, "backup's passphrase", new=True)
        with progress_bar() as progress:
            left_out = make_backup(session, file, passphrase, progress, with_images=not without_images)
    finish(left_out)
    say(f"Wrote {file}. It cannot be restored without its passphrase.")


@commands.command()
def restore(file: Path) -> None:
    """Restore a backup into a new or empty workspace folder."""
    from cadx.app.admin import backup

    passphrase, lacking = secret(_PASSPHRASE, "backup's passphrase"), list[str]()
    with progress_bar() as progress:
        folder = backup.restore(file, context.chosen_workspace, passphrase, progress, lacking.append)
    say(f"Restored into {folder}{', but the backup lacks images' if lacking else ''}.")
    say(backup.caution(folder))
    finish(lacking)
