"""Generated pictures that are not ultrasound, so that the outline model can tell and decline them."""

import cv2
import numpy as np
from numpy.random import Generator

from cadx.models.preprocess import Array


def other_picture(rng: Generator) -> Array:
    height, width = (int(side) for side in rng.integers(160, 480, 2))
    maker = (_objects, _objects, _objects, _clouds, _page, _pattern, _slice, _slice)[rng.integers(8)]
    picture = cv2.GaussianBlur(maker(height, width, rng).astype(np.float32), (0, 0), rng.uniform(0.3, 1.6))
    picture = picture + rng.standard_normal(picture.shape, np.float32) * rng.uniform(0, 9)
    return np.asarray(np.clip(picture, 0, 255), np.uint8)


def _clouds(height: int, width: int, rng: Generator) -> Array:
    """Noise from white to very smooth, with no favoured direction."""
    picture, falloff = np.zeros((height, width), np.float32), rng.uniform(-0.5, 1.3)
    for cell in 2 ** np.arange(8):
        grain = rng.standard_normal((height // cell + 2, width // cell + 2), np.float32)
        picture += cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC) * float(cell**falloff)
    return np.asarray(rng.uniform(80, 170) + (picture - picture.mean()) / picture.std() * rng.uniform(20, 70))


def _objects(height: int, width: int, rng: Generator) -> Array:
    """Shaded shapes of all sizes that hide each other, which is how a photograph's edges are distributed."""
    picture = np.full((height, width), rng.uniform(0, 255), np.float32)
    for radius in np.sort(np.minimum(rng.uniform(3, 14) / rng.random(rng.integers(8, 400)) ** 0.8, width / 2))[::-1]:
        centre, shade = rng.random(2) * (width, height), rng.uniform(0, 255)
        if rng.random() < 0.5:
            axes = (int(radius), int(radius * rng.uniform(0.1, 1)))
            cv2.ellipse(picture, (int(centre[0]), int(centre[1])), axes, rng.uniform(0, 180), 0, 360, shade, -1)
        else:
            cv2.fillPoly(picture, [(centre + rng.normal(0, radius, (4, 2))).astype(np.int32)], shade)
    mix = rng.uniform(0.1, 0.7)
    return np.asarray((1 - mix) * picture + mix * _clouds(height, width, rng))


def _page(height: int, width: int, rng: Generator) -> Array:
    paper, scale = int(rng.choice([20, 170, 210, 245])), rng.uniform(0.25, 1)
    picture = np.full((height, width), paper, np.uint8)
    for y in range(20, height, int(rng.uniform(25, 55) * scale)):
        line = "".join(rng.choice(list("abcdeghilmnorstuABR0123      "), int(rng.integers(5, 120))))
        cv2.putText(picture, line, (8, y), cv2.FONT_HERSHEY_SIMPLEX, scale, 255 - paper)
    return np.asarray(picture + 0.2 * (_clouds(height, width, rng) - 128))


def _pattern(height: int, width: int, rng: Generator) -> Array:
    """Ramps, stripes and checks."""
    down, across = np.mgrid[:height, :width]
    rates = np.exp(rng.uniform(-6, -0.5, 2)) * rng.choice([0, 1, 1], 2)
    waves = np.sin(rates[0] * down + 1) * np.sin(rates[1] * across + 1) + (across - down) / width * rng.uniform(-1, 1)
    return np.asarray(128 + 90 * np.tanh(waves * rng.choice([1, 20])))


def _slice(height: int, width: int, rng: Generator) -> Array:
    """A body on black with a bright rim and organs inside, as in CT, MRI or a radiograph."""
    body = np.zeros((height, width), np.float32)
    centre = (int(width * rng.choice([0, 0.5, 0.5, 0.5, 1])), height // 2)
    axes = (int(width * rng.uniform(0.3, 0.8)), int(height * rng.uniform(0.3, 0.6)))
    cv2.ellipse(body, centre, axes, 0, 0, 360, 1, -1)
    inside = (_objects, _clouds)[rng.integers(2)](height, width, rng)
    picture = np.asarray(body * cv2.GaussianBlur(inside.astype(np.float32), (0, 0), rng.uniform(0.5, 4)))
    if rng.random() < 0.5:
        cv2.ellipse(picture, centre, axes, 0, 0, 360, rng.uniform(150, 255), int(rng.integers(2, 14)))
    return picture
