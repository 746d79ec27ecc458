"""An image's scale and the shape of its pixels, from its ultrasound regions or its Pixel Spacing."""

from dataclasses import replace

from pydicom import Dataset, uid

from cadx.domain.calibration import Calibration, Region
from cadx.domain.geometry import SQUARE, Box, Stretch
from cadx.imaging.dicom_file import functional_group, number, text

_CENTIMETRES, _SECONDS = 3, 4
# Region Spatial Formats. A waveform, such as an ECG, is a thin line over the scan and hides none of it.
_NOT_STATED, _SPATIAL_2D, _M_MODE, _SPECTRAL = 0, 1, 2, 3
# Region Data Types: pulsed and continuous spectra, and the traces of their mean, mode and peak.
_DOPPLER_TRACES = range(3, 8)
# Some scanners give the far corner one past the last pixel.
_SLACK = 2
# Converters write 1 mm where they know no spacing, and no probe is so coarse along both axes.
_COARSEST_MM = 1


def read_calibration(header: Dataset) -> Calibration:
    calibration = _by_regions(header)
    if calibration.regions:
        largest = max(calibration.regions, key=lambda region: region.box.area)
        return replace(calibration, stretch=Stretch.of_pixel(largest.mm_across, largest.mm_down))
    spacing = _spacing(header)
    # Whoever resized the image and left its regions as they were has left the spacing too.
    if spacing and calibration.reason == Calibration().reason and _is_in_the_patient(header, spacing):
        whole = Region(Box(0, 0, int(header.Columns), int(header.Rows)), *spacing)
        return replace(calibration, regions=(whole,), stretch=Stretch.of_pixel(*spacing))
    shapes = (spacing, *(_pair(header, name) for name in ("PixelAspectRatio", "NominalScannedPixelSpacing")))
    stretches = (Stretch.of_pixel(*shape) for shape in shapes if shape)
    return replace(calibration, stretch=next((one for one in stretches if one != SQUARE), SQUARE))


def _by_regions(header: Dataset) -> Calibration:
    width, height = int(header.Columns), int(header.Rows)
    regions, traces, reason = [], [], Calibration().reason
    for item in header.get("SequenceOfUltrasoundRegions") or ():
        left, top, right, bottom = (
            number(item, f"RegionLocation{name}") or 0 for name in ("MinX0", "MinY0", "MaxX1", "MaxY1")
        )
        box = Box.between(left, top, right + 1, bottom + 1).clipped(width, height)
        units = {number(item, f"PhysicalUnits{axis}Direction") for axis in "XY"}
        across, down = (10 * (number(item, f"PhysicalDelta{axis}") or 0) for axis in "XY")
        if _is_trace(item):
            traces.append(box)
        elif units != {_CENTIMETRES}:
            continue
        elif min(across, down) <= 0:
            reason = "the region's scale is zero or negative"
        elif right > width + _SLACK or bottom > height + _SLACK:
            reason = "the region does not fit the image, which was resized or cropped after scanning"
        elif right > left and bottom > top:
            regions.append(Region(box, across, down))
    for region in regions:
        # A small scan that is set into a larger trace lies on top of it.
        traces = [
            trace.without(region.box) if trace.overlap(region.box).area == region.box.area < trace.area else trace
            for trace in traces
        ]
    return Calibration(tuple(dict.fromkeys(regions)), reason, tuple(trace for trace in traces if trace.area))


def _is_trace(region: Dataset) -> bool:
    layout = number(region, "RegionSpatialFormat") or _NOT_STATED
    over_time = layout in (_NOT_STATED, _SPATIAL_2D) and number(region, "PhysicalUnitsXDirection") == _SECONDS
    return over_time or layout in (_M_MODE, _SPECTRAL) or number(region, "RegionDataType") in _DOPPLER_TRACES


def _spacing(header: Dataset) -> tuple[float, float] | None:
    """Give the millimetres across and down a pixel, if every frame has the same."""
    frames = header.get("PerFrameFunctionalGroupsSequence") or ()
    own = {_pair(item, "PixelSpacing") for frame in frames for item in frame.get("PixelMeasuresSequence") or ()}
    return None if len(own) > 1 else _pair(functional_group(header, "PixelMeasuresSequence") or header, "PixelSpacing")


def _is_in_the_patient(header: Dataset, spacing: tuple[float, float]) -> bool:
    """Tell a true spacing from a placeholder, and from that of the screen or paper that a capture was made of."""
    is_capture = text(header, "SOPClassUID").startswith(uid.SecondaryCaptureImageStorage)
    return min(spacing) < _COARSEST_MM and (not is_capture or bool(text(header, "PixelSpacingCalibrationType")))


def _pair(header: Dataset, keyword: str) -> tuple[float, float] | None:
    """Read a pixel's width and height, which DICOM lists the other way round."""
    try:
        down, across = map(float, text(header, keyword).split("\\"))
    except ValueError:
        return None
    return (across, down) if 0 < across < 1e9 and 0 < down < 1e9 else None
