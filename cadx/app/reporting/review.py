"""Hold a report against all that is stored. This checks no right: the use case that calls it does."""

from dataclasses import dataclass
from datetime import date

from cadx.domain import checks, exam_checks
from cadx.domain.checks import Notice, Seen
from cadx.domain.clinic import patient_checks
from cadx.domain.clinic.continuity import Continued, continued
from cadx.domain.exam import ExamAnswer
from cadx.domain.lesion import Earlier, Lesion
from cadx.domain.linking import signed_lesions
from cadx.domain.report import Report, ReportState
from cadx.domain.study import Study, StudyFilter
from cadx.reports.prose import rewording_warnings
from cadx.storage.records import findings, follow_up_notes, images, outcomes, reports, studies
from cadx.storage.store import Store

_Others = list[tuple[Study, ReportState]]


@dataclass(frozen=True)
class Review:
    continued: Continued
    warnings: list[str]
    notices: list[str]


def review(store: Store, study: Study, draft: Report, answer: ExamAnswer, seen: Seen | None) -> Review:
    versions, patient = reports.state(store, study.id).versions, study.patient_row_id
    records = outcomes.of_patient(store, patient)
    others = other_reports(store, study) if draft.lesions or versions else []
    tracks = continued(draft, study, versions, others, records.pathology)
    report = tracks.report
    # What may be a cancer comes first.
    said = list(exam_checks.of_findings(report, answer, findings.marks_of_study(store, study.id), listed=bool(seen)))
    if study.is_prior and not versions:
        # Scripts import a patient's old and new exams together and sign both, and no archive hears of those.
        sent = "This study is held as a prior. Its report would go to the archive under its old accession number."
        said += [sent if study.archive else Notice("This study was held as a prior.")]
    said += exam_checks.of_images(study, images.of_study(store, study.id), seen, reports.last_image(store, study.id))
    if answer.waiting and not answer.withheld:
        unread = Notice(
            "The AI has not read every image, so its findings were not checked. `cadx findings` reads them."
        )
        said += ["The AI is still reading this exam." if seen else unread]
    said += exam_checks.of_sides(report, answer)
    said += checks.of_report(report, study.date)
    said += rewording_warnings(draft, study.date)
    said += patient_checks.of_links(report, study.date, earlier_lesions(study, others))
    said += patient_checks.of_pathology(report, study, records)
    notes = follow_up_notes.of_patient(store, patient)
    said += [*patient_checks.of_follow_ups(report, study, records, notes, tracks.moved), *tracks.notices]
    return Review(
        tracks,
        warnings=[words for words in said if not isinstance(words, Notice)],
        notices=[str(words) for words in said if isinstance(words, Notice)],
    )


def other_reports(store: Store, study: Study) -> _Others:
    hers = studies.matching(store, StudyFilter(patient_row_id=study.patient_row_id, limit=None))
    return [(other, reports.state(store, other.id)) for other in hers if other.id != study.id]


def earlier_lesions(study: Study, others: _Others) -> list[tuple[Lesion, Earlier]]:
    this = (study.date or date.max, study.id)
    earlier = [(other, state) for other, state in others if (other.date or date.max, other.id) < this]
    return [pair for other, state in earlier for pair in signed_lesions(state, other.date)]
