"""The contact sheet: which study is shown, its thumbnails by side, and how many were viewed."""

from collections.abc import Collection

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from cadx.app.studies.viewing import OpenStudy
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.report.guards import PopupGuard
from cadx.ui.reading.viewer.shown_study import ShownStudy
from cadx.ui.reading.viewer.tile_grid import TileGrid
from cadx.ui.reading.viewer.tiles import tiles_of
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, row


class ContactSheet(QWidget):
    study_chosen = Signal(object)
    unviewed_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.studies, self.grid, self.count = keyless(Choice()), TileGrid(), label(style="muted")
        self.studies.activated.connect(lambda: self.study_chosen.emit(self.studies.value))
        PopupGuard(self.studies.view())
        self.count.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.next_unviewed = keyless(button("Next unviewed", self.unviewed_asked.emit, "tight"))
        # The tiles must not jump when the last image is viewed.
        self.count.setMinimumHeight(self.next_unviewed.sizeHint().height())
        bottom = row(self.count, self.next_unviewed, spacing=2)
        bottom.setStretch(0, 1)
        self.setLayout(column(self.studies, self.grid, bottom, spacing=3))
        self.forget()

    def forget(self) -> None:
        self.studies.hidePopup()
        self.studies.offer([])
        self.studies.hide()
        self.grid.forget()
        self.count.clear()
        self.next_unviewed.hide()

    def offer(self, opened: OpenStudy) -> None:
        """Lists the patient's studies, if she has others."""
        others = [other.study for other in opened.others]
        titles = [f"{study.date or 'No date'}  {study.description[:40]}".strip() for study in others]
        self.studies.offer([("This study", opened.study), *zip(titles, others, strict=True)])
        self.studies.setVisible(bool(others))

    def show_study(
        self,
        annotations: StudyAnnotations,
        shown: ShownStudy,
        viewed: Collection[int],
        current: int | None,
        on_screen: Collection[int],
    ) -> None:
        self.studies.choose(next((one for one in self.studies.values if getattr(one, "id", 0) == shown.study.id), None))
        self.grid.show_tiles(annotations, tiles_of(shown, viewed), current, on_screen)
        done, total = sum(image.id in viewed for image in shown.images), len(shown.images)
        self.count.setText("Another study's images" if shown.is_prior else f"{done} of {total} viewed")
        self.next_unviewed.setVisible(done < total and not shown.is_prior)
