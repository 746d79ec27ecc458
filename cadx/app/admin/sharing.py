"""Several workstations on one PostgreSQL database and one image folder."""

from dataclasses import dataclass
from pathlib import Path

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.progress import Progress
from cadx.storage.workspace import moving, server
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


def move_to_server(session: Session, url: str, password: str, images: Path, progress: Progress) -> list[str]:
    """Move the workspace, or finish a move that was cut short. Give what went wrong short of failing.

    The session goes on with the server.
    """
    session.require(Right.ADMINISTER)
    session.store = moving.move(session.store, Server(server.server_url(url, password), images.absolute()), progress)
    session.log("moved the workspace to a server")
    return moving.remove_local_copy(session.store, progress)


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
    """Make a workspace from an invitation. The address and folder are the inviter's unless others are given."""
    folder = workspace or default_workspace()
    server.join(folder, invitation, passphrase, url and server.server_url(url, password), images and images.absolute())
    with Session.open(folder) as session:
        session.log("joined a workstation")
    return folder


def reconnect(workspace: Path | None, url: str = "", password: str = "", images: Path | None = None) -> None:
    """Record a new address or image folder, if it is this workspace's own. No session can be opened before that."""
    folder = workspace or default_workspace()
    server.reconnect(folder, url and server.server_url(url, password), images and images.absolute())
