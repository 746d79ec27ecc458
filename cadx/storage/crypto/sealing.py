"""AES-GCM for small values, and in chunks for files of any size."""

import hmac
import io
import secrets
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cadx.imaging.joined import SeekableReader
from cadx.storage.errors import UnreadableError

_MAGIC = b"cadx\x01"
_SALT, _NONCE, _TAG = 16, 12, 16
_CHUNK = 2**18


def subkey(key: bytes, purpose: str) -> bytes:
    return hmac.digest(key, purpose.encode(), "sha256")


def seal(key: bytes, value: bytes) -> bytes:
    nonce = secrets.token_bytes(_NONCE)
    return nonce + AESGCM(key).encrypt(nonce, value, None)


def unseal(key: bytes, sealed: bytes, complaint: str) -> bytes:
    try:
        return AESGCM(key).decrypt(sealed[:_NONCE], sealed[_NONCE:], None)
    except (InvalidTag, ValueError):
        raise UnreadableError(complaint) from None


def _nonce(index: int, *, last: bool) -> bytes:
    # The index stops chunks from being reordered, and the flag stops the file from being cut at a chunk's end.
    return index.to_bytes(_NONCE - 1) + bytes([last])


def sealed_chunks(key: bytes, blocks: Iterable[bytes]) -> Iterator[bytes]:
    salt = secrets.token_bytes(_SALT)
    cipher = AESGCM(subkey(key, salt.hex()))
    yield _MAGIC + salt
    index, pending = 0, memoryview(b"")
    for block in blocks:
        pending = memoryview(b"".join((pending, block)))
        while len(pending) > _CHUNK:
            yield cipher.encrypt(_nonce(index, last=False), pending[:_CHUNK], None)
            index, pending = index + 1, pending[_CHUNK:]
    yield cipher.encrypt(_nonce(index, last=True), pending, None)


class SealedReader(SeekableReader):
    """A stream that decrypts only the chunks that are read. Closing it closes the file."""

    def __init__(self, key: bytes, file: BinaryIO, complaint: str) -> None:
        self._file, self._complaint = file, complaint
        head = file.read(len(_MAGIC) + _SALT)
        body = file.seek(0, io.SEEK_END) - len(head)
        if not head.startswith(_MAGIC) or body < _TAG:
            raise UnreadableError(complaint)
        self._cipher = AESGCM(subkey(key, head[len(_MAGIC) :].hex()))
        self._chunks = -(-body // (_CHUNK + _TAG))
        self.size = body - self._chunks * _TAG
        self._held = (-1, b"")
        self._chunk(self._chunks - 1)

    def _chunk(self, index: int) -> bytes:
        if self._held[0] != index:
            nonce = _nonce(index, last=index == self._chunks - 1)
            try:
                self._file.seek(len(_MAGIC) + _SALT + index * (_CHUNK + _TAG))
                self._held = index, self._cipher.decrypt(nonce, self._file.read(_CHUNK + _TAG), None)
            except InvalidTag:
                raise UnreadableError(self._complaint) from None
            except OSError as error:
                raise UnreadableError(f"{error.strerror}. {self._complaint}") from None
        return self._held[1]

    def read_at(self, position: int, most: int) -> memoryview:
        index, offset = divmod(position, _CHUNK)
        return memoryview(self._chunk(index))[offset : offset + most]

    def close(self) -> None:
        self._file.close()
        super().close()
