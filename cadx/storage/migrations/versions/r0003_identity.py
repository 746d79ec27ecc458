"""Add corrections, merges, opt-outs, research projects, the pathology inbox, and what letters and the audit need."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _needed(name: str, kind: Any = sa.Text, default: Any = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=default)


def _optional(name: str, kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind)


def _table(name: str, primary: tuple[str, ...], *columns: sa.Column[Any], unique: str = "", **owners: str) -> None:
    op.create_table(
        name,
        *columns,
        *(
            sa.ForeignKeyConstraint([column], [f"{table}.id"], name=f"fk_{name}_{column}", ondelete="CASCADE")
            for column, table in owners.items()
        ),
        *([sa.UniqueConstraint(unique, name=f"uq_{name}_{unique}")] if unique else []),
        sa.PrimaryKeyConstraint(*primary, name=f"pk_{name}"),
        sqlite_autoincrement=primary == ("id",),
    )


def upgrade() -> None:
    _add_tables()
    _add_columns()
    with op.batch_alter_table("follow_up_notes") as notes:
        notes.alter_column("study", existing_type=sa.Integer(), nullable=True)
        notes.add_column(_optional("day", sa.Date))
        notes.add_column(_optional("result", sa.Integer))
        notes.create_foreign_key("fk_follow_up_notes_result", "pathology", ["result"], ["id"], ondelete="CASCADE")
    indexed = {
        "follow_up_notes": "result",
        "merges": "patient",
        "corrections": "study",
        "pathology_inbox": "patient_id",
        "releases": "project",
        "studies": "blocked",
    }
    for table, column in indexed.items():
        op.create_index(f"ix_{table}_{column}", table, [column])
    for table in ("patients", "studies", "images"):
        op.add_column(table, _needed("alias_seed", default=""))
        # Exports so far were named by row ids, and keep those names.
        op.execute(f"UPDATE {table} SET alias_seed = CAST(id AS TEXT)")
    # Their names lie in sealed headers, so the next opening reads them.
    op.execute("INSERT INTO facts (name, value) SELECT 'names to learn', 'yes' WHERE EXISTS (SELECT 1 FROM studies)")
    op.execute("UPDATE deliveries SET taken = 'sr,pdf' WHERE sent_at IS NOT NULL")
    op.execute(
        "UPDATE exams SET (time, dated) = "
        "(SELECT studies.time, studies.date IS NOT NULL FROM studies WHERE studies.id = exams.study)"
    )


def _add_tables() -> None:
    number, moment = sa.Integer, sa.DateTime
    _table(
        "merges",
        ("id",),
        *(_needed(name, number) for name in ("id", "patient", "merged")),
        _needed("content"),
        _needed("login"),
        _needed("at", moment),
        unique="merged",
        patient="patients",
        merged="patients",
    )
    pair = ("first", "second")
    _table("distinct_patients", pair, *(_needed(name, number) for name in pair), first="patients", second="patients")
    _table("contact_details", ("patient",), _needed("patient", number), _needed("content"), patient="patients")
    _table("opt_outs", ("digest",), _needed("digest"), _needed("at", moment))
    _table(
        "corrections",
        ("id",),
        _needed("id", number),
        _needed("study", number),
        _needed("kind"),
        _needed("content"),
        _needed("noticed_at", moment),
        _optional("settled_at", moment),
        _optional("settled_by"),
        study="studies",
    )
    _table(
        "pathology_inbox",
        ("id",),
        _needed("id", number),
        _needed("digest"),
        _needed("patient_id"),
        _optional("patient", number),
        _needed("content"),
        _needed("may_be_cancer", sa.Boolean),
        _needed("received_at", moment),
        _optional("settled_at", moment),
        _optional("settled_by"),
        _optional("settled_as"),
        unique="digest",
        patient="patients",
    )
    _table("projects", ("project",), _needed("project"), _needed("content"))
    _table(
        "releases",
        ("id",),
        _needed("id", number),
        _needed("project"),
        _needed("login"),
        _needed("at", moment),
        _needed("content"),
    )


def _add_columns() -> None:
    added = {
        "studies": [
            _needed("from_table", sa.Boolean, sa.false()),
            *map(_optional, ("patient_name", "filed_as", "blocked", "lacking")),
            _needed("corrected_images", sa.Integer, "0"),
        ],
        "images": [*map(_optional, ("digest", "character_set", "retired"))],
        "reports": [_needed("login", default="")],
        "exams": [
            _needed("time", default=""),
            _needed("dated", sa.Boolean, sa.true()),
            _needed("login", default=""),
            _needed("terms", default="{}"),
            _optional("advice"),
            _optional("history"),
        ],
        "pathology": [
            *(_needed(name, default="") for name in ("specimen", "code", "site", "procedure")),
            _optional("reported_on", sa.Date),
            _optional("size_mm", sa.Float),
            _optional("positive_nodes", sa.Integer),
            _optional("concordant", sa.Boolean),
            _optional("concordance_by"),
            _optional("concordance_at", sa.DateTime),
            _optional("history"),
        ],
        "screenings": [_needed("restored", default="[]")],
        "deliveries": [_needed("taken", default="")],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
