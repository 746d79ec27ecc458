"""A shared image folder that has lost its marker, or is gone for good."""

import shutil

import pytest

from cadx.app.admin import backup
from cadx.app.session import Session
from cadx.storage.records import reports
from support.postgres import share
from support.workspaces import PASSWORD, contents, imported, signed


@pytest.fixture
def images(session, postgres, tmp_path):
    signed(session, imported(session, tmp_path / "in")[0])
    share(session, postgres, tmp_path / "share")
    return tmp_path / "share"


@pytest.mark.parametrize("how", ["deleted", "emptied"])
def test_reconnect_writes_a_lost_marker_again(session, images, cadx, how):
    before, marker = contents(session.store), images / "workspace-id"
    marker.unlink() if how == "deleted" else marker.write_bytes(b"")
    assert "cadx share reconnect" in cadx("studies").err
    assert cadx("share", "reconnect").code == 0
    with Session.open() as again:
        assert contents(again.store) == before


def test_reconnect_does_not_mark_a_bare_mount_point(images, cadx):
    shutil.rmtree(images)
    images.mkdir()
    done = cadx("share", "reconnect", "--images", images)
    assert (done.code, "0 of 2" in done.err, list(images.iterdir())) == (1, True, [])


def test_the_reports_can_be_saved_without_the_share_and_replace_no_images(session, images, cadx, tmp_path, monkeypatch):
    monkeypatch.setenv("CADX_BACKUP_PASSPHRASE", PASSWORD)
    file, beside = tmp_path / "b", tmp_path / "b.incomplete"
    assert cadx("backup", file).code == 0
    shutil.copy(file, beside)
    signed(session, imported(session, tmp_path / "in")[0])
    whole, last = file.read_bytes(), backup.last_backup(session)
    shutil.rmtree(images)
    assert "--without-images" in cadx("backup", file).err
    done = cadx("backup", file, "--without-images")
    assert (done.code, "b.no-images.incomplete" in done.err) == (1, True)
    assert (file.read_bytes(), beside.read_bytes(), backup.last_backup(session)) == (whole, whole, last)

    assert cadx("--workspace", tmp_path / "new", "restore", tmp_path / "b.no-images.incomplete").code == 1
    with Session.open(tmp_path / "new") as restored:
        assert reports.state(restored.store, 2).versions == reports.state(session.store, 2).versions
        assert len(reports.state(restored.store, 2).versions) == 1
