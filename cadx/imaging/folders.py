"""List the files that a user means by a set of paths."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pydicom.filereader import read_partial

from cadx.domain.errors import BadInputError
from cadx.imaging.dicom_file import looks_like_dicom, read_dicom, text

_LITTER = {"thumbs.db", "desktop.ini", ".ds_store"}


def files_under(paths: Iterable[Path]) -> list[Path]:
    """List the files at or under the paths.

    Folders are walked in order. A DICOMDIR stands for its disc, whose files are walked: indexes are often stale.
    """
    files: list[Path] = []
    for path in paths:
        folder = path.parent if is_dicomdir(path) and path.exists() else path
        if not folder.is_dir():
            files.append(path)
            continue
        # A disc also carries a viewer and its manuals.
        is_disc = any(map(is_dicomdir, folder.iterdir()))
        listed = {name for name, _ in _listed(folder)}
        files += [
            file
            for file in sorted(folder.rglob("*"))
            if file.is_file()
            and not _is_litter(file)
            and (not is_disc or _disc_name(file, folder) in listed or _is_dicom(file))
        ]
    return list(dict.fromkeys(files))


def is_dicomdir(path: Path) -> bool:
    return path.name.upper() == "DICOMDIR"


def missing_from_discs(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Each file that a DICOMDIR lists but the disc lacks, with its study's UID."""
    for folder in (path.parent if is_dicomdir(path) else path for path in paths):
        if folder.is_dir() and (listed := list(_listed(folder))):
            present = {_disc_name(file, folder) for file in folder.rglob("*")}
            yield from ((folder / name, study) for name, study in listed if name not in present)


def study_uid_of(path: Path) -> str:
    """Read the Study Instance UID from the first megabyte of a file that cannot be read whole."""
    with suppress(Exception), path.open("rb") as stream:
        start = read_partial(io.BytesIO(stream.read(2**20)), lambda tag, *_: tag > 0x0020000D, force=True)
        return text(start, "StudyInstanceUID")
    return ""


def _listed(folder: Path) -> Iterator[tuple[str, str]]:
    """Yield each file that a folder's DICOMDIR lists, with its study's UID. A damaged index yields nothing."""
    for index in filter(is_dicomdir, folder.iterdir()):
        with suppress(BadInputError, OSError), index.open("rb") as stream:
            study = ""
            for record in read_dicom(stream).header.get("DirectoryRecordSequence") or ():
                study = text(record, "StudyInstanceUID") or study
                if name := text(record, "ReferencedFileID"):
                    yield name.replace("\\", "/").upper(), study


def _disc_name(file: Path, folder: Path) -> str:
    # Linux mounts a plain ISO 9660 disc in lower case.
    return file.relative_to(folder).as_posix().upper()


def _is_litter(file: Path) -> bool:
    return is_dicomdir(file) or file.name.lower() in _LITTER or file.name.startswith("._")


def _is_dicom(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as stream:
        return looks_like_dicom(stream.read(132))
    # An unreadable file is kept in the list, so that its error is reported.
    return True
