"""The keys of the reading page: one table binds them and lists them."""

from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QGridLayout, QWidget

from cadx.ui.widgets.blocks import button, column, label, row


class Key(NamedTuple):
    act: str
    keys: tuple[str, ...]
    meaning: str


KEYS = {
    "Report": (
        Key("normal", ("N",), "Normal study"),
        Key("sign", ("S", "Ctrl+Return"), "Sign, and open the next study"),
        Key("accept", ("A",), "Accept the AI's outline, size and descriptors"),
        Key("cyst", ("C",), "Simple cyst"),
        Key("fibroadenoma", ("F",), "Typical fibroadenoma"),
        Key("lesion", ("L",), "New lesion"),
        Key("key_image", ("K",), "Add this view to the lesion"),
        Key("dimension", ("D",), "Use the caliper as the lesion's next size"),
        Key("category", tuple("0123456"), "Category; 4 again for 4A, 4B, 4C"),
        Key("copy", ("Ctrl+Shift+C",), "Copy the signed report"),
        Key("skip", ("J",), "Next study, without signing"),
        Key("escape", ("Esc",), "Leave a field, then the study"),
    ),
    "Images": (
        Key("image", ("Left", "Right"), "Previous, next image"),
        Key("play", ("Space",), "Play or pause"),
        Key("frame", (",", "."), "Previous, next frame"),
        Key("tool", ("B", "M", "O", "H"), "Box, measure, outline, hand"),
        Key("delete", ("Del",), "Delete the selected mark"),
        Key("history", ("Ctrl+Z", "Ctrl+Y"), "Undo, redo a mark"),
        Key("heat", ("G",), "Heat map on the image"),
        Key("bare", ("V",), "Hide or show all drawings"),
        Key("reset", ("R",), "Reset zoom and brightness"),
        Key("panes", ("Ctrl+1", "Ctrl+2", "Ctrl+4"), "One, two, four panes"),
        Key("prior", ("P",), "The prior, side by side"),
    ),
}
_OTHERS = (
    Key("", ("Enter",), "In a list: open the study"),
    Key("", ("Ctrl+F",), "In a list: search"),
    Key("", ("Ctrl+L",), "Lock"),
    Key("", ("Wheel",), "Zoom"),
    Key("", ("Middle drag",), "Pan"),
    Key("", ("Right drag",), "Brightness and contrast"),
    Key("", ("O, then click",), "The AI outlines that spot"),
)


class ShortcutList(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        groups = []
        for title, keys in {**KEYS, "Lists and mouse": _OTHERS}.items():
            grid = QGridLayout()
            grid.setHorizontalSpacing(12)
            for line, key in enumerate(keys):
                grid.addWidget(label("  ".join(key.keys), "warning"), line, 0)
                grid.addWidget(label(key.meaning), line, 1)
            groups.append(column(label(title, "heading"), grid, None))
        self.setLayout(column(row(*groups, spacing=24), row(None, button("Close", self.accept)), margin=16))
        self.open()
