"""Which studies are of the breast, and which are old enough to be held for comparison only."""

from datetime import date

from cadx.domain.settings import Settings
from cadx.domain.study import folded

# An exam this young may still wait for its report, however many have followed it.
BACKLOG_DAYS = 14
_NO_ORGAN = {"us", "u", "s", "ultrasound", "sono", "sonography", "echo", "ultraschall", "echographie", "ecografia"}


def is_of_breast(description: str, settings: Settings) -> bool | None:
    """Tell whether a description names the breast. None means that it names nothing, like "US"."""
    words = folded(settings.fetch_words).split() or folded(Settings().fetch_words).split()
    if set(folded(description).split()) <= _NO_ORGAN:
        return None
    return any(word in folded(description) for word in words)


def is_prior(taken: date | None, followed_on: date | None, today: date, *, reported: bool) -> bool:
    """Tell whether an arriving study needs no report. In doubt it does, since a hidden exam is never read.

    `followed_on` is the day of the patient's latest exam here, and `reported` says that a final report came with it.
    """
    if taken is None:
        return False
    lead = (min(followed_on, today) - taken).days if followed_on else 0
    return lead > BACKLOG_DAYS or (reported and (lead > 0 or (today - taken).days > BACKLOG_DAYS))


def priors_note(count: int) -> str:
    """A sentence to add to the news of an arrival, so that nobody looks for its priors on the list to read."""
    counted = "1 study is held as a prior" if count == 1 else f"{count} studies are held as priors"
    return f" {counted}, and not listed to be read." if count else ""
