"""Find, create and open a workspace folder."""

import json
import os
import secrets
from contextlib import suppress
from pathlib import Path

import platformdirs

from cadx.domain.errors import WorkspaceError
from cadx.storage import migrations
from cadx.storage.database import Database
from cadx.storage.durable import whole_file
from cadx.storage.keyfile import key_path, load_key, load_or_create_key
from cadx.storage.sealing import seal, subkey, unseal
from cadx.storage.store import Store

FORMAT = 1
MANIFEST, DATABASE, IMAGES = "workspace.json", "cadx.db", "images"


def data_folder() -> Path:
    return platformdirs.user_data_path("cadx", appauthor=False)


def default_workspace() -> Path:
    return Path(os.environ.get("CADX_WORKSPACE") or data_folder() / "workspace")


def open_store(folder: Path) -> Store:
    """Creates the workspace, and the key file, on first use."""
    if key_path().resolve().is_relative_to(folder.resolve()):
        raise WorkspaceError(f"The key file {key_path()} is inside the workspace, where a copy would carry it along.")
    if not (folder / MANIFEST).exists():
        _create(folder)
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise WorkspaceError("This workspace was written by a newer release of cadx. Upgrade cadx to open it.")
        wrapped, station = bytes.fromhex(manifest["data_key"]), manifest["station"]
    except (ValueError, KeyError, TypeError):
        raise WorkspaceError(f"{folder / MANIFEST} is damaged. Restore a backup.") from None
    wrong = f"The key file {key_path()} is the wrong key for the workspace {folder}. Nothing was changed."
    data_key = unseal(subkey(load_key(), "wrap"), wrapped, wrong)

    if not (folder / DATABASE).exists() and (folder / IMAGES).exists():
        raise WorkspaceError(f"The database {folder / DATABASE} is missing. Restore a backup.")
    database = Database.local(folder / DATABASE, subkey(data_key, "database"))
    migrations.upgrade(database)
    return Store(folder, station, data_key, database, folder / IMAGES)


def _create(folder: Path) -> None:
    # The second look at the manifest allows for another copy of the program creating the workspace just now.
    if (folder / DATABASE).exists() and not (folder / MANIFEST).exists():
        raise WorkspaceError(f"{folder / MANIFEST}, which holds the data key, is missing. Restore a backup.")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    wrapped = seal(subkey(load_or_create_key(), "wrap"), secrets.token_bytes(32))
    with suppress(FileExistsError), whole_file(folder / MANIFEST, replace=False) as file:
        file.write(json.dumps({"format": FORMAT, "station": secrets.token_hex(8), "data_key": wrapped.hex()}).encode())
