"""The same behaviour on SQLCipher and on PostgreSQL, and the way from one to the other."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import make_url

from cadx.app.admin import accounts, backup, disk, doctor, identities, patient_search, sharing
from cadx.app.admin.accounts import LogFilter
from cadx.app.reporting import drafts
from cadx.app.session import Session
from cadx.app.studies import archives, patients, worklist
from cadx.app.studies.importing import import_paths
from cadx.domain.clinic.follow_up import Note
from cadx.domain.dates import now
from cadx.domain.errors import BadInputError, CancelledError, ConflictError, WorkspaceError
from cadx.domain.progress import Progress
from cadx.domain.study import Patient, StudyFilter
from cadx.storage.records import corrections, follow_up_notes, opt_outs, studies
from cadx.storage.tables import metadata
from cadx.storage.workspace import inventory
from cadx.storage.workspace.server import server_url
from support import postgres as server
from support.archives import an_archive
from support.certificates import Authority
from support.clinic import Clinic
from support.postgres import share
from support.samples import ANNA, a_study
from support.workspaces import NEGATIVE, all_rows, contents, imported, signed

PHRASE = "a phrase for tests"
OLGA = Patient("2", "O'Other%^Ольга")


def test_studies_are_kept_searched_and_sorted(either, tmp_path):
    anna, datasets = imported(either, tmp_path / "in")
    olga, _ = imported(either, tmp_path / "in", a_study(OLGA, None))
    assert import_paths(either, [tmp_path / "in"], Progress()).already_held == 4

    def found(**wanted):
        return [study.id for study in worklist.list_studies(either, StudyFilter(**wanted))]

    assert (found(), found(descending=False)) == ([anna, olga], [olga, anna])
    assert (found(text="TESTEROVA"), found(text="ольга o'other"), found(text="zz")) == ([anna], [olga], [])
    _, _, files = contents(either.store)[0]
    assert [pixels[12:] for *_, pixels in files] == [dataset.PixelData for dataset in datasets]
    assert disk.disk_use(either).images == 4
    assert {finding.state for finding in doctor.check_workspace(either, Progress())} <= {"ok", "warning"}


def test_a_report_keeps_its_history(either, tmp_path):
    study, _ = imported(either, tmp_path / "in", a_study(day=date(2020, 1, 1)))
    state = drafts.start_addendum(either, study, signed(either, study).revision)
    state = drafts.sign(either, study, state.revision, reason="A prior arrived.")
    studies.change(either.store, study, archive="pacs")
    assert [old.id for old in inventory.finished_before(either.store, date(2021, 1, 1))] == [study]
    drafts.withdraw(either, study, state.revision, "Wrong patient.")
    with Session.open() as later:
        kinds = [version.kind for version in drafts.report_state(later, study).versions]
    assert kinds == ["original", "addendum", "withdrawal"]


def test_of_readers_who_edit_one_report_at_once_one_wins_and_the_rest_get_a_conflict(either, tmp_path):
    study, _ = imported(either, tmp_path / "in")

    def edit(remark, revision):
        try:
            with Session.open() as reader:
                return drafts.save_draft(reader, study, revision, NEGATIVE.but(remarks=remark)).draft.remarks
        except ConflictError:
            return None

    with ThreadPoolExecutor(4) as pool:
        for revision in range(2):
            winners = list(filter(None, pool.map(edit, "abcd", [revision] * 4)))
            assert winners == [drafts.report_state(either, study).draft.remarks]


def test_the_log_is_append_only(either):
    either.log("something")
    before = accounts.read_log(either, LogFilter())
    statements = [
        "DELETE FROM audit",
        "UPDATE audit SET login = 'x'",
        *["TRUNCATE audit"] * either.store.database.shared,
    ]
    for statement in statements:
        with pytest.raises(WorkspaceError, match="append-only"), either.store.database.write() as db:
            db.exec_driver_sql(statement)
    assert accounts.read_log(either, LogFilter(since=date.today())) == before


def test_a_failed_transaction_leaves_nothing(either):
    with pytest.raises(ZeroDivisionError), either.store.transaction():
        studies.find_or_add(either.store, a_study())
        raise ZeroDivisionError
    assert all_rows(either.store) == []


def test_erasing_leaves_no_row_or_file_of_hers(either, tmp_path):
    study, _ = imported(either, tmp_path / "in")
    signed(either, study)
    patients.erase_patient(either, study)
    assert all_rows(either.store, but=("audit", "facts", "erased")) == []
    assert not list(either.store.vault.folder.glob("*/*"))


def test_records_are_merged_corrected_moved_and_erased(either, tmp_path):
    hers, _ = imported(either, tmp_path / "in", count=1)
    clinic = Clinic(either)
    again, olga = clinic.exam(replace(ANNA, patient_id="B7"), "2026-01-10", "5"), clinic.study(OLGA, "2026-01-10")
    clinic.result(again, "2026-01-20", "invasive")
    follow_up_notes.add(either.store, Note(again, "biopsy", "", "5", "contact", "Rang Mrs Testerova", "A", now()))
    identities.merge(either, hers, again)
    identities.undo_merge(either, hers)
    identities.merge(either, hers, again)
    identities.correct(either, hers, sex="O")
    patients.set_opted_out(either, hers, True)
    identities.move_study(either, again, olga)
    assert [one.kind for one in corrections.unsettled(either.store)] == ["reissue"]
    clinic.sign(again, "5", kind="withdrawal")
    assert patients.erase_patient(either, hers).studies == 1
    assert patients.set_opted_out(either, olga, False) == []
    file = patient_search.patient_file(either, again)
    assert (file.record.patient, file.results) == (OLGA, 1)
    assert "Rang Mrs" not in str(all_rows(either.store))
    assert opt_outs.barred_records(either.store) == set()


def test_a_backup_of_either_restores_as_a_local_workspace(either, tmp_path):
    signed(either, imported(either, tmp_path / "in")[0])
    backup.make_backup(either, tmp_path / "backup", PHRASE, Progress())
    with Session.open(backup.restore(tmp_path / "backup", tmp_path / "new", PHRASE, Progress())) as restored:
        assert (contents(restored.store), all_rows(restored.store)) == (contents(either.store), all_rows(either.store))
        assert imported(restored, tmp_path / "in")[0] == 2


def test_the_migrations_make_the_tables_that_the_code_declares_on_the_server(session, postgres, tmp_path):
    share(session, postgres, tmp_path)
    with session.store.database.read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_moving_and_joining_by_the_commands(session, postgres, tmp_path, cadx, monkeypatch):
    signed(session, imported(session, tmp_path / "in")[0])
    erased, _ = imported(session, tmp_path / "in", a_study(OLGA))
    patients.erase_patient(session, erased)
    archives.save_archive(session, an_archive())
    before = contents(session.store), all_rows(session.store)
    monkeypatch.setenv("CADX_DATABASE_PASSWORD", server.PASSWORD)
    monkeypatch.setenv("CADX_SHARE_PASSPHRASE", PHRASE)
    assert cadx("share", "move", postgres.new_database(), "--images", tmp_path / "share").code == 0
    assert cadx("share", "invite", tmp_path / "invitation").code == 0

    # This copy was running all along, and must not go on writing where nobody will look.
    with pytest.raises(WorkspaceError, match="has moved"):
        drafts.start_addendum(session, 1, 2)
    (manifest,) = session.store.folder.iterdir()
    shown = manifest.read_bytes() + (tmp_path / "invitation").read_bytes() + cadx("share", "status").out.encode()
    assert b"tests" not in shown.replace(str(tmp_path).encode(), b"")

    with Session.open() as first:
        assert (contents(first.store), all_rows(first.store)) == before
        monkeypatch.setenv("CADX_KEY_FILE", str(tmp_path / "second-key"))
        monkeypatch.setenv("CADX_WORKSPACE", str(tmp_path / "second"))
        monkeypatch.setenv("CADX_SHARE_PASSPHRASE", "a wrong phrase")
        assert "passphrase is wrong" in cadx("share", "join", tmp_path / "invitation").err
        monkeypatch.setenv("CADX_SHARE_PASSPHRASE", PHRASE)
        assert cadx("share", "join", tmp_path / "invitation").code == 0
        assert json.loads(cadx("pacs", "list", "--json").out) == []
        with Session.open() as second:
            assert imported(second, tmp_path / "in")[0] > erased
            assert contents(second.store) == contents(first.store)


def test_a_move_that_fails_leaves_the_local_workspace_in_use(session, postgres, tmp_path):
    imported(session, tmp_path / "in")
    before, url, taken = contents(session.store), postgres.new_database(), postgres.new_database()
    postgres.execute("CREATE TABLE theirs ()", make_url(taken).database)
    latin = postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0")
    for address, password, cause in [
        (url, "wrong", "authentication failed"),
        (taken, server.PASSWORD, "not empty"),
        (latin, server.PASSWORD, "UTF8"),
    ]:
        with pytest.raises(WorkspaceError, match=cause):
            sharing.move_to_server(session, address, password, tmp_path / "share", Progress())
    progress = Progress(lambda activity, *_: activity == "Copying the database" and progress.cancel())
    with pytest.raises(CancelledError):
        sharing.move_to_server(session, url, server.PASSWORD, tmp_path / "share", progress)
    with Session.open() as again:
        assert (sharing.sharing(again).database, contents(again.store)) == (None, before)
    sharing.move_to_server(session, url, server.PASSWORD, tmp_path / "share", Progress())
    assert contents(session.store) == before


def test_only_the_workspaces_own_folder_and_database_will_do(session, postgres, tmp_path):
    share(session, postgres, tmp_path / "share")
    with Session.open(tmp_path / "other") as other, pytest.raises(WorkspaceError, match="another workspace's images"):
        share(other, postgres, tmp_path / "share")
    (tmp_path / "share").rename(tmp_path / "mounted-elsewhere")
    with pytest.raises(WorkspaceError, match="Connect the network share"):
        Session.open()
    with pytest.raises(WorkspaceError, match="not this workspace's"):
        sharing.reconnect(None, postgres.new_database(), server.PASSWORD, tmp_path / "mounted-elsewhere")
    sharing.reconnect(None, images=tmp_path / "mounted-elsewhere")
    with Session.open() as again:
        assert sharing.sharing(again).images.name == "mounted-elsewhere"


def test_a_server_that_goes_down_is_an_error_and_work_resumes_over_checked_tls(session, postgres, tmp_path):
    share(session, postgres, tmp_path / "share")
    url, hospital = sharing.sharing(session).database, Authority(postgres.folder, "hospital")
    certificate, key = hospital.issue("server")
    shutil.chown(key, postgres.folder.owner())
    postgres.stop()
    try:
        with pytest.raises(WorkspaceError, match="cannot be used"):
            session.log("while it is down")
    finally:
        postgres.start("ssl=on", f"ssl_cert_file={certificate}", f"ssl_key_file={key}")
    session.log("after it is back")

    checked = f"{url}?sslmode=verify-full&sslrootcert="
    with pytest.raises(WorkspaceError, match="certificate verify failed"):
        sharing.reconnect(None, checked + Authority(tmp_path, "stranger").file, server.PASSWORD)
    sharing.reconnect(None, checked + hospital.file, server.PASSWORD)
    with Session.open() as again, again.store.database.read() as db:
        assert db.exec_driver_sql("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()").scalar()


def test_an_address_beyond_loopback_requires_tls():
    """Only the text is checked: nothing connects."""
    assert server_url("postgres://u@db.invalid/c").endswith("?sslmode=verify-full")
    assert "sslmode" not in server_url("postgresql://u@[::1]:5432/c") + server_url("postgresql://u@localhost/c")
    for address in [
        "postgresql://u@db.invalid/c?sslmode=prefer",
        "postgresql://u@127.0.0.1.invalid/c?sslmode=disable",
        "postgresql://u@localhost/c?host=db.invalid",
        "postgresql:///c",
        "sqlite:///c",
        "nonsense",
    ]:
        with pytest.raises(BadInputError):
            server_url(address)
