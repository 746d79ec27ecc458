"""Each episode's outcome: its call against what tissue, or a year without cancer, showed."""

from collections.abc import Sequence
from datetime import date
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from cadx.domain.categories import SUSPICIOUS, Category
from cadx.domain.clinic.amendments import Assessment, Finding, as_audited, gravest
from cadx.domain.clinic.cancers import Cancer, cancers_of
from cadx.domain.clinic.episodes import Episode, LeftOut, episodes_of, fits
from cadx.domain.clinic.outcomes import CANCERS, Exam, LesionRow, Pathology, Records, Result, grouped
from cadx.domain.dates import add_months
from cadx.domain.report import Indication

POSITIVE: dict[str | None, frozenset[Category]] = {
    Indication.SCREENING: frozenset(category for category in Category if category.positive_at_screening),
    Indication.DIAGNOSTIC: SUSPICIOUS,
}
# No later exam is the work-up of these.
SETTLED = frozenset(category for category in Category if category.reassuring)
_INADEQUATE, _SUSPICIOUS_CELLS = Result.INADEQUATE, Result.SUSPICIOUS
_GRAVITY: dict[str, int] = {result: rank for rank, result in enumerate(Result)}


class Verdict(StrEnum):
    TRUE_POSITIVE = "true positive"
    FALSE_POSITIVE = "false positive"
    FALSE_NEGATIVE = "false negative"
    TRUE_NEGATIVE = "true negative"
    PENDING = "pending"
    UNKNOWN = "unknown"
    # Its cancer was diagnosed before it, or counts for an earlier episode.
    SAME_CANCER = "same cancer"
    LEFT_OUT = "left out"


# A miss in one breast is the episode's verdict, whatever the other breast was called.
_WITH_CANCER = (Verdict.FALSE_NEGATIVE, Verdict.TRUE_POSITIVE, Verdict.SAME_CANCER)


class Outcome(NamedTuple):
    """All that the rates need to know of an episode."""

    category: str
    verdict: Verdict
    left_out: LeftOut | None = None
    # The gravest category that was given to a breast with cancer.
    cancer_call: str | None = None
    # Whether the advised biopsies found a cancer. None if none was advised, or a result is lacking.
    advice_found_cancer: bool | None = None
    biopsies: int = 0
    malignant_biopsies: int = 0
    # The category that the work-up of a 0 gave, and whether it cleared a breast that had cancer.
    work_up: str | None = None
    cleared_a_cancer: bool = False


class Judged(NamedTuple):
    # The exam that began the episode, as it stood before the tissue diagnosis.
    exam: Exam
    outcome: Outcome
    assessments: Sequence[Assessment]
    # The cancers that count for it, each with the breast's verdict.
    cancers: Sequence[tuple[Cancer, str, Verdict]] = ()


class ExamOutcome(NamedTuple):
    # The study that began its episode. A work-up shares the verdict of the exam that asked for it.
    episode: int
    verdict: Verdict
    # Whether a breast that it examined had a cancer diagnosed within a year. None while that is not known.
    cancer: bool | None
    # The verdict of each breast, by side.
    breasts: dict[str, Verdict]


def exam_outcomes(records: Records, today: date) -> dict[int, ExamOutcome]:
    """Give the outcome of each reported exam, by study. The records must hold every exam of each patient in them."""
    lesions = grouped(records.lesions, attrgetter("study"))
    results = grouped(records.pathology, attrgetter("patient"))
    found = {}
    for patient, exams in grouped(records.exams, attrgetter("patient")).items():
        chart = Chart(exams, lesions, results.get(patient, []), records, add_months(today, -12))
        for episode in chart.episodes:
            one = chart.judge(episode)
            verdict, breasts = one.outcome.verdict, chart.by_breast(episode, one)
            for assessment in episode.assessments:
                cancer = chart.cancer_followed(assessment, verdict)
                own = {side: breasts[side] for side in assessment.calls if side in breasts}
                found[assessment.exam.study] = ExamOutcome(episode.exam.study, verdict, cancer, own)
    return found


