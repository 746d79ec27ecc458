"""One patient's exams in order, and which of them surely came after another."""

from collections.abc import Iterable, Mapping, Sequence, Set
from operator import attrgetter
from typing import NamedTuple

from cadx.domain.clinic.outcomes import Exam, LesionRow

_IN_ORDER = attrgetter("date", "time", "study")


class Sighting(NamedTuple):
    exam: Exam
    lesion: LesionRow


class Timeline:
    def __init__(self, exams: Iterable[Exam], lesions: Mapping[int, Sequence[LesionRow]], blocked: Set[int]) -> None:
        """`lesions` are by study, and `blocked` holds the studies whose patient is in doubt."""
        self.exams = sorted(exams, key=_IN_ORDER)
        self._lesions, self._blocked = lesions, blocked
        self.tracks: dict[str, list[Sighting]] = {}
        for exam in self.exams:
            for lesion in lesions.get(exam.study, ()):
                self.tracks.setdefault(lesion.track, []).append(Sighting(exam, lesion))

    def with_exam(self, exam: Exam, lesions: Sequence[LesionRow]) -> "Timeline":
        reported = {other.study: self.lesions_of(other) for other in self.exams}
        return Timeline([*self.exams, exam], reported | {exam.study: lesions}, self._blocked)

    def lesions_of(self, exam: Exam) -> Sequence[LesionRow]:
        return self._lesions.get(exam.study, ())

    def after(self, exam: Exam) -> list[Exam]:
        return [other for other in self.exams[self.exams.index(exam) + 1 :] if self.is_after(other, exam)]

    def is_after(self, later: Exam, earlier: Exam) -> bool:
        """Tell whether an exam is surely of the same woman as another, and from a later time.

        A study with no date bears that of its signing. It was done no later than that, but may be years older.
        """
        if not self._are_comparable(later, earlier):
            return False
        if later.date != earlier.date:
            return later.date > earlier.date
        return earlier.dated and _is_later_clock(later.time, earlier.time)

    def may_take_over(self, later: Exam, earlier: Exam) -> bool:
        """Tell whether an exam that asks for the same thing again stands for an earlier one.

        The order within a day does not matter, since one of the two stays open.
        """
        return self._are_comparable(later, earlier) and _IN_ORDER(later) > _IN_ORDER(earlier)

    def _are_comparable(self, later: Exam, earlier: Exam) -> bool:
        return later.dated and later.study not in self._blocked and earlier.study not in self._blocked


def _is_later_clock(later: str, earlier: str) -> bool:
    """Compare two DICOM times as far as both are given. Midnight is what a scanner writes for no time."""
    first, second = (clock.replace(":", "").strip() for clock in (earlier, later))
    digits = min(len(first), len(second))
    return bool(first.strip("0.")) and first[:2].isdigit() and second[:2].isdigit() and second[:digits] > first[:digits]
