"""Untidy headers open, and costly files stay within the limits."""

import io
import struct
import tracemalloc

import numpy as np
import pypdfium2
import pytest
from pydicom import uid
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_dataset

from cadx.app.studies import viewing
from cadx.app.studies.importing import import_paths
from cadx.domain import limits
from cadx.domain.calibration import Region
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.imaging.dicom_file import file_start, read_dicom
from cadx.imaging.paper import open_paper, pdf_pages
from support.samples import a_scan, a_study, an_image, encoded


def written(dataset, *, implicit):
    stream = DicomBytesIO()
    stream.is_implicit_VR, stream.is_little_endian = implicit, True
    write_dataset(stream, dataset)
    return stream.getvalue()


def test_files_with_no_preamble_or_the_wrong_vr_in_their_meta_are_imported_and_shown(session, tmp_path):
    study, pixels, region = a_study(), a_scan(), Region(Box(0, 0, 160, 120), 0.1, 0.1)
    says = {name: file_start({0x10: name}) for name in (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian)}
    implicit_meta = struct.pack("<HHI", 2, 0x10, 18) + b"1.2.840.10008.1.2\0"
    starts = [*says.values(), *(start[cut:] for start in says.values() for cut in (128, 132)), b"", implicit_meta]
    for number, (start, implicit) in enumerate((start, implicit) for start in starts for implicit in (False, True)):
        dataset = an_image(study, number, pixels=pixels, region=region)
        (tmp_path / str(number)).write_bytes(start + written(dataset, implicit=implicit))
    result = import_paths(session, [tmp_path], Progress())
    images = viewing.list_images(session, *result.studies)
    assert (result.failures, len(images)) == ([], 2 * len(starts))
    for image in images:
        with viewing.open_image(session, image.id) as picture:
            assert np.array_equal(picture.frame(0), pixels) and picture.calibration.regions == (region,)


EMPTY_ITEM, END = b"\xfe\xff\x00\xe0\0\0\0\0", b"\xfe\xff\xdd\xe0\0\0\0\0"


def sequence(group, content, *, delimited):
    length = 0xFFFFFFFF if delimited else len(content)
    return struct.pack("<HH2s2xI", group, 0x1140, b"SQ", length) + content + END * delimited


def inside_an_item(element):
    return EMPTY_ITEM[:4] + struct.pack("<I", len(element)) + element


@pytest.mark.parametrize("delimited", [False, True])
@pytest.mark.parametrize(
    ("group", "content"),
    [
        (0x0008, EMPTY_ITEM * 2000),
        (0x0008, bytes(8 * 2000)),
        (0x0009, EMPTY_ITEM * 2000),
        (0x0008, inside_an_item(sequence(0x0008, EMPTY_ITEM * 600, delimited=False)) * 2),
        (0x0009, inside_an_item(sequence(0x0009, EMPTY_ITEM * 2000, delimited=False))),
    ],
    ids=["items", "zeros", "private", "nested", "nested private"],
)
def test_a_header_of_countless_items_is_refused(group, content, delimited, monkeypatch):
    data = encoded(an_image())
    place = data.index(b"\x10\x00\x10\x00PN")
    data = data[:place] + sequence(group, content, delimited=delimited) + data[place:]
    assert read_dicom(io.BytesIO(data)).frames == 1
    monkeypatch.setattr(limits, "HEADER_ITEMS", 1000)
    with pytest.raises(BadInputError, match="limit of 1,000 sequence items"):
        read_dicom(io.BytesIO(data))


@pytest.mark.parametrize("delimited", [False, True])
def test_such_a_header_is_refused_before_it_is_parsed(delimited):
    data = file_start({0x10: uid.ExplicitVRLittleEndian}) + sequence(8, EMPTY_ITEM * 200_000, delimited=delimited)
    tracemalloc.start()
    with pytest.raises(BadInputError, match="limit of 100,000 sequence items"):
        read_dicom(io.BytesIO(data))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(data)


def test_a_pdf_of_huge_pages_is_never_held_whole(tmp_path):
    with pypdfium2.PdfDocument.new() as document:
        for _ in range(limits.PAGES):
            document.new_page(14400, 14400)
        document.save(tmp_path / "a.pdf")
    tracemalloc.start()
    pages = open_paper(tmp_path / "a.pdf").pages
    sizes = [pages[index].nbytes for index in (0, 1, 2, -1)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(pages) == limits.PAGES and peak < 3.5 * sizes[0]
    assert sum(page.nbytes for page in pdf_pages(tmp_path / "a.pdf")) < 200 * 2**20
