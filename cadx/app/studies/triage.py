"""Hold the arriving studies that need no report as priors. One that was here before is never taken off the list."""

from collections.abc import Iterable
from datetime import date

from pydicom.uid import UID

from cadx.app.studies.prior_reports import has_final_report
from cadx.domain.priors import is_of_breast, is_prior
from cadx.domain.report import Status
from cadx.domain.settings import Settings
from cadx.domain.study import Study, StudyFilter
from cadx.storage.records import images, studies
from cadx.storage.store import Store


def hold_priors(store: Store, settings: Settings, arrived: Iterable[int], for_study: Study | None = None) -> list[int]:
    """Hold those of the new studies that are priors, and list them. `for_study` is what they were fetched for."""
    held = []
    for study in (studies.get(store, number) for number in arrived):
        days = [later.date for later in (*_successors(store, settings, study), for_study) if later and later.date]
        if is_prior(study.date, max(days, default=None), date.today(), reported=has_final_report(store, study.id)):
            with store.transaction():
                if studies.get(store, study.id).status is Status.UNREAD:
                    studies.change(store, study.id, is_prior=True)
                    held.append(study.id)
    return held


def _successors(store: Store, settings: Settings, study: Study) -> list[Study]:
    """List her later studies that supersede this one, as a thyroid or a mammogram does not."""
    of_breast = is_of_breast(study.description, settings) is not False
    return [
        other
        for other in studies.matching(store, StudyFilter(patient_row_id=study.patient_row_id))
        if study.date and other.date and other.date > study.date and not (other.photographed or other.blocked)
        if not (of_breast and is_of_breast(other.description, settings) is False)
        if any("Ultrasound" in UID(image.sop_class).name for image in images.of_study(store, other.id))
    ]
