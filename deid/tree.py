"""De-identify a file or a tree of files, side by side, picking up where an earlier run stopped."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar

from cadx import __version__
from cadx.deid.checksums import is_intact, write_with_checksum
from cadx.deid.cleaning import Cleaning
from cadx.deid.destination import Destination
from cadx.deid.file_times import undate_file
from cadx.deid.profile import Options
from cadx.deid.pseudonyms import Pseudonyms
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.durable import sole_writer, whole_file
from cadx.imaging.dicom_file import read_dicom, text
from cadx.imaging.folders import Source, root_of, sources_under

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
    source: str | os.PathLike[str],
    destination: str | os.PathLike[str],
    key: bytes,
    options: Options | None = None,
    progress: Progress | None = None,
) -> Iterator[Outcome]:
    """De-identify each file under `source`, and yield the outcomes in order. The same key gives the same pseudonyms."""
    if not (os.fspath(source) and os.fspath(destination)):
        raise BadInputError("The source or the destination is empty. Name both.")
    if len(key) < 16:
        raise BadInputError("The key needs at least 16 random bytes.")
    sources = _sources(Path(source), Path(destination))
    return _run(sources, Path(destination), Pseudonyms(key), options or Options(), progress or Progress())


def _sources(source: Path, destination: Path) -> list[Source]:
    if not source.exists():
        raise BadInputError(f"{source} does not exist.")
    if destination.resolve().is_relative_to(root_of(source).resolve()):
        raise BadInputError("The destination lies inside the source, which is never changed. Choose another folder.")
    if destination.exists() and not destination.is_dir():
        raise BadInputError(f"{destination} is a file. The destination is a folder.")
    if not (sources := sources_under([source])):
        raise BadInputError(f"{source} holds no files.")
    return sources


def _run(
    sources: list[Source], folder: Path, pseudonyms: Pseudonyms, options: Options, progress: Progress
) -> Iterator[Outcome]:
    with sole_writer(folder):
        destination = Destination(folder)
        destination.prepare(sources, options.pixels, progress)
        try:
            yield from side_by_side(
                lambda source: _one(source, destination, pseudonyms, options, progress),
                progress.track("De-identifying", sources),
            )
        finally:
            destination.tidy_folders()


def _one(
    source: Source, destination: Destination, pseudonyms: Pseudonyms, options: Options, progress: Progress
) -> Outcome:
    name = ""
    try:
        with _unreadable_as_error():
            stream = source.open()
        with stream:
            with _unreadable_as_error():
                file = read_dicom(stream)
                # Named by content, since different files do share a UID.
                name = pseudonyms.code("file", _digest(stream))
            cleaning = Cleaning(file, pseudonyms, options)
            study = pseudonyms.code("study", text(file.header, "StudyInstanceUID"))
            target = destination.path(text(cleaning.header, "PatientID"), study, name)
            destination.remove_copies(name, but=target)
            # A file counts as done only if this release wrote it, with these options.
            key = pseudonyms.digest("checksum", name, __version__, repr(options))
            if is_intact(target, key):
                return Outcome(source.path, target, texts=tuple(cleaning.texts))
            boxes = cleaning.find_text(progress)
            with whole_file(target, mode=0o666) as output:
                checksum = write_with_checksum(output, cleaning.blocks(boxes, progress), key)
            undate_file(target, checksum)
    except BadInputError as error:
        destination.remove_copies(name)
        return Outcome(source.path, None, str(error))
    return Outcome(source.path, target, new=True, erased=boxes, texts=tuple(cleaning.texts))


def _digest(stream: BinaryIO) -> str:
    digest = hashlib.sha256()
    stream.seek(0)
    while block := stream.read(2**20):
        digest.update(block)
    return digest.hexdigest()


@contextmanager
def _unreadable_as_error() -> Iterator[None]:
    """Set aside a source that cannot be read. A destination that cannot be written stops the run instead."""
    try:
        yield
    except OSError as error:
        raise BadInputError(f"The file cannot be read: {error.strerror}.") from None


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
