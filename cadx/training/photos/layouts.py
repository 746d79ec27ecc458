"""Where a simulated report puts its pictures. A cell is left, top, width and height, as shares of the picture area."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

Cell = tuple[float, float, float, float]
Layout = Callable[[int, Generator], list[Cell]]


def _rows(count: int, columns: int) -> list[Cell]:
    rows = math.ceil(count / columns)
    return [(i % columns / columns, i // columns / rows, 1 / columns, 1 / rows) for i in range(count)]


def _within(cells: list[Cell], left: float, top: float, width: float, height: float) -> list[Cell]:
    return [(left + x * width, top + y * height, w * width, h * height) for x, y, w, h in cells]


def grid(count: int, rng: Generator) -> list[Cell]:
    return _rows(count, min(count, int(rng.integers(2, 4))))


def strip(count: int, rng: Generator) -> list[Cell]:
    return _within(_rows(count, min(count, 4)), 0, rng.uniform(0, 0.4), 1, 0.6)


def margin_column(count: int, rng: Generator) -> list[Cell]:
    width = 0.45 if count <= 4 else 0.65
    return _within(_rows(count, 1 if count <= 4 else 2), rng.choice([0, 1 - width]), 0, width, 1)


def scattered(count: int, rng: Generator) -> list[Cell]:
    cells = _rows(9, 3) if count > 4 else _rows(4, 2)
    sizes = rng.uniform(0.7, 1, count)
    spots = [(rng.uniform(0, 1 - size), rng.uniform(0, 1 - size), size, size) for size in sizes]
    return [_within([spot], *cells[i])[0] for spot, i in zip(spots, rng.permutation(len(cells)), strict=False)]


def bricks(count: int, rng: Generator) -> list[Cell]:
    """Every other row is shifted by half a cell."""
    columns = 2 if count <= 6 else 3
    shift, first = 0.5 / (columns + 0.5), rng.integers(2)
    cells = _within(_rows(count, columns), 0, 0, 1 - shift, 1)
    return [(x + shift * ((i // columns + first) % 2), y, w, h) for i, (x, y, w, h) in enumerate(cells)]


def lead_picture(count: int, rng: Generator) -> list[Cell]:
    """One large picture above the small ones."""
    share = 0.55 if count <= 4 else 0.4
    small = _within(_rows(count - 1, 3 if count <= 7 else 4), 0, share, 1, 1 - share)
    return [(rng.uniform(0, 0.4), 0, 0.6, share), *small]


def two_blocks(count: int, rng: Generator) -> list[Cell]:
    """One breast above the text and the other below."""
    upper, height = (count + 1) // 2, rng.uniform(0.32, 0.42)
    cells = _rows(upper, max(2, upper))
    return _within(cells, 0, 0, 1, height) + _within(cells[: count - upper], 0, 1 - height, 1, height)


def zigzag(count: int, rng: Generator) -> list[Cell]:
    """Left and right in turn, each half a cell below the last."""
    height, first = 2 / (max(count, 2) + 1), rng.integers(2)
    return [(0.5 * ((i + first) % 2), i * height / 2, 0.5, height) for i in np.arange(count).tolist()]


TRAINING: tuple[Layout, ...] = (grid, grid, strip, margin_column, scattered)
# Only the reported figures use these.
HELD_OUT: tuple[Layout, ...] = (bricks, lead_picture, two_blocks, zigzag)
