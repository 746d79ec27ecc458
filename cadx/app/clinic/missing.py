"""The missing-data check."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.dates import now
from cadx.storage.records import gaps
from cadx.storage.records.gaps import INBOX_KINDS, KINDS, Gap

__all__ = ["INBOX_KINDS", "KINDS", "NO_READER", "Gap", "Missing", "check", "reader_of"]

OLD_DRAFT = timedelta(days=2)
NO_READER = "(no reader yet)"


@dataclass(frozen=True)
class Missing:
    gaps: list[Gap]
    by_kind: dict[str, int]
    by_field: dict[str, int]
    by_reader: dict[str, int]


def check(session: Session) -> Missing:
    """List the missing data by kind, then oldest exam first."""
    session.require(Right.VIEW)
    found = gaps.find(session.store, now() - OLD_DRAFT)
    found.sort(key=lambda gap: (KINDS.index(gap.kind), gap.case.date or date.min, gap.case.study, gap.detail))
    kinds = Counter(gap.kind for gap in found)
    fields = Counter(field for gap in found for field in gap.fields)
    readers = Counter(filter(None, map(reader_of, found)))
    return Missing(
        found, {kind: kinds[kind] for kind in KINDS}, dict(fields.most_common()), dict(readers.most_common())
    )


def reader_of(gap: Gap) -> str | None:
    """Name the reader under whom a gap is counted. A row of the pathology inbox has none."""
    return None if gap.kind in INBOX_KINDS else gap.case.reader or NO_READER
