"""Open a report that came on paper: a photo, a scan, a PDF, or a DICOM capture of one."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cadx.domain.errors import BadInputError
from cadx.domain.panels import Placement
from cadx.domain.study import Patient
from cadx.imaging.dicom_file import looks_like_dicom, read_dicom, text
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.files import check_pages, read_photos
from cadx.imaging.identity import read_patient
from cadx.imaging.picture import Array
from cadx.imaging.quads import flattened, sides, turned

PDF_DPI = 200
_LARGEST_PDF_PAGE = 16_000_000
_LARGEST_PANEL = 1200
# PDFium may be used by one thread at a time.
_PDFIUM = threading.Lock()


@dataclass(frozen=True, eq=False)
class Paper:
    """The pages as displayed, in memory only. Only a DICOM file says whose they are."""

    pages: list[Array]
    patient: Patient | None = None

    def page_of(self, placement: Placement) -> Array:
        if placement.page > len(self.pages):
            raise BadInputError(f"There is no page {placement.page}: the file has {len(self.pages)}.")
        page = self.pages[placement.page - 1]
        if any(x > page.shape[1] or y > page.shape[0] for x, y in placement.corners):
            raise BadInputError(f"A corner lies outside the photo, which is {page.shape[1]}×{page.shape[0]} pixels.")
        return page

    def upright(self, placement: Placement) -> Array:
        """The panel, seen straight on."""
        return flattened(self.page_of(placement), upright_quad(placement), *upright_size(placement))


def upright_quad(placement: Placement) -> Array:
    return turned(np.array(placement.corners, np.float32), placement.rotation)


def upright_size(placement: Placement) -> tuple[int, int]:
    width, height = sides(upright_quad(placement))
    zoom = min(1, _LARGEST_PANEL / max(width, height))
    return max(1, round(width * zoom)), max(1, round(height * zoom))


def open_paper(path: Path) -> Paper:
    with path.open("rb") as stream:
        start = stream.read(1024)
        stream.seek(0)
        if not looks_like_dicom(start):
            return Paper(pdf_pages(path) if start.lstrip().startswith(b"%PDF") else read_photos(stream))
        file = read_dicom(stream)
        if text(file.header, "MIMETypeOfEncapsulatedDocument").lower() == "application/pdf":
            return Paper(pdf_pages(file.header.get("EncapsulatedDocument") or b""), read_patient(file.header))
        picture = DicomPicture(file)
        check_pages(picture.frames, picture.frames * picture.width * picture.height)
        return Paper([frame for _, frame in picture.stream()], read_patient(file.header))


def pdf_pages(source: Path | bytes, dpi: float = PDF_DPI) -> list[Array]:
    with _opened_pdf(source) as document:
        pages = []
        for page in document:
            zoom = min(dpi / 72, math.sqrt(_LARGEST_PDF_PAGE / max(1, math.prod(page.get_size()))))
            pages.append(np.array(page.render(zoom).to_pil().convert("RGB")))
        return pages


def pdf_text(source: Path | bytes) -> str:
    with _opened_pdf(source) as document:
        return "\n\n".join(page.get_textpage().get_text_bounded() for page in document)


@contextmanager
def _opened_pdf(source: Path | bytes) -> Iterator[Any]:
    import pypdfium2

    try:
        with _PDFIUM, pypdfium2.PdfDocument(source) as document:
            check_pages(len(document), 0)
            yield document
    except (pypdfium2.PdfiumError, ValueError):
        raise BadInputError("The PDF is damaged, empty or locked with a password.") from None
