"""One lesion of a real BUS-BRA image, with ONNX Runtime on two threads.

Warm figures are medians of 15 calls. Cold figures are a fresh process's wall time and peak memory, the files being in
the disk cache. The Keras process builds the same five networks and runs each once, then times `predict_on_batch` on
the three members' views. It is spared loading the fine-tuned checkpoints, which are not shipped.
"""

import os
import statistics
import subprocess
import sys
import time

from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.imaging.picture import Still
from cadx.models.analyser import Analyser
from support.scans import CANCER, on_screen, scan, scan_path

KERAS = """
import os, statistics, time
os.environ["HF_HUB_OFFLINE"] = "1"
import numpy as np
from cadx.models.ensemble import VIEWS
from cadx.models.networks.birads import MEMBERS, build_member
from cadx.models.networks.finder import build_finder
from cadx.models.patches import WHOLE, WIDTH
from cadx.models.networks.outline import build_outliner
def call(model, views):
    return model.predict_on_batch(np.zeros((views, *model.input.shape[1:]), "float32"))
members = [(build_member(MEMBERS[name]), len(views)) for name, views in VIEWS.items()]
for model, views in (*members, (build_outliner(), 2)):
    call(model, views)
build_finder().predict_on_batch(np.zeros((2, WHOLE, WIDTH), "float32"))
print(time.time())
times = []
for _ in range(15):
    start = time.perf_counter()
    for model, views in members:
        call(model, views)
    times.append(time.perf_counter() - start)
print(statistics.median(times))
"""


def median_ms(call):
    times = []
    for _ in range(16):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return f"{1000 * statistics.median(times[1:]):.0f} ms"


def cold(*arguments):
    """The process's start time, seconds, peak megabytes and output."""
    start = time.time()
    with subprocess.Popen(
        [sys.executable, "-c", *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    return start, time.time() - start, usage.ru_maxrss * 1024 / 1e6, None if status else output


def run():
    # First, since a child's peak memory starts from its parent's.
    _, seconds, megabytes, output = cold("from cadx.cli import main; main()", "analyse", scan_path(CANCER), "--json")
    assert output
    yield "`cadx analyse` of one image, from cold", f"{seconds:.1f} s, {megabytes:.0f} MB"
    start, _, keras_megabytes, keras_output = cold(KERAS)
    assert keras_output, "The Keras peer failed. `make bench` downloads the weights that it needs."
    ready, each = map(float, keras_output.split()[-2:])
    yield "Keras, the same networks from cold", f"{ready - start:.1f} s, {keras_megabytes:.0f} MB"
    yield "Keras `predict_on_batch`, the three members alone", f"{1000 * each:.0f} ms"

    analyser, (grey, box) = Analyser(threads=2), scan(CANCER)
    screen = Still(on_screen(grey))
    yield "ONNX Runtime, the three members alone", median_ms(lambda: analyser.ensemble.feature_maps(grey, box))
    yield (
        "A box to three opinions, heat maps and outline",
        median_ms(lambda: analyser.assess(Still(grey), Mark.around(box))),
    )
    yield "A whole scanner screen, with no box", median_ms(lambda: analyser.analyse(screen, Progress()))
