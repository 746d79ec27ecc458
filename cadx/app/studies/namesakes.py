"""Decide what an arriving file is to the images that its study already has under the same SOP Instance UID."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum, auto

from cadx.app.studies.stored import original_file, original_header
from cadx.domain.errors import BadInputError, NotFoundError
from cadx.domain.filing import Filing, Kind
from cadx.domain.study import Image
from cadx.imaging import content
from cadx.imaging.dicom_file import DicomFile
from cadx.imaging.identity import read_study
from cadx.storage.errors import UnreadableError
from cadx.storage.records.images import NewImage
from cadx.storage.store import Store


class Relation(Enum):
    # The held image, perhaps encoded or stamped anew.
    SAME = auto()
    # The held image, under a header that names another patient or order.
    REFILED = auto()
    # The held pixels, under a header that says something else of them.
    AMENDED = auto()
    # Other pixels in its place.
    REPLACES = auto()
    # It may be either, since the held pixels could never be shown, or are gone and left no digest.
    UNKNOWN = auto()
    # What a correction has already superseded.
    OUTDATED = auto()


class Namesakes:
    """A study's images under one UID. A faulty scanner gives one UID to thousands, so they are found by content."""

    def __init__(self, store: Store, earlier: Sequence[Image]) -> None:
        """`earlier` are those that the study had when the intake began, retired ones too."""
        self._store = store
        self.images = {image.id: image for image in earlier}
        self.newest = max(self.images, default=0)
        # The ids of those that the intake has met or added, and of those that it has corrected.
        self.met: set[int] = set()
        self.corrected: set[int] = set()
        live = [image.id for image in earlier if not image.retired]
        # Where several share a UID, nothing says which of them a new file would correct.
        self._sole = live[0] if len(live) == 1 else None
        self._unindexed = list(self.images)
        self._by_content = defaultdict[tuple[str | None, str | None], set[int]](set)
        self._content: dict[int, tuple[str | None, str | None]] = {}
        self._digests: set[str | None] = set()

    def put(self, image: Image) -> None:
        """Take note of a row that is new or has changed."""
        self.images[image.id] = image
        self.newest = max(self.newest, image.id)
        self._unindexed.append(image.id)

    @property
    def correctable(self) -> Image | None:
        """The one earlier image, while the intake has neither met nor corrected it."""
        is_open = self._sole is not None and self._sole not in self.met and self._sole not in self.corrected
        return self.images[self._sole] if self._sole and is_open else None

    def has_pixels(self, digest: str) -> bool:
        self._index()
        return digest in self._digests

    def match(self, file: DicomFile, new: NewImage, *, from_archive: bool) -> tuple[Relation, Image] | None:
        """Give None for an image of its own."""
        if not self.images:
            return None
        self._index()
        meaning, named = content.meaning(file.header), Filing.of(read_study(file.header))
        twins = [self.images[twin] for twin in sorted(self._by_content[new.digest, meaning])]
        live = next((twin for twin in twins if not twin.retired), None)
        if live and (live.id in self.met or self._names(live, named)):
            return Relation.SAME, live
        for twin in (twin for twin in twins if twin.retired and self._names(twin, named)):
            # An archive may go back on a correction, and one import may hold both. Otherwise this is an old copy.
            if twin.retired != Kind.AMENDED and (from_archive or twin.id in self.corrected):
                return Relation.SAME, twin
            if not from_archive:
                return Relation.OUTDATED, twin
        if live:
            return Relation.REFILED, live
        held = self.correctable
        if held is None:
            return None
        if (is_same := self._has_the_picture(held, file, new)) and self._content[held.id][1] != meaning:
            return Relation.AMENDED, held
        if is_same:
            return Relation.SAME if self._names(held, named) else Relation.REFILED, held
        # An archive has one instance under a UID. A file with another number is another image.
        if from_archive or held.number == new.number:
            return Relation.UNKNOWN if is_same is None else Relation.REPLACES, held
        return None

    def _names(self, image: Image, named: Filing) -> bool:
        """Tell whether an image's header names that patient and order."""
        return named.is_like(Filing.of(read_study(original_header(self._store, image))))

    def _has_the_picture(self, held: Image, file: DicomFile, new: NewImage) -> bool | None:
        digest, meaning = self._content[held.id]
        if meaning is None or (held.problem and not new.problem):
            return None
        if digest == new.digest:
            return True
        if held.file and self._store.vault.is_intact(held.file):
            with original_file(self._store, held) as original:
                # A form that cannot be decoded here is taken for the same, since the held one is all there is to read.
                is_recoded = bool(new.problem) and not held.problem and original.syntax != file.syntax
                return is_recoded or content.look_alike(original, file)
        if digest is None:
            return None
        shown = (held.digest or "").partition(" ")[2]
        return bool(shown) and shown == content.picture_digest(file)

    def _index(self) -> None:
        while self._unindexed:
            image = self.images[self._unindexed.pop()]
            if known := self._content.get(image.id):
                self._by_content[known].discard(image.id)
            digest, meaning = (image.digest or "").partition(" ")[0] or self._digest_of(image), None
            with suppress(UnreadableError, BadInputError):
                meaning = content.meaning(original_header(self._store, image))
            self._content[image.id] = digest, meaning
            self._by_content[digest, meaning].add(image.id)
            self._digests.add(digest)

    def _digest_of(self, image: Image) -> str | None:
        with suppress(NotFoundError, UnreadableError, BadInputError), original_file(self._store, image) as file:
            return content.pixel_digest(file)
        return None


def digest_to_outlive(store: Store, image: Image) -> str | None:
    """Give an image's digest with that of its picture, so that it is known again in any encoding once it is dropped."""
    with suppress(NotFoundError, UnreadableError, BadInputError), original_file(store, image) as file:
        return " ".join(filter(None, [content.pixel_digest(file), content.picture_digest(file)]))
    return image.digest
