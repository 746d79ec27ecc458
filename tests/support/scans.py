"""Real scans, and the ways that scanners and users present them."""

import csv
import json
from functools import cache

import cv2
import numpy as np
from PIL import Image

from cadx.domain.geometry import Box
from cadx.models.analyser import Analyser
from support.shared import shared


@cache
def analyser():
    return Analyser(threads=1)


@cache
def _rows():
    with shared("data/BUS-BRA/bus_data.csv").open() as file:
        return {row["ID"]: row for row in csv.DictReader(file)}


def scan_path(name):
    return shared(f"data/BUS-BRA/Images/{name}.png")


def scan(name):
    """The grey image and its published box."""
    return np.array(Image.open(scan_path(name)).convert("L")), Box(*json.loads(_rows()[name]["BBOX"]))


# Plain cases from the validation split.
CANCER, BENIGN = "bus_0330-r", "bus_0374-r"


def tissue(name=BENIGN):
    """Lesion-free tissue of the same size, mirrored out from beside the lesion."""
    grey, box = scan(name)
    strip = max(grey[:, : box.x - 15], grey[:, box.right + 15 :], key=lambda side: side.shape[1])
    return np.pad(strip, ((0, 0), (0, grey.shape[1] - strip.shape[1])), mode="reflect")


def on_screen(grey, left=170, top=90, background=0):
    height, width = grey.shape
    screen = np.full((height + 200, width + 360), background, np.uint8)
    screen[:50] = 70
    cv2.putText(screen, "TEST HOSPITAL  RT BREAST 10:00", (150, 35), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255, 2)
    for y in range(80, height, 22):
        cv2.putText(screen, "Gn 60 L12-5", (5, y), cv2.FONT_HERSHEY_SIMPLEX, 0.55, 230)
    screen[90:280, -120:-105] = np.linspace(255, 0, 190)[:, None]
    screen[top : top + height, left : left + width] = grey
    return screen


def tinted(grey, colour=(1.0, 1.0, 1.0)):
    return (grey[..., None] * np.array(colour)).astype(np.uint8)


def with_flow(grey, box):
    pixels = tinted(grey)
    x, y = map(int, box.centre)
    cv2.ellipse(pixels, (x, y), (14, 6), 30, 0, 360, (220, 40, 0), -1)
    cv2.ellipse(pixels, (x - 18, y + 12), (7, 5), 0, 0, 360, (0, 70, 230), -1)
    return pixels


def drifting(grey, count):
    """Frames from a probe that slides two pixels a frame."""
    return [
        cv2.warpAffine(
            grey, np.float32([[1, 0, 2 * n - count], [0, 1, 0]]), grey.shape[::-1], borderMode=cv2.BORDER_REFLECT
        )
        for n in range(count)
    ]


def write_video(path, frames, rate=10, codec="mp4v"):
    writer = None
    for frame in frames:
        writer = writer or cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), rate, frame.shape[::-1])
        writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    writer.release()
    return path
