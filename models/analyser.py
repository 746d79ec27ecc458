"""The one door to the models: pixels in, suggestions out."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from cadx.domain.calibration import Calibration
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.domain.suggestion import CLASSES, NO_LESION, Analysis, MemberOpinion, Opinion, Verdict
from cadx.imaging.picture import Picture
from cadx.models.card import SHIPPED, Model, version_of
from cadx.models.descriptors import describe, orientation
from cadx.models.ensemble import MEMBER_NAMES, Ensemble
from cadx.models.outline import Outline, polygon_mask
from cadx.models.outliner import Outliner
from cadx.models.phog import Classical
from cadx.models.preprocess import Array, lesion_square, to_grey
from cadx.models.scan_area import scan_areas
from cadx.models.suitability import BLANK, NOT_ULTRASOUND, why_unsuitable
from cadx.models.verdict import COMBINATIONS, Call, Judge

T = TypeVar("T")


class Analyser:
    """Cheap to make. Each model is loaded when it is first needed, and may be used from several threads."""

    def __init__(self, folder: Path | None = None, combine: str = "average", threads: int | None = None) -> None:
        if combine not in COMBINATIONS:
            raise BadInputError(f"The members are combined by {' or '.join(COMBINATIONS)}, not by {combine}.")
        self.folder, self.combine, self._threads = folder or SHIPPED, combine, threads
        self._loaded: dict[str, Any] = {}
        self._lock = threading.RLock()

    @cached_property
    def version(self) -> str:
        return version_of(self.folder)

    @cached_property
    def judge(self) -> Judge:
        return Judge.parse(Model(self.folder, "birads").settings)

    @property
    def ensemble(self) -> Ensemble:
        return self._once("birads", lambda model: Ensemble(model, self._threads))

    @property
    def outliner(self) -> Outliner:
        return self._once("outline", lambda model: Outliner(model, self._threads))

    def load(self) -> None:
        _ = self.outliner, self.ensemble

    def analyse(self, picture: Picture, progress: Progress) -> Analysis:
        progress.check()
        pixels = picture.frame(0)
        if picture.unsuitable:
            return Analysis(status="unsuitable", reason=picture.unsuitable, model=self.version)
        grey = to_grey(pixels)
        areas = scan_areas(grey, picture.calibration)
        lesions: list[Opinion] = []
        reasons = []
        for area in areas:
            progress.check()
            if reason := why_unsuitable(pixels, area):
                reasons.append(reason)
                continue
            scan = grey[area.box.slices]
            survey = self.outliner.survey(scan)
            if not self.outliner.is_ultrasound(survey):
                reasons.append(NOT_ULTRASOUND)
                continue
            for outline in self.outliner.lesions(scan, survey):
                lesions.append(self._opinion(scan, area.box, outline.box, outline, picture.calibration, 0))
        if lesions:
            lesions.sort(key=lambda lesion: -lesion.malignancy)
            return Analysis(status="ok", malignancy=lesions[0].malignancy, lesions=tuple(lesions), model=self.version)
        if reasons or not areas:
            return Analysis(status="unsuitable", reason=(reasons or [BLANK])[0], model=self.version)
        return Analysis(status="no_lesion", reason=NO_LESION, model=self.version)

    def assess(self, picture: Picture, mark: Mark) -> Opinion:
        """The opinion on what a reader marked. It is given whatever the image is."""
        if mark.kind == "caliper":
            raise BadInputError("The AI reads a box, an outline or one click, not a caliper.")
        if not 0 <= mark.frame < picture.frames:
            raise BadInputError(f"There is no frame {mark.frame}: the image has {picture.frames}.")
        whole = Box(0, 0, picture.width, picture.height)
        if mark.kind == "spot" and not whole.holds(mark.points[0]):
            raise BadInputError("The click lies outside the image.")
        box = mark.box if mark.kind == "spot" else mark.box.checked(picture.width, picture.height)
        grey = to_grey(picture.frame(mark.frame))
        areas = (area.box for area in scan_areas(grey, picture.calibration))
        area = next((a for a in areas if a.holds(box.centre) and a.overlap(box).area >= 0.9 * box.area), whole)
        scan, box = grey[area.slices], box.moved(-area.x, -area.y)

        if mark.kind == "box":
            outline = self.outliner.in_box(scan, box)
        elif mark.kind == "outline":
            outline = Outline.of(polygon_mask(mark.points, picture.width, picture.height)).moved(-area.x, -area.y)
        elif outline := self.outliner.at_point(scan, box.centre):
            box = outline.box
        else:
            raise BadInputError("The AI can outline nothing at this spot. Draw a box around the lesion.")
        opinion = self._opinion(scan, area, box, outline, picture.calibration, mark.frame)
        return opinion.but(contour=mark.points, outlined_by="reader") if mark.kind == "outline" else opinion

    def combined(self, views: Sequence[Opinion]) -> Verdict:
        return self.judge.of_views(views)

    def classical(self, picture: Picture, frame: int) -> float:
        """The PHOG method's chance of malignancy, from the whole scan."""
        grey = to_grey(picture.frame(frame))
        scans = [grey[area.box.slices] for area in scan_areas(grey, picture.calibration)] or [grey]
        return round(max(map(self._once("phog", Classical).malignancy, scans)), 4)

    def _opinion(
        self, scan: Array, area: Box, box: Box, outline: Outline | None, calibration: Calibration, frame: int
    ) -> Opinion:
        """The box and the outline are in the scan's pixels, and the opinion in the whole image's."""
        looks = self.ensemble.look(scan, box, outline.box if outline and outline.box.iou(box) > 0.25 else box)
        scores = self.ensemble.scores(looks)
        members = {}
        for name, member in zip(MEMBER_NAMES, self.judge.members(scores), strict=True):
            heat = self.ensemble.heat(name, looks[name], CLASSES.index(member.likeliest))
            members[name] = MemberOpinion(category=member.likeliest, heat=heat.tolist(), **_figures(member))
        call = self.judge.together(scores, self.combine)
        category = self.judge.suggested(call)
        return Opinion(
            box=box.moved(area.x, area.y),
            frame=frame,
            category=category,
            raised=category != call.likeliest,
            members=members,
            heat_window=lesion_square(box).moved(area.x, area.y),
            **_figures(call),
            **(self._described(scan, area, outline, calibration) if outline else {}),
        )

    def _described(self, scan: Array, area: Box, outline: Outline, calibration: Calibration) -> dict[str, Any]:
        placed = outline.moved(area.x, area.y)
        box, (x, y) = placed.box, placed.box.centre
        width, height = (
            calibration.measure((box.x, y), (box.right, y)),
            calibration.measure((x, box.y), (x, box.bottom)),
        )
        millimetres = (round(width.mm, 1), round(height.mm, 1)) if width.mm and height.mm else None
        terms = describe(scan, outline, self.outliner.settings["descriptors"], self.outliner.heads)
        return {
            "contour": placed.polygon(),
            "size_px": (box.w, box.h),
            "size_mm": millimetres,
            "descriptors": {**terms, "orientation": orientation(*(millimetres or (box.w, box.h)))},
        }

    def _once(self, task: str, load: Callable[[Model], T]) -> T:
        with self._lock:
            if task not in self._loaded:
                self._loaded[task] = load(Model(self.folder, task))
            loaded: T = self._loaded[task]
            return loaded


def _figures(call: Call) -> dict[str, Any]:
    shares = {name: round(float(share), 4) for name, share in zip(CLASSES, call.probabilities, strict=True)}
    return {"probabilities": shares, "malignancy": round(call.malignancy, 4)}
