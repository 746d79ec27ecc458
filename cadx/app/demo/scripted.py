"""Sign a demonstration study as its makers know it to be."""

from cadx.app.demo.exams import Exam
from cadx.app.demo.studies import Subject
from cadx.app.reporting import drafts
from cadx.app.session import Session
from cadx.app.studies.viewing import OpenStudy
from cadx.domain.categories import Category
from cadx.domain.exam import ExamAnswer, sides_in
from cadx.domain.lesion import KeyImage, Lesion
from cadx.domain.markup import Label, Site
from cadx.domain.report import ReportState

_SCRIPTED = "The categories are those that this demonstration study was made with. No reader assessed it."


def known_views(opened: OpenStudy, made: Exam, lesion: Lesion) -> list[KeyImage]:
    """The first image of a lesion in each plane, with its true box."""
    ids = {image.uid: image.id for image in opened.images}
    firsts: dict[object, KeyImage] = {}
    for dataset, truth in zip(made.datasets, made.truths, strict=False):
        if truth.box and _is_at(lesion, truth.markup.label) and dataset.SOPInstanceUID in ids:
            firsts.setdefault(truth.markup.label.plane, KeyImage(image=ids[dataset.SOPInstanceUID], box=truth.box))
    return list(firsts.values())


def sign_as_scripted(
    session: Session, opened: OpenStudy, subject: Subject, made: Exam, answer: ExamAnswer | None = None
) -> ReportState:
    """Report the subject's lesions, unless the study is signed already. What the answer has of each is accepted."""
    if opened.report.versions:
        return opened.report
    sides = sides_in((truth.markup.label for truth in made.truths), Site.BREAST)
    draft = opened.blank.but(category=Category.NEGATIVE, examined=sides[0] if len(sides) == 1 else None)
    for number, lesion in enumerate(subject.lesions):
        views = known_views(opened, made, lesion)
        if finding := next(filter(None, map((answer or ExamAnswer()).finding_at, views)), None):
            lesion = finding.accepted_into(lesion)
        else:
            markups = [truth.markup for truth in made.truths if _is_at(lesion, truth.markup.label)]
            lengths = [one.mm for markup in markups for one in markup.measurements]
            lesion = lesion.but(key_images=views, size_mm=[*lengths, None, None, None][:3])
        for old, earlier in (pair for prior in opened.priors for pair in prior.lesions):
            if (old.side, old.clock) == (lesion.side, lesion.clock):
                lesion = lesion.linked_to(old, earlier)
        draft = draft.with_lesion(number, lesion)
    state = drafts.save_draft(session, opened.study.id, opened.report.revision, draft.but(remarks=_SCRIPTED))
    return drafts.sign(session, opened.study.id, state.revision, override="Demonstration")


def _is_at(lesion: Lesion, label: Label) -> bool:
    return (lesion.side, lesion.clock, lesion.distance_cm) == (label.side, label.clock, label.distance_cm)
