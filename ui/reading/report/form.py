"""The base of the report's forms."""

from collections.abc import Callable, Hashable, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Lesion
from cadx.domain.report import Report
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.report.fields import Words


class Form(QWidget):
    complained = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.draft: Draft | None = None
        # The fields that Tab goes through.
        self.prose: Sequence[Words] = ()

    def change(self, change: Callable[[Report], Report], typed: Hashable = None) -> None:
        self._attempt(lambda draft: draft.edit(change(draft.report), typed=typed))

    def change_lesion(self, change: Callable[[Lesion], Lesion], typed: Hashable = None) -> None:
        self._attempt(lambda draft: draft.edit_lesion(change(draft.lesion), typed=typed) if draft.lesion else None)

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Keep Tab among the prose fields. Qt also asks this when the field with the keyboard is hidden."""
        fields = [field for field in self.prose if field.isVisible() and field.isEnabled()]
        if (place := next((i for i, field in enumerate(fields) if field.hasFocus()), None)) is not None:
            if len(fields) == 1:
                # With nowhere to go, a Tab must still part two words.
                fields[0].insertPlainText(" ")
            fields[(place + (1 if forward else -1)) % len(fields)].setFocus()
            return True
        return super().focusNextPrevChild(forward)

    def _attempt(self, edit: Callable[[Draft], object]) -> None:
        if draft := self.draft:
            try:
                edit(draft)
            except BadInputError as error:
                draft.changed.emit()
                self.complained.emit(str(error))
