"""The answer for a whole stored study. It is put together here and nowhere else, and stored."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial

from cadx.app.session import Session
from cadx.app.studies import markups, suggestions
from cadx.domain.access import Right
from cadx.domain.errors import BadInputError, ModelError, NotFoundError, WorkspaceError
from cadx.domain.exam import ExamAnswer, ExamImage, Groups
from cadx.domain.findings import findings_of
from cadx.domain.marks import Mark
from cadx.domain.markup import ReportedLesion
from cadx.domain.progress import Progress
from cadx.domain.sightings import ReadImage, caliper_marks
from cadx.domain.study import Image, Study
from cadx.domain.suggestion import Analysis, Opinion
from cadx.storage.records import exam_answers, findings, images, studies

FOUND_NOTHING = "no lesion"
ON_REQUEST = "The AI speaks only where you point. Box or click a lesion."
# Two images side by side fill the gaps in which one network waits for the next.
_AT_ONCE = 2


@dataclass(frozen=True)
class _Parts:
    """All that is stored of a study, and that its answer is made from."""

    study: Study
    images: list[Image]
    model: str | None
    # Why there is no model.
    model_fault: str | None
    markups: dict[int, str]
    answers: dict[tuple[int, str], str]
    marks: dict[int, list[Mark]]
    stored: exam_answers.Stored

    @cached_property
    def parsed(self) -> tuple[list[ExamImage], list[ReportedLesion]]:
        return markups.parsed(self.images, self.markups)

    @property
    def basis(self) -> str:
        held = [(image.id, image.file) for image in self.images]
        marks = {image: [mark.digest for mark in own] for image, own in self.marks.items()}
        facts = (self.study.complete, held, self.model, sorted(self.markups.items()), sorted(self.answers), marks)
        return hashlib.sha256(repr((facts, self.stored.groups)).encode()).hexdigest()


def exam_answer(session: Session, study: int) -> ExamAnswer:
    """Give the answer as far as the study has been read. No network runs."""
    session.require(Right.VIEW)
    parts = _parts(session, study)
    return _as_shown(session, parts, _whole(session, parts))


def read_labels(session: Session, study: int, progress: Progress) -> ExamAnswer:
    """Read the labels and measurements that have not been read, and leave the AI alone."""
    session.require(Right.VIEW)
    _read_markups(session, _parts(session, study), progress, lambda: None)
    return exam_answer(session, study)


def read_exam(
    session: Session, study: int, progress: Progress, advanced: Callable[[], object] = lambda: None
) -> ExamAnswer:
    """Run whatever has not been run. `advanced` is called after each image, when `exam_answer` has more to say."""
    session.require(Right.VIEW)
    failures = _read_markups(session, _parts(session, study), progress, advanced)
    parts = _parts(session, study)
    by_id = {image.id: image for image in parts.images}
    due = [read for read in _read_images(parts) if _is_due(read) and read.image.id not in failures and parts.model]
    # What was measured is likeliest to matter, and a clip takes longest.
    due.sort(key=lambda read: (by_id[read.image.id].frames > 1, not read.image.markup.measurements))
    steps = {read.image.id: partial(_analyse, session, by_id[read.image.id], read, progress.quiet()) for read in due}
    failures |= _run("Analysing images", steps, progress, advanced)
    parts = _parts(session, study)
    return _as_shown(session, parts, _whole(session, parts, failures))


def regroup(session: Session, study: int, groups: Groups) -> ExamAnswer:
    """Keep the reader's own grouping of views, as `merged` and `split` of the domain make it."""
    session.require(Right.REPORT)
    with session.store.transaction():
        own = {image.id for image in images.of_study(session.store, studies.get(session.store, study).id, retired=True)}
        if any(view.image not in own for group in groups for view in group):
            raise BadInputError("A view is not on one of this study's images.")
        exam_answers.put_groups(session.store, study, groups)
        session.log("regrouped findings", study)
    return exam_answer(session, study)


def for_the_record(session: Session, study: int, model_seen: str | None = None) -> tuple[str | None, str | None]:
    """Give the AI's call and its model for the audit, if the answer that the reader had is complete."""
    session.require(Right.REPORT)
    parts = _parts(session, study)
    answer = parts.stored.answer
    if answer is None or answer.model == parts.model:
        answer = _whole(session, parts)
    is_current = [image.id for image in answer.images] == [image.id for image in parts.images if image.frames]
    if not (answer.complete and is_current and model_seen in (None, answer.model)):
        return None, None
    call = answer.category or (FOUND_NOTHING if any(not image.declined for image in answer.images) else None)
    return call, answer.model if call else None


def _parts(session: Session, study_id: int) -> _Parts:
    store, model, fault = session.store, None, None
    try:
        model = suggestions.model_of(session)
    except ModelError as error:
        fault = str(error)
    return _Parts(
        studies.get(store, study_id),
        [image for image in images.of_study(store, study_id) if markups.has_markup(image)],
        model,
        fault,
        markups.stored(store, study_id),
        findings.of_study(store, study_id, model) if model else {},
        findings.marks_of_study(store, study_id),
        exam_answers.get(store, study_id),
    )


