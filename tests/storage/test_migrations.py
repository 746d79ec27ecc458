"""A later release's migration may rebuild any table, by Alembic's plain batch mode, and loses nothing."""

import pytest
from sqlalchemy import inspect

from cadx.app.admin import backup
from cadx.app.session import Session
from cadx.app.studies import patients
from cadx.domain.errors import WorkspaceError
from cadx.domain.progress import Progress
from cadx.domain.study import Patient
from cadx.storage.workspace import inventory, rows
from support.migrations import later_release
from support.samples import a_study
from support.workspaces import PASSWORD, all_rows, contents, imported, signed

SEX_MAY_BE_NULL = """
with op.batch_alter_table("patients") as patients:
    patients.alter_column("sex", nullable=True)
"""
REBUILD_ALL = """
if op.get_bind().dialect.name == "sqlite":
    for name in set(sa.inspect(op.get_bind()).get_table_names()) - {"alembic_version"}:
        with op.batch_alter_table(name, recreate="always"):
            pass
"""


def fill(session, folder):
    """The highest ids are those of an erased patient."""
    signed(session, imported(session, folder)[0])
    erased, _ = imported(session, folder, a_study(Patient("2", "Erased^Eva")))
    patients.erase_patient(session, erased)


def structure(store):
    with store.database.read() as db:
        schema, names = inspect(db), [table.name for table in rows.tables_of(db)]
        kinds = (schema.get_foreign_keys, schema.get_indexes, schema.get_unique_constraints)
        constraints = sorted(repr(one) for name in names for kind in kinds for one in kind(name))
        last_ids = {batch.table: batch.last_id for batch in rows.dump(db) if batch.last_id}
    return constraints, last_ids


def check_rules_still_hold(session, folder):
    assert inventory.database_faults(session.store) == []
    new, _ = imported(session, folder, a_study(Patient("3", "New^Nina")))
    assert (new, contents(session.store)[0][0].patient_row_id) == (3, 3)
    for statement in ("DELETE FROM audit", "UPDATE audit SET login = 'x'"):
        with pytest.raises(WorkspaceError, match="append-only"), session.store.database.write() as db:
            db.exec_driver_sql(statement)
    for study in (1, new):
        patients.erase_patient(session, study)
    assert all_rows(session.store, but=("audit", "facts", "erased")) == []


@pytest.mark.parametrize("migration", [SEX_MAY_BE_NULL, REBUILD_ALL + SEX_MAY_BE_NULL], ids=["patients", "all"])
def test_rows_sequences_constraints_and_triggers_survive_a_rebuild(either, tmp_path, monkeypatch, migration):
    fill(either, tmp_path / "in")
    before = all_rows(either.store, but=()), structure(either.store), contents(either.store)
    later_release(tmp_path, monkeypatch, migration)
    with Session.open() as later:
        assert (all_rows(later.store, but=()), structure(later.store), contents(later.store)) == before
        with later.store.database.read() as db:
            assert [one["nullable"] for one in inspect(db).get_columns("patients") if one["name"] == "sex"] == [True]
        check_rules_still_hold(later, tmp_path / "in")


@pytest.mark.parametrize("made_by", ["this release", "the later one"])
def test_the_later_release_restores_a_backup_whole(session, tmp_path, monkeypatch, made_by):
    fill(session, tmp_path / "in")
    before = contents(session.store)
    later_release(tmp_path, monkeypatch, REBUILD_ALL)
    if made_by == "the later one":
        Session.open().store.close()
    backup.make_backup(session, tmp_path / "backup", PASSWORD, Progress())
    with Session.open(backup.restore(tmp_path / "backup", tmp_path / "new", PASSWORD, Progress())) as restored:
        assert contents(restored.store) == before
        check_rules_still_hold(restored, tmp_path / "in")


def test_a_migration_that_would_orphan_rows_changes_nothing(session, tmp_path, monkeypatch):
    fill(session, tmp_path / "in")
    before = all_rows(session.store, but=())
    with monkeypatch.context() as patch, pytest.raises(WorkspaceError, match="nothing was changed"):
        later_release(tmp_path, patch, 'op.execute("DELETE FROM patients")')
        Session.open()
    with Session.open() as again:
        assert all_rows(again.store, but=()) == before
