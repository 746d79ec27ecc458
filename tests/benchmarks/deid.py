"""The speed and memory of `deidentify`, from files to files, once its models are loaded.

Headers: 300 copies of the Philips palette file under new UIDs, beside dicom-anonymizer with its defaults. Stills:
30 different 800×600 screens, each a BrEaST image with a simulated banner, settings column and label; and the eight
vendor screens, once each. Clip: 120 frames that pan across such an image, with a name appearing halfway. Memory: the
peak of a `cadx deid` process over 10 and 100 small stills.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from dicomanonymizer import anonymize_dicom_file
from PIL import Image
from pydicom import dcmread, uid

from cadx.deid import Options, deidentify
from cadx.domain.calibration import Region
from cadx.domain.geometry import Box
from cadx.imaging.wrapping import ultrasound_dataset
from support.cleaned import KEY, tissue
from support.samples import a_study, an_image, saved
from support.shared import shared
from support.stamps import write

REGION = Region(Box(110, 60, 580, 480), 0.08, 0.08)
SETTINGS = ["L12-5", "38Hz", "Gn 60", "DR 65", "MI 0.9", "TIS 0.1", "4.0cm"]
VENDORS = "philips_jpegll_mono philips_palette ge_rgb ge_j2k_lossy_ict aloka_segmented_palette16 siemens_rgb_banner"
VENDORS += " acuson_ybrfull_rle_planar1 philips_palette_cropped"


def screen(scan, number):
    pixels = np.zeros((600, 800), np.uint8)
    pixels[REGION.box.slices] = scan
    write(pixels, f"TESTWOMAN, NUMBER {number}    00{number}417    EXAMPLE HOSPITAL    02/03/2026", (10, 14), size=16)
    for line, setting in enumerate(SETTINGS):
        write(pixels, setting, (10, 80 + 24 * line), size=14)
    write(pixels, f"RT BREAST {number % 12 + 1}:00 {number % 7 + 1} CM FN", (130, 555))
    return pixels


def seconds(source, options=None):
    start = time.perf_counter()
    assert all(outcome.new for outcome in deidentify(source, source.with_suffix(".out"), KEY, options))
    return time.perf_counter() - start


def peak_megabytes(source):
    environment = {**os.environ, "CADX_KEY_FILE": str(source.with_suffix(".key"))}
    # Through a small parent, since a forked child inherits its parent's peak.
    script = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True, check=True);"
    script += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", script, sys.executable, "-m", "cadx", "deid", source, source.with_suffix(".out")]
    return int(subprocess.check_output(command, env=environment)) / (2**20 if sys.platform == "darwin" else 2**10)


def run():
    with tempfile.TemporaryDirectory() as name:
        root, dataset = Path(name), dcmread(shared("dicom/files/philips_palette.dcm"))
        for number in range(300):
            dataset.SOPInstanceUID = uid.generate_uid()
            saved(dataset, root / "headers" / f"{number}.dcm")
        ours, start = 300 / seconds(root / "headers", Options(pixels=False)), time.perf_counter()
        for path in sorted((root / "headers").iterdir()):
            anonymize_dicom_file(str(path), str(root / f"theirs-{path.name}"))
        yield "De-identify headers", f"{ours:.0f} files/s; dicom-anonymizer {300 / (time.perf_counter() - start):.0f}"

        paths = sorted(shared("data/BrEaST").rglob("case???.png"))[:30]
        scans = [np.asarray(Image.open(path).convert("L")) for path in paths]
        for number, scan in enumerate(scans):
            pixels = screen(cv2.resize(scan, REGION.box[2:]), number)
            saved(an_image(pixels=pixels, region=REGION), root / "stills" / f"{number}.dcm")
        for count in (10, 100):
            for number in range(count):
                saved(an_image(pixels=tissue(96, 128, number)), root / f"small{count}" / f"{number}.dcm")
        seconds(saved(an_image(pixels=screen(0, 99)), root / "warm.dcm"))
        still = seconds(root / "stills") / len(scans)
        yield "De-identify stills with pixels", f"{1 / still:.1f} a second"
        (root / "vendors").mkdir()
        for vendor in VENDORS.split():
            (root / "vendors" / vendor).write_bytes(shared(f"dicom/files/{vendor}.dcm").read_bytes())
        yield "De-identify vendor screens", f"{len(VENDORS.split()) / seconds(root / 'vendors'):.1f} a second"

        wide, frames = cv2.resize(scans[0], (700, 480)), [screen(0, 1)] * 120
        for index in range(120):
            frames[index] = frames[index].copy()
            frames[index][REGION.box.slices] = wide[:, index : index + 580]
            if index >= 60:
                write(frames[index], "TESTWOMAN", (300, 400))
        clip = seconds(saved(ultrasound_dataset(frames, a_study(), region=REGION), root / "clip.dcm"))
        yield "De-identify a clip of 120 frames", f"{clip:.1f} s; as stills {120 * still:.0f} s"
        peaks = [peak_megabytes(root / f"small{count}") for count in (10, 100)]
        yield "De-identify: peak memory, 10 and 100 files", f"{peaks[0]:.0f} and {peaks[1]:.0f} MB"
