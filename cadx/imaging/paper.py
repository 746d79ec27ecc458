"""Open a report that came on paper: a photo, a scan, a PDF, or a DICOM capture of one."""

import io
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cadx.domain import limits
from cadx.domain.errors import BadInputError
from cadx.domain.panels import Placement
from cadx.domain.study import Patient
from cadx.imaging.dicom_file import read_dicom, text
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.file_kinds import START_BYTES, looks_like_dicom
from cadx.imaging.identity import read_patient
from cadx.imaging.picture import Array, Squared
from cadx.imaging.picture_files import PictureFile
from cadx.imaging.quads import flattened, sides, turned

PDF_DPI = 200
# In pixels: one page of a PDF, and all its pages where they are held at once.
_LARGEST_PDF_PAGE, _LARGEST_PDF = 16_000_000, 60_000_000
_LARGEST_PANEL = 1200
# PDFium may be used by one thread at a time.
_PDFIUM = threading.Lock()


class _Pages(Sequence[Array]):
    """Pages that are decoded when they are asked for, since a small file can hold gigabytes of them."""

    def __init__(self, count: int, decode: Callable[[int], Array]) -> None:
        _check_pages(count)
        self._count, self._decode, self._lock = count, lru_cache(maxsize=1)(decode), threading.Lock()

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        with self._lock:
            return self._decode(range(self._count)[index])


@dataclass(frozen=True, eq=False)
class Paper:
    """The pages as displayed, in memory only. Only a DICOM file says whose they are."""

    pages: Sequence[Array]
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
        return read_paper(stream)


def read_paper(stream: BinaryIO) -> Paper:
    if stream.seek(0, io.SEEK_END) > limits.PAPER_BYTES:
        raise BadInputError(f"The file is larger than the limit of {limits.PAPER_BYTES >> 20} MB for a paper report.")
    stream.seek(0)
    content = stream.read()
    if not looks_like_dicom(content[:START_BYTES]):
        if content[:1024].lstrip().startswith(b"%PDF"):
            return Paper(_pages_of_pdf(content))
        photos = PictureFile(io.BytesIO(content))
        return Paper(_Pages(len(photos.pages), photos.page))
    file = read_dicom(io.BytesIO(content))
    if text(file.header, "MIMETypeOfEncapsulatedDocument").lower() == "application/pdf":
        return Paper(_pages_of_pdf(file.header.get("EncapsulatedDocument") or b""), read_patient(file.header))
    picture = Squared(DicomPicture(file))
    return Paper(_Pages(picture.frames, picture.frame), read_patient(file.header))


def pdf_pages(source: Path | bytes, dpi: float = PDF_DPI) -> list[Array]:
    """Render every page, at a lower resolution if they would be too large together."""
    with _opened_pdf(source) as document:
        largest = min(_LARGEST_PDF_PAGE, _LARGEST_PDF // max(1, len(document)))
        return [_rendered(page, dpi, largest) for page in document]


def _pages_of_pdf(content: bytes) -> _Pages:
    with _opened_pdf(content) as document:
        return _Pages(len(document), partial(_page_of_pdf, content))


def _page_of_pdf(content: bytes, index: int) -> Array:
    with _opened_pdf(content) as document:
        return _rendered(document[index], PDF_DPI, _LARGEST_PDF_PAGE)


def _rendered(page: Any, dpi: float, largest: int) -> Array:
    import pypdfium2

    # PDFium unpacks a page's pictures whole, however small they are drawn, and keeps them until the page is closed.
    with closing(page):
        pictures = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
        if sum(math.prod(picture.get_px_size()) for picture in pictures) > limits.FRAME_PIXELS:
            raise BadInputError(f"A page's pictures are past the limit of {limits.FRAME_PIXELS // 10**6} megapixels.")
        zoom = min(dpi / 72, math.sqrt(largest / max(1, math.prod(page.get_size()))))
        with closing(page.render(zoom, rev_byteorder=True)) as bitmap:
            return np.array(bitmap.to_numpy()[..., :3])


def _check_pages(count: int) -> None:
    if count > limits.PAGES:
        raise BadInputError(f"The file is past the limit of {limits.PAGES} pages.")


def pdf_text(source: Path | bytes) -> str:
    with _opened_pdf(source) as document:
        return "\n\n".join(page.get_textpage().get_text_bounded() for page in document)


@contextmanager
def _opened_pdf(source: Path | bytes) -> Iterator[Any]:
    import pypdfium2

    try:
        with _PDFIUM, pypdfium2.PdfDocument(source) as document:
            _check_pages(len(document))
            yield document
    except (pypdfium2.PdfiumError, ValueError):
        raise BadInputError("The PDF is damaged, empty or locked with a password.") from None
