"""Read one image's label and measurements."""

from pydicom import Dataset

from cadx.domain.markup import Label, Markup
from cadx.imaging.identity import read_side
from cadx.imaging.picture import Picture

# Stored readings are kept under this name. A change that could alter one adds to the number.
VERSION = "markup 1"


def read_markup(picture: Picture, header: Dataset) -> Markup:
    return Markup(label=Label(side=read_side(header)))
