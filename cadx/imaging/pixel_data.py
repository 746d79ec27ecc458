"""Hold a file's pixel data against its header."""

from cadx.imaging.dicom_file import DicomFile
from cadx.imaging.syntaxes import undecodable


def why_unshown(file: DicomFile) -> str | None:
    return undecodable(file.syntax) if file.parts else None
