"""Follow lesions through a clip, one frame at a time, and keep only the frames that show one."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import cv2
import numpy as np

from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.imaging.picture import Picture
from cadx.models.finder import Finder
from cadx.models.odds import logit
from cadx.models.outliner import Outliner
from cadx.models.preprocess import Array, lesion_square, network_input, to_grey
from cadx.models.runtime import Network
from cadx.models.suitability import BLANK, DOPPLER
from cadx.models.targets import Scans, scans_of

# A hand moves a probe too slowly for more frames than this to show anything new.
EXAMINED_PER_SECOND = 10
_USUAL_RATE = 30
# In examined frames: how long a lesion must stay in view, and how long it may drop out.
_LASTING, _DROPOUT = 3, 2
# A clip with fewer examined frames than a quick pass over a lesion needs less evidence.
_PASS = 5
# At its edge a lesion is cut tangentially, and looks small and ill-defined whatever it is.
_LEAST_SECTION = 0.4
# One small network keeps two cores busy less well than two frames do.
_AT_ONCE = 2


@dataclass(frozen=True, eq=False)
class Sighting:
    frame: int
    box: Box
    section: int
    presence: float
    features: Array


_Frame = Future[list[Sighting]] | Literal["held", "declined"]


@dataclass
class Track:
    sightings: list[Sighting] = field(default_factory=list)
    last_turn: int = 0
    frozen_on: bool = False

    @property
    def evidence(self) -> float:
        """The log odds of being a lesion, summed over the sightings."""
        return float(logit([sighting.presence for sighting in self.sightings]).sum())

    def central(self) -> list[Sighting]:
        # The second largest, or one wrong outline could shut out all the others.
        largest = min(sorted(sighting.section for sighting in self.sightings)[-2:])
        return [sighting for sighting in self.sightings if sighting.section >= _LEAST_SECTION * largest]


@dataclass
class Followed:
    tracks: list[Track] = field(default_factory=list)
    read: int = 0
    declined: Counter[str] = field(default_factory=Counter)

    def voters(self, least_evidence: float) -> list[list[Sighting]]:
        """Gives the sightings by lesion.

        A clip gives chance many tries, so a lesion needs more evidence than in a still, unless the probe was frozen on
        it. A glimpse cannot outvote a lesion that lasts.
        """
        needed = least_evidence * min(1, (self.read - 1) / (_PASS - 1))
        tracks = [track for track in self.tracks if track.frozen_on or track.evidence >= needed]
        chosen = [t for t in tracks if t.frozen_on or len(t.sightings) >= min(_LASTING, self.read)] or tracks
        return [track.central() for track in chosen]

    def why_unsuitable(self, *, lesion_seen: bool) -> str | None:
        """Doppler may be switched on for most of a breast sweep. The other reasons hold for a clip as a whole."""
        for reason, count in self.declined.most_common():
            outweighed = not lesion_seen or (reason != DOPPLER and count > 4 * self.read)
            if reason != BLANK and count > self.read and outweighed:
                return reason
        return None if self.read else BLANK


def follow(picture: Picture, finder: Finder, outliner: Outliner, trunk: Network, progress: Progress) -> Followed:
    followed = Followed()
    recent: list[Track] = []
    turn = held = 0
    # Converting a video's rate repeats each frame once or twice, which is no freeze.
    freeze = max(_LASTING, _rate(picture) / 2)
    with ThreadPoolExecutor(_AT_ONCE, "cadx-clip") as pool:
        search = partial(_sightings, finder, trunk)
        for frame in _ahead(_searched(picture, outliner, followed, lambda *it: pool.submit(search, *it), progress)):
            if frame == "held":
                held += 1
                for track in recent:
                    track.frozen_on |= held >= freeze and track.last_turn == turn
                continue
            held = 0
            if frame == "declined":
                recent = []
                continue
            turn += 1
            recent = [track for track in recent if turn - track.last_turn <= _DROPOUT]
            for sighting in frame.result():
                same = [t for t in recent if t.last_turn < turn and t.sightings[-1].box.iou(sighting.box) > 0.15]
                if not same:
                    same.append(Track())
                    recent += same
                    followed.tracks += same
                same[0].last_turn = turn
                same[0].sightings.append(sighting)
    return followed


def _searched(
    picture: Picture,
    outliner: Outliner,
    followed: Followed,
    search: Callable[[int, Scans], Future[list[Sighting]]],
    progress: Progress,
) -> Iterator[_Frame]:
    """Starts the search of each frame that can be read, and counts those and the declined ones."""
    for index, pixels in _examined(picture, progress):
        if pixels is None:
            yield "held"
            continue
        # A clip that has been ultrasound for a few frames stays so.
        scans = scans_of(pixels, picture.calibration, outliner if followed.read < _LASTING else None)
        if scans.readable:
            followed.read += 1
            yield search(index, scans)
        else:
            followed.declined[scans.declined[0]] += 1
            yield "declined"


def _ahead(frames: Iterator[_Frame]) -> Iterator[_Frame]:
    """Keeps a few searches going while the first is waited for, and no more, so that memory stays flat."""
    waiting: deque[_Frame] = deque()
    for frame in frames:
        waiting.append(frame)
        if len(waiting) > _AT_ONCE:
            yield waiting.popleft()
    yield from waiting


def _sightings(finder: Finder, trunk: Network, index: int, scans: Scans) -> list[Sighting]:
    sightings = []
    for scan, area in scans.readable:
        for candidate in finder.lesions(scan, quick=True):
            outline = candidate.outline
            (maps,) = trunk.run(network_input(scan, lesion_square(outline.box), trunk.size)[None])
            box, features = outline.box.moved(area.x, area.y), maps[0].mean((0, 1)).astype(np.float16)
            sightings.append(Sighting(index, box, int(outline.mask.sum()), finder.presence(candidate), features))
    return sightings


def _rate(picture: Picture) -> float:
    return min(picture.frames_per_second or _USUAL_RATE, 120)


def _examined(picture: Picture, progress: Progress) -> Iterator[tuple[int, Array | None]]:
    """Every few moving frames, and the one that a freeze holds. None stands for that frame again."""
    step = max(1, round(_rate(picture) / EXAMINED_PER_SECOND))
    before, moving, shown = None, 0, False
    for index, pixels in picture.stream():
        progress.check()
        progress.report("Following the lesion", index, picture.frames)
        skip = max(1, min(pixels.shape[:2]) // 200)
        thumbnail = cv2.resize(
            to_grey(np.ascontiguousarray(pixels[::skip, ::skip])), (64, 64), interpolation=cv2.INTER_AREA
        )
        if np.ptp(thumbnail) < 8:
            continue
        if before is not None and (cv2.absdiff(thumbnail, before) > 2).mean() < 0.005:
            yield index, None if shown else pixels
            shown = True
            continue
        before, shown = thumbnail, moving % step == 0
        moving += 1
        if shown:
            yield index, pixels
