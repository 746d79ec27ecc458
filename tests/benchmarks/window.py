"""The real window, offscreen at 1366×768, on simulated 800×600 studies from Orthanc.

A stall is the longest gap between ticks of a 2 ms timer on the Qt thread. Times end when the image has been painted.
The memory figure is of the whole process, which opens, analyses and drafts 200 studies of one still each.
"""

import io
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from pydicom.encaps import encapsulate
from pydicom.uid import JPEGBaseline8Bit
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from cadx.app.demo.exams import build_exam
from cadx.app.demo.phantom import CANCER, CYST, FIBROADENOMA, Phantom
from cadx.app.demo.views import RADIAL, lesion_views, normal_view, place, survey_labels
from cadx.app.session import Session
from cadx.app.studies import archives
from cadx.dicom_services import store
from cadx.domain.lesion import Side
from cadx.domain.study import Patient
from cadx.ui.launch import prepare
from support.archives import orthanc
from support.driver import Driver
from support.reading import imported
from support.samples import a_study, an_image

STARTUP = """
from PySide6.QtWidgets import QApplication
from cadx.app.session import Session
from cadx.ui.launch import prepare
from cadx.ui.window import Window
import os
application = QApplication([])
prepare(application)
window = Window(Session.open())
window.show()
while not window.pages["Worklist"].table.rows:
    application.processEvents()
window.repaint()
os._exit(0)
"""


def run():
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            CADX_KEY_FILE=f"{folder}/key", CADX_WORKSPACE=f"{folder}/workspace", QT_QPA_PLATFORM="offscreen"
        )
        application = QApplication([])
        prepare(application)
        pixels = cv2.resize(Phantom(1, FIBROADENOMA).frame()[0], (800, 600))
        with Session.open() as session:
            session.change_settings(fetch_today=False)
            imported(session, an_image(pixels=pixels))
            starts = [_timed(lambda: subprocess.run([sys.executable, "-c", STARTUP], check=True)) for _ in range(3)]
            yield "Start to a filled worklist", f"{statistics.median(starts):.2f} s"
            with Driver(session) as user:
                yield from _retrieving(user, session, pixels, Path(folder))
                yield from _exporting(user, Path(folder))
                yield from _reading(user, session)
                yield from _playing(user, imported(session, _clip(pixels)))
                yield from _memory(user, session, pixels)


def _timed(act):
    start = time.perf_counter()
    act()
    return time.perf_counter() - start


def _wait(condition, start=lambda: None):
    """Runs the event loop until the condition holds, and returns the longest stall."""
    loop, ticks, timer = QEventLoop(), [time.perf_counter()], QTimer(interval=2)
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), condition() and loop.quit()))
    start()
    timer.start()
    loop.exec()
    return max(b - a for a, b in itertools.pairwise(ticks))


def _until_painted(user, act):
    def whole():
        act()
        _wait(lambda: user.reading.isVisible() and user.pane.canvas.has_image)
        user.pane.canvas.repaint()

    return _timed(whole)


def _retrieving(user, session, pixels, folder):
    study = a_study(Patient("2", "Bench^Stills"))
    with orthanc(folder) as archive:
        store(archive, [an_image(study, number, pixels=pixels) for number in range(1, 42)])
        archives.save_archive(session, archive)
        page = user.go("PACS")
        page.search()
        user.settle()
        seconds = _until_painted(user, lambda: page.table.opened.emit(page.table.current))
        yield "Enter on a PACS study of 41 stills to its first image", f"{seconds:.2f} s"
        stall = _wait(
            lambda: user.window.jobs.idle and len(user.reading.annotations.answer.images) == 41 and _is_read(user)
        )
    yield "Longest stall while it is retrieved and analysed", f"{stall * 1000:.0f} ms"
    user.reading.viewer.step_image(-41)
    steps = [_until_painted(user, lambda: user.reading.viewer.step_image(1)) for _ in range(40)]
    yield "Switch image, median (slowest) of 40", f"{statistics.median(steps) * 1000:.0f} ms ({max(steps) * 1000:.0f})"


def _is_read(user):
    return user.reading.annotations.answer.complete


def _reading(user, session):
    """The exam has 28 normal stills and three measured lesions in four stills each, all with typed labels."""
    labels = [label for plane in RADIAL for side in Side for label in survey_labels(side, plane)]
    views = [normal_view(label, seed) for seed, label in enumerate(labels[:28])]
    for seed, mass in enumerate((CANCER, FIBROADENOMA, CYST), 1):
        views += lesion_views(mass, place(Side.LEFT, 4 * seed, 6), seed)
    study = imported(session, *build_exam(views, a_study(Patient("3", "Bench^Labelled"))).datasets)
    start = time.perf_counter()
    _until_painted(user, lambda: user.window.open_study(study))
    stall = _wait(lambda: _is_read(user))
    seconds, found = time.perf_counter() - start, len(user.reading.findings.lines)
    yield "Open an unread exam of 40 labelled stills to its complete list", f"{seconds:.1f} s ({found} findings)"
    yield "Longest stall while that exam is read in the background", f"{stall * 1000:.0f} ms"


def _exporting(user, folder):
    page = user.go("Research")
    page.form.folder.setText(str(folder / "export"))
    stalls = [_wait(lambda: user.window.jobs.idle, page.prepare.click)]
    page.publish.click()
    stalls.append(_wait(lambda: user.window.jobs.idle, user.dialog.yes.click))
    assert len(list((folder / "export").rglob("*.dcm"))) == 42
    yield "Longest stall while 42 stills are reviewed and exported", f"{max(stalls) * 1000:.0f} ms"


def _clip(pixels):
    dataset = an_image(a_study(Patient("1", "Bench^Clip"), date(2020, 1, 1)), frames=2, pixels=np.dstack([pixels] * 3))
    frames = []
    for index in range(300):
        Image.fromarray(np.roll(pixels, index, 1)).convert("RGB").save(
            frame := io.BytesIO(), "JPEG", quality=90, subsampling=1
        )
        frames.append(frame.getvalue())
    dataset.NumberOfFrames, dataset.PixelData = len(frames), encapsulate(frames)
    dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation = JPEGBaseline8Bit, "YBR_FULL_422"
    return dataset


def _playing(user, clip):
    seconds = _until_painted(user, lambda: user.window.open_study(clip))
    yield "Open a 300-frame colour JPEG clip to its first frame", f"{seconds:.2f} s"
    reel, seen = user.pane.player, set()
    reel.shown.connect(lambda: seen.add(reel.frame))
    reel.seek(0)
    reel.play(True)
    seconds = _timed(lambda: _wait(lambda: reel.frame >= 180))
    reel.play(False)
    yield (
        "Frames shown a second at 30 a second, while the AI may still be reading it",
        f"{(len(seen) - 1) / seconds:.1f}",
    )


def _memory(user, session, pixels):
    resident = {}
    for count in range(1, 201):
        user.open(imported(session, an_image(a_study(Patient(str(count + 10), "Bench^Many")), pixels=pixels)))
        user.reading.act("normal")
        _wait(lambda: user.window.jobs.idle)
        resident[count] = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    ratio = resident[200] / resident[20]
    yield (
        "Memory after reading 200 studies, against after 20",
        f"{resident[200]:.0f} / {resident[20]:.0f} MiB = {ratio:.2f}",
    )
