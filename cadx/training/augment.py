"""Make one scanner's image look like another's, and a published box like a hand-drawn one."""

import cv2
import numpy as np
from numpy.random import Generator

from cadx.domain.geometry import SMALLEST_BOX, Box
from cadx.models.preprocess import Array

_WORDS = ("RT BREAST", "LT 10:00", "3 CM FN", "RAD", "ARAD", "TRANS", "SAG", "UOQ", "1.24 cm", "D1 8.6mm", "L12-5")


def warp(grey: Array, mask: Array, rng: Generator, *, turn: float, stretch: float) -> tuple[Array, Array]:
    """Mirror, turn and stretch about the centre. Never upside down: the shadow behind a lesion is evidence."""
    height, width = grey.shape
    angle = np.deg2rad(rng.uniform(-turn, turn))
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = rotation @ np.diag([rng.choice([-1, 1]), np.exp(rng.uniform(-stretch, stretch))])
    centre = np.array([width, height]) / 2
    matrix = np.column_stack([linear, centre - linear @ centre])
    moved = cv2.warpAffine(mask, matrix, (width, height), flags=cv2.INTER_NEAREST)
    if moved.sum() < 0.7 * mask.sum():
        return grey.copy(), mask
    return cv2.warpAffine(grey, matrix, (width, height), borderMode=cv2.BORDER_REFLECT), moved


def rescan(grey: Array, rng: Generator) -> Array:
    """Vary sharpness, speckle, gain with depth, the grey map and compression."""
    image: Array = grey.astype(np.float32) / 255
    filtering = rng.random()
    if filtering < 0.25:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.8))
    elif filtering < 0.4:
        image = image + rng.uniform(0.3, 1.2) * (image - cv2.GaussianBlur(image, (0, 0), 2))
    if rng.random() < 0.25:
        grain = rng.standard_normal((grey.shape[0] // 2 + 1, grey.shape[1] // 3 + 1), np.float32)
        image = image * (1 + rng.uniform(0.03, 0.14) * cv2.resize(grain, grey.shape[::-1]))
    depth_gain = np.exp(np.linspace(-1, 1, len(image), dtype=np.float32) * rng.uniform(-0.25, 0.25))
    image = np.clip(image * depth_gain[:, None] * rng.uniform(0.8, 1.15), 0, 1) ** float(
        np.exp(rng.uniform(-0.4, 0.45))
    )
    result: Array = (image * 255).astype(np.uint8)
    if rng.random() < 0.15:
        _, jpeg = cv2.imencode(".jpg", result, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 90))])
        result = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return result


def trapezoid(grey: Array, mask: Array, rng: Generator) -> None:
    """Black out the upper corners, as a trapezoid scan does, where that spares the lesion."""
    height, width = grey.shape
    inset, depth = int(rng.uniform(0.05, 0.22) * width), int(rng.uniform(0.6, 1) * height)
    corners = np.zeros_like(mask)
    cv2.fillPoly(corners, [np.array([(0, 0), (inset, 0), (0, depth)])], 1)
    corners |= corners[:, ::-1]
    if not (corners & mask).any():
        grey[corners > 0] = 0


def annotate(grey: Array, box: Box, rng: Generator) -> None:
    """Draw calipers and text whatever the label, so that they stop being a clue to it."""
    ink = int(rng.integers(170, 256))
    thickness = 1 + int(grey.shape[1] > 500 and rng.random() < 0.5)
    if rng.random() < 0.3:
        x, y = box.centre
        tilt = rng.uniform(-0.2, 0.2)
        lines = [
            ((box.x, y - tilt * box.h), (box.right, y + tilt * box.h)),
            ((x, box.y), (x + tilt * box.w, box.bottom)),
        ]
        marker = int(rng.choice([cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS]))
        size, dotted = int(rng.integers(7, 16)), rng.random() < 0.5
        for start, end in lines[: rng.integers(1, 3)]:
            for px, py in (start, end):
                cv2.drawMarker(grey, (int(px), int(py)), ink, marker, size, thickness)
            for px, py in np.linspace(start, end, 14) if dotted else ():
                cv2.circle(grey, (int(px), int(py)), thickness - 1, ink, -1)
    if rng.random() < 0.25:
        place = (int(rng.uniform(-0.1, 0.8) * grey.shape[1]), int(rng.uniform(0.05, 1) * grey.shape[0]))
        cv2.putText(
            grey, str(rng.choice(_WORDS)), place, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.35, 0.7), ink, thickness
        )


def hand_drawn(box: Box, rng: Generator) -> Box:
    """The box as a hurried reader might draw it: loose or tight, and off centre."""
    slack = rng.uniform(-0.08, 0.25) if rng.random() < 0.5 else 0.0
    left, top, right, bottom = slack + rng.normal(0, 0.05, 4)
    return Box.between(
        box.x - left * box.w, box.y - top * box.h, box.right + right * box.w, box.bottom + bottom * box.h
    )


def hurried(box: Box, width: int, height: int, rng: Generator) -> Box:
    """A hand-drawn box that the product accepts on an image of that size."""
    drawn = hand_drawn(box, rng).clipped(width, height)
    return drawn if min(drawn.w, drawn.h) >= SMALLEST_BOX else box
