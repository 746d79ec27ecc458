"""Which study a pathology result hangs on, by its lesion's track."""

from collections import defaultdict
from datetime import date

from sqlalchemy import select

from cadx.domain.report import Version
from cadx.storage.store import Store
from cadx.storage.tables import lesions, pathology, studies, versions


def studies_with(store: Store, record: int) -> dict[str, set[tuple[date, int]]]:
    """Give the date and id of the studies that report each of a patient's tracks. A withdrawn report counts too."""
    found, hers = defaultdict(set), studies.c.patient == record
    with store.database.read() as db:
        for day, study, track in db.execute(
            select(studies.c.date, studies.c.id, lesions.c.track).join(lesions).where(hers)
        ):
            found[track].add((day or date.min, study))
        signed = select(studies.c.date, studies.c.id, versions.c.content).join(versions).where(hers)
        for day, study, content in db.execute(signed):
            for lesion in Version.model_validate_json(content).report.lesions:
                found[lesion.track].add((day or date.min, study))
    return dict(found)


def studies_of_results(store: Store, record: int) -> dict[int, int]:
    """Map each of a patient's results that has a lesion to its study: the last that showed it before the biopsy."""
    showing, owners = studies_with(store, record), {}
    with store.database.read() as db:
        for result, day, track in db.execute(select(*pathology.c["id", "date", "track"]).filter_by(patient=record)):
            if track in showing:
                _, owners[result] = max((one for one in showing[track] if one[0] <= day), default=min(showing[track]))
    return owners
