"""Calendar arithmetic, and dates as DICOM writes them."""

import calendar
import re
from datetime import UTC, date, datetime


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def local_minute(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M")


def add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    if year > date.max.year:
        return date.max
    return date(year, month + 1, day.day if day.day <= 28 else min(day.day, calendar.monthrange(year, month + 1)[1]))


def age_on(day: date | None, born: date | None) -> int | None:
    if day is None or born is None or born > day:
        return None
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day))


def dicom_date(text: object) -> date | None:
    """A DA value, in today's spelling or the old dotted one. Anything else is no date."""
    match = re.fullmatch(r"(\d{4})[.-]?(\d\d)[.-]?(\d\d)", str(text or "").strip())
    try:
        return date(*map(int, match.groups())) if match else None
    except ValueError:
        return None
