"""The owner-only key file, kept outside the workspace."""

import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

import platformdirs

from cadx.domain.errors import WorkspaceError
from cadx.durable import whole_file

_PREFIX = "cadx-key-1:"


def key_path() -> Path:
    return Path(os.environ.get("CADX_KEY_FILE") or platformdirs.user_config_path("cadx", appauthor=False) / "key")


def load_key() -> bytes:
    path = key_path()
    if not path.exists():
        raise WorkspaceError(
            f"The key file {path} is missing. Put it back, point CADX_KEY_FILE at it, or restore a backup."
        )
    match = re.fullmatch(rb"\s*%b([0-9a-f]{64})\s*" % _PREFIX.encode(), path.read_bytes())
    if not match:
        raise WorkspaceError(
            f"The key file {path} is damaged or is not a cadx key. It was left as it is. Put back a good "
            "copy. If there is none, first rename this file, so that a new key can be made, and then restore a backup."
        )
    return bytes.fromhex(match[1].decode())


def load_or_create_key() -> bytes:
    if not key_path().exists():
        with suppress(FileExistsError), whole_file(key_path(), replace=False) as file:
            file.write(f"{_PREFIX}{secrets.token_hex(32)}\n".encode())
    return load_key()
