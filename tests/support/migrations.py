"""A later release, with one more migration."""

import shutil
import textwrap
from pathlib import Path

from cadx.storage import migrations

_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9999", "{head}"

def upgrade():
{body}
"""


def later_release(folder, patch, body):
    if not (folder / "migrations").exists():
        shutil.copytree(Path(migrations.__file__).parent, folder / "migrations")
        body = textwrap.indent(textwrap.dedent(body), "    ")
        source = _REVISION.format(head=migrations.REVISIONS[-1], body=body)
        (folder / "migrations/versions/r9999_later.py").write_text(source)
    patch.setattr(migrations, "_FOLDER", folder / "migrations")
    patch.setattr(migrations, "REVISIONS", [*migrations.REVISIONS, "9999"])
