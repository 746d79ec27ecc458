"""What an intake knows of one study, and how a file joins it. This checks no right: the intake does."""

from collections import defaultdict
from dataclasses import replace

from cadx.app.studies import filed, filing, retiring
from cadx.app.studies.filed import filed_as
from cadx.app.studies.namesakes import Namesakes, Relation
from cadx.app.studies.stored import original_header
from cadx.domain.filing import Filing, Kind, is_among
from cadx.domain.study import Image, Patient
from cadx.imaging.identity import read_study
from cadx.imaging.rejection import NOTE_CLASS
from cadx.storage.records import findings, images, studies
from cadx.storage.records.images import NewImage
from cadx.storage.store import Store


class HeldStudy:
    """A study's images are loaded once, so that a new one costs no query."""

    def __init__(self, store: Store, study_id: int, login: str) -> None:
        self._store, self._login = store, login
        self.id, self.study = study_id, studies.get(store, study_id)
        known = filed_as(store, self.study)
        self._hers = filing.her_identities(store, self.study)
        self._known = known
        self._once_named, self._listed = [known.in_files.patient, *known.former], known.at_source.patient
        earlier = images.of_study(store, study_id, retired=True)
        by_uid = defaultdict(list)
        for image in earlier:
            by_uid[image.uid].append(image)
        self._namesakes = {uid: Namesakes(store, same) for uid, same in by_uid.items()}
        self.own = retiring.own_uids(store, study_id)
        self.rejected = retiring.rejected_by(store, earlier)
        # The images that the intake has added, by id.
        self.added: dict[int, Image] = {}
        # Whether the intake has retired one of its images on a rejection note.
        self.has_rejected = False
        # Whom its arriving files have named.
        self.named: set[Patient] = set()
        # Whom each arriving picture has named, by its UID. An archive may have one under two patients.
        self.came_as = defaultdict[str, set[Filing]](set)

    def is_hers(self, patient: Patient) -> bool:
        return is_among(patient, self._hers)

    def was_hers(self, patient: Patient) -> bool:
        return self.is_hers(patient) or is_among(patient, self._once_named)

    def may_be_hers(self, patient: Patient) -> bool:
        """Tell whether it once named a patient, or seems to have moved to her: no file has yet said otherwise."""
        has_moved = patient.is_same_in_one_study(self._listed) and not any(map(self.was_hers, self.named))
        return has_moved or self.was_hers(patient)

    def has(self, uid: str, digest: str, *, from_archive: bool) -> bool:
        """Tell whether a file is one of its images, whomever it names."""
        same = self._namesakes.get(uid)
        return same is not None and (same.has_pixels(digest) or (from_archive and same.correctable is not None))

    def has_parted_with(self, uid: str, patient: Patient) -> bool:
        """Tell whether a file is a picture that has left it for another patient, and still names another."""
        same = self._namesakes[uid].images.values() if uid in self._namesakes else ()
        return any(image.retired == Kind.PARTED for image in same) and not self.is_hers(patient)

    def part_with_others(self) -> None:
        """Where its source has split it, retire the pictures that went to another patient."""
        named = {uid: [one.patient for one in came] for uid, came in self.came_as.items()}
        hers = next((uid for uid, patients in named.items() if all(map(self.is_hers, patients))), None)
        others = [uid for uid, patients in named.items() if hers and all(map(self._is_anothers, patients))]
        gone = [image for uid in others for image in self.namesakes(uid).images.values() if not image.retired]
        gone = [image for image in gone if image.id not in self.added]
        if hers and gone:
            with self._store.transaction():
                for image in gone:
                    self._retire(image, Kind.PARTED)
                filed.update(self._store, self.study, in_files=next(iter(self.came_as[hers])))

    def _is_anothers(self, patient: Patient) -> bool:
        """An identity that an admin has only corrected here is still hers."""
        return not self.is_hers(patient) and (self._known.disowns(patient) or not self.was_hers(patient))

    def namesakes(self, uid: str) -> Namesakes:
        return self._namesakes.get(uid) or self._namesakes.setdefault(uid, Namesakes(self._store, ()))

    def unmet(self) -> list[Image]:
        """List its live images that the intake has not met."""
        every = [(image, same.met) for same in self._namesakes.values() for image in same.images.values()]
        return [image for image, met in every if not image.retired and image.id not in met]

    def take_up_others(self, uid: str) -> bool:
        """Take note of what another copy of the program has stored under a UID meanwhile. Say whether it has."""
        same = self.namesakes(uid)
        stored = images.with_uid(self._store, self.id, uid, after=same.newest)
        for image in stored:
            same.put(image)
        return bool(stored)

    def reload(self, uid: str) -> None:
        """Forget what was noted under a UID in a transaction that then failed."""
        met, stored = self.namesakes(uid).met, images.with_uid(self._store, self.id, uid)
        self._namesakes[uid] = same = Namesakes(self._store, stored)
        same.met = met & same.images.keys()

    def record(self, new: NewImage, removed: bytes, named: Filing, match: tuple[Relation, Image] | None) -> str | None:
        """Add or change the rows for a file that is safe on disk. Give the file that is no longer needed, if any."""
        if match is None:
            self._add(new, removed)
            return None
        store, (relation, held) = self._store, match
        same = self.namesakes(new.uid)
        if relation not in (Relation.SAME, Relation.UNKNOWN):
            filing.keep_as_signed(store, studies.get(store, self.id))
            before = Filing.of(read_study(original_header(store, held)))
            if before != named:
                filing.notice_file(store, self.id, named, self._login, before)
        if relation is Relation.REPLACES or (relation is Relation.UNKNOWN and findings.marks_on(store, held.id)):
            self._retire(held, Kind.REPLACED if relation is Relation.REPLACES else Kind.UNCOMPARED)
            self._add(new, removed)
            return None
        if relation in (Relation.REFILED, Relation.AMENDED):
            same.put(images.keep_header(store, held, Kind.AMENDED))
            same.corrected.add(held.id)
        if relation in (Relation.AMENDED, Relation.UNKNOWN):
            images.forget_readings(store, held.id)
        if relation is Relation.AMENDED:
            retiring.tell(store, held, Kind.AMENDED, self._login)
        same.put(images.refill(store, held, new, removed))
        self.meet(same.images[held.id])
        return held.file

    def meet(self, image: Image) -> None:
        """Take note that a held image has come again. A retired one takes back its place."""
        same = self.namesakes(image.uid)
        if image.retired:
            with self._store.transaction():
                if successor := same.correctable:
                    self._retire(successor, Kind.REPLACED)
                retiring.bring_back(self._store, image, self._login)
            same.put(replace(image, retired=None))
        same.met.add(image.id)

    def honour_rejections(self) -> None:
        for same in filter(None, map(self._namesakes.get, self.rejected)):
            for image in [image for image in same.images.values() if not image.retired]:
                self._retire(image, Kind.REJECTED)
                self.has_rejected = True

    def retire_unsent(self) -> None:
        """After a whole transfer, retire what the archive once had and has not sent."""
        elsewhere = filed_as(self._store, self.study).elsewhere
        for image in self.unmet():
            # A note must go on keeping its images out, though archives often hide it.
            if image.uid not in elsewhere and image.uid not in self.own and image.sop_class != NOTE_CLASS:
                self._retire(image, Kind.REPLACED if self.namesakes(image.uid).met else Kind.REMOVED)

    def note_sources(self, archive: str | None) -> None:
        """Remember which of its images its archive has not been seen to have."""
        known = filed_as(self._store, self.study).elsewhere
        if archive:
            unmet = {image.uid for image in self.unmet()}
            elsewhere = known & unmet if archive == self.study.archive else unmet
        else:
            elsewhere = known | {image.uid for image in self.added.values() if self.study.archive}
        if elsewhere != known:
            filed.update(self._store, self.study, elsewhere=elsewhere)

    def _add(self, new: NewImage, removed: bytes) -> None:
        image, same = images.add(self._store, self.id, new, removed), self.namesakes(new.uid)
        self.added[image.id] = image
        same.put(image)
        same.met.add(image.id)
        if image.sop_class == NOTE_CLASS:
            self.rejected |= retiring.rejected_by(self._store, [image])
            self.honour_rejections()

    def _retire(self, image: Image, why: Kind) -> None:
        retiring.retire(self._store, image, why, self._login, told=image.id not in self.added)
        same = self.namesakes(image.uid)
        same.put(replace(image, retired=why))
        same.corrected.add(image.id)
