"""The fields of the selected lesion."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QMenu, QPushButton, QWidget

from cadx.app.studies.viewing import OpenStudy
from cadx.domain.categories import Category, Management
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import AREAS, Earlier, KeyImage, Lesion, Side, new_uuid
from cadx.domain.lexicon import LEXICON
from cadx.reports.prose import place_phrase
from cadx.ui.reading.report.clock_face import ClockFace
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.report.fields import Categories, Number, Terms, Words, optional_choice
from cadx.ui.widgets.blocks import Choice, button, column, label, panel, restyle, row


class LesionForm(QWidget):
    complained = Signal(str)
    key_image_chosen = Signal(object)
    pathology_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._draft: Draft | None = None
        self._links: list[tuple[str, object]] = []
        self.clock_face = ClockFace()
        self.clock_face.placed.connect(lambda fields: self._set(**fields))
        self.side = optional_choice("Side…", Side, lambda side: self._set(side=side))
        self.place = Choice(
            [("Place…", None), *((f"{hour} o'clock", hour) for hour in range(1, 13)), *((a, a) for a in AREAS)]
        )
        self.place.setMaxVisibleItems(16)
        self.place.setMinimumContentsLength(7)
        self.place.activated.connect(self._place_picked)
        self.distance = Number("cm", 2, lambda cm: self._set(distance_cm=cm))
        self.sizes = [
            Number(hint, 3, partial(self._size_typed, axis)) for axis, hint in enumerate(("width", "height", "third"))
        ]
        self.terms = {name: Terms(d, partial(self._described, name)) for name, d in LEXICON.descriptors.items()}
        self.category = Categories(list(Category), lambda category: self._set(category=category, management=None))
        self.management = optional_choice("Management…", Management, lambda chosen: self._set(management=chosen))
        self.link, self.growth = Choice(), label(wrap=True)
        self.link.activated.connect(self._link_picked)
        self.note = Words("Note on this lesion", 1, lambda text: self._set(note=text))
        self._key_images, self._key_menu = QPushButton(), QMenu(self)
        self._key_images.setMenu(self._key_menu)
        self.remove, self.pathology = (
            button("Remove", self._remove, "danger"),
            button("Pathology…", self.pathology_asked.emit),
        )

        grid = QGridLayout()
        grid.setSpacing(3)
        for place, terms in enumerate(self.terms.values()):
            grid.addWidget(terms, *divmod(place, 2))
        where = column(
            row(self.side, self.place, spacing=3),
            row(self.distance, label("cm from the nipple", "muted"), None),
            row(*self.sizes, label("mm", "muted"), None, spacing=3),
            spacing=3,
        )
        plan = row(self.management, self.link, spacing=3)
        self._fields = panel(
            column(row(self.clock_face, where), grid, self.category, plan, self.growth, self.note, spacing=5)
        )
        self.setLayout(column(self._fields, row(self._key_images, self.pathology, None, self.remove), None, spacing=5))

    def show_draft(self, draft: Draft, opened: OpenStudy) -> None:
        self._draft, lesion = draft, draft.lesion
        if lesion is None:
            return
        self._fields.setEnabled(draft.editable)
        self.remove.setVisible(draft.editable)
        self.pathology.setVisible(draft.state.locked)
        self.clock_face.show_lesions(draft.report.lesions, draft.selected)
        self.side.choose(lesion.side)
        self.place.choose(lesion.clock or lesion.area)
        self.distance.fill(lesion.distance_cm)
        for field, size in zip(self.sizes, lesion.size_mm, strict=True):
            field.fill(size)
        for name, terms in self.terms.items():
            terms.fill(lesion.descriptors.get(name, ()), suggested=name in lesion.accepted)
        self.category.fill(lesion.category)
        self.management.choose(lesion.advice)
        self.note.fill(lesion.note)
        self._show_link(lesion, opened)
        self._show_key_images(lesion, opened, editable=draft.editable)

    def _show_link(self, lesion: Lesion, opened: OpenStudy) -> None:
        # A lesion seen several times is offered once, as it last was.
        latest: dict[str, tuple[str, object]] = {}
        for old, earlier in (pair for prior in opened.priors for pair in prior.lesions):
            size = f", {earlier.diameter_mm:g} mm" if earlier.diameter_mm else ""
            latest.setdefault(
                old.track, (f"{earlier.date}: {place_phrase(old)}{size}, {earlier.category}", (old, earlier))
            )
        links = [("Not linked to a prior", None), *latest.values()]
        if links != self._links:
            self._links = links
            self.link.offer(links)
        self.link.setCurrentIndex(list(latest).index(lesion.track) + 1 if lesion.track in latest else 0)
        self.link.setVisible(bool(latest))
        growth = lesion.growth(opened.study.date)
        self.growth.setVisible(growth is not None)
        if growth:
            flag = " It has grown past the limit for category 3: consider biopsy." * growth.flagged
            self.growth.setText(f"Diameter {growth.change:+.0%} in {growth.months:.0f} months.{flag}")
            restyle(self.growth, "danger" if growth.flagged else "muted")

    def _show_key_images(self, lesion: Lesion, opened: OpenStudy, *, editable: bool) -> None:
        count = len(lesion.key_images)
        self._key_images.setText(f"{count} key image{'s' * (count != 1)}" if count else "K adds a key image")
        self._key_images.setEnabled(count > 0)
        self._key_menu.clear()
        numbers = {image.id: number for number, image in enumerate(opened.images, 1)}
        for key_image in lesion.key_images:
            frame = f", frame {key_image.frame + 1}" if key_image.frame else ""
            name = f"image {numbers.get(key_image.image, '')}{frame}"
            self._key_menu.addAction(f"Show {name}", partial(self.key_image_chosen.emit, key_image))
            if editable:
                self._key_menu.addAction(f"Remove {name}", partial(self._drop_key_image, key_image))

    def _change(self, change: Callable[[Lesion], Lesion]) -> None:
        draft = self._draft
        if draft and draft.lesion:
            try:
                draft.edit_lesion(change(draft.lesion))
            except BadInputError as error:
                self.complained.emit(str(error))
                draft.changed.emit()

    def _set(self, **fields: object) -> None:
        self._change(lambda lesion: lesion.but(**fields))

    def _described(self, name: str, values: tuple[str, ...]) -> None:
        self._change(lambda lesion: lesion.described(name, values))

    def _size_typed(self, axis: int, millimetres: float | None) -> None:
        self._change(lambda lesion: lesion.sized(axis, millimetres or None))

    def _drop_key_image(self, key_image: KeyImage) -> None:
        self._change(lambda lesion: lesion.but(key_images=[other for other in lesion.key_images if other != key_image]))

    def _place_picked(self) -> None:
        place = self.place.value
        self._set(clock=place if isinstance(place, int) else None, area=place if isinstance(place, str) else None)

    def _link_picked(self) -> None:
        chosen = self.link.value
        if isinstance(chosen, tuple):
            old: Lesion = chosen[0]
            earlier: Earlier = chosen[1]
            self._change(lambda lesion: lesion.linked_to(old, earlier))
        else:
            self._change(lambda lesion: lesion.but(track=new_uuid(), earlier=None) if lesion.earlier else lesion)

    def _remove(self) -> None:
        if draft := self._draft:
            draft.edit(draft.report.without_lesion(draft.selected))