def _read_markups(
    session: Session, parts: _Parts, progress: Progress, advanced: Callable[[], object]
) -> dict[int, str]:
    due = [image for image in parts.images if image.id not in parts.markups]
    steps = {image.id: partial(markups.read, session.store, image) for image in due}
    return _run("Reading labels", steps, progress, advanced)


def _run(
    activity: str, steps: Mapping[int, Callable[[], None]], progress: Progress, advanced: Callable[[], object]
) -> dict[int, str]:
    """Runs a step for each image, and gives the failures by image."""
    failures = {}
    pool = ThreadPoolExecutor(_AT_ONCE, "cadx-exam")
    try:
        for image, future in progress.track(activity, [(image, pool.submit(step)) for image, step in steps.items()]):
            try:
                future.result()
            except (BadInputError, NotFoundError, WorkspaceError) as error:
                failures[image] = str(error)
            advanced()
    finally:
        pool.shutdown(cancel_futures=True)
    return failures


def _analyse(session: Session, image: Image, read: ReadImage, progress: Progress) -> None:
    read = replace(read, analysis=suggestions.stored_analysis(session, image, progress))
    for mark in _asked(read):
        suggestions.stored_opinion(session, image, mark)


def _asked(read: ReadImage) -> Iterable[Mark]:
    """The marks that wait for an opinion. A click may have none to get, so it is not waited for."""
    marks = [*caliper_marks(read), *(mark for mark in read.marks if mark.kind in ("box", "outline"))]
    return [mark for mark in marks if mark.digest not in read.opinions]


def _is_due(read: ReadImage) -> bool:
    return read.analysis is None or not read.image.width or bool(_asked(read))


def _read_images(parts: _Parts) -> list[ReadImage]:
    reads = []
    for picture in parts.parsed[0]:
        own = {subject: content for (image, subject), content in parts.answers.items() if image == picture.id}
        whole = own.pop(findings.WHOLE_IMAGE, None)
        analysis = Analysis.model_validate_json(whole) if whole else None
        if analysis and analysis.status == "unsuitable":
            picture = picture.but(declined=analysis.reason)
        opinions = {subject: Opinion.model_validate_json(content) for subject, content in own.items()}
        reads.append(ReadImage(picture, analysis, parts.marks.get(picture.id, ()), opinions))
    return reads


def _whole(session: Session, parts: _Parts, failures: dict[int, str] | None = None) -> ExamAnswer:
    """Gives the stored answer, made again if anything that it rests on has changed."""
    basis = parts.basis
    if parts.stored.answer and parts.stored.basis == basis and not failures:
        return parts.stored.answer
    reads, failures = _read_images(parts), failures or {}
    names = {read.image.id: f"Image {place}" for place, read in enumerate(reads, 1)}
    problems = [f"{names.get(image, 'A structured report')} was not read. {why}" for image, why in failures.items()]
    problems += filter(None, [parts.model_fault, None if parts.study.complete else "Not every image has arrived."])
    waiting = sum(_is_due(read) and read.image.id not in failures for read in reads)
    unread = any(image.id not in parts.markups for image in parts.images)
    answer = _answer(session, parts, reads).but(
        complete=not (problems or waiting or unread), waiting=waiting if parts.model else 0, problems=problems
    )
    exam_answers.put_answer(session.store, parts.study.id, basis, answer)
    return answer


def _answer(session: Session, parts: _Parts, reads: list[ReadImage]) -> ExamAnswer:
    _, reported = parts.parsed
    found, faint, notes = findings_of(reads, partial(suggestions.combine_views, session), parts.stored.groups, reported)
    return ExamAnswer(
        model=parts.model,
        images=tuple(read.image for read in reads),
        findings=tuple(found),
        faint=tuple(faint),
        notes=tuple(notes),
        groups=parts.stored.groups,
    )


def _as_shown(session: Session, parts: _Parts, answer: ExamAnswer) -> ExamAnswer:
    """Makes the findings again without what the settings withhold, so that not even their order gives it away."""
    hidden = suggestions.is_hidden(session, parts.study.id)
    if not (hidden or session.settings.ai_on_request):
        return answer
    reads = []
    for read in _read_images(parts):
        asked = {mark.digest for mark in read.marks if not hidden}
        opinions = {digest: opinion for digest, opinion in read.opinions.items() if digest in asked}
        reads.append(replace(read, analysis=None, opinions=opinions))
    plain = _answer(session, parts, reads)
    withheld = str(suggestions.HiddenError()) if hidden else ON_REQUEST
    return answer.but(findings=plain.findings, faint=(), notes=plain.notes, withheld=withheld)
