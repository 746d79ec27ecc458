"""Tell by its first bytes what a file is, so that one which is not DICOM is refused by its own name."""

import re

START_BYTES = 132

_BARE_DICOM = re.compile(rb"(DICM)?\x02\0[\0-\x10]\0|\x08\0.\0|\0\x08\0.[A-Z]{2}", re.DOTALL)
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_HEIC = rb"....ftyp(heic|heix|mif1|msf1|hevc)"
_RATED = "Only `cadx analyse` takes it."
_RATED_OR_PHOTO = f"{_RATED} A photo of a report goes on the Photo page."
_UNPACK = "Unpack it first."
# The first that matches counts.
_KINDS = (
    (rb"\x89PNG", "a PNG picture", _RATED_OR_PHOTO),
    (rb"\xff\xd8\xff", "a JPEG picture", _RATED_OR_PHOTO),
    (rb"II[*+]\0|MM\0[*+]", "a TIFF picture", _RATED_OR_PHOTO),
    (rb"BM....\0\0\0\0", "a BMP picture", _RATED_OR_PHOTO),
    (_HEIC, "a HEIC picture", "Convert it to JPEG for the Photo page."),
    (rb"....(ftyp|moov|mdat)", "an MP4 or MOV video", _RATED),
    (rb"RIFF....AVI ", "an AVI video", _RATED),
    (rb"\0\0\x01[\xb3\xba]", "an MPEG video", _RATED),
    (rb"%PDF", "a PDF", "The Photo page and `cadx analyse --photo` read the pictures of a report."),
    (rb"7z\xbc\xaf", "a 7z archive", _UNPACK),
    (rb"Rar!", "a RAR archive", _UNPACK),
    (rb"\x1f\x8b\x08", "a gzip archive", _UNPACK),
)


def looks_like_dicom(start: bytes) -> bool:
    """Old scanners leave out the preamble, and begin with the file meta's group 0002 or the data set's group 0008."""
    return start[128:132] == b"DICM" or _BARE_DICOM.match(start) is not None


def is_zip(start: bytes) -> bool:
    return start.startswith(_ZIP) and not looks_like_dicom(start)


def is_heic(start: bytes) -> bool:
    return re.match(_HEIC, start, re.DOTALL) is not None


def why_not_dicom(start: bytes) -> str:
    """Say what a file is instead, and what takes it."""
    for signature, kind, advice in _KINDS:
        if re.match(signature, start, re.DOTALL):
            return f"This is not a DICOM file but {kind}. {advice}"
    return "This is not a DICOM file." if start else "The file is empty."
