"""What a cleaned frame shows besides tissue. A sonographer adds it where she sees a lesion, so a model can learn it."""

import cv2
import numpy as np

from cadx.domain.calibration import Calibration
from cadx.imaging.dicom_file import number
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.imaging_mode import is_doppler
from cadx.imaging.markup.calipers import measurements
from cadx.imaging.markup.signs import find_signs, ink_plane
from cadx.imaging.picture import Array
from cadx.models.scan_area import scan_areas
from cadx.models.suitability import DOPPLER, why_coloured

# Between a pixel's channels, in grey levels. Compression stays below it.
_TINGED = 14
# The region data types of pulsed and continuous wave Doppler.
_SPECTRA = (3, 4)


def is_doppler_frame(frame: Array, picture: DicomPicture) -> bool | None:
    """Tell whether a frame is Doppler. Give None where it may be, as a colour box with no flow in it is."""
    regions = picture.header.get("SequenceOfUltrasoundRegions") or ()
    if is_doppler(picture.header) or any(number(region, "RegionDataType") in _SPECTRA for region in regions):
        return True
    if frame.ndim == 2 or np.ptp(frame, axis=2).max() < _TINGED:
        return False
    areas = scan_areas(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), picture.calibration)
    colours = {why_coloured(frame[area.box.slices]) for area in areas}
    if DOPPLER in colours:
        return True
    # A scanner that describes its regions would have named a colour box among them.
    return False if colours == {None} and picture.calibration.regions else None


def has_calipers(frame: Array, calibration: Calibration) -> bool | None:
    """Tell whether a frame shows calipers. Give None where it has crosses that make no clear pair."""
    rgb = cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) if frame.ndim == 2 else frame
    if not find_signs(ink_plane(rgb)):
        return False
    return True if measurements(rgb, (), (), calibration) else None
