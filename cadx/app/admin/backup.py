"""Backup and restore."""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.dates import now
from cadx.domain.errors import BadInputError, ConflictError, WorkspaceError
from cadx.domain.progress import Progress
from cadx.domain.study import StudyFilter
from cadx.storage.records import preferences, studies
from cadx.storage.workspace.folder import default_workspace

RECENT = timedelta(days=7)
_LAST = "last backup"


def make_backup(session: Session, path: Path, passphrase: str, progress: Progress) -> list[str]:
    """Write a backup, and give what went wrong short of failing. It replaces no earlier one that may be better."""
    from cadx.storage.workspace.backup_file import write_backup

    session.require(Right.ADMINISTER)
    store = session.store
    if any(path.resolve().is_relative_to(folder.resolve()) for folder in (store.folder, store.vault.folder)):
        raise BadInputError("A backup inside the workspace would be lost with it. Put it on another disk.")
    # A full or failing disk is when a backup is needed most, so a log that cannot be written does not stop it.
    with suppress(WorkspaceError):
        session.log("began a backup")
    try:
        made = write_backup(store, path, passphrase, progress)
    except ConflictError:
        # Someone erased or dropped images meanwhile, which seldom happens twice running.
        made = write_backup(store, path, passphrase, progress)
    failures = [f"The backup lacks an unreadable image of study {one}. Run `cadx doctor`." for one in made.unreadable]
    if made.shortfall:
        failures.append(
            f"The earlier backup holds {made.shortfall}, so it was kept. This one is {made.path}. If nothing was lost, "
            "rename or delete the earlier one."
        )
    elif made.path != path:
        failures.append(f"The earlier backup may hold what this one lacks, so it was kept. This one is {made.path}.")
    try:
        with store.transaction():
            preferences.put_fact(store, _LAST, now().isoformat())
            session.log("made a backup")
    except WorkspaceError as error:
        failures.append(f"The backup is written, but not recorded in the workspace. {error}")
    return failures


def restore(path: Path, workspace: Path | None, passphrase: str, progress: Progress) -> Path:
    """Make a workspace from a backup. It needs no session: whoever has the passphrase has the data key."""
    from cadx.storage.workspace.backup_file import restore_backup

    folder = workspace or default_workspace()
    restore_backup(path, folder, passphrase, progress)
    with Session.open(folder) as session:
        session.log("restored a backup")
    return folder


def last_backup(session: Session) -> datetime | None:
    session.require(*Right)
    last = preferences.fact(session.store, _LAST)
    return datetime.fromisoformat(last) if last else None


def backup_warning(session: Session) -> str | None:
    """Say that a backup is due, unless there is a recent one or nothing to lose."""
    last = last_backup(session)
    if (last and now() - last <= RECENT) or not studies.matching(session.store, StudyFilter(limit=1)):
        return None
    state = f"The last backup is {(now() - last).days} days old." if last else "There is no backup."
    return f"{state} A lost key file or disk would lose {'the work since' if last else 'this workspace'}."
