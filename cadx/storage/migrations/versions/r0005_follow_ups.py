"""Give follow-ups each report's advice and the breasts that it surely examined, and set aside long-treated cancers."""

import json
import re
from datetime import UTC, date, datetime, timedelta

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

# Least pressing first.
_ADVICE = ["routine screening", "short-interval follow-up", "treatment", "more imaging", "tissue diagnosis"]
_USUAL = {
    digit: advice for digits, advice in zip(("12", "3", "6", "0", "45"), _ADVICE, strict=True) for digit in digits
}
_BOTH = re.compile(r"\b(bilat\w*|both|beidseit\w*|beiderseits)\b", re.IGNORECASE)


def upgrade() -> None:
    db = op.get_bind()
    _fill_advice(db)
    _doubt_guessed_sides(db)
    _close_treated_cancers(db)


def _fill_advice(db: sa.Connection) -> None:
    for digit, advice in _USUAL.items():
        usual = sa.text("UPDATE exams SET advice = :advice WHERE SUBSTR(category, 1, 1) = :digit")
        db.execute(usual, {"digit": digit, "advice": advice})
    chosen = sa.text(
        "SELECT exams.study, content FROM exams JOIN versions ON versions.study = exams.study "
        "WHERE content LIKE :given "
        "AND versions.number = (SELECT MAX(other.number) FROM versions AS other WHERE other.study = exams.study)"
    )
    for study, content in db.execute(chosen, {"given": '%"management":"%'}).all():
        report = json.loads(content)["report"]
        given = (one["management"] or _USUAL[one["category"][0]] for one in report["lesions"] or [report])
        change = sa.text("UPDATE exams SET advice = :advice WHERE study = :study")
        db.execute(change, {"study": study, "advice": max(given, key=_ADVICE.index)})


def _doubt_guessed_sides(db: sa.Connection) -> None:
    """Release 0.1.0 took an exam with no laterality tag to be of both breasts. Its reports have no `inferred` field."""
    sides = "(SELECT COUNT(DISTINCT side) FROM {0} WHERE {0}.study = exams.study) < 2"
    guessed = sa.text(
        "SELECT exams.study, studies.description FROM exams JOIN studies ON studies.id = exams.study "
        "JOIN versions ON versions.study = exams.study WHERE versions.number = 1 "
        f"AND exams.examined IS NULL AND content NOT LIKE :field AND {sides.format('images')} "
        f"AND {sides.format('lesions')}"
    )
    found = db.execute(guessed, {"field": '%"inferred":%'})
    if doubted := [{"study": study} for study, description in found if not _BOTH.search(description)]:
        db.execute(sa.text("UPDATE exams SET examined = 'unstated' WHERE study = :study"), doubted)


def _close_treated_cancers(db: sa.Connection) -> None:
    """Earlier releases chased no malignant result. Those of the last year open, and older ones are listed as closed."""
    closing = sa.text(
        "INSERT INTO follow_up_notes (result, kind, track, category, action, text, author, at) "
        "SELECT id, 'malignant', '', result, 'closed', :text, 'the upgrade', :at FROM pathology "
        "WHERE result IN ('dcis', 'invasive', 'other malignant') AND date < :since"
    )
    db.execute(
        closing.bindparams(
            sa.bindparam("at", datetime.now(UTC).replace(tzinfo=None, microsecond=0), sa.DateTime),
            sa.bindparam("since", date.today() - timedelta(days=365), sa.Date),
            text="Diagnosed over a year before cadx began to ask whether the patient was told and referred.",
        )
    )
