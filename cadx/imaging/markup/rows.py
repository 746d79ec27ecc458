"""Find rows of text by their strokes, at a hundredth of the text detector's cost.

The beam blurs tissue sideways, so steep edges from left to right were drawn.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from cadx.domain.geometry import Box
from cadx.imaging.picture import Array

_LOWEST, _HIGHEST = 6, 56
# In grey levels across two pixels: for text on a flat ground, on smooth tissue, and on coarse speckle.
_STEEPNESS = (28, 45, 70, 105, 150)


def sideways_edges(rgb: Array) -> Array:
    """Measure each pixel's edge from left to right, leaving out borders and rules, which are taller than type."""
    padded = cv2.copyMakeBorder(rgb, 0, 0, 1, 1, cv2.BORDER_REPLICATE)
    red, green, blue = cv2.split(cv2.absdiff(padded[:, 2:], padded[:, :-2]))
    edges = cv2.max(cv2.max(red, green), blue)
    rules = cv2.morphologyEx(edges, cv2.MORPH_OPEN, np.ones((_HIGHEST - 11, 1), np.uint8))
    edges[rules > 12] = 0
    return np.asarray(edges)


def text_rows(edges: Array) -> list[Box]:
    """Box each run of words tightly."""
    words: list[Box] = []
    taken = np.zeros(edges.shape, bool)
    # The faintest threshold at which a word stands clear shows the most of it.
    for steepness in _STEEPNESS:
        steep = (edges > steepness).view(np.uint8)
        strokes = cv2.morphologyEx(steep, cv2.MORPH_CLOSE, np.ones((1, 11), np.uint8))
        for contour in cv2.findContours(strokes, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            box = Box(*cv2.boundingRect(contour))
            if not _LOWEST <= box.h <= 3 * _HIGHEST or box.w < 4 or taken[box.slices].mean() > 0.7:
                continue
            if steep[box.slices].mean() > 0.15 and (peak := _quantile(edges[box.slices], 0.94)) > 1.5 * steepness:
                for word in _lines_in(box, edges, peak):
                    if taken[word.slices].mean() < 0.7:
                        words.append(word)
                        taken[word.slices] = True
    return joined(words)


def _lines_in(box: Box, edges: Array, peak: float) -> Iterator[Box]:
    """Cut away the tissue and the JPEG ringing that cling to words, and part the lines that they join."""
    busy = (edges[box.slices] > 0.5 * peak).sum(axis=1)
    rows = (busy > 0.13 * _quantile(busy, 0.8)).astype(int)
    for top, bottom in np.flatnonzero(np.diff(rows, prepend=0, append=0)).reshape(-1, 2).tolist():
        if not _LOWEST <= bottom - top <= _HIGHEST:
            continue
        inked = np.flatnonzero((edges[box.slices][top:bottom] > 0.3 * peak).any(axis=0))
        line = Box.between(int(inked[0]), top, int(inked[-1]) + 1, bottom).moved(box.x, box.y)
        around = edges[line.grown(0, 3).clipped(*edges.shape[::-1]).slices]
        if peak > 3 * min(_quantile(around[0], 0.8), _quantile(around[-1], 0.8)):
            yield line


def _quantile(values: Array, share: float) -> float:
    rank = int(share * values.size)
    return float(np.partition(values, rank, axis=None)[rank])


def joined(words: list[Box]) -> list[Box]:
    """Join the boxes that follow one another in a row."""
    rows: list[Box] = []
    for word in sorted(words):
        for index, row in enumerate(rows):
            shared = min(row.bottom, word.bottom) - max(row.y, word.y)
            low, high = sorted((row.h, word.h))
            if shared > 0.65 * low and high < 2.2 * low and word.x - row.right < 1.5 * high:
                right, bottom = max(row.right, word.right), max(row.bottom, word.bottom)
                rows[index] = Box.between(row.x, min(row.y, word.y), right, bottom)
                break
        else:
            rows.append(word)
    return rows
