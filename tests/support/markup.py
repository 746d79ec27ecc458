"""Simulate what a sonographer and a scanner put on a scan: a typed label, calipers, their values and a banner.

The reader was tuned on `TUNING`, so a figure that is reported needs styles of its own.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cadx.domain.markup import Site
from support.stamps import font, write

WHITE, YELLOW, GREEN, CYAN = (255, 255, 255), (255, 235, 60), (90, 255, 110), (70, 230, 255)
_QUADRANTS = {"upper outer": "UOQ", "upper inner": "UIQ", "lower outer": "LOQ", "lower inner": "LIQ"}


@dataclass(frozen=True)
class Style:
    # The label's parts in order. A part whose value is unknown is left out, and one that ends in "\n" ends its line.
    wording: tuple[str, ...] = ("{side}", "{site}", "{clock}:00", "{area}", "{distance} CM FN", "{plane}")
    # Right and left; breast and axilla; radial, antiradial, transverse and sagittal.
    sides: tuple[str, str] = ("RT", "LT")
    sites: tuple[str, str] = ("BREAST", "AXILLA")
    planes: tuple[str, str, str, str] = ("RAD", "ARAD", "TRANS", "SAG")
    face: str = "LiberationSans-Regular.ttf"
    size: int = 18
    colour: tuple[int, int, int] = WHITE
    smooth: bool = True
    shadow: bool = False
    # Where the label lies, as shares of the room that it leaves. Beyond 0 or 1, the edge cuts it.
    at: tuple[float, float] = (0.05, 0.95)
    # The sign at the ends of each line, in turn: "+", "x" or "*".
    signs: str = "+x"
    # A sign's reach from its centre, its stroke and its empty middle, in pixels.
    arm: int = 6
    stroke: int = 1
    hollow: int = 0
    dotted: bool = False
    numbered: bool = False
    caliper_colour: tuple[int, int, int] = WHITE
    # Takes `number`, `sign`, `mm` and `cm`. An empty one prints nothing.
    value: str = "{sign} {cm:.2f} cm"
    values_at: tuple[float, float] = (0.97, 0.8)
    jpeg: int | None = None


TUNING = {
    "plain": Style(),
    "yellow": Style(
        ("{side}", "{site}", "{clock} o'clock", "{area}", "{distance}cmFN", "{plane}"),
        ("Right", "Left"),
        ("", "Axilla"),
        ("Rad", "Antirad", "Trans", "Long"),
        face="DejaVuSans.ttf",
        size=16,
        colour=YELLOW,
        at=(0.3, 0.06),
        signs="++",
        dotted=True,
        numbered=True,
        caliper_colour=YELLOW,
        value="{number} L {cm:.2f} cm",
        jpeg=85,
    ),
    "terse": Style(
        ("{side}{clock}", "{side} {site}", "{side} {area}", "{distance}cm", "{plane}"),
        ("rt", "lt"),
        ("", "axilla"),
        ("rad", "arad", "trv", "sag"),
        face="LiberationMono-Bold.ttf",
        size=15,
        smooth=False,
        at=(0.6, 0.6),
        arm=4,
        value="D{number} {mm:.1f}mm",
    ),
    "stacked": Style(
        ("{side}", "{site}\n", "{clock}:00", "{area}", "N+{distance}\n", "{plane}"),
        ("RIGHT", "LEFT"),
        planes=("RADIAL", "ANTI-RADIAL", "TRANSVERSE", "SAGITTAL"),
        face="DejaVuSansCondensed-Bold.ttf",
        size=22,
        colour=CYAN,
        shadow=True,
        at=(0.02, 0.3),
        arm=9,
        stroke=2,
        hollow=3,
        caliper_colour=GREEN,
        value="Dist {cm:.2f} cm",
        jpeg=70,
    ),
    "small": Style(
        sides=("R", "L"),
        face="LiberationSerif-Regular.ttf",
        size=14,
        colour=(215, 215, 215),
        at=(0.0, 1.0),
        signs="x+",
        arm=5,
        dotted=True,
        value="{mm:.1f} mm",
        jpeg=80,
    ),
    "german": Style(
        ("{site}", "{side}", "{clock} Uhr", "{area}", "MA {distance} cm", "{plane}"),
        ("rechts", "links"),
        ("Mamma", "Axilla"),
        ("radiär", "antiradiär", "quer", "längs"),
        face="NotoSans-Regular.ttf",
        size=28,
        colour=GREEN,
        at=(0.5, 0.15),
        signs="+*",
        arm=7,
        stroke=3,
        caliper_colour=CYAN,
        value="D{number} = {mm:.1f} mm",
        jpeg=90,
    ),
}


def typed(label, style):
    """The label's text, as this style's sonographer types it."""
    values = {
        "side": label.side and style.sides[label.side == "left"],
        "site": style.sites[label.site is Site.AXILLA],
        "clock": label.clock,
        "area": label.area and _QUADRANTS.get(label.area, label.area.upper()),
        "distance": None if label.distance_cm is None else f"{label.distance_cm:g}",
        "plane": label.plane and style.planes[["radial", "antiradial", "transverse", "sagittal"].index(label.plane)],
    }
    unknown = [f"{{{name}}}" for name, value in values.items() if not value]
    parts = [part.format(**values) for part in style.wording if not any(name in part for name in unknown)]
    return " ".join(parts).replace("\n ", "\n").strip()


def marked_up(scan, style, label=None, lines=(), mm_per_pixel=0.1):
    """An RGB copy of a scan with a `Label` or a text, and with calipers and a value for each pair of points."""
    pixels = cv2.cvtColor(scan, cv2.COLOR_GRAY2RGB) if scan.ndim == 2 else scan.copy()
    values = []
    for number, ends in enumerate(lines, 1):
        sign, mm = style.signs[(number - 1) % len(style.signs)], math.dist(*ends) * mm_per_pixel
        _draw_calipers(pixels, np.round(ends).astype(int), sign, number, style)
        values.append(style.value.format(number=number, sign=sign, mm=mm, cm=mm / 10))
    _type(pixels, "\n".join(values), style.values_at, style)
    if label:
        _type(pixels, label if isinstance(label, str) else typed(label, style), style.at, style)
    if style.jpeg:
        _, data = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, style.jpeg])
        pixels = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)
    return pixels


# Where `with_banner` puts the scan's top left corner.
SCAN_ORIGIN = (110, 70)


def with_banner(scan, name="WRIGHT, ANNA L", time="10:30", operator="LT"):
    """A scan on a scanner's screen, among words and numbers that look like a label's."""
    (left, top), (height, width) = SCAN_ORIGIN, scan.shape[:2]
    screen = np.zeros((height + top + 30, width + left + 60, 3), np.uint8)
    screen[:46] = (35, 55, 90)
    screen[top : top + height, left : left + width] = scan.reshape(height, width, -1)
    settings = ["Breast", "L12-5", "FR 32Hz", "RS", "2D", "DR 60", "R1", "Gn 54", "4.0cm"]
    for text, at in [
        (name, (10, 4)),
        (time, (width + 90, 4)),
        ("40417733", (10, 24)),
        (operator, (left + width // 3, 24)),
        ("MI 1.1  TIS 0.2", (width - 60, 24)),
        ("03/04/2025", (width + 70, 24)),
        *((text, (6, top + 20 * row)) for row, text in enumerate(settings)),
        *((str(cm), (left + width + 25, top + cm * height // 4)) for cm in range(4)),
        ("3.5 cm", (left + width, top + height - 16)),
    ]:
        write(screen, text, at, 225, size=14)
    return screen


def _type(pixels, text, at, style):
    if not text.strip():
        return
    face, lines, pitch = font(style.face, style.size), text.splitlines(), round(1.3 * style.size)
    room = pixels.shape[1] - max(map(face.getlength, lines)), pixels.shape[0] - pitch * len(lines)
    x, y = (round(share * side) for share, side in zip(at, room, strict=True))
    look = {"size": style.size, "face": style.face, "smooth": style.smooth}
    for row, line in enumerate(lines):
        if style.shadow:
            write(pixels, line, (x + 1, y + row * pitch + 1), 0, **look)
        write(pixels, line, (x, y + row * pitch), style.colour, **look)


def _draw_calipers(pixels, ends, sign, number, style):
    straight, slanted = [(1, 0), (-1, 0), (0, 1), (0, -1)], [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    ink = np.zeros(pixels.shape[:2], np.uint8)
    for end in ends:
        for way in np.array({"+": straight, "x": slanted, "*": straight + slanted}[sign]):
            reach = round(0.8 * style.arm) if way.all() else style.arm
            cv2.line(ink, (end + style.hollow * way).tolist(), (end + reach * way).tolist(), 1)
    if style.dotted:
        for dot in np.linspace(*ends, max(2, round(math.dist(*ends) / 8)))[1:-1]:
            cv2.circle(ink, np.round(dot).astype(int).tolist(), 0, 1)
    pixels[cv2.dilate(ink, np.ones((style.stroke, style.stroke), np.uint8)) > 0] = style.caliper_colour
    if style.numbered:
        write(pixels, str(number), tuple(ends[0] - (style.arm + 9, style.arm + 10)), style.caliper_colour, size=12)
