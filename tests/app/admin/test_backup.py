import random
import re
import tracemalloc
from datetime import timedelta

import pytest

from cadx.app.admin import backup
from cadx.app.session import Session
from cadx.app.studies import patients
from cadx.domain.dates import now
from cadx.domain.errors import BadInputError, CadxError, CancelledError, WorkspaceError, describe
from cadx.domain.progress import Progress
from cadx.domain.study import Patient
from cadx.storage.crypto.keyfile import key_path
from cadx.storage.records import images, studies
from cadx.storage.workspace import inventory
from support.children import Child, fill, mount_small_disk
from support.samples import a_study
from support.workspaces import all_rows, contents, imported, signed

PHRASE = "correct test phrase é"


@pytest.fixture
def file(session, tmp_path):
    signed(session, imported(session, tmp_path / "in")[0])
    path = tmp_path / "out" / "clinic.backup"
    path.parent.mkdir()
    assert backup.make_backup(session, path, PHRASE, Progress()) == []
    return path


def test_it_restores_whole_on_a_machine_that_never_had_the_key(session, file, tmp_path, monkeypatch, cadx):
    assert not any(
        secret in file.read_bytes() for secret in (b"Tester", b"0012345", b"studies", session.store.data_key)
    )
    monkeypatch.setenv("CADX_KEY_FILE", str(tmp_path / "other-key"))
    # As macOS types it.
    monkeypatch.setenv("CADX_BACKUP_PASSPHRASE", "correct test phrase e\u0301")
    assert cadx("--workspace", tmp_path / "new", "restore", file).code == 0
    with Session.open(tmp_path / "new") as restored:
        assert contents(restored.store) == contents(session.store) != []
        assert all_rows(restored.store) == all_rows(session.store)
        assert inventory.database_faults(restored.store) == []


def test_it_never_restores_over_data_or_over_a_key(session, file, tmp_path):
    before, key = contents(session.store), key_path().read_bytes()
    for folder in (None, tmp_path / "in"):
        with pytest.raises(WorkspaceError, match="not empty"):
            backup.restore(file, folder, PHRASE, Progress())
    backup.restore(file, tmp_path / "beside", PHRASE, Progress())
    assert (contents(session.store), key_path().read_bytes()) == (before, key)


def test_a_wrong_passphrase_or_any_damage_restores_nothing(session, file, tmp_path):
    imported(session, tmp_path / "in", count=30)
    backup.make_backup(session, file, PHRASE, Progress())
    whole, target = file.read_bytes(), tmp_path / "new"
    with pytest.raises(WorkspaceError, match="passphrase is wrong"):
        backup.restore(file, target, "not the phrase", Progress())
    spots = [3, 40, 100, *random.Random(1).sample(range(len(whole)), 3)]
    flipped = [whole[:spot] + bytes([whole[spot] ^ 1]) + whole[spot + 1 :] for spot in spots]
    for damaged in [b"", whole[:20], whole[:95], whole[:-1], whole[: 111 + 2**18 + 16], *flipped]:
        file.write_bytes(damaged)
        with pytest.raises(CadxError):
            backup.restore(file, target, PHRASE, Progress())
        assert not list(target.glob("*"))


def test_it_is_of_one_moment_while_the_workspace_is_in_use(session, file, tmp_path):
    doomed, _ = imported(session, tmp_path / "in", a_study(Patient("2", "Erased^Eva")))
    acts = {
        2: lambda: imported(other, tmp_path / "in", a_study(Patient("3", "Late^Lena"))),
        1: lambda: patients.erase_patient(other, doomed),
    }

    def meanwhile(activity, done, _):
        if activity == "Backing up images" and done == 0:
            acts.popitem()[1]()

    with Session.open() as other:
        assert backup.make_backup(session, file, PHRASE, Progress(meanwhile)) == []
    with Session.open(backup.restore(file, tmp_path / "new", PHRASE, Progress())) as restored:
        assert [study.patient.patient_id for study, *_ in contents(restored.store)] == ["0012345"]
        # The log still names the erased study, so its number is not given out again.
        assert imported(restored, tmp_path / "in")[0] > doomed


def test_it_never_replaces_a_better_file(session, file, tmp_path):
    earlier = file.read_bytes()
    progress = Progress(lambda *_: progress.cancel())
    with pytest.raises(CancelledError):
        backup.make_backup(session, file, PHRASE, progress)
    with Session.open(tmp_path / "fresh") as fresh, pytest.raises(BadInputError, match="not a backup of this"):
        backup.make_backup(fresh, file, PHRASE, Progress())
    with pytest.raises(BadInputError, match="not a backup of this"):
        backup.make_backup(session, key_path(), PHRASE, Progress())
    assert list(file.parent.iterdir()) == [file]

    session.store.vault.remove(images.of_study(session.store, 1)[0].file)
    lacks, kept = backup.make_backup(session, file, PHRASE, Progress())
    assert ("study 1" in lacks, "clinic.backup.incomplete" in kept, file.read_bytes()) == (True, True, earlier)


