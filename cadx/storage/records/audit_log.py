"""Read the log of who did what."""

from dataclasses import dataclass
from datetime import date, datetime, time

from sqlalchemy import func, select

from cadx.storage.store import Store
from cadx.storage.tables import audit


@dataclass(frozen=True)
class Entry:
    id: int
    at: datetime
    login: str
    action: str
    study: int | None
    detail: str


@dataclass(frozen=True)
class LogFilter:
    login: str = ""
    # A part of the action, such as "sign".
    action: str = ""
    study: int | None = None
    since: date | None = None
    until: date | None = None
    limit: int | None = 1000


def entries(store: Store, wanted: LogFilter) -> list[Entry]:
    """Newest first. Days are local."""
    query = select(audit).order_by(audit.c.id.desc()).limit(wanted.limit)
    if login := wanted.login.strip().lower():
        query = query.where(func.lower(audit.c.login) == login)
    if action := wanted.action.strip().lower():
        query = query.where(func.lower(audit.c.action).contains(action, autoescape=True))
    if wanted.study is not None:
        query = query.where(audit.c.study == (wanted.study if 0 < wanted.study < 2**31 else 0))
    # Windows knows no local time before 1971, and the calendar's last day has none anywhere.
    first, last = date(1971, 1, 1), date(3000, 1, 1)
    if wanted.since:
        query = query.where(audit.c.at >= datetime.combine(min(max(wanted.since, first), last), time.min))
    if wanted.until:
        query = query.where(audit.c.at <= datetime.combine(min(max(wanted.until, first), last), time.max))
    with store.database.read() as db:
        return [Entry(*row) for row in db.execute(query)]
