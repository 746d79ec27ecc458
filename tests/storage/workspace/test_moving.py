"""`share move` never removes the only good copy, and can be run again wherever it was killed."""

import os
import shutil
import signal

import pytest

from cadx.app.admin import doctor, sharing
from cadx.app.session import Session
from cadx.app.studies import patients
from cadx.domain.errors import BadInputError, WorkspaceError, describe
from cadx.domain.progress import Progress
from cadx.domain.study import Patient
from cadx.storage.marker import badge
from cadx.storage.workspace import inventory
from cadx.storage.workspace.manifest import Manifest
from support.children import Child, fill, mount_again, mount_small_disk
from support.postgres import PASSWORD, share
from support.samples import a_study
from support.workspaces import contents, imported, signed


def image_files(store):
    return [store.vault.path(name) for name in inventory.files(store)]


def mend_later(session):
    for path in session.store.vault.folder.rglob("*"):
        os.utime(path, (0, 0))
    return [one for one in doctor.check_workspace(session, Progress(), mend=True) if one.part == "files"]


def test_the_workspaces_own_image_folder_is_refused_under_any_path(postgres, tmp_path):
    def day(_):
        with Session.open() as session:
            imported(session, tmp_path / "in")
            before = contents(session.store)
            (tmp_path / "link").symlink_to(session.store.vault.folder)
            mount_again(session.store.vault.folder, tmp_path / "mount")
            for name in ("link", "mount"):
                with pytest.raises(BadInputError, match=r"outside the workspace|own image folder"):
                    share(session, postgres, tmp_path / name)
            assert (session.store.database.shared, contents(session.store)) == (False, before)

    Child(day).end()


@pytest.mark.parametrize("linked", ["the local folder", "local subfolders", "shared subfolders", "shared files"])
def test_links_between_the_two_folders_cost_no_image(session, postgres, tmp_path, linked):
    imported(session, tmp_path / "in")
    before, local, shared = contents(session.store), session.store.vault.folder, tmp_path / "share"
    if linked == "the local folder":
        local.symlink_to(shutil.move(local, shared))
    shared.mkdir(exist_ok=True)
    for folder in list(local.iterdir()):
        if linked == "local subfolders":
            folder.symlink_to(shutil.move(folder, shared))
        elif linked == "shared subfolders":
            (shared / folder.name).symlink_to(folder)
        elif linked == "shared files":
            shutil.copytree(folder, shared / folder.name, copy_function=os.symlink)
    assert share(session, postgres, shared) == []
    assert [one.state for one in mend_later(session)] == ["ok"]
    assert contents(session.store) == before


@pytest.mark.parametrize("when", ["Copying images", "Removing the local copy"])
def test_a_cut_copy_in_the_share_is_replaced_before_its_source_goes(session, postgres, tmp_path, when):
    imported(session, tmp_path / "in")
    before, local, shared = contents(session.store), session.store.vault.folder, tmp_path / "share"
    shutil.copytree(local, shared)
    whole = list(shared.glob("*/*"))

    def cut(activity, *_):
        while activity == when and whole:
            os.truncate(whole.pop(), 500)

    assert sharing.move_to_server(session, postgres.new_database(), PASSWORD, shared, Progress(cut)) == []
    assert (whole, local.exists(), contents(session.store)) == ([], False, before)


def test_a_damaged_image_and_a_file_of_no_image_are_named_and_kept(session, postgres, tmp_path):
    imported(session, tmp_path / "in")
    vault, damaged = session.store.vault, image_files(session.store)[0]
    os.truncate(damaged, 500)
    (stray,) = vault.write([[b"of a newer database"]])
    lacking, kept = share(session, postgres, tmp_path / "share")
    assert (lacking.startswith("Study 1 has an unreadable image"), kept.startswith("2 files")) == (True, True)
    assert {path.name for path in vault.folder.rglob("*") if path.is_file()} == {damaged.name, stray}


