"""What the photo networks see, and what their answers mean. Training and serving both use this."""

import numpy as np

from cadx.domain.geometry import Box
from cadx.models.preprocess import Array, network_input

# The detector's maps. A core is a panel less this share on every side, so the cores of touching panels stay apart.
PANEL, CORE, SCAN = range(3)
CORE_INSET = 0.2
# The inspector's answers. Blur is the logarithm of a sigma in hundredths of the scan's side.
ROTATION, ULTRASOUND, BLUR, GLARE = slice(0, 4), 4, 5, 6
# A scan is cut this far inside its corners, so that no sliver of paper shows.
SCAN_INSET = 0.012


def detector_input(view: Array) -> Array:
    return np.asarray(view[..., None] / np.float32(255))


def scan_input(scan: Array, size: int) -> Array:
    return network_input(scan, Box(0, 0, scan.shape[1], scan.shape[0]), size)
