import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt

from cadx.ui.research.page import ResearchPage
from cadx.ui.widgets.dialogs import Question
from support.cohort import labels, two_patients


@pytest.fixture
def page(qtbot, session, jobs):
    made = ResearchPage(session, jobs)
    qtbot.addWidget(made)
    made.resize(1366, 700)
    made.show()
    made.refresh()
    return made


def test_prepare_correct_read_and_release(page, qtbot, session, jobs, tmp_path):
    def settle():
        qtbot.waitUntil(lambda: jobs.idle, timeout=60_000)

    def choose(wanted):
        page.tiles.setCurrentIndex(page.sheet.index(next(i for i, item in enumerate(page.sheet.items) if wanted(item))))
        settle()

    anna, beth = two_patients(session, tmp_path / "in")
    page.form.folder.setText(str(tmp_path / "out"))
    page.form.free_text.setChecked(True)
    page.prepare.click()
    settle()
    assert "Images: 2\nReports: 1" in page.summary.text()

    choose(lambda item: item.texts)
    assert "[removed] felt a lump" in page.text.toPlainText()
    page.hold.click()
    choose(lambda item: item.image == beth.image)
    page.hold.click()
    choose(lambda item: item.image == anna.image)
    rows, columns = np.nonzero(anna.ink)
    assert not any(page.canvas.picture.pixelColor(x, y).value() for x, y in zip(columns, rows, strict=True))
    centre = page.canvas.rect().center()
    qtbot.mousePress(page.canvas, Qt.MouseButton.LeftButton, pos=centre - QPoint(30, 30))
    qtbot.mouseRelease(page.canvas, Qt.MouseButton.LeftButton, pos=centre + QPoint(30, 30))
    settle()
    assert page.canvas.picture.pixelColor(96, 48).value() == 0
    assert not (tmp_path / "out").exists()

    page.publish.click()
    page.findChild(Question).yes.click()
    settle()
    (row,) = labels(tmp_path / "out")
    assert (row["report"], Image.open(tmp_path / "out" / row["png"]).getpixel((96, 48))) == ("", 0)
    assert "Held back: 2" in page.summary.text()

    page.form.categories.setText("5")
    assert not page.publish.isEnabled()


def test_a_wrong_field_is_named(page, qtbot, tmp_path):
    page.form.folder.setText(str(tmp_path / "out"))
    page.form.categories.setText("4D")
    with qtbot.waitSignal(page.complained) as complaint:
        page.prepare.click()
    assert "no category 4D" in complaint.args[0]
