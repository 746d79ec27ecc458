"""Real images for the demo, from patients that no model was trained on. Their labels are simulated."""

import itertools
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from cadx.app.demo.exams import View
from cadx.app.demo.studies import Subject, lesion_at
from cadx.app.demo.views import RADIAL, place, survey_labels
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Lesion, Side
from cadx.training.datasets import Sample, read_samples

_STUDIES = 12
_SOURCE = "PUBLIC DATA, SIMULATED LABELS"
# Hours at which the survey does not stop, so that no normal image has a lesion's label.
_LESION_CLOCKS = (1, 5, 7)


def real_subjects(folder: Path) -> Iterator[Subject]:
    """Give BUS-UCLM's test patients, whole and in order. Without that set, give a dozen from the others."""
    whole_exams = next((table.parent for table in (*folder.glob("INFO.csv"), *sorted(folder.glob("*/INFO.csv")))), None)
    held_back = [sample for sample in read_samples([whole_exams or folder]) if sample.split == "test"]
    if not whole_exams:
        held_back = [sample for sample in held_back if sample.box and sample.birads]
    patients = [list(samples) for _, samples in itertools.groupby(held_back, lambda sample: sample.patient)]
    if not patients:
        raise BadInputError(f"{folder} holds no labelled test-split images.")
    chosen = patients if whole_exams else random.Random(0).sample(patients, min(_STUDIES, len(patients)))
    # The two kinds get different patients, should both be tried in one workspace.
    for number, samples in enumerate(chosen, 201 if whole_exams else 301):
        yield _subject(number, samples)


def _subject(number: int, samples: Sequence[Sample]) -> Subject:
    """Give the exam's first half to one breast. No set says which images show one lesion, so a run of them does."""
    sides = (Side.RIGHT, Side.LEFT) if number % 2 else (Side.LEFT, Side.RIGHT)
    surveys = {side: itertools.cycle(survey_labels(side)[:-1]) for side in sides}
    views: list[View] = []
    lesions: list[Lesion] = []
    for (is_normal, malignant), group in itertools.groupby(samples, lambda one: (one.is_normal, one.malignant)):
        run, side = list(group), sides[2 * len(views) >= len(samples)]
        spot = place(side, _LESION_CLOCKS[len(lesions) % 3], 2 + len(lesions))
        for sample, plane in zip(run, itertools.cycle(RADIAL)):
            label = next(surveys[sides[2 * len(views) >= len(samples)]]) if is_normal else spot.but(plane=plane)
            views.append(View([sample.pixels()], label, sample.box, mm_per_pixel=sample.mm_per_pixel))
        if not is_normal:
            # BUS-UCLM has pathology but no categories.
            lesions.append(lesion_at(spot, str(run[0].birads or (4 if malignant else 2))))
    return Subject(number, views, lesions, source=_SOURCE)
