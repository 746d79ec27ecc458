"""The views that a sonographer takes, made of phantoms: a survey of normal tissue, and each lesion's documentation."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from cadx.app.demo.exams import View
from cadx.app.demo.phantom import MM_PER_PIXEL, Mass, Phantom
from cadx.domain.geometry import Box
from cadx.domain.lesion import Side
from cadx.domain.markup import Label, Plane, Site
from cadx.imaging.picture import Array

RADIAL, ORTHOGONAL = (Plane.RADIAL, Plane.ANTIRADIAL), (Plane.TRANSVERSE, Plane.SAGITTAL)
_SURVEY_CLOCKS = (12, 2, 3, 4, 6, 8, 9, 10, 11)
# A phantom is slow to make, so normal views share a few, each also seen from its other end.
_TISSUES = 11
_CLIP_FRAMES = 16


def place(side: Side, clock: int, distance_cm: float) -> Label:
    return Label(side=side, site=Site.BREAST, clock=clock, distance_cm=distance_cm)


def survey_labels(side: Side, plane: Plane = Plane.RADIAL) -> list[Label]:
    """Go round one breast, then behind the nipple, and end in its axilla."""
    labels = [place(side, clock, 2 + turn % 4).but(plane=plane) for turn, clock in enumerate(_SURVEY_CLOCKS)]
    return [*labels, Label(side=side, site=Site.BREAST, area="retroareolar"), Label(side=side, site=Site.AXILLA)]


@cache
def _tissue(number: int) -> Array:
    return Phantom(100 + number, None).frame()[0]


def normal_view(label: Label, seed: int = 0) -> View:
    tissue = _tissue(seed % _TISSUES)
    return View([tissue[:, ::-1] if seed // _TISSUES % 2 else tissue], label, mm_per_pixel=MM_PER_PIXEL)


def lesion_views(
    mass: Mass,
    label: Label,
    seed: int = 0,
    *,
    planes: tuple[Plane, Plane] = RADIAL,
    bare: bool = True,
    doppler: bool = False,
    clip: bool = False,
) -> list[View]:
    """Document a mass in two planes: its width and height are measured in the first, and its width in the second.

    `bare` puts each plane's image without calipers before the one with them.
    """
    views, phantom = [], Phantom(2 * seed, mass)
    across = Phantom(2 * seed + 1, replace(mass, width_mm=0.88 * mass.width_mm))
    for shown, plane, lengths in ((phantom, planes[0], 2), (across, planes[1], 1)):
        pixels, box = shown.frame()
        assert box
        x, y = box.x + box.w // 2, box.y + box.h // 2
        calipers = (((box.x, y), (box.right, y)), ((x, box.y), (x, box.bottom)))[:lengths]
        plain = View([pixels], label.but(plane=plane), box, mm_per_pixel=MM_PER_PIXEL)
        views += [plain] * bare + [replace(plain, calipers=calipers)]
    first = replace(views[0], calipers=())
    if doppler and first.box:
        views.append(replace(first, frames=[_with_flow(phantom.frame()[0], first.box, seed)]))
    if clip:
        sections = np.sqrt(np.clip(1 - np.linspace(-1.2, 1.2, _CLIP_FRAMES) ** 2, 0, 1))
        views.append(replace(first, frames=[phantom.frame(section)[0] for section in sections], box=None))
    return views


def _with_flow(grey: Array, box: Box, seed: int) -> Array:
    """Draw a colour box round the mass, with a few vessels at its rim."""
    rng, colour = np.random.default_rng(seed), cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    gate = box.grown(40, 30).clipped(grey.shape[1] - 1, grey.shape[0] - 1)
    cv2.rectangle(colour, (gate.x, gate.y), (gate.right, gate.bottom), (90, 200, 90))
    for number, angle in enumerate(rng.uniform(0, 2 * np.pi, 5)):
        centre = (
            round(box.centre[0] + 0.45 * box.w * np.cos(angle)),
            round(box.centre[1] + 0.45 * box.h * np.sin(angle)),
        )
        turn, length = rng.uniform(0, 180), int(rng.integers(10, 20))
        rim, core = ((20, 60, 220), (60, 170, 255)) if number % 2 else ((210, 30, 20), (255, 150, 40))
        cv2.ellipse(colour, centre, (length, 6), turn, 0, 360, rim, -1, cv2.LINE_AA)
        cv2.ellipse(colour, centre, (length // 2, 2), turn, 0, 360, core, -1, cv2.LINE_AA)
    return colour
