"""The audit's unit, the episode: an exam, its work-up and its biopsies."""

from collections.abc import Iterable, Sequence
from datetime import date
from enum import StrEnum
from functools import lru_cache

from cadx.domain.categories import SUSPICIOUS, Category
from cadx.domain.clinic.amendments import RANK, Assessment, Finding, gravest
from cadx.domain.clinic.outcomes import CANCERS, MALIGNANT, Pathology
from cadx.domain.dates import add_months
from cadx.domain.report import Indication

WORK_UP_DAYS = 180
# Looked up once, since these run over every exam of the clinic.
_INCOMPLETE, _PROVEN, _SCREENING = Category.INCOMPLETE, Category.PROVEN, Indication.SCREENING


class LeftOut(StrEnum):
    """Why an episode is not audited."""

    PROVEN = "Began as category 6"
    UNRESOLVED = "Diagnostic 0 with no other category"
    NO_INDICATION = "No indication"
    NO_DATE = "No exam date"
    BLOCKED = "Patient in doubt"


class Episode:
    def __init__(self, first: Assessment, blocked: bool = False) -> None:
        self.exam = first.exam
        self.blocked = blocked
        self.assessments = [first]
        # Each breast keeps the first category that it was given. Only a diagnostic 0 gives way to its work-up's.
        self.calls = dict(first.calls)
        self.awaited = {side for side, call in first.calls.items() if call == _INCOMPLETE}
        # The category that the work-up gave to each breast that was called 0.
        self.worked_up: dict[str, str] = {}
        self.findings = list(first.findings)
        # Those of its lesions that were not yet known to be cancers.
        self._tracks = {finding.track for finding in first.findings if finding.category != _PROVEN}
        self.last_day = year_after(self.exam.date)
        self.category = self.exam.category
        self.left_out = self._why_left_out()

    def _why_left_out(self) -> LeftOut | None:
        if self.blocked:
            return LeftOut.BLOCKED
        if not self.exam.dated:
            return LeftOut.NO_DATE
        if self.exam.indication is None:
            return LeftOut.NO_INDICATION
        if self.category == _PROVEN:
            return LeftOut.PROVEN
        return LeftOut.UNRESOLVED if self.category == _INCOMPLETE and self.exam.indication != _SCREENING else None

    def tissue(self, results: Iterable[Pathology]) -> list[Pathology]:
        """Pick the results that bear on it: from its day on, of a breast that it examined, of no known cancer."""
        day, own = self.exam.date, self._tracks
        since = [result for result in results if result.date >= day]
        if not [result for result in since if result.track not in own]:
            return since
        proven = [finding for finding in self.assessments[0].findings if finding.category == _PROVEN]
        saw_a_breast = any(one.exam.examined != "neither" for one in self.assessments)
        return [
            result
            for result in since
            if result.track in own
            or (
                saw_a_breast
                and (result.side is None or result.side in self.calls)
                and not any(_is_of_known_cancer(result, finding) for finding in proven)
            )
        ]

    def side_of(self, result: Pathology) -> str:
        """Give the breast that a result counts for. With no side known, that is the one with the gravest call."""
        reported = next((finding.side for finding in self.findings if finding.track == result.track), None)
        side = reported or result.side
        return side if side in self.calls else max(self.calls, key=lambda side: RANK[self.calls[side]])

    def takes(self, later: Assessment, results: Sequence[Pathology]) -> bool:
        """Tell whether a later exam is part of this episode."""
        if later.exam.date > self.last_day or (self.left_out and self.left_out is not LeftOut.UNRESOLVED):
            return False
        soon = (later.exam.date - self.exam.date).days <= WORK_UP_DAYS
        return (soon and bool(self._recalled_for(later))) or self._sees_again(later, results, soon)

    def add(self, later: Assessment) -> None:
        answers = {side: later.calls[side] for side in self._recalled_for(later) if later.calls[side] != _INCOMPLETE}
        if answers and not self.assessments[0].findings[0].track:
            # A 0 with no lesion does not say which breast is in doubt. Its work-up does.
            answers = dict.fromkeys(self.awaited, Category.NEGATIVE) | answers
        self.awaited -= answers.keys()
        self.worked_up |= answers
        if self.exam.indication != _SCREENING:
            self.calls |= answers
        self.calls |= {
            side: call for side, call in later.calls.items() if side not in self.calls and call in SUSPICIOUS
        }
        self.assessments.append(later)
        self._tracks |= later.tracks - {finding.track for finding in self.findings}
        self.findings += later.findings
        self.category = gravest(self.calls.values())
        self.left_out = self._why_left_out()

    def _recalled_for(self, later: Assessment) -> set[str]:
        """Give the breasts still called 0 that a later exam looked at."""
        if not self.awaited:
            return set()
        if (self.exam.examined == "neither") != (later.exam.examined == "neither") and not self._linked(later):
            return set()
        looked = set(later.calls)
        if later.exam.examined == "unstated":
            looked = {finding.side for finding in later.findings if finding.side} or looked
        return {side for side in self.awaited & looked if later.calls[side] != _PROVEN}

    def _linked(self, later: Assessment) -> bool:
        return any(finding.track and finding.track in later.tracks for finding in self.findings)

    def _sees_again(self, later: Assessment, results: Sequence[Pathology], soon: bool) -> bool:
        """Tell whether a later exam is another look at a lesion that needs, or needed, a biopsy."""
        asking = [finding for finding in self.findings if needs_tissue(finding)]
        if not asking:
            return False
        tissue, year_on = self.tissue(results), year_after(later.exam.date)
        # A cancer that is too late for this episode must still count for that exam.
        cancers = [result.date for result in tissue if result.result in CANCERS]
        if cancers and self.last_day < min(cancers) <= year_on:
            return False
        for old in asking:
            unsampled = not any(one.date < later.exam.date and fits(one.side, old.side) for one in tissue)
            for new in later.findings:
                linked = bool(new.track) and new.track == old.track
                if needs_tissue(new) and (linked or (unsampled and fits(new.side, old.side))):
                    return True
                if linked and unsampled and soon and new.category != _PROVEN:
                    return True
        return False


@lru_cache(maxsize=10_000)
def year_after(day: date) -> date:
    return add_months(day, 12)


def needs_tissue(finding: Finding) -> bool:
    return finding.biopsy_advised or finding.category in SUSPICIOUS


def fits(side: str | None, other: str | None) -> bool:
    """Tell whether two sides may be the same."""
    return side is None or other is None or side == other


def _is_of_known_cancer(result: Pathology, proven: Finding) -> bool:
    return result.track == proven.track or (result.result in MALIGNANT and fits(result.side, proven.side))


def episodes_of(assessments: list[Assessment], results: Sequence[Pathology], blocked: frozenset[int]) -> list[Episode]:
    """Gather one patient's exams into episodes, oldest first."""
    episodes: list[Episode] = []
    for one in sorted(assessments, key=_in_time) if len(assessments) > 1 else assessments:
        in_doubt = one.exam.study in blocked
        for episode in episodes if one.exam.dated and not in_doubt else ():
            if episode.takes(one, results):
                episode.add(one)
                break
        else:
            episodes.append(Episode(one, in_doubt))
    return episodes


def _in_time(assessment: Assessment) -> tuple[object, ...]:
    """Where the times of one day are not known, a screening comes before its work-up, and a 0 before its answer."""
    exam = assessment.exam
    screens, asks = exam.indication == _SCREENING, exam.category == _INCOMPLETE
    return exam.date, exam.time or ("" if screens or asks else "24"), not screens, not asks, exam.study
