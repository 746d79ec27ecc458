"""Cut a picture into the patches that the finder reads, and lay its answers out again."""

import numpy as np

from cadx.models.preprocess import Array

PATCH = 14
# The finder answers with this many mask values a side for each patch, then with the patch's evidence of malignancy.
MASK_CELL = 7
MASK, EVIDENCE = slice(0, MASK_CELL**2), MASK_CELL**2
# Positions are learned on a square grid with this many points a side.
POSITIONS = 16
WIDTH = PATCH**2 + POSITIONS**2
# About how many patches a whole scan and a close-up are cut into.
WHOLE, CLOSE_UP = 256, 81


def grid_of(width: float, height: float, patches: int) -> tuple[int, int]:
    """The columns and rows that keep a window's shape, so that a lesion is not squeezed."""
    rows = int(np.clip(round(np.sqrt(patches * height / width)), 2, patches // 2))
    return round(patches / rows), rows


def cells(picture: Array, side: int) -> Array:
    """One row for each square of that side, in reading order."""
    rows, columns = picture.shape[0] // side, picture.shape[1] // side
    return picture.reshape(rows, side, columns, side).transpose(0, 2, 1, 3).reshape(rows * columns, side * side)


def laid_out(values: Array, columns: int, side: int) -> Array:
    """The picture that `cells` was given."""
    return values.reshape(-1, columns, side, side).transpose(0, 2, 1, 3).reshape(-1, columns * side)


def as_patches(view: Array) -> Array:
    """Each patch's pixels, then its position as bilinear weights on the learned grid. So any shape of view fits."""
    down, across = (_between_positions(length // PATCH) for length in view.shape)
    return np.hstack([cells(view, PATCH), np.kron(down, across)]).astype(np.float32)


def _between_positions(count: int) -> Array:
    places = np.clip((np.arange(count) + 0.5) * POSITIONS / count - 0.5, 0, POSITIONS - 1)
    return np.asarray(np.maximum(0, 1 - np.abs(places[:, None] - np.arange(POSITIONS))), np.float32)
