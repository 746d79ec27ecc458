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
    """Run the migrations that are due. They are one transaction, so an interrupted upgrade leaves the old schema."""
    with database.read() as connection:
        current = revision(connection)
    if current != REVISIONS[-1]:
        _require_known(current or REVISIONS[0])
        with database.alter() as connection:
            migrate(connection, REVISIONS[-1])


def migrate(connection: Connection, target: str) -> None:
    # Alembic is slow to import, and is needed once a release.
    from alembic import command
    from alembic.config import Config

    _require_known(target)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, target)


def _require_known(name: str) -> None:
    if name not in REVISIONS:
        raise WorkspaceError("This was written by a newer release of cadx. Upgrade cadx to open it.")
