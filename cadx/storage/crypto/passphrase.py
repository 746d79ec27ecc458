"""Keep a secret under a passphrase: Argon2id, then AES-GCM. Other costs would need a new file format."""

import secrets
import unicodedata

from cadx.domain.errors import BadInputError
from cadx.storage.crypto.sealing import seal, unseal

SHORTEST = 8
_SALT = 16


def _key(passphrase: str, salt: bytes) -> bytes:
    from argon2.low_level import Type, hash_secret_raw

    # One accented letter reaches us in different code points on macOS and on Windows.
    typed = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogateescape")
    return hash_secret_raw(typed, salt, time_cost=3, memory_cost=2**16, parallelism=4, hash_len=32, type=Type.ID)


def lock(passphrase: str, secret: bytes) -> bytes:
    if len(passphrase.strip()) < SHORTEST:
        raise BadInputError(f"A passphrase has at least {SHORTEST} characters. Several unrelated words are best.")
    salt = secrets.token_bytes(_SALT)
    return salt + seal(_key(passphrase, salt), secret)


def unlock(passphrase: str, locked: bytes, what: str) -> bytes:
    key = _key(passphrase, locked[:_SALT].ljust(_SALT))
    return unseal(key, locked[_SALT:], f"The passphrase is wrong, or {what} is damaged.")
