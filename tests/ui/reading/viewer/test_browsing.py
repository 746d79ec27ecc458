"""Going through an exam in the real window: the wheel, pages, the contact sheet, zoom and outlines."""

from datetime import date

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from cadx.app.studies import viewing
from cadx.domain.calibration import Region
from cadx.domain.exam import Origin
from cadx.domain.geometry import Box
from cadx.domain.lesion import Side
from cadx.domain.markup import Label, Plane
from cadx.domain.study import Patient
from support.driver import Driver
from support.reading import imported
from support.samples import a_study, an_image
from support.viewer import BENIGN, BOX, HIGH, a_finding, a_view, an_answer, an_exam, look, on_screen, turn

CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def test_the_wheel_and_the_pages_pass_over_no_image(session, answers):
    study, ids = an_exam(session, 10)
    with Driver(session) as user:
        user.open(study)
        viewer = user.reading.viewer
        canvas = viewer.panes[0].canvas
        turn(canvas, -120)
        turn(canvas, 240)
        assert on_screen(viewer) == [3]
        for _ in range(15):
            turn(canvas, 10, phase=Qt.ScrollPhase.ScrollUpdate)
        turn(canvas, 600, phase=Qt.ScrollPhase.ScrollMomentum)
        assert on_screen(viewer) == [4]

        viewer.split(4)
        pages = [on_screen(viewer)]
        for step in (1, 1, -1, -1):
            turn(canvas, 120 * step)
            pages.append(on_screen(viewer))
        assert pages == [[4, 5, 6, 7], [7, 8, 9, 10], [7, 8, 9, 10], [3, 4, 5, 6], [1, 2, 3, 4]]
        user.press("Right", "Right", "Right")
        assert (on_screen(viewer), user.pane) == ([1, 2, 3, 4], viewer.panes[3])
        user.press("Right", "Right")
        assert (on_screen(viewer), user.pane.place + 1) == ([5, 6, 7, 8], 6)

        viewer.split(2)
        viewer.show_finding(a_finding(HIGH, a_view(ids[2], plane=Plane.RADIAL), a_view(ids[8])))
        assert on_screen(viewer) == [3, 9]
        user.press("PgDown")
        assert on_screen(viewer) == [4, 5]
        user.press("Right")
        viewer.split(1)
        user.settle()
        assert on_screen(viewer) == [5]
        assert np.array_equal(user.pane.player.pixels, an_image(number=5).pixel_array)


def test_the_sheet_regroups_around_the_readers_image(session, answers):
    study, ids = an_exam(session, 40)
    with Driver(session) as user:
        user.open(study)
        viewer = user.reading.viewer
        grid = viewer.contact_sheet.grid
        viewer.step_image(20)
        grid.verticalScrollBar().setValue(grid.verticalScrollBar().value() + 40)
        before = grid.area_of(ids[20])
        assert grid.viewport().rect().contains(before)

        labels = {image: Label(side=Side.LEFT if place % 4 else Side.RIGHT) for place, image in enumerate(ids)}
        labels[ids[20]] = Label(side=Side.LEFT, clock=2, distance_cm=4, plane=Plane.RADIAL, conflicts=["<b>Tag</b>"])
        answers[study] = an_answer(labels)
        user.reading.study_changed(study)
        user.settle()
        assert list(grid.groups) == ["Right breast", "Left breast"]
        assert grid.area_of(ids[20]).top() == before.top()
        assert user.pane.caption.text().startswith("Image 21 of 40  ·  Left 2:00, 4 cm  ·  radial")
        assert (user.pane.conflict.isVisible(), user.pane.conflict.text()) == (True, "<b>Tag</b>")

        user.click(grid.viewport(), QPointF(grid.area_of(ids[19]).center()))
        assert on_screen(viewer) == [20]
        for part in (viewer, viewer.contact_sheet):
            children = [child for child in part.findChildren(QWidget) if child.isVisible()]
            assert {child.focusPolicy() for child in children} == {Qt.FocusPolicy.NoFocus}


