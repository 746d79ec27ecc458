"""Failures that a user can act on. Their messages name the cause and are shown as they are."""


class CadxError(Exception):
    """Base of every expected failure."""


class BadInputError(CadxError):
    """A file or value cannot be used."""


class NotFoundError(CadxError):
    """The record asked for does not exist."""


class ArchiveError(CadxError):
    """An archive could not be reached, or refused."""


class WorkspaceError(CadxError):
    """The workspace, its key or its files cannot be used."""


class ModelError(CadxError):
    """A model folder is missing or altered."""


class ConflictError(CadxError):
    """The record is locked, or someone else changed it first."""


class RefusedError(CadxError):
    """The user is not logged in, or the role does not allow this."""


class CancelledError(CadxError):
    """The user stopped the job."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")