def called(category: str, indication: str | None) -> Verdict:
    """Give the verdict of a category where no cancer followed."""
    return Verdict.FALSE_POSITIVE if category in POSITIVE[indication] else Verdict.TRUE_NEGATIVE


def _in_time(result: Pathology) -> tuple[object, ...]:
    return result.date, _GRAVITY[result.result], result.side or "", result.track or ""


class _Biopsy(NamedTuple):
    """A finding that needed tissue or had some taken, with its results, oldest first."""

    study: int
    finding: Finding
    results: list[Pathology]
    answered: bool


def _give_a_diagnosis(results: list[Pathology]) -> bool:
    """Suspicious cells and an inadequate sample are no diagnosis."""
    said = [one.result for one in results if one.result != _INADEQUATE or one.concordant]
    return bool(said) and (said[-1] != _SUSPICIOUS_CELLS or not CANCERS.isdisjoint(said))


class Chart:
    """One patient's episodes, which are judged oldest first so that each cancer counts once."""

    def __init__(
        self,
        exams: list[Exam],
        lesions: dict[int, list[LesionRow]],
        results: list[Pathology],
        records: Records,
        year_ago: date,
    ) -> None:
        self.results = sorted(results, key=_in_time)
        self.cancers = cancers_of(self.results)
        assessments = [as_audited(exam, sorted(lesions.get(exam.study, ())), self.results) for exam in exams]
        self.episodes = episodes_of(assessments, self.results, records.blocked)
        self.closed, self.year_ago = records.biopsy_closed, year_ago
        self.counted: set[tuple[Cancer, str | None]] = set()
        self.found: set[Cancer] = set()

    def judge(self, episode: Episode) -> Judged:
        if left_out := episode.left_out:
            return Judged(episode.exam, Outcome(episode.category, Verdict.LEFT_OUT, left_out), episode.assessments)
        tissue = episode.tissue(self.results)
        biopsies = _biopsies(episode, tissue)
        cancers = self._count_cancers(episode, tissue) if self.cancers else []
        verdict, cancer_call, cleared = None, None, False
        if cancers:
            verdict = min((verdict for *_, verdict in cancers), key=_WITH_CANCER.index)
            cancer_call = gravest(episode.calls[side] for _, side, _ in cancers)
            cleared = any(episode.worked_up.get(side) in SETTLED for _, side, _ in cancers)
        outcome = Outcome(
            episode.category,
            verdict or self._without_cancer(episode, episode.category, biopsies, tissue),
            None,
            cancer_call,
            *_yield_of(biopsies, episode.last_day),
            gravest(episode.worked_up.values()) if episode.worked_up else None,
            cleared,
        )
        counting = [entry for entry in cancers if entry[2] is not Verdict.SAME_CANCER]
        return Judged(episode.exam, outcome, episode.assessments, counting)

    def by_breast(self, episode: Episode, judged: Judged) -> dict[str, Verdict]:
        tissue = episode.tissue(self.results)
        biopsies, verdicts = _biopsies(episode, tissue), {}
        for side, call in episode.calls.items():
            own = [result for result in tissue if episode.side_of(result) == side]
            if episode.left_out or not _is_audited(call, episode):
                verdicts[side] = Verdict.LEFT_OUT
            elif any(result.result in CANCERS and result.date <= episode.last_day for result in own):
                verdicts[side] = next((one for _, where, one in judged.cancers if where == side), Verdict.SAME_CANCER)
            else:
                here = [biopsy for biopsy in biopsies if fits(biopsy.finding.side, side)]
                verdicts[side] = self._without_cancer(episode, call, here, own)
        return verdicts

    def cancer_followed(self, assessment: Assessment, verdict: Verdict) -> bool | None:
        exam, alone = assessment.exam, Episode(assessment)
        if not exam.dated:
            return None
        if any(one.result in CANCERS and one.date <= alone.last_day for one in alone.tissue(self.results)):
            return True
        if verdict is not Verdict.LEFT_OUT:
            return None if verdict in (Verdict.PENDING, Verdict.UNKNOWN) else False
        return False if exam.date <= self.year_ago and exam.category in SETTLED and not exam.biopsy_advised else None

    def _count_cancers(self, episode: Episode, tissue: list[Pathology]) -> list[tuple[Cancer, str, Verdict]]:
        """A cancer is found once, and counts once in each audit: an interval cancer is also screening's miss."""
        indication, counted = episode.exam.indication, []
        for cancer in self.cancers:
            shown = [one for one in cancer.results if one.date <= episode.last_day and one in tissue]
            if not shown:
                continue
            side = episode.side_of(next((one for one in shown if one.side or one.track), shown[0]))
            if not _is_audited(episode.calls[side], episode):
                continue
            positive = episode.calls[side] in POSITIVE[indication]
            known = cancer.diagnosed < episode.exam.date or (cancer, indication) in self.counted
            if known or (positive and cancer in self.found):
                counted.append((cancer, side, Verdict.SAME_CANCER))
                continue
            self.counted.add((cancer, indication))
            if positive:
                self.found.add(cancer)
            counted.append((cancer, side, Verdict.TRUE_POSITIVE if positive else Verdict.FALSE_NEGATIVE))
        return counted

    def _without_cancer(self, episode: Episode, call: str, biopsies: list[_Biopsy], tissue: list[Pathology]) -> Verdict:
        recent = episode.exam.date > self.year_ago
        if [biopsy for biopsy in biopsies if not biopsy.answered]:
            expected = recent and self.closed.isdisjoint(biopsy.study for biopsy in biopsies)
            return Verdict.PENDING if expected else Verdict.UNKNOWN
        is_open = recent and not _give_a_diagnosis([result for result in tissue if result.date <= episode.last_day])
        return Verdict.PENDING if is_open else called(call, episode.exam.indication)


