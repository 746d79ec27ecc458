"""The keys of the reading page: one table binds them, lists them and gives buttons their hints.

No act is on a key that typing or dictation sends.
"""

from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QGridLayout, QWidget

from cadx.ui.widgets.blocks import button, column, label, row


class Key(NamedTuple):
    act: str
    # The first is the one that a button names.
    keys: tuple[str, ...]
    meaning: str
    # Only looking through images may go on while a key is held.
    repeats: bool = False


KEYS = {
    "Findings": (
        Key("next_finding", ("F3", "Down"), "Next finding"),
        Key("previous_finding", ("F2", "Up"), "Previous finding"),
        Key("accept", ("F5",), "Accept it, with place and sizes"),
        Key("cyst", ("F6",), "Accept it as a simple cyst"),
        Key("fibroadenoma", ("F7",), "Accept it as a fibroadenoma"),
        Key("dismiss", ("F8",), "Dismiss it: no lesion"),
        Key("cyst_anyway", ("Shift+F6",), "A cyst, though the AI suspects it"),
        Key("fibroadenoma_anyway", ("Shift+F7",), "A fibroadenoma, likewise"),
        Key("faint", ("Shift+F3",), "Next faint mark"),
        Key("split", ("Ctrl+Shift+S",), "Split this view off"),
        Key("merge", ("Ctrl+Shift+M",), "Merge with the one shown before"),
    ),
    "Report": (
        Key("normal", ("F4",), "Normal study"),
        Key("lesion", ("F9",), "New lesion"),
        Key("category", tuple(f"Ctrl+{digit}" for digit in range(7)), "Category; 4 again for 4A, 4B, 4C"),
        Key("echo", ("Ctrl+E",), "Next echo pattern"),
        Key("posterior", ("Ctrl+Shift+E",), "Next posterior feature"),
        Key("key_image", ("Ctrl+K",), "Add this view to the lesion"),
        Key("dimension", ("Ctrl+D",), "Use the caliper as a size"),
        Key("link", ("Ctrl+I",), "Link to the proposed earlier lesion"),
        Key("undo", ("Ctrl+Z",), "Undo"),
        Key("redo", ("Ctrl+Y", "Ctrl+Shift+Z"), "Redo"),
        Key("sign", ("Ctrl+Enter", "Ctrl+Return"), "Show the final text, then sign"),
        Key("copy", ("Ctrl+Shift+C",), "Copy the signed report"),
        Key("print", ("Ctrl+P",), "Print the signed report"),
        Key("skip", ("Ctrl+J",), "Next study, without signing"),
        Key("leave", ("Ctrl+W",), "Back to the worklist"),
        Key("escape", ("Esc",), "Leave a field, or full screen"),
    ),
    "Images": (
        Key("next_image", ("Right",), "Next image", repeats=True),
        Key("previous_image", ("Left",), "Previous image", repeats=True),
        Key("next_page", ("PgDown",), "Next page of images"),
        Key("previous_page", ("PgUp",), "Previous page of images"),
        Key("unviewed", ("Ctrl+N",), "Next image not yet viewed"),
        Key("panes", ("Ctrl+T",), "One, two or four panes"),
        Key("prior", ("F12",), "The prior, side by side"),
        Key("full_screen", ("F11",), "Full screen"),
        Key("second_screen", ("Shift+F11",), "Images on the second monitor"),
        Key("play", ("Ctrl+Space",), "Play or pause a clip"),
        Key("next_frame", ("Shift+Right",), "Next frame", repeats=True),
        Key("previous_frame", ("Shift+Left",), "Previous frame", repeats=True),
        Key("reset", ("Ctrl+R",), "Reset zoom and brightness"),
    ),
    "Marks": (
        Key("box", ("Ctrl+B",), "Box"),
        Key("caliper", ("Ctrl+M",), "Measure"),
        Key("scale", ("Ctrl+Shift+D",), "Set the scale by a caliper on the ruler"),
        Key("outline", ("Ctrl+O",), "Outline; a click asks the AI"),
        Key("hand", ("Ctrl+H",), "Hand"),
        Key("delete", ("Ctrl+Del",), "Delete the selected mark"),
        Key("heat", ("Ctrl+G",), "Heat map on the image"),
        Key("bare", ("F10",), "Hide or show drawings and overlays"),
    ),
}
ACTS = {key.act: key for group in KEYS.values() for key in group}
_OTHERS = (
    ("Enter", "In a list: open the study"),
    ("Ctrl+F", "In a list: search"),
    ("Ctrl+L", "Lock"),
    ("Wheel", "Next or previous image"),
    ("Ctrl+Wheel", "Zoom"),
    ("Middle drag", "Pan"),
    ("Right drag", "Brightness and contrast"),
)
_CLINIC = (
    ("Ctrl+Enter", "Store the proposal, or concordant"),
    ("Ctrl+E", "Change the proposal"),
    ("Ctrl+D", "Dismiss the row, or discordant"),
    ("Alt+P, N, B", "Pathology, note a contact, book"),
    ("Alt+L, D", "Letter, contact details"),
    ("Alt+C, R", "Close or reopen a follow-up"),
)


def hint(act: str) -> str:
    """Name an act's key, for a button or a message."""
    return "Ctrl+0…6" if act == "category" else ACTS[act].keys[0]


class ShortcutList(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        groups = {title: [(hint(key.act), key.meaning) for key in keys] for title, keys in KEYS.items()}
        groups |= {"Lists and mouse": list(_OTHERS), "Clinic": list(_CLINIC)}
        grids = []
        for titles in (("Findings", "Marks"), ("Report", "Clinic"), ("Images", "Lists and mouse")):
            grid = QGridLayout()
            grid.setHorizontalSpacing(12)
            grid.setVerticalSpacing(4)
            for title in titles:
                grid.addWidget(label(title, "heading"), grid.rowCount(), 0, 1, 2)
                for line, (key, meaning) in enumerate(groups[title], grid.rowCount()):
                    grid.addWidget(label(key, "warning"), line, 0)
                    grid.addWidget(label(meaning), line, 1)
            grids.append(column(grid, None))
        self.setLayout(column(row(*grids, spacing=24), row(None, button("Close", self.accept)), margin=16))
        self.open()
