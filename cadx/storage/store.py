"""An open workspace."""

from contextlib import AbstractContextManager
from pathlib import Path

from sqlalchemy import select

from cadx.domain.errors import WorkspaceError
from cadx.storage import tables
from cadx.storage.crypto.sealing import subkey
from cadx.storage.crypto.vault import Vault
from cadx.storage.database import Database

# In a shared image folder and database, to say which workspace they belong to.
BADGE = "workspace-id"


def badge(data_key: bytes) -> str:
    return subkey(data_key, "badge").hex()


def check_share(images: Path, data_key: bytes) -> None:
    """Refuse a folder without this workspace's badge, such as the bare mount point of a share that is down."""
    try:
        is_ours = (images / BADGE).read_bytes() == badge(data_key).encode()
    except OSError:
        is_ours = False
    if not is_ours:
        raise WorkspaceError(
            f"{images} is not this workspace's image folder, or cannot be reached. Connect the network share, or give "
            "its new place with `cadx share reconnect`."
        )


class Store:
    """A workspace's database, image folder and data key. The modules of `records` are functions of one."""

    def __init__(self, folder: Path, station: str, data_key: bytes, database: Database, images: Path) -> None:
        self.folder, self.station, self.data_key, self.database = folder, station, data_key, database
        self.vault = Vault(images, self.key("images"), self._check_mounted)

    def key(self, purpose: str) -> bytes:
        return subkey(self.data_key, purpose)

    def transaction(self) -> AbstractContextManager[object]:
        """Make several storage calls commit together."""
        return self.database.write()

    def close(self) -> None:
        self.database.close()

    def _check_mounted(self) -> None:
        folder = self.vault.folder
        if self.database.shared:
            check_share(folder, self.data_key)
        # A local folder has no badge, but may be a mount point or a link to one. Once used, it is never empty.
        elif (folder.is_symlink() or folder.exists()) and not any(folder.glob("*")):
            with self.database.read() as db:
                if db.scalar(select(tables.images.c.id).limit(1)):
                    raise WorkspaceError(
                        f"The image folder {folder} is empty, though the workspace has images. Connect its disk. If "
                        "they are lost for good, restore a backup, or remove that folder and retrieve them again."
                    )
