"""Run the de-identifier on data sets made in a test."""

import io
import subprocess

import cv2
import numpy as np
from pydicom import dcmread

from cadx.deid import Options
from cadx.deid.cleaning import Cleaning
from cadx.deid.pseudonyms import Pseudonyms
from cadx.domain.progress import Progress
from cadx.imaging.dicom_file import read_dicom
from support.archives import program
from support.samples import encoded

KEY = bytes(range(32))


def cleaned_bytes(source, options=None):
    content = source if isinstance(source, bytes) else encoded(source)
    cleaning, stream = Cleaning(read_dicom(io.BytesIO(content)), Pseudonyms(KEY), options or Options()), io.BytesIO()
    cleaning.write(stream, cleaning.find_text(Progress()), Progress())
    return stream.getvalue()


def cleaned(source, options=None):
    return dcmread(io.BytesIO(cleaned_bytes(source, options)))


def tissue(height=240, width=320, seed=0):
    """Simulated speckle, blurred sideways as a beam blurs it, and never black."""
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(height, width)), (0, 0), 2.5, sigmaY=1)
    return np.clip(85 + 22 * noise / noise.std(), 8, 255).astype(np.uint8)


def validator_errors(path):
    said = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True, errors="replace").stderr
    return {line for line in said.splitlines() if line.startswith("Error")}
