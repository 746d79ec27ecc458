"""Judge a whole clinic's episodes quickly."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import date
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from cadx.domain.clinic.episodes import WORK_UP_DAYS, LeftOut, year_after
from cadx.domain.clinic.outcomes import Exam, LesionRow, Pathology, Records, Result, grouped
from cadx.domain.clinic.verdicts import SETTLED, Chart, Judged, Outcome, Verdict, called
from cadx.domain.dates import add_months

_NO_CANCER = frozenset({Result.BENIGN, Result.HIGH_RISK})


class Episodes(NamedTuple):
    # Lone exams that no cancer followed, gathered by outcome. They are most of a clinic's.
    plain: list[tuple[Outcome, list[Exam]]]
    others: list[Judged]

    def beginning_with(self, is_chosen: Callable[[Exam], bool]) -> "Episodes":
        plain = [(outcome, list(filter(is_chosen, exams))) for outcome, exams in self.plain]
        return Episodes(plain, [one for one in self.others if is_chosen(one.exam)])

    def by_outcome(self) -> Iterator[tuple[Outcome, Sequence[Exam]]]:
        return chain(self.plain, ((one.outcome, (one.exam,)) for one in self.others))


def judged(records: Records, today: date) -> Episodes:
    """Work out every episode's outcome. The records must hold every exam of each patient in them.

    The outcomes are those of `exam_outcomes`, with two short cuts that a large clinic needs: most exams ask for
    nothing, and most that do are alike.
    """
    year_ago = add_months(today, -12)
    eventful = _eventful(records, year_ago)
    quiet = defaultdict(list)
    for exam in records.exams:
        if exam.study not in eventful:
            quiet[exam.category, exam.indication, exam.dated, exam.date > year_ago].append(exam)
    plain = [(_uneventful(*facts), exams) for facts, exams in quiet.items()]
    others: list[Judged] = []
    lesions = grouped([row for row in records.lesions if row.study in eventful], attrgetter("study"))
    results = grouped(records.pathology, attrgetter("patient"))
    alike: dict[Hashable, list[Exam]] = {}
    for patient, exams in grouped(eventful.values(), attrgetter("patient")).items():
        exam, hers = exams[0], results.get(patient, [])
        is_plain = len(exams) == 1 and len(hers) <= 1 and not (exam.history or exam.study in records.blocked)
        likeness = _likeness(exam, lesions.get(exam.study, []), hers, records, year_ago) if is_plain else None
        if (like_it := alike.get(likeness)) is not None:
            like_it.append(exam)
            continue
        chart = Chart(exams, lesions, hers, records, year_ago)
        others += map(chart.judge, chart.episodes)
        if likeness and not chart.cancers:
            alike[likeness] = []
            plain.append((others[-1].outcome, alike[likeness]))
    return Episodes(plain, others)


def _eventful(records: Records, year_ago: date) -> dict[int, Exam]:
    """Pick, by study, the exams that ask for something, may be a work-up, or have pathology that matters."""
    eventful = {
        exam.study: exam
        for exam in records.exams
        if exam.category not in SETTLED or exam.biopsy_advised or exam.history or exam.study in records.blocked
    }
    # For each patient: a day, and the least and most days after it that such an exam lies.
    spans = defaultdict(list)
    for exam in eventful.values():
        spans[exam.patient].append((exam.date, 0, WORK_UP_DAYS))
    for result in records.pathology:
        if result.result not in _NO_CANCER or result.date > year_ago:
            spans[result.patient].append((result.date, -366, 0))
    for exam in [exam for exam in records.exams if exam.patient in spans and exam.study not in eventful]:
        for day, least, most in spans[exam.patient]:
            if least <= (exam.date - day).days <= most:
                eventful[exam.study] = exam
                break
    return eventful


def _uneventful(category: str, indication: str | None, dated: bool, recent: bool) -> Outcome:
    if not (dated and indication):
        return Outcome(category, Verdict.LEFT_OUT, LeftOut.NO_INDICATION if dated else LeftOut.NO_DATE)
    return Outcome(category, Verdict.PENDING if recent else called(category, indication))


def _likeness(
    exam: Exam, lesions: list[LesionRow], results: list[Pathology], records: Records, year_ago: date
) -> Hashable:
    """Give all that the outcome of a patient's only eventful exam rests on, without her dates and tracks."""
    tracks = [row.track for row in lesions]
    return (
        (exam.category, exam.indication, exam.biopsy_advised, exam.examined, exam.dated),
        (exam.date > year_ago, exam.study in records.biopsy_closed),
        *[(row.side, row.category, row.biopsy_advised) for row in lesions],
        *[
            (
                (one.result, one.side, one.concordant, tracks.index(one.track) if one.track in tracks else None),
                (one.track is None, one.date < exam.date, one.date > year_after(exam.date)),
            )
            for one in results
        ],
    )
