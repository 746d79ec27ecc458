"""Decode one frame. GDCM ends its process on some damaged files, so it gets a process of its own."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from pydicom.pixels import get_decoder
from pydicom.uid import UID

from cadx.imaging.picture import Array
from cadx.imaging.syntaxes import PLUGINS


class DecoderError(Exception):
    pass


def decode(syntax: UID, encoded: bytes, options: dict[str, Any]) -> Array:
    return _apart.decode(syntax, encoded, options) if PLUGINS.get(syntax) == "gdcm" else _here(syntax, encoded, options)


def _here(syntax: UID, encoded: bytes, options: dict[str, Any]) -> Array:
    return get_decoder(syntax).as_array(encoded, decoding_plugin=PLUGINS.get(syntax, ""), **options)[0]


class _Apart:
    """A child process that decodes frames.

    Started on first use, and again after a crash. Frames pass through pipes, never the disk.
    """

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def decode(self, *request: object) -> Array:
        with self._lock:
            pipe, command = subprocess.PIPE, [sys.executable, "-P", "-m", __name__]
            child = self._child = self._child or subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            )
            assert child.stdin and child.stdout
            try:
                pickle.dump(request, child.stdin)
                child.stdin.flush()
                pixels: Array | None = pickle.load(child.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                pixels = None
                self._stop()
        if pixels is None:
            raise DecoderError
        return pixels

    def _stop(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(OSError), child:
                child.kill()


def _serve() -> None:
    # GDCM prints complaints, which must not mix with the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        request = pickle.load(sys.stdin.buffer)
        try:
            pixels = _here(*request)
        except Exception:
            pixels = None
        pickle.dump(pixels, answers)
        answers.flush()


_apart = _Apart()

if __name__ == "__main__":
    _serve()
