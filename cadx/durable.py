"""Write a file so that it is either whole or absent, even across a power cut."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from cadx.domain.errors import ConflictError

PARTIAL = ".partial"
_LOCK = ".cadx-lock"


@contextmanager
def whole_file(path: Path, *, replace: bool = True, mode: int = 0o600) -> Iterator[BinaryIO]:
    """Open a file to write, which takes its name only once it is complete and on disk.

    Without `replace`, raises FileExistsError rather than touch a file that is there, however close the race.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with _named_when_whole(path, replace, mode) as file:
        yield file
    _flush_folder(path.parent)


def write_together(folder: Path, contents: Mapping[str, Iterable[bytes]], mode: int) -> None:
    """Write files by name, each as `whole_file` does. All are written before any is flushed, which is quicker."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for name, blocks in contents.items():
            stack.enter_context(_named_when_whole(folder / name, True, mode)).writelines(blocks)
    _flush_folder(folder)


@contextmanager
def _named_when_whole(path: Path, replace: bool, mode: int) -> Iterator[BinaryIO]:
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL}")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if replace:
            partial.replace(path)
        elif os.name == "nt":
            partial.rename(path)
        else:
            os.link(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _flush_folder(folder: Path) -> None:
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Keep other runs of cadx out of a folder, which is made if need be. The system frees it if this run is killed."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise ConflictError(f"Another run of cadx is writing to {folder}. Wait for it to end.") from None
    try:
        yield
    finally:
        # While it is still held. Windows refuses that, and the release removes it there.
        with suppress(OSError):
            (folder / _LOCK).unlink()
        lock.release()


def remove_unfinished(folder: Path) -> None:
    """Delete what killed writers left under a folder, and no other program's partial files."""
    # Export folders of release 0.1.0 hold the second form.
    for pattern in (f".{'[0-9a-f]' * 16}{PARTIAL}", "*.cadx-part"):
        for path in folder.rglob(pattern):
            path.unlink()
