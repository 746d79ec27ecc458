"""An open workspace."""

from contextlib import AbstractContextManager
from pathlib import Path

from cadx.storage.crypto.sealing import subkey
from cadx.storage.crypto.vault import Vault
from cadx.storage.database import Database


class Store:
    """The other modules of this package are functions of a store, one module for each kind of record."""

    def __init__(self, folder: Path, station: str, data_key: bytes, database: Database, images: Path) -> None:
        self.folder, self.station, self.data_key, self.database = folder, station, data_key, database
        self.vault = Vault(images, self.key("images"))

    def key(self, purpose: str) -> bytes:
        return subkey(self.data_key, purpose)

    def transaction(self) -> AbstractContextManager[object]:
        """Makes several storage calls commit together."""
        return self.database.write()

    def close(self) -> None:
        self.database.close()
