"""De-identify a file or a tree of files, side by side, picking up where an earlier run stopped."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cadx.deid.cleaning import Cleaning
from cadx.deid.profile import Options
from cadx.deid.pseudonyms import Pseudonyms
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.durable import remove_unfinished, whole_file
from cadx.imaging.dicom_file import read_dicom, text
from cadx.imaging.folders import files_under

T = TypeVar("T")
R = TypeVar("R")
_MOST_WORKERS = 8


@dataclass(frozen=True)
class Outcome:
    source: Path
    # None for a file that was set aside, and then the reason says why.
    written: Path | None
    reason: str | None = None
    # False when an earlier run had written it.
    new: bool = False
    erased: tuple[Box, ...] = ()
    texts: tuple[str, ...] = ()


def deidentify(
    source: Path, destination: Path, key: bytes, options: Options | None = None, progress: Progress | None = None
) -> Iterator[Outcome]:
    """De-identify each file under `source`, and yield the outcomes in order. The same key gives the same pseudonyms."""
    if not source.exists():
        raise BadInputError(f"{source} does not exist.")
    if destination.resolve().is_relative_to(source.resolve()):
        raise BadInputError("The destination lies inside the source, which is never changed. Choose another folder.")
    if destination.exists() and not destination.is_dir():
        raise BadInputError(f"{destination} is a file. The destination is a folder.")
    if len(key) < 16:
        raise BadInputError("The key needs at least 16 random bytes.")
    paths = files_under([source])
    if not paths:
        raise BadInputError(f"{source} holds no files.")
    destination.mkdir(parents=True, exist_ok=True)
    remove_unfinished(destination)
    pseudonyms, chosen, watcher = Pseudonyms(key), options or Options(), progress or Progress()
    return side_by_side(
        lambda path: _one(path, destination, pseudonyms, chosen, watcher), watcher.track("De-identifying", paths)
    )


def _one(path: Path, destination: Path, pseudonyms: Pseudonyms, options: Options, progress: Progress) -> Outcome:
    try:
        stream = path.open("rb")
    except OSError as error:
        return Outcome(path, None, f"The file cannot be read: {error.strerror}.")
    try:
        with stream:
            file = read_dicom(stream)
            cleaning = Cleaning(file, pseudonyms, options)
            # Named by content, since different files do share a UID.
            stream.seek(0)
            name = pseudonyms.code("file", hashlib.file_digest(stream, "sha256").hexdigest())
            study = pseudonyms.code("study", text(file.header, "StudyInstanceUID"))
            target = destination / text(cleaning.header, "PatientID") / study / f"{name}.dcm"
            if _method_of(target) == text(cleaning.header, "DeidentificationMethod"):
                return Outcome(path, target, texts=tuple(cleaning.texts))
            boxes = cleaning.find_text(progress)
            with whole_file(target, mode=0o666) as output:
                cleaning.write(output, boxes, progress)
    except BadInputError as error:
        return Outcome(path, None, str(error))
    return Outcome(path, target, new=True, erased=boxes, texts=tuple(cleaning.texts))


def _method_of(path: Path) -> str | None:
    """Read how an earlier run de-identified a file, or return None if the file is absent or damaged."""
    try:
        with path.open("rb") as stream:
            return text(read_dicom(stream).header, "DeidentificationMethod")
    except (FileNotFoundError, BadInputError):
        return None


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Do the work on threads and yield the results in order. Only a few are under way at once, to bound memory."""
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    pool, pending = ThreadPoolExecutor(workers), deque[Future[R]]()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
