"""The whole job with no window: search, retrieve, findings, report, signature, and back to the archive."""

from dataclasses import dataclass
from typing import Any

from cadx.app.demo.scripted import known_views, sign_as_scripted
from cadx.app.demo.stage import ARCHIVE, Cast
from cadx.app.reporting import delivery
from cadx.app.session import Session
from cadx.app.studies import archives, exam, suggestions, viewing
from cadx.domain.archive import Query
from cadx.domain.exam import Finding
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.storage.records import studies


@dataclass
class Walked:
    rows: list[dict[str, Any]]
    failures: list[str]


def walk_through(session: Session, cast: Cast, progress: Progress) -> Walked:
    unreported = {made.header.uid: (subject, made) for subject, made in cast if not subject.reported_elsewhere}
    found = [one.uid for one in archives.search(session, ARCHIVE, Query(name="DEMO"), progress).studies]
    uids = [uid for uid in found if uid in unreported]
    walked = Walked([], archives.retrieve(session, ARCHIVE, uids, progress).failures)
    oldest_first = sorted(unreported.values(), key=lambda pair: -pair[0].days_ago)
    for subject, made in progress.track("Reading and signing", oldest_first):
        for study in studies.with_uid(session.store, made.header.uid):
            answer = exam.read_exam(session, study.id, progress.quiet())
            walked.failures += answer.problems
            opened = viewing.open_study(session, study.id)
            state = sign_as_scripted(session, opened, subject, made, answer)
            gravest = max(subject.lesions, key=lambda lesion: str(lesion.category), default=None)
            boxes = known_views(opened, made, gravest) if gravest else []
            opinions = [suggestions.assess_mark(session, one.image, Mark.around(one.box)) for one in boxes if one.box]
            verdict = suggestions.combine_views(session, opinions) if opinions else None
            row: dict[str, Any] = {
                "id": study.id,
                "patient": study.patient.display_name,
                "date": study.date,
                "images": len(opened.images),
                "ai_alone": answer.category or exam.FOUND_NOTHING,
                "ai_on_the_boxes": verdict and verdict.category,
                "malignancy": verdict and round(verdict.malignancy, 2),
                "report": f"{state.status}, BI-RADS {state.latest and state.latest.report.overall}",
                "findings": list(map(_in_words, answer.findings)),
            }
            walked.rows.append(row)
    progress.report("Sending the reports to the archive")
    for row in walked.rows:
        walked.failures += delivery.send_waiting(session, progress, study=row["id"])
    return walked


def _in_words(finding: Finding) -> str:
    sizes = " × ".join(f"{size:g}" for size in finding.size_mm if size)
    verdict = finding.verdict.grade if finding.verdict else "no verdict"
    return ", ".join(filter(None, [finding.label.place or "Not labelled", sizes and f"{sizes} mm", verdict]))
