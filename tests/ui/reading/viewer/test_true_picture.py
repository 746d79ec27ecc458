"""The viewer draws the true shape and the scanner's overlay, and takes a scale from the ruler."""

from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QRectF

from cadx.app.studies import viewing
from cadx.ui.reading.findings_list import Line, Row
from cadx.ui.reading.viewer import overlays
from support.driver import Driver
from support.reading import imported
from support.samples import an_image, changed, with_overlay


def test_true_shape_overlay_and_the_readers_scale(session, answers, monkeypatch):
    dataset = changed(an_image(pixels=np.full((96, 128), 60, np.uint8)), PixelAspectRatio=[3, 2])
    study = imported(session, with_overlay(dataset, np.ones((10, 10), np.uint8), (41, 101)))
    with Driver(session) as user:
        user.open(study)
        pane, canvas = user.pane, user.pane.canvas

        def grey_under_the_overlay():
            return canvas.grab().toImage().pixelColor(canvas.view.map(QPointF(105, 45)).toPoint()).red()

        drawn = canvas.view.mapRect(QRectF(canvas.picture.rect()))
        assert drawn.height() / drawn.width() == pytest.approx(144 / 128) and canvas.share_in_sight > 0.999
        assert grey_under_the_overlay() == 255
        user.press("F10")
        assert grey_under_the_overlay() == 60 and "overlay hidden" in canvas.notice

        user.press("Ctrl+Shift+D")
        assert "ruler" in user.message
        user.press("Ctrl+M")
        user.drag((5, 10), (5, 50))
        user.press("Ctrl+Shift+D")
        user.answer("1.2")
        assert "with its unit" in user.dialog.text.text()
        user.answer("1,2 cm")
        (scale,) = viewing.list_marks(session, pane.image.id)
        assert (scale.kind, scale.mm) == ("scale", 12) and "Scale set by the reader" in pane.caption.text()
        assert np.allclose(scale.points, ((5, 10), (5, 50)), atol=0.4)

        user.drag((30, 70), (80, 70))
        user.press("F9", "Ctrl+D")
        assert "mm by the reader's scale" in user.message
        assert user.reading.navigator.draft.lesion.diameter_mm == pytest.approx(10, abs=0.2)

        user.press("Ctrl+M")
        user.drag((70, 40), (70, 69))
        areas, paint = [], overlays.paint_length
        monkeypatch.setattr(overlays, "paint_length", lambda *to, **how: areas.append(paint(*to, **how)) or areas[-1])
        canvas.grab()
        assert len(areas) == 3 and not any(one.intersects(other) for one, other in combinations(areas, 2))

        row = Row()
        row.fill(Line("Left 2:00", "Open", "High suspicion", "red", "26 × 18 × 17 mm (reader's scale)", "", True))
        assert row.minimumSizeHint().width() < 200
