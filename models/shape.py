"""Measures of a lesion's outline that do not depend on its size."""

import cv2
import numpy as np
from skimage import measure

from cadx.domain.geometry import Box
from cadx.models.preprocess import Array

SHAPE_MEASURES = ("tallness", "concavity", "roughness", "ellipse_misfit", "elongation", "radial_spread", "hull_excess")
_SIDE = 96


def mask_box(mask: Array) -> Box:
    return Box(*cv2.boundingRect(mask.astype(np.uint8)))


def outer_contour(mask: Array) -> Array:
    """Return the (x, y) points around the mask's largest part."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return max(contours, key=cv2.contourArea)[:, 0]


def _centre_and_spread(mask: Array) -> tuple[Array, Array]:
    """Return the mean and the sample covariance of the mask's (x, y) points."""
    # regionprops has both, but importing it would add a third of a second to every command that analyses.
    centre = measure.centroid(mask.T)
    mu = measure.moments_central(mask.T, centre, order=2)
    spread = np.array([[mu[2, 0], mu[1, 1]], [mu[1, 1], mu[0, 2]]]) / max(mu[0, 0] - 1, 1)
    return centre, spread + np.eye(2) * 1e-3


def shape_measures(mask: Array) -> Array:
    """Measure SHAPE_MEASURES, as logarithms, at one common size so that pixel steps weigh the same on every lesion."""
    box = mask_box(mask)
    zoom = _SIDE / max(box.w, box.h)
    size = (max(8, round(box.w * zoom)), max(8, round(box.h * zoom)))
    shape = np.pad(cv2.resize(mask[box.slices].astype(np.float32), size) > 0.5, 16)
    contour = outer_contour(shape)
    hull = cv2.convexHull(contour)
    area, length = max(cv2.contourArea(contour), 1.0), cv2.arcLength(contour, True)

    points = np.argwhere(shape)[:, ::-1].astype(np.float64)
    centre, spread = _centre_and_spread(shape)
    major, minor = np.sqrt(measure.inertia_tensor_eigvals(shape, T=spread))

    def radius(of: Array) -> Array:
        # 1 on the ellipse that has the shape's own moments.
        offsets = of - centre
        return np.asarray(np.sqrt(((offsets @ np.linalg.inv(spread)) * offsets).sum(1)) / 2)

    measures = [
        box.h / box.w,
        1.01 - min(1.0, area / max(cv2.contourArea(hull), 1.0)),
        max(length**2 / (4 * np.pi * area), 1.0),
        0.01 + (radius(points) > 1).mean(),
        major / minor,
        0.01 + radius(contour).std(),
        0.01 + max(0.0, length / max(cv2.arcLength(hull, True), 1.0) - 1),
    ]
    return np.log(measures).astype(np.float32)
