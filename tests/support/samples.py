"""Small DICOM files of our own."""

import io
import os
from collections import Counter
from datetime import date

import cv2
import numpy as np
from pydicom.encaps import encapsulate
from pydicom.pixels import pack_bits
from pydicom.uid import generate_uid

from cadx.domain.study import Patient, StudyHeader
from cadx.imaging.dicom_file import read_dicom
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.wrapping import ultrasound_dataset

ANNA = Patient("0012345", "Testerová^Anna", born=date(1970, 5, 17), sex="F")
_made = Counter()


def a_study(patient=ANNA, day=date(2026, 3, 2), accession="ACC7731", description="US BREAST"):
    # Follows from the test and the count of calls in it, so that a seeded test meets the same bytes each run.
    test = os.environ.get("PYTEST_CURRENT_TEST", "")
    _made[test] += 1
    return StudyHeader(
        generate_uid(entropy_srcs=[test, str(_made[test])]), patient, day, "093000", accession, description
    )


def an_image(study=None, number=1, frames=1, pixels=None, **options):
    rng = np.random.default_rng(number)
    pictures = [rng.integers(0, 120, (96, 128), np.uint8) if pixels is None else pixels for _ in range(frames)]
    return ultrasound_dataset(pictures, study or a_study(), number=number, **options)


def encoded(dataset):
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def saved(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(dataset))
    return path


def a_scan(height=120, width=160, seed=0):
    """Simulated tissue: speckle over layers, with some black."""
    rng = np.random.default_rng(seed)
    coarse, fine = (
        cv2.resize(rng.random((height // step, width // step)), (width, height), interpolation=cv2.INTER_CUBIC)
        for step in (20, 3)
    )
    return (190 * coarse + 60 * fine - 30).clip(0, 255).astype(np.uint8)


def changed(dataset, **attributes):
    dataset.update(attributes)
    return dataset


def compressed(dataset, syntax, frames, **layout):
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate(frames, **layout), syntax
    dataset["PixelData"].is_undefined_length = True
    return dataset


def with_overlay(dataset, planes, origin=(1, 1), group=0x6000, first_frame=None):
    """`planes` is one mask, or a stack of them."""
    values = {0x10: ("US", planes.shape[-2]), 0x11: ("US", planes.shape[-1]), 0x40: ("CS", "G")}
    values |= {0x50: ("SS", list(origin)), 0x100: ("US", 1), 0x102: ("US", 0), 0x3000: ("OW", pack_bits(planes))}
    if first_frame:
        values |= {0x15: ("IS", len(planes)), 0x51: ("US", first_frame)}
    for element, (vr, value) in values.items():
        dataset.add_new((group, element), vr, value)
    return dataset


def picture_of(dataset):
    return DicomPicture(read_dicom(io.BytesIO(dataset if isinstance(dataset, bytes) else encoded(dataset))))
