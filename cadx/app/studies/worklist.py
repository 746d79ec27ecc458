"""List and search the studies in the workspace."""

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.study import Study, StudyFilter
from cadx.storage.records import studies

ORDERS = tuple(studies.ORDERS)


def list_studies(session: Session, wanted: StudyFilter) -> list[Study]:
    """List the studies that pass a filter.

    The text matches any part of the name, ID, accession or description, and the words of a signed report.
    """
    session.require(Right.VIEW)
    return studies.matching(session.store, wanted)


def get_study(session: Session, study: int) -> Study:
    session.require(Right.VIEW)
    return studies.get(session.store, study)


def studies_with_uids(session: Session, uids: list[str]) -> list[Study]:
    session.require(Right.VIEW)
    return [study for uid in uids for study in studies.with_uid(session.store, uid)]
