"""A workstation that stops in the middle of a write."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event

from cadx.app.admin import accounts
from cadx.app.session import Session
from cadx.app.studies.importing import import_paths
from cadx.domain.errors import WorkspaceError
from cadx.domain.progress import Progress
from cadx.storage import database
from support.postgres import share
from support.samples import an_image, saved
from support.workspaces import contents


def logged(session, action):
    return len(accounts.read_log(session, accounts.LogFilter(action=action)))


def log_elsewhere(action):
    with Session.open() as other:
        other.log(action)


def test_the_server_ends_a_stalled_write_and_the_others_go_on(session, postgres, tmp_path, monkeypatch):
    assert database.STALL_SECONDS < database.WAIT_SECONDS
    share(session, postgres, tmp_path)
    with ThreadPoolExecutor(1) as pool, pytest.raises(WorkspaceError, match="undid the change"):
        with monkeypatch.context() as patch:
            patch.setattr(database, "STALL_SECONDS", 0.5)
            stalling = session.store.transaction()
        with stalling:
            session.log("stalled")
            pool.submit(log_elsewhere, "went on").result(timeout=20)
    session.log("woke")
    assert [logged(session, action) for action in ("stalled", "went on", "woke")] == [0, 1, 1]


def test_a_wait_for_a_busy_writer_ends_with_its_cause(either, monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0.2)
    with ThreadPoolExecutor(1) as pool, either.store.transaction():
        either.log("busy")
        with pytest.raises(WorkspaceError, match="Another workstation or copy of cadx has held the database"):
            pool.submit(log_elsewhere, "waited").result(timeout=15)
    assert [logged(either, action) for action in ("busy", "waited")] == [1, 0]


def test_an_image_whose_commit_was_not_answered_keeps_its_file(session, postgres, tmp_path):
    share(session, postgres, tmp_path / "share")
    engine, dataset, statements = session.store.database.engine, an_image(), []
    event.listen(engine, "before_cursor_execute", lambda *it: statements.append(it[2]))

    @event.listens_for(engine, "commit")
    def lose_the_answer(connection):
        if any("INSERT INTO images" in statement for statement in statements):
            statements.clear()
            connection.connection.commit()
            raise WorkspaceError("The connection was lost.")

    assert import_paths(session, [saved(dataset, tmp_path / "1.dcm")], Progress()).failures
    assert [pixels[12:] for *_, pixels in contents(session.store)[0][2]] == [dataset.PixelData]
