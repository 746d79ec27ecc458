"""Work that failed after its user had moved on. It is kept for her until it succeeds or she gives it up."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from cadx.domain.errors import BadInputError, ConflictError, NotFoundError, RefusedError, describe
from cadx.domain.study import Study


@dataclass(frozen=True)
class Write:
    """What a job stores, so that its failure can be told after its page has gone."""

    # Such as "A mark was not saved".
    failure: str
    study: Study | None
    # Names what is stored. A later success under the same key ends the failure.
    key: Hashable
    # Whether running the job again is safe without the user looking, as a save is and a signature is not.
    repeatable: bool = True
    success: str = ""
    # What the study's page takes up again when it is reopened.
    kept: object = None
    # Whether the reading page tells of the failure itself while it shows the study.
    told_in_place: bool = False


@dataclass(frozen=True)
class Failure:
    login: str
    write: Write
    error: Exception
    again: Callable[[], object]

    @property
    def text(self) -> str:
        study = self.write.study
        exam = f" for the exam of {study.date}" if study and study.date else ""
        return about(study, f"{self.write.failure}{exam}. {describe(self.error)}")

    @property
    def may_pass(self) -> bool:
        """Whether the same job may succeed later, as when a disk was full or a server away."""
        final = BadInputError | ConflictError | NotFoundError | RefusedError
        return self.write.repeatable and not isinstance(self.error, final)


def about(study: Study | None, text: str) -> str:
    """Put the patient's name and ID before a message."""
    if study is None:
        return text
    patient = study.patient
    return f"{patient.display_name[:70]}{f' (ID {patient.patient_id})' * bool(patient.patient_id)}: {text}"


class Failures(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        # Who is logged in.
        self.login = ""
        self._in_view: int | None = None
        self._standing: dict[tuple[str, Hashable], Failure] = {}

    @property
    def shown(self) -> list[Failure]:
        """The present user's failures, but for those that the reading page is showing her."""
        return [
            failure
            for failure in self._standing.values()
            if failure.login == self.login
            and not (failure.write.told_in_place and failure.write.study and failure.write.study.id == self._in_view)
        ]

    @property
    def everyones(self) -> list[Failure]:
        return list(self._standing.values())

    def kept(self, key: Hashable) -> object:
        failure = self._standing.get((self.login, key))
        return failure and failure.write.kept

    def add(self, failure: Failure) -> None:
        self._standing[failure.login, failure.write.key] = failure
        self.changed.emit()

    def end(self, login: str, key: Hashable) -> None:
        if self._standing.pop((login, key), None):
            self.changed.emit()

    def turn_to(self, login: str) -> None:
        self.login = login
        self.changed.emit()

    def look_at(self, study: int | None) -> None:
        if study != self._in_view:
            self._in_view = study
            self.changed.emit()

    def forget_patient(self, row_id: int) -> None:
        for failure in self.everyones:
            if failure.write.study and failure.write.study.patient_row_id == row_id:
                self.end(failure.login, failure.write.key)