def killed_move(url, images, moment):
    def die(*_, **__):
        os.kill(os.getpid(), signal.SIGKILL)

    def job(_):
        write = Manifest.write
        if moment == "before the switch":
            Manifest.write = die
        elif moment == "after the switch":
            Manifest.write = lambda *arguments, **options: die(write(*arguments, **options))
        with Session.open() as session:
            progress = Progress(lambda activity, done, total: activity == moment and done == total // 2 and die())
            sharing.move_to_server(session, url, PASSWORD, images, progress)

    assert Child(job).end().killed


@pytest.mark.parametrize(
    "moment",
    ["Copying images", "Copying the database", "before the switch", "after the switch", "Removing the local copy"],
)
def test_after_a_kill_work_goes_on_and_the_move_can_be_run_again(postgres, tmp_path, cadx, monkeypatch, moment):
    url = postgres.new_database()
    with Session.open() as session:
        signed(session, imported(session, tmp_path / "in")[0])
    killed_move(url, tmp_path / "share", moment)
    with Session.open() as session:
        signed(session, imported(session, tmp_path / "in", a_study(Patient("2", "Later^Lena")))[0])
        patients.set_opted_out(session, 1, True)
        before = contents(session.store)
    monkeypatch.setenv("CADX_DATABASE_PASSWORD", PASSWORD)
    assert cadx("share", "move", url, "--images", tmp_path / "share").code == 0
    assert [path.name for path in session.store.folder.iterdir()] == ["workspace.json"]
    with Session.open() as session:
        assert (session.store.database.shared, len(before), contents(session.store)) == (True, 2, before)


def test_a_database_in_use_is_not_taken_for_an_unfinished_move(postgres, tmp_path):
    url = postgres.new_database()
    with Session.open() as session:
        folder = session.store.folder
    shutil.copytree(folder, tmp_path / "older")
    with Session.open() as session:
        sharing.move_to_server(session, url, PASSWORD, tmp_path / "share", Progress())
        imported(session, tmp_path / "in")
        with pytest.raises(WorkspaceError, match="shared already"):
            share(session, postgres, tmp_path / "share")
    shutil.copytree(tmp_path / "older", folder, dirs_exist_ok=True)
    with Session.open() as older, pytest.raises(WorkspaceError, match="not empty"):
        sharing.move_to_server(older, url, PASSWORD, tmp_path / "share", Progress())


@pytest.mark.parametrize("live", ["local", "shared", "shared by 0.1.0", "shared, its marker lost"])
@pytest.mark.parametrize("same_path", [False, True])
def test_a_copy_cannot_move_into_the_live_image_folder(postgres, tmp_path, live, same_path):
    with Session.open() as session:
        imported(session, tmp_path / "in")
    folder, images = session.store.folder, tmp_path / "share"
    copy = shutil.copytree(folder, tmp_path / "copy")
    with Session.open() as session:
        if live != "local":
            share(session, postgres, images)
        if live == "shared by 0.1.0":
            (images / "workspace-id").write_text(badge(session.store.data_key))
        elif live == "shared, its marker lost":
            imported(session, tmp_path / "in")
            (images / "workspace-id").unlink()
    if same_path:
        folder, copy = folder.rename(tmp_path / "live"), copy.rename(folder)
    if live == "local":
        images = folder / "images"
    before = {path: path.read_bytes() for path in images.rglob("*") if path.is_file()}
    with Session.open(copy) as other, pytest.raises(WorkspaceError, match=r"Give (an empty folder|this one a folder)"):
        share(other, postgres, images)
    assert {path: path.read_bytes() for path in images.rglob("*") if path.is_file()} == before


def test_a_copy_cannot_reconnect_to_the_live_image_folder(session, postgres, tmp_path):
    imported(session, tmp_path / "in")
    copy = shutil.copytree(session.store.folder, tmp_path / "copy")
    with Session.open(copy) as other:
        share(other, postgres, tmp_path / "its own")
    with pytest.raises(WorkspaceError, match="belongs to the workspace"):
        sharing.reconnect(copy, images=session.store.vault.folder)
    share(session, postgres, tmp_path / "share")
    with pytest.raises(WorkspaceError, match="serves another database"):
        sharing.reconnect(copy, images=tmp_path / "share")


def test_an_interrupted_move_can_go_to_another_database(postgres, tmp_path):
    with Session.open() as session:
        imported(session, tmp_path / "in")
        before = contents(session.store)
    killed_move(postgres.new_database(), tmp_path / "share", "before the switch")
    with Session.open() as session:
        assert (share(session, postgres, tmp_path / "share"), contents(session.store)) == ([], before)


def test_a_full_share_is_named(postgres, tmp_path):
    def day(_):
        mount_small_disk(tmp_path / "share", 1)
        fill(tmp_path / "share" / "ballast", 8192)
        with Session.open() as session, pytest.raises(OSError) as caught:
            imported(session, tmp_path / "in")
            share(session, postgres, tmp_path / "share")
        assert describe(caught.value) == f"No space left on device: {tmp_path / 'share'}"

    Child(day).end()
