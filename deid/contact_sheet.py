"""Pages of cleaned images, with what was erased outlined."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from PIL import Image, ImageDraw, ImageFont

from cadx.domain.geometry import Box
from cadx.imaging.picture import Array

_ACROSS, _DOWN = 4, 3
# Large enough to read a name that was missed.
_WIDTH, _HEIGHT, _CAPTION, _GAP = 640, 480, 28, 8
OUTLINE = "#f07a72"


def outlined(frame: Array, boxes: Sequence[Box], size: tuple[int, int]) -> Image.Image:
    picture = Image.fromarray(frame).convert("RGB")
    picture.thumbnail(size)
    scale, draw = picture.width / frame.shape[1], ImageDraw.Draw(picture)
    for box in boxes:
        draw.rectangle([side * scale for side in (box.x, box.y, box.right, box.bottom)], outline=OUTLINE)
    return picture


def pages(pictures: Iterable[tuple[str, Array, Sequence[Box]]]) -> Iterator[Image.Image]:
    """Lay out pages from (caption, cleaned frame, erased boxes)."""
    font, remaining = ImageFont.load_default(16), iter(pictures)
    across, down = _WIDTH + _GAP, _HEIGHT + _CAPTION + _GAP
    while batch := list(itertools.islice(remaining, _ACROSS * _DOWN)):
        page = Image.new("RGB", (across * min(len(batch), _ACROSS), down * -(-len(batch) // _ACROSS)), "#242a31")
        for index, (caption, frame, boxes) in enumerate(batch):
            left, top = index % _ACROSS * across + _GAP // 2, index // _ACROSS * down
            ImageDraw.Draw(page).text((left, top + 6), f"{caption}   {frame.shape[1]}x{frame.shape[0]}", "white", font)
            page.paste(outlined(frame, boxes, (_WIDTH, _HEIGHT)), (left, top + _CAPTION))
        yield page
