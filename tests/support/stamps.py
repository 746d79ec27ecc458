"""Stamp invented names, IDs and dates on images, and judge erasure by the ink that is left."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

LATIN = [
    "DejaVuSans.ttf",
    "DejaVuSans-Bold.ttf",
    "DejaVuSansMono.ttf",
    "DejaVuSerif-Italic.ttf",
    "DejaVuSansCondensed.ttf",
    "LiberationSans-Regular.ttf",
    "LiberationSansNarrow-Bold.ttf",
    "LiberationMono-Regular.ttf",
    "LiberationSerif-Regular.ttf",
    "LiberationSerif-BoldItalic.ttf",
]
CJK = ["NotoSansCJK-Regular.ttc", "NotoSerifCJK-Bold.ttc"]
# The letters that a word is drawn from, its length, and the fonts that have them.
SCRIPTS = {
    "latin": ("aaeeiioubcdfghjklmnprstvwzéüñł", (3, 10), LATIN),
    "cyrillic": ("аааееииоубвгджзклмнпрстфхчшыя", (4, 10), LATIN),
    "greek": ("ααεεηιοουβγδθκλμνπρστφχω", (4, 10), LATIN),
    "chinese": ("王李张刘陈杨黄赵周吴芳娜敏静丽艳娟霞秀英", (1, 3), CJK),
    "japanese": ("山田佐藤鈴木高橋さくらゆみこハナコケイ", (2, 4), CJK),
    "korean": ("김이박최정강조윤서연지민수현영희", (1, 3), CJK),
    "arabic": ("ابتجحدرزسشصعفقكلمنهوي", (4, 7), ["NotoSansArabic-Regular.ttf", "NotoNaskhArabic-Bold.ttf"]),
    "hebrew": ("אבגדהוזחטיכלמנסעפצקרשת", (3, 7), ["NotoSansHebrew-Regular.ttf", "DejaVuSans.ttf"]),
}
KINDS = [*["latin"] * 5, *["id"] * 3, *["date"] * 3, *SCRIPTS]
COLOURS = [*[(255, 255, 255)] * 3, (220, 220, 220), (255, 255, 0), (0, 255, 255), (80, 255, 80), (255, 170, 0)]


@dataclass
class Stamp:
    text: str
    style: str
    ink: np.ndarray

    def share_left(self, cleaned):
        """Ink is gone where it lies in a patch of one flat colour that is not its own."""
        flat = cv2.erode(cleaned, np.ones((2, 2))) == cv2.dilate(cleaned, np.ones((2, 2)))
        gone = (flat & (cleaned == 0)).reshape(*self.ink.shape, -1).all(axis=2)
        return 1 - gone[self.ink].mean()


@cache
def font(name, size):
    return ImageFont.truetype(next(Path("/usr/share/fonts").rglob(name)), size)


def coverage(shape, text, at, size=18, face="DejaVuSans.ttf", smooth=True):
    layer = Image.new("L", shape[1::-1])
    draw = ImageDraw.Draw(layer)
    draw.fontmode = "L" if smooth else "1"
    draw.text(at, text, 255, font(face, size))
    return np.asarray(layer) / 255


def write(pixels, text, at, colour=255, **style):
    """In place. Returns where the ink is."""
    alpha = coverage(pixels.shape, text, at, **style)
    inked = alpha > 0
    blend = alpha[inked][:, None] if pixels.ndim == 3 else alpha[inked]
    pixels[inked] = (pixels[inked] * (1 - blend) + np.asarray(colour) * blend).round()
    return alpha > 0.25


def invent(rng):
    kind = rng.choice(KINDS)
    if kind == "id":
        return f"{rng.choice(['', 'ID: ', 'MRN ', 'A', 'PX-'])}{rng.integers(10**4, 10 ** rng.integers(5, 11))}", LATIN
    if kind == "date":
        day = np.datetime64("1935-01-01") + rng.integers(33000)
        return day.item().strftime(rng.choice(["%d/%m/%Y", "%Y-%m-%d", "%d.%m.%y", "%d %b %Y", "DOB %m/%d/%Y"])), LATIN
    letters, lengths, faces = SCRIPTS[kind]
    words = ["".join(rng.choice(list(letters), rng.integers(*lengths))).title() for _ in range(2)]
    name = str(rng.choice([" ", ", "] if faces is LATIN else [" "])).join(words)
    return name.upper() if rng.random() < 0.5 else name, faces


def stamp(pixels, rng, count, avoid):
    """Stamps RGB pixels in place, 8 or more pixels from `avoid`: bright, dim, or dark on a light label."""
    height, width = avoid.shape
    taken, stamps = cv2.dilate(avoid.astype(np.uint8), np.ones((11, 11))) > 0, []
    for _ in range(count * 40):
        text, faces = invent(rng)
        face, size = str(rng.choice(faces)), int(rng.integers(10, 33))
        left, top, right, bottom = font(face, size).getbbox(text)
        if right + 8 >= width or bottom + 8 >= height or len(stamps) == count:
            continue
        x, y = int(rng.integers(3, width - right - 3)), int(rng.integers(3, height - bottom - 3))
        place = np.s_[max(0, y + top - 3) : y + bottom + 3, max(0, x + left - 3) : x + right + 3]
        if taken[place].any():
            continue
        taken[place] = True
        look, ground = rng.choice(["bright", "dim", "dark"], p=[0.7, 0.2, 0.1]), np.percentile(pixels[place], 90)
        if look == "dark" or ground > 190:
            look, colour = "dark", (int(rng.integers(10, 70)),) * 3
            pixels[place] = rng.integers(190, 256)
        else:
            colour = COLOURS[rng.integers(len(COLOURS))] if look == "bright" else (min(255, ground + 60),) * 3
        ink = write(pixels, text, (x, y), colour, size=size, face=face, smooth=rng.random() < 0.8)
        stamps.append(Stamp(text, f"{look} {face} {size}", ink))
    return stamps


def stamp_on_brightest(pixels, rng, faces):
    """Stamps one white Latin line in place, with no outline, where the tissue beneath it is brightest."""
    height, width = pixels.shape[:2]
    while True:
        text, fit = invent(rng)
        face, size = str(rng.choice(faces)), int(rng.integers(11, 27))
        _, top, right, bottom = font(face, size).getbbox(text)
        if fit is LATIN and right + 12 < width:
            break
    ground = cv2.blur(pixels.min(axis=2), (right, bottom - top), anchor=(0, 0))[top + 3 : height - bottom, 3:-right]
    y, x = np.unravel_index(ground.argmax(), ground.shape)
    white = int(rng.choice([255, 255, 255, 240]))
    ink = write(pixels, text, (x + 3, y + 3), (white,) * 3, size=size, face=face, smooth=rng.random() < 0.8)
    return Stamp(text, f"{white} on {ground.max()} {face} {size}", ink)
