"""The AI's second opinion on stored images. Each answer is kept with the hash of the models that gave it."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from cadx.app.session import Session
from cadx.app.studies.stored import stored_file
from cadx.domain.access import Right
from cadx.domain.errors import BadInputError, ModelError, NotFoundError, RefusedError, WorkspaceError
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.domain.report import Status
from cadx.domain.study import Image
from cadx.domain.suggestion import Analysis, Opinion, Verdict, highest_class
from cadx.imaging.dicom_picture import DicomPicture
from cadx.models.analyser import Analyser
from cadx.storage.records import findings, images, studies

FOUND_NOTHING = "no lesion"


class HiddenError(RefusedError):
    def __init__(self) -> None:
        super().__init__("Read first: the AI appears once the reader has chosen a category.")


@lru_cache(maxsize=1)
def _loaded(folder: str, combine: str) -> Analyser:
    return Analyser(Path(folder) if folder else None, combine)


def analyser_of(session: Session) -> Analyser:
    session.require(Right.VIEW)
    settings = session.settings
    return _loaded(settings.models, settings.combine)


def _model(analyser: Analyser) -> str:
    return analyser.version if analyser.combine == "average" else f"{analyser.version} {analyser.combine}"


def _subject(mark: Mark) -> str:
    return hashlib.sha256(mark.model_dump_json(exclude={"key"}).encode()).hexdigest()[:32]


def _shown(session: Session, image_id: int) -> Image:
    session.require(Right.VIEW)
    image = images.get(session.store, image_id)
    study = studies.get(session.store, image.study)
    if session.settings.read_first and study.first_category is None and study.status is not Status.SIGNED:
        raise HiddenError
    return image


def warm_up(session: Session) -> None:
    analyser_of(session).load()


def prepare_study(session: Session, study: int, progress: Progress) -> None:
    """Analyses what has not been analysed, and shows nothing. Stills go first, since a clip takes longer."""
    session.require(Right.VIEW)
    for image in sorted(images.of_study(session.store, study), key=lambda image: image.frames > 1):
        progress.check()
        if image.frames and image.file:
            _analysis(session, image, progress)


def analyse_image(session: Session, image: int, progress: Progress) -> Analysis:
    return _analysis(session, _shown(session, image), progress)


def _analysis(session: Session, image: Image, progress: Progress) -> Analysis:
    analyser = analyser_of(session)
    if stored := findings.suggestion(session.store, image.id, findings.WHOLE_IMAGE, _model(analyser)):
        return Analysis.model_validate_json(stored)
    try:
        with stored_file(session.store, image) as file:
            analysis = analyser.analyse(DicomPicture(file), progress)
    except (BadInputError, NotFoundError, WorkspaceError) as error:
        # Not stored, since retrieving the image again may mend it.
        return Analysis(status="error", reason=str(error))
    findings.put_suggestion(session.store, image.id, findings.WHOLE_IMAGE, _model(analyser), analysis.model_dump_json())
    return analysis


def assess_mark(session: Session, image_id: int, mark: Mark) -> Opinion:
    image, analyser = _shown(session, image_id), analyser_of(session)
    if stored := findings.suggestion(session.store, image.id, _subject(mark), _model(analyser)):
        return Opinion.model_validate_json(stored)
    with stored_file(session.store, image) as file:
        opinion = analyser.assess(DicomPicture(file), mark)
    findings.put_suggestion(session.store, image.id, _subject(mark), _model(analyser), opinion.model_dump_json())
    return opinion


def combine_views(session: Session, views: Sequence[Opinion]) -> Verdict:
    return analyser_of(session).combined(views)


def classical_opinion(session: Session, image_id: int, frame: int) -> float:
    with stored_file(session.store, _shown(session, image_id)) as file:
        return analyser_of(session).classical(DicomPicture(file), frame)


def study_suggestion(session: Session, study: int) -> tuple[str | None, str | None]:
    """The highest class suggested so far, and the model, for the record. Missing models must not stop a signature."""
    session.require(Right.REPORT)
    try:
        model = _model(analyser_of(session))
    except ModelError:
        return None, None
    stored = findings.of_study(session.store, study, model)
    analyses, classes = [], []
    for image in images.of_study(session.store, study):
        if whole := stored.get((image.id, findings.WHOLE_IMAGE)):
            analyses.append(Analysis.model_validate_json(whole))
        answers = (stored.get((image.id, _subject(mark))) for mark in findings.marks_on(session.store, image.id))
        classes += [Opinion.model_validate_json(answer).category for answer in answers if answer]
    highest = highest_class([*classes, *(analysis.category for analysis in analyses)])
    if highest is None and any(analysis.status == "no_lesion" for analysis in analyses):
        highest = FOUND_NOTHING
    return highest, model if highest else None
