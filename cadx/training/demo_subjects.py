"""Real images for the demo, from patients that no model was trained on."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path

from cadx.app.demo.studies import Subject, View
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Side
from cadx.training.datasets import read_samples

_STUDIES = 12


def real_subjects(folder: Path) -> Iterator[Subject]:
    """The images and categories are the data sets'. The patient's name and the side are invented."""
    held_back = [sample for sample in read_samples([folder]) if sample.split == "test" and sample.box and sample.birads]
    patients = [list(views) for _, views in itertools.groupby(held_back, lambda sample: sample.patient)]
    if not patients:
        raise BadInputError(f"{folder} holds no labelled test-split images.")
    for number, samples in enumerate(random.Random(0).sample(patients, min(_STUDIES, len(patients))), 1):
        side = Side.LEFT if number % 2 else Side.RIGHT
        views = [View([sample.grey()], side, sample.box, sample.mm_per_pixel) for sample in samples]
        yield Subject(number, views, str(samples[0].birads), source="PUBLIC DATA")
