"""A 640×480 MP4 at 30 frames a second, made from a real BUS-BRA image, analysed on two threads.

Speed is the worst case, with a moving lesion in every frame, and includes decoding and the key frames' opinions. For
memory, each clip is analysed by a fresh process, and the lesion is in view for one second in every ten; between, the
probe is off the skin, which keeps the run short. Each sighting keeps 2 kB.
"""

import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.ensemble import cold
from cadx.domain.progress import Progress
from cadx.imaging.files import open_picture
from cadx.models.analyser import Analyser
from support.scans import CANCER, drifting, scan, write_video


def run():
    forth = drifting(cv2.resize(scan(CANCER)[0], (640, 480)), 15)
    second = forth + forth[::-1]
    ten_seconds = second + [np.zeros_like(forth[0])] * 270
    with tempfile.TemporaryDirectory() as folder:
        for repeats in (1, 10):
            clip = write_video(Path(folder) / "clip.mp4", ten_seconds * repeats, 30)
            _, _, megabytes, output = cold("from cadx.cli import main; main()", "analyse", clip, "--json")
            assert b'"ok"' in output
            yield f"Peak memory for a clip of {300 * repeats:,} frames", f"{megabytes:.0f} MB"

        analyser = Analyser(threads=2)
        analyser.load()
        with open_picture(write_video(Path(folder) / "clip.mp4", second * 10, 30)) as picture:
            start = time.perf_counter()
            assert analyser.analyse(picture, Progress()).status == "ok"
            seconds = time.perf_counter() - start
        yield "A 10 s clip at 30 frames a second", f"{seconds:.1f} s, or {300 / seconds:.0f} frames a second"
