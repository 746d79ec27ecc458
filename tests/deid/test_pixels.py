import io

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate

from cadx.deid import cores
from cadx.deid.labels import is_clinical_label
from cadx.domain.calibration import Region
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.study import Patient
from cadx.imaging.dicom_file import read_dicom
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.wrapping import ultrasound_dataset
from support.cleaned import cleaned, cleaned_bytes, tissue, validator_errors
from support.samples import a_study, an_image, encoded
from support.shared import shared
from support.stamps import write


@pytest.mark.parametrize(
    "line",
    [
        "RT BREAST 10:00 3 CM FN",
        "Left breast 2 o'clock ARAD",
        "+ 1.06 cm",
        "1 Dist 12.4mm",
        "1.2 x 0.8 cm",
        "LT AXILLA",
    ],
)
def test_clinical_labels(line):
    assert is_clinical_label(line)


@pytest.mark.parametrize(
    "line",
    [
        "LONG",
        "WRIGHT",
        "RT BREAST DOE",
        "LEFT 12.03.70",
        "RT 1 2 7 0",
        "RT 0012345",
        "08:48:26",
        "55 Y",
        "12345 MM",
        "",
    ],
)
def test_what_may_be_a_name_a_number_or_a_date_is_no_label(line):
    assert not is_clinical_label(line)


@pytest.mark.parametrize(
    ("text", "style"),
    [
        ("Okafor, Ngozi 00417", {"size": 11}),
        ("Жукова Людмила", {"colour": 150, "face": "LiberationSerif-Regular.ttf"}),
        ("김 민", {"face": "NotoSansCJK-Regular.ttc"}),
        ("王芳", {"face": "NotoSerifCJK-Bold.ttc"}),
        ("فاطمة الزهراء", {"face": "NotoNaskhArabic-Bold.ttf"}),
        ("RT BREAST שרה כהן", {}),
        ("17.05.1970", {"colour": 1, "size": 26}),
    ],
)
def test_text_on_tissue_is_erased_and_labels_and_all_else_stay(text, style):
    pixels = tissue()
    ink = write(pixels, text, (30, 40), **style)
    write(pixels, "LT BREAST 2:00 4 CM FN", (20, 200))
    write(pixels, "+", (150, 130))
    result = cleaned(an_image(pixels=pixels)).pixel_array
    assert not result[ink].any()
    assert np.array_equal(result[100:], pixels[100:])
    assert not result[result != pixels].any()


@pytest.mark.parametrize(("white", "size"), [(255, 12), (255, 22), (240, 24)])
def test_white_text_on_bright_tissue_is_erased_and_the_tissue_is_not(white, size):
    pixels = np.clip(tissue(120, 240) * 1.1 + 120, 0, 255).astype(np.uint8)
    ink = write(pixels, "Okafor 0041773", (20, 20), white, size=size)
    result = cleaned(an_image(pixels=pixels)).pixel_array
    assert not result[ink].any()
    assert np.array_equal(result[64:], pixels[64:])


def test_text_that_runs_up_the_side_is_erased():
    pixels = tissue()
    ink = write(pixels, "OKAFOR NGOZI", (30, 20))
    assert not cleaned(an_image(pixels=np.rot90(pixels))).pixel_array[np.rot90(ink)].any()


def test_a_label_that_holds_the_patients_name_is_erased():
    pixels = tissue()
    ink = write(pixels, "RT BREAST LONG", (30, 100))
    assert cleaned(an_image(pixels=pixels)).pixel_array[ink].all()
    assert not cleaned(an_image(a_study(Patient("1", "Long^Mei")), pixels=pixels)).pixel_array[ink].any()


def test_the_banner_goes_with_its_logo_but_not_tissue_above_a_region():
    pixels, region = tissue(), Region(Box(0, 40, 320, 200), 0.1, 0.1)
    assert np.array_equal(cleaned(an_image(pixels=pixels, region=region)).pixel_array, pixels)
    pixels[:40] = 30
    cv2.circle(pixels, (20, 20), 12, 200, -1)
    result = cleaned(an_image(pixels=pixels, region=region)).pixel_array
    assert not result[:40].any()
    assert np.array_equal(result[40:], pixels[40:])


def test_inverted_and_deep_grey_are_filled_with_their_own_black():
    pixels = tissue()
    ink = write(pixels, "OKAFOR NGOZI", (30, 100))
    dataset = an_image(pixels=pixels)
    dataset.update({"BitsAllocated": 16, "BitsStored": 12, "HighBit": 11, "PhotometricInterpretation": "MONOCHROME1"})
    deep = 4095 - pixels.astype("<u2") * 16
    # An old-style overlay, in a bit above the stored ones.
    dataset.add_new("PixelData", "OW", (deep | np.roll(ink, 80, axis=0).astype("<u2") << 15).tobytes())
    result = np.frombuffer(cleaned(dataset).PixelData, "<u2").reshape(deep.shape)
    assert (result[ink] == 4095).all()
    assert np.array_equal(result[150:], deep[150:])


