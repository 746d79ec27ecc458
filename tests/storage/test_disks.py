"""Disks and shares that go away, fill up or turn read-only, and image files that cannot be read."""

import io
import os
import shutil
from datetime import date

import numpy as np
import pypdfium2
import pytest

from cadx.app.admin import accounts, backup, disk, doctor
from cadx.app.reporting import delivery, documents
from cadx.app.research import releasing, reviewing
from cadx.app.research.cohort import Cohort
from cadx.app.session import Session
from cadx.app.studies import archives, patients, viewing
from cadx.deid.profile import Options
from cadx.domain.errors import RefusedError, WorkspaceError
from cadx.domain.lesion import KeyImage, Lesion
from cadx.domain.progress import Progress
from cadx.domain.report import Report
from cadx.storage.records import images, studies
from support.archives import dcmqrscp
from support.children import Child, fill, make_read_only, mount_again, mount_small_disk, unmount
from support.postgres import share
from support.samples import a_study, an_image
from support.scripted import scripted
from support.workspaces import NEGATIVE, PASSWORD, add_one_of_each_role, contents, imported, signed

WITH_KEY_IMAGE = Report(lesions=(Lesion(track="a", category="2", key_images=(KeyImage(image=1),)),))


def export(session, folder):
    return releasing.release(
        session, reviewing.prepare(session, folder, None, Cohort(), Options(), Progress()), Progress()
    )


@pytest.mark.parametrize("kind", ["share", "local disk"])
def test_nothing_goes_into_the_bare_mount_point_of_the_image_folder(postgres, tmp_path, kind):
    study, real = a_study(), tmp_path / "real"
    datasets = [an_image(study, number) for number in (1, 2, 3)]
    real.mkdir()

    def day(_):
        with Session.open() as session, scripted(datasets) as archive:
            place = tmp_path / "share" if kind == "share" else session.store.vault.folder
            mount_again(real, place)
            if kind == "share":
                share(session, postgres, place)
            archives.save_archive(session, archive)
            got = archives.retrieve(session, "pacs", [study.uid], Progress(), lambda _: unmount(place))
            assert "Connect" in " ".join(got.failures)
            held = studies.get(session.store, 1)
            assert (held.complete, held.instances, list(place.iterdir())) == (False, 1, [])

            signed(session, 1, WITH_KEY_IMAGE)
            # The key image is only out of reach, so the report waits for it.
            assert "Connect" in delivery.send_waiting(session, Progress())[0]
            for act in (
                lambda: contents(session.store),
                lambda: backup.make_backup(session, tmp_path / "backup", PASSWORD, Progress()),
                lambda: patients.erase_patient(session, 1),
                lambda: disk.drop_old_images(session, date.today(), Progress()),
                lambda: export(session, tmp_path / "out"),
            ):
                with pytest.raises(WorkspaceError, match="Connect"):
                    act()
            assert "Connect" in doctor.check_workspace(session, Progress(), mend=True)[-1].text

            mount_again(real, place)
            assert archives.retrieve(session, "pacs", [study.uid], Progress()).failures == []
            ((held, _, files),) = contents(session.store)
            assert (held.complete, [one[12:] for *_, one in files]) == (True, [one.PixelData for one in datasets])

    Child(day).end()


def test_a_local_image_folder_that_is_gone_for_good_fills_again(session, tmp_path, cadx):
    imported(session, tmp_path)
    before = contents(session.store)
    shutil.rmtree(session.store.vault.folder)
    assert (cadx("import", tmp_path).code, len(contents(session.store)[0][2])) == (0, len(before[0][2]))


@pytest.mark.parametrize("left", ["closed", "crashed", "crashed, without its index"])
@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_an_admin_can_back_up_a_workspace_that_cannot_be_written(tmp_path, fault, left):
    def day(_):
        folder = tmp_path / "disk" / "workspace"
        mount_small_disk(folder.parent, 8)
        with Session.open() as session:
            add_one_of_each_role(session)
            imported(session, tmp_path / "in")
            before = contents(session.store)
            if left != "closed":
                skipped = shutil.ignore_patterns("*-shm") if "without" in left else None
                shutil.copytree(session.store.folder, folder, ignore=skipped)
        if left == "closed":
            shutil.copytree(session.store.folder, folder)
        fill(folder.parent / "ballast") if fault == "full" else make_read_only(folder.parent)

        with Session.open(folder) as session:
            if fault == "full" and left != "closed":
                # Opening it may have emptied the write-ahead log.
                fill(folder.parent / "more ballast")
            with pytest.raises(WorkspaceError, match=fault):
                session.log_in("radiologist", PASSWORD)
            with pytest.raises(RefusedError):
                viewing.list_images(session, 1)
            session.log_in("admin", PASSWORD)
            assert disk.disk_use(session).images == 2
            (told,) = backup.make_backup(session, tmp_path / "backup", PASSWORD, Progress())
            assert ("written, but not recorded" in told, fault in told) == (True, True)
            found = [one.state for one in doctor.check_workspace(session, Progress()) if one.part == "disk"]
            assert found == ["warning" if fault == "full" else "fault"]
            # No study is seen without an entry in the log.
            with pytest.raises(WorkspaceError, match=fault):
                viewing.open_study(session, 1)
            if fault == "full":
                (folder.parent / "ballast").unlink()
                assert viewing.open_study(session, 1).study.id == 1
        with Session.open(backup.restore(tmp_path / "backup", tmp_path / "new", PASSWORD, Progress())) as restored:
            assert contents(restored.store) == before

    Child(day).end()


