"""The whole job with no window: search, retrieve, box, suggestion, report, signature, and back to the archive."""

from dataclasses import dataclass
from typing import Any

from cadx.app.demo.stage import ARCHIVE
from cadx.app.demo.studies import DemoStudy, box_on_screen
from cadx.app.reporting import delivery, drafts
from cadx.app.session import Session
from cadx.app.studies import archives, suggestions, viewing
from cadx.domain.archive import Query
from cadx.domain.categories import Category
from cadx.domain.lesion import KeyImage, Lesion
from cadx.domain.progress import Progress
from cadx.domain.report import Report
from cadx.models.targets import box_mark
from cadx.storage.records import studies

_SCRIPTED = "The category is the one that this demonstration study was made with. No reader assessed it."


@dataclass
class Walked:
    rows: list[dict[str, Any]]
    failures: list[str]


def walk_through(session: Session, made: list[DemoStudy], progress: Progress) -> Walked:
    found = archives.search(session, ARCHIVE, Query(name="DEMO"), progress).studies
    failures = archives.retrieve(session, ARCHIVE, [header.uid for header in found], progress).failures
    rows = []
    for demo in progress.track("Reading and signing", sorted(made, key=lambda demo: -demo.subject.days_ago)):
        for study in studies.with_uid(session.store, demo.header.uid):
            rows.append(_read(session, study.id, demo, progress))
    progress.report("Sending the reports to the archive")
    for row in rows:
        failures += delivery.send_waiting(session, progress, study=row["id"])
    return Walked(rows, failures)


def _read(session: Session, study: int, demo: DemoStudy, progress: Progress) -> dict[str, Any]:
    opened = viewing.open_study(session, study)
    images = {image.uid: image.id for image in opened.images}
    views = [
        (images[dataset.SOPInstanceUID], view) for dataset, view in zip(demo.datasets, demo.subject.views, strict=True)
    ]
    boxes = [(image, box_mark(box_on_screen(view.box)).but(key="demo")) for image, view in views if view.box]
    state, category = opened.report, Category(demo.subject.category)

    if not state.versions:
        lesion = Lesion(side=views[0][1].side, clock=2, distance_cm=3, category=category)
        for image, mark in boxes:
            viewing.save_mark(session, image, mark)
            lesion = lesion.with_key_image(KeyImage(image=image, box=mark.box))
        for old, earlier in (pair for prior in opened.priors for pair in prior.lesions):
            lesion = lesion.linked_to(old, earlier)
        draft: Report = opened.blank.with_lesion(0, lesion) if boxes else opened.blank.but(category=category)
        state = drafts.save_draft(session, study, state.revision, draft.but(remarks=_SCRIPTED))

    unaided = suggestions.analyse_image(session, views[0][0], progress)
    opinions = [suggestions.assess_mark(session, image, mark) for image, mark in boxes]
    if state.draft and not state.versions:
        draft = (
            state.draft.with_lesion(0, opinions[0].accepted_into(state.draft.lesions[0], boxes[0][0]))
            if boxes
            else state.draft
        )
        state = drafts.save_draft(session, study, state.revision, draft)
        state = drafts.sign(session, study, state.revision, override="Demonstration")
    verdict = suggestions.combine_views(session, opinions) if opinions else None
    return {
        "id": study,
        "patient": opened.study.patient.display_name,
        "date": opened.study.date,
        "images": len(opened.images),
        "ai_alone": unaided.category or unaided.status,
        "ai_on_the_boxes": verdict and verdict.category,
        "malignancy": verdict and round(verdict.malignancy, 2),
        "report": f"{state.status}, BI-RADS {state.latest and state.latest.report.overall}",
    }
