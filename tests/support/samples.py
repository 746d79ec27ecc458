"""Small DICOM files of our own."""

import io
import os
from collections import Counter
from datetime import date

import numpy as np
from pydicom.uid import generate_uid

from cadx.domain.study import Patient, StudyHeader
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
