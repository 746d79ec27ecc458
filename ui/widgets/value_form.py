"""A form built from a value's fields and their descriptions."""

from collections.abc import Sequence
from enum import Enum
from typing import Any, get_args

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from cadx.domain.value import Value
from cadx.ui.widgets.blocks import Choice, label


class ValueForm(QWidget):
    def __init__(self, kind: type[Value], **choices: Sequence[tuple[str, object]]) -> None:
        """Make a field for each of the kind's. `choices` are those that a field's type does not list."""
        super().__init__()
        self._kind = kind
        self.fields: dict[str, QCheckBox | Choice | QLineEdit] = {}
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for name, field in kind.model_fields.items():
            annotation: Any = field.annotation
            options = (
                list(annotation)
                if isinstance(annotation, type) and issubclass(annotation, Enum)
                else get_args(annotation)
            )
            offered = choices.get(name, [(str(option), option) for option in options])
            editor = QCheckBox() if annotation is bool else Choice(offered) if offered else QLineEdit()
            self.fields[name] = editor
            caption = label(field.description or name, wrap=True)
            caption.setFixedWidth(330)
            layout.addRow(caption, editor)

    def fill(self, value: Value | None) -> None:
        """Fill the fields from a value, or with the defaults for None."""
        for name, editor in self.fields.items():
            field = self._kind.model_fields[name]
            content = getattr(value, name) if value else "" if field.is_required() else field.default
            if isinstance(editor, QCheckBox):
                editor.setChecked(bool(content))
            elif isinstance(editor, Choice):
                editor.choose(content)
            else:
                editor.setText(str(content))
                editor.home(False)

    def entered(self) -> dict[str, object]:
        return {
            name: e.isChecked() if isinstance(e, QCheckBox) else e.value if isinstance(e, Choice) else e.text().strip()
            for name, e in self.fields.items()
        }
