"""The strip of a study's images."""

from collections.abc import Callable
from functools import partial

import cv2
from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QImage, QPixmap
from PySide6.QtWidgets import QListView, QListWidget, QListWidgetItem

from cadx.app.studies import viewing
from cadx.domain.progress import Progress
from cadx.domain.study import Image
from cadx.domain.suggestion import Analysis
from cadx.ui import theme
from cadx.ui.jobs import Lane
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.widgets.blocks import to_qimage

_SIZE = QSize(108, 78)


def load_thumbnail(
    owner: QObject, annotations: StudyAnnotations, image: int, frame: int, use: Callable[[QImage], object]
) -> Progress:
    """Decode a thumbnail off the Qt thread, for `use`. An image that cannot be shown gets none; its pane says why."""
    session = annotations.session

    def work(_: object) -> QImage:
        with viewing.open_image(session, image) as picture:
            pixels = picture.frame(frame)
        scale = 2 * min(_SIZE.width() / picture.width, _SIZE.height() / picture.height)
        size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
        return to_qimage(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))

    return annotations.jobs.run(owner, work, use, lambda _: None, lane=Lane.THUMBNAILS)


class Thumbnails(QListWidget):
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setFlow(QListView.Flow.TopToBottom)
        self.setWrapping(False)
        self.setMovement(QListView.Movement.Static)
        self.setIconSize(_SIZE)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.images: list[Image] = []
        self._captions: dict[Image, str] = {}
        self._made: dict[Image, QIcon] = {}
        self._loading: dict[Image, Progress] = {}
        self.itemPressed.connect(lambda item: self.chosen.emit(self.images[self.row(item)]))

    def forget(self) -> None:
        for progress in self._loading.values():
            progress.cancel()
        self.images, self._captions, self._made, self._loading = [], {}, {}, {}
        self.clear()

    def show_images(self, annotations: StudyAnnotations, images: list[Image], current: Image | None) -> None:
        """Show the images' thumbnails.

        Touches only what has changed: while jobs run, each call into Qt waits its turn for the interpreter.
        """
        if self.images != [image for image in images if image in self._captions]:
            self._captions = {}
            self.clear()
        self.images = images
        for place, image in enumerate(images):
            analysis = annotations.analyses.get(image.id)
            category = analysis.category if isinstance(analysis, Analysis) else None
            words = [
                str(place + 1),
                image.side and image.side[0].upper(),
                "clip" * (image.frames > 1),
                category and f"AI {category}",
            ]
            if image not in self._captions:
                self._insert(annotations, place, image)
            if self._captions.get(image) != (text := "  ".join(filter(None, words))):
                item, self._captions[image] = self.item(place), text
                item.setText(text)
                item.setForeground(QColor(theme.category_colour(category)))
        self.setCurrentRow(images.index(current) if current in images else -1)

    def _insert(self, annotations: StudyAnnotations, place: int, image: Image) -> None:
        item = QListWidgetItem(self._made.get(image, QIcon()), "")
        item.setSizeHint(_SIZE + QSize(12, 26))
        self.insertItem(place, item)
        if image not in self._loading:
            self._loading[image] = load_thumbnail(annotations, annotations, image.id, 0, partial(self._place, image))

    def _place(self, image: Image, thumbnail: QImage) -> None:
        pixmap = QPixmap(thumbnail)
        icon = self._made[image] = QIcon(pixmap)
        # Without this, Qt tints the selected image.
        icon.addPixmap(pixmap, QIcon.Mode.Selected)
        if image in self.images:
            self.item(self.images.index(image)).setIcon(icon)
