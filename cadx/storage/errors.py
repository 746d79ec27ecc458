"""The faults of a workspace that callers tell apart."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cadx.domain.errors import WorkspaceError


class UnreadableError(WorkspaceError):
    """One encrypted file or value is missing, damaged or cannot be read. The others may be sound."""


class UnwritableError(WorkspaceError):
    """The database can be read, but not written."""


class DiskFullError(UnwritableError):
    """The database's disk has no room."""


@contextmanager
def naming_full_disk(folder: Path) -> Iterator[None]:
    """Make an error for lack of room name the folder that is being written to, which a failed write does not."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(error.errno, error.strerror, str(folder)) from error
        raise
