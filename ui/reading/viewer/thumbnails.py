"""Make small pictures of frames."""

from collections.abc import Callable

import cv2
from PySide6.QtCore import QObject, QSize
from PySide6.QtGui import QImage

from cadx.app.studies import viewing
from cadx.domain.progress import Progress
from cadx.ui.jobs import Lane
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.widgets.blocks import to_qimage

# Twice what is shown, for dense screens.
_SIZE = QSize(192, 144)


def load_thumbnail(
    owner: QObject, annotations: StudyAnnotations, image: int, frame: int, use: Callable[[QImage], object]
) -> Progress:
    """Decode a thumbnail off the Qt thread, for `use`. An image that cannot be shown gets none; its pane says why."""
    session = annotations.session

    def work(_: object) -> QImage:
        with viewing.open_image(session, image) as picture:
            pixels = picture.frame(frame)
        width, height = picture.calibration.stretch.size(picture.width, picture.height)
        scale = min(_SIZE.width() / width, _SIZE.height() / height)
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        return to_qimage(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))

    return annotations.jobs.run(owner, work, use, lambda _: None, lane=Lane.THUMBNAILS)
