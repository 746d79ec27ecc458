import io
import json
import os
import random
import stat

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from cadx.app.admin import backup
from cadx.app.session import Session
from cadx.app.studies import viewing
from cadx.domain.errors import WorkspaceError
from cadx.domain.progress import Progress
from cadx.storage import migrations
from cadx.storage.crypto.keyfile import key_path
from cadx.storage.crypto.sealing import SealedReader, sealed_chunks
from cadx.storage.tables import metadata
from support.reading import imported
from support.samples import a_study, an_image
from support.workspaces import PASSWORD, add_one_of_each_role

KEY, CHUNK = bytes(32), 2**18


def unsealed(data):
    return io.BufferedReader(SealedReader(KEY, io.BytesIO(data), "damaged"))


def test_the_migrations_make_exactly_the_tables(session):
    with session.store.database.read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


@pytest.mark.parametrize("size", [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 3 * CHUNK])
def test_a_sealed_file_reads_back_from_any_place(size):
    chance = random.Random(size)
    data, cut = chance.randbytes(size), chance.randint(0, size)
    stream = unsealed(b"".join(sealed_chunks(KEY, [data[:cut], b"", data[cut:]])))
    assert stream.read() == data
    for _ in range(20):
        start, count = stream.seek(chance.randint(0, size)), chance.randint(0, 2 * CHUNK)
        assert stream.read(count) == data[start : start + count]


def test_a_sealed_file_that_was_cut_reordered_or_changed_does_not_open():
    head, *chunks = sealed_chunks(KEY, [os.urandom(3 * CHUNK)])
    flipped = bytes([chunks[1][0] ^ 1]) + chunks[1][1:]
    for parts in (chunks[:2], [chunks[1], chunks[0], chunks[2]], [chunks[0], flipped, chunks[2]], []):
        with pytest.raises(WorkspaceError):
            unsealed(head + b"".join(parts)).read()


def test_swapped_files_never_show_under_the_other_image(session):
    study = a_study()
    first, second = viewing.list_images(session, imported(session, an_image(study, 1), an_image(study, 2)))
    vault = session.store.vault
    vault.path(first.file).write_bytes(vault.path(second.file).read_bytes())
    with pytest.raises(WorkspaceError, match="damaged"), viewing.open_image(session, first.id):
        pass


def test_a_missing_or_wrong_key_is_an_error_and_nothing_is_rewritten(cadx):
    assert cadx("studies").code == 0
    assert os.name == "nt" or stat.S_IMODE(key_path().stat().st_mode) == 0o600
    right = key_path().read_bytes()
    for content, cause in ((b"cadx-key-1:" + b"0" * 64, "wrong key"), (b"notes", "not a cadx key")):
        key_path().write_bytes(content)
        result = cadx("studies")
        assert (result.code, cause in result.err, key_path().read_bytes()) == (1, True, content)
    key_path().unlink()
    assert "is missing" in cadx("studies").err
    assert not key_path().exists()
    key_path().write_bytes(right)
    assert cadx("studies").code == 0


@pytest.mark.parametrize("lost", ["workspace.json", "cadx.db"])
def test_a_workspace_that_lost_a_part_is_not_started_anew(lost):
    with Session.open() as session:
        imported(session)
    (session.store.folder / lost).unlink()
    with pytest.raises(WorkspaceError, match="missing"):
        Session.open()
    assert not (session.store.folder / lost).exists()


@pytest.mark.parametrize("has_images", [True, False])
@pytest.mark.parametrize("damage", ["cut to nothing", "deleted", "no schema"])
def test_a_database_without_its_schema_is_damage_and_no_command_builds_on_it(
    damage, has_images, cadx, tmp_path, monkeypatch
):
    monkeypatch.setenv("CADX_BACKUP_PASSPHRASE", PASSWORD)
    with Session.open() as session:
        if has_images:
            imported(session)
        add_one_of_each_role(session)
        backup.make_backup(session, tmp_path / "backup", PASSWORD, Progress())
    folder = session.store.folder
    (folder / "cadx.db").unlink()
    if damage == "no schema":
        with session.store.database.read():
            pass
        session.store.close()
    else:
        (folder / "cadx.db-wal").write_bytes(b"the last commits")
    if damage == "cut to nothing":
        (folder / "cadx.db").touch()

    def files():
        return {path: path.read_bytes() for path in [*folder.rglob("*"), *tmp_path.iterdir()] if path.is_file()}

    before = files()
    for command in (["studies"], ["backup", tmp_path / "backup"], ["disk", "use"]):
        done = cadx(*command)
        assert (done.code, "cadx.db" in done.err, "Restore a backup" in done.err) == (1, True, True)
    assert files() == before


def test_images_alone_are_not_given_a_new_data_key():
    with Session.open() as session:
        imported(session)
    for name in ("workspace.json", "cadx.db"):
        (session.store.folder / name).unlink()
    with pytest.raises(WorkspaceError, match="holds the data key"):
        Session.open()
    assert [path.name for path in session.store.folder.iterdir()] == ["images"]


def test_a_creation_that_was_cut_short_is_finished(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(migrations, "migrate", lambda *_: 1 / 0)
        Session.open()
    with Session.open() as session:
        assert imported(session) == 1
    assert sorted(path.name for path in session.store.folder.iterdir()) == ["cadx.db", "images", "workspace.json"]


def test_a_newer_releases_workspace_is_refused():
    with Session.open() as session, session.store.database.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(WorkspaceError, match="newer release"):
        Session.open()
    manifest = session.store.folder / "workspace.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format": 99}))
    with pytest.raises(WorkspaceError, match="newer release"):
        Session.open()
