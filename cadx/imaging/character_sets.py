"""Read a header's text in the character set that the site has named, where its own word cannot be believed."""

from pydicom import Dataset
from pydicom.charset import convert_encodings

from cadx.imaging.dicom_file import is_sequence, text

# What a scanner writes when it knows no better, whatever its text is really in.
_UNTRUSTED = ("", "ISO_IR 6", "ISO_IR 100")
_NAME = 0x00100010


def in_character_set(header: Dataset, character_set: str | None) -> Dataset:
    """Change how a header is decoded, and return it. Call this before any of its text is read."""
    if character_set in (None, "default") or text(header, "SpecificCharacterSet") not in _UNTRUSTED:
        return header
    terms = str(character_set).split("\\")
    encodings = convert_encodings(terms)
    name = header.get_item(_NAME, keep_deferred=True)
    try:
        # A disc from abroad may mean its Latin-1.
        if name and isinstance(name.value, bytes) and len(encodings) == 1:
            name.value.decode(encodings[0])
    except UnicodeDecodeError:
        return header
    header.SpecificCharacterSet = terms
    _decode_as(header, encodings)
    return header


def _decode_as(header: Dataset, encodings: list[str]) -> None:
    implicit, little = header.original_encoding
    header.set_original_encoding(implicit, little, encodings)
    for tag in list(header.keys()):
        if not tag.is_private and is_sequence(header, tag):
            for item in header[tag].value:
                if "SpecificCharacterSet" not in item:
                    _decode_as(item, encodings)
