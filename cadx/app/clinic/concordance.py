"""The radiologist's word on whether a result explains what she saw."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from cadx.app.session import Session
from cadx.app.studies import viewing
from cadx.domain.access import Right
from cadx.domain.categories import Category
from cadx.domain.clinic.lab_patients import Chart, Reported
from cadx.domain.clinic.lab_results import LabResult
from cadx.domain.clinic.lab_words import is_alarming
from cadx.domain.clinic.outcomes import MALIGNANT, Result
from cadx.domain.dates import now
from cadx.domain.errors import BadInputError, CadxError, ConflictError
from cadx.domain.lesion import KeyImage
from cadx.imaging.picture import Array, true_shape
from cadx.storage.records import accounts, pathology, pathology_inbox, reports

_MOST_IMAGES = 4


class Pairing(NamedTuple):
    """A result, and its lesion as it was last reported before the biopsy."""

    result: LabResult
    chart: Chart
    reported: Reported
    # The row of the inbox that may overturn the result.
    questioned_by: int | None = None

    @property
    def caution(self) -> str:
        """Why it deserves her first look, if it does."""
        if self.questioned_by:
            return f"Row {self.questioned_by} of the pathology inbox may overturn it. Settle that first."
        if self.result.result == Result.BENIGN and is_alarming(self.result.diagnosis):
            return "It is stored as benign, but its words may say otherwise."
        if Category(self.reported.lesion.category).likely_malignant and self.result.result not in MALIGNANT:
            return "After 4C or 5, a repeat biopsy or excision is awaited whatever you say."
        return ""


class Shown(NamedTuple):
    pixels: Array
    # What the reader outlined, as shares of the width and height.
    box: tuple[float, float, float, float] | None


def awaiting(session: Session) -> list[Pairing]:
    """List the results that await a radiologist's word: those with a caution first, then the newest.

    A cancer explains any finding, so it awaits none.
    """
    session.require(Right.FOLLOW_UP)
    results = pathology.unjudged(session.store, set(Result) - MALIGNANT)
    charts = pathology.charts(session.store, {result.patient for result in results})
    questioned = pathology_inbox.questioned(session.store)
    found = [
        Pairing(one, charts[one.patient], seen, questioned.get(one.id))
        for one in results
        if (seen := charts[one.patient].seen_for(one))
    ]
    return sorted(found, key=lambda pairing: (bool(pairing.caution), pairing.result.date), reverse=True)


def pairing(session: Session, result_id: int) -> Pairing:
    session.require(Right.FOLLOW_UP)
    result = pathology.get(session.store, result_id)
    chart = pathology.charts(session.store, [result.patient])[result.patient]
    if not (seen := chart.seen_for(result)):
        raise BadInputError(
            f"Result {result_id} belongs to no lesion of a signed report, so it has nothing to explain."
        )
    return Pairing(result, chart, seen, pathology_inbox.questioned(session.store, result.patient).get(result_id))


def key_images(session: Session, study: int, track: str) -> list[Shown]:
    """Decode a lesion's key images as the reader saw them, leaving out any that is lost or was dropped.

    A report's only lesion, if it has none, has all of its study's images, if they are few enough to show.
    """
    session.require(Right.VIEW)
    version, shown = reports.state(session.store, study).latest, []
    lesions = version.report.lesions if version else ()
    chosen = [key_image for lesion in lesions if lesion.track == track for key_image in lesion.key_images]
    if not chosen and len(lesions) == 1 and len(held := viewing.list_images(session, study)) <= _MOST_IMAGES:
        chosen = [KeyImage(image=image.id) for image in held]
    for key_image in chosen[:_MOST_IMAGES]:
        with suppress(CadxError):
            shown.append(_decoded(session, key_image))
    if shown:
        session.log("viewed key images", study)
    return shown


def _decoded(session: Session, key_image: KeyImage) -> Shown:
    with viewing.open_image(session, key_image.image) as picture:
        drawn = picture.ink(key_image.frame).drawn_on(picture.frame(key_image.frame))
        pixels, box = true_shape(drawn, picture.calibration.stretch), key_image.box
    width, height = picture.width, picture.height
    return Shown(pixels, box and (box.x / width, box.y / height, box.w / width, box.h / height))


def may_sign_off(session: Session) -> bool:
    return session.require(Right.FOLLOW_UP).may(Right.REPORT)


def sign_off(session: Session, result_id: int, concordant: bool, seen_as: str | None = None) -> None:
    """Record her word, in place of any earlier one. `seen_as` is the result that she had before her."""
    user = session.require(Right.REPORT)
    with session.store.transaction():
        result, chart, seen, _ = pairing(session, result_id)
        if seen_as not in (None, result.result):
            raise ConflictError(f"The result was amended to {result.result} meanwhile. Look at it again.")
        if chart.has_blocked_study:
            raise ConflictError("One of her studies is blocked, since its patient is in doubt. Settle that first.")
        name = accounts.reader_name(session.store, user.account, user.name)
        pathology.put(session.store, replace(result, concordant=concordant, concordance_by=name, concordance_at=now()))
        session.log(
            f"found pathology {'concordant' if concordant else 'discordant'}", seen.lesion.study, f"result {result_id}"
        )
