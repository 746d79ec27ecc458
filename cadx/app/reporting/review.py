"""Hold a report against all that is stored. This checks no right: the use case that calls it does."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from cadx.app.reporting import addressee
from cadx.domain import checks, exam_checks
from cadx.domain.checks import Notice, Seen
from cadx.domain.clinic import follow_up_checks, patient_checks
from cadx.domain.clinic.continuity import Continued, continued
from cadx.domain.exam import ExamAnswer
from cadx.domain.filing import DOUBTS, NOTED, blocked_message
from cadx.domain.lesion import Earlier, Lesion
from cadx.domain.linking import signed_lesions
from cadx.domain.reissue import traces_of, typed_words, unlinked
from cadx.domain.report import Report, ReportState, Version
from cadx.domain.study import Study, StudyFilter
from cadx.reports.prose import rewording_warnings
from cadx.storage.records import corrections, findings, follow_ups, images, reports, studies
from cadx.storage.store import Store

_Others = list[tuple[Study, ReportState]]


@dataclass(frozen=True)
class Review:
    continued: Continued
    # Why it cannot be signed, whatever the reason given.
    refusals: list[str]
    warnings: list[str]
    notices: list[str]


def review(store: Store, study: Study, draft: Report, answer: ExamAnswer, seen: Seen | None) -> Review:
    state, patient = reports.state(store, study.id), study.patient_row_id
    versions = standing_versions(store, state)
    draft, left_out = _without_retired(draft, {image.id for image in images.of_study(store, study.id)})
    history = follow_ups.of_patient(store, patient)
    records = history.records
    others = other_reports(store, study) if draft.lesions or versions else []
    tracks = continued(draft, study, versions, others, records.pathology)
    report = tracks.report
    # The pathology that moved with a reissued report follows its lesions to their new tracks.
    for signed, standing in zip(state.versions[-1:], versions[-1:], strict=True):
        pairs = zip(signed.report.lesions, standing.report.lesions, strict=True)
        moved = {old.track: tracks.moved.get(new.track, new.track) for old, new in pairs if old.track != new.track}
        tracks.moved |= moved
    # What may be a cancer comes first.
    said = list(exam_checks.of_findings(report, answer, findings.marks_of_study(store, study.id), listed=bool(seen)))
    for correction in corrections.unsettled(store, study.id, NOTED):
        said += [correction.text if correction.change.under_report else Notice(correction.text)]
    said += left_out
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
    said += follow_up_checks.of_signing(report, study, follow_ups.time_of_study(store, study.id), history, tracks.moved)
    said += tracks.notices
    return Review(
        tracks,
        refusals=[*_of_identity(store, study, report), *tracks.refusals],
        warnings=[words for words in said if not isinstance(words, Notice)],
        notices=[str(words) for words in said if isinstance(words, Notice)],
    )


def standing_versions(store: Store, state: ReportState) -> list[Version]:
    """List the versions as a later one may build on them: those signed for another woman lose their links to her."""
    foreign = corrections.void_through(store, state.study, other_person=True)
    return [one.but(report=unlinked(one.report)) if one.number <= foreign else one for one in state.versions]


def _without_retired(report: Report, live: set[int]) -> tuple[Report, list[str]]:
    """Take out the key images that are no longer the study's, and say so. A rejected one may be another woman's."""
    said = []
    for index, lesion in enumerate(report.lesions):
        kept = [key_image for key_image in lesion.key_images if key_image.image in live]
        if len(kept) < len(lesion.key_images):
            report = report.with_lesion(index, lesion.but(key_images=kept))
            said.append(f"A key image of lesion {index + 1} was replaced or has left the study, and will be left out.")
    return report, said


def _of_identity(store: Store, study: Study, report: Report) -> Iterator[str]:
    if corrections.unsettled(store, study.id, DOUBTS):
        yield blocked_message(study)
    elif traces := traces_of(addressee.others_named(store, study, study.patient), study.patient, typed_words(report)):
        yield f"The report's text names the other patient of this study: {', '.join(traces)}. Reword it."


def other_reports(store: Store, study: Study) -> _Others:
    hers = studies.matching(store, StudyFilter(patient_row_id=study.patient_row_id, limit=None))
    return [(other, reports.state(store, other.id)) for other in hers if other.id != study.id and not other.blocked]


def earlier_lesions(study: Study, others: _Others) -> list[tuple[Lesion, Earlier]]:
    this = (study.date or date.max, study.id)
    earlier = [(other, state) for other, state in others if (other.date or date.max, other.id) < this]
    return [pair for other, state in earlier for pair in signed_lesions(state, other.date)]
