"""Every table. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


class Moment(TypeDecorator[datetime]):
    """An aware time, stored as UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def numbered(name: str, *parts: Any) -> Table:
    """Define a table whose ids are never used twice, so a late job cannot land on the row after an erased one."""
    return Table(name, metadata, Column("id", Integer, primary_key=True), *parts, sqlite_autoincrement=True)


def owner(name: str, table: Table, **options: Any) -> Column[int]:
    """Define a reference whose row is erased with the one that it names."""
    return Column(name, ForeignKey(table.c.id, ondelete="CASCADE"), nullable=False, **options)


def needed(name: str, kind: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


patients = numbered(
    "patients",
    needed("patient_id", index=True),
    needed("issuer"),
    needed("name", index=True),
    Column("born", Date),
    needed("sex"),
    needed("opted_out", Boolean, default=False),
)

studies = numbered(
    "studies",
    owner("patient", patients, index=True),
    needed("uid"),
    Column("date", Date),
    needed("time", default=""),
    needed("accession", default="", index=True),
    needed("description", default=""),
    needed("scanner", default=""),
    Column("archive", Text),
    needed("received_at", Moment),
    needed("instances", Integer, default=0),
    Column("expected", Integer),
    needed("complete", Boolean, default=False),
    needed("late_images", Integer, default=0, index=True),
    needed("photographed", Boolean, default=False),
    # Held for comparison only, so nobody is asked to report on it.
    needed("is_prior", Boolean, server_default=false()),
    # The next three repeat the report, so that the worklist reads one table.
    needed("status", default="unread"),
    Column("category", Text),
    Column("reader", Text),
    # What the reader chose before the AI was shown.
    Column("first_category", Text),
    # The folded words that a search matches.
    needed("search", default=""),
    UniqueConstraint("uid", "patient"),
    Index(None, "date", "time", "id"),
    Index(None, "status", "date", "time"),
    Index(None, "category"),
)

images = numbered(
    "images",
    owner("study", studies),
    needed("uid"),
    needed("series_uid"),
    needed("sop_class"),
    needed("series_number", Integer),
    needed("number", Integer),
    needed("frames", Integer),
    Column("side", Text),
    needed("size", BigInteger),
    Column("file", Text),
    Column("problem", Text),
    Index(None, "study", "uid"),
)

# What the confidentiality profile took out of each file, sealed.
originals = Table("originals", metadata, owner("image", images, primary_key=True), needed("removed", LargeBinary))

marks = numbered("marks", owner("image", images), needed("key"), needed("content"), UniqueConstraint("image", "key"))

suggestions = numbered(
    "suggestions",
    owner("image", images),
    # Empty for the whole image, "markup" for what the sonographer put on it, else a digest of the mark assessed.
    needed("subject"),
    needed("model"),
    needed("content"),
    needed("made_at", Moment),
    UniqueConstraint("image", "subject", "model"),
)

# Who has had each image on screen.
viewings = Table("viewings", metadata, owner("image", images, primary_key=True), needed("login", primary_key=True))

# A study's answer, with a digest of all that it was made from, and the views that a reader grouped herself.
exam_answers = Table(
    "exam_answers",
    metadata,
    owner("study", studies, primary_key=True),
    needed("basis"),
    needed("content"),
    needed("groups"),
)

reports = Table(
    "reports",
    metadata,
    owner("study", studies, primary_key=True),
    needed("revision", Integer),
    Column("draft", Text),
    Column("author", Text),
    # When the draft was last typed in. Null when there is none.
    Column("drafted_at", Moment, index=True),
    # The study's newest image when the draft was last saved.
    Column("last_image", Integer),
)

versions = numbered(
    "versions",
    owner("study", studies),
    needed("number", Integer),
    needed("content"),
    UniqueConstraint("study", "number"),
)

# A version's PDF and SR, which never change under their UIDs.
documents = Table(
    "documents",
    metadata,
    owner("study", studies, primary_key=True),
    needed("version", Integer, primary_key=True, autoincrement=False),
    needed("form", primary_key=True),
    needed("content", LargeBinary),
)

# The next two hold signed reports as last amended, in the shapes of domain.clinic.outcomes. A withdrawal empties them.
exams = Table(
    "exams",
    metadata,
    owner("study", studies, primary_key=True),
    owner("patient", patients, index=True),
    needed("date", Date),
    needed("category"),
    Column("indication", Text),
    needed("biopsy_advised", Boolean),
    needed("reader"),
    Column("examined", Text),
    Column("age", Integer),
    Column("turnaround_hours", Float),
    needed("scanner", default=""),
    Column("first_category", Text),
    Column("ai_category", Text),
    Column("ai_model", Text),
    needed("edition", server_default="5"),
)

lesions = Table(
    "lesions",
    metadata,
    owner("study", studies, primary_key=True),
    needed("number", Integer, primary_key=True),
    needed("track", index=True),
    needed("category"),
    needed("biopsy_advised", Boolean),
    Column("side", Text),
    Column("place", Text),
    Column("diameter_mm", Float),
    needed("terms", default="{}"),
    needed("missing", default=""),
    needed("kind", server_default="mass"),
    Column("recheck_on", Date),
)

pathology = numbered(
    "pathology",
    owner("patient", patients, index=True),
    needed("date", Date),
    needed("result"),
    Column("track", Text),
    Column("side", Text),
    needed("diagnosis", default=""),
)

follow_up_notes = numbered(
    "follow_up_notes",
    owner("study", studies, index=True),
    *map(needed, ("kind", "track", "category", "action", "text", "author")),
    needed("at", Moment),
)

# Statistics as they stood on a day.
saved_runs = numbered("saved_runs", needed("name"), needed("login"), needed("saved_at", Moment), needed("content"))

# The text found in an image, and what reviewers decided. The image is 0 for the study's report.
text_reviews = Table(
    "screenings",
    metadata,
    owner("study", studies, primary_key=True),
    needed("image", Integer, primary_key=True, autoincrement=False),
    needed("basis"),
    needed("found"),
    needed("added"),
    Column("held_by", Text),
)

deliveries = numbered(
    "deliveries",
    owner("study", studies),
    # The number of the report's version.
    needed("version", Integer),
    needed("archive"),
    needed("attempts", Integer, default=0),
    Column("error", Text),
    needed("next_try", Moment),
    Column("sent_at", Moment, index=True),
    UniqueConstraint("study", "version", "archive"),
)

accounts = Table(
    "accounts",
    metadata,
    needed("login", primary_key=True),
    needed("name"),
    needed("role"),
    needed("password_hash"),
    needed("active", Boolean, default=True),
)

# Triggers make this append-only. It names studies by number alone, so it outlives an erased patient.
audit = numbered(
    "audit", needed("at", Moment), needed("login"), needed("action"), Column("study", Integer), needed("detail")
)

# Each workstation has its own AE title and port, so archives are kept by station.
archives = Table(
    "archives", metadata, needed("station", primary_key=True), needed("name", primary_key=True), needed("content")
)

facts = Table("facts", metadata, needed("name", primary_key=True), needed("value"))

# Keyed digests of erased studies' UIDs, which the background fetch must not bring back.
erased = Table("erased", metadata, needed("digest", primary_key=True))
