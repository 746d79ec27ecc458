"""Tell from a header whether an image is plain B-mode ultrasound of the breast."""

import re
import unicodedata
from contextlib import suppress

from pydicom import Dataset
from pydicom.charset import convert_encodings

from cadx.imaging.dicom_file import number, text

_SPATIAL_2D, _COLOUR_FLOW = 1, 2
# The bits of Image Type's fourth value, which is written in hexadecimal. Some scanners put a word there, such as 2D.
_SPECTRAL_BITS, _COLOUR_BITS = 0x0004 | 0x0008, 0x0010 | 0x0020 | 0x0100
_MODE_BITS = re.compile(r"0[0-9A-F]{3}|[0-9]{1,4}", re.IGNORECASE)

# Words are in capitals and without accents. These may stand anywhere in a word, and those below must be a whole one.
_STEMS = (
    "BREAST MAMM MAMAR MAMELON MAMIL BRUST BORST BRYST BROST RINTA RINNA PIERS SUTEK SUTKA DOJK PAYUDARA "
    "МОЛОЧН ГРУД МАММ ΜΑΣΤ 乳 유방 ثدي سینه پستان เตานม NIPPLE AREOL QUADRANT "
    "AXIL AISSELLE ACHSEL ASCELL OKSEL ПОДМЫШ 腋 액와 LYMPH CHEST THORAX TORAX TORACE "
    "SMALLPART SOFTTISSUE SUPERFICIAL WEICHTEIL PARTESBLANDAS PARTESMOLES PARTIESMOLLES PARTIMOLLI UNKNOWN OTHER"
)
_WORDS = "MAMA MAMAS SEIN SEINS SENO SENOS SENI SEIO SEIOS PECHO MEME MEMELER PRS PRSA PRSU EMLO SAN SANI SMP VU שד"
# Breast, right, left, both, nipple, axilla and axillary region, in SNOMED CT. In SNOMED RT the breast is all of T-04.
_CODES = re.compile(r"76752008|73056007|80248007|63762007|24142002|91470000|34797008|T-04\w{3}|T-D81\w\w")
_SNOMED = ("SCT", "SRT", "SNM3")


def unsuitable_by_header(header: Dataset) -> str | None:
    modality = text(header, "Modality")
    # Secondary captures of ultrasound are often filed as "other", so the pixels decide those.
    if modality not in ("US", "OT", "SC", ""):
        return f"The modality is {modality}, not ultrasound."
    if body_part := _other_body_part(header):
        return f"The body part is {body_part.lower()}, not the breast."
    if re.search(r"ELAST|STRAIN|SHEAR", text(header, "ImageType")):
        return "This is elastography. The AI reads plain B-mode only."
    if is_doppler(header):
        kind = "colour" if _is_colour_doppler(header) else "spectral"
        return f"This is {kind} Doppler. The AI reads plain B-mode only."
    return None


def is_doppler(header: Dataset) -> bool:
    return _is_colour_doppler(header) or bool(_mode_bits(header) & _SPECTRAL_BITS)


def _is_colour_doppler(header: Dataset) -> bool:
    return bool(_mode_bits(header) & _COLOUR_BITS) or any(
        (number(item, "RegionSpatialFormat"), number(item, "RegionDataType")) == (_SPATIAL_2D, _COLOUR_FLOW)
        for item in header.get("SequenceOfUltrasoundRegions") or ()
    )


def _mode_bits(header: Dataset) -> int:
    fourth = "".join(text(header, "ImageType").split("\\")[3:4]).strip()
    return int(fourth, 16) if _MODE_BITS.fullmatch(fourth) else 0


def _other_body_part(header: Dataset) -> str | None:
    """Name the body part, unless the header names none or any of its words or codes can mean the breast."""
    items = header.get("AnatomicRegionSequence") or ()
    if any(_CODES.fullmatch(text(item, "CodeValue")) for item in items):
        return None
    stated, meanings = _body_part(header), [text(item, "CodeMeaning") for item in items]
    if any(map(_may_be_breast, [stated, *meanings])):
        return None
    # A site's own code may mean anything.
    coded = (text(item, "CodeMeaning") for item in items if text(item, "CodingSchemeDesignator") in _SNOMED)
    return stated or next(coded, None)


def _body_part(header: Dataset) -> str:
    """Read Body Part Examined, which should be ASCII, in the character set that the scanner wrote it in."""
    stated = text(header, "BodyPartExamined")
    with suppress(UnicodeError, LookupError):
        encoding = convert_encodings(text(header, "SpecificCharacterSet").split("\\"))[-1]
        return stated.encode("latin-1").decode(encoding)
    return stated


def _may_be_breast(name: str) -> bool:
    words = re.findall(r"[^\W\d_]+", _plain(name))
    joined = "".join(words)
    return any(stem in joined for stem in _plain(_STEMS).split()) or not set(words).isdisjoint(_WORDS.split())


def _plain(words: str) -> str:
    return "".join(sign for sign in unicodedata.normalize("NFKD", words.upper()) if not unicodedata.combining(sign))
