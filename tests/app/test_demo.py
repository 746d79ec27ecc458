import json

import pytest

from cadx.app.studies import worklist
from cadx.domain.study import StudyFilter
from support.reading import imported
from support.shared import shared


@pytest.mark.parametrize("images", ["simulated", "real"])
def test_the_demo_leaves_a_real_workspace_clean(session, cadx, tmp_path, images):
    own, data = imported(session), ("--data", shared("data")) if images == "real" else ()
    result = cadx("--workspace", session.store.folder, "demo", "--headless", *data, "--json")
    assert result.code == 0
    rows = json.loads(result.out)
    assert len(rows) == 12
    assert all(row["report"].startswith("signed") for row in rows)
    assert all(row["ai_on_the_boxes"] for row in rows if not row["report"].endswith("BI-RADS 1"))
    assert len({row["malignancy"] for row in rows}) > 3
    assert len(worklist.list_studies(session, StudyFilter())) == 13
    assert (worklist.get_study(session, own).status, session.settings.signer) == ("unread", "")

    assert cadx("report", "export", rows[0]["id"], "--format", "sr", "--out", tmp_path).code == 0
    assert b"This is a demonstration report" in next(tmp_path.iterdir()).read_bytes()
