"""Give the audit what each version of an amended report assessed, and the account of each report's reader."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_URGENCY = ["1", "2", "3", "6", "0", "4A", "4", "4B", "4C", "5"]


def upgrade() -> None:
    db = op.get_bind()
    amended = "SELECT DISTINCT study FROM versions WHERE number > 1 AND study IN (SELECT study FROM exams)"
    stored = sa.text("SELECT content FROM versions WHERE study = :study ORDER BY number")
    for study in db.scalars(sa.text(amended)).all():
        versions = map(json.loads, db.scalars(stored, {"study": study}))
        history = json.dumps([_entry(version) for version in versions if version["kind"] != "withdrawal"])
        change = sa.text("UPDATE exams SET history = :history WHERE study = :study")
        db.execute(change, {"study": study, "history": history})
    # Until now only the log said which of two namesakes had signed.
    signatures = sa.text(
        "SELECT audit.study, audit.login FROM audit JOIN accounts ON accounts.login = audit.login "
        "JOIN exams ON exams.study = audit.study AND exams.reader = accounts.name "
        "WHERE audit.action IN ('signed', 'signed an addendum') ORDER BY audit.id"
    )
    if signed := [{"study": study, "login": login} for study, login in db.execute(signatures)]:
        db.execute(sa.text("UPDATE exams SET login = :login WHERE study = :study"), signed)


def _entry(version: dict[str, Any]) -> dict[str, Any]:
    report = version["report"]
    lesions = [[one["track"], one["side"], one["category"], _advises_biopsy(one)] for one in report["lesions"]]
    return {
        "version": version["number"],
        "signed_at": version["signed_at"],
        "last_result": 0,
        "reader": version["signer"],
        "login": "",
        "category": max((lesion[2] for lesion in lesions), key=_URGENCY.index, default=report["category"]),
        "indication": report["indication"],
        "biopsy_advised": any(lesion[3] for lesion in lesions) if lesions else _advises_biopsy(report),
        "examined": report.get("examined"),
        "lesions": lesions,
    }


def _advises_biopsy(assessed: dict[str, Any]) -> bool:
    if assessed["management"]:
        return bool(assessed["management"] == "tissue diagnosis")
    return assessed["category"][0] in "45"