def _is_audited(call: str, episode: Episode) -> bool:
    return call != Category.PROVEN and (call != Category.INCOMPLETE or episode.exam.indication == Indication.SCREENING)


def _biopsies(episode: Episode, tissue: list[Pathology]) -> list[_Biopsy]:
    biopsies = []
    for assessment in episode.assessments:
        for finding in assessment.findings:
            own = [result for result in tissue if result.track == finding.track]
            if not (finding.biopsy_advised or (own and own[0].date <= episode.last_day)):
                continue
            beside = own if own == tissue else [result for result in tissue if fits(result.side, finding.side)]
            if not own:
                # A result under another exam's lesion, or under none, may still be this one's.
                own = [result for result in beside if result.track not in assessment.tracks]
            elif beside != own and not any(result.track and result.result in CANCERS for result in beside):
                own = [result for result in beside if result.track in (None, finding.track)] or own
            biopsies.append(_Biopsy(assessment.exam.study, finding, own, _give_a_diagnosis(own)))
    return biopsies


def _yield_of(biopsies: list[_Biopsy], last_day: date) -> tuple[bool | None, int, int]:
    """Say whether the advice found a cancer, how many lesions were biopsied for it, and how many were cancers."""
    malignant: dict[str | None, bool] = {}
    advice = []
    for biopsy in biopsies:
        finding, in_time = biopsy.finding, [result for result in biopsy.results if result.date <= last_day]
        cancer = not CANCERS.isdisjoint([result.result for result in in_time])
        if finding.biopsy_advised:
            advice.append(cancer if biopsy.answered else None)
        if in_time and biopsy.answered and (finding.biopsy_advised or finding.category not in SETTLED):
            # A lesion that was seen twice, or sampled twice, is one biopsy. Results with no lesion go by their side.
            lesion = next((result.track for result in in_time if result.track), in_time[0].side)
            malignant[lesion] = malignant.get(lesion, False) or cancer
    found = True if True in advice else None if None in advice or not advice else False
    return found, len(malignant), sum(malignant.values())
