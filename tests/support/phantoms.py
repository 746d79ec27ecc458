"""Simulated scans, for tests of logic. The calls are those of `support.scans`, and need no shared data."""

from PIL import Image

from cadx.app.demo import phantom

CANCER, BENIGN = "cancer", "benign"
_MASSES = {CANCER: phantom.CANCER, BENIGN: phantom.FIBROADENOMA}


def scan(name):
    """The grey image and the box of its mass."""
    return phantom.Phantom(1, _MASSES[name]).frame()


def tissue():
    """The same size, with no mass."""
    return phantom.Phantom(1, None).frame()[0]


def scan_file(name, folder):
    Image.fromarray(scan(name)[0]).save(path := folder / f"{name}.png")
    return path
