import pytest
from PySide6.QtCore import QCoreApplication
from PySide6.QtPrintSupport import QPrinter

from cadx.ui.widgets import printing


@pytest.fixture
def paper(qapp, tmp_path, monkeypatch):
    """A file that stands for the printer. Qt is kept from its CUPS plug-in, and so from the machine's printers."""
    path, plug_ins = tmp_path / "tray" / "paper.pdf", QCoreApplication.libraryPaths()
    path.parent.mkdir()

    class Printer(QPrinter):
        def __init__(self, mode):
            QCoreApplication.setLibraryPaths([])
            super().__init__(mode)
            self.setOutputFileName(str(path))

    monkeypatch.setattr(printing, "QPrinter", Printer)
    yield path
    QCoreApplication.setLibraryPaths(plug_ins)


@pytest.fixture
def settle(qtbot, jobs):
    failures = []
    jobs.failed.connect(failures.append)
    yield lambda: qtbot.waitUntil(lambda: jobs.idle, timeout=60_000)
    assert failures == []
