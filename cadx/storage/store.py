"""An open workspace."""

from contextlib import AbstractContextManager
from pathlib import Path

from sqlalchemy import select

from cadx.domain.errors import WorkspaceError
from cadx.storage import tables
from cadx.storage.crypto.sealing import subkey
from cadx.storage.crypto.vault import Vault
from cadx.storage.database import Database
from cadx.storage.marker import check_share


class Store:
    """A workspace's database, image folder and data key. The modules of `records` are functions of one."""

    def __init__(
        self, folder: Path, station: str, data_key: bytes, database: Database, images: Path, marker: str
    ) -> None:
        # What a shared image folder's marker must hold.
        self.marker = marker
        self.folder, self.station, self.data_key, self.database = folder, station, data_key, database
        self.vault = Vault(images, self.key("images"), self._check_mounted)

    def key(self, purpose: str) -> bytes:
        return subkey(self.data_key, purpose)

    def contains(self, path: Path) -> bool:
        """Say whether the path lies in the workspace's folder or its image folder."""
        return any(path.resolve().is_relative_to(folder.resolve()) for folder in (self.folder, self.vault.folder))

    def transaction(self) -> AbstractContextManager[object]:
        """Make several storage calls commit together."""
        return self.database.write()

    def close(self) -> None:
        self.database.close()

    def _check_mounted(self) -> None:
        folder = self.vault.folder
        if self.database.shared:
            check_share(folder, self.marker)
        # A local folder has no marker, but may be a mount point or a link to one. Once used, it is never empty.
        elif (folder.is_symlink() or folder.exists()) and not any(folder.glob("*")):
            with self.database.read() as db:
                if db.scalar(select(tables.images.c.id).limit(1)):
                    raise WorkspaceError(
                        f"The image folder {folder} is empty, though the workspace has images. Connect its disk. If "
                        "they are lost for good, restore a backup, or remove that folder and retrieve them again. "
                        "`cadx backup FILE --without-images` saves the reports."
                    )
