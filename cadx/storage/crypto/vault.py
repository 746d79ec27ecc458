"""The image folder: encrypted files under opaque names."""

import io
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from cadx.domain.errors import WorkspaceError
from cadx.durable import whole_file
from cadx.storage.crypto.sealing import SealedReader, sealed_chunks, subkey

_MEND = "Retrieve or import the study again, or restore a backup."


class Vault:
    def __init__(self, folder: Path, key: bytes) -> None:
        self.folder, self._key = folder, key

    def path(self, name: str) -> Path:
        return self.folder / name[:2] / name

    def write(self, blocks: Iterable[bytes]) -> str:
        """The new file's name, once it is safe on disk."""
        name = secrets.token_hex(16)
        # The folder's own permissions decide who reads: other workstations' users may share it.
        with whole_file(self.path(name), mode=0o666) as file:
            file.writelines(sealed_chunks(self._file_key(name), blocks))
        return name

    def open(self, name: str) -> BinaryIO:
        try:
            file = self.path(name).open("rb")
        except FileNotFoundError:
            raise WorkspaceError(f"The image's file is missing. {_MEND}") from None
        return io.BufferedReader(SealedReader(self._file_key(name), file, f"The image's file is damaged. {_MEND}"))

    def is_intact(self, name: str) -> bool:
        try:
            with self.open(name) as stream:
                while stream.read(2**20):
                    pass
        except WorkspaceError:
            return False
        return True

    def remove(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)

    def _file_key(self, name: str) -> bytes:
        # Bound to the name, so that a file swapped for another patient's does not open.
        return subkey(self._key, name)
