"""The AI's second opinion on stored images. Each answer is kept with the hash of the models that gave it."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from cadx.app.session import Session
from cadx.app.studies.pictures import stored_picture
from cadx.domain.access import Right
from cadx.domain.errors import BadInputError, NotFoundError, RefusedError, WorkspaceError
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.domain.report import Status
from cadx.domain.study import Image
from cadx.domain.suggestion import Analysis, Opinion, Verdict
from cadx.domain.value import Value
from cadx.imaging.dicom_picture import DicomPicture
from cadx.models.analyser import Analyser
from cadx.storage.records import findings, images, studies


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


def model_of(session: Session) -> str:
    """Name the models in use, and the way that they are combined."""
    analyser = analyser_of(session)
    return analyser.version if analyser.combine == "average" else f"{analyser.version} {analyser.combine}"


def is_hidden(session: Session, study_id: int) -> bool:
    """Tell whether read-first mode still hides the AI on this study."""
    session.require(Right.VIEW)
    study = studies.get(session.store, study_id)
    return session.settings.read_first and study.first_category is None and study.status is not Status.SIGNED


def _shown(session: Session, image_id: int) -> Image:
    session.require(Right.VIEW)
    image = images.get(session.store, image_id)
    if is_hidden(session, image.study):
        raise HiddenError
    return image


def warm_up(session: Session) -> None:
    analyser_of(session).load()


def analyse_image(session: Session, image_id: int, progress: Progress) -> Analysis:
    image = _shown(session, image_id)
    try:
        return stored_analysis(session, image, progress)
    except (BadInputError, NotFoundError, WorkspaceError) as error:
        # Not stored, since retrieving the image again may mend it.
        return Analysis(status="error", reason=str(error))


def assess_mark(session: Session, image_id: int, mark: Mark) -> Opinion:
    return stored_opinion(session, _shown(session, image_id), mark)


def stored_analysis(session: Session, image: Image, progress: Progress) -> Analysis:
    """Analyse an image unless that was done. The caller decides what read-first mode lets it show."""
    analyser = analyser_of(session)
    answer = _stored(session, image, findings.WHOLE_IMAGE, lambda picture: analyser.analyse(picture, progress))
    return Analysis.model_validate_json(answer)


def stored_opinion(session: Session, image: Image, mark: Mark) -> Opinion:
    analyser = analyser_of(session)
    return Opinion.model_validate_json(_stored(session, image, mark.digest, lambda one: analyser.assess(one, mark)))


def _stored(session: Session, image: Image, subject: str, ask: Callable[[DicomPicture], Value]) -> str:
    model = model_of(session)
    if (answer := findings.suggestion(session.store, image.id, subject, model)) is None:
        with stored_picture(session.store, image) as picture:
            answer = ask(picture).model_dump_json()
        findings.put_suggestion(session.store, image.id, subject, model, answer)
    return answer


def combine_views(session: Session, views: Sequence[Opinion]) -> Verdict:
    return analyser_of(session).combined(views)


def classical_opinion(session: Session, image_id: int, frame: int) -> float:
    with stored_picture(session.store, _shown(session, image_id)) as picture:
        return analyser_of(session).classical(picture, frame)
