"""Simulated scans, for tests of logic. The calls are those of `support.scans`, and need no shared data."""

import tempfile
from functools import cache
from pathlib import Path

from PIL import Image

from cadx.app.demo import phantom

CANCER, BENIGN = "cancer", "benign"
_MASSES = {CANCER: phantom.CANCER, BENIGN: phantom.FIBROADENOMA}


def scan(name):
    """The grey image and the box of its mass."""
    return phantom.Phantom(1, _MASSES[name]).frame()


def tissue():
    """The same breast with no mass."""
    return phantom.Phantom(1, None).frame()[0]


@cache
def _folder():
    """Removed when the process ends."""
    return tempfile.TemporaryDirectory()


def scan_path(name):
    path = Path(_folder().name, f"{name}.png")
    Image.fromarray(scan(name)[0]).save(path)
    return path
