"""The clips that the video model learns from: a user's labelled ones, or else sweeps simulated from stills."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from cadx.domain.errors import BadInputError
from cadx.imaging.files import open_picture
from cadx.imaging.folders import files_under
from cadx.imaging.picture import Picture
from cadx.training.datasets import Sample, split_of
from cadx.training.video.simulated_sweeps import SimulatedSweep, simulate

# In each split. The trunk has already learned from every training patient, so more gain the forest little.
SIMULATED_PER_OUTCOME = 80
_OUTCOMES = {"benign": False, "malignant": True}


@dataclass(frozen=True)
class Clip:
    patient: str
    split: str
    malignant: bool
    file: Path | None = None
    views: tuple[Sample, ...] = ()

    def simulated(self, seed: int) -> SimulatedSweep:
        return simulate(self.views, np.random.default_rng([seed, *self.patient.encode()]))

    @contextmanager
    def opened(self, seed: int) -> Iterator[Picture]:
        if not self.file:
            yield self.simulated(seed).clip
            return
        try:
            with open_picture(self.file) as picture:
                yield picture
        except BadInputError as error:
            raise BadInputError(f"{self.file}: {error}") from None


def labelled_clips(folder: Path) -> list[Clip]:
    """From benign/PATIENT/... and malignant/PATIENT/.... A clip outside a patient's folder could leak across splits."""
    clips = []
    for outcome in sorted(folder.iterdir()) if folder.is_dir() else ():
        if outcome.name.casefold() not in _OUTCOMES:
            continue
        for file in files_under([outcome]):
            patient, *rest = file.relative_to(outcome).parts
            if not rest:
                raise BadInputError(f"{file} is not in a patient's folder. Put it in {outcome / 'PATIENT'}.")
            patient = patient.casefold()
            clips.append(Clip(patient, split_of(patient), _OUTCOMES[outcome.name.casefold()], file))
    return clips


def simulated_clips(samples: Sequence[Sample], seed: int) -> list[Clip]:
    views = defaultdict(list)
    for sample in samples:
        if sample.mask and sample.malignant is not None and not sample.doppler:
            views[sample.patient, sample.split, sample.malignant].append(sample)
    clips = [Clip(*key, views=tuple(own)) for key, own in views.items()]
    chosen: list[Clip] = []
    for split, outcome in product(("train", "validation", "test"), (False, True)):
        alike = [clip for clip in clips if clip.split == split and clip.malignant is outcome]
        chosen += [
            alike[index] for index in np.random.default_rng(seed).permutation(len(alike))[:SIMULATED_PER_OUTCOME]
        ]
    return chosen
