"""Each research project's scope, and the record of its releases."""

import base64
from datetime import datetime

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from sqlalchemy import delete, insert, select, update

from cadx.domain.dates import now
from cadx.storage.store import Store
from cadx.storage.tables import audit, projects, releases

# The log's action for each study that leaves. Its detail is the project.
EXPORTED = "exported for research"


def scope(store: Store, project: str) -> str | None:
    with store.database.read() as db:
        content: str | None = db.scalar(select(projects.c.content).filter_by(project=project))
    return content


def put_scope(store: Store, project: str, content: str) -> None:
    with store.database.write() as db:
        db.execute(delete(projects).filter_by(project=project))
        db.execute(insert(projects).values(project=project, content=content))


def is_in_log(store: Store, project: str) -> bool:
    """Tell whether a project was ever released. Releases up to 0.3 noted that only in the log."""
    with store.database.read() as db:
        return db.scalar(select(audit.c.id).filter_by(action=EXPORTED, detail=project).limit(1)) is not None


def sealed(store: Store, project: str, content: str) -> str:
    """Encrypt text for the export's folder. SIV gives the same text each time, so a repeat changes no file."""
    return base64.b64encode(_cipher(store).encrypt(content.encode(), [project.encode()])).decode()


def unsealed(store: Store, project: str, text: str) -> str | None:
    """Decrypt a folder's text. Give None if it is damaged."""
    try:
        return _cipher(store).decrypt(base64.b64decode(text), [project.encode()]).decode()
    except (InvalidTag, ValueError):
        return None


def _cipher(store: Store) -> AESSIV:
    return AESSIV(store.key("project scopes"))


def add_release(store: Store, project: str, login: str, content: str) -> int:
    row = {"project": project, "login": login, "at": now(), "content": content}
    with store.database.write() as db:
        return int(db.execute(insert(releases).returning(releases.c.id), row).scalar_one())


def change_release(store: Store, release: int, content: str) -> None:
    with store.database.write() as db:
        db.execute(update(releases).filter_by(id=release).values(content=content))


def releases_of(store: Store, project: str) -> list[tuple[datetime, str, str]]:
    """List when, by whom and what, oldest first."""
    query = select(*releases.c["at", "login", "content"]).filter_by(project=project).order_by(releases.c.id)
    with store.database.read() as db:
        return [(at, login, content) for at, login, content in db.execute(query)]
