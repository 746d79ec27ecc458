"""Move a workspace to a PostgreSQL server and a shared image folder, and join other workstations to it."""

import ipaddress
import json
import secrets
import shutil
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection, delete, exc, insert, inspect, make_url

from cadx.domain.errors import BadInputError, WorkspaceError
from cadx.domain.progress import Progress
from cadx.durable import whole_file
from cadx.storage import migrations
from cadx.storage.crypto import passphrase
from cadx.storage.crypto.vault import Vault
from cadx.storage.database import Database
from cadx.storage.store import Store
from cadx.storage.tables import facts
from cadx.storage.workspace import inventory, rows
from cadx.storage.workspace.folder import BADGE, DATABASE, badge, claim, connect
from cadx.storage.workspace.manifest import MANIFEST, Manifest, Server

_INVITATION = b"cadx-invitation-1\n"
_TLS_OPTIONS = ("sslmode", "sslrootcert", "sslcert", "sslkey")


def server_url(typed: str, password: str = "") -> str:
    """Beyond loopback it requires TLS, by default with the server's certificate and name checked."""
    try:
        url = make_url(typed.strip())
        if url.get_backend_name() not in ("postgresql", "postgres") or not url.host or not url.database:
            raise ValueError
    except (exc.ArgumentError, ValueError):
        raise BadInputError("Write the database's address as postgresql://USER@HOST:PORT/DATABASE.") from None
    # Other options can name another host than the one that is checked here.
    if set(url.query) - set(_TLS_OPTIONS):
        raise BadInputError(f"The database's address takes only these options: {', '.join(_TLS_OPTIONS)}.")
    if not _is_loopback(url.host):
        mode = url.query.get("sslmode", "verify-full")
        if mode not in ("require", "verify-ca", "verify-full"):
            raise BadInputError(f"The server holds identities, so {url.host} must be reached by TLS. Remove sslmode.")
        url = url.update_query_dict({"sslmode": str(mode)})
    url = url.set(drivername="postgresql+psycopg", password=password or url.password)
    return url.render_as_string(hide_password=False)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def shown_url(store: Store) -> str:
    return store.database.engine.url.set(drivername="postgresql").render_as_string(hide_password=True)


def move(store: Store, server: Server, progress: Progress) -> Store:
    """The local workspace stays the one in use until the server holds everything."""
    if store.database.shared:
        raise WorkspaceError("This workspace is shared already.")
    if server.images.resolve().is_relative_to(store.folder.resolve()):
        raise BadInputError("The shared image folder must be outside the workspace.")
    manifest = Manifest(store.station, store.data_key, server)
    with closing(Database.server(server.url)) as target:
        with target.read() as theirs:
            _check_empty(theirs)
        _mark(server.images, badge(store.data_key))
        _copy_files(store, server.images, progress)
        # Writers wait from here on, so the second pass finds only what arrived during the first.
        with store.database.write() as ours:
            _copy_files(store, server.images, progress)
            progress.report("Copying the database")
            with target.write() as theirs:
                _check_empty(theirs)
                rows.load(theirs, str(migrations.revision(ours)), rows.dump(ours))
                theirs.execute(delete(facts).filter_by(name=BADGE))
                theirs.execute(insert(facts).values(name=BADGE, value=badge(store.data_key)))
                progress.check()
            _freeze(ours)
            manifest.write(store.folder, replace=True)
    moved = connect(store.folder, manifest)
    store.close()
    # A copy left here would outlive an erased patient. Windows keeps one that is open; `cadx doctor` then names it.
    shutil.rmtree(store.vault.folder, ignore_errors=True)
    for path in store.folder.glob(f"{DATABASE}*"):
        with suppress(PermissionError):
            path.unlink()
    return moved


def _check_empty(db: Connection) -> None:
    if inspect(db).get_table_names():
        raise WorkspaceError(
            "That database is not empty, and nothing is ever written over. Give an empty one, or, to use the workspace "
            "that it holds, run `cadx share join`."
        )
    if db.exec_driver_sql("SHOW server_encoding").scalar() != "UTF8":
        raise WorkspaceError("That database cannot hold every name. Create it with ENCODING 'UTF8'.")


def _mark(images: Path, ours: str) -> None:
    if (images / BADGE).exists() and (images / BADGE).read_bytes() != ours.encode():
        raise WorkspaceError(f"{images} holds another workspace's images. Give this one a folder of its own.")
    with whole_file(images / BADGE, mode=0o666) as file:
        file.write(ours.encode())


def _copy_files(store: Store, images: Path, progress: Progress) -> None:
    target = Vault(images, store.key("images"))
    lacking = [name for name in inventory.files(store) if not target.path(name).exists()]
    for name in progress.track("Copying images", lacking):
        if store.vault.path(name).exists():
            with store.vault.path(name).open("rb") as source, whole_file(target.path(name), mode=0o666) as copy:
                shutil.copyfileobj(source, copy)


def _freeze(db: Connection) -> None:
    """Another running copy still has the local database open, and what it wrote there would be lost."""
    refusal = "BEGIN SELECT RAISE(ABORT, 'the workspace has moved to a server; start cadx again'); END"
    for table in rows.tables_of(db):
        for act in ("insert", "update", "delete"):
            db.exec_driver_sql(f'CREATE TRIGGER "moved_{table.name}_{act}" BEFORE {act} ON "{table.name}" {refusal}')


def write_invitation(store: Store, path: Path, phrase: str) -> None:
    server = Manifest.read(store.folder).server
    if server is None:
        raise WorkspaceError("This workspace is not shared. Move it to a server first, with `cadx share move`.")
    secret = json.dumps({"data_key": store.data_key.hex(), "url": server.url, "images": str(server.images)})
    locked = passphrase.lock(phrase, secret.encode())
    if path.exists():
        raise BadInputError(f"{path} exists already. Choose another name.")
    with whole_file(path) as file:
        file.write(_INVITATION + locked)


def join(folder: Path, invitation: Path, phrase: str, url: str | None, images: Path | None) -> None:
    with invitation.open("rb") as file:
        if file.read(len(_INVITATION)) != _INVITATION:
            raise BadInputError(f"{invitation} is not a cadx invitation.")
        secret = json.loads(passphrase.unlock(phrase, file.read(2**16), str(invitation)))
    server = Server(url or secret["url"], images or Path(secret["images"]))
    manifest = Manifest(secrets.token_hex(8), bytes.fromhex(secret["data_key"]), server)
    claim(folder)
    connect(folder, manifest).close()
    manifest.write(folder, replace=False)


def reconnect(folder: Path, url: str | None, images: Path | None) -> None:
    """After the server's address or password, or the folder's place, has changed."""
    manifest = Manifest.read(folder) if (folder / MANIFEST).exists() else None
    if manifest is None or manifest.server is None:
        raise WorkspaceError(f"{folder} is not a shared workspace.")
    manifest = replace(manifest, server=Server(url or manifest.server.url, images or manifest.server.images))
    connect(folder, manifest).close()
    manifest.write(folder, replace=True)
