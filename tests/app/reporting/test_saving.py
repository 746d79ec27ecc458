"""Where reports may be saved."""

import pytest

from cadx.app.reporting import documents
from cadx.domain.errors import BadInputError
from support.workspaces import imported, signed


def test_no_report_is_saved_inside_the_workspace(session, tmp_path, cadx):
    signed(session, imported(session, tmp_path)[0])
    done = cadx("report", "export", "--all", "--format", "txt", "--out", session.store.vault.folder)
    assert (done.code, "inside the workspace" in done.err) == (1, True)
    with pytest.raises(BadInputError, match="inside the workspace"):
        documents.save(session, 1, "txt", session.store.folder / "report.txt")
    assert list(session.store.folder.rglob("*.txt")) == []
