"""Wrap plain pixels as a valid DICOM ultrasound image."""

from pydicom import Dataset, FileMetaDataset, uid

from cadx.domain.calibration import Region
from cadx.domain.lesion import Side
from cadx.domain.panels import PHOTOGRAPHED_TYPE
from cadx.domain.study import StudyHeader
from cadx.imaging.picture import Array


def ultrasound_dataset(
    frames: list[Array],
    study: StudyHeader,
    *,
    number: int = 1,
    side: Side | None = None,
    region: Region | None = None,
    frames_per_second: float = 30,
) -> Dataset:
    """Make an ultrasound instance of the pixels.

    The UIDs follow from the study's and the number, so the same call gives the same instance.
    """
    clip = len(frames) > 1
    dataset = Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.SOPClassUID = uid.UltrasoundMultiFrameImageStorage if clip else uid.UltrasoundImageStorage
    dataset.SOPInstanceUID = uid.generate_uid(entropy_srcs=[study.uid, f"image {number}"])
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    _identify(dataset, study)
    dataset.Modality, dataset.BodyPartExamined, dataset.Manufacturer = "US", "BREAST", ""
    dataset.SeriesInstanceUID = uid.generate_uid(entropy_srcs=[study.uid, f"series {side}"])
    dataset.SeriesNumber, dataset.InstanceNumber = 1 + (side is Side.LEFT), number
    dataset.Laterality = side[0].upper() if side else ""
    dataset.ImageType, dataset.PatientOrientation = ["DERIVED", "SECONDARY"], ""

    dataset.Rows, dataset.Columns = frames[0].shape[:2]
    colour = frames[0].ndim == 3
    dataset.SamplesPerPixel, dataset.PhotometricInterpretation = (3, "RGB") if colour else (1, "MONOCHROME2")
    if colour:
        dataset.PlanarConfiguration = 0
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = 8, 8, 7, 0
    if clip:
        dataset.NumberOfFrames, dataset.FrameTime = len(frames), round(1000 / frames_per_second, 4)
        dataset.FrameIncrementPointer = dataset["FrameTime"].tag
    if region:
        dataset.SequenceOfUltrasoundRegions = [_region_item(region)]
    dataset.add_new("PixelData", "OB", b"".join(frame.tobytes() for frame in frames))
    return dataset


def photographed_dataset(panel: Array, study: StudyHeader, number: int) -> Dataset:
    """Make a scanned document of a photo's pixels. It has no scale, and research exports refuse it."""
    dataset = ultrasound_dataset([panel], study, number=number)
    dataset.SOPClassUID, dataset.ConversionType = uid.SecondaryCaptureImageStorage, "SD"
    dataset.ImageType, dataset.BurnedInAnnotation = [*dataset.ImageType, PHOTOGRAPHED_TYPE], "YES"
    return dataset


def _identify(dataset: Dataset, study: StudyHeader) -> None:
    patient = study.patient
    dataset.PatientName, dataset.PatientID, dataset.PatientSex = patient.name, patient.patient_id, patient.sex
    if patient.issuer:
        dataset.IssuerOfPatientID = patient.issuer
    dataset.PatientBirthDate = f"{patient.born:%Y%m%d}" if patient.born else ""
    dataset.StudyInstanceUID, dataset.StudyID, dataset.ReferringPhysicianName = study.uid, "", ""
    dataset.StudyDate, dataset.StudyTime = f"{study.date:%Y%m%d}" if study.date else "", study.time
    dataset.AccessionNumber, dataset.StudyDescription = study.accession, study.description


def _region_item(region: Region) -> Dataset:
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType, item.RegionFlags = 1, 1, 0
    item.RegionLocationMinX0, item.RegionLocationMinY0 = region.box.x, region.box.y
    item.RegionLocationMaxX1, item.RegionLocationMaxY1 = region.box.right - 1, region.box.bottom - 1
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = 3
    item.PhysicalDeltaX, item.PhysicalDeltaY = region.mm_across / 10, region.mm_down / 10
    return item
