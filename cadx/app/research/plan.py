"""What of a reviewed export may leave at this moment, and what each of its files must be made from."""

from dataclasses import dataclass, field
from datetime import date
from functools import cache

from cadx import __version__
from cadx.app.research import cohort, labels
from cadx.app.research.items import Item, Review, current_text_review
from cadx.app.research.labels import LabelledStudy
from cadx.domain.clinic.verdicts import ExamOutcome, exam_outcomes
from cadx.domain.errors import CadxError
from cadx.domain.geometry import Box
from cadx.domain.lesion import KeyImage
from cadx.domain.report import Status
from cadx.storage.records import images, opt_outs, outcomes, reports, research
from cadx.storage.records.research import REPORT, TextReview
from cadx.storage.store import Store


@dataclass(frozen=True)
class Planned:
    item: Item
    # patient/study/item
    stem: str
    boxes: tuple[Box, ...]
    # Each with its lesion's name.
    marks: list[tuple[str, KeyImage]]
    # A keyed digest of all that its files depend on.
    state: str


@dataclass
class Plan:
    studies: dict[int, LabelledStudy]
    # By name, in the order of their release.
    items: dict[str, Planned] = field(default_factory=dict)
    # Of held items too.
    text_reviews: dict[str, TextReview] = field(default_factory=dict)
    held_back: int = 0
    failures: list[str] = field(default_factory=list)


def plan_of(store: Store, review: Review) -> Plan:
    """Read the opt-outs, corrections, reports and reviewers' steps afresh."""
    opt_outs.require_confirmed(store)
    plan = Plan(_labelled_studies(store, review))
    current = {(study, image) for study, image, _ in research.subjects(store) if study in plan.studies}
    for item in review.items:
        if (item.study, item.image) not in current or (item.image == REPORT and not plan.studies[item.study].report):
            continue
        plan.text_reviews[item.name] = research.get(store, item.study, item.image)
        if plan.text_reviews[item.name].held_by is not None:
            plan.held_back += 1
            continue
        try:
            plan.items[item.name] = _planned(store, review, plan.studies[item.study], item)
        except CadxError as error:
            plan.failures.append(f"{item.name} was set aside. {error}")
    return plan


def _labelled_studies(store: Store, review: Review) -> dict[int, LabelledStudy]:
    @cache
    def outcomes_of(patient: int) -> dict[int, ExamOutcome]:
        return exam_outcomes(outcomes.of_patient(store, patient), date.today())

    everyone, seeds, results = cohort.with_images(store), research.seeds(store), research.results_by_patient(store)
    allowed, labelled = (review.studies.keys() & seeds.keys()) - opt_outs.barred_studies(store), {}
    for study in (study for study in everyone if study.id in allowed):
        latest = reports.state(store, study.id).latest if study.status is Status.SIGNED else None
        outcome = outcomes_of(study.patient_row_id).get(study.id) if latest else None
        labelled[study.id] = LabelledStudy(
            study,
            seeds[study.id],
            latest.report if latest else None,
            results.get(study.patient_row_id, []),
            outcome,
            seeds.get(outcome.episode) if outcome else None,
        )
    return labelled


def _planned(store: Store, review: Review, labelled: LabelledStudy, item: Item) -> Planned:
    project, text_review = review.project, current_text_review(store, item)
    stem = f"{project.alias(labelled.seeds).name}/{project.study_name(labelled.seeds)}/{item.name}"
    marks = [(labels.lesion_name(project, lesion), key_image) for lesion, key_image in labelled.marks(item.image)]
    if item.image == REPORT:
        source: object = [(one.number, one.document_key) for one in reports.state(store, item.study).versions]
    else:
        source = text_review.basis if item.frames else images.get(store, item.image).file
    # Pictures have no free text, so they are not written again for its sake.
    options = review.scope.options(free_text=False if item.frames else None)
    inputs = __version__, options, stem, source, text_review.boxes, marks, item.texts
    return Planned(item, stem, text_review.boxes, marks, project.pseudonyms.code("state", repr(inputs)))
