import math
import os
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pypdfium2
import pytest

from cadx.domain.lesion import KeyImage, Lesion, Side
from cadx.domain.report import Report
from cadx.domain.study import Patient
from cadx.reports.breast_diagram import clock_face, lesion_centre
from cadx.reports.pdf import as_pdf
from cadx.reports.prose import sections
from support.reports import CANCER, NORMAL, TWO_LESIONS, a_document


def texts(pdf):
    return [" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(pdf)]


def from_the_left(pdf, marks):
    """For each line of the first page that holds all the marks, their order on the paper."""
    page, lines = pypdfium2.PdfDocument(pdf)[0].get_textpage(), {}
    for index in range(page.count_chars()):
        character = unicodedata.normalize("NFKC", chr(pypdfium2.raw.FPDFText_GetUnicode(page, index)))
        left, bottom, _, top = page.get_charbox(index)
        if character in set(marks):
            height = next((height for height in lines if bottom - 3 < height < top + 3), (bottom + top) / 2)
            lines.setdefault(height, []).append((left, character))
    orders = ("".join(character for _, character in sorted(line)) for line in lines.values())
    return [order for order in orders if sorted(order) == sorted(marks)]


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


# The marks are characters that the line holds once. As one reads, they are in the order of the second column.
@pytest.mark.parametrize(
    ("field", "typed", "read", "leftwards"),
    [
        ("remarks", "אחרי Z של 7 ימים!", "אZש7!", True),
        ("remarks", "Z7 نتيجة فحص جديد!", "Zةص!", True),
        ("remarks", "ש called, as did Z at 7!", "שZ7!", False),
        ("history", "كتلة منذ 7 أيام، فحص Z!", "ك7صZ!", True),
        ("note", "גוש 7 אחרי Z!", "ג7אZ!", True),
        ("signer", "טל שחר, Z", "טשZ", True),
        ("told", "غرفة Z رقم 7", "غZق7", True),
        ("reason", "תוקן Z בצד 7!", "תZצ7!", True),
    ],
)
def test_right_to_left_text_keeps_its_order(qapp, field, typed, read, leftwards):
    fields = {
        "note": {"lesions": [Lesion(category="2", note=typed)], "category": None},
        "told": {"told": {"to": typed, "at": "2026-03-02T12:00Z"}},
        "signer": {},
        "reason": {},
    }.get(field, {field: typed})
    document = a_document(NORMAL, NORMAL.but(**fields), signer=typed if field == "signer" else "Test Reader")
    if field == "reason":
        document = replace(document, versions=(document.versions[0], document.version.but(reason=typed)))
    assert set(from_the_left(as_pdf(document, {}), read)) == {read[::-1] if leftwards else read}


def test_a_right_to_left_name_keeps_its_order_in_the_head_and_on_the_page(qapp):
    pdf = as_pdf(a_document(NORMAL, patient=Patient("1", "Zed^Ann=גל^דנה^Q")), {})
    assert from_the_left(pdf, "ZגדQ") == ["ZQדג"] * 2


def test_the_impression_comes_first_and_an_addendum_says_what_changed(qapp):
    first, amended = Report(lesions=[CANCER.but(category="3")]), Report(lesions=[CANCER])
    document = a_document(first, amended)
    version = document.version.but(sections=sections(amended, document.study.date, first))
    page = texts(as_pdf(replace(document, versions=(document.versions[0], version)), {}))[0]
    order = [page.index(words) for words in ("replaces the version", "Impression", "Changes", "(was BI", "Findings")]
    assert order == sorted(order)


def test_key_images_are_captioned_and_take_little_room(qapp):
    rng = np.random.default_rng(0)
    frames = {(image, 0): rng.integers(0, 160, (900, 1200), np.uint8) for image in range(10)}
    views = [[KeyImage(image=image) for image in (2 * n, 2 * n + 1)] for n in range(5)]
    cysts = [Lesion(side="left", clock=n + 1, category="2", key_images=views[n]) for n in range(5)]
    pages = texts(pdf := as_pdf(a_document(Report(lesions=cysts)), frames))
    assert len(pages) <= 2 and len(pdf) < 500_000 and "another view" not in "".join(pages)
    assert all(f"Lesion {n}: left breast at {n} o'clock" in " ".join(pages) for n in range(1, 6))
    (page,) = texts(as_pdf(a_document(Report(lesions=[cysts[0].but(category="4A")])), frames))
    assert "Lesion 1: another view." in page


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
    def centre(side="left", **place):
        return lesion_centre(Lesion(side=side, **place))

    x, y = centre(area="retroareolar")
    assert centre(clock=3)[0] > x and centre(clock=12)[1] < y
    assert math.dist((x, y), centre(clock=5, distance_cm=2)) < math.dist((x, y), centre(clock=5, distance_cm=6))
    node = {"kind": "node", "descriptors": {"station": ("axillary level I",)}}
    for outer in ({"area": "axillary tail"}, {"area": "upper outer"}, node):
        right, left = centre("right", **outer), centre("left", **outer)
        assert right[0] < x < left[0] and right[1] < y > left[1]
    assert centre(None, clock=3) is centre() is centre(kind="node") is None
    labels = [[text.words for _, text in clock_face(side, Report(examined="left")).labels] for side in Side]
    assert ["not examined" in words for words in labels] == [True, False]


def test_it_needs_no_display_and_leaves_room_for_the_window():
    script = """
from support.reports import NORMAL, a_document
from cadx.reports.pdf import as_pdf
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor() as worker:
    assert worker.submit(as_pdf, a_document(NORMAL), {}).result().startswith(b"%PDF")
assert as_pdf(a_document(NORMAL), {}).startswith(b"%PDF")
from PySide6.QtWidgets import QApplication
QApplication(["test", "-platform", "offscreen"])
"""
    bare = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")}
    subprocess.run([sys.executable, "-c", script], env=bare, cwd=Path(__file__).parents[1], check=True)
