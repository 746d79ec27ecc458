"""Choose the study that an arriving file belongs to. This checks no right: the intake does."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cadx.app.studies import filed, filing
from cadx.app.studies.held import HeldStudy
from cadx.app.studies.stored import original_header
from cadx.app.studies.triage import hold_priors
from cadx.domain.errors import BadInputError
from cadx.domain.filing import FiledAs, Filing, Kind
from cadx.domain.settings import Settings
from cadx.domain.study import Patient, Study, StudyHeader
from cadx.imaging.identity import read_scanner, read_study
from cadx.storage.records import images, studies
from cadx.storage.records.images import NewImage
from cadx.storage.store import Store


@dataclass
class Destinations:
    """The studies of one intake. An image stays in the study that has it, whomever it now names.

    A new image of another woman gets a study of her own, so that neither's images show under the other.
    """

    store: Store
    settings: Settings
    login: str
    character_set: str
    archive: str | None
    # The archive's answers for the study that it sends.
    listed: Sequence[StudyHeader]
    # The study whose patient alone may be named.
    for_study: Study | None
    # The studies that files have come for, by id.
    met: dict[int, HeldStudy] = field(default_factory=dict)
    # New studies that may yet prove to be priors, once their report or a later exam has come.
    undecided: list[int] = field(default_factory=list)
    _by_uid: dict[str, list[HeldStudy]] = field(default_factory=dict)

    def with_uid(self, uid: str) -> list[HeldStudy]:
        if uid not in self._by_uid:
            known = studies.with_uid(self.store, uid)
            for study in known:
                filing.read_in(self.store, study, self.character_set, self.login)
            self._by_uid[uid] = [HeldStudy(self.store, study.id, self.login) for study in known]
        return self._by_uid[uid]

    def choose(self, header: StudyHeader, scanner: str, new: NewImage) -> HeldStudy:
        held = self._choose(header, scanner, new)
        if new.frames:
            held.came_as[new.uid].add(Filing.of(header))
        return held

    def _choose(self, header: StudyHeader, scanner: str, new: NewImage) -> HeldStudy:
        patient = header.patient
        known = [one for one in self.with_uid(header.uid) if not one.has_parted_with(new.uid, patient)]
        if len(known) == 1 and patient in known[0].named:
            return known[0]
        self._check_is_wanted(patient)
        hers = [one for one in known if one.is_hers(patient)] or [one for one in known if one.may_be_hers(patient)]
        having = [one for one in known if one.has(new.uid, new.digest, from_archive=bool(self.archive))]
        held = next(iter([one for one in hers if one in having] or having or hers), None) or self._add(header, scanner)
        if held.id not in self.met:
            self.met[held.id] = held
            held.honour_rejections()
        if patient not in held.named:
            filing.notice_file(self.store, held.id, Filing.of(header), self.login)
            if held in hers or held not in having:
                held.named.add(patient)
        return held

    def part_strangers(self) -> None:
        """Where a study seemed to have moved, but its own patient's images came too, give the others their own."""
        for held in list(self.met.values()):
            held.part_with_others()
            strangers = {patient for patient in held.named if not held.was_hers(patient)}
            for image in list(held.added.values()) if strangers and held.named - strangers else ():
                original = original_header(self.store, image)
                if (header := read_study(original)).patient in strangers and not images.get(
                    self.store, image.id
                ).retired:
                    hers = [one for one in self.with_uid(header.uid) if one.is_hers(header.patient)]
                    own = hers[0] if hers else self._add(header, read_scanner(original))
                    self.met[own.id] = own
                    images.move(self.store, held.added.pop(image.id), own.id)

    def _check_is_wanted(self, patient: Patient) -> None:
        if self.for_study and not any(
            her.is_named_by(patient) for her in filing.her_identities(self.store, self.for_study)
        ):
            raise BadInputError("The archive listed the study under this patient, but its file names someone else.")

    def _add(self, header: StudyHeader, scanner: str) -> HeldStudy:
        store, patient = self.store, self.for_study.patient_row_id if self.for_study else None
        # One transaction, so that a prior is never on the list, nor a doubtful study free, even after a crash.
        with store.transaction():
            others = studies.with_uid(store, header.uid)
            study = studies.find_or_add(store, header, scanner=scanner, archive=self.archive, patient=patient)
            is_new = all(other.id != study for other in others)
            is_undecided = is_new and not hold_priors(store, self.settings, [study], self.for_study)
            if is_new:
                filed.keep(store, study, FiledAs(in_files=Filing.of(header)))
            if is_new and self.archive:
                for other in others:
                    filing.doubt(store, other, Kind.MIXED, Filing.of(header), self.login)
                    filing.doubt(store, studies.get(store, study), Kind.MIXED, Filing.of(other), self.login)
                filing.notice_listing(store, study, self.archive, self.listed, self.login, is_new=True)
        self.undecided += [study] * is_undecided
        self._by_uid[header.uid].append(held := HeldStudy(store, study, self.login))
        return held
