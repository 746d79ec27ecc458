"""rapidocr's two networks, run directly: one marks where text may be, the other reads a line.

rapidocr's own pipeline drops what it cannot read, which is the text that most needs erasing.
"""

import importlib.util
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime

from cadx.domain.errors import ModelError
from cadx.imaging.picture import Array

_STRIDE = 32
_LINE_HEIGHT, _LINE_WIDTH = 48, 2400
_LOOK_ALIKES = str.maketrans("0l1|×,;’", "OIIIX.:'")

# Older Windows builds trace to the system, and ignore the opt-out in cadx/__init__.py.
onnxruntime.disable_telemetry_events()


@dataclass(frozen=True)
class Reading:
    text: str
    # Of the least certain letter or digit.
    confidence: float
    # The longest stretch that gave no character, in line heights. Letters of an unknown script leave such a gap.
    gap: float


@cache
def _network(task: str) -> Any:
    package = importlib.util.find_spec("rapidocr")
    path = Path((package and package.origin) or "").parent / "models" / f"PP-OCRv6_{task}_small.onnx"
    if not path.is_file():
        raise ModelError(f"rapidocr's model {path.name} is missing, so no text can be read. Install cadx again.")
    options = onnxruntime.SessionOptions()
    # Files are cleaned side by side, a thread each. An arena would keep the largest image's memory for good.
    options.intra_op_num_threads, options.enable_cpu_mem_arena, options.enable_mem_pattern = 1, False, False
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


@cache
def _alphabet() -> list[str]:
    return ["", *_network("rec").get_modelmeta().custom_metadata_map["character"].splitlines(), " "]


def _run(task: str, rgb: Array, width: int, height: int) -> Array:
    shrinking = width < rgb.shape[1]
    resized = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
    planes = resized[..., ::-1].transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
    return np.asarray(_network(task).run(None, {"x": planes})[0][0])


def text_likelihood(rgb: Array, scale: float) -> Array:
    """Rate each pixel from 0 to 1, highest along the middle of a line of text."""
    height, width = rgb.shape[:2]
    sides = (max(1, round(side * scale / _STRIDE)) * _STRIDE for side in (width, height))
    return np.asarray(cv2.resize(_run("det", rgb, *sides)[0], (width, height)))


def read_line(rgb: Array) -> Reading:
    width = min(max(round(_LINE_HEIGHT * rgb.shape[1] / rgb.shape[0]), 16), _LINE_WIDTH)
    steps = _run("rec", rgb, width, _LINE_HEIGHT)
    best, alphabet = steps.argmax(axis=1), _alphabet()
    starts = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
    inked = [step for step in starts if alphabet[best[step]] != " "]
    letters = [step for step in inked if alphabet[best[step]].isalnum()]
    return Reading(
        "".join(alphabet[index] for index in best[starts]).strip(),
        min((float(steps[step].max()) for step in letters or inked), default=0),
        float(np.diff([-1, *inked, len(steps)]).max()) * width / len(steps) / _LINE_HEIGHT,
    )


def read_characters(rgb: Array, squeeze: float = 1) -> list[tuple[str, float]]:
    """Read a line in Latin letters: each character, with the chance that it or one of its look-alikes is right.

    The time goes by the width, so `squeeze` narrows the line first.
    """
    width = min(max(round(squeeze * _LINE_HEIGHT * rgb.shape[1] / rgb.shape[0]), 16), _LINE_WIDTH)
    columns, characters, alike = _latin()
    steps = _run("rec", rgb, width, _LINE_HEIGHT)[:, columns]
    best = steps.argmax(axis=1)
    # A faint space is a space: "10 3 CM" must not become "103 CM".
    best[(best == 0) & (steps[:, -1] > 0.15)] = len(columns) - 1
    # Doubt about where a character begins is no doubt about what it is.
    chances = (steps * alike[best]).sum(axis=1) / np.maximum(1 - steps[:, 0] - steps[:, -1], 1e-3)
    starts = np.flatnonzero(np.diff(best, prepend=-1))
    runs = zip(best[starts], np.maximum.reduceat(chances, starts), strict=True)
    return [(characters[index], float(chance)) for index, chance in runs if index]


@cache
def _latin() -> tuple[list[int], list[str], Array]:
    """The Latin part of the alphabet, from the blank to the space, and which of its characters look alike."""
    columns = [index for index, sign in enumerate(_alphabet()) if sign < "\u0100" or sign == "’"]
    characters = [_alphabet()[index] for index in columns]
    shapes = np.array([unicodedata.normalize("NFD", sign)[:1].translate(_LOOK_ALIKES).upper() for sign in characters])
    alike = shapes[:, None] == shapes
    for pair in ("lL", "ce", "co", "OQ"):
        one, other = map(characters.index, pair)
        alike[one, other] = alike[other, one] = True
    return columns, characters, alike
