import json
import os
import shutil

import pytest

from cadx.app.admin import doctor
from cadx.app.session import Session
from cadx.app.studies.importing import import_paths
from cadx.domain.progress import Progress
from cadx.models.card import SHIPPED
from cadx.storage.crypto.keyfile import key_path
from cadx.storage.records import images, studies
from cadx.storage.workspace.folder import default_workspace
from support.workspaces import contents, imported


@pytest.fixture
def faults(cadx, monkeypatch):
    """The workspace's faults. The installation and the models are slow to check, and have tests of their own."""
    monkeypatch.setattr(doctor, "check_installation", list)
    monkeypatch.setattr(doctor, "check_models", lambda _: doctor.Finding("models", "ok", ""))

    def run(*options):
        done = cadx("doctor", "--json", *options)
        found = {
            one["part"]: f"{one['text']} {one['remedy']}" for one in json.loads(done.out) if one["state"] == "fault"
        }
        assert done.code == bool(found)
        return found

    return run


def test_a_fresh_installation_is_sound_and_nothing_is_created(cadx):
    done = cadx("doctor")
    assert done.code == 0, done.out
    assert not default_workspace().exists()
    assert not key_path().exists()


def test_a_missing_package_and_a_library_that_does_not_load_are_named(monkeypatch):
    monkeypatch.setattr(doctor.importlib.metadata, "requires", lambda _: ["numpy>=2", "absent>=1", 'x; extra == "dev"'])
    monkeypatch.setattr(doctor, "_NATIVE_MODULES", ["not_a_module"])
    package, library = doctor.check_installation()
    assert ("absent is not installed" in package.text, "not_a_module" in library.text) == (True, True)


def test_an_altered_model_is_named(tmp_path):
    for card in SHIPPED.glob("*/card.json"):
        (tmp_path / card.parent.name).mkdir()
        shutil.copy(card, tmp_path / card.parent.name)
        for name in json.loads(card.read_text())["sha256"]:
            (tmp_path / card.parent.name / name).write_text("altered")
    found = doctor.check_models(str(tmp_path))
    assert (found.state, "altered" in found.text) == ("fault", True)


def test_a_key_that_is_exposed_wrong_or_missing(session, faults):
    assert faults() == {}
    key_path().chmod(0o644)
    assert "chmod 600" in faults()["key"]
    key_path().write_text(f"cadx-key-1:{'0' * 64}")
    assert "wrong key" in faults()["key"]
    key_path().unlink()
    assert "is missing" in faults()["key"]
    assert not key_path().exists()


def test_damaged_files_are_found_and_importing_again_mends_them(session, tmp_path, faults):
    study, _ = imported(session, tmp_path, count=3)
    first, second, _ = (session.store.vault.path(image.file) for image in images.of_study(session.store, study))
    first.unlink()
    second.write_bytes(second.read_bytes()[:-1])
    assert f"Study {study} has 2 missing or damaged images. Import it again" in faults("--mend")["files"]
    assert not studies.get(session.store, study).complete
    import_paths(session, [tmp_path], Progress())
    assert (faults(), studies.get(session.store, study).complete) == ({}, True)


def age(folder):
    for path in folder.rglob("*"):
        os.utime(path, (0, 0))


def test_mending_sets_old_strays_aside_but_not_a_file_that_is_just_arriving(session, tmp_path, faults):
    imported(session, tmp_path)
    vault = session.store.vault
    stray = vault.path(vault.write([b"left by a crash"]))
    age(vault.folder)
    arriving, content = vault.path(vault.write([b"about to get its row"])), stray.read_bytes()
    faults()
    assert stray.exists()
    assert (faults("--mend"), faults("--mend")) == ({}, {})
    assert (stray.exists(), arriving.exists()) == (False, True)
    assert [path.read_bytes() for path in vault.folder.glob("set-aside/*/*")] == [content]
    told = [one.text for one in doctor.check_workspace(session, Progress()) if one.state == "warning"]
    assert f"1 files that belong to no image are set aside in {vault.folder / 'set-aside'}." in told


def test_mending_by_an_outdated_database_is_undone_by_mending_with_the_right_one(tmp_path, faults):
    path = default_workspace() / "cadx.db"
    with Session.open():
        pass
    outdated = path.read_bytes()
    with Session.open() as session:
        imported(session, tmp_path)
        before = contents(session.store)
    right = path.read_bytes()
    path.write_bytes(outdated)
    age(default_workspace())
    faults("--mend")
    path.write_bytes(right)
    assert "2 missing" in faults()["files"]
    assert faults("--mend") == {}
    with Session.open() as session:
        assert contents(session.store) == before
    assert not list(session.store.vault.folder.glob("set-aside/*/*"))


@pytest.mark.parametrize("place", [100, -100])
def test_a_damaged_database_is_found(tmp_path, faults, place):
    with Session.open() as session:
        imported(session, tmp_path)
    path = default_workspace() / "cadx.db"
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)
    assert "restore" in faults()["database"]
