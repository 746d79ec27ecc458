"""Run an exported network."""

import os

import numpy as np
import onnxruntime

from cadx.models.preprocess import Array

# The networks are small: past this many threads they wait on each other.
_MOST_THREADS = 4

# Older Windows builds trace to the system, and ignore the opt-out in cadx/__init__.py.
onnxruntime.disable_telemetry_events()


class Network:
    """Takes a batch of grey squares in 0..1, or of their patches. Safe to call from several threads."""

    def __init__(self, content: bytes, threads: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or min(_MOST_THREADS, os.cpu_count() or 1)
        options.log_severity_level = 3
        # A spinning pool takes the cores from the next network and from the window.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Without this, the finder's 8-bit sums overflow on processors that lack VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        (self._input,) = self._session.get_inputs()

    @property
    def size(self) -> int:
        """The side of the squares that it takes."""
        return int(self._input.shape[1])

    def run(self, batch: Array) -> list[Array]:
        return list(self._session.run(None, {self._input.name: np.ascontiguousarray(batch, np.float32)}))


def probe_input(size: int) -> Array:
    """A dark oval in striped tissue, the same on every machine. A card records its network's answer to it."""
    down, across = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    tissue = 0.55 + 0.2 * np.sin(23 * down + 3 * np.sin(5 * across)) + 0.1 * np.sin(97 * down) * np.sin(41 * across)
    oval = 1 / (1 + np.exp(-25 * (np.hypot(across / 0.55, down / 0.35) - 1)))
    return np.asarray(tissue * (0.15 + 0.85 * oval), np.float32)[None, ..., None]
