"""The faults of a workspace that callers tell apart."""

from cadx.domain.errors import WorkspaceError


class UnreadableError(WorkspaceError):
    """One encrypted file or value is missing, damaged or cannot be read. The others may be sound."""


class UnwritableError(WorkspaceError):
    """The database can be read, but not written."""


class DiskFullError(UnwritableError):
    """The database's disk has no room."""
