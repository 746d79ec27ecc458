"""Date released files in the year 2000, since a nightly run writes each study on the day of its exam."""

import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

_START = int(datetime(2000, 1, 2, tzinfo=UTC).timestamp())


def undate_file(path: Path, digest: bytes) -> None:
    """Give a file a time that follows from its digest, so programs that copy only what has a new time see a change."""
    moment = _START + 2 * (int.from_bytes(digest[:4]) % 15_000_000)
    if path.stat().st_mtime != moment:
        os.utime(path, (moment, moment))


def undate_folders(folders: Iterable[Path]) -> None:
    for folder in folders:
        # Only its owner may date a folder, and it may be a colleague's.
        with suppress(PermissionError):
            os.utime(folder, (_START, _START))
