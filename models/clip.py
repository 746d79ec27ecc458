"""Rate the lesions that were followed through a clip. Each gets one figure and one category, on all its key frames."""

from collections.abc import Callable

import numpy as np

from cadx.domain.progress import Progress
from cadx.domain.suggestion import CLASSES, Opinion
from cadx.models.finder import MOST_LESIONS
from cadx.models.odds import logit, sigmoid
from cadx.models.sweep import SweepReader, Voters
from cadx.models.tracking import Sighting
from cadx.models.verdict import BIOPSY


def rate_lesions(
    voters: Voters, reader: SweepReader, as_still: Callable[[Sighting], Opinion], threshold: float, progress: Progress
) -> list[Opinion]:
    """Gives the worst lesion's key frames in order of rank, then the first key frame of each other lesion."""
    scored = sorted(((reader.malignancy(lesion), lesion) for lesion in voters), key=lambda each: -each[0])
    lesions = [(chance, reader.ranked(lesion)) for chance, lesion in scored[:MOST_LESIONS]]
    # In the clip's own order, since most videos can only be decoded forward.
    in_order = sorted((frame for _, frames in lesions for frame in frames), key=lambda sighting: sighting.frame)
    stills = {sighting: as_still(sighting) for sighting in progress.track("Reading key frames", in_order)}
    rated = [agreed(chance, [stills[frame] for frame in frames], threshold) for chance, frames in lesions]
    worst, *others = sorted(rated, key=lambda opinions: -opinions[0].malignancy)
    return [*worst, *(opinions[0] for opinions in others)]


def agreed(from_video: float, key_frames: list[Opinion], threshold: float) -> list[Opinion]:
    """Averages the video model with the key frames as stills, in log odds. That figure alone decides on 4/5."""
    as_stills = logit([opinion.malignancy for opinion in key_frames]).mean()
    malignancy = round(float(sigmoid((logit(from_video) + as_stills) / 2)), 4)
    shares = {name: round(float(np.mean([one.probabilities[name] for one in key_frames])), 4) for name in CLASSES}
    likeliest = max(reversed(CLASSES), key=shares.__getitem__)
    category = BIOPSY if malignancy >= threshold else min(likeliest, CLASSES[-2], key=CLASSES.index)
    raised = category == BIOPSY != likeliest
    return [
        one.but(malignancy=malignancy, category=category, probabilities=shares, raised=raised) for one in key_frames
    ]
