import math
import os
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pypdfium2
import pytest

from cadx.domain.lesion import Lesion
from cadx.domain.study import Patient
from cadx.reports.pdf import as_pdf
from cadx.reports.report_layout import lesion_centre
from support.reports import NORMAL, TWO_LESIONS, a_document


def texts(pdf):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(pdf)]


def test_long_text_flows_over_pages_that_each_name_the_patient():
    words = [f"word{number}." for number in range(2000)]
    pages = texts(as_pdf(a_document(NORMAL.but(remarks="<b>bold</b> " + " ".join(words))), {}))
    assert len(pages) > 2
    for number, page in enumerate(pages, 1):
        assert "Testerová, Anna" in page and "0012345" in page and f"Page {number} of {len(pages)}" in page
    assert [word for word in " ".join(pages).split() if word.startswith("word")] == words
    assert "<b>bold</b>" in pages[0]


@pytest.mark.parametrize("name", ["Иванова", "山田花子", "홍길동", "قباني"])
def test_names_in_other_scripts(name):
    (page,) = texts(as_pdf(a_document(NORMAL, patient=Patient("1", name)), {}))
    # Arabic is stored in its joined forms.
    assert set(name) <= set(unicodedata.normalize("NFKC", page))


def test_a_box_lands_on_its_pixels_and_an_absent_image_is_noted(qapp):
    pixels = np.zeros((96, 127, 3), np.uint8)
    pixels[20:60, 30:80, 1] = 255
    with ThreadPoolExecutor() as worker:
        pdf = worker.submit(as_pdf, a_document(TWO_LESIONS), {(1, 0): pixels}).result()
    assert "key image of lesion 2 is not available" in texts(pdf)[-1]
    page = np.asarray([*pypdfium2.PdfDocument(pdf)][-1].render(scale=3).to_pil().convert("RGB")).astype(int)
    lesion, box = (np.argwhere(abs(page - colour).max(axis=2) < 25) for colour in ((0, 255, 0), (255, 210, 74)))
    assert abs(lesion.min(axis=0) - box.min(axis=0)).max() < 6 > abs(lesion.max(axis=0) - box.max(axis=0)).max()


def test_the_clock_face():
    x, y = lesion_centre(Lesion(area="retroareolar"))
    assert lesion_centre(Lesion(clock=3))[0] > x and lesion_centre(Lesion(clock=12))[1] < y
    near, far = (math.dist((x, y), lesion_centre(Lesion(clock=5, distance_cm=cm))) for cm in (2, 6))
    assert near < far
    right, left = (lesion_centre(Lesion(side=side, area="axillary tail"))[0] for side in ("right", "left"))
    assert right < x < left


def test_it_needs_no_display_and_leaves_room_for_the_window():
    script = """
from support.reports import NORMAL, a_document
from cadx.reports.pdf import as_pdf
assert all(as_pdf(a_document(NORMAL), {}).startswith(b"%PDF") for _ in range(2))
from PySide6.QtWidgets import QApplication
QApplication(["test", "-platform", "offscreen"])
"""
    bare = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")}
    subprocess.run([sys.executable, "-c", script], env=bare, cwd=Path(__file__).parents[1], check=True)
