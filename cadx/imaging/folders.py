"""List the files that a user means by a set of paths. What cannot be listed is in the list too, and fails to open."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO, NoReturn

from pydicom.filereader import read_partial

from cadx.domain.errors import BadInputError, CadxError
from cadx.imaging import zips
from cadx.imaging.dicom_file import read_dicom, text
from cadx.imaging.file_kinds import START_BYTES, is_zip, looks_like_dicom

_LITTER = {"thumbs.db", "desktop.ini", ".ds_store", ".nomedia"}
# What systems put on every disk, and let no user read.
_SYSTEM_FOLDERS = {"system volume information", "$recycle.bin", "lost+found", ".trashes", ".spotlight-v100"}
# A file of one of these kinds is no image that was lost, even if it is empty or cannot be read.
_OTHER_SUFFIXES = {".dll", ".exe", ".htm", ".html", ".inf", ".ini", ".iso", ".lock", ".log", ".pdf", ".txt", ".xml"}


@dataclass(frozen=True)
class Source:
    """A file in a folder or in a zip, or something that stood in the way of files."""

    path: Path
    # Raises OSError or BadInputError, which names the cause.
    open: Callable[[], BinaryIO]
    # For a file that a disc's index lists.
    listed_study: str = ""
    listed_uid: str = ""

    def uids(self) -> tuple[str, str]:
        """Read the Study and SOP Instance UIDs from the start of a file that cannot be read whole."""
        with suppress(Exception), self.open() as stream:
            start = read_partial(io.BytesIO(stream.read(2**20)), lambda tag, *_: tag > 0x0020000D, force=True)
            study, image = text(start, "StudyInstanceUID"), text(start, "SOPInstanceUID")
            return study or self.listed_study, image or self.listed_uid
        return self.listed_study, self.listed_uid

    @property
    def may_be_dicom(self) -> bool:
        """Whether it could be, or hold, one of a study's files. A letter or a viewer beside them could not."""
        start, suffix = self.start() or b"", self.path.suffix.lower()
        if looks_like_dicom(start) or self.listed_study or suffix == ".dcm":
            return True
        # A copy from a scratched disc is empty, or has zeros for what could not be read.
        return not (any(start) or suffix in _OTHER_SUFFIXES)

    @property
    def is_zipped_dicom(self) -> bool:
        with suppress(OSError, CadxError), self.open() as stream:
            return is_zip(stream.read(START_BYTES)) and zips.may_hold_dicom(stream)
        return False

    def start(self) -> bytes | None:
        """Read the first bytes, or give None if they cannot be read."""
        with suppress(OSError, CadxError), self.open() as stream:
            return stream.read(START_BYTES)
        return None


def sources_under(paths: Iterable[Path]) -> list[Source]:
    """List the files at or under the paths, in order, with those inside zips.

    A DICOMDIR file stands for its disc, whose files are walked, since indexes are often stale. Linked folders are
    followed.
    """
    return _sources(paths, in_zips=True)


def files_under(paths: Iterable[Path]) -> list[Path]:
    """List the files at or under the paths for a caller that opens them by name, and so not those inside zips."""
    return [source.path for source in _sources(paths, in_zips=False)]


def root_of(path: Path) -> Path:
    """Give what a chosen path stands for: a disc's index stands for the whole disc."""
    return path.parent if _is_index(path) and path.is_file() else path


def _sources(paths: Iterable[Path], *, in_zips: bool) -> list[Source]:
    found: set[Path] = set()
    sources = []
    for path in paths:
        root = root_of(path)
        listed = _without_extras(list(_walk(root, root.resolve(), set())), root)
        for source in listed:
            if source.path not in found:
                found.add(source.path)
                sources += _unzipped(source.path) if in_zips and _is_meant_as_zip(source, root) else [source]
    return sources


def _is_meant_as_zip(source: Source, root: Path) -> bool:
    if source.path.suffix.lower() == ".zip":
        return is_zip(source.start() or b"")
    # Office files are zips too.
    return source.path == root and source.is_zipped_dicom


def _walk(path: Path, root: Path, walked: set[Path]) -> Iterator[Source]:
    try:
        if not path.is_dir():
            is_special = path.exists() and not path.is_file()
            yield _failing(path, "This is not an ordinary file.") if is_special else Source(path, partial(_open, path))
            return
        real = path.resolve()
        if real != root and root.is_relative_to(real):
            yield _failing(path, "This link leads to a folder above the one that was chosen, so it was not followed.")
        elif real not in walked:
            walked.add(real)
            for child in sorted(path.iterdir()):
                if child.name.lower() not in _SYSTEM_FOLDERS:
                    yield from _walk(child, root, walked)
    except OSError as error:
        yield _failing(path, f"The folder cannot be read: {error.strerror}.")


def _open(path: Path) -> BinaryIO:
    if path.is_symlink() and not path.exists():
        raise BadInputError("This link leads nowhere. Connect the disk that it points to.")
    return path.open("rb")


def _unzipped(path: Path) -> list[Source]:
    try:
        inside = _without_extras([Source(*member) for member in zips.members(path)], path)
    except BadInputError as error:
        return [_failing(path, str(error))]
    return inside or [_failing(path, "The zip holds no files.")]


def _failing(path: Path, cause: str, *listed: str) -> Source:
    def fail() -> NoReturn:
        raise BadInputError(cause)

    return Source(path, fail, *listed)


def _without_extras(sources: list[Source], root: Path) -> list[Source]:
    """Leave out a system's litter and a disc's viewer and manuals. Add the files that a disc lists but lacks."""
    indexes = [source for source in sources if _is_index(source.path)]
    discs = {index.path.parent for index in indexes}
    listed = {_disc_name(path): (path, uids) for index in indexes for path, uids in _listed(index)}
    kept = []
    for source in sources:
        _, uids = listed.pop(_disc_name(source.path), (None, None))
        if uids:
            kept.append(Source(source.path, source.open, *uids))
        elif source.path == root or not (_is_litter(source.path) or _is_disc_extra(source, discs)):
            kept.append(source)
    lacking = "The disc's DICOMDIR lists this file, but it is not there."
    return kept + [_failing(path, lacking, *uids) for path, uids in listed.values()]


def _listed(index: Source) -> Iterator[tuple[Path, tuple[str, str]]]:
    """Yield each file that a DICOMDIR lists, with its study's UID and its own. A damaged index yields nothing."""
    with suppress(BadInputError, OSError), index.open() as stream:
        study = ""
        for record in read_dicom(stream).header.get("DirectoryRecordSequence") or ():
            study = text(record, "StudyInstanceUID") or study
            if name := text(record, "ReferencedFileID"):
                uid = text(record, "ReferencedSOPInstanceUIDInFile")
                yield index.path.parent / name.replace("\\", "/").upper(), (study, uid)


def _disc_name(path: Path) -> str:
    # Linux mounts a plain ISO 9660 disc in lower case.
    return path.as_posix().upper()


def _is_index(path: Path) -> bool:
    return path.name.upper() == "DICOMDIR"


def _is_litter(path: Path) -> bool:
    return _is_index(path) or path.name.lower() in _LITTER or path.name.startswith("._")


def _is_disc_extra(source: Source, discs: set[Path]) -> bool:
    if discs.isdisjoint(source.path.parents):
        return False
    start = source.start()
    if start is None:
        # It stays in the list, so that its error is reported.
        return False
    if source.path.suffix.lower() == ".zip":
        return not source.is_zipped_dicom
    return not (looks_like_dicom(start) or source.path.suffix.lower() == ".dcm")