def test_zoom_and_brightness_carry_over_with_a_sign_but_not_to_the_next_patient(session, answers):
    (study, ids), (other, _) = an_exam(session, 3), an_exam(session, 1, a_study(Patient("99", "Sample^Berta")))
    corner = a_finding(BENIGN, a_view(ids[2], Box(110, 80, 12, 12)))
    answers[study] = an_answer({}, corner)
    with Driver(session) as user:
        user.open(study)
        viewer, canvas = user.reading.viewer, user.pane.canvas
        viewer.step_image(-2)
        look(user)
        assert canvas.notice == ""
        turn(canvas, -840, CTRL)
        canvas.change_levels(QPointF(0, -102))
        view = canvas.view
        turn(canvas, 120)
        look(user)
        assert (on_screen(viewer), canvas.view) == ([2], view)
        assert canvas.picture.pixelColor(0, 0).red() == user.pane.player.pixels[0, 0] + 51
        assert canvas.notice == "Zoom 352% · Brightness +20% · Mostly hidden"
        assert ids[1] not in viewer.viewed
        turn(canvas, 120)
        user.settle()
        assert canvas.notice.endswith("A finding is out of sight")
        viewer.show_finding(corner)
        assert canvas.in_sight.contains(QPointF(116, 86))

        user.open(other)
        assert (canvas.notice, canvas.share_in_sight) == ("", pytest.approx(1))
        turn(canvas, -120, CTRL)
        user.press("Ctrl+R")
        assert canvas.notice == ""


def test_a_click_on_an_outline_or_its_title_picks_it(session, answers):
    study, (image,) = an_exam(session, 1)
    first, second = a_view(image), a_view(image, Box(90, 60, 20, 20), Origin.SONOGRAPHER, outlined=False)
    answers[study] = an_answer({}, a_finding(HIGH, first), a_finding(None, second, measured=True))
    with Driver(session) as user:
        user.open(study)
        look(user)
        viewer, canvas, picked = user.reading.viewer, user.pane.canvas, []
        viewer.picked.connect(picked.append)
        user.drag((100, 70))
        assert [overlay.is_of(viewer.tools.current) for overlay in canvas.overlays] == [False, True]
        user.click(canvas, next(area for area, one in canvas.titles if one.title == "High suspicion").center())
        user.drag((10, 85))
        assert picked == [second.key_image, first.key_image]
        assert user.pane.key_image.box == BOX


def test_a_prior_that_was_never_reported_opens_at_the_same_place_to_be_measured(session, answers):
    region = Region(Box(0, 0, 128, 96), 0.2, 0.2)
    header, label = a_study(day=date(2025, 1, 1)), Label(side=Side.LEFT, clock=2)
    prior = imported(session, *(an_image(header, number, region=region) for number in (1, 2)))
    (other, old), (study, ids) = viewing.list_images(session, prior), an_exam(session, 3)
    answers[prior] = an_answer({other.id: label.but(side=Side.RIGHT), old.id: label}, a_finding(HIGH, a_view(old.id)))
    answers[study] = an_answer({ids[0]: label})
    with Driver(session) as user:
        user.open(study)
        viewer, picked = user.reading.viewer, []
        viewer.picked.connect(picked.append)
        user.press("F12", "PgDown")
        beside = viewer.panes[1]
        assert on_screen(viewer) == [2, 2]
        assert beside.caption.text() == "OTHER STUDY, 2025-01-01  ·  Image 2 of 2  ·  Left 2:00"
        assert beside.canvas.overlays == []
        user.click(beside.canvas)
        user.drag((80, 10), (120, 40))
        user.press("Ctrl+M")
        user.drag((10, 50), (60, 50))
        look(user)
        _, caliper = viewing.list_marks(session, old.id)
        assert beside.canvas.calibration.measure(*caliper.points).mm == pytest.approx(10, abs=0.1)
        assert picked == []
        assert old.id not in viewer.viewed

        studies = viewer.contact_sheet.studies
        studies.showPopup()
        QTest.keyClicks(studies.view(), "This\r")
        user.settle()
        assert beside.is_prior


def test_the_wheel_passes_a_clip_which_is_viewed_only_when_seen_through(session, answers):
    header = a_study()
    study = imported(session, an_image(header, 1, frames=4), an_image(header, 2))
    with Driver(session) as user:
        user.open(study)
        viewer, pane = user.reading.viewer, user.pane
        clip = pane.image.id
        for widget in (pane.canvas, pane.clip.scrubber):
            look(user)
            turn(widget, 120, SHIFT)
        look(user)
        assert (pane.player.frame, viewer.viewed) == (2, set())
        pane.toggle_play()
        user.until(lambda: clip in viewer.viewed)
        turn(pane.clip.scrubber, 120)
        assert on_screen(viewer) == [2]
