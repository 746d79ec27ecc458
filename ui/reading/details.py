"""What lies behind the AI's verdict on one view: each network's call and heat map."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QTransform
from PySide6.QtWidgets import QDialog, QWidget

from cadx.app.studies import suggestions
from cadx.domain.errors import describe
from cadx.domain.suggestion import MALIGNANCY_MEANING, MemberOpinion, Opinion, Verdict
from cadx.imaging.picture import Array
from cadx.ui.failures import about
from cadx.ui.jobs import Lane
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.grades import grade_colour, grade_words, percent
from cadx.ui.reading.viewer import overlays
from cadx.ui.widgets.blocks import button, column, label, row, to_qimage

_NAMES = {"vgg16": "VGG-16", "resnet50": "ResNet-50", "densenet121": "DenseNet-121"}
_CLASSES = {"2": "BI-RADS 2", "3": "BI-RADS 3", "4/5": "BI-RADS 4 or 5"}
_TILE = 200
_CLASSICAL = "PHOG on the whole scan, much weaker and not in the verdict: "


def _shares(probabilities: dict[str, float], between: str) -> str:
    return between.join(f"{_CLASSES[name]}: {percent(share)}" for name, share in probabilities.items())


class MemberTile(QWidget):
    """One network's heat map over the lesion."""

    def __init__(self, member: MemberOpinion, opinion: Opinion, pixels: Array) -> None:
        super().__init__()
        window = opinion.heat_window
        inside = window.clipped(pixels.shape[1], pixels.shape[0])
        self.member, self._crop = member, to_qimage(pixels[inside.slices])
        # The window is a square in the image's true shape.
        to_tile = QTransform.fromScale(_TILE / window.w, _TILE / window.h)
        self._place = to_tile.mapRect(QRectF(*inside.moved(-window.x, -window.y)))
        self.setFixedSize(_TILE, _TILE)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            painter.drawImage(self._place, self._crop)
            painter.drawImage(QRectF(self.rect()), overlays.heat_image(self.member.heat))


class Details(QDialog):
    def __init__(
        self, parent: QWidget, annotations: StudyAnnotations, image: int, opinion: Opinion, pixels: Array
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("The AI's opinion in detail")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.tiles = [MemberTile(member, opinion, pixels) for member in opinion.members.values()]
        members = []
        for (name, member), tile in zip(opinion.members.items(), self.tiles, strict=True):
            verdict = Verdict(category=member.category, malignancy=member.malignancy)
            call = label(f"{grade_words(verdict)}, {percent(member.malignancy)} malignant")
            call.setStyleSheet(f"color: {grade_colour(verdict)}")
            shares = label(_shares(member.probabilities, "\n"), "muted")
            members.append(column(label(_NAMES[name], "heading"), tile, call, shares, spacing=3))
        lines = [f"This view alone: {opinion.verdict.grade}, {percent(opinion.malignancy)} malignant."]
        lines += [_shares(opinion.probabilities, " · "), *filter(None, [opinion.caveat])]
        lines += ["The safety threshold raised it to suspicious."] * opinion.raised
        lines += ["The networks disagree."] * opinion.disagreement
        if opinion.presence is not None:
            lines.append(f"The chance that this is a lesion at all: {percent(opinion.presence)}.")
        self.text, self.classical = label("\n".join(lines), wrap=True), label(f"{_CLASSICAL}…", "muted", wrap=True)
        title = label(about(annotations.opened.study, "the AI's opinion in detail"), "heading")
        meaning, close = label(MALIGNANCY_MEANING, "muted", wrap=True), row(None, button("Close", self.reject))
        parts = (title, self.text, row(*members, spacing=12), meaning, self.classical, close)
        self.setLayout(column(*parts, margin=16, spacing=10))
        annotations.jobs.run(
            self,
            lambda _: suggestions.classical_opinion(annotations.session, image, opinion.frame),
            lambda chance: self.classical.setText(f"{_CLASSICAL}{percent(chance)} malignant."),
            lambda error: self.classical.setText(_CLASSICAL + describe(error)),
            lane=Lane.MODEL,
        )
        self.open()
