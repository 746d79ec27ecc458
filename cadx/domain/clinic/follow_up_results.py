"""The follow-ups that results ask for: a repeat biopsy, an excision, or that the patient is told of her cancer."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

from cadx.domain.categories import Category
from cadx.domain.clinic.follow_up import Ending, FollowUp, Kind
from cadx.domain.clinic.outcomes import MALIGNANT, Exam, Pathology, Result
from cadx.domain.clinic.timeline import Sighting, Timeline
from cadx.domain.dates import add_months
from cadx.domain.study import folded

# A laboratory reports within this time. So two results this close, with nothing to tell them apart, are one biopsy.
_REPORTING_TIME = timedelta(days=21)
_TIME_TO_TELL = timedelta(days=7)
# For so long, further results of a proven cancer belong to its treatment.
_TREATMENT_TIME = timedelta(days=365)
_EXCISION = "excision"
_LIKELY_MALIGNANT = frozenset(category for category in Category if category.likely_malignant)
_REPEAT = "repeat biopsy or excision"
_ASKS: dict[str, tuple[Kind, str]] = {
    Result.INADEQUATE: (Kind.INADEQUATE, "repeat biopsy, or a sign-off"),
    Result.HIGH_RISK: (Kind.HIGH_RISK, "excision, or a decision against it"),
    Result.SUSPICIOUS: (Kind.SUSPICIOUS, _REPEAT),
    **dict.fromkeys(MALIGNANT, (Kind.MALIGNANT, "telling her, and referral")),
}


def ending_by(result: Pathology) -> Ending:
    return Ending(result.date, f"the {result.procedure or 'biopsy'} result of {result.date}: {result.result}")


def endings_by_category_6(timeline: Timeline, exam: Exam, history: Iterable[Sighting]) -> list[Ending]:
    return [
        Ending(later.date, f"the exam of {later.date}, which calls it category 6")
        for later, lesion in history
        if lesion.category == Category.PROVEN and timeline.is_after(later, exam)
    ]


def is_repeat(later: Pathology, earlier: Pathology) -> bool:
    """Tell whether a result is surely of a later biopsy, and not one biopsy recorded twice."""
    if later.date <= earlier.date:
        return False
    if later.specimen and earlier.specimen:
        # One may be the other with a prefix or a pot's letter.
        short, long = sorted((folded(result.specimen).replace(" ", "") for result in (later, earlier)), key=len)
        return short not in long
    if later.procedure and earlier.procedure and later.procedure != earlier.procedure:
        return True
    return later.date - earlier.date > _REPORTING_TIME


def of_results(timeline: Timeline, history: Sequence[Sighting], results: Sequence[Pathology]) -> Iterator[FollowUp]:
    """Yield what each result asks for.

    `results` are those of one lesion, whose sightings are `history`, or those of one breast that have no lesion.
    """
    for place, result in enumerate(results):
        earlier = results[:place]
        if any(_is_copy(result, other) for other in earlier):
            continue
        verdicts = {other.concordant for other in results[place:] if other is result or _is_copy(other, result)}
        before = [sighting for sighting in history if sighting.exam.date <= result.date]
        alarming = next((one for one in reversed(before) if one.lesion.category in _LIKELY_MALIGNANT), None)
        kind, awaited = _ASKS.get(result.result, (None, ""))
        if _is_part_of_a_treatment(result, results, before):
            kind = None
        elif alarming and _is_first_mild_result(result, earlier, alarming.exam.date):
            # A hand closing does not answer what was learned after it.
            news = f", amended to {result.result}" * bool(result.history and result.superseded)
            news += ", found discordant" * (False in verdicts)
            yield _discordant(timeline, alarming, history, result, results)._replace(since_found=news)
            continue
        elif kind is Kind.HIGH_RISK and result.procedure == _EXCISION:
            kind = None
        # The radiologist's word settles normal tissue only where it would settle a benign result.
        elif kind is Kind.INADEQUATE and verdicts - {None} == {True} and not alarming:
            ending = Ending(result.date, "the radiologist's word that the result explains the finding")
            found = _asked_by(timeline, history, result, results, kind, awaited)
            yield found._replace(endings=[ending, *found.endings])
            continue
        if kind:
            yield _asked_by(timeline, history, result, results, kind, awaited)
        if False in verdicts:
            yield _asked_by(timeline, history, result, results, Kind.DISCORDANT, _REPEAT)


def taken_back(timeline: Timeline, history: Sequence[Sighting], results: Sequence[Pathology]) -> Iterator[FollowUp]:
    """Yield what amended results asked for before, the latest first, each ended by its amendment."""
    for result in results:
        for day, was in reversed(result.superseded):
            then = [other._replace(result=was, history=None) if other is result else other for other in results]
            ending = Ending(day, f"the amendment of its result on {day}, which now is {result.result}")
            for found in of_results(timeline, history, then):
                if not found.result or found.result.id == result.id:
                    yield found._replace(endings=sorted([ending, *found.endings]))


def _is_copy(result: Pathology, earlier: Pathology) -> bool:
    return result.result == earlier.result and not (is_repeat(result, earlier) or _is_new_excision(result, earlier))


def _is_new_excision(later: Pathology, earlier: Pathology) -> bool:
    """A cancer's own excision may be recorded twice, so the word alone does not show that she was treated."""
    is_excision = later.procedure == _EXCISION and later.date > earlier.date
    return is_excision and (is_repeat(later, earlier) or (earlier.result not in MALIGNANT and not earlier.procedure))


