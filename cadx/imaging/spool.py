"""Hold a file that is on its way in, without its size in memory or its identity readable on disk."""

import io
import secrets
import tempfile
from typing import Any, BinaryIO

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from cadx.domain.errors import WorkspaceError
from cadx.imaging.joined import SeekableReader

MEMORY_BYTES = 32 * 2**20
_BLOCK = 16


class Spool(io.BytesIO):
    """A buffer that moves to an encrypted temporary file once it is large. Write it in order, then take `reader`."""

    _spilled: "_Encrypted | None" = None
    _failure: OSError | None = None

    def write(self, data: Any) -> int:
        if not (self._spilled or self._failure) and self.tell() + len(data) <= MEMORY_BYTES:
            return super().write(data)
        try:
            if not self._failure:
                self._spill(data)
        except OSError as error:
            # The writer may be a network thread, which could only hang up.
            self._failure = error
        return len(data)

    def _spill(self, data: bytes) -> None:
        if self._spilled is None:
            self._spilled = _Encrypted()
            self._spilled.append(self.getvalue())
            self.truncate(0)
        self._spilled.append(data)

    def reader(self) -> BinaryIO:
        if self._failure:
            raise WorkspaceError(
                f"A large file could not be held in {tempfile.gettempdir()}: {self._failure.strerror}."
            )
        self.seek(0)
        return io.BufferedReader(self._spilled) if self._spilled else self


class _Encrypted(SeekableReader):
    """A nameless file under a key that lives only in memory."""

    _file: Any = None

    def __init__(self) -> None:
        self._key = algorithms.AES(secrets.token_bytes(32))
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def append(self, data: bytes) -> None:
        self._file.write(self._crypted(self.size, data))
        self.size += len(data)

    def read_at(self, position: int, most: int) -> bytes:
        self._file.seek(position)
        return self._crypted(position, self._file.read(most))

    def _crypted(self, position: int, data: bytes) -> bytes:
        block, offset = divmod(position, _BLOCK)
        cipher = Cipher(self._key, modes.CTR(block.to_bytes(_BLOCK))).encryptor()
        cipher.update(bytes(offset))
        return cipher.update(data)

    def close(self) -> None:
        if self._file:
            self._file.close()
        super().close()