def test_it_never_replaces_a_much_fuller_one_but_an_erasure_reaches_it(session, file, tmp_path):
    others = [imported(session, tmp_path / "in", a_study(Patient(name, name)))[0] for name in "ABCD"]
    assert backup.make_backup(session, file, PHRASE, Progress()) == []
    with_her = file.read_bytes()
    patients.erase_patient(session, others[0])
    assert backup.make_backup(session, file, PHRASE, Progress()) == []
    earlier = file.read_bytes()
    assert len(earlier) < len(with_her)

    with session.store.database.write() as db:
        db.exec_driver_sql("DELETE FROM patients")
    (kept,) = backup.make_backup(session, file, PHRASE, Progress())
    assert "holds 4 studies, and the workspace has 0" in kept
    assert (file.read_bytes(), file.with_name("clinic.backup.incomplete").exists()) == (earlier, True)


@pytest.mark.parametrize("is_incomplete", [False, True])
def test_a_workspace_that_went_back_to_an_older_state_does_not_replace_a_later_backup(
    session, file, tmp_path, is_incomplete
):
    older = backup.restore(file, tmp_path / "older", PHRASE, Progress())
    patients.set_opted_out(session, 1, True)
    if is_incomplete:
        session.store.vault.remove(images.of_study(session.store, 1)[0].file)
    backup.make_backup(session, file, PHRASE, Progress())
    later = file.with_name("clinic.backup.incomplete") if is_incomplete else file
    content = later.read_bytes()
    with Session.open(older) as restored:
        for _ in range(20):
            restored.log("viewed", 1)
        failures = backup.make_backup(restored, file, PHRASE, Progress())
    assert (later.read_bytes(), len(failures)) == (content, 0 if is_incomplete else 1)


def test_a_weak_passphrase_or_a_place_inside_the_workspace_is_refused(session, tmp_path):
    for path, phrase in [(tmp_path / "b", "short"), (session.store.folder / "b", PHRASE), (tmp_path, PHRASE)]:
        with pytest.raises(BadInputError):
            backup.make_backup(session, path, phrase, Progress())


def test_it_is_streamed_both_ways(session, tmp_path):
    study, _ = imported(session, tmp_path / "in", count=1)
    (image,) = images.of_study(session.store, study)
    (large,) = session.store.vault.write([(bytes(2**20) for _ in range(64))])
    with session.store.database.write() as db:
        db.exec_driver_sql("UPDATE images SET file = ? WHERE id = ?", (large, image.id))
    tracemalloc.start()
    try:
        backup.make_backup(session, tmp_path / "b", PHRASE, Progress())
        folder = backup.restore(tmp_path / "b", tmp_path / "new", PHRASE, Progress())
        assert tracemalloc.get_traced_memory()[1] < 20 * 2**20
    finally:
        tracemalloc.stop()
    assert next(folder.rglob(large)).stat().st_size > 64 * 2**20


def test_the_warning_comes_with_the_first_study_and_again_after_a_week(session, tmp_path, monkeypatch):
    assert backup.backup_warning(session) is None
    imported(session, tmp_path / "in")
    assert "no backup" in backup.backup_warning(session)
    backup.make_backup(session, tmp_path / "b", PHRASE, Progress())
    assert backup.backup_warning(session) is None
    monkeypatch.setattr(backup, "now", lambda: now() + timedelta(9))
    assert "9 days old" in backup.backup_warning(session)


def test_a_folder_that_is_not_there_is_refused_and_not_made(session, tmp_path):
    with pytest.raises(BadInputError, match=r"no folder .*unmounted"):
        backup.make_backup(session, tmp_path / "unmounted" / "b", PHRASE, Progress())
    assert not (tmp_path / "unmounted").exists()


def test_a_restore_names_the_studies_that_lack_images(session, file, tmp_path, cadx, monkeypatch):
    monkeypatch.setenv("CADX_BACKUP_PASSPHRASE", PHRASE)
    study, _ = imported(session, tmp_path / "in")
    session.store.vault.remove(images.of_study(session.store, study)[0].file)
    backup.make_backup(session, file, PHRASE, Progress())
    done = cadx("--workspace", tmp_path / "new", "restore", f"{file}.incomplete")
    assert (done.code, re.findall(r"Study (\d+) lacks (\d+)", done.err)) == (1, [(str(study), "1")])
    with Session.open(tmp_path / "new") as restored:
        assert [studies.get(restored.store, one).complete for one in (1, study)] == [True, False]


def test_a_full_disk_is_named(tmp_path):
    def day(_):
        mount_small_disk(disk := tmp_path / "stick", 1)
        with Session.open() as session:
            imported(session, tmp_path / "in")
            backup.make_backup(session, tmp_path / "b", PHRASE, Progress())
            for room in (8192, 0):
                fill(disk / "ballast", room)
                for act in (
                    lambda: backup.make_backup(session, disk / "b", PHRASE, Progress()),
                    lambda: backup.restore(tmp_path / "b", disk / "new", PHRASE, Progress()),
                ):
                    with pytest.raises((OSError, WorkspaceError)) as caught:
                        act()
                    assert str(disk) in describe(caught.value), describe(caught.value)

    Child(day).end()