def _is_part_of_a_treatment(result: Pathology, results: Sequence[Pathology], before: Sequence[Sighting]) -> bool:
    """Tell whether a cancer was proven shortly before this result, and no exam has raised a new doubt since."""
    # With no lesion, it may be another cancer of that breast.
    if len(results) == 1 or not (before or result.procedure == _EXCISION):
        return False
    doubts = [exam.date for exam, lesion in before if lesion.needs_tissue]
    since = max([result.date - _TREATMENT_TIME, *doubts])
    proven = (other for other in results if other.result in MALIGNANT and since <= other.date <= result.date)
    return next(proven, result) is not result


def _is_first_mild_result(result: Pathology, earlier: Sequence[Pathology], since: date) -> bool:
    mild = (Result.BENIGN, Result.HIGH_RISK)
    is_first = not any(other.result in mild and other.date >= since for other in earlier)
    return is_first and result.result in mild and result.procedure != _EXCISION


def _discordant(
    timeline: Timeline, asking: Sighting, history: Sequence[Sighting], result: Pathology, results: Sequence[Pathology]
) -> FollowUp:
    """Follow a mild result after 4C or 5. No word of concordance settles it."""
    exam, lesion = asking
    is_high_risk = result.result == Result.HIGH_RISK
    awaited = f"{'excision' if is_high_risk else _REPEAT} ({result.result} on {result.date})"
    endings = _endings(Kind.HIGH_RISK if is_high_risk else Kind.DISCORDANT, result, results)
    endings = sorted(endings + _proven_since(timeline, exam, history, result))
    due = add_months(result.date, 1)
    return FollowUp(
        Kind.DISCORDANT, exam.study, exam.patient, lesion.track, lesion.category, due, lesion.name, awaited, endings
    )


def _asked_by(
    timeline: Timeline,
    history: Sequence[Sighting],
    result: Pathology,
    results: Sequence[Pathology],
    kind: Kind,
    awaited: str,
) -> FollowUp:
    due = result.date + _TIME_TO_TELL if kind is Kind.MALIGNANT else add_months(result.date, 1)
    awaited, endings = f"{awaited} ({result.result} on {result.date})", _endings(kind, result, results)
    if not history:
        study = next((exam.study for exam in reversed(timeline.exams) if exam.date <= result.date), 0)
        about = f"{result.side} breast, no lesion" if result.side else "side not known, no lesion"
        return FollowUp(kind, study, result.patient, "", "", due, about, awaited, endings, result)
    exam, lesion = next((one for one in reversed(history) if one.exam.date <= result.date), history[0])
    if kind is not Kind.MALIGNANT and result.result not in MALIGNANT:
        endings = sorted(endings + _proven_since(timeline, exam, history, result))
    return FollowUp(
        kind, exam.study, exam.patient, lesion.track, lesion.category, due, lesion.name, awaited, endings, result
    )


def _proven_since(timeline: Timeline, exam: Exam, history: Sequence[Sighting], result: Pathology) -> list[Ending]:
    return [ending for ending in endings_by_category_6(timeline, exam, history) if ending.day > result.date]


def _endings(kind: Kind, result: Pathology, results: Sequence[Pathology]) -> list[Ending]:
    """List the results that answer one. Each must be later than every record of that biopsy."""
    since = [other for other in results if other.date > result.date]
    records = [result, *(other for other in since if _is_copy(other, result))]
    return [
        ending_by(later)
        for later in since
        if all(later.date > record.date and _answers(kind, later, record) for record in records)
    ]


def _answers(kind: Kind, later: Pathology, result: Pathology) -> bool:
    if _is_new_excision(later, result):
        return True
    if kind is Kind.MALIGNANT:
        return False
    if later.result in MALIGNANT and result.result not in MALIGNANT:
        return True
    if kind is Kind.INADEQUATE:
        return not _is_copy(later, result)
    # A second needle does not stand for an excision. A later result of no stated procedure is taken to be one.
    is_too_little = later.result == Result.INADEQUATE or (kind is Kind.HIGH_RISK and later.procedure)
    return is_repeat(later, result) and not is_too_little
