"""Find, create and open a workspace folder."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

import platformdirs

from cadx.domain.errors import WorkspaceError
from cadx.durable import PARTIAL
from cadx.storage import migrations
from cadx.storage.crypto.keyfile import key_path
from cadx.storage.crypto.sealing import subkey
from cadx.storage.database import Database
from cadx.storage.store import Store
from cadx.storage.workspace.manifest import MANIFEST, Manifest, Server

DATABASE, IMAGES = "cadx.db", "images"
# There while a restore is filling the folder.
RESTORING = "restoring"
# In a shared image folder and database, to say which workspace they belong to.
BADGE = "workspace-id"


def data_folder() -> Path:
    return platformdirs.user_data_path("cadx", appauthor=False)


def default_workspace() -> Path:
    return Path(os.environ.get("CADX_WORKSPACE") or data_folder() / "workspace")


def open_store(folder: Path) -> Store:
    """Creates the workspace, and the key file, on first use."""
    check_key_is_outside(folder)
    if not (folder / MANIFEST).exists():
        _create(folder)
    elif (folder / RESTORING).exists():
        # The restore was whole. Its marker would let a later one clear the folder.
        (folder / RESTORING).unlink(missing_ok=True)
    return connect(folder, Manifest.read(folder))


def connect(folder: Path, manifest: Manifest) -> Store:
    if manifest.server:
        database, images = _shared_database(manifest.server, manifest.data_key), manifest.server.images
    elif not (folder / DATABASE).exists() and (folder / IMAGES).exists():
        raise WorkspaceError(f"The database {folder / DATABASE} is missing. Restore a backup.")
    else:
        database, images = Database.local(folder / DATABASE, subkey(manifest.data_key, "database")), folder / IMAGES
    try:
        migrations.upgrade(database)
    except BaseException:
        database.close()
        raise
    return Store(folder, manifest.station, manifest.data_key, database, images)


def badge(data_key: bytes) -> str:
    return subkey(data_key, "badge").hex()


def _shared_database(server: Server, data_key: bytes) -> Database:
    # Images written into the bare mount point of a share that is down would be lost to everyone else.
    if not (server.images / BADGE).is_file() or (server.images / BADGE).read_bytes() != badge(data_key).encode():
        raise WorkspaceError(
            f"{server.images} is not this workspace's image folder. Connect the network share, or give its new place "
            "with `cadx share reconnect`."
        )
    database = Database.server(server.url)
    try:
        with database.read() as db:
            ours = (
                migrations.revision(db)
                and db.exec_driver_sql("SELECT 1 FROM facts WHERE value = %s", (badge(data_key),)).first()
            )
        if not ours:
            raise WorkspaceError(
                "That database is not this workspace's. Give the right one with `cadx share reconnect`."
            )
    except BaseException:
        database.close()
        raise
    return database


def check_key_is_outside(folder: Path) -> None:
    if key_path().resolve().is_relative_to(folder.resolve()):
        raise WorkspaceError(f"The key file {key_path()} is inside the workspace, where a copy would carry it along.")


def claim(folder: Path) -> None:
    """For a workspace that is restored or joined: makes the folder, and refuses one that holds anything."""
    check_key_is_outside(folder)
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    if any(path.suffix != PARTIAL and path.name != "lost+found" for path in folder.iterdir()):
        raise WorkspaceError(
            f"{folder} is not empty, and data is never written over. Rename it, or name a new folder with --workspace."
        )


def _create(folder: Path) -> None:
    if (folder / RESTORING).exists():
        raise WorkspaceError(f"A restore into {folder} has not finished. Run `cadx restore` again.")
    # The second look at the manifest allows for another copy of the program creating the workspace just now.
    if (folder / DATABASE).exists() and not (folder / MANIFEST).exists():
        raise WorkspaceError(f"{folder / MANIFEST}, which holds the data key, is missing. Restore a backup.")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with suppress(FileExistsError):
        Manifest(secrets.token_hex(8), secrets.token_bytes(32)).write(folder, replace=False)
