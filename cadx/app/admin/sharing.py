"""Several workstations on one PostgreSQL database and one image folder."""

from dataclasses import dataclass
from pathlib import Path

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.progress import Progress
from cadx.storage.workspace import server
from cadx.storage.workspace.folder import default_workspace
from cadx.storage.workspace.manifest import Server


@dataclass(frozen=True)
class Sharing:
    # Without its password. None for a local workspace.
    database: str | None
    images: Path


def sharing(session: Session) -> Sharing:
    session.require(Right.ADMINISTER)
    store = session.store
    return Sharing(server.shown_url(store) if store.database.shared else None, store.vault.folder)


def move_to_server(session: Session, url: str, password: str, images: Path, progress: Progress) -> None:
    """The session goes on with the server."""
    session.require(Right.ADMINISTER)
    session.store = server.move(session.store, Server(server.server_url(url, password), images.absolute()), progress)
    session.log("moved the workspace to a server")


def invite(session: Session, path: Path, passphrase: str) -> None:
    session.require(Right.ADMINISTER)
    server.write_invitation(session.store, path, passphrase)
    session.log("wrote an invitation")


def join(
    workspace: Path | None,
    invitation: Path,
    passphrase: str,
    url: str = "",
    password: str = "",
    images: Path | None = None,
) -> Path:
    """Needs no session. The address and folder are the inviting workstation's unless others are given."""
    folder = workspace or default_workspace()
    server.join(folder, invitation, passphrase, url and server.server_url(url, password), images and images.absolute())
    with Session.open(folder) as session:
        session.log("joined a workstation")
    return folder


def reconnect(workspace: Path | None, url: str = "", password: str = "", images: Path | None = None) -> None:
    """Needs no session, since none can be opened. Only this workspace's own database and folder are accepted."""
    folder = workspace or default_workspace()
    server.reconnect(folder, url and server.server_url(url, password), images and images.absolute())
