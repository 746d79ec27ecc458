"""Bring a database to this release's schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect

from cadx.domain.errors import WorkspaceError
from cadx.storage.database import Database

_FOLDER = Path(__file__).parent
# A revision's file is named r<revision>_<subject>.py.
REVISIONS = sorted(path.name[1:5] for path in (_FOLDER / "versions").glob("r*.py"))


def revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def upgrade(database: Database) -> None:
    """In one transaction, so that an interrupted upgrade leaves the old schema."""
    with database.read() as connection:
        current = revision(connection)
    if current == REVISIONS[-1]:
        return
    if current and current not in REVISIONS:
        raise WorkspaceError("This workspace was written by a newer release of cadx. Upgrade cadx to open it.")

    # Alembic is slow to import, and is needed once a release.
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    with database.write() as config.attributes["connection"]:
        command.upgrade(config, "head")
