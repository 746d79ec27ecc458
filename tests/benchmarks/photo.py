"""A 12-megapixel JPEG of a report with four BUS-BRA panels, from the file to its figures, on two threads.

The warm figure is the median of five readings. The cold one is the whole command, the files being in the disk cache.
"""

import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.ensemble import cold
from cadx.domain.progress import Progress
from cadx.imaging.paper import open_paper
from cadx.models.analyser import Analyser
from support.paper import photo_file
from support.scans import BENIGN, CANCER, scan


def run():
    with tempfile.TemporaryDirectory() as folder:
        pictures = [scan(name)[0][:, ::way] for name in (BENIGN, CANCER) for way in (1, -1)]
        path, _ = photo_file(Path(folder) / "report.jpg", pictures, (3000, 4000))
        _, seconds, _, output = cold("from cadx.cli import main; main()", "analyse", "--photo", path, "--json")
        assert output
        yield "`cadx analyse --photo`, from cold", f"{seconds:.1f} s"
        analyser, times = Analyser(threads=2), []
        for _ in range(6):
            start = time.perf_counter()
            panels = analyser.photo(open_paper(path), Progress()).panels
            times.append(time.perf_counter() - start)
        assert [panel.reason for panel in panels] == [None] * 4
        yield "A 12-megapixel photo with four panels", f"{statistics.median(times[1:]):.1f} s"
