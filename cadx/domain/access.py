"""Roles, and what each may do."""

from dataclasses import dataclass
from enum import StrEnum


class Right(StrEnum):
    """Each value completes the sentence 'Your role may not ...'."""

    VIEW = "see patients or their images"
    FETCH = "bring studies in"
    REPORT = "write or sign reports"
    FOLLOW_UP = "work on follow-ups and pathology"
    STATISTICS = "see statistics"
    EXPORT = "export research data"
    ADMINISTER = "administer the workspace"


class Role(StrEnum):
    RADIOLOGIST = "radiologist"
    ADMIN = "admin"
    RESEARCHER = "researcher"


_CLINICAL = {Right.VIEW, Right.FETCH, Right.FOLLOW_UP, Right.STATISTICS}
RIGHTS = {
    Role.RADIOLOGIST: {*_CLINICAL, Right.REPORT},
    Role.ADMIN: {*_CLINICAL, Right.EXPORT, Right.ADMINISTER},
    Role.RESEARCHER: {Right.STATISTICS, Right.EXPORT},
}


@dataclass(frozen=True)
class User:
    login: str
    name: str
    # None for the operating-system user of a workspace with no accounts, who may do everything.
    role: Role | None
    active: bool = True

    @property
    def account(self) -> str:
        """The login that tells her from a namesake. It is empty where there are no accounts."""
        return self.login if self.role else ""

    def may(self, right: Right) -> bool:
        return self.role is None or right in RIGHTS[self.role]
