from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt

from cadx.domain.geometry import Box
from cadx.storage.records import research
from cadx.ui.research.page import ResearchPage
from cadx.ui.widgets.dialogs import Notice, Question
from support.cohort import add_plain_study, labels, two_patients
from support.samples import a_study
from support.workspaces import PASSWORD, add_one_of_each_role


@pytest.fixture
def page(qtbot, session, jobs):
    made = ResearchPage(session, jobs)
    qtbot.addWidget(made)
    made.resize(1366, 700)
    made.show()
    made.refresh()
    return made


@pytest.fixture
def settle(qtbot, jobs):
    return lambda: qtbot.waitUntil(lambda: jobs.idle, timeout=60_000)


def question(page):
    (shown,) = (one for one in page.findChildren(Question) if one.isVisible())
    return shown


def test_prepare_correct_read_and_release(page, qtbot, session, settle, tmp_path):
    def choose(wanted):
        page.tiles.setCurrentIndex(page.sheet.index(next(i for i, item in enumerate(page.sheet.items) if wanted(item))))
        settle()

    anna, beth = two_patients(session, tmp_path / "in")
    view, canvas = page.view, page.view.canvas
    page.form.folder.setText(str(tmp_path / "out"))
    page.form.free_text.setChecked(True)
    page.prepare.click()
    settle()
    assert "Images: 2. Reports: 1" in page.summary.text()

    choose(lambda item: item.texts)
    assert "[removed] felt a lump" in view.text.toPlainText()
    view.hold.click()
    choose(lambda item: item.image == beth.image)
    view.hold.click()
    searched = research.get(session.store, anna.id, anna.image)
    research.put(session.store, anna.id, anna.image, replace(searched, found=(*searched.found, Box(70, 40, 60, 40))))
    choose(lambda item: item.image == anna.image)
    rows, columns = np.nonzero(anna.ink)
    assert not any(canvas.picture.pixelColor(x, y).value() for x, y in zip(columns, rows, strict=True))
    centre = canvas.rect().center()
    assert view.put_back.isVisible()
    view.put_back.click()
    qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=centre)
    settle()
    assert canvas.picture.pixelColor(96, 48).value() == 0
    question(page).yes.click()
    settle()
    assert canvas.picture.pixelColor(96, 48).value() > 0
    qtbot.mousePress(canvas, Qt.MouseButton.LeftButton, pos=centre - QPoint(30, 30))
    qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=centre + QPoint(30, 30))
    settle()
    assert canvas.picture.pixelColor(96, 48).value() == 0
    assert not (tmp_path / "out").exists()

    page.publish.click()
    question(page).yes.click()
    settle()
    (row,) = labels(tmp_path / "out")
    picture = Image.open(tmp_path / "out" / row["png"])
    assert (row["report"], picture.getpixel((96, 48)), picture.getpixel((125, 75)) > 0) == ("", 0, True)
    assert "Held back: 2" in page.summary.text()

    page.form.categories.setText("5")
    assert not page.publish.isEnabled()


def test_a_researcher_puts_tissue_back_without_a_look_beneath(qtbot, session, jobs, settle, tmp_path):
    study = add_plain_study(session, tmp_path / "in", a_study())
    searched = research.get(session.store, study.id, study.image)
    research.put(session.store, study.id, study.image, replace(searched, found=(Box(100, 50, 60, 30),)))
    add_one_of_each_role(session)
    session.log_in("researcher", PASSWORD)
    qtbot.addWidget(page := ResearchPage(session, jobs))
    page.form.folder.setText(str(tmp_path / "out"))
    page.prepare.click()
    settle()
    page.view.put_back.click()
    page.view.canvas.clicked.emit((120, 60))
    settle()
    assert page.view.canvas.picture.pixelColor(120, 60).value() > 0 and not page.findChildren(Question)


def test_an_earlier_export_keeps_its_scope_until_a_yes(page, session, settle, cadx, tmp_path):
    add_plain_study(session, tmp_path / "in", a_study())
    assert cadx("export", tmp_path / "out", "--plain", "--date", "20260101-", "--layout", "coco").code == 0
    page.form.folder.setText(str(tmp_path / "out"))
    page.form.folder.editingFinished.emit()
    settle()
    assert page.bar.words.text().startswith("So far: studies from 2026-01-01. Profile: plain.")
    assert page.form.plain.isChecked() and page.form.coco.isChecked()
    page.bar.write_table(tmp_path / "links.csv")
    page.prepare.click()
    settle()
    assert page.review.scope == page.review.project.scope and "0012345" in (tmp_path / "links.csv").read_text("utf-8")

    page.form.everything.setChecked(True)
    page.prepare.click()
    settle()
    assert page.review is None and "would become every study" in question(page).text.text()
    question(page).yes.click()
    settle()
    assert page.bar.words.text() == "To release: every study. Profile: plain."
    page.bar.record.click()
    assert f"by {session.user.login}" in page.findChild(Notice).text.toPlainText()


def test_a_wrong_field_is_named(page, qtbot, tmp_path):
    page.form.folder.setText(str(tmp_path / "out"))
    page.form.categories.setText("4D")
    with qtbot.waitSignal(page.complained) as complaint:
        page.prepare.click()
    assert "no category 4D" in complaint.args[0]
