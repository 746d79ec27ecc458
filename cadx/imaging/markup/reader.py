"""Read one image's label and measurements."""

import cv2
from pydicom import Dataset

from cadx.domain.label_parser import merged
from cadx.domain.markup import Label, Markup, Measurement
from cadx.domain.printed_lengths import printed_lengths
from cadx.domain.screen_text import label_on_screen
from cadx.imaging.markup.calipers import measurements
from cadx.imaging.markup.header_label import names_in, with_header
from cadx.imaging.markup.rows import sideways_edges
from cadx.imaging.markup.text import read_text
from cadx.imaging.overlay_planes import ink_on
from cadx.imaging.picture import Picture

# Stored readings are kept under this name. A change that could alter one adds to the number.
VERSION = "markup 3"
# In pixels. A smaller picture has no room for a word.
_SMALLEST = 16
# Of black around an overlay's strokes, without which speckle runs into them.
_BORDER = 3


def read_markup(picture: Picture, header: Dataset) -> Markup:
    """Read a picture, given its header as it arrived.

    A clip has the label on which its first and last frames agree, and the measurements of its first.
    """
    if min(picture.width, picture.height) < _SMALLEST:
        return with_header(Label(), header)
    labels, lengths = [], list[Measurement]()
    for index in sorted({0, picture.frames - 1}):
        frame = ink_on(header, index, picture.width, picture.height).drawn_on(picture.frame(index), _BORDER)
        rgb = cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) if frame.ndim == 2 else frame
        lines = read_text(rgb, sideways_edges(rgb))
        labels.append(label_on_screen(lines, picture.height, names_in(header)))
        if index == 0:
            lengths += measurements(rgb, lines, printed_lengths(lines), picture.calibration)
    return with_header(merged(labels), header).but(measurements=lengths)
