"""The one door to the models: pixels in, suggestions out."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from cadx.domain.calibration import Calibration
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.marks import Mark
from cadx.domain.panels import Panel, Placement
from cadx.domain.progress import Progress
from cadx.domain.suggestion import (
    CLASSES,
    NO_LESION,
    VIDEO_NOT_VALIDATED,
    Analysis,
    MemberOpinion,
    Opinion,
    Verdict,
    of_sheet,
)
from cadx.imaging.paper import Paper
from cadx.imaging.picture import Picture
from cadx.imaging.quads import quad_of
from cadx.models.card import SHIPPED, Model, version_of
from cadx.models.descriptors import describe, orientation
from cadx.models.ensemble import MEMBER_NAMES, Ensemble
from cadx.models.outline import Outline
from cadx.models.outliner import Outliner
from cadx.models.phog import Classical
from cadx.models.photos.rater import Rater
from cadx.models.photos.reader import PanelCutter, rated
from cadx.models.preprocess import lesion_square, to_grey
from cadx.models.scan_area import scan_areas
from cadx.models.sweep import SHARED_BACKBONE, SweepReader
from cadx.models.targets import Target, box_mark, marked, search
from cadx.models.tracking import Sighting, follow
from cadx.models.verdict import BIOPSY, COMBINATIONS, Calibrator, Prediction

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
    def calibrator(self) -> Calibrator:
        return Calibrator.parse(Model(self.folder, "birads").settings)

    @property
    def ensemble(self) -> Ensemble:
        return self._once("birads", lambda model: Ensemble(model, self._threads))

    @property
    def outliner(self) -> Outliner:
        return self._once("outline", lambda model: Outliner(model, self._threads))

    @property
    def cutter(self) -> PanelCutter:
        return self._once("photo", lambda model: PanelCutter(model, self._threads), "cutter")

    @property
    def rater(self) -> Rater:
        return self._once("photo", lambda model: Rater(model, self.outliner, self.ensemble, self._threads), "rater")

    def load(self) -> None:
        _ = self.outliner, self.ensemble

    def analyse(self, picture: Picture, progress: Progress) -> Analysis:
        """Finds the lesions of a still, most suspicious first, or the key frames of a clip."""
        progress.check()
        if picture.photographed:
            whole = Placement.parse({"corners": quad_of(Box(0, 0, picture.width, picture.height)).tolist()})
            return of_sheet([self.panel(Paper([picture.frame(0)]), whole)], self.version)
        if picture.unsuitable:
            fields: dict[str, Any] = {"status": "unsuitable", "reason": picture.unsuitable}
        else:
            fields = self._clip(picture, progress) if picture.frames > 1 else self._still(picture)
        return Analysis(kind="clip" if picture.frames > 1 else "image", model=self.version, **fields)

    def photo(self, paper: Paper, progress: Progress, method: str | None = None) -> Analysis:
        """With no method, the one that did best on validation."""
        panels = []
        for number, page in enumerate(paper.pages, 1):
            progress.check()
            cuttings = self.cutter.cut_all(page, number)
            panels += [rated(cutting, self.rater, method) for cutting in progress.track("Reading panels", cuttings)]
        return of_sheet(panels, self.version)

    def panel(self, paper: Paper, placement: Placement, method: str | None = None) -> Panel:
        return rated(self.cutter.cut(paper.page_of(placement), placement.placement), self.rater, method)

    def assess(self, picture: Picture, mark: Mark) -> Opinion:
        """The opinion on a reader's box, outline or click."""
        opinion = self._opinion(marked(picture, mark, self.outliner), picture.calibration, mark.frame)
        return opinion.but(contour=mark.points, outlined_by="reader") if mark.kind == "outline" else opinion

    def combined(self, views: Sequence[Opinion]) -> Verdict:
        return self.calibrator.of_views(views)

    def classical(self, picture: Picture, frame: int) -> float:
        """The PHOG method's chance of malignancy, from the whole scan."""
        grey = to_grey(picture.frame(frame))
        scans = [grey[area.box.slices] for area in scan_areas(grey, picture.calibration)] or [grey]
        return round(max(map(self._once("phog", Classical).malignancy, scans)), 4)

    def why_declined(self, picture: Picture) -> str | None:
        """Why a still would be declined, for a method that does not judge that itself."""
        found = search(picture.frame(0), picture.calibration, self.outliner, quick=True)
        return picture.unsuitable or (found.declined[0] if found.declined else None)

    def _still(self, picture: Picture) -> dict[str, Any]:
        found = search(picture.frame(0), picture.calibration, self.outliner)
        lesions = []
        for target in found.targets:
            opinion = self._opinion(target, picture.calibration, 0)
            # Most faint findings are plain tissue, so one is shown only where it could be a cancer.
            if opinion.category == BIOPSY or (target.outline and self.outliner.is_plain(target.outline)):
                lesions.append(opinion)
        if not lesions:
            if found.declined:
                return {"status": "unsuitable", "reason": found.declined[0]}
            return {"status": "no_lesion", "reason": NO_LESION}
        lesions.sort(key=lambda lesion: -lesion.malignancy)
        note = f"Part of the screen was not read. {found.declined[0]}" if found.declined else None
        return {"status": "ok", "malignancy": lesions[0].malignancy, "lesions": lesions, "note": note}

    def _clip(self, picture: Picture, progress: Progress) -> dict[str, Any]:
        reader = self._once("video", lambda model: SweepReader(model, self._threads))
        trunk = reader.own_trunk or self.ensemble.networks[SHARED_BACKBONE]
        followed = follow(picture, self.outliner, trunk, progress)
        voters = reader.voters(followed)
        if reason := followed.why_unsuitable(lesion_seen=bool(voters)):
            return {"status": "unsuitable", "reason": reason}
        note = VIDEO_NOT_VALIDATED if reader.settings["simulated"] else None
        if not voters:
            return {"status": "no_lesion", "reason": NO_LESION, "note": note}
        keys = reader.ranked(voters)
        # In the clip's own order, since most videos can only be decoded forward.
        in_order = sorted(keys, key=lambda key: key.frame)
        opinions = {key.frame: self._key_frame(picture, key) for key in progress.track("Reading key frames", in_order)}
        return {
            "status": "ok",
            "malignancy": round(reader.malignancy(voters), 4),
            "lesions": [opinions[key.frame] for key in keys],
            "sweep": reader.sweep(voters),
            "note": note,
        }

    def _key_frame(self, picture: Picture, key: Sighting) -> Opinion:
        target = marked(picture, box_mark(key.box, key.frame), self.outliner)
        target = replace(target, box=target.outline.box) if target.outline else target
        return self._opinion(target, picture.calibration, key.frame)

    def _opinion(self, target: Target, calibration: Calibration, frame: int) -> Opinion:
        maps = self.ensemble.feature_maps(target.scan, target.focus)
        scores = self.ensemble.scores(maps)
        members = {}
        for name, member in zip(MEMBER_NAMES, self.calibrator.members(scores), strict=True):
            heat = self.ensemble.heat(name, maps[name], CLASSES.index(member.likeliest))
            members[name] = MemberOpinion(category=member.likeliest, heat=heat.tolist(), **_figures(member))
        prediction = self.calibrator.combine(scores, self.combine)
        category = self.calibrator.suggested(prediction)
        return Opinion(
            box=target.box.moved(target.area.x, target.area.y),
            frame=frame,
            category=category,
            raised=category != prediction.likeliest,
            members=members,
            heat_window=lesion_square(target.focus).moved(target.area.x, target.area.y),
            **_figures(prediction),
            **(self._described(target, target.outline, calibration) if target.outline else {}),
        )

    def _described(self, target: Target, outline: Outline, calibration: Calibration) -> dict[str, Any]:
        placed = outline.moved(target.area.x, target.area.y)
        box, (x, y) = placed.box, placed.box.centre
        width = calibration.measure((box.x, y), (box.right, y)).mm
        height = calibration.measure((x, box.y), (x, box.bottom)).mm
        millimetres = (width, height) if width and height else None
        terms = describe(target.scan, outline, self.outliner.settings["descriptors"], self.outliner.heads)
        return {
            "contour": placed.polygon(),
            "size_px": (box.w, box.h),
            "size_mm": millimetres and [round(size, 1) for size in millimetres],
            "descriptors": {**terms, "orientation": orientation(*(millimetres or (box.w, box.h)))},
        }

    def _once(self, task: str, load: Callable[[Model], T], part: str = "") -> T:
        with self._lock:
            if task + part not in self._loaded:
                self._loaded[task + part] = load(Model(self.folder, task))
            loaded: T = self._loaded[task + part]
            return loaded


def _figures(prediction: Prediction) -> dict[str, Any]:
    shares = {name: round(float(share), 4) for name, share in zip(CLASSES, prediction.probabilities, strict=True)}
    return {"probabilities": shares, "malignancy": round(prediction.malignancy, 4)}
