"""The scale and the imaging mode, from the Sequence of Ultrasound Regions."""

import re

from pydicom import Dataset

from cadx.domain.calibration import Calibration, Region
from cadx.domain.geometry import Box
from cadx.imaging.dicom_file import number, text

_CENTIMETRES, _SPATIAL_2D, _COLOUR_FLOW = 3, 1, 2
# Some scanners give the far corner one past the last pixel.
_SLACK = 2
_BREAST = re.compile(
    r"BREAST|MAMM|AXILL|NIPPLE|AREOL|CHEST|THORAX|SMALL ?PART|SOFT ?TISSUE|UNKNOWN|OTHER", re.IGNORECASE
)


def read_calibration(header: Dataset) -> Calibration:
    width, height = int(header.Columns), int(header.Rows)
    regions, reason = [], Calibration().reason
    for item in header.get("SequenceOfUltrasoundRegions") or ():
        if {number(item, f"PhysicalUnits{axis}Direction") for axis in "XY"} != {_CENTIMETRES}:
            continue
        across, down = (10 * (number(item, f"PhysicalDelta{axis}") or 0) for axis in "XY")
        left, top, right, bottom = (
            number(item, f"RegionLocation{name}") or 0 for name in ("MinX0", "MinY0", "MaxX1", "MaxY1")
        )
        if min(across, down) <= 0:
            reason = "the region's scale is zero or negative"
        elif right > width + _SLACK or bottom > height + _SLACK:
            reason = "the region does not fit the image, which was resized or cropped after scanning"
        elif right > left and bottom > top:
            regions.append(Region(Box.between(left, top, right + 1, bottom + 1).clipped(width, height), across, down))
    return Calibration(tuple(dict.fromkeys(regions)), reason)


def unsuitable_by_header(header: Dataset) -> str | None:
    modality, body_part = text(header, "Modality"), text(header, "BodyPartExamined")
    # Secondary captures of ultrasound are often filed as "other", so the pixels decide those.
    if modality not in ("US", "OT", "SC", ""):
        return f"The modality is {modality}, not ultrasound."
    if body_part and not _BREAST.search(body_part):
        return f"The body part is {body_part.lower()}, not the breast."
    if re.search(r"ELAST|STRAIN|SHEAR", text(header, "ImageType")):
        return "This is elastography. The AI reads plain B-mode only."
    for item in header.get("SequenceOfUltrasoundRegions") or ():
        if (number(item, "RegionSpatialFormat"), number(item, "RegionDataType")) == (_SPATIAL_2D, _COLOUR_FLOW):
            return "This is colour Doppler. The AI reads plain B-mode only."
    return None
