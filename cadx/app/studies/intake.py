"""The one way into the workspace, for retrieved and imported files alike."""

import itertools
from contextlib import suppress
from dataclasses import dataclass

from cadx.app.session import Session
from cadx.app.studies.stored import stored_file
from cadx.app.studies.triage import hold_priors
from cadx.deid import arrival
from cadx.deid.pseudonyms import Pseudonyms
from cadx.domain.access import Right
from cadx.domain.errors import BadInputError, WorkspaceError
from cadx.domain.study import Image, Patient, Study, StudyHeader
from cadx.imaging.dicom_file import DicomFile, number, text
from cadx.imaging.identity import read_scanner, read_side, read_study
from cadx.imaging.syntaxes import undecodable
from cadx.storage.records import images, studies


@dataclass(frozen=True)
class Admitted:
    study: int
    new: bool
    # Why the image, though kept, cannot be shown.
    problem: str | None


class Intake:
    """Stores arriving files. A study that gains one is partial until the caller says otherwise, in case of a crash."""

    def __init__(self, session: Session, archive: str | None = None, for_study: Study | None = None) -> None:
        """With `for_study`, only its patient's files are taken, and they are filed under her."""
        session.require(Right.FETCH)
        self._store, self._archive, self._settings, self._for_study = (
            session.store,
            archive,
            session.settings,
            for_study,
        )
        self._pseudonyms = Pseudonyms(session.store.key("pseudonyms"))
        self._ids: dict[tuple[str, Patient], int] = {}
        self._opened: set[int] = set()
        # New studies that may yet prove to be priors, once their report or a later exam has come.
        self.undecided: list[int] = []

    @property
    def studies(self) -> list[int]:
        return list(dict.fromkeys(self._ids.values()))

    def admit(self, file: DicomFile) -> Admitted:
        """Store a file, and return once it and its row are safe on disk."""
        parts = arrival.split(file, self._pseudonyms)
        uid = text(file.header, "SOPInstanceUID")
        if not uid or not text(file.header, "StudyInstanceUID"):
            raise BadInputError("The file has no SOP Instance UID or no Study Instance UID.")
        study = self._study_of(file)
        problem = undecodable(file.syntax) if file.parts else None
        namesakes = images.with_uid(self._store, study, uid)
        usable = [held for held in namesakes if held.file and self._store.vault.is_intact(held.file)]
        if any(self._is_same(held, file, problem) for held in usable):
            return Admitted(study, False, problem)

        name = self._store.vault.write(itertools.chain([parts.head], file.blocks(file.element)))
        image = images.NewImage(
            uid=uid,
            series_uid=text(file.header, "SeriesInstanceUID"),
            sop_class=text(file.header, "SOPClassUID"),
            series_number=_order(file, "SeriesNumber"),
            number=_order(file, "InstanceNumber"),
            frames=file.frames,
            side=read_side(file.header),
            size=file.size,
            file=name,
            problem=problem,
        )
        unused: str | None = name
        try:
            with self._store.transaction():
                if images.with_uid(self._store, study, uid) != namesakes:
                    # Another copy of the program stored it meanwhile.
                    return Admitted(study, False, problem)
                replaced = self._record(study, image, parts.removed, namesakes, usable)
                if self._store.database.shared:
                    # A server may commit although its answer never arrives, and the row then needs its file.
                    unused = None
            unused = replaced
        finally:
            if unused:
                # What cannot be removed is a stray, which `cadx doctor` finds.
                with suppress(OSError, WorkspaceError):
                    self._store.vault.remove(unused)
        self._opened.add(study)
        return Admitted(study, True, problem)

    def _record(
        self, study: int, image: images.NewImage, removed: bytes, namesakes: list[Image], usable: list[Image]
    ) -> str | None:
        """Adds the row, or mends one whose file is gone or cannot be shown. Returns the file that it replaced."""
        if study not in self._opened:
            studies.change(self._store, study, complete=False)
        for held in namesakes:
            is_better = held.problem and not image.problem
            if (held not in usable or is_better) and (self._archive or held.size == image.size):
                images.refill(self._store, held.id, image, removed)
                return held.file
        images.add(self._store, study, image, removed)
        return None

    def _is_same(self, held: Image, file: DicomFile, problem: str | None) -> bool:
        """Say whether the file is the held image. An archive has one instance under a UID, but files can differ."""
        if self._archive:
            return bool(problem or not held.problem)
        with stored_file(self._store, held) as stored:
            pairs = zip(stored.blocks(stored.element), file.blocks(file.element), strict=True)
            return len(stored.element) == len(file.element) and all(mine == theirs for mine, theirs in pairs)

    def _study_of(self, file: DicomFile) -> int:
        header = read_study(file.header)
        identity = (header.uid, header.patient)
        if identity not in self._ids:
            self._ids[identity] = self._find_or_add(header, read_scanner(file.header))
        return self._ids[identity]

    def _find_or_add(self, header: StudyHeader, scanner: str) -> int:
        store, for_study = self._store, self._for_study
        if for_study and not for_study.patient.is_same_in_one_study(header.patient):
            raise BadInputError("The archive listed the study under this patient, but its file names someone else.")
        # One transaction, so that a known prior is never on the list, even for a moment or after a crash.
        with store.transaction():
            known = {study.id for study in studies.with_uid(store, header.uid)}
            patient = for_study.patient_row_id if for_study else None
            study = studies.find_or_add(store, header, scanner=scanner, archive=self._archive, patient=patient)
            is_undecided = study not in known and not hold_priors(store, self._settings, [study], for_study)
        if is_undecided:
            self.undecided.append(study)
        return study


def _order(file: DicomFile, keyword: str) -> int:
    return max(0, min(int(number(file.header, keyword) or 0), 2**31 - 1))
