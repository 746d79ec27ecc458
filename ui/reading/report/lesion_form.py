"""The fields of the selected lesion. Those that do not apply to its kind or its advice stay out of the way."""

from datetime import date
from functools import partial
from itertools import pairwise

from PySide6.QtCore import Signal

from cadx.app.studies.viewing import OpenStudy
from cadx.domain.categories import Category, Management
from cadx.domain.dates import add_months
from cadx.domain.lesion import AREAS, Biopsy, KeyImage, Lesion, Side
from cadx.domain.lexicon import Kind
from cadx.ui.reading.report.clock_face import ClockFace
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.report.fields import Categories, CodedChoice, MenuButton, Number, Words, optional
from cadx.ui.reading.report.form import Form
from cadx.ui.reading.report.guards import leave
from cadx.ui.reading.report.link_form import LinkForm
from cadx.ui.reading.report.terms import TermGrid
from cadx.ui.reading.shortcuts import hint
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, row

_PLACES = [("Place…", None), *((f"{hour} o'clock", hour) for hour in range(1, 13)), *((area, area) for area in AREAS)]
_RECHECK_MONTHS = (1, 2, 3, 4, 6, 9, 12, 18, 24)


class LesionForm(Form):
    key_image_chosen = Signal(object)
    pathology_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._track = ""
        self.clock_face = ClockFace()
        self.clock_face.placed.connect(self._placed)
        self.side = CodedChoice(optional("Side…", Side), lambda side: self._set(side=side))
        self.place = CodedChoice(_PLACES, self._place_picked)
        self.place.setMinimumContentsLength(7)
        self.distance = Number("", 2, partial(self._type, "distance_cm"))
        self.sizes = [
            Number(name, 3, partial(self._size_typed, axis)) for axis, name in enumerate(("wide", "tall", "third"))
        ]
        for field, following in pairwise(self.sizes):
            field.guard.following = following
        self.kind = CodedChoice((), self._kind_picked)
        self.kind.setMinimumContentsLength(6)
        self.skin = Number("", 2, partial(self._type, "skin_mm"))
        self.cortex = Number("", 2, lambda mm: self._type("cortex_mm", mm or None))
        self.neighbour = CodedChoice((), lambda _: self._show_separation())
        self.neighbour.setMinimumContentsLength(9)
        self.separation = Number("", 3, self._separation_typed)
        self.terms = TermGrid(lambda name, values: self.change_lesion(lambda lesion: lesion.described(name, values)))
        self.category = Categories(list(Category), lambda category: self._set(category=category, management=None))
        self.management = CodedChoice(optional("Management…", Management), lambda chosen: self._set(management=chosen))
        self.biopsy = CodedChoice(optional("Kind of biopsy…", Biopsy), lambda biopsy: self._set(biopsy=biopsy))
        self.recheck = CodedChoice((), lambda day: self._set(recheck_on=day))
        self.link = LinkForm()
        self.link.complained.connect(self.complained)
        self.note = Words("Note on this lesion", partial(self._type, "note"))
        self.prose = (self.note,)
        self.key_images = MenuButton()
        self.remove = keyless(button("Remove", self._remove, "danger"))
        self.pathology = keyless(button("Pathology…", self.pathology_asked.emit))
        self._lay_out()

    def _lay_out(self) -> None:
        self._from_nipple = panel(row(self.distance, label("cm from the nipple", "muted"), None))
        self._from_skin = panel(row(self.skin, label("mm from skin", "muted"), spacing=3))
        self._cortex = panel(row(self.cortex, label("mm cortex", "muted"), spacing=3))
        self._between = panel(row(self.separation, label("mm from", "muted"), self.neighbour, None, spacing=3))
        where = column(
            row(self.side, self.place, spacing=3, wide=self.place),
            self._from_nipple,
            row(*self.sizes, label("mm", "muted"), None, spacing=3),
            None,
            spacing=3,
        )
        parts = (
            row(self.clock_face, where),
            row(self.kind, self._cortex, self._from_skin, None),
            self.terms,
            self.link,
            self.category,
            row(self.management, self.biopsy, self.recheck, spacing=3),
            self._between,
            self.note,
        )
        self._fields = panel(column(*parts, spacing=5))
        self.setLayout(column(self._fields, row(self.key_images, self.pathology, None, self.remove), None, spacing=5))

    def show_draft(self, draft: Draft, opened: OpenStudy) -> None:
        self.draft, lesion, lexicon = draft, draft.lesion, draft.report.lexicon
        if lesion is None:
            return
        if lesion.track != self._track:
            # The rest of a number must not enter another lesion.
            self._track = lesion.track
            for number in self.findChildren(Number):
                leave(number)
        self._fields.setEnabled(draft.editable)
        self.remove.setVisible(draft.editable)
        self.pathology.setVisible(draft.state.locked)
        self._show_place(draft, lesion)
        self.kind.fill(((kind, kind) for kind in lexicon.kinds), lesion.kind)
        self.terms.fill(lexicon.of(lesion.kind), lesion.descriptors, lesion.accepted)
        self.category.fill(lesion.category)
        self._show_advice(lesion, draft.study.date or date.today())
        self.link.show_lesion(draft, lesion, opened)
        self.note.fill(lesion.note)
        self._show_key_images(lesion, opened, editable=draft.editable)

    def _show_place(self, draft: Draft, lesion: Lesion) -> None:
        self.clock_face.show_lesions(draft.report.lesions, draft.selected)
        self.side.choose(lesion.side)
        self.place.choose(lesion.clock or lesion.area)
        self.distance.fill(lesion.distance_cm)
        for field, size in zip(self.sizes, lesion.size_mm, strict=True):
            field.fill(size)
        self.skin.fill(lesion.skin_mm)
        self.cortex.fill(lesion.cortex_mm)
        # A node outside the breast has a station in place of these.
        is_placed = lesion.in_breast or bool(lesion.clock or lesion.area)
        for part in (self.place, self._from_nipple):
            part.setVisible(is_placed)
        self._cortex.setVisible(lesion.is_node)
        is_benign = lesion.advice is Management.ROUTINE
        self._from_skin.setVisible(not is_benign or lesion.skin_mm is not None or self.skin.hasFocus())

        report, here = draft.report, draft.selected
        measured = [i for i in range(len(report.lesions)) if i != here and report.separation(here, i)]
        beside = [
            i for i, other in enumerate(report.lesions) if i != here and lesion.side and other.side is lesion.side
        ]
        others = list(dict.fromkeys([*measured, *beside]))
        chosen = self.neighbour.value if self.neighbour.value in others else next(iter(others), None)
        self.neighbour.fill(((f"lesion {index + 1}", index) for index in sorted(others)), chosen)
        self._between.setVisible(bool(measured or (others and not is_benign)) or self.separation.hasFocus())
        self._show_separation()

    def _show_separation(self) -> None:
        if self.draft and isinstance(other := self.neighbour.value, int):
            self.separation.fill(self.draft.report.separation(self.draft.selected, other))

    def _show_advice(self, lesion: Lesion, exam_date: date) -> None:
        self.management.choose(lesion.advice)
        self.biopsy.choose(lesion.biopsy)
        self.biopsy.setVisible(lesion.advice is Management.BIOPSY)
        usual = lesion.but(recheck_on=None).recheck_due(exam_date)
        days: dict[date | None, str] = {None: f"as usual: {usual}" if usual else "as usual"}
        days |= {(day := add_months(exam_date, months)): f"{months} mo: {day}" for months in _RECHECK_MONTHS}
        days.setdefault(lesion.recheck_on, f"on {lesion.recheck_on}")
        self.recheck.fill(((words, day) for day, words in days.items()), lesion.recheck_on)
        self.recheck.setVisible(lesion.advice is Management.RECHECK)

    def _show_key_images(self, lesion: Lesion, opened: OpenStudy, *, editable: bool) -> None:
        count, menu = len(lesion.key_images), self.key_images.entries
        none = f"{hint('key_image')} adds a key image" if editable else "No key image"
        self.key_images.setText(f"{count} key image{'s' * (count != 1)}" if count else none)
        self.key_images.setEnabled(count > 0)
        menu.clear()
        numbers = {image.id: number for number, image in enumerate(opened.images, 1)}
        for key_image in lesion.key_images:
            frame = f", frame {key_image.frame + 1}" if key_image.frame else ""
            name = f"image {numbers.get(key_image.image, '')}{frame}"
            menu.offer(f"Show {name}", partial(self.key_image_chosen.emit, key_image))
            if editable:
                menu.offer(f"Remove {name}", partial(self._drop_key_image, key_image))

    def _set(self, **fields: object) -> None:
        self.change_lesion(lambda lesion: lesion.but(**fields))

    def _type(self, name: str, value: object) -> None:
        self.change_lesion(lambda lesion: lesion.but(**{name: value}), typed=name)

    def _placed(self, fields: dict[str, object]) -> None:
        self._set(**fields)
        self.distance.setFocus()
        self.distance.selectAll()

    def _place_picked(self, place: object) -> None:
        self._set(clock=place if isinstance(place, int) else None, area=place if isinstance(place, str) else None)

    def _kind_picked(self, kind: object) -> None:
        self.change_lesion(
            lambda lesion: lesion.but(kind=kind, cortex_mm=lesion.cortex_mm if kind is Kind.NODE else None)
        )

    def _size_typed(self, axis: int, millimetres: float | None) -> None:
        self.change_lesion(lambda lesion: lesion.sized(axis, millimetres or None), typed=("size", axis))

    def _separation_typed(self, millimetres: float | None) -> None:
        if self.draft and isinstance(other := self.neighbour.value, int):
            pair = self.draft.selected, other
            self.change(lambda report: report.separated(*pair, millimetres), typed=pair)

    def _drop_key_image(self, key_image: KeyImage) -> None:
        self.change_lesion(lambda lesion: lesion.but(key_images=[one for one in lesion.key_images if one != key_image]))

    def _remove(self) -> None:
        if draft := self.draft:
            self.change(lambda report: report.without_lesion(draft.selected))
