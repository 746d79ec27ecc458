"""Keep the parser of a DICOM header within the limits, whatever lengths and counts the file claims."""

from typing import BinaryIO

from cadx.domain import limits
from cadx.domain.errors import BadInputError

_ITEM_TAGS = (b"\xfe\xff\x00\xe0", b"\xff\xfe\xe0\x00")
# The length of a tag with its value's length. The parser takes that many zeros for an empty item.
_ELEMENT_START = 8
_PIXEL_DATA = b"\xe0\x7f\x10\x00"
# Past this many items, those still to come are counted in the next bytes, which is far quicker than parsing them.
_MANY_ITEMS, _AHEAD = 1000, 2**23


class DeflatedError(Exception):
    """pydicom asked for the whole rest of the file, which it does only to inflate it."""


class Allowance:
    """What one header may still take. An item costs a hundred times more in memory than in the file."""

    def __init__(self) -> None:
        self._bytes, self._items, self._elements = limits.HEADER_BYTES, limits.HEADER_ITEMS, limits.HEADER_ELEMENTS

    def take_bytes(self, count: int) -> None:
        self._bytes -= count
        if self._bytes < 0:
            raise BadInputError(f"The DICOM header claims more than the limit of {limits.HEADER_BYTES >> 20} MB.")

    def take(self, items: int, elements: int) -> None:
        self._items -= items
        self._elements -= elements
        self.expect(0)

    def expect(self, items: int) -> None:
        if self._items < items or self._elements < 0:
            raise BadInputError(
                f"The DICOM header is past the limit of {limits.HEADER_ITEMS:,} sequence items "
                f"or {limits.HEADER_ELEMENTS:,} attributes."
            )


class Bounded:
    """A stream for the parser, which charges what is read to an allowance."""

    def __init__(self, stream: BinaryIO, allowance: Allowance) -> None:
        self.seek, self.tell, self._read, self._allowance = stream.seek, stream.tell, stream.read, allowance
        self._items = 0

    def read(self, count: int = -1) -> bytes:
        if count < 0:
            raise DeflatedError
        self._allowance.take_bytes(count)
        data = self._read(count)
        if count == _ELEMENT_START:
            is_item = data.startswith(_ITEM_TAGS) or not any(data)
            self._allowance.take(is_item, 1)
            self._items += is_item
            if is_item and self._items == _MANY_ITEMS:
                self._look_ahead()
        # The parser looks ahead by at most a preamble, or by one block in search of a delimiter.
        elif len(data) < count and count not in (6, 128, 8192):
            raise BadInputError("The file is truncated: it ends inside its header.")
        return data

    def _look_ahead(self) -> None:
        position = self.tell()
        header, _, _ = self._read(_AHEAD).partition(_PIXEL_DATA)
        self.seek(position)
        self._allowance.expect(items_in(header))


def items_in(value: bytes) -> int:
    """Count the items in a sequence that has not been parsed, nested ones too."""
    return sum(map(value.count, _ITEM_TAGS))
