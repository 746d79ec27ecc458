"""What an import, a retrieve or a fetch has learnt of corrections, in words that name nobody."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cadx.domain.filing import NOTED, blocked_message
from cadx.storage.records import corrections, studies
from cadx.storage.store import Store


@dataclass(frozen=True)
class News:
    # The studies that were corrected or blocked.
    studies: list[int] = field(default_factory=list)
    corrected: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)


def news_since(store: Store, last_correction: int, touched: Iterable[int]) -> News:
    """List the corrections after the one of that id. A study that was `touched` is named if it is still blocked."""
    fresh = corrections.since(store, last_correction)
    changed = list(dict.fromkeys(correction.study for correction in fresh))
    held = [studies.get(store, study) for study in dict.fromkeys([*changed, *touched])]
    return News(
        changed,
        corrected=[f"Study {correction.study}: {correction.text}" for correction in fresh if correction.kind in NOTED],
        blocked=[blocked_message(study) for study in held if study.blocked],
    )