def sweep(frames):
    wide = tissue(240, 320 + 2 * frames)
    return [wide[:, 2 * index : 2 * index + 320].copy() for index in range(frames)]


def test_text_that_shows_on_one_frame_or_replaces_a_label_is_erased_from_a_clip_cheaply(monkeypatch):
    frames, looked, detect = sweep(40), [], cores.text_likelihood
    monkeypatch.setattr(cores, "text_likelihood", lambda rgb, scale: looked.append(rgb.size) or detect(rgb, scale))
    flash = write(frames[17], "Okafor 00417", (30, 30), colour=190, size=12)
    replaced = write(frames[22], "NGOZI OKAFOR", (30, 200))
    for frame in frames[:22] + frames[23:]:
        write(frame, "RT BREAST 10:00", (30, 200))
    result = cleaned(ultrasound_dataset(frames, a_study())).pixel_array
    assert not result[:, flash | replaced].any()
    assert np.array_equal(result[:, 70:180], np.array(frames)[:, 70:180])
    assert sum(looked) < 8 * 240 * 320 * 3


def test_mpeg_inside_dicom_is_cleaned(tmp_path):
    frames = sweep(8)
    writer = cv2.VideoWriter(str(tmp_path / "a.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 25, (320, 240))
    for index, frame in enumerate(frames):
        if index in (3, 4):
            ink = write(frame, "OKAFOR NGOZI", (30, 60))
        writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    writer.release()
    dataset = ultrasound_dataset([np.dstack([frame] * 3) for frame in frames], a_study())
    dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation = uid.MPEG4HP41, "YBR_PARTIAL_420"
    dataset.PixelData = encapsulate([(tmp_path / "a.mp4").read_bytes()], has_bot=False)
    result = cleaned(dataset)
    assert (result.PhotometricInterpretation, result.LossyImageCompression) == ("RGB", "01")
    assert not result.pixel_array[:, ink].any()
    source = DicomPicture(read_dicom(io.BytesIO(encoded(dataset))))
    assert all(np.array_equal(result.pixel_array[index, 120:], frame[120:]) for index, frame in source.stream())


def test_a_jpeg_is_not_compressed_again_and_loses_its_comment():
    stream, dataset = io.BytesIO(), an_image(pixels=tissue(64, 64))
    Image.fromarray(tissue(64, 64)).save(stream, "JPEG", comment="OKAFOR")
    dataset.file_meta.TransferSyntaxUID, dataset.PixelData = uid.JPEGBaseline8Bit, encapsulate([stream.getvalue()])
    assert b"OKAFOR" not in cleaned_bytes(dataset)
    assert np.array_equal(cleaned(dataset).pixel_array, Image.open(stream))


def test_a_scanned_form_is_refused_whatever_its_header_says():
    page = np.full((300, 240), 245, np.uint8)
    write(page, "Consent form", (20, 20), colour=10)
    dataset = an_image(pixels=page)
    dataset.SOPClassUID, dataset.ConversionType = uid.SecondaryCaptureImageStorage, "WSD"
    with pytest.raises(BadInputError, match="scanned document"):
        cleaned(dataset)


# Where each file shows an identity, and where it shows anatomy, calipers or a measurement.
VENDORS = {
    "siemens_rgb_banner": ([Box(0, 0, 1024, 56)], Box(100, 80, 780, 600)),
    "acuson_ybrfull_rle_planar1": ([Box(0, 0, 640, 36), Box(114, 372, 34, 16)], Box(90, 60, 380, 290)),
    "aloka_segmented_palette16": ([Box(0, 0, 640, 22)], Box(120, 90, 480, 300)),
    "philips_palette_bigendian": ([Box(0, 0, 800, 58)], Box(236, 70, 500, 400)),
    "ge_j2k_lossy_ict": ([Box(20, 25, 148, 14)], Box(60, 120, 520, 270)),
    "acme_palette_rle_cine": ([Box(0, 38, 100, 30)], Box(170, 30, 330, 330)),
    "acme_rgb_planar1": ([], Box(0, 0, 256, 120)),
}


@pytest.mark.parametrize("name", VENDORS)
def test_vendor_files_lose_their_identity_and_keep_their_anatomy_scale_and_validity(name, tmp_path):
    source, (identities, anatomy) = shared(f"dicom/files/{name}.dcm"), VENDORS[name]
    (tmp_path / "out.dcm").write_bytes(content := cleaned_bytes(source.read_bytes()))
    before, after = (DicomPicture(read_dicom(io.BytesIO(data))) for data in (source.read_bytes(), content))
    for index in range(before.frames):
        assert not any(after.frame(index)[box.slices].max() > 8 for box in identities)
        assert np.array_equal(before.frame(index)[anatomy.slices], after.frame(index)[anatomy.slices])
    assert before.calibration == after.calibration
    assert validator_errors(tmp_path / "out.dcm") <= validator_errors(source)
    assert dcmread(tmp_path / "out.dcm").pixel_array.size
