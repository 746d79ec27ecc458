"""Give the audit what each version of a report assessed, whose account signed it, and its study descriptors."""

import json
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_URGENCY = ["1", "2", "3", "6", "0", "4A", "4", "4B", "4C", "5"]
_BATCH = 1000
_VERSIONS = sa.text("SELECT study, content FROM versions WHERE study IN :studies ORDER BY number").bindparams(
    sa.bindparam("studies", expanding=True)
)
# Only the log said which account had signed. Before an account's first login, its name there is a system user's.
_SIGNATURES = sa.text(
    "SELECT audit.study, CASE WHEN audit.id > logins.since THEN audit.login ELSE '' END FROM audit LEFT JOIN "
    "(SELECT login, MIN(id) AS since FROM audit WHERE action = 'logged in' GROUP BY login) AS logins "
    "ON logins.login = audit.login WHERE audit.action IN ('signed', 'signed an addendum') ORDER BY audit.id"
)
_FILL = sa.text("UPDATE exams SET history = :history, login = :login, terms = :terms WHERE study = :study")


def upgrade() -> None:
    db, logins = op.get_bind(), defaultdict(list)
    for study, login in db.execute(_SIGNATURES):
        logins[study].append(login)
    studies = db.scalars(sa.text("SELECT study FROM exams")).all()
    for start in range(0, len(studies), _BATCH):
        signed = defaultdict(list)
        for study, content in db.execute(_VERSIONS, {"studies": studies[start : start + _BATCH]}):
            if (version := json.loads(content))["kind"] != "withdrawal":
                signed[study].append(version)
        if signed:
            db.execute(_FILL, [{"study": study, **_fields(own, logins[study])} for study, own in signed.items()])


def _fields(versions: list[dict[str, Any]], logins: list[str]) -> dict[str, str | None]:
    logins = logins if len(logins) == len(versions) else [""] * len(versions)
    report = versions[-1]["report"]
    composition = {"composition": [report["composition"]]} if report["composition"] else {}
    return {
        "history": json.dumps(list(map(_entry, versions, logins))) if len(versions) > 1 else None,
        "login": logins[-1],
        "terms": json.dumps({**composition, **report.get("descriptors", {})}, sort_keys=True),
    }


def _entry(version: dict[str, Any], login: str) -> dict[str, Any]:
    report = version["report"]
    lesions = [[one["track"], one["side"], one["category"], _advises_biopsy(one)] for one in report["lesions"]]
    return {
        "version": version["number"],
        "signed_at": version["signed_at"],
        "last_result": 0,
        "reader": version["signer"],
        "login": login,
        "category": max((one["category"] for one in report["lesions"]), key=_URGENCY.index, default=report["category"]),
        "indication": report["indication"],
        "biopsy_advised": any(lesion[3] for lesion in lesions) if lesions else _advises_biopsy(report),
        "examined": report.get("examined"),
        "lesions": lesions,
    }


def _advises_biopsy(assessed: dict[str, Any]) -> bool:
    if assessed["management"]:
        return bool(assessed["management"] == "tissue diagnosis")
    return assessed["category"][0] in "45"
