"""The file by which a shared image folder says which workspace, and which of its databases, it serves."""

import re
from pathlib import Path

from cadx.domain.errors import WorkspaceError
from cadx.durable import whole_file
from cadx.storage.crypto.sealing import subkey
from cadx.storage.errors import naming_full_disk

# The marker's name, and that of the database's fact which holds the badge.
BADGE = "workspace-id"
# A fact that tells a database from that of a restored copy, which has the same badge. The marker holds the badge, then
# this. Release 0.1.0 wrote it in neither place.
DATABASE_ID = "database-id"
# In the folder from the start of a move until its database is first opened.
UNFINISHED = "unfinished-move"


def badge(data_key: bytes) -> str:
    return subkey(data_key, "badge").hex()


def read_marker(images: Path) -> str | None:
    """Give the folder's marker, or None if it is missing or damaged."""
    try:
        content = (images / BADGE).read_bytes()
    except FileNotFoundError:
        return None
    return content.decode() if re.fullmatch(rb"[0-9a-f]{64}([0-9a-f]{32})?", content) else None


def write_marker(images: Path, content: str, name: str = BADGE) -> None:
    with naming_full_disk(images), whole_file(images / name, mode=0o666) as file:
        file.write(content.encode())


def check_share(images: Path, marker: str) -> None:
    """Refuse a folder without that marker, such as the bare mount point of a share that is down."""
    try:
        found = read_marker(images)
    except OSError:
        found = None
    if found is None:
        raise WorkspaceError(
            f"{images} cannot be reached, or has lost its {BADGE} file. Connect the network share, or run `cadx share "
            "reconnect`, with --images if it has a new place. If it is lost for good, `cadx backup FILE "
            "--without-images` saves the reports."
        )
    if found != marker:
        raise WorkspaceError(
            f"{images} is not this workspace's image folder: it serves another database. Connect the network share, "
            "or give the right folder with `cadx share reconnect --images`."
        )
