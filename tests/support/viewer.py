"""Exams whose answer a test writes itself, so that no network runs, and the wheel."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from cadx.app.studies import viewing
from cadx.domain.exam import ExamAnswer, ExamImage, Finding, Origin, View
from cadx.domain.geometry import Box
from cadx.domain.lesion import KeyImage
from cadx.domain.markup import Markup
from cadx.domain.suggestion import Verdict
from support.reading import imported
from support.samples import a_study, an_image

HIGH, LOW, BENIGN = (Verdict(category=c, malignancy=m) for c, m in (("4/5", 0.9), ("4/5", 0.2), ("2", 0.01)))
BOX = Box(40, 40, 30, 20)


def a_view(image, box=BOX, origin=Origin.MODEL, *, outlined=True, **fields):
    corners = ((box.x, box.y), (box.right, box.y), (box.right, box.bottom), (box.x, box.bottom)) if box else ()
    return View(key_image=KeyImage(image=image, box=box, contour=corners if outlined else ()), origin=origin, **fields)


def a_finding(verdict, *views, **fields):
    return Finding(views=views, verdict=verdict, **fields)


def an_answer(labels=None, *findings, **fields):
    """`labels` are by image."""
    images = [ExamImage(id=image, number=image, markup=Markup(label=label)) for image, label in (labels or {}).items()]
    return ExamAnswer(complete=True, images=images, findings=findings, **fields)


def turn(widget, eighths, modifiers=Qt.KeyboardModifier.NoModifier, phase=Qt.ScrollPhase.NoScrollPhase, at=None):
    """Turn the wheel towards the reader over a widget. A notch is 120. Like Qt, it tries the parents in turn."""
    place = QPointF(widget.mapToGlobal(at or widget.rect().center()))
    while widget:
        local, delta = widget.mapFromGlobal(place), QPoint(0, -eighths)
        event = QWheelEvent(local, place, QPoint(), delta, Qt.MouseButton.NoButton, modifiers, phase, False)
        if QApplication.sendEvent(widget, event) and event.isAccepted():
            return
        widget = widget.parentWidget()


def an_exam(session, count, header=None):
    """Gives a new study and the ids of its stills."""
    header = header or a_study()
    study = imported(session, *(an_image(header, number) for number in range(1, count + 1)))
    return study, [image.id for image in viewing.list_images(session, study)]


def on_screen(viewer):
    """The numbers of the images in the panes."""
    return [pane.place + 1 for pane in viewer.panes if pane.image]


def look(user):
    """Leave what is on screen there until it has been painted and timed."""
    user.settle()
    panes = user.reading.viewer.panes
    for pane in panes:
        pane.canvas.repaint()
    user.until(lambda: not any(pane.dwell.isActive() for pane in panes))
    user.settle()
