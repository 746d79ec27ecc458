"""Add an exam's answer, viewed images, priors, signed documents, and the edition and kind that statistics read."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _owner(table: str, column: str, owners: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{owners}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "viewings",
        sa.Column("image", sa.Integer(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        _owner("viewings", "image", "images"),
        sa.PrimaryKeyConstraint("image", "login", name="pk_viewings"),
    )
    op.create_table(
        "exam_answers",
        sa.Column("study", sa.Integer(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("groups", sa.Text(), nullable=False),
        _owner("exam_answers", "study", "studies"),
        sa.PrimaryKeyConstraint("study", name="pk_exam_answers"),
    )
    op.create_table(
        "documents",
        sa.Column("study", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("form", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        _owner("documents", "study", "studies"),
        sa.PrimaryKeyConstraint("study", "version", "form", name="pk_documents"),
    )
    op.add_column("studies", sa.Column("is_prior", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("reports", sa.Column("last_image", sa.Integer()))
    op.add_column("exams", sa.Column("edition", sa.Text(), nullable=False, server_default="5"))
    op.add_column("lesions", sa.Column("kind", sa.Text(), nullable=False, server_default="mass"))
    op.add_column("lesions", sa.Column("recheck_on", sa.Date()))
