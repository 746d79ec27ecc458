"""Prepare a frame to be searched."""

import cv2
import numpy as np

from cadx.deid.cores import FLAT, brightest
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.picture import Array


def views_of(picture: DicomPicture, index: int) -> list[Array]:
    """Give a frame in RGB as it is displayed, and over its whole range too if the header's window hides strokes."""
    stored = picture.stored(index)
    shown = _as_rgb(picture.displayed(stored))
    if not picture.is_windowed or stored.ndim == 3:
        return [shown]
    values = stored.astype(np.float32) - stored.min()
    grey = np.asarray(values * (255 / max(values.max(), 1)), np.uint8)
    whole = _as_rgb(255 - grey if picture.photometric == "MONOCHROME1" else grey)
    is_hidden = strokes_of(whole) / 2 > np.maximum(strokes_of(shown), FLAT / 2)
    return [shown, whole] if is_hidden.any() else [shown]


def painted_over(rgb: Array, erased: Array) -> Array:
    """Fill what is erased with the tone around it. Between black boxes, the detector takes tissue for huge letters."""
    if not erased.any():
        return rgb
    height, width = erased.shape
    small = max(1, width // 8), max(1, height // 8)
    weight, tone = (
        cv2.blur(cv2.resize(plane.astype(np.float32), small, interpolation=cv2.INTER_AREA), (9, 9))
        for plane in (1 - erased, rgb * (1 - erased)[..., None])
    )
    around = cv2.resize(np.clip(tone / (weight[..., None] + 1e-4), 0, 255).astype(np.uint8), (width, height))
    return np.where(erased[..., None] > 0, around, rgb)


def strokes_of(rgb: Array) -> Array:
    """How sharply each pixel differs from those beside it."""
    return brightest(cv2.absdiff(rgb, cv2.blur(rgb, (5, 1))))


def _as_rgb(frame: Array) -> Array:
    return np.ascontiguousarray(frame) if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