def test_dropping_old_images_frees_a_full_disk(tmp_path):
    """The first study frees too little for the database to record it."""
    headers = [a_study(day=date(2020, 1, 1)) for _ in range(3)]
    datasets = [an_image(headers[0], pixels=np.zeros((8, 8), np.uint8))]
    datasets += [an_image(header, frames=20) for header in headers[1:]]

    def day(_):
        folder = tmp_path / "disk" / "workspace"
        mount_small_disk(folder.parent, 8)
        with scripted(datasets) as archive:
            with Session.open(folder) as session:
                archives.save_archive(session, archive)
                for study in archives.retrieve(session, "pacs", [one.uid for one in headers], Progress()).studies:
                    signed(session, study, NEGATIVE)
            fill(folder.parent / "ballast")
            with Session.open(folder) as session:
                dropped = disk.drop_old_images(session, date.today(), Progress())
                assert (dropped.images, dropped.failures, disk.disk_use(session).dropped_images) == (3, [], 3)
                assert len(accounts.read_log(session, accounts.LogFilter(action="dropped"))) == 3
                assert [one for one in doctor.check_workspace(session, Progress()) if one.state == "fault"] == []
        assert not list(folder.glob("images/*/*"))

    Child(day).end()


def spoil(path, how):
    """File permissions would not stop root."""
    if how == "cut":
        os.truncate(path, 500)
        return
    path.unlink()
    if how == "refused on opening":
        path.symlink_to(path)
    elif how == "a folder":
        path.mkdir()


SPOILED = pytest.mark.parametrize("how", ["cut", "missing", "refused on opening", "a folder"])


@SPOILED
def test_one_unreadable_image_stops_no_backup_export_or_check_and_an_import_mends_it(session, tmp_path, cadx, how):
    imported(session, tmp_path / "in")
    bad, good = images.of_study(session.store, 1)
    spoil(session.store.vault.path(bad.file), how)

    (lacks,) = backup.make_backup(session, tmp_path / "backup", PASSWORD, Progress())
    assert "study 1" in lacks
    with Session.open(backup.restore(tmp_path / "backup", tmp_path / "new", PASSWORD, Progress())) as restored:
        assert restored.store.vault.is_intact(good.file)
    released = export(session, tmp_path / "out")
    assert (released.images, len(released.failures)) == (1, 1)
    faults = [one.text for one in doctor.check_workspace(session, Progress()) if one.state == "fault"]
    assert faults == ["Study 1 has 1 missing or damaged images."]
    assert (cadx("import", tmp_path / "in").code, len(contents(session.store)[0][2])) == (0, 2)


@pytest.mark.parametrize("how", ["cut", "missing", "refused on opening", "its header"])
def test_a_damaged_key_image_holds_back_no_report(session, tmp_path, how):
    imported(session, tmp_path / "in")
    signed(session, 1, WITH_KEY_IMAGE)
    if how == "its header":
        with session.store.database.write() as db:
            db.exec_driver_sql("UPDATE originals SET removed = x'00' WHERE image = 1")
    else:
        spoil(session.store.vault.path(images.get(session.store, 1).file), how)
    with dcmqrscp(tmp_path) as archive:
        archives.save_archive(session, archive)
        delivery.send(session, 1, archive.name)
    assert (delivery.waiting(session), len(list(tmp_path.glob("dcmqrscp-*/*.dcm")))) == ([], 2)
    with pypdfium2.PdfDocument(io.BytesIO(documents.render(session, 1, "pdf"))) as pdf:
        text = " ".join(page.get_textpage().get_text_range() for page in pdf)
    assert ("not available" in text) == (how != "its header")
